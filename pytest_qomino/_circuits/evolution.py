"""A `PauliEvolutionGate` has two meanings: its matrix is an exponential, its definition a product formula."""

from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import SparseObservable, SparsePauliOp

from pytest_qomino._core.errors import UsageError

PRODUCT_FORMULA_NOTE = (
    "A PauliEvolutionGate counts as its product formula, which is what a device runs. Qiskit's Statevector "
    "and Operator take the exact exponential instead; min_fidelity can allow for the difference."
)


def has_product_formula(circuit: QuantumCircuit) -> bool:
    """Tell whether `circuit`, which has been lowered once, holds an evolution whose two meanings differ."""
    return any(
        _differs(instruction.operation) for instruction in circuit.data if not instruction.is_standard_gate()
    )


def refuse_product_formula(reference: QuantumCircuit, role: str) -> None:
    """Raise if a circuit that serves as an expectation could mean either."""
    if has_product_formula(reference):
        raise UsageError(
            f"{role} holds a PauliEvolutionGate whose terms do not commute, so it could mean the exact"
            " evolution or its product formula. For the first give its Operator or Statevector, for the"
            " second decompose() it."
        )


def _differs(operation: Any) -> bool:
    if isinstance(operation, PauliEvolutionGate):
        given = operation.operator if isinstance(operation.operator, list) else [operation.operator]
        parts = [
            SparsePauliOp.from_sparse_observable(p) if isinstance(p, SparseObservable) else p for p in given
        ]
        paulis = SparsePauliOp.sum(parts).paulis
        return len(paulis.commutes_with_all(paulis)) < len(paulis)
    # Lowering has built every definition that matters; asking for the others could take long.
    bodies = getattr(operation, "blocks", None) or [getattr(operation, "_definition", None)]
    return any(has_product_formula(body) for body in bodies if body is not None)
