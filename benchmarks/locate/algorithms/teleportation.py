from qiskit import QuantumCircuit


def teleport(hops):
    circuit = QuantumCircuit(2 * hops + 1, 2 * hops)
    for hop in range(hops):
        source = 2 * hop
        circuit.h(source + 1)
        circuit.cx(source + 1, source + 2)
        circuit.cx(source, source + 1)
        circuit.h(source)
        circuit.measure(source, source)
        circuit.measure(source + 1, source + 1)
        with circuit.if_test((source + 1, 1)):
            circuit.x(source + 2)
        with circuit.if_test((source, 1)):
            circuit.z(source + 2)
    return circuit
