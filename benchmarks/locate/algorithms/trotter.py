from qiskit import QuantumCircuit


def ising(n, coupling, field, time, steps):
    circuit = QuantumCircuit(n)
    dt = time / steps
    for _ in range(steps):
        for site in range(n):
            circuit.rx(field * dt, site)
        for site in range(n - 1):
            circuit.cx(site, site + 1)
            circuit.rz(2 * coupling * dt, site + 1)
            circuit.cx(site, site + 1)
        for site in range(n):
            circuit.rx(field * dt, site)
    return circuit
