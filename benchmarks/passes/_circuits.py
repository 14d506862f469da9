"""Random inputs for passes, and plain Qiskit's word on what a pass made of one."""

import math
from collections.abc import Callable, Sequence
from random import Random

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Gate
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import Operator

STANDARD = {
    name: gate
    for name, gate in get_standard_gate_name_mapping().items()
    if isinstance(gate, Gate) and 1 <= gate.num_qubits <= 3
}
SAME, DIFFERENT = 1e-4, 1e-2
"""Distances between operators. One that lies between them is no evidence either way."""

Maker = Callable[[Random], Gate]


def angle(rng: Random) -> float:
    """Passes take other paths at multiples of π/4, so half of all angles are."""
    return rng.randint(-16, 16) * math.pi / 4 if rng.random() < 0.5 else rng.uniform(-7, 7)


def standard(names: Sequence[str]) -> list[Maker]:
    def maker(name: str) -> Maker:
        return lambda rng: STANDARD[name].base_class(*(angle(rng) for _ in STANDARD[name].params))

    return [maker(name) for name in names]


def random_circuit(rng: Random, makers: Sequence[Maker], num_qubits: int, num_gates: int) -> QuantumCircuit:
    """Draw from a few kinds of gate, and often on the qubits of the last, so that patterns come up."""
    circuit, few, qubits = QuantumCircuit(num_qubits), rng.choices(makers, k=5), []
    for _ in range(num_gates):
        gate = rng.choice(few)(rng)
        if gate.num_qubits > num_qubits:
            continue
        if len(qubits) != gate.num_qubits or rng.random() < 0.5:
            qubits = rng.sample(range(num_qubits), gate.num_qubits)
        circuit.append(gate, qubits)
    return circuit


def distance(output: QuantumCircuit, circuit: QuantumCircuit, *, from_zeros: bool = False) -> float:
    """Return the largest difference between their `Operator`s, through the layout and up to a phase."""
    actual, expected = Operator.from_circuit(output).data, Operator(circuit).data
    if from_zeros:
        actual, expected = actual[:, 0], expected[:, 0]
    overlap = np.vdot(expected, actual)
    return float(np.abs(actual - expected * np.exp(1j * np.angle(overlap))).max())
