"""A fake device that, like a real one, has more noise than it states."""

import copy
import functools
from dataclasses import replace

from pytest_qomino._devices.experiment import Compiled
from pytest_qomino._devices.noise.realistic import RealisticErrors
from pytest_qomino._devices.noise.stated_errors import HardwareErrors
from pytest_qomino._devices.sampling.fake_device import FakeDevice


class RealisticDevice(FakeDevice):
    """Compiles and forecasts by the stated errors, and draws shots under those of one day.

    Coherent errors add up in ways that neither Pauli errors nor a light cone's own gates show. So it takes
    only the exact samplers, and the whole circuit.
    """

    errors: HardwareErrors
    seed: int
    takes_stand_ins = False
    way_out = "noise='realistic' takes an exact simulation, and noise='stated' reaches further. Or: "

    def as_run(self, compiled: Compiled) -> Compiled:
        return replace(compiled, circuit=self.compiler.scheduled(compiled, self.errors.couplings), cache={})

    def notes(self, compiled: Compiled) -> list[str]:
        return [
            f"The noise was realistic: waiting, ZZ, and the wrong angles and drift of seed {self.seed}."
            " Stated errors are the calibration's."
        ]


@functools.lru_cache(maxsize=16)
def realistic(device: FakeDevice, seed: int) -> RealisticDevice:
    """Return `device` with realistic noise, on the day that `seed` picks."""
    on_the_day = copy.copy(_on_no_day(device))
    on_the_day.seed = seed
    on_the_day.draw_under(RealisticErrors(device.errors, seed))
    return on_the_day


@functools.lru_cache(maxsize=16)
def _on_no_day(device: FakeDevice) -> RealisticDevice:
    """All days share one compiler, which is dear to make."""
    return RealisticDevice(device.name, device.errors.of_real_device())
