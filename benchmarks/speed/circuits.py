"""Seeded circuits of any width."""

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import efficient_su2, quantum_volume
from qiskit.circuit.random import random_circuit, random_clifford_circuit
from qiskit.synthesis import synth_qft_full


def ansatz(width: int, seed: int) -> QuantumCircuit:
    """Return three layers of `efficient_su2`, which entangle little."""
    circuit = efficient_su2(width, reps=3)
    return circuit.assign_parameters(np.random.default_rng(seed).uniform(-3, 3, circuit.num_parameters))


def scrambler(width: int, seed: int) -> QuantumCircuit:
    """Return twelve layers of any standard gates, on any qubits."""
    return random_circuit(width, 12, max_operands=min(3, width), seed=seed)


def fourier(width: int, seed: int) -> QuantumCircuit:
    """Return the Fourier transform of a random product state."""
    circuit = QuantumCircuit(width)
    for qubit, angle in enumerate(np.random.default_rng(seed).uniform(0, 3, width)):
        circuit.ry(angle, qubit)
    return circuit.compose(synth_qft_full(width))


def volume(width: int, seed: int) -> QuantumCircuit:
    """Return four layers of a quantum volume circuit, in a device's gates."""
    layers = quantum_volume(width, 4, seed=seed)
    return transpile(layers, basis_gates=["rz", "sx", "cz"], optimization_level=1, seed_transpiler=seed)


def clifford(width: int, seed: int) -> QuantumCircuit:
    """Return ten Clifford gates a qubit."""
    return random_clifford_circuit(width, 10 * width, gates=["h", "s", "x", "cx", "cz"], seed=seed)


def ladder(width: int, seed: int) -> QuantumCircuit:
    """Return a GHZ state with unequal amplitudes, and a phase on each qubit."""
    rng, circuit = np.random.default_rng(seed), QuantumCircuit(width)
    circuit.ry(1.0, 0)
    for qubit in range(1, width):
        circuit.cx(qubit - 1, qubit)
        circuit.rz(rng.uniform(0, 3), qubit)
    return circuit


def reversible(width: int, seed: int) -> QuantumCircuit:
    """Return five X, CX and Toffoli gates a qubit."""
    rng, circuit = np.random.default_rng(seed), QuantumCircuit(width)
    for _ in range(5 * width):
        *controls, target = rng.permutation(width)[: rng.integers(1, 4)].tolist()
        if controls:
            circuit.mcx(controls, target)
        else:
            circuit.x(target)
    return circuit


def rewritten(circuit: QuantumCircuit) -> QuantumCircuit:
    """Return an equal circuit in other gates."""
    return transpile(circuit, basis_gates=["u", "cx"], optimization_level=1, qubits_initially_zero=False)


def spoiled(circuit: QuantumCircuit) -> QuantumCircuit:
    """Return the circuit with a Hadamard gate too many, half way through."""
    wrong = circuit.copy_empty_like()
    for index, instruction in enumerate(circuit.data):
        if index == len(circuit) // 2:
            wrong.h(instruction.qubits[0])
        wrong.append(instruction)
    return wrong
