from math import asin, floor, pi

from qiskit import QuantumCircuit


def oracle(marked, n):
    circuit = QuantumCircuit(n)
    zeros = [qubit for qubit in range(n) if (marked >> qubit) & 1 == 0]
    for qubit in zeros:
        circuit.x(qubit)
    circuit.h(n - 1)
    circuit.mcx(list(range(n - 1)), n - 1)
    circuit.h(n - 1)
    for qubit in zeros:
        circuit.x(qubit)
    return circuit


def diffuser(n):
    circuit = QuantumCircuit(n)
    circuit.h(range(n))
    circuit.x(range(n))
    circuit.mcp(pi, list(range(n - 1)), n - 1)
    circuit.x(range(n))
    circuit.h(range(n))
    return circuit


def search(marked, n):
    circuit = QuantumCircuit(n)
    circuit.h(range(n))
    rounds = floor(pi / (4 * asin(2 ** (-n / 2))))
    for _ in range(rounds):
        circuit.compose(oracle(marked, n), inplace=True)
        circuit.compose(diffuser(n), inplace=True)
    return circuit
