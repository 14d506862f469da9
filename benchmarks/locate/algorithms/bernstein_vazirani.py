from qiskit import QuantumCircuit


def oracle(secret, n):
    circuit = QuantumCircuit(n + 1, name="oracle")
    for qubit in range(n):
        if (secret >> qubit) & 1:
            circuit.cx(qubit, n)
    return circuit


def find(secret, n):
    circuit = QuantumCircuit(n + 1, n)
    circuit.x(n)
    circuit.h(range(n + 1))
    circuit.append(oracle(secret, n), range(n + 1))
    for qubit in range(n):
        circuit.h(qubit)
    for qubit in range(n):
        circuit.measure(qubit, qubit)
    return circuit
