"""Whether two circuits do the same on every input."""

import random
import zlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction
from qiskit.circuit.library import MCPhaseGate, MCXGate

from pytest_qomino._api import check
from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.program import read_program
from pytest_qomino._core.errors import UsageError
from pytest_qomino._exact.dense import Dense
from pytest_qomino._exact.mixture import run
from pytest_qomino._exact.simulator import Unfit
from pytest_qomino._exact.steps import steps_of
from pytest_qomino._mutation.mutating import Edit

MAX_QUBITS = 14
MAX_MEASURED_QUBITS = 10
_ROUNDING = 1e-10
_PLAIN = (MCPhaseGate, MCXGate)  # The name of each holds the state of its controls.

Mixture = dict[int, np.ndarray]
"""For each value of the clbits, states as columns. A state's squared norm is its probability."""


def values_for(circuit: QuantumCircuit) -> dict[str, float]:
    """Return a value for each parameter that is nothing special, and depends only on its name."""
    return {p.name: (zlib.crc32(p.name.encode()) % 2503 + 307) / 1000 for p in circuit.parameters}


def lowered(circuit: QuantumCircuit) -> QuantumCircuit:
    """Return the circuit with `values_for` it, in gates that mean the same to every reader."""
    program = read_program(circuit, Binding(values_for(circuit)), "The circuit")
    program.refuse_two_meanings("The circuit")
    return program.block.circuit(program.frame)


def output(circuit: QuantumCircuit, inputs: Sequence[np.ndarray]) -> Mixture | None:
    """Return what a lowered circuit makes of a state for each qubit, or None if it is too large."""
    if circuit.num_qubits > (MAX_MEASURED_QUBITS if circuit.num_clbits else MAX_QUBITS):
        return None
    start, states = Dense(), defaultdict(list)
    for wire, vector in enumerate(inputs):
        start.prepare(vector, [wire])
    try:
        for state, memory, _ in run(steps_of(circuit), start, range(circuit.num_clbits)):
            states[memory.clbits].append(state.rows(range(circuit.num_qubits)))
    except (Unfit, UsageError):
        return None
    return {clbits: np.hstack(columns) for clbits, columns in states.items()}


def distance(first: Mixture, second: Mixture) -> float:
    """Return the sum, over the values of the clbits, of the Frobenius distance of the density matrices."""
    total = 0.0
    for clbits in first.keys() | second.keys():
        if clbits not in first or clbits not in second:
            total += np.linalg.norm(first[clbits] if clbits in first else second[clbits]) ** 2
            continue
        small = np.linalg.qr(np.hstack([first[clbits], second[clbits]]), mode="r")
        left, right = np.hsplit(small, [first[clbits].shape[1]])
        total += np.linalg.norm(left @ left.conj().T - right @ right.conj().T)
    return float(total)


def act_alike(first: QuantumCircuit, second: QuantumCircuit, *, phase_counts: bool) -> bool:
    """Tell whether two lowered circuits are shown to do the same.

    Product states span all operators, so two circuits that differ at all differ on almost every one of them.
    """
    if (first.num_qubits, first.num_clbits) != (second.num_qubits, second.num_clbits):
        return False
    is_unitary = not first.num_clbits and "reset" not in first.count_ops() | second.count_ops()
    if is_unitary and first.num_qubits > MAX_QUBITS:
        return _are_equal_unitaries(first, second, phase_counts)
    rng = random.Random(0)
    angles = [(rng.uniform(0.6, 1), rng.uniform(0, 2 * np.pi)) for _ in range(first.num_qubits)]
    inputs = [np.array([np.cos(theta), np.exp(1j * phi) * np.sin(theta)]) for theta, phi in angles]
    ours, theirs = output(first, inputs), output(second, inputs)
    if ours is None or theirs is None:
        return False
    if phase_counts and is_unitary:
        return bool(np.linalg.norm(ours[0] - theirs[0]) < _ROUNDING)
    return distance(ours, theirs) < _ROUNDING


def are_idle(edits: Iterable[Edit], *, phase_counts: bool) -> bool:
    """Tell whether every edit leaves the action of its instruction or sub-circuit as it was."""
    seen = set()
    for old, new in edits:
        if isinstance(old, CircuitInstruction):
            if new == [old]:
                continue
            if not old.qubits or any(
                each.clbits or set(each.qubits) - set(old.qubits) for each in (old, *new)
            ):
                return False
            old, new = (QuantumCircuit.from_instructions(each, qubits=old.qubits) for each in ([old], new))
        if (key := contents(old)) is None or key not in seen:
            try:
                circuits = lowered(old), lowered(new)
            except Exception:  # Such as a store, whose variable is not in these circuits.
                return False
            if not act_alike(*circuits, phase_counts=phase_counts):
                return False
            seen.add(key)
    return True


def contents(circuit: QuantumCircuit) -> Hashable | None:
    """Return what is equal only for equal circuits, if that is quick: they must hold only plain gates."""
    gates = []
    for each in circuit.data:
        if not each.is_standard_gate() and getattr(each.operation, "base_class", None) not in _PLAIN:
            return None
        gates.append((each.name, each.qubits, *each.params))
    return tuple(circuit.qubits), circuit.num_clbits, circuit.global_phase, tuple(gates)


def _are_equal_unitaries(first: QuantumCircuit, second: QuantumCircuit, phase_counts: bool) -> bool:
    from pytest_qomino import Unitary

    try:
        verdict = check(
            second, Unitary(first), min_fidelity=1 - 1e-12, global_phase="check" if phase_counts else "ignore"
        )
    except UsageError:
        return False
    return verdict.passed and verdict.exact
