"""Changes to one instruction."""

from collections.abc import Iterable, Iterator

from qiskit.circuit import CircuitInstruction, Measure

from pytest_qomino._diagnosis.outline import Node, Outline
from pytest_qomino._gate_calls.changes import Change
from pytest_qomino._gate_calls.gates import standard_gate
from pytest_qomino._gate_calls.slips import MAX_REACH, Missing, far_qubits, missing_gates, usual_slips
from pytest_qomino._suspects.edits import DROP, BeforeOrAfter, Candidate, Edit, adding, replacing

PRICES = {
    "negate": 0.5,
    **dict.fromkeys(("halve", "double"), 0.7),
    **dict.fromkeys(("exchange", "qubit", "invert", "clbit", "condition-bit", "condition-value"), 1.0),
    **dict.fromkeys(("kin", "scale"), 1.2),
    "shift": 1.4,
    **dict.fromkeys(("drop", "reverse"), 1.5),
    **dict.fromkeys(("far-qubit", "fixed-qubit"), 1.6),
    "control": 2.0,
    "add": 2.5,
}
UNDOING = 2.0  # The price of adding the inverse of a gate that is near.
_ORDER = 2.0
_CONDITION_WORDS = {
    ("condition-value", 0): "With the value in its condition flipped",
    ("condition-bit", 1): "With the next clbit in its condition",
    ("condition-bit", -1): "With the previous clbit in its condition",
}


def dropped(node: Node) -> Candidate:
    return Candidate({node: DROP}, node, PRICES["drop"])


def slips_of(node: Node) -> list[Change]:
    """Return the slips that change the instruction itself."""
    return [change for change in usual_slips(node.instruction) if change.kind not in ("drop", "phase")]


def changed(node: Node, change: Change) -> CircuitInstruction | None:
    """Return the instruction after a slip in its source, which may since have been inverted."""
    old, is_inverted = node.instruction, node.origin.is_inverted and change.kind == "kin"
    if is_inverted:
        old = old.replace(operation=old.operation.inverse())
    new = change.apply(old, node.body.qubits, node.body.clbits) if change.fits(old) else None
    if not new:
        return None
    return new[0].replace(operation=new[0].operation.inverse()) if is_inverted else new[0]


def all_changed(nodes: Iterable[Node], change: Change) -> list[CircuitInstruction] | None:
    """Return None if the change cannot be made to one of them."""
    instructions = []
    for node in nodes:
        if (new := changed(node, change)) is None:
            return None
        instructions.append(new)
    return instructions


def slips(node: Node) -> Iterator[Candidate]:
    """Yield the usual slips, undone."""
    for change in slips_of(node):
        if change.kind == "invert" and node.instruction.is_standard_gate() and node.instruction.params:
            continue
        if (new := changed(node, change)) is None or (not node.bodies and new == node.instruction):
            continue
        words = _CONDITION_WORDS.get((change.kind, change.step), "")
        if change.kind == "invert" and not new.is_standard_gate():
            words = "With its inverse in its place"
        yield Candidate(replacing(node, new), node, PRICES[change.kind], words)


def rarer_slips(node: Node) -> Iterator[Candidate]:
    """Yield it on other qubits than their neighbours, and exchanged with the next instruction."""
    old, body = node.instruction, node.body
    for change in far_qubits(len(old.qubits), len(body.qubits)):
        if (new := changed(node, change)) is not None:
            yield Candidate(replacing(node, new), node, PRICES[change.kind])
    for later in body.nodes[node.index + 1 : node.index + 2]:
        if {*old.qubits, *old.clbits} & {*later.instruction.qubits, *later.instruction.clbits}:
            words = f"With instruction {later.index} before it"
            yield Candidate({node: Edit(before=(later.instruction,)), later: DROP}, node, _ORDER, words)


def additions(node: Node) -> Iterator[Candidate]:
    """Yield the commonest missing gates. A `Model` has a better way."""
    for qubit in node.instruction.qubits[:4]:
        for change in missing_gates(Missing.BESIDE_A_GATE):
            new = (CircuitInstruction(standard_gate(change.gate), (qubit,)),)
            yield Candidate({node: Edit(after=new)}, node, PRICES["add"])
            yield Candidate({node: Edit(before=new)}, node, PRICES["add"] + 0.1)


def measurements(outline: Outline) -> Iterator[Candidate]:
    """Yield a measurement into a clbit that is read or reported, but never written; or one moved there."""
    top = outline.top
    measured = [node for node in top.nodes if node.instruction.name == "measure"]
    written = {node.instruction.clbits[0] for node in outline.nodes if node.instruction.name == "measure"}
    for clbit in [clbit for clbit in top.clbits if clbit not in written][:MAX_REACH]:
        for node in measured:
            yield Candidate(
                replacing(node, node.instruction.replace(clbits=[clbit])), node, PRICES["far-qubit"]
            )
        reader = next((node.index for node in top.nodes if clbit in node.instruction.clbits), len(top.nodes))
        last = {qubit: node for node in top.nodes[:reader] for qubit in node.instruction.qubits}
        for qubit, node in last.items():
            if node.instruction.name != "measure":
                new = CircuitInstruction(Measure(), [qubit], [clbit])
                yield Candidate({node: Edit(after=(new,))}, node, PRICES["clbit"])


def repeats(node: Node) -> Iterator[Candidate]:
    """Yield a near instruction done again or undone beside this one, as when an uncomputation is missing."""
    nodes = node.body.nodes
    for other in nodes[max(0, node.index - 4) : node.index + 5]:
        if (undone := changed(other, Change("invert"))) is None:
            continue
        side: BeforeOrAfter = "after" if other.index <= node.index else "before"
        words = (
            ""
            if undone.is_standard_gate()
            else f"With the inverse of instruction {other.index} added {side} it"
        )
        yield Candidate({node: adding(side, [undone])}, node, UNDOING, words)
