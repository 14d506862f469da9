"""The three-qubit code against bit flips. Qubits 0 to 2 hold the data, and 3 and 4 the syndrome."""

from qiskit import QuantumCircuit

from algorithms import bugs


def encode() -> QuantumCircuit:
    """Spread the state of qubit 0 over the data qubits."""
    circuit = QuantumCircuit(5, 2)
    circuit.cx(0, 1)
    circuit.cx(1, 2)
    return circuit


def correct() -> QuantumCircuit:
    """Measure the two parities, and flip the qubit that they point to."""
    circuit = QuantumCircuit(5, 2)
    circuit.cx([0, 1], 3)
    circuit.cx([1, 2], 4)
    circuit.measure([3, 4], [0, 1])
    syndromes = (0b01, 0b10, 0b11) if bugs.planted else (0b01, 0b11, 0b10)  # The bug counts them up.
    for qubit, syndrome in enumerate(syndromes):
        with circuit.if_test((circuit.cregs[0], syndrome)):
            circuit.x(qubit)
    return circuit
