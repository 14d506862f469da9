"""Whether two circuits do the same on every input."""

import math
import zlib
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction
from qiskit.circuit.library import MCPhaseGate, MCXGate

from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.program import Program, read_program
from pytest_qomino._core.errors import UsageError
from pytest_qomino._core.limits import NARROW_WIRES
from pytest_qomino._exact.comparison import Comparison
from pytest_qomino._exact.steps import steps_of
from pytest_qomino._mutation.mutating import Edit
from pytest_qomino._questions.agreement import Tolerance
from pytest_qomino._questions.planner import ask
from pytest_qomino._questions.processes import Outputs, Process, SameProcess, inputs_of
from pytest_qomino._states.state import Party, State

_MAX_MEASURED_QUBITS = 10
_ROUNDING, _WIDE_ROUNDING = 1e-20, 1e-11  # Infidelities. Rounding adds up over the entries of a matrix.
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
    if circuit.num_qubits > (_MAX_MEASURED_QUBITS if circuit.num_clbits else NARROW_WIRES):
        return None
    qubits = range(circuit.num_qubits)
    process = Process(steps_of(circuit), qubits, qubits, clbits=range(circuit.num_clbits))
    initial = State(len(inputs), tuple(Party((qubit,), vector) for qubit, vector in enumerate(inputs)))
    try:
        branches = ask(Outputs(process, initial)).value
    except UsageError:
        return None
    action = process.action_in(branches, inputs_of(process, initial))
    return {clbits: array[0, :, 0] for clbits, array in action.items()}


def distance(first: Mixture, second: Mixture) -> float:
    """Return how far apart two outputs are, as the norm of a difference of amplitudes."""
    actions = ({clbits: table[None, :, None] for clbits, table in one.items()} for one in (first, second))
    return math.sqrt(Comparison(*actions).distance)


def act_alike(first: QuantumCircuit, second: QuantumCircuit, *, phase_counts: bool) -> bool:
    """Tell whether two lowered circuits are shown to do the same, to the qubits and the clbits."""
    if (first.num_qubits, first.num_clbits) != (second.num_qubits, second.num_clbits):
        return False
    actual, expected = (read_program(circuit, Binding(), "The circuit") for circuit in (second, first))
    # Whatever both end by measuring alike need not split them into branches.
    finals = dict(actual.final_measurements.items() & expected.final_measurements.items())
    is_unitary = not first.num_clbits and "reset" not in first.count_ops() | second.count_ops()
    tolerance = Tolerance(
        infidelity=min(_WIDE_ROUNDING, _ROUNDING * 4 ** min(first.num_qubits, NARROW_WIRES + 1)),
        checks_phase=phase_counts and is_unitary,
    )
    question = SameProcess(_process(actual, finals), _process(expected, finals), tolerance, wants_proof=False)
    try:
        return ask(question).value.holds
    except UsageError:
        return False


def _process(program: Program, finals: dict[int, int]) -> Process:
    qubits, clbits = range(program.num_qubits), range(program.frame.num_clbits)
    ends = [qubit for qubit in qubits if qubit not in finals.values()]
    return Process.of(
        program, qubits, ends, [clbit for clbit in clbits if clbit not in finals], sorted(finals)
    )


def are_idle(edits: Iterable[Edit], *, phase_counts: bool) -> bool:
    """Tell whether every edit leaves the action of its instruction or sub-circuit as it was."""
    seen = set()
    new: Any  # A list if `old` is an instruction, and a circuit if that is one.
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
