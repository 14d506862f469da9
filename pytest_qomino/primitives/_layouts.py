"""Circuits that were written for a device's qubits, though they carry no layout."""

from qiskit import QuantumCircuit
from qiskit.transpiler import Target

from pytest_qomino._circuits.private import mark_as_physical
from pytest_qomino._devices.compiling.as_given import foreign_instruction


def on_physical_qubits(circuit: QuantumCircuit, target: Target) -> QuantumCircuit:
    """Return `circuit`, marked so that it stays on the qubits that it names, if `target` has its gates."""
    if target.num_qubits is None or circuit.num_qubits > target.num_qubits:
        return circuit
    if foreign_instruction(circuit, target) is not None:
        return circuit
    marked = circuit.copy()
    mark_as_physical(marked)
    return marked


def laid_out_if_it_fits(circuit: QuantumCircuit, target: Target) -> QuantumCircuit:
    """Do that for a circuit as wide as the device: `compose`, `inverse` and OpenQASM 2 all lose a layout."""
    if circuit.layout is None and circuit.num_qubits == target.num_qubits:
        return on_physical_qubits(circuit, target)
    return circuit
