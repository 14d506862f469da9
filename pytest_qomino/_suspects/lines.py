"""Changes to all the gates of one line of source at once. A slip in a loop makes many wrong gates."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from qiskit.circuit import CircuitInstruction
from qiskit.circuit.library import CXGate, CZGate, HGate, SdgGate, SGate, SwapGate, XGate, ZGate

from pytest_qomino._diagnosis.gate_words import gate_text
from pytest_qomino._diagnosis.outline import Node, Outline
from pytest_qomino._gate_calls.changes import Change
from pytest_qomino._suspects.angles import angles_of, turned
from pytest_qomino._suspects.edits import DROP, Edit, Trial
from pytest_qomino._suspects.singles import ADDITION, PRICES, changed, slips_of

_GUESSED = 0.5  # The price of taking gates for one line's when their lines are not known.
_FACTORS = {
    3: "tripled",
    4: "times 4",
    1 / 3: "divided by 3",
    1 / 4: "divided by 4",
    1.5: "times 1.5",
    2 / 3: "times 2/3",
}
_ORDINALS = ("first", "second", "third")
_MISSING = (HGate(), XGate(), ZGate(), SGate(), SdgGate())
_MISSING_PAIRS = (CXGate(), CZGate(), SwapGate())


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

    def trial(self, edits: dict[Node, Edit], price: float, words: str) -> Trial:
        return Trial(edits, next(iter(edits)), price + _GUESSED * (self.place is None), words, self.place)


def lines_of(outline: Outline) -> list[Line]:
    calls: dict[tuple[str, bool], list[list[Node]]] = defaultdict(list)
    alike: dict[Any, list[Node]] = defaultdict(list)
    latest: dict[Any, list[Node]] = {}
    for node in outline.nodes:
        marks, body, name = node.origin.marks, node.body, node.instruction.name
        for level, mark in enumerate(marks):
            if (key := (body, marks[level:], level == 0)) not in latest:
                calls[mark.place, level == 0].append(latest.setdefault(key, []))
            latest[key].append(node)
        if node.place is None and not node.bodies:
            alike[body.name, name].append(node)
            if body.parent is not None:
                alike[body.name, name, len(body.nodes), node.index].append(node)
    lines = [
        Line(place, own, f"all {sum(map(len, own))} gates of this line", is_gate_call)
        for (place, is_gate_call), own in calls.items()
    ]
    for (where, name, *index), nodes in alike.items():
        whose = f"all {len(nodes)} {name} gates" + (
            f" in {where}" if where else " outside sub-circuits" * any(n.bodies for n in outline.top.nodes)
        )
        if len(nodes) > 1:
            whose = f"all {len(nodes)} uses of this instruction" if index else whose
            lines.append(Line(None, [[node] for node in nodes], whose, True))
    return lines


def line_slips(line: Line) -> Iterator[Trial]:
    """Yield each slip that could have changed all of the line's gates alike."""
    nodes, whose = line.nodes, line.whose
    if len(nodes) > 1:
        yield line.trial(
            dict.fromkeys(nodes, DROP), PRICES["drop"], f"Without {whose.replace('all', 'the', 1)}"
        )
    if not line.is_gate_call:
        yield from _compose_slips(line)
    if not line.is_gate_call or len(nodes) < 2:
        return

    def each(
        change: Callable[[Node], CircuitInstruction | None], price: float, words: str
    ) -> Iterator[Trial]:
        edits = {}
        for node in nodes:
            if (new := change(node)) is None:
                return
            edits[node] = Edit(instead=(new,))
        yield line.trial(edits, price, f"With {words} in {whose}")

    first = next((node for node in nodes if not node.origin.is_inverted), nodes[0])
    for slip in slips_of(first):
        words = f"{slip.kin} instead" if slip.kind == "kin" else f"the {slip.words}"
        words = "the inverse instead" if slip.kind == "invert" else words
        if not (slip.kind == "invert" and angles_of(first.instruction)):
            yield from each(lambda node, slip=slip: changed(node, slip), PRICES[slip.kind], words)  # type: ignore[misc]
    if all(len(angles_of(node.instruction)) == 1 for node in nodes):
        for factor, words in _FACTORS.items():
            yield from each(lambda node, factor=factor: _scaled(node, factor), 1.2, f"the angle {words}")  # type: ignore[misc]
    width = len(first.instruction.qubits)
    if any(len(node.instruction.qubits) != width or node.instruction.is_control_flow() for node in nodes):
        return
    for which in range(width if width <= len(_ORDINALS) else 0):
        name = f"the {_ORDINALS[which]} qubit" if width > 1 else "the qubit"
        moves: dict[str, Callable[[int], int]] = {"two higher": lambda i: i + 2, "two lower": lambda i: i - 2}
        moves |= {f"set to {j}": (lambda _, j=j: j) for j in range(min(12, len(first.body.qubits)))}
        for words, move in moves.items():
            yield from each(lambda node, m=move, w=which: _moved(node, m, w), 1.6, f"{name} {words}")  # type: ignore[misc]
    for step in (1, -1) if width > 1 else ():
        words = f"every qubit one {'higher' if step > 0 else 'lower'}"
        yield from each(lambda node, step=step: _moved(node, lambda i: i + step), 1.4, words)  # type: ignore[misc]


def line_additions(line: Line) -> Iterator[Trial]:
    """Yield the gates that a lost line, next to this one, would have put beside each of its gates."""
    nodes = line.nodes
    width = min(len(node.instruction.qubits) for node in nodes)
    if not line.is_gate_call or len(nodes) < 2 or not 0 < width <= len(_ORDINALS):
        return
    places: list[tuple[int, ...]] = [(which,) for which in range(width)]
    pairs = [(a, b) for a in range(width) for b in range(width) if a != b]
    options = [(gate, on) for gate in _MISSING for on in places]
    options += [(gate, on) for gate in _MISSING_PAIRS for on in pairs if gate.name == "cx" or on[0] < on[1]]
    for side in ("after", "before"):
        for gate, on in options:
            edits = {}
            for node in nodes:
                own = gate.inverse() if node.origin.is_inverted else gate
                edits[node] = beside(
                    node, side, [CircuitInstruction(own, [node.instruction.qubits[i] for i in on])]
                )
            which = " and ".join(_ORDINALS[i] for i in on) + " " if width > 1 else ""
            yield line.trial(edits, ADDITION, f"With {gate.name} on the {which}qubit {side} {line.whose}")
        for distance in (1, 2, 3):
            step = -distance if side == "after" else distance
            copies = [_neighbour(node, -step if node.origin.is_inverted else step) for node in nodes]
            if all(copy is not None for copy in copies):
                edits = {node: beside(node, side, [copy]) for node, copy in zip(nodes, copies, strict=True)}
                there = f"{distance} {'earlier' if side == 'after' else 'later'}"
                words = f"With the inverse of the gate that is {there} added {side} {line.whose}"
                yield line.trial(edits, ADDITION - 0.5, words)


def in_every_round(trial: Trial, line: Line) -> Trial | None:
    """Add the trial's one gate beside each of the line's gates, on qubits that move along with those."""
    (anchor, edit), nodes = next(iter(trial.edits.items())), line.nodes
    if len(nodes) < 2 or edit.instead is not None or len(added := edit.before + edit.after) != 1:
        return None
    if not all(node.instruction.qubits for node in nodes) or any(node.origin.is_inverted for node in nodes):
        return None
    side, edits = "after" if edit.after else "before", {}
    own = [anchor.body.qubits.index(qubit) for qubit in anchor.instruction.qubits]
    for node in nodes:
        theirs, qubits = [node.body.qubits.index(q) for q in node.instruction.qubits], []
        for index in map(anchor.body.qubits.index, added[0].qubits):
            nearest = min(range(min(len(own), len(theirs))), key=lambda i: abs(own[i] - index))
            qubits.append(index + theirs[nearest] - own[nearest])
        if len(set(qubits)) < len(qubits) or not all(0 <= index < len(node.body.qubits) for index in qubits):
            return None
        edits[node] = beside(node, side, [added[0].replace(qubits=[node.body.qubits[i] for i in qubits])])
    words = f"With {gate_text(added[0], anchor.body)} {side} it, and likewise {side} {line.whose},"
    return line.trial({anchor: edits[anchor], **edits}, trial.price, words)


def beside(node: Node, side: str, instructions: Sequence[CircuitInstruction]) -> Edit:
    """Add on that side in the source, which is the other side in an inverted circuit."""
    is_after = (side == "after") != node.origin.is_inverted
    return Edit(after=tuple(instructions)) if is_after else Edit(before=tuple(instructions))


def _compose_slips(line: Line) -> Iterator[Trial]:
    def each(
        change: Callable[[list[Node]], list[CircuitInstruction | None]], price: float, words: str
    ) -> Iterator[Trial]:
        edits: dict[Node, Edit] = {}
        for call in line.calls:
            new = change(call)
            if any(one is None for one in new):
                return
            edits |= dict.fromkeys(call, DROP) | {call[0]: Edit(instead=tuple(new))}
        yield line.trial(edits, price, f"With the circuit that this line adds {words}")

    def mirrored(call: list[Node]) -> list[CircuitInstruction | None]:
        used = sorted({node.body.qubits.index(qubit) for node in call for qubit in node.instruction.qubits})
        return [_moved(node, dict(zip(used, reversed(used), strict=True)).__getitem__) for node in call]

    yield from each(
        lambda call: [changed(node, Change("invert")) for node in reversed(call)], 0.7, "inverted"
    )
    yield from each(mirrored, 1.2, "on its qubits in reverse")
    yield from each(lambda call: [_moved(node, lambda i: i + 1) for node in call], 1.2, "one qubit higher")
    yield from each(lambda call: [_moved(node, lambda i: i - 1) for node in call], 1.2, "one qubit lower")
    yield from each(lambda call: [node.instruction for node in call] * 2, 1.5, "added twice")


def _scaled(node: Node, factor: float) -> CircuitInstruction:
    return turned(node.instruction, [angle * factor for angle in angles_of(node.instruction)])


def _moved(node: Node, move: Callable[[int], int], only: int | None = None) -> CircuitInstruction | None:
    qubits = node.body.qubits
    old = [qubits.index(qubit) for qubit in node.instruction.qubits]
    new = [move(index) if only in (None, which) else index for which, index in enumerate(old)]
    if len(set(new)) < len(new) or not all(0 <= index < len(qubits) for index in new):
        return None
    return node.instruction.replace(qubits=[qubits[index] for index in new])


def _neighbour(node: Node, step: int) -> CircuitInstruction | None:
    nodes, index = node.body.nodes, node.index + step
    return changed(nodes[index], Change("invert")) if 0 <= index < len(nodes) else None
