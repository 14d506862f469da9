from qiskit import QuantumCircuit


def bell():
    circuit = QuantumCircuit(2)
    circuit.h(0)
    circuit.cx(0, 1)
    return circuit


def turned(angle):
    circuit = QuantumCircuit(1)
    circuit.ry(angle, 0)
    return circuit
