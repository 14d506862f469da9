"""The one way in for everything that can be a circuit."""

import os
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import Operation
from qiskit.quantum_info import Pauli

from pytest_qomino._circuits.qasm import is_qasm, load_qasm
from pytest_qomino._core.errors import LimitError, UsageError, shown

MAX_QUBITS = 2000


def is_gate(given: Any) -> bool:
    """Tell whether `given` is a lone operation, which `as_circuit` takes too."""
    return isinstance(given, (Operation, Pauli))


def is_circuit(given: Any) -> bool:
    """Tell a whole circuit, in any form, from a state's label, amplitudes, a matrix or a lone gate."""
    return isinstance(given, QuantumCircuit) or is_qasm(given)


def as_circuit(given: Any, role: str) -> QuantumCircuit:
    """Return a circuit, a gate or OpenQASM as a `QuantumCircuit`. `role` names it in messages."""
    if isinstance(given, (str, os.PathLike)):
        given = load_qasm(given)
    elif is_gate(given):
        operation, given = given, QuantumCircuit(given.num_qubits, getattr(given, "num_clbits", 0))
        given.append(operation, given.qubits, given.clbits, copy=False)
    if not isinstance(given, QuantumCircuit):
        hint = " Call it, and pass what it returns." if callable(given) else ""
        if type(given).__name__.endswith(("Result", "DataBin")):
            hint = " Of a result, Distribution and MostLikely take the counts or the BitArray."
        raise UsageError(
            f"{role} is {shown(given)}. Give a QuantumCircuit, a Gate, or OpenQASM as text or a path.{hint}"
        )
    if given.num_qubits > MAX_QUBITS:
        raise LimitError(f"{role} has {given.num_qubits:,} qubits; the limit is {MAX_QUBITS:,}.")
    return given
