from qiskit import QuantumCircuit


def protect(error):
    circuit = QuantumCircuit(5, 2)
    for qubit in range(1, 3):
        circuit.cx(0, qubit)
    circuit.compose(error, range(3), inplace=True)
    for check in range(2):
        circuit.cx(check, 3 + check)
        circuit.cx(check + 1, 3 + check)
        circuit.measure(3 + check, check)
    for qubit, syndrome in enumerate([1, 3, 2]):
        with circuit.if_test((circuit.cregs[0], syndrome)):
            circuit.x(qubit)
    circuit.cx(0, 2)
    circuit.cx(0, 1)
    return circuit
