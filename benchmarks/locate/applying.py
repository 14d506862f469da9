"""Apply each stated repair by other means than the search's own, and make the check afresh."""

import contextlib
from unittest import mock

from qiskit import QuantumCircuit
from qiskit.circuit import AnnotatedOperation, ControlledGate

from pytest_qomino import check
from pytest_qomino._suspects import search


@contextlib.contextmanager
def findings_kept():
    """Yield a list that gets the findings of each search, which hold the edits behind the words."""
    kept, original = [], search.search

    def keeping(*arguments):
        kept.append(original(*arguments))
        return kept[-1]

    with mock.patch.object(search, "search", keeping):
        yield kept


def failed_repairs(findings, expected, settings):
    """Count the repairs after which the check does not pass."""
    repaired = [
        _circuit(finding.node.ancestors[0].body, finding.edits)
        for finding in findings
        if finding.suspect.is_repair
    ]
    return sum(not check(circuit, expected, **settings) for circuit in repaired)


def _circuit(body, edits):
    circuit = body.circuit.copy_empty_like()
    _fill(circuit, body, edits)
    return circuit


def _fill(circuit, body, edits):
    """Build with Qiskit's public methods: `with` blocks, to_gate() and control()."""
    for node in body.nodes:
        before, instead, after = edits.get(node, ((), None, ()))
        for instruction in before:
            circuit.append(instruction)
        operation = node.instruction.operation
        if instead is not None or not any(node in other.ancestors[:-1] for other in edits):
            for instruction in (node.instruction,) if instead is None else instead:
                circuit.append(instruction)
        elif node.instruction.name == "if_else":
            with circuit.if_test(operation.condition) as otherwise:
                _fill(circuit, node.bodies[0], edits)
            for other in node.bodies[1:]:
                with otherwise:
                    _fill(circuit, other, edits)
        else:
            new = _operation(operation, _circuit(node.bodies[0], edits))
            circuit.append(new, node.instruction.qubits, node.instruction.clbits)
        for instruction in after:
            circuit.append(instruction)


def _operation(old, inner: QuantumCircuit):
    if isinstance(old, AnnotatedOperation):
        return AnnotatedOperation(_operation(old.base_op, inner), old.modifiers)
    if isinstance(old, ControlledGate):
        base = _operation(old.base_gate, inner)
        return base.control(old.num_ctrl_qubits, ctrl_state=old.ctrl_state, annotated=False)
    return inner.to_instruction() if inner.num_clbits else inner.to_gate()
