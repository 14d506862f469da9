from math import pi

from qiskit import QuantumCircuit


def inverse_qft(n):
    circuit = QuantumCircuit(n, name="iqft")
    for qubit in range(n // 2):
        circuit.swap(qubit, n - qubit - 1)
    for j in range(n):
        for m in range(j):
            circuit.cp(-pi / 2 ** (j - m), m, j)
        circuit.h(j)
    return circuit.to_gate()


def rotation(phase):
    circuit = QuantumCircuit(1, name="shift")
    circuit.h(0)
    circuit.p(2 * pi * phase, 0)
    circuit.h(0)
    return circuit.to_gate()


def estimate(phase, n):
    circuit = QuantumCircuit(n + 1, n)
    circuit.x(n)
    circuit.h(n)
    for qubit in range(n):
        circuit.h(qubit)
        power = 2**qubit
        circuit.append(rotation(phase * power).control(1, annotated=False), [qubit, n])
    circuit.append(inverse_qft(n), range(n))
    circuit.measure(range(n), range(n))
    return circuit
