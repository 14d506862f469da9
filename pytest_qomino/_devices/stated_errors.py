"""The errors that a device states for its instructions, and the forecast that follows from them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from qiskit import QuantumCircuit
from qiskit.circuit import Gate
from qiskit.transpiler import Target
from qiskit.utils import apply_prefix

from pytest_qomino._circuits.program import walk
from pytest_qomino._devices.experiment import Forecast

Qubits = tuple[int, ...]


class Error(NamedTuple):
    """A noise channel in brief.

    Attributes:
        fidelity: Its process fidelity.
        decay: For each qubit, how far it moves the centre of the Bloch sphere: the chance that a 1 decays.
        drift: How far, at most, it moves a Bloch vector sideways: by decay, and by shrinking some axes
            more than others.
        rotation: The angle of its coherent part.
    """

    fidelity: float = 1.0
    decay: tuple[float, ...] = ()
    drift: float = 0.0
    rotation: float = 0.0


class Channel(NamedTuple):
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
    """A source of errors. `safety` is how many times larger than stated we allow the real ones to be."""

    safety = 2.0

    @abstractmethod
    def of(self, instruction: Any, qubits: Qubits) -> Error:
        """Return the error of any instruction but a measurement."""

    @abstractmethod
    def readout(self, qubit: int) -> tuple[float, float]:
        """Return the chances that a 0 reads as 1, and that a 1 reads as 0."""

    def waiting(self, circuit: QuantumCircuit) -> list[tuple[Error, Qubits]]:
        """Return the errors of qubits that wait for others. Simulators have none."""
        return []

    def forecast(self, circuit: QuantumCircuit, measured: Sequence[int]) -> Forecast:
        """Return what these errors do to a compiled circuit. Every branch counts as taken."""
        misreads = tuple(sum(self.readout(qubit)) / 2 for qubit in measured)
        share = worst = math.prod(1 - misread for misread in misreads)
        rotation = 0.0
        path, idle, decayed = ([0.0] * circuit.num_qubits for _ in range(3))
        errors = [(error, qubits, True) for error, qubits in self.waiting(circuit)]
        for instruction, qubits in walk(circuit):
            errors.append((self._of_any(instruction, qubits), qubits, instruction.name == "delay"))
        for (fidelity, decay, drift, angle), qubits, is_idle in errors:
            share *= fidelity
            worst *= min(fidelity, max(0.0, 1 - sum(decay)))
            rotation += angle
            if drift:  # A qubit's state may travel by swaps, so follow the worst path to each wire.
                longest = max([path[qubit] for qubit in qubits]) + drift
                for qubit in qubits:
                    path[qubit] = longest
                    idle[qubit] += drift * is_idle
                for qubit, chance in zip(qubits, decay, strict=False):
                    decayed[qubit] += chance
        return Forecast(
            error_free=share,
            min_error_free=worst**self.safety * math.cos(min(math.pi, self.safety * rotation) / 2) ** 2,
            drift=max(path),
            idle_drift=max(idle),
            rotation=rotation,
            decay=tuple(decayed[qubit] for qubit in measured),
            misreads=misreads,
        )

    def _of_any(self, instruction: Any, qubits: Qubits) -> Error:
        name = instruction.name
        if name == "measure":
            misread = max(self.readout(qubits[0]))
            return Error(1 - misread, drift=misread)
        if name in ("for_loop", "while_loop"):  # Its rounds are not counted, so nothing is ruled out.
            body = walk(instruction.operation.blocks[0], qubits)
            return Error(rotation=0.0 if all(self._of_any(*inner) == Error() for inner in body) else math.pi)
        return Error() if name == "barrier" or instruction.is_control_flow() else self.of(instruction, qubits)


class NoErrors(StatedErrors):
    """A noiseless simulator."""

    def of(self, instruction: Any, qubits: Qubits) -> Error:
        return Error()

    def readout(self, qubit: int) -> tuple[float, float]:
        return 0.0, 0.0


class TargetErrors(StatedErrors):
    """The model that Aer builds from a `Target`, in closed form. The tests hold the two equal."""

    safety = 1.5  # The model is the truth here; this covers states that it hurts more than the average.

    def __init__(self, target: Target, calibrated: Mapping[int, tuple[float, float]] | None = None) -> None:
        self.target = target
        self._readout = dict(calibrated or {})
        self._channels: dict[tuple[Any, ...], Channel] = {}
        self._errors: dict[Channel, Error] = {}

    def readout(self, qubit: int) -> tuple[float, float]:
        if qubit not in self._readout:
            error = getattr(self._properties("measure", (qubit,)), "error", None) or 0.0
            self._readout[qubit] = (error, error)
        return self._readout[qubit]

    def of(self, instruction: Any, qubits: Qubits) -> Error:
        return self._summary(self.channel(instruction, qubits))

    def channel(self, instruction: Any, qubits: Qubits) -> Channel:
        """Return the noise that follows an instruction."""
        name = instruction.name
        if name == "delay":
            return self._relaxation(self._seconds(instruction, qubits), qubits)
        if (name, qubits) not in self._channels:
            channel = self._relaxation(self._seconds(instruction, qubits), qubits)
            error = getattr(self._properties(name, qubits), "error", None)
            if error and isinstance(self.target.operation_from_name(name), Gate):
                # Depolarising noise makes up what relaxation leaves of the stated average gate error.
                size, relaxed = 2 ** len(qubits), self._summary(channel).fidelity
                wanted = 1 - min(error, size / (size + 1)) * (size + 1) / size
                if wanted < relaxed:
                    pauli = (relaxed - wanted) / (relaxed - 1 / size**2) * (1 - 1 / size**2)
                    channel = channel._replace(pauli=min(1.0, pauli))
            self._channels[name, qubits] = channel
        return self._channels[name, qubits]

    def _summary(self, channel: Channel) -> Error:
        if channel not in self._errors:
            pauli, decay, coherence = channel
            relaxed = math.prod(
                (2 - lost + 2 * kept) / 4 for lost, kept in zip(decay, coherence, strict=True)
            )
            fidelity = (1 - pauli) * relaxed + pauli * (1 - relaxed) / max(1, 4 ** len(decay) - 1)
            drifts = (lost + abs(1 - lost - kept) / 2 for lost, kept in zip(decay, coherence, strict=True))
            self._errors[channel] = Error(fidelity, decay, max(drifts, default=0.0))
        return self._errors[channel]

    def _relaxation(self, seconds: float, qubits: Qubits) -> Channel:
        decay, coherence = [], []
        for qubit in qubits:
            properties = self.target.qubit_properties[qubit] if self.target.qubit_properties else None
            t1 = getattr(properties, "t1", None) or math.inf
            t2 = min(getattr(properties, "t2", None) or math.inf, 2 * t1)
            decay.append(-math.expm1(-seconds / t1))
            coherence.append(math.exp(-seconds / t2))
        return Channel(0.0, tuple(decay), tuple(coherence))

    def _seconds(self, instruction: Any, qubits: Qubits) -> float:
        if instruction.name != "delay":
            return getattr(self._properties(instruction.name, qubits), "duration", None) or 0.0
        duration, unit = instruction.operation.duration, instruction.operation.unit
        if unit == "expr":
            return 0.0
        return duration * (self.target.dt or 0.0) if unit == "dt" else apply_prefix(duration, unit)

    def _properties(self, name: str, qubits: Qubits) -> Any:
        return self.target[name].get(qubits) if name in self.target else None


class HardwareErrors(TargetErrors):
    """A real device: its calibration ages, it has crosstalk, and its qubits decay while they wait."""

    safety = 4.0

    def waiting(self, circuit: QuantumCircuit) -> list[tuple[Error, Qubits]]:
        clock: dict[int, float] = {}
        busy: dict[int, float] = {}
        for instruction, qubits in walk(circuit):
            if qubits and (instruction.name != "barrier" or clock.keys() & set(qubits)):
                on = [qubit for qubit in qubits if instruction.name != "barrier" or qubit in clock]
                seconds = self._seconds(instruction, qubits)
                clock.update(dict.fromkeys(on, max(clock.get(qubit, 0.0) for qubit in on) + seconds))
                busy.update({qubit: busy.get(qubit, 0.0) + seconds for qubit in on})
        end = max(clock.values(), default=0.0)
        return [(self._summary(self._relaxation(end - busy[qubit], (qubit,))), (qubit,)) for qubit in clock]
