"""Take the routing out of a transpiled circuit, so that it can serve as a reference."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import MCXGate, UnitaryGate

from pytest_qomino._circuits.program import Program
from pytest_qomino._equivalence.normal_form import NormalForm
from pytest_qomino._equivalence.problem import Side, swaps_home
from pytest_qomino._exact.steps import Gate, only_gates, steps_of

_MAX_LOSS = 1e-7


def unrouted(gates: QuantumCircuit, program: Program) -> QuantumCircuit | None:
    """Return a circuit on the program's qubits alone that does what its `gates` do.

    None if it does more with the other wires than to swap through them.
    """
    sequence, num_qubits = only_gates(steps_of(gates)), program.num_qubits
    form = NormalForm(sequence, Side(sequence, program.inputs, program.outputs).wires())
    place = {qubit: form.label_on[wire] for qubit, wire in enumerate(program.outputs)}
    if any(form.runs[num_qubits:]) or max(place.values()) >= num_qubits or form.loss > _MAX_LOSS:
        return None
    spare_phase = sum(float(np.angle(turn[0, 0])) for turn in form.turns[num_qubits:])
    circuit = QuantumCircuit(num_qubits, global_phase=form.phase + spare_phase)
    for matrix, wires, controls in (
        *(gate for node in form.nodes for gate in node.as_gates(range(num_qubits))),
        *(Gate(turn, (label,)) for label, turn in enumerate(form.turns[:num_qubits])),
        *swaps_home(place),
    ):
        operation = MCXGate(len(controls)) if controls else UnitaryGate(matrix, check_input=False)
        circuit.append(operation, controls + wires, copy=False)
    return circuit
