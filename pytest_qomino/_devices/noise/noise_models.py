"""A user's Aer `NoiseModel`: its errors, and the gates and links on which it has them."""

import copy
import math
from collections.abc import Set
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction, Delay
from qiskit.quantum_info import PTM, Kraus, SuperOp
from qiskit.transpiler import InstructionProperties, Target

from pytest_qomino._circuits.gates import STANDARD
from pytest_qomino._devices.forecast import Error, Qubits
from pytest_qomino._devices.noise.stated_errors import StatedErrors
from pytest_qomino._devices.targets import open_target

_UNIVERSAL_WITH_RZ = {"u", "u2", "u3", "sx", "rx", "ry", "r", "h"}


class ModelErrors(StatedErrors):
    """The errors in an Aer `NoiseModel`, which offers no public way to look one up."""

    def __init__(self, model: Any) -> None:
        from qiskit_aer.noise import RelaxationNoisePass

        super().__init__()
        self.model = model
        # A pass may add any noise to a circuit. We know only the one that makes delays relax.
        self.is_bounded = all(
            type(added) is RelaxationNoisePass and added._ops == (Delay,)
            for added in model._custom_noise_passes
        )
        self._delays: dict[tuple[float, str, Qubits], Error] = {}

    def on_qubits(self, qubits: Set[int]) -> tuple[Any, int]:
        """Return the model for a circuit that uses only these qubits, and how many gate errors it holds.

        Aer pays for every error of a model on each run.
        """
        model = copy.copy(self.model)
        if self.is_bounded:  # Else a pass may add gates anywhere.
            model._local_quantum_errors = {
                name: {on: error for on, error in errors.items() if qubits >= set(on)}
                for name, errors in model._local_quantum_errors.items()
            }
        return model, len(model._default_quantum_errors) + sum(map(len, model._local_quantum_errors.values()))

    def readout(self, qubit: int) -> tuple[float, float]:
        error = self.model._local_readout_errors.get((qubit,), self.model._default_readout_error)
        chances = np.eye(2) if error is None else error.probabilities
        return float(chances[0][1]), float(chances[1][0])

    def before_readout(self, qubit: int) -> Error:
        own = self.by_name("measure", (qubit,))
        joint = (e for on, e in self.model._local_readout_errors.items() if qubit in on and len(on) > 1)
        return own._replace(fidelity=own.fidelity * math.prod(min(np.diag(e.probabilities)) for e in joint))

    def of(self, instruction: CircuitInstruction, qubits: Qubits) -> Error:
        if instruction.name == "delay" and self.model._custom_noise_passes and self.is_bounded:
            return self._of_delay(instruction.operation, qubits)
        # Aer looks a gate's error up by its label, if it has one.
        is_labelled = instruction.label in self.model.noise_instructions
        return self.by_name(instruction.label if is_labelled else instruction.name, qubits)

    def _of_delay(self, delay: Delay, qubits: Qubits) -> Error:
        key = (delay.duration, delay.unit, qubits)
        if key not in self._delays:
            circuit = QuantumCircuit(qubits[0] + 1)
            circuit.append(delay, qubits)
            for added in self.model._custom_noise_passes:
                circuit = added(circuit)
            channel = SuperOp(self._error("delay", qubits) or np.eye(4))
            for instruction in circuit.data[1:]:
                channel = channel.compose(SuperOp(instruction.operation._quantum_error))
            self._delays[key] = _summary_of(channel)
        return self._delays[key]

    def _error(self, name: str, qubits: Qubits) -> Any:
        local = self.model._local_quantum_errors.get(name, {})
        return local.get(qubits, self.model._default_quantum_errors.get(name))

    def by_name(self, name: str, qubits: Qubits) -> Error:
        """Return the error of the instruction with this name."""
        if (error := self._error(name, qubits)) is None:
            return Error()
        if error.id not in _SUMMARIES:
            _SUMMARIES[error.id] = _summary_of(error.to_quantumchannel())
        return _SUMMARIES[error.id]


def fingerprint(model: Any) -> tuple[object, ...]:
    """Return a value that changes when errors are added to `model`, or taken out."""
    everywhere = {name: error.id for name, error in model._default_quantum_errors.items()}
    local = {
        (name, qubits): error.id
        for name, errors in model._local_quantum_errors.items()
        for qubits, error in errors.items()
    }
    readouts = {None: model._default_readout_error, **model._local_readout_errors}
    misreads = {on: error.probabilities.tobytes() for on, error in readouts.items() if error is not None}
    return everywhere, local, misreads, len(model._custom_noise_passes)


_SUMMARIES: dict[str, Error] = {}


def _summary_of(channel: Any) -> Error:
    transfer = PTM(channel).data.real
    decay = tuple(
        float(np.linalg.norm(transfer[[4**qubit, 2 * 4**qubit, 3 * 4**qubit], 0]))
        for qubit in range(channel.num_qubits)
    )
    shrink = tuple(float(transfer[3 * 4**qubit, 3 * 4**qubit]) for qubit in range(channel.num_qubits))
    # A shot without an error gets the leading Kraus operator: a rotation, and unequal singular values.
    leading = max(Kraus(PTM(channel)).data, key=np.linalg.norm)
    left, sizes, right = np.linalg.svd(leading)
    phases = np.linalg.eigvals(left @ right)
    rotation = float(np.ptp(np.angle(phases / phases[0])))
    skew = math.asin(np.ptp(sizes) / (sizes[0] + sizes[-1]))
    drift = max(decay) + float(np.ptp(np.linalg.svd(transfer[1:, 1:], compute_uv=False))) / 2
    fidelity = float(np.trace(transfer)) / len(transfer)
    rotation, skew = (angle if angle > 1e-7 else 0.0 for angle in (rotation, skew))
    return Error(fidelity, decay, shrink, drift, rotation=rotation, skew=skew)


def target_of(errors: ModelErrors) -> Target:
    """Return a target of the gates that the model makes noisy, since Aer runs any other without noise."""
    model = errors.model
    noisy = sorted(set(model.noise_instructions) & STANDARD.keys() - {"measure", "reset", "delay", "id"})
    names = [*noisy, "rz"]
    if not _UNIVERSAL_WITH_RZ.intersection(noisy):
        names.append("sx")
    if not any(STANDARD[name].num_qubits == 2 and name != "swap" for name in noisy):
        names.append("cx")
    links = {
        name: list(model._local_quantum_errors[name])
        for name in noisy
        if STANDARD[name].num_qubits == 2 and name not in model._default_quantum_errors
    }
    if not links:
        return open_target(names)
    width = 1 + max(qubit for pairs in links.values() for pair in pairs for qubit in pair)
    target = open_target([], num_qubits=width)
    read = [(1 - sum(errors.readout(q)) / 2) * errors.before_readout(q).fidelity for q in range(width)]
    target.add_instruction(
        STANDARD["measure"], {(q,): InstructionProperties(error=1 - read[q]) for q in range(width)}
    )
    for name in dict.fromkeys(names):
        size = 2 ** STANDARD[name].num_qubits
        places = links.get(name, [(qubit,) for qubit in range(width)] if size == 2 else [])
        infidelities = {on: max(0.0, 1 - errors.by_name(name, on).fidelity) for on in places}
        if places:
            properties = {
                on: InstructionProperties(error=e * size / (size + 1)) for on, e in infidelities.items()
            }
            target.add_instruction(STANDARD[name], properties)
    return target
