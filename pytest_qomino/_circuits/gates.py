"""The one table of gates: Qiskit's standard ones by name, and the matrices that several methods use."""

from typing import Any

import numpy as np
from qiskit.circuit import Gate, Instruction
from qiskit.circuit.library import get_standard_gate_name_mapping

STANDARD: dict[str, Instruction] = get_standard_gate_name_mapping()
"""An example of each, with `measure`, `reset` and `delay`. All share these, so none may be changed."""

STANDARD_GATES: dict[str, Gate] = {name: gate for name, gate in STANDARD.items() if isinstance(gate, Gate)}
STANDARD_CLASSES: dict[str, type[Any]] = {name: gate.base_class for name, gate in STANDARD.items()}

PAULIS = {
    "X": np.array([[0, 1], [1, 0]], dtype=complex),
    "Y": np.array([[0, -1j], [1j, 0]], dtype=complex),
    "Z": np.array([[1, 0], [0, -1]], dtype=complex),
}
IDENTITY = np.eye(2, dtype=complex)
PAULI_BASIS = np.array([IDENTITY, *PAULIS.values()])
PAULI_PAIRS = np.array([np.kron(high, low) for high in PAULI_BASIS for low in PAULI_BASIS])

HADAMARD = np.array([[1, 1], [1, -1]], dtype=complex) / 2**0.5
CX = np.eye(4, dtype=complex)[[0, 3, 2, 1]]  # The control is the lower bit.
SWAPPED = [0, 2, 1, 3]
"""The rows of a matrix on two wires, after a swap."""
SWAP = np.eye(4, dtype=complex)[SWAPPED]
_BOTH_SWAPPED = np.ix_(SWAPPED, SWAPPED)


def exchanged(matrix: np.ndarray) -> np.ndarray:
    """Return a matrix on two wires, with those in the other order."""
    return matrix[_BOTH_SWAPPED]


def is_diagonal(matrix: np.ndarray) -> bool:
    return bool(np.count_nonzero(matrix) == np.count_nonzero(matrix.diagonal()))


def matrix_key(matrix: np.ndarray, decimals: int) -> bytes:
    """Return what is equal for arrays that round to the same. Adding 0 turns -0 into 0."""
    return (np.round(matrix, decimals) + 0j).tobytes()
