from qiskit import QuantumCircuit


def increment(n):
    circuit = QuantumCircuit(n, name="increment")
    for target in range(n - 1, 0, -1):
        circuit.mcx(list(range(target)), target)
    circuit.x(0)
    return circuit.to_gate()


def walk(n, steps):
    circuit = QuantumCircuit(n + 1)
    coin = n
    right = increment(n).control(1, annotated=True)
    left = increment(n).inverse().control(1, annotated=True)
    for _ in range(steps):
        circuit.h(coin)
        circuit.append(right, [coin, *range(n)])
        circuit.x(coin)
        circuit.append(left, [coin, *range(n)])
        circuit.x(coin)
    return circuit
