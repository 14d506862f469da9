"""The gates that our readers make: from a body, or from a gate and a modifier."""

from collections.abc import Iterable
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import AnnotatedOperation, Gate


def defined(name: str, angles: Iterable[Any], body: QuantumCircuit) -> Gate:
    """Return a gate that does `body`. Its `angles` must hold every parameter of that."""
    gate = Gate(name, body.num_qubits, list(angles))
    gate.definition = body
    return gate


def annotated(gate: Any, modifier: Any) -> Any:
    """Return `gate` under one of Qiskit's modifiers."""
    body = _alone(gate)
    return _Unbound(body, modifier) if body.num_parameters else AnnotatedOperation(gate, modifier)


class _Unbound(Gate):
    """Qiskit cannot bind the parameters of an annotated operation, so it is made once they are bound."""

    def __init__(self, body: QuantumCircuit, modifier: Any) -> None:
        self._body, self._modifier = body, modifier
        width = body.num_qubits + getattr(modifier, "num_ctrl_qubits", 0)
        super().__init__(f"modified_{body[0].name}", width, list(body.parameters))

    @property
    def definition(self) -> QuantumCircuit:
        gate = self._body.assign_parameters(self.params)[0].operation
        return _alone(AnnotatedOperation(gate, self._modifier))

    @definition.setter
    def definition(self, _: None) -> None:
        """Qiskit's constructor clears it."""


def _alone(gate: Any) -> QuantumCircuit:
    body = QuantumCircuit(gate.num_qubits)
    body.append(gate, body.qubits, copy=False)
    return body
