"""A QAOA ansatz, written in the gates that a device has."""

from qiskit import QuantumCircuit
from qiskit.circuit import Parameter

from algorithms import bugs


def qaoa_layer(num_qubits: int) -> QuantumCircuit:
    """Apply exp(-i gamma ZZ) to each pair of neighbours in a chain, then exp(-i beta X) to each qubit."""
    gamma, beta = Parameter("gamma"), Parameter("beta")
    circuit = QuantumCircuit(num_qubits)
    for qubit in range(num_qubits - 1):
        circuit.cx(qubit, qubit + 1)
        circuit.rz(
            gamma if bugs.planted else 2 * gamma, qubit + 1
        )  # The bug forgets that RZ halves its angle.
        circuit.cx(qubit, qubit + 1)
    circuit.rx(2 * beta, range(num_qubits))
    return circuit
