from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector


def ansatz(n, edges, layers):
    gammas = ParameterVector("gamma", layers)
    betas = ParameterVector("beta", layers)
    circuit = QuantumCircuit(n)
    for qubit in range(n):
        circuit.h(qubit)
    for layer in range(layers):
        for first, second, weight in edges:
            circuit.rzz(2 * weight * gammas[layer], first, second)
        for qubit in range(n):
            circuit.rx(2 * betas[layer], qubit)
    return circuit
