"""A fake device: Aer's model of a calibration, drawn by whichever sampler suits the circuit."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from pytest_qomino._circuits.wiring import on_wires
from pytest_qomino._core.errors import UsageError
from pytest_qomino._core.latest import Latest
from pytest_qomino._devices.device import Device, Progress, TooCostly, derived_seed, unheard
from pytest_qomino._devices.experiment import Compiled, Counts, Request, counts_of
from pytest_qomino._devices.noise.properties import Calibration
from pytest_qomino._devices.noise.stated_errors import TargetErrors
from pytest_qomino._devices.providers.fakes import calibration_of
from pytest_qomino._devices.sampling import aer, operations
from pytest_qomino._devices.sampling.channels import FinalReadout, FinalReadouts
from pytest_qomino._devices.sampling.clifford import CliffordSampler
from pytest_qomino._devices.sampling.direct import DirectSampler
from pytest_qomino._devices.sampling.waits import MAX_TWIRLED_WAIT

S = TypeVar("S")
_Sampler = DirectSampler | CliffordSampler

TWIRLED_NOTE = (
    "The circuit is too large to sample exactly, so Stim drew the shots under the Pauli twirl of the "
    "device's noise. Decay in a gate then flips a 0 as often as a 1, as on a device with gate twirling on."
)
_LONG_WAIT = (
    "Shots of this circuit cannot be simulated: it is too large to sample exactly, and entangled qubits wait"
    " for so long in it that Stim's Pauli errors would distort their decay"
)
_USUAL_SHOTS = 1024
_NARROW = 18  # Qubits in all. Up to here it is worth a wait to sample exactly.
_QUICK_SECONDS = 0.15  # For the usual shots. Past this a wider Clifford circuit goes to Stim.
_SLOW_SECONDS = 30.0  # Past this any does, and Aer's matrix product state is tried for the others.
_KEPT_INSTRUCTIONS = 30_000  # Samplers take some kilobytes for each, so only the latest are kept.


class FakeDevice(Device):
    """Uses the direct sampler where that is quick, else Stim for a Clifford circuit, else the faster one."""

    errors: TargetErrors

    def __init__(self, name: str, errors: TargetErrors) -> None:
        super().__init__(name, errors.target, errors)
        self.draw_under(errors)

    def draw_under(self, errors: TargetErrors) -> None:
        """Draw shots under these errors from now on, whatever the device states."""
        self.true_errors = errors
        self._readouts = FinalReadouts(errors, self.compiler.native)
        self._latest = Latest[_Samplers](_KEPT_INSTRUCTIONS)
        self.model = aer.DeviceModel(errors)

    def as_run(self, compiled: Compiled) -> Compiled:
        """Return `compiled` with whatever else happens to its qubits."""
        return compiled

    def run(self, requests: Sequence[Request], seed: int, progress: Progress = unheard) -> list[Counts]:
        counts: dict[int, Counts] = {}
        for number, (sampler, indices) in enumerate(self._shared_out(requests).items()):
            own = [requests[index] for index in indices]
            drawn = self.sample(sampler, own, derived_seed(seed, number), progress)
            counts |= zip(indices, drawn, strict=True)
        return [counts[index] for index in range(len(requests))]

    def estimate(self, requests: Sequence[Request]) -> float:
        seconds = 0.0
        for sampler, indices in self._shared_out(requests).items():
            if sampler is None:
                seconds += sum(self.seconds_on_aer(requests[i].compiled, requests[i].shots) for i in indices)
            else:
                seconds += sampler.seconds(sum(requests[index].shots for index in indices))
        return seconds

    def notes(self, compiled: Compiled) -> list[str]:
        return [TWIRLED_NOTE] if self.is_twirled(compiled) else []

    def is_twirled(self, compiled: Compiled) -> bool:
        if "is_twirled" not in compiled.cache:
            compiled.cache["is_twirled"] = self.samplers(compiled).is_twirled
        return bool(compiled.cache["is_twirled"])

    def twirled_decay(self, compiled: Compiled) -> float:
        clifford = self.samplers(compiled).clifford if self.is_twirled(compiled) else None
        return clifford.twirled_decay if clifford else 0.0

    def samplers(self, compiled: Compiled) -> "_Samplers":
        """Return the samplers of `compiled`."""
        return self._latest.get(compiled, lambda: _Samplers(compiled, self))

    def sample(
        self, sampler: _Sampler | None, requests: Sequence[Request], seed: int, progress: Progress = unheard
    ) -> list[Counts]:
        """Return the counts of requests from the sampler of their circuit, or from Aer if that is None."""
        if sampler is None:
            return [self._on_aer(r, derived_seed(seed, index), progress) for index, r in enumerate(requests)]
        sizes = [request.shots for request in requests]
        table = sampler.sample(list(map(self._readouts_of, requests)), sizes, seed, progress)
        return [counts_of(part) for part in np.split(table, list(itertools.accumulate(sizes[:-1])))]

    def _shared_out(self, requests: Sequence[Request]) -> dict[_Sampler | None, list[int]]:
        shares: dict[_Sampler | None, list[int]] = {}
        for index, request in enumerate(requests):
            samplers = self.samplers(request.compiled)
            clifford = samplers.clifford if self.is_twirled(request.compiled) else None
            readouts = self._readouts_of(request) if clifford else []
            if clifford is not None and clifford.can_read(readouts):
                shares.setdefault(clifford, []).append(index)
                continue
            if clifford is not None and samplers.is_slow and clifford.has_too_long_wait(readouts):
                way_out = "Shorten its delays, or leave them out. Or: "
                if self.compiler.writes_waits:
                    way_out = "Shorten its waits, or drop max_device_error, which counts them all. Or: "
                raise TooCostly(request.compiled, _LONG_WAIT, way_out)
            shares.setdefault(samplers.exact, []).append(index)
        return shares

    def _readouts_of(self, request: Request) -> list[FinalReadout]:
        measured, own = request.compiled.measured, request.compiled.own_measurements
        misreads = [self.true_errors.final_misreads(qubit, own) for qubit in measured]
        return list(map(self._readouts.of, measured, request.bases, misreads))

    def seconds_on_aer(self, compiled: Compiled, shots: int) -> float:
        """Return about how long Aer takes, or raise `TooCostly`."""
        return aer.seconds(self.samplers(compiled).compiled, shots, True)

    def _on_aer(self, request: Request, seed: int, progress: Progress) -> Counts:
        request = request._replace(compiled=self.samplers(request.compiled).compiled)
        circuit = self.compiler.measuring(request)
        relaxing = self.model.with_own_noise(circuit)
        order = aer.neighbourly_order(relaxing)
        model = self.model.for_circuit(circuit, order)
        return aer.run_on_aer(model, on_wires(relaxing, order), request, seed, progress)


class _Samplers:
    """The samplers of one compiled circuit, each made when it is first asked for, and None if it is unfit."""

    def __init__(self, stated: Compiled, device: FakeDevice) -> None:
        self._stated, self._device = stated, device
        self.compiled = compiled = device.as_run(stated)
        self.size = 100 + len(compiled.circuit.data)
        self._circuit = None
        with contextlib.suppress(operations.CannotSample):
            self._circuit = operations.read(compiled, device.true_errors)

    @functools.cached_property
    def direct(self) -> DirectSampler | None:
        return self._made(DirectSampler)

    @functools.cached_property
    def clifford(self) -> CliffordSampler | None:
        return self._made(CliffordSampler)

    @functools.cached_property
    def is_twirled(self) -> bool:
        if not self._device.takes_stand_ins or self._circuit is None:
            return False
        if self._direct_seconds <= _QUICK_SECONDS:
            return False
        each = self._circuit.operations
        is_narrow = len({qubit for operation in each for qubit in operation.qubits}) <= _NARROW
        has_long_wait = any(isinstance(o, operations.GateRun) and o.decay > MAX_TWIRLED_WAIT for o in each)
        is_worth_a_wait = (is_narrow or has_long_wait) and self._direct_seconds <= _SLOW_SECONDS
        return not is_worth_a_wait and self.clifford is not None

    @functools.cached_property
    def exact(self) -> DirectSampler | None:
        """The direct sampler, or None for Aer."""
        if self._direct_seconds > _SLOW_SECONDS and self._aer_seconds < self._direct_seconds:
            return None
        return self.direct

    @property
    def is_slow(self) -> bool:
        """Whether both exact samplers are."""
        return self._direct_seconds > _SLOW_SECONDS and self._aer_seconds > _SLOW_SECONDS

    @functools.cached_property
    def _aer_seconds(self) -> float:
        try:
            return self._device.seconds_on_aer(self._stated, _USUAL_SHOTS)
        except TooCostly:
            return float("inf")

    @functools.cached_property
    def _direct_seconds(self) -> float:
        return self.direct.seconds(_USUAL_SHOTS) if self.direct else float("inf")

    def _made(self, kind: Callable[[operations.NoisyCircuit], S]) -> S | None:
        with contextlib.suppress(operations.CannotSample):
            return kind(self._circuit) if self._circuit else None
        return None


@functools.cache
def named_fake(name: str, readout: str) -> FakeDevice:
    """Return the fake device called `name`."""
    return fake_from(name, calibration_of(name), readout)


def fake_from(name: str, calibration: Calibration, readout: str) -> FakeDevice:
    """Return the device of a calibration, under the setting `readout`."""
    target, misreads, zz = calibration
    if readout == "calibrated" and not misreads:
        raise UsageError(
            f"readout='calibrated' needs separate errors for 0 and 1, which {name} does not state. "
            "Use readout='symmetric'."
        )
    return FakeDevice(name, TargetErrors(target, misreads if readout == "calibrated" else None, zz))
