"""The errors that a device states for its instructions, and the forecast that follows from them."""

import functools
import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction, Gate
from qiskit.transpiler import InstructionProperties, Target
from qiskit.utils import apply_prefix

from pytest_qomino._circuits.blocks import JUMPS, blocks_of
from pytest_qomino._circuits.classical import least_duration
from pytest_qomino._circuits.operations import device_name
from pytest_qomino._circuits.program import IDLING, walk
from pytest_qomino._core.errors import shown
from pytest_qomino._devices.experiment import AXES, Basis, basis_towards, flipped
from pytest_qomino._devices.forecast import Error, Forecast, Kind, Noisy, Qubits, ReadoutErrors
from pytest_qomino._devices.noise.loop_rounds import usual_rounds
from pytest_qomino._devices.noise.schedule import READ, Couplings, Schedule
from pytest_qomino._devices.noise.sizes import COHERENT_SHARE, MAX_DEVIATIONS, couplings_of
from pytest_qomino._devices.targets import Link

_MIXING = ("sx", "sxdg", "h", "rx", "ry", "r", "u", "u2", "u3")
_VIRTUAL = {"rz", "p", "u1"}  # These take no time.
_KINDS: dict[str, Kind] = {"delay": "wait", **dict.fromkeys(_MIXING, "mixing")}
_COVERED_REPEATS = 5  # Up to so many wrong angles in a row, `safety` covers what they add up to.
# Z and its flip come first. A device may give each of these other gates, and all further bases the last's.
_BASES = (*(basis for axis in "ZXY" for basis in (AXES[axis], flipped(AXES[axis]))), basis_towards(1.0, 1.0))


class InstructionNoise(NamedTuple):
    """Aer's model of one instruction's noise: a Pauli error, then each qubit's relaxation.

    Attributes:
        pauli: The chance of a Pauli other than the identity, all being equally likely.
        decay: For each qubit, 1 - exp(-t / T1).
        coherence: For each qubit, exp(-t / T2).
    """

    pauli: float
    decay: tuple[float, ...]
    coherence: tuple[float, ...]


class StatedErrors(ABC):
    """A source of errors. `safety`, `usual` and `is_bounded` are as in `Forecast`."""

    safety = 2.0
    usual = 1.0
    is_bounded = True

    def __init__(self) -> None:
        self._readings: dict[int, ReadoutErrors] = {}

    @abstractmethod
    def of(self, instruction: CircuitInstruction, qubits: Qubits) -> Error:
        """Return the error of any instruction but a measurement."""

    @abstractmethod
    def readout(self, qubit: int) -> tuple[float, float]:
        """Return the chances that a 0 reads as 1, and that a 1 reads as 0."""

    def misreads(self, measurement: CircuitInstruction, qubit: int) -> tuple[float, float]:
        """Do what `readout` does for a measurement in mid-circuit, which may be IBM's `measure_2`."""
        return self.readout(qubit)

    def final_misreads(self, qubit: int, own: Mapping[int, CircuitInstruction]) -> tuple[float, float]:
        """Do what `readout` does, unless the qubit ends in one of the program's `own` measurements."""
        return self.misreads(own[qubit], qubit) if qubit in own else self.readout(qubit)

    def waiting(self, circuit: QuantumCircuit) -> list[tuple[Error, Qubits]]:
        """Return the errors of qubits that wait for others. Simulators have none."""
        return []

    def before_readout(self, qubit: int) -> Error:
        """Return what a measurement does to its qubit before reading it."""
        return Error()

    def forecast(
        self,
        circuit: QuantumCircuit,
        measured: Sequence[int],
        native: Callable[[Basis], Sequence[CircuitInstruction]],
        waits: list[tuple[Error, Qubits]] | None = None,
        own: Mapping[int, CircuitInstruction] | None = None,
    ) -> Forecast:
        """Return what these errors do to a compiled circuit. `native` gives the gates of a basis.

        For a part of a circuit, `waits` has what `waiting` says of the whole. `own` has the final
        measurements that the program chose, by qubit.
        """
        for qubit in set(measured) - self._readings.keys():
            last = self.before_readout(qubit)
            bases = [[*(self.of(gate, (qubit,)) for gate in native(basis)), last] for basis in _BASES]
            self._readings[qubit] = ReadoutErrors(qubit, self.readout(qubit), bases)
        errors = list(self._errors_in(circuit, tuple(range(circuit.num_qubits))))
        if waits := self.waiting(circuit) if waits is None else waits:
            used = {qubit for noisy in errors for qubit in noisy.qubits}.union(measured)
            errors[:0] = [Noisy(error, qubits, "wait") for error, qubits in waits if used & set(qubits)]
        errors += self._adding_up(errors)
        has_noisy_loop = any(noisy.is_repeat and noisy.error != Error() for noisy in errors)
        readings = [self._readings[qubit] for qubit in measured]
        if own:
            readings = [one._replace(misreads=self.final_misreads(one.qubit, own)) for one in readings]
        return Forecast(errors, readings, self.safety, self.usual, self.is_bounded and not has_noisy_loop)

    def _adding_up(self, errors: Sequence[Noisy]) -> list[Noisy]:
        """Return what these errors may do beyond their sum, by being coherent. Simulators state theirs."""
        return []

    def _errors_in(self, circuit: QuantumCircuit, wires: Qubits) -> Iterator[Noisy]:
        wire_of = dict(zip(circuit.qubits, wires, strict=True))
        for instruction in circuit.data:
            name, qubits = instruction.name, tuple([wire_of[qubit] for qubit in instruction.qubits])
            if instruction.is_control_flow():
                inner = [noisy for body in blocks_of(instruction) for noisy in self._errors_in(body, qubits)]
                repeats = [noisy._replace(is_repeat=True) for noisy in inner if not noisy.is_repeat]
                yield from inner + repeats * (usual_rounds(instruction) - 1)
            elif name == "measure":
                misread = max(self.misreads(instruction, qubits[0]))
                yield Noisy(self.before_readout(qubits[0]), qubits)
                yield Noisy(Error(1 - misread, drift=misread), qubits)
            elif qubits and name != "barrier":
                yield Noisy(self.of(instruction, qubits), qubits, _KINDS.get(name, "other"))


class NoErrors(StatedErrors):
    """A noiseless simulator."""

    def of(self, instruction: CircuitInstruction, qubits: Qubits) -> Error:
        return Error()

    def readout(self, qubit: int) -> tuple[float, float]:
        return 0.0, 0.0


class TargetErrors(StatedErrors):
    """The model that Aer builds from a `Target`, in closed form. The tests hold the two equal."""

    safety = 1.5  # The model is the truth here; this covers states that it hurts more than the average.

    def __init__(
        self,
        target: Target,
        calibrated: Mapping[int, tuple[float, float]] | None = None,
        zz: Mapping[Link, float] | None = None,
    ) -> None:
        super().__init__()
        self.target, self._calibrated, self._zz = target, calibrated, zz or {}
        self._readout = dict(calibrated or {})
        self._channels: dict[tuple[str, Qubits], InstructionNoise] = {}
        self._errors: dict[InstructionNoise, Error] = {}

    def of_real_device(self) -> "HardwareErrors":
        """Return the same figures as those of a real device, which need not keep to them."""
        return HardwareErrors(self.target, self._calibrated, self._zz)

    def readout(self, qubit: int) -> tuple[float, float]:
        if qubit not in self._readout:
            error = getattr(self.properties("measure", (qubit,)), "error", None) or 0.0
            self._readout[qubit] = (error, error)
        return self._readout[qubit]

    def misreads(self, measurement: CircuitInstruction, qubit: int) -> tuple[float, float]:
        name = device_name(measurement)
        error = getattr(self.properties(name, (qubit,)), "error", None)
        return self.readout(qubit) if name == "measure" or error is None else (error, error)

    def of(self, instruction: CircuitInstruction, qubits: Qubits) -> Error:
        return self._summary(self.channel(instruction, qubits))

    def channel(self, instruction: CircuitInstruction, qubits: Qubits) -> InstructionNoise:
        """Return the noise that follows an instruction."""
        name = device_name(instruction)
        if name not in self.target:
            name = instruction.name
        if name == "delay":
            return self._relaxation(self.seconds(instruction, qubits), qubits)
        if (name, qubits) not in self._channels:
            channel = self._relaxation(self.seconds(instruction, qubits), qubits)
            error = getattr(self.properties(name, qubits), "error", None)
            if error and isinstance(self.target.operation_from_name(name), Gate):
                # Depolarising noise makes up what relaxation leaves of the stated average gate error.
                size, relaxed = 2 ** len(qubits), self._summary(channel).fidelity
                wanted = 1 - min(error, size / (size + 1)) * (size + 1) / size
                if wanted < relaxed:
                    pauli = (relaxed - wanted) / (relaxed - 1 / size**2) * (1 - 1 / size**2)
                    channel = channel._replace(pauli=min(1.0, pauli))
            self._channels[name, qubits] = channel
        return self._channels[name, qubits]

    def _summary(self, channel: InstructionNoise) -> Error:
        if channel not in self._errors:
            pauli, decay, coherence = channel
            pairs = list(zip(decay, coherence, strict=True))
            relaxed = math.prod((2 - lost + 2 * kept) / 4 for lost, kept in pairs)
            fidelity = (1 - pauli) * relaxed + pauli * (1 - relaxed) / max(1, 4 ** len(decay) - 1)
            drifts = (lost + abs(1 - lost - kept) / 2 for lost, kept in pairs)
            polarised = 1 - pauli * 4 ** len(decay) / max(1, 4 ** len(decay) - 1)
            shrink = tuple(polarised * (1 - lost) for lost in decay)
            drift = max(drifts, default=0.0)
            self._errors[channel] = Error(fidelity, decay, shrink, drift, skew=sum(decay) / 4)
        return self._errors[channel]

    def _relaxation(self, seconds: float, qubits: Qubits) -> InstructionNoise:
        decay, coherence = [], []
        for qubit in qubits:
            t1, t2 = self.lifetimes(qubit)
            decay.append(-math.expm1(-seconds / t1))
            coherence.append(math.exp(-seconds / t2))
        return InstructionNoise(pauli=0.0, decay=tuple(decay), coherence=tuple(coherence))

    def lifetimes(self, qubit: int) -> tuple[float, float]:
        """Return T1 and T2 in seconds. One that is not stated is infinite."""
        properties = self.target.qubit_properties[qubit] if self.target.qubit_properties else None
        t1 = getattr(properties, "t1", None) or math.inf
        return t1, min(getattr(properties, "t2", None) or math.inf, 2 * t1)

    def waits_left_out(self, circuit: QuantumCircuit, device: str) -> str:
        """Return a note on the figures that the waits in `circuit` need and that are not stated, if any."""
        untimed, undying = set[str](), set[int]()
        for instruction, qubits in walk(circuit):
            if qubits and instruction.name not in (*IDLING, *JUMPS) and not instruction.is_control_flow():
                stated = self.properties(device_name(instruction), qubits)
                if getattr(stated or self.properties(instruction.name, qubits), "duration", None) is None:
                    untimed.add(instruction.name)
                undying.update(qubit for qubit in qubits if self.lifetimes(qubit)[0] == math.inf)
        gaps = []
        if untimed := untimed - _VIRTUAL:
            gaps.append(f"no duration for {', '.join(map(repr, sorted(untimed)))}")
        if undying:
            gaps.append(f"no T1 for the qubits {shown(sorted(undying))}")
        return (
            f"{device} states {' and '.join(gaps)}, so that part of the waiting is left out." if gaps else ""
        )

    def matrix(self, instruction: CircuitInstruction, qubits: Qubits) -> np.ndarray | None:
        """Return what a gate does before its noise."""
        return instruction.matrix

    def seconds(self, instruction: CircuitInstruction, qubits: Qubits) -> float:
        """Return how long an instruction takes, or 0 if that is not stated."""
        if instruction.name != "delay":
            name = "measure" if instruction.name == READ.name else device_name(instruction)
            own = self.properties(name, qubits)
            return getattr(own or self.properties(instruction.name, qubits), "duration", None) or 0.0
        duration, unit = instruction.operation.duration, instruction.operation.unit
        if unit == "expr":  # What a stretch adds is time that the qubit would wait anyway.
            least = least_duration(duration)
            return max(0.0, least.get("dt", 0.0) * (self.target.dt or 0.0) + least.get("s", 0.0))
        return duration * (self.target.dt or 0.0) if unit == "dt" else apply_prefix(duration, unit)

    def properties(self, name: str, qubits: Qubits) -> InstructionProperties | None:
        """Return the error and the duration of an instruction, if the target has any."""
        return self.target[name].get(qubits) if name in self.target else None


class HardwareErrors(TargetErrors):
    """A real device: its calibration ages, it has crosstalk, and its qubits decay while they wait."""

    safety = 4.0
    usual = 2.0

    @functools.cached_property
    def couplings(self) -> Couplings:
        """The ZZ between neighbours."""
        return couplings_of(self.target, self._zz)

    def waiting(self, circuit: QuantumCircuit) -> list[tuple[Error, Qubits]]:
        """Decay counts from the circuit's start, so that it holds for a device that starts gates early."""
        schedule = Schedule(circuit, self.seconds, self.couplings)
        waits = [(self._summary(self._relaxation(time, (q,))), (q,)) for q, time in schedule.waited.items()]
        return [*waits, *((Error(skew=angle / 2), link) for link, angle in schedule.turned.items())]

    def _adding_up(self, errors: Sequence[Noisy]) -> list[Noisy]:
        """Wrong angles add up in the same gate, and partly cancel between gates on other qubits."""
        share = self.usual * COHERENT_SHARE
        angles: dict[Qubits, list[float]] = defaultdict(list)
        for error, qubits, kind, _ in errors:
            if error.decay and kind != "wait" and error.fidelity < 1:
                angles[tuple(sorted(qubits))].append(math.sqrt(share * (1 - error.fidelity)))
        sums = {qubits: sum(own[_COVERED_REPEATS:]) for qubits, own in angles.items()}
        if not any(sums.values()):
            return []
        return [
            Noisy(Error(skew=MAX_DEVIATIONS * math.hypot(*sums.values())), max(sums, key=sums.__getitem__))
        ]
