"""Changes to a circuit, and the circuit that results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from qiskit import QuantumCircuit
from qiskit.circuit import AnnotatedOperation, CircuitInstruction, Gate, Instruction

from pytest_qomino._circuits.private import append
from pytest_qomino._diagnosis.outline import Body, Node

Instructions = tuple[CircuitInstruction, ...]


class Edit(NamedTuple):
    """What goes before a node, in its place, and after it. With `instead` None it stays."""

    before: Instructions = ()
    instead: Instructions | None = None
    after: Instructions = ()


Edits = Mapping[Node, Edit]
DROP = Edit(instead=())


@dataclass(eq=False)
class Trial:
    """One change that may mend the circuit.

    Attributes:
        node: The instruction that it is told of.
        price: How unlikely such a slip is, as a logarithm. Of two repairs the cheaper comes first.
        words: As in "With the angle halved". Empty for one edit, which speaks for itself.
        place: The line to blame, if that is not the node's own.
        score: How near the circuit comes to the expectation with it, from 0 to 1.
        passes: What the exact check said, if it was asked.
    """

    edits: Edits
    node: Node
    price: float
    words: str = ""
    place: str | None = None
    score: float = 0.0
    passes: bool | None = None

    @property
    def line(self) -> str | None:
        return self.place or self.node.place


def replacing(node: Node, instruction: CircuitInstruction) -> Edits:
    return {node: Edit(instead=(instruction,))}


def merged(first: Edits, second: Edits) -> Edits | None:
    """Return both, or None if they replace the same instruction, or one that holds the other."""
    both = dict(first)
    for node, new in second.items():
        old = both.get(node, Edit())
        if old.instead is not None and new.instead is not None:
            return None
        instead = old.instead if new.instead is None else new.instead
        both[node] = Edit(old.before + new.before, instead, old.after + new.after)
    gone = {node for node, edit in both.items() if node.bodies and edit.instead is not None}
    return None if gone and any(gone.intersection(node.ancestors[:-1]) for node in both) else both


def rewritten(top: Body, edits: Edits) -> QuantumCircuit:
    """Return a new circuit with the edits made."""
    holders = {above for node in edits for above in node.ancestors[:-1]}

    def contents(body: Body) -> list[CircuitInstruction]:
        instructions: list[CircuitInstruction] = []
        for node in body.nodes:
            own = rebuilt(node) if node in holders else node.instruction
            if (edit := edits.get(node)) is None:
                instructions.append(own)
            else:
                instructions += [
                    *edit.before,
                    *((own,) if edit.instead is None else edit.instead),
                    *edit.after,
                ]
        return instructions

    def rebuilt(node: Node) -> CircuitInstruction:
        old, inner = node.instruction, [contents(body) for body in node.bodies]
        if not old.is_control_flow():
            return old.replace(operation=_operation(node.bodies[0], inner[0]))
        used = dict.fromkeys(bit for some in inner for one in some for bit in (*one.qubits, *one.clbits))
        first = node.bodies[0]
        is_open = first.wire_of is node.body.wire_of
        qubits = [bit for bit in first.qubits if is_open and bit in used and bit not in old.qubits]
        clbits = [bit for bit in first.clbits if is_open and bit in used and bit not in old.clbits]
        blocks = [
            _circuit(body, some, qubits + clbits) for body, some in zip(node.bodies, inner, strict=True)
        ]
        operation = old.operation.replace_blocks(blocks)
        return CircuitInstruction(operation, (*old.qubits, *qubits), (*old.clbits, *clbits))

    return _circuit(top, contents(top))


def _circuit(
    body: Body, instructions: Sequence[CircuitInstruction], more_bits: Sequence[Any] = ()
) -> QuantumCircuit:
    circuit = body.circuit.copy_empty_like()
    if more_bits:
        circuit.add_bits(more_bits)
    for instruction in instructions:
        append(circuit, instruction)
    return circuit


def _operation(body: Body, instructions: Sequence[CircuitInstruction]) -> Any:
    qubits, clbits = body.circuit.num_qubits, body.circuit.num_clbits
    operation = Instruction("edited", qubits, clbits, []) if clbits else Gate("edited", qubits, [])
    operation.definition = _circuit(body, instructions)
    return AnnotatedOperation(operation, list(body.modifiers)) if body.modifiers else operation
