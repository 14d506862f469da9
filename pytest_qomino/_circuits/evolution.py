"""A `PauliEvolutionGate` has two meanings: its matrix is an exponential, its definition a product formula."""

import numpy as np
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import SparseObservable, SparsePauliOp


def operators_of(gate: PauliEvolutionGate) -> list[SparsePauliOp | SparseObservable]:
    """Return the operators whose sum `gate` evolves by."""
    return gate.operator if isinstance(gate.operator, list) else [gate.operator]


def is_product_formula(gate: PauliEvolutionGate) -> bool:
    """Tell whether the two meanings differ, since terms do not commute. Projectors are never expanded."""
    terms = [term for operator in operators_of(gate) for term in operator.to_sparse_list()]
    axes, signs = np.zeros((2, len(terms), gate.num_qubits), dtype=np.int8)
    for row, (letters, qubits, _) in enumerate(terms):
        codes = np.array(["XYZ+r0-l1".index(letter) for letter in letters], dtype=int)
        axes[row, qubits], signs[row, qubits] = codes % 3 + 1, np.array([0, 1, -1])[codes // 3]
    for row, (_, qubits, _) in enumerate(terms):
        axis, sign = axes[row:, qubits], signs[row:, qubits]
        clashes = (axis != 0) & (axis != axis[0])
        is_orthogonal = (~clashes & (sign * sign[0] < 0)).any(axis=1)
        is_even = (clashes.sum(axis=1) % 2 == 0) & ~(clashes & ((sign | sign[0]) != 0)).any(axis=1)
        if not (is_orthogonal | is_even).all():
            return True
    return False
