"""How many instructions a circuit unrolls to, found without unrolling it."""

from collections.abc import Sized
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import (
    AnnotatedOperation,
    BreakLoopOp,
    ControlFlowOp,
    ForLoopOp,
    Instruction,
    Operation,
    WhileLoopOp,
)
from qiskit.circuit.library import PauliEvolutionGate, StatePreparation

from pytest_qomino._circuits.evolution import operators_of
from pytest_qomino._circuits.operations import module_of, reading
from pytest_qomino._circuits.private import built_definition
from pytest_qomino._core.errors import LimitError
from pytest_qomino._core.limits import MAX_INSTRUCTIONS, MAX_QUBITS


def refuse_too_wide(num_qubits: int, role: str) -> None:
    if num_qubits > MAX_QUBITS:
        raise LimitError(f"{role} has {num_qubits:,} qubits; the limit is {MAX_QUBITS:,}.")


def refuse_past_limit(size: int) -> int:
    """Return `size`, a number of instructions, if it is within the limit."""
    if size > MAX_INSTRUCTIONS:
        raise LimitError(
            f"The circuit unrolls to over {MAX_INSTRUCTIONS:,} instructions. Test a smaller part, or fewer"
            " rounds."
        )
    return size


def refuse_too_large(circuit: QuantumCircuit) -> None:
    """Raise if `circuit` is plainly past the limit. What only synthesis can tell, lowering counts later."""
    _size(circuit, {})


def _size(circuit: QuantumCircuit, known: dict[object, tuple[int, Operation]]) -> int:
    size = refuse_past_limit(len(circuit.data))
    for operation in [one.operation for one in circuit.data if not one.is_standard_gate()]:
        with reading(operation):
            key = _key(operation)
            if key not in known:  # The operation is kept, so that no other gets its id.
                known[key] = _size_of(operation, known), operation
        size = refuse_past_limit(size + known[key][0] - 1)
    return max(size, 1)


def _size_of(operation: Any, known: dict[object, tuple[int, Operation]]) -> int:
    if isinstance(operation, ControlFlowOp):
        size = sum(_size(block, known) for block in operation.blocks)
        if isinstance(operation, ForLoopOp):
            values, counter, body = operation.params
            if counter is not None or not can_break(body):
                size *= len(values[: MAX_INSTRUCTIONS + 1])
        return max(size, 1)
    if isinstance(operation, AnnotatedOperation):
        return _size_of(operation.base_op, known)
    if isinstance(operation, PauliEvolutionGate):
        return max(1, getattr(operation.synthesis, "reps", 1) * sum(map(len, operators_of(operation))))
    if isinstance(operation, StatePreparation):
        return 2 * len(operation.params)
    body = operation.definition if _is_lazy(operation) else built_definition(operation)
    return 1 if body is None else _size(body, known)


def can_break(body: QuantumCircuit) -> bool:
    """Tell whether a break can leave the loop that has this body."""
    return any(
        isinstance(operation, BreakLoopOp)
        or (
            not isinstance(operation, (ForLoopOp, WhileLoopOp))
            and any(map(can_break, getattr(operation, "blocks", ())))
        )
        for operation in (one.operation for one in body.data if not one.is_standard_gate())
    )


def _is_lazy(operation: Operation) -> bool:
    """Tell a gate of the user's class, or of OpenQASM 2, which builds new inner gates whenever it is used."""
    module = module_of(operation)
    return (
        isinstance(operation, Instruction)
        and (not module.startswith("qiskit.") or module.startswith("qiskit.qasm2."))
        and not operation.is_parameterized()
    )


def _key(operation: Any) -> object:
    """Lazy gates that differ in nothing but their angles are taken to be of one size."""
    if not _is_lazy(operation) or built_definition(operation) is not None:
        return id(operation)
    return type(operation), *(
        value if isinstance(value, (int, str)) else len(value) if isinstance(value, Sized) else None
        for value in (*vars(operation).values(), *operation.params)
        if getattr(value, "ndim", 1)
    )
