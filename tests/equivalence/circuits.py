"""Circuits that no simulator holds."""

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.transpiler import CouplingMap


def routed(circuit, level=1):
    return transpile(
        circuit,
        basis_gates=["rz", "sx", "x", "cz"],
        coupling_map=CouplingMap.from_grid(6, circuit.num_qubits // 6 + 2),
        optimization_level=level,
        seed_transpiler=1,
        qubits_initially_zero=False,
    )


def scrambler(width=30, layers=6, seed=0):
    random, circuit = np.random.default_rng(seed), QuantumCircuit(width)
    for _ in range(layers):
        for first, second in random.permutation(width).reshape(-1, 2).tolist():
            circuit.u(*random.uniform(0, 3, 3), first)
            circuit.u(*random.uniform(0, 3, 3), second)
            circuit.cx(first, second)
    return circuit


def inserted(circuit, place, gate, *arguments):
    circuit = circuit.copy()
    getattr(circuit, gate)(*arguments)
    circuit.data.insert(place, circuit.data.pop())
    return circuit
