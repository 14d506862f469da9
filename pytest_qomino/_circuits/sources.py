"""The one way in for everything that can be a circuit."""

import os
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import Operation
from qiskit.converters import dag_to_circuit
from qiskit.dagcircuit import DAGCircuit
from qiskit.quantum_info import Pauli

from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.frameworks import converted, is_foreign_circuit, is_foreign_gate
from pytest_qomino._circuits.operations import circuit_of
from pytest_qomino._circuits.program import Program, read_program
from pytest_qomino._circuits.qasm import is_qasm, load_qasm
from pytest_qomino._circuits.qpy import is_qpy, load_qpy
from pytest_qomino._circuits.size import refuse_too_wide
from pytest_qomino._core.errors import UsageError, shown


def is_gate(given: object) -> bool:
    """Tell whether `given` is a lone operation, which `as_circuit` takes too."""
    return isinstance(given, (Operation, Pauli)) or is_foreign_gate(given)


def is_circuit(given: object) -> bool:
    """Tell a whole circuit, in any form, from a state's label, amplitudes, a matrix or a lone gate."""
    is_qiskits = isinstance(given, (QuantumCircuit, DAGCircuit))
    return is_qiskits or is_qasm(given) or is_qpy(given) or is_foreign_circuit(given)


def as_circuit(given: Any, role: str) -> QuantumCircuit:
    """Return a circuit in any form, or a gate, as a `QuantumCircuit`. `role` names it in messages."""
    if is_qpy(given):
        given = load_qpy(given)
    elif isinstance(given, (str, os.PathLike)):
        given = load_qasm(given)
    elif isinstance(given, DAGCircuit):
        given = dag_to_circuit(given)
    elif is_foreign_circuit(given) or is_foreign_gate(given):
        given = converted(given, role)
    elif is_gate(given):
        given = circuit_of(given)
    if not isinstance(given, QuantumCircuit):
        hint = " Call it, and pass what it returns." if callable(given) else ""
        if type(given).__name__.endswith(("Result", "DataBin")):
            hint = " Of a result, Distribution and MostLikely take the counts or the BitArray."
        elif hasattr(given, "to_flow_controller") or hasattr(given, "requires"):
            hint = " To test transpiler passes, expect Transpiles(circuit)."
        elif type(given).__module__.startswith("braket."):
            hint = " Of Braket's circuit, give to_ir('OPENQASM').source."
        raise UsageError(
            f"{role} is {shown(given)}. Give a QuantumCircuit, a Gate, a DAGCircuit, OpenQASM as text or a"
            f" path, a QPY file, or a circuit of Cirq, PennyLane, pytket or Stim.{hint}"
        )
    refuse_too_wide(given.num_qubits, role)
    return given


def read_reference(given: object, binding: Binding, role: str, *, keeps_opaque: bool = False) -> Program:
    """Return a circuit in any form that serves as an expectation, and so must have one meaning."""
    program = read_program(as_circuit(given, role), binding, role, keeps_opaque=keeps_opaque)
    program.refuse_two_meanings(role)
    return program
