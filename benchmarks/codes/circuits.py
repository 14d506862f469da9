"""Circuits of error correction, written as a Qiskit user would."""

import functools

from qiskit import QuantumCircuit
from qiskit.circuit.classical import expr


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
