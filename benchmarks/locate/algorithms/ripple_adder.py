from qiskit import QuantumCircuit


def majority(circuit, c, b, a):
    circuit.cx(a, b)
    circuit.cx(a, c)
    circuit.ccx(c, b, a)


def unmajority(circuit, c, b, a):
    circuit.ccx(c, b, a)
    circuit.cx(a, c)
    circuit.cx(c, b)


def adder(n):
    circuit = QuantumCircuit(2 * n + 2)
    ancilla = 2 * n + 1
    majority(circuit, ancilla, n, 0)
    for i in range(1, n):
        majority(circuit, i - 1, n + i, i)
    circuit.cx(n - 1, 2 * n)
    for i in reversed(range(1, n)):
        unmajority(circuit, i - 1, n + i, i)
    unmajority(circuit, ancilla, n, 0)
    return circuit
