"""The XXZ chain, and its evolution by a symmetric Trotter formula."""

from qiskit import QuantumCircuit
from qiskit.circuit import ParameterExpression
from qiskit.quantum_info import SparsePauliOp

from algorithms import bugs

ANISOTROPY = 0.5


def xxz_chain(num_qubits: int) -> SparsePauliOp:
    """Return the sum of XX + YY + ZZ / 2 over each pair of neighbours."""
    couplings = {"XX": 1, "YY": 1, "ZZ": ANISOTROPY}
    terms = [
        (letters, [qubit, qubit + 1], coupling)
        for qubit in range(num_qubits - 1)
        for letters, coupling in couplings.items()
    ]
    return SparsePauliOp.from_sparse_list(terms, num_qubits)


def trotter(num_qubits: int, time: float | ParameterExpression, steps: int = 1) -> QuantumCircuit:
    """In each step, evolve the even pairs for half of it, the odd pairs for all, and the even ones again."""
    circuit = QuantumCircuit(num_qubits)
    for first, share in [(0, 0.5), (1, 1), (0, 0.5)] * steps:
        angle = 2 * share * time / steps
        for qubit in range(first, num_qubits - 1, 2):
            circuit.rxx(angle, qubit, qubit + 1)
            circuit.ryy(-angle if bugs.planted else angle, qubit, qubit + 1)  # The bug has the wrong sign.
            circuit.rzz(ANISOTROPY * angle, qubit, qubit + 1)
    return circuit
