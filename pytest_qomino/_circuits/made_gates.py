"""The gates that our readers make: from a body, or from a gate and a modifier."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import AnnotatedOperation, Gate, Operation
from qiskit.circuit.annotated_operation import Modifier

from pytest_qomino._circuits.operations import circuit_of


def defined(name: str, angles: Iterable[object], body: QuantumCircuit) -> Gate:
    """Return a gate that does `body`. Its `angles` must hold every parameter of that."""
    gate = Gate(name, body.num_qubits, list(angles))
    gate.definition = body
    return gate


def annotated(gate: Operation, modifier: Modifier) -> Operation:
    """Return `gate` under one of Qiskit's modifiers. Qiskit cannot bind such an operation's parameters."""
    body = circuit_of(gate)
    if not body.num_parameters:
        return AnnotatedOperation(gate, modifier)

    def define(values: Sequence[Any]) -> QuantumCircuit:
        return circuit_of(AnnotatedOperation(body.assign_parameters(values)[0].operation, modifier))

    width = body.num_qubits + getattr(modifier, "num_ctrl_qubits", 0)
    return DefinedLate(f"modified_{gate.name}", width, list(body.parameters), define)


class DefinedLate(Gate):
    """A gate whose definition is made anew from its parameters, bound or not, whenever it is asked for."""

    def __init__(
        self, name: str, width: int, parameters: list[Any], define: Callable[[Sequence[Any]], QuantumCircuit]
    ) -> None:
        self._make_definition = define
        super().__init__(name, width, parameters)

    @property
    def definition(self) -> QuantumCircuit:
        return self._make_definition(self.params)

    @definition.setter
    def definition(self, _: None) -> None:
        """Qiskit's constructor clears it."""
