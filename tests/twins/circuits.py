"""Circuits that several test files use."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit_aer.noise import NoiseModel, depolarizing_error

HALF = 2**-0.5
BELL = [HALF, 0, 0, HALF]
PAPER_DEVICES = [
    f"fake_{name}" for name in ("almaden", "boeblingen", "cairo", "cambridge", "johannesburg", "singapore")
]


def build(width, *gates, clbits=0):
    """`build(2, ("h", 0), ("cx", 0, 1))`."""
    circuit = QuantumCircuit(width, clbits) if clbits else QuantumCircuit(width)
    for name, *arguments in gates:
        getattr(circuit, name)(*arguments)
    return circuit


def ghz(width, *more):
    return build(width, ("h", 0), *[("cx", qubit, qubit + 1) for qubit in range(width - 1)], *more)


def ghz_amplitudes(width):
    amplitudes = np.zeros(2**width)
    amplitudes[[0, -1]] = HALF
    return amplitudes


def teleportation(*, crossed=False):
    """Moves qubit 0 to qubit 2."""
    circuit = build(3, ("h", 1), ("cx", 1, 2), ("cx", 0, 1), ("h", 0), ("measure", [0, 1], [0, 1]), clbits=2)
    with circuit.if_test((circuit.clbits[0 if crossed else 1], 1)):
        circuit.x(2)
    with circuit.if_test((circuit.clbits[1 if crossed else 0], 1)):
        circuit.z(2)
    return circuit


def drowned(pairs):
    """|1111>, then CX pairs that cancel."""
    circuit = build(4, ("x", range(4)))
    for index in range(2 * pairs):
        circuit.cx(index // 2 % 3, index // 2 % 3 + 1)
        circuit.barrier()
    return circuit


def depolarising(one="sx", two="cx", error=0.03):
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(error / 10, 1), one)
    model.add_all_qubit_quantum_error(depolarizing_error(error, 2), two)
    return model


def chain(width, steps):
    """Trotter steps of an Ising chain: wide, shallow and not Clifford."""
    circuit = QuantumCircuit(width)
    for _ in range(steps):
        circuit.rx(0.4, range(width))
        for qubit in (*range(0, width - 1, 2), *range(1, width - 1, 2)):
            circuit.rzz(0.4, qubit, qubit + 1)
    return circuit
