from math import pi

from qiskit import QuantumCircuit


def qft(n):
    circuit = QuantumCircuit(n, name="qft")
    for target in reversed(range(n)):
        circuit.h(target)
        for control in range(target):
            angle = pi / 2 ** (target - control)
            circuit.cp(angle, control, target)
    for qubit in range(n // 2):
        circuit.swap(qubit, n - 1 - qubit)
    return circuit
