from math import acos, sqrt

from qiskit import QuantumCircuit


def w_state(n):
    circuit = QuantumCircuit(n)
    circuit.x(0)
    for i in range(n - 1):
        theta = acos(sqrt(1 / (n - i)))
        circuit.ry(-theta, i + 1)
        circuit.cz(i, i + 1)
        circuit.ry(theta, i + 1)
        circuit.cx(i + 1, i)
    return circuit
