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
PAULI_BASIS = np.array([np.eye(2), *PAULIS.values()])
PAULI_PAIRS = np.array([np.kron(high, low) for high in PAULI_BASIS for low in PAULI_BASIS])

HADAMARD = np.array([[1, 1], [1, -1]], dtype=complex) / 2**0.5
CX = np.eye(4, dtype=complex)[[0, 3, 2, 1]]  # The control is the lower bit.
SWAP = np.eye(4, dtype=complex)[[0, 2, 1, 3]]
