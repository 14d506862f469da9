"""A fake device that, like a real one, has more noise than it states."""

import copy
from dataclasses import replace

from pytest_qomino._devices.experiment import Compiled
from pytest_qomino._devices.noise.realistic import RealisticErrors
from pytest_qomino._devices.noise.stated_errors import HardwareErrors
from pytest_qomino._devices.sampling.fake_device import FakeDevice


class RealisticDevice(FakeDevice):
    """Compiles and forecasts by the stated errors, and draws shots under those of the day that `seed` picks.

    Coherent errors add up in ways that neither Pauli errors nor a light cone's own gates show. So it takes
    only the exact samplers, and the whole circuit.
    """

    errors: HardwareErrors
    takes_stand_ins = False
    way_out = "noise='realistic' needs an exact simulation, and noise='stated' reaches further. Or: "

    def on_day(self, seed: int) -> "RealisticDevice":
        """Return the device with the drift and the wrong angles of `seed`. It shares this one's compiler."""
        device = copy.copy(self)
        device.draw_under(RealisticErrors(self.errors, seed))
        return device

    def as_run(self, compiled: Compiled) -> Compiled:
        return replace(compiled, circuit=self.compiler.scheduled(compiled, self.errors.couplings), cache={})
