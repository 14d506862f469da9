"""Changes to all the gates of one line of source at once. A slip in a loop makes many wrong gates."""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from qiskit.circuit import CircuitInstruction

from pytest_qomino._diagnosis.gate_words import gate_text
from pytest_qomino._diagnosis.outline import Node, Outline
from pytest_qomino._gate_calls import slips
from pytest_qomino._gate_calls.changes import ORDINALS, Change, bits_at
from pytest_qomino._gate_calls.gates import standard_gate
from pytest_qomino._suspects.angles import angles_of, have_one_angle
from pytest_qomino._suspects.edits import DROP, BeforeOrAfter, Candidate, Edit, adding
from pytest_qomino._suspects.singles import PRICES, UNDOING, all_changed, slips_of

SIDES: tuple[BeforeOrAfter, ...] = ("after", "before")
_GUESSED = 0.5  # The price of taking gates for one line's when their lines are not known.
_MAX_WIDTH = 3
_SUB_CIRCUIT_PRICES = {"invert": 0.7, "reverse": 1.2, "shift": 1.2, "repeat": 1.5}


class Line(NamedTuple):
    """The instructions from one line; or without lines of source, some that look as if they were.

    Attributes:
        calls: Those from each time that it ran.
        whose: As in "all 6 gates of this line".
        is_gate_call: If false, it is a `compose`.
    """

    place: str | None
    calls: list[list[Node]]
    whose: str
    is_gate_call: bool

    @property
    def nodes(self) -> list[Node]:
        return [node for call in self.calls for node in call]

    def candidate(self, edits: dict[Node, Edit], price: float, words: str) -> Candidate:
        if self.place is None:
            price += _GUESSED
        return Candidate(edits, next(iter(edits)), price, words, self.place)


def lines_of(outline: Outline) -> list[Line]:
    calls: dict[tuple[str, bool], list[list[Node]]] = defaultdict(list)
    by_origin: dict[Hashable, list[Node]] = defaultdict(list)
    for node in outline.nodes:
        for level, mark in enumerate(node.origin.marks):
            is_gate_call = level == 0
            call = by_origin[node.body, node.origin.marks[level:], is_gate_call]
            if not call:
                calls[mark.place, is_gate_call].append(call)
            call.append(node)
    lines = [
        Line(place, own, f"all {sum(map(len, own))} gates of this line", is_gate_call)
        for (place, is_gate_call), own in calls.items()
    ]
    return lines + _guessed_lines(outline)


def _guessed_lines(outline: Outline) -> list[Line]:
    """Group the gates that have no line: by name, and by their place in a sub-circuit that is used again."""
    outside = " outside sub-circuits" if any(node.bodies for node in outline.top.nodes) else ""
    groups: dict[tuple[str, Hashable], list[Node]] = defaultdict(list)
    for node in outline.nodes:
        if node.place is None and not node.bodies:
            body, name = node.body, node.instruction.name
            where = f" in {body.name}" if body.name else outside
            groups[f"{name} gates{where}", None].append(node)
            if body.parent is not None:
                spot = body.name, name, len(body.nodes), node.index
                groups["uses of this instruction", spot].append(node)
    return [
        Line(None, [[node] for node in nodes], f"all {len(nodes)} {what}", is_gate_call=True)
        for (what, _), nodes in groups.items()
        if len(nodes) > 1
    ]


def line_slips(line: Line) -> Iterator[Candidate]:
    """Yield each slip that could have changed all of the line's gates in the same way."""
    nodes = line.nodes
    if len(nodes) > 1:
        words = f"Without {line.whose.replace('all', 'the', 1)}"
        yield line.candidate(dict.fromkeys(nodes, DROP), PRICES["drop"], words)
    if not line.is_gate_call:
        yield from _compose_slips(line)
    elif len(nodes) > 1:
        for change in _slips_of_all(nodes):
            if (new := all_changed(nodes, change)) is not None:
                edits = {node: Edit(instead=(one,)) for node, one in zip(nodes, new, strict=True)}
                yield line.candidate(edits, PRICES[change.kind], f"With {_words(change)} in {line.whose}")


def _slips_of_all(nodes: Sequence[Node]) -> Iterator[Change]:
    first = next((node for node in nodes if not node.origin.is_inverted), nodes[0])
    for change in slips_of(first):
        if not (change.kind == "invert" and angles_of(first.instruction)):  # Negating the angle does that.
            yield change
    if have_one_angle(nodes):
        yield from slips.WRONG_FACTORS
    width = len(first.instruction.qubits)
    if all(len(node.instruction.qubits) == width for node in nodes):
        yield from slips.wrong_indices(width, len(first.body.qubits))


def _words(change: Change) -> str:
    special = {"kin": f"{change.gate} instead", "invert": "the inverse instead", "shift": change.words}
    return special.get(change.kind, f"the {change.words}")


def _compose_slips(line: Line) -> Iterator[Candidate]:
    for change, how in slips.OF_A_SUB_CIRCUIT.items():
        edits: dict[Node, Edit] = {}
        for call in line.calls:
            if (new := _changed_call(call, change)) is None:
                break
            edits |= dict.fromkeys(call, DROP) | {call[0]: Edit(instead=tuple(new))}
        else:
            words = f"With the circuit that this line adds {how}"
            yield line.candidate(edits, _SUB_CIRCUIT_PRICES[change.kind], words)


def _changed_call(call: list[Node], change: Change) -> list[CircuitInstruction] | None:
    """Return what one run of a `compose` adds after a change to its circuit as a whole."""
    old, qubits = [node.instruction for node in call], call[0].body.qubits
    if change.kind == "repeat":
        return old + old
    if change.kind == "invert":
        return all_changed(reversed(call), change)
    used = sorted({qubit for one in old for qubit in one.qubits}, key=qubits.index)
    if (moved := change.moved_qubits(used, qubits)) is None:
        return None
    place_of = dict(zip(used, moved, strict=True))
    return [one.replace(qubits=[place_of[qubit] for qubit in one.qubits]) for one in old]


def line_additions(line: Line) -> Iterator[Candidate]:
    """Yield the gates that a lost line, next to this one, would have put beside each of its gates."""
    nodes = line.nodes
    width = min(len(node.instruction.qubits) for node in nodes)
    if not line.is_gate_call or len(nodes) < 2 or not 0 < width <= _MAX_WIDTH:
        return
    for side in SIDES:
        for change in slips.missing_gates(slips.Missing.BESIDE_A_LINE):
            gate = standard_gate(change.gate)
            choose = itertools.permutations if gate.name == "cx" else itertools.combinations
            for operands in choose(range(width), gate.num_qubits):
                edits = {}
                for node in nodes:
                    own = gate.inverse() if node.origin.is_inverted else gate
                    new = CircuitInstruction(own, [node.instruction.qubits[which] for which in operands])
                    edits[node] = adding(side, [new], is_inverted=node.origin.is_inverted)
                qubit = f"{' and '.join(ORDINALS[i] for i in operands)} qubit" if width > 1 else "qubit"
                words = f"With {gate.name} on the {qubit} {side} {line.whose}"
                yield line.candidate(edits, PRICES["add"], words)
        yield from _undoings(line, side)


def _undoings(line: Line, side: BeforeOrAfter) -> Iterator[Candidate]:
    """Yield, on this side of each gate, the inverse of a gate on its other side."""
    nodes = line.nodes
    direction, way = (-1, "earlier") if side == "after" else (1, "later")
    for distance in (1, 2, 3):
        others = [_neighbour(node, direction * distance) for node in nodes]
        if None not in others and (inverses := all_changed(filter(None, others), Change("invert"))):
            edits = {
                node: adding(side, [inverse], is_inverted=node.origin.is_inverted)
                for node, inverse in zip(nodes, inverses, strict=True)
            }
            words = f"With the inverse of the gate that is {distance} {way} added {side} {line.whose}"
            yield line.candidate(edits, UNDOING, words)


def _neighbour(node: Node, step: int) -> Node | None:
    """`step` counts in the source."""
    index = node.index - step if node.origin.is_inverted else node.index + step
    return node.body.nodes[index] if 0 <= index < len(node.body.nodes) else None


def in_every_round(candidate: Candidate, line: Line) -> Candidate | None:
    """Add the candidate's one gate beside each of the line's gates, on qubits that move along with those."""
    anchor, edit = next(iter(candidate.edits.items()))
    nodes, added = line.nodes, edit.before + edit.after
    if len(nodes) < 2 or edit.instead is not None or len(added) != 1:
        return None
    if any(node.origin.is_inverted or not node.instruction.qubits for node in nodes):
        return None
    side: BeforeOrAfter = "after" if edit.after else "before"
    edits = {anchor: edit}
    at_anchor = [anchor.body.qubits.index(qubit) for qubit in anchor.instruction.qubits]
    for node in nodes:
        at_node, indices = [node.body.qubits.index(qubit) for qubit in node.instruction.qubits], []
        for index in map(anchor.body.qubits.index, added[0].qubits):
            old, new = min(zip(at_anchor, at_node, strict=False), key=lambda pair: abs(pair[0] - index))
            indices.append(index + new - old)
        if (qubits := bits_at(indices, node.body.qubits)) is None:
            return None
        edits[node] = adding(side, [added[0].replace(qubits=qubits)])
    words = f"With {gate_text(added[0], anchor.body)} {side} it, and likewise {side} {line.whose},"
    return line.candidate(edits, candidate.price, words)
