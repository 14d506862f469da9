"""Changes to a circuit, and the circuit that results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from qiskit import QuantumCircuit
from qiskit.circuit import AnnotatedOperation, Bit, CircuitInstruction, Gate, Instruction

from pytest_qomino._circuits.private import append
from pytest_qomino._diagnosis.outline import Body, Node

Instructions = tuple[CircuitInstruction, ...]


class Edit(NamedTuple):
    """What goes before a node, in its place, and after it. With `instead` None it stays."""

    before: Instructions = ()
    instead: Instructions | None = None
    after: Instructions = ()


BeforeOrAfter = Literal["before", "after"]
Edits = Mapping[Node, Edit]
DROP, _KEEP = Edit(instead=()), Edit()


@dataclass(eq=False)
class Candidate:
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

    @property
    def blamed(self) -> str | Node:
        return self.line or self.node


def adding(
    side: BeforeOrAfter, instructions: Sequence[CircuitInstruction], *, is_inverted: bool = False
) -> Edit:
    """What is on one side in the source is on the other in a circuit that `is_inverted`."""
    is_after = (side == "after") != is_inverted
    return Edit(after=tuple(instructions)) if is_after else Edit(before=tuple(instructions))


def on_wires(gate: Gate, wires: Sequence[int], node: Node) -> Instructions:
    """Return the gate as it is written beside the node, or nothing if a wire is out of reach there."""
    qubit_on = {wire: qubit for qubit, wire in node.body.wire_of.items()}
    if not all(wire in qubit_on for wire in wires):
        return ()
    return (CircuitInstruction(gate, [qubit_on[wire] for wire in wires]),)


def replacing(node: Node, instruction: CircuitInstruction) -> Edits:
    return {node: Edit(instead=(instruction,))}


def merged(first: Edits, second: Edits) -> Edits | None:
    """Return both, or None if they replace the same instruction, or one that holds the other."""
    both = dict(first)
    for node, new in second.items():
        old = both.get(node, _KEEP)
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
            edit = edits.get(node, _KEEP)
            instead = (own,) if edit.instead is None else edit.instead
            instructions += [*edit.before, *instead, *edit.after]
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
    body: Body, instructions: Sequence[CircuitInstruction], more_bits: Sequence[Bit] = ()
) -> QuantumCircuit:
    circuit = body.circuit.copy_empty_like()
    if more_bits:
        circuit.add_bits(more_bits)
    for instruction in instructions:
        append(circuit, instruction)
    return circuit


def _operation(body: Body, instructions: Sequence[CircuitInstruction]) -> Instruction | AnnotatedOperation:
    qubits, clbits = body.circuit.num_qubits, body.circuit.num_clbits
    operation = Instruction("edited", qubits, clbits, []) if clbits else Gate("edited", qubits, [])
    operation.definition = _circuit(body, instructions)
    return AnnotatedOperation(operation, list(body.modifiers)) if body.modifiers else operation
