"""Changes to one instruction."""

from collections.abc import Iterator

from qiskit.circuit import CircuitInstruction, Measure
from qiskit.circuit.library import HGate, XGate, ZGate

from pytest_qomino._diagnosis.outline import Node, Outline
from pytest_qomino._gate_calls.changes import Change, changes_of
from pytest_qomino._suspects.edits import DROP, Edit, Trial, replacing

PRICES = {
    "drop": 1.5,
    "kin": 1.2,
    "negate": 0.5,
    "halve": 0.7,
    "double": 0.7,
    "exchange": 1.0,
    "qubit": 1.0,
    "control": 2.0,
    "invert": 1.0,
    "reverse": 1.5,
    "clbit": 1.0,
    "condition-bit": 1.0,
    "condition-value": 1.0,
}
ADDITION = 2.5
_FAR_QUBIT = 1.6
_ORDER = 2.0
_MAX_REACH = 12
_CONDITION_WORDS = {
    ("condition-value", 0): "With the value in its condition flipped",
    ("condition-bit", 1): "With the next clbit in its condition",
    ("condition-bit", -1): "With the previous clbit in its condition",
}


def dropped(node: Node) -> Trial:
    return Trial({node: DROP}, node, PRICES["drop"])


def slips_of(node: Node) -> list[Change]:
    """Return the slips that change the instruction itself."""
    return [change for change in changes_of(node.instruction) if change.kind not in ("drop", "phase")]


def changed(node: Node, change: Change) -> CircuitInstruction | None:
    """Return the instruction after a slip in its source, which may since have been inverted."""
    old, is_inverted = node.instruction, node.origin.is_inverted and change.kind == "kin"
    if is_inverted:
        old = old.replace(operation=old.operation.inverse())
    new = change.apply(old, node.body.qubits, node.body.clbits) if change.fits(old) else None
    if not new:
        return None
    return new[0].replace(operation=new[0].operation.inverse()) if is_inverted else new[0]


def slips(node: Node) -> Iterator[Trial]:
    """Yield the usual slips, undone."""
    for change in slips_of(node):
        if change.kind == "invert" and node.instruction.is_standard_gate() and node.instruction.params:
            continue
        if (new := changed(node, change)) is None or (not node.bodies and new == node.instruction):
            continue
        words = _CONDITION_WORDS.get((change.kind, change.step), "")
        if change.kind == "invert" and not new.is_standard_gate():
            words = "With its inverse in its place"
        yield Trial(replacing(node, new), node, PRICES[change.kind], words)


def rarer_slips(node: Node) -> Iterator[Trial]:
    """Yield it on other qubits than their neighbours, and exchanged with the next instruction."""
    old, body = node.instruction, node.body
    if not old.is_control_flow() and len(old.qubits) <= 4:
        for which, qubit in enumerate(old.qubits):
            here = body.qubits.index(qubit)
            for there in range(max(0, here - _MAX_REACH), min(len(body.qubits), here + _MAX_REACH + 1)):
                if abs(there - here) > 1 and body.qubits[there] not in old.qubits:
                    qubits = (*old.qubits[:which], body.qubits[there], *old.qubits[which + 1 :])
                    yield Trial(replacing(node, old.replace(qubits=qubits)), node, _FAR_QUBIT)
    for later in body.nodes[node.index + 1 : node.index + 2]:
        if {*old.qubits, *old.clbits} & {*later.instruction.qubits, *later.instruction.clbits}:
            words = f"With instruction {later.index} before it"
            yield Trial({node: Edit(before=(later.instruction,)), later: DROP}, node, _ORDER, words)


def additions(node: Node) -> Iterator[Trial]:
    """Yield the commonest missing gates. A `Model` has a better way."""
    for qubit in node.instruction.qubits[:4]:
        for gate in (XGate(), ZGate(), HGate()):
            new = (CircuitInstruction(gate, (qubit,)),)
            yield Trial({node: Edit(after=new)}, node, ADDITION)
            yield Trial({node: Edit(before=new)}, node, ADDITION + 0.1)


def measurements(outline: Outline) -> Iterator[Trial]:
    """Yield a measurement into a clbit that is read or reported, but never written; or one moved there."""
    top = outline.top
    measured = [node for node in top.nodes if node.instruction.name == "measure"]
    written = {node.instruction.clbits[0] for node in outline.nodes if node.instruction.name == "measure"}
    for clbit in [clbit for clbit in top.clbits if clbit not in written][:_MAX_REACH]:
        for node in measured:
            yield Trial(replacing(node, node.instruction.replace(clbits=[clbit])), node, _FAR_QUBIT)
        reader = next((node.index for node in top.nodes if clbit in node.instruction.clbits), len(top.nodes))
        last = {qubit: node for node in top.nodes[:reader] for qubit in node.instruction.qubits}
        for qubit, node in last.items():
            if node.instruction.name != "measure":
                new = CircuitInstruction(Measure(), [qubit], [clbit])
                yield Trial({node: Edit(after=(new,))}, node, PRICES["clbit"])


def repeats(node: Node) -> Iterator[Trial]:
    """Yield a near instruction done again or undone beside this one, as when an uncomputation is missing."""
    nodes = node.body.nodes
    for other in nodes[max(0, node.index - 4) : node.index + 5]:
        if (undone := changed(other, Change("invert"))) is None:
            continue
        if not undone.is_standard_gate():
            side = "after" if other.index <= node.index else "before"
            words = f"With the inverse of instruction {other.index} added {side} it"
        edit = Edit(after=(undone,)) if other.index <= node.index else Edit(before=(undone,))
        yield Trial({node: edit}, node, ADDITION - 0.5, "" if undone.is_standard_gate() else words)
