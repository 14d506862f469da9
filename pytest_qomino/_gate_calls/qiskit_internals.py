"""All that the view of gate calls takes from Qiskit's private attributes."""

from collections.abc import Sequence
from typing import Any

from qiskit.circuit import CircuitInstruction, InstructionSet, QuantumCircuit, Qubit
from qiskit.dagcircuit import DAGNode, DAGOpNode

APPEND_NODE_METHOD = "_apply_op_node_back"


def node_id(node: DAGNode) -> int:
    """Return the node's number in its DAG. A removed node's number goes to a later one."""
    return node._node_id


def instruction_of(node: DAGOpNode) -> CircuitInstruction:
    return node._to_circuit_instruction()


def open_block(circuit: QuantumCircuit) -> Any:
    """Return the live list that gates go to: the innermost open ``with`` block's, or the circuit's own."""
    return circuit._current_scope().instructions


def num_open_blocks(circuit: QuantumCircuit) -> int:
    return len(circuit._control_flow_scopes)


def qubits_named(circuit: QuantumCircuit, specifier: object) -> list[Qubit]:
    """Return the qubits that an argument such as ``range(3)`` or a register stands for."""
    return list(circuit._qbit_argument_conversion(specifier))


def splice(circuit: QuantumCircuit, start: int, stop: int, new: Sequence[CircuitInstruction]) -> None:
    """Put `new` in place of a stretch of the open block."""
    scope = circuit._current_scope()
    later = scope.instructions[stop:]
    del scope.instructions[start:]  # type: ignore[attr-defined]
    for instruction in (*new, *later):
        scope.append(instruction)


def handle(circuit: QuantumCircuit, start: int, stop: int) -> InstructionSet:
    """Return what a gate method returns, for a stretch of the open block."""
    instructions = InstructionSet()
    for index in range(start, stop):
        instructions._add_ref(open_block(circuit), index)
    return instructions
