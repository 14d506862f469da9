"""Circuits of error correction, written as a Qiskit user would."""

import functools
import itertools

import stim
from qiskit import QuantumCircuit
from qiskit.circuit.classical import expr

from pytest_qomino import Detectors

_GATES = {
    "H": "h",
    "C_XYZ": "sdg h",
    "CX": "cx",
    "R": "reset",
    "RX": "reset h",
    "M": "measure",
    "MX": "h measure",
    "MY": "sx measure",
    "MR": "measure reset",
}


def parity(circuit, clbits):
    return functools.reduce(expr.bit_xor, [expr.lift(circuit.clbits[clbit]) for clbit in clbits])


def long_range_cx(width):
    """A CX from the first qubit to the last, by Bell pairs on an even number of qubits."""
    circuit = QuantumCircuit(width, width - 2)
    circuit.h(range(1, width - 1, 2))
    circuit.cx(range(1, width - 1, 2), range(2, width - 1, 2))
    circuit.cx(range(0, width, 2), range(1, width, 2))
    circuit.h(range(2, width - 1, 2))
    circuit.measure(range(1, width - 1), range(width - 2))
    with circuit.if_test(parity(circuit, range(0, width - 2, 2))):
        circuit.x(width - 1)
    with circuit.if_test(parity(circuit, range(1, width - 2, 2))):
        circuit.z(0)
    return circuit


def generated(name, size, rounds=None):
    """One of Stim's codes in Qiskit's standard gates, on just the qubits that it uses; and its detectors."""
    code = stim.Circuit.generated(name, distance=size, rounds=rounds or size)
    steps = [(step.name, step.target_groups()) for step in code.flattened() if step.name in _GATES]
    used = sorted({target.value for _, groups in steps for group in groups for target in group})
    qubit_of = {number: qubit for qubit, number in enumerate(used)}
    circuit, clbits = QuantumCircuit(len(used), code.num_measurements), itertools.count()
    for step, groups in steps:
        for group in groups:
            qubits = [qubit_of[target.value] for target in group]
            for gate in _GATES[step].split():
                getattr(circuit, gate)(*qubits, *([next(clbits)] if gate == "measure" else []))
    return circuit, Detectors.from_stim(code)
