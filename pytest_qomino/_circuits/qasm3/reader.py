"""From the text of a program to its circuit."""

import contextlib

from openqasm3 import ast
from qiskit import QuantumCircuit

from pytest_qomino._circuits.binding import DECLARED_INPUTS
from pytest_qomino._circuits.private import mark_as_physical
from pytest_qomino._circuits.qasm3 import gates
from pytest_qomino._circuits.qasm3.flow import Jump, ProgramReader
from pytest_qomino._circuits.qasm3.memory import ProgramMemory, StartOver
from pytest_qomino._circuits.qasm3.phases import Convention, convention_of
from pytest_qomino._circuits.qasm3.syntax import parse


def read(text: str, source: str, is_version_2: bool) -> QuantumCircuit:
    """Return the circuit of a text without comments, or raise a `Refusal` or an error of the parser's."""
    statements = parse(text).statements
    if is_version_2:
        offered, convention = gates.BESIDE_QELIB1, Convention.QISKIT
    else:
        has_library = any(isinstance(node, ast.Include) for node in statements)
        offered = gates.BESIDE_STDGATES if has_library else gates.BRAKET  # Braket includes no library.
        convention = convention_of(text, has_library)
    live: set[int] = set()
    while True:
        flow = ProgramReader(ProgramMemory(live, source), is_version_2, offered, convention)
        try:
            with contextlib.suppress(Jump):
                flow.run(statements)
        except StartOver:
            continue
        break
    circuit = flow.memory.finished()
    if flow.inputs:
        circuit.metadata[DECLARED_INPUTS] = [parameter.name for parameter in flow.inputs]
    for unused in set(flow.inputs) - set(circuit.parameters):  # So that parameters= may name it.
        circuit.global_phase += unused - unused
    if flow.has_physical_qubits:
        mark_as_physical(circuit)
    return circuit
