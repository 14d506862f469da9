from math import pi

from qiskit import QuantumCircuit


def to_phases(n):
    circuit = QuantumCircuit(n)
    for high in range(n - 1, -1, -1):
        circuit.h(high)
        for step in range(1, high + 1):
            circuit.cp(pi / 2**step, high - step, high)
    return circuit


def adder(n):
    circuit = QuantumCircuit(2 * n)
    total = range(n, 2 * n)
    circuit.compose(to_phases(n), total, inplace=True)
    for j in range(n):
        for k in range(n - j):
            circuit.cp(pi / 2**k, j, n + j + k)
    circuit.compose(to_phases(n).inverse(), total, inplace=True)
    return circuit
