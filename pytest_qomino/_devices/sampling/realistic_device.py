"""A fake device that, like a real one, has more noise than it states."""

import copy
import functools
from dataclasses import replace
from typing import TypeVar

from pytest_qomino._circuits.wiring import busy_wires
from pytest_qomino._core.limits import MAX_LIVE_QUBITS, NARROW_WIRES
from pytest_qomino._devices.device import Device, TooCostly
from pytest_qomino._devices.experiment import Compiled
from pytest_qomino._devices.noise.realistic import RealisticErrors
from pytest_qomino._devices.noise.stated_errors import HardwareErrors
from pytest_qomino._devices.sampling.fake_device import FakeDevice

D = TypeVar("D", bound=Device)


class RealisticDevice(FakeDevice):
    """Compiles and forecasts by the stated errors, and draws shots under those of one day.

    Coherent errors add up in ways that neither Pauli errors nor a light cone's own gates show. So it takes
    only the exact samplers, and the whole circuit.
    """

    errors: HardwareErrors
    seed: int
    takes_stand_ins = False

    def as_run(self, compiled: Compiled) -> Compiled:
        return replace(compiled, circuit=self.compiler.scheduled(compiled, self.errors.couplings), cache={})

    def seconds_on_aer(self, compiled: Compiled, shots: int) -> float:
        """ZZ entangles all neighbours, so a matrix product state would take minutes for a few shots."""
        if len(busy_wires(compiled.circuit)) > NARROW_WIRES:
            raise TooCostly(
                compiled,
                f"Realistic noise is simulated exactly, on at most {MAX_LIVE_QUBITS} qubits at once, or"
                f" {NARROW_WIRES} in all if a loop has a break. This circuit needs more",
                "Pass noise='stated', which reaches further. Or: ",
            )
        return super().seconds_on_aer(compiled, shots)

    def notes(self, compiled: Compiled) -> list[str]:
        if "waits_left_out" not in compiled.cache:
            compiled.cache["waits_left_out"] = self.errors.waits_left_out(compiled.circuit, self.name)
        note = f"The noise was realistic: waiting, ZZ, and the drift and wrong angles of seed {self.seed}."
        return list(filter(None, [note, compiled.cache["waits_left_out"]]))


def counting_waits(device: D) -> D:
    """Return a simulator whose qubits also decay while they wait, and that is otherwise as it was."""
    patient = copy.copy(device)
    patient.compiler = copy.copy(device.compiler)
    patient.compiler.writes_waits = True
    return patient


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
