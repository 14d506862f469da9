"""Slips in a loop's bounds: a round too many, a round too few, the rounds in reverse.

A loop of Python leaves no trace in a circuit but a pattern of lines that repeats.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

from qiskit.circuit import CircuitInstruction
from qiskit.circuit.library import HGate, XGate

from pytest_qomino._core.message import plural
from pytest_qomino._diagnosis.gate_words import gate_text
from pytest_qomino._diagnosis.outline import Body, Node
from pytest_qomino._suspects.angles import angles_of, turned
from pytest_qomino._suspects.edits import DROP, Edit, Trial
from pytest_qomino._suspects.lines import Line, beside

Round = Sequence[Node]
Run = list[Round]
_BOUND, _ORDER, _COUNT = 0.8, 1.2, 1.2
_MAX_ROUNDS, _MAX_MORE = 12, 4
_MAX_LISTED = 4
_LAYER = 1.8


def loop_slips(line: Line) -> Iterator[Trial]:
    """Yield the slips in the innermost loop that starts at this line, and in the one around it."""
    if line.place is None:
        return
    firsts = line.nodes if line.is_gate_call else [call[0] for call in line.calls]
    for _ in range(2):
        runs, firsts = _runs(firsts)
        if not runs:
            break
        yield from _slips(line, runs)
        yield from _counts(line, runs)
    yield from _lone_round(line)


def _counts(line: Line, runs: list[Run]) -> Iterator[Trial]:
    """Yield a loop whose rounds are all alike with several more of them, or several fewer."""
    first, *others = [[node.instruction for node in one] for one in runs[0]]
    if len(runs) > 1 or not others or any(other != first for other in others):
        return
    (run,) = runs
    for count in range(1, min(len(run), _MAX_ROUNDS) + _MAX_MORE + 1):
        if abs(count - len(run)) > 1:
            edits = {node: DROP for one in run[count:] for node in one}
            edits = edits or {run[-1][0]: Edit(before=tuple(first) * (count - len(run)))}
            yield line.trial(
                edits, _COUNT, f"With {plural(count, 'round')} of the loop that starts here, not {len(run)},"
            )


def _lone_round(line: Line) -> Iterator[Trial]:
    """Yield sub-circuits in a row repeated. A loop that ran only once leaves no pattern."""
    first = line.calls[0][0]
    if (
        len(line.calls) > 1
        or (line.is_gate_call and not first.bodies)
        or first.origin.marks[-1].place != line.place
    ):
        return
    stretch: list[CircuitInstruction] = []
    calls = itertools.groupby(first.body.nodes[first.index :], lambda node: node.origin.marks[-1:])
    for number, (_, nodes) in enumerate(itertools.islice(calls, _MAX_LISTED), 1):
        stretch += [node.instruction for node in nodes]
        for more in range(1, _MAX_MORE):
            what = "this line" + f" and the {number - 1} after it" * (number > 1)
            yield line.trial(
                {first: Edit(before=tuple(stretch) * more)}, _COUNT, f"With {what} run {more + 1} times"
            )


def layer_additions(line: Line, lines: Sequence[Line]) -> Iterator[Trial]:
    """Yield a lost layer of one-qubit gates beside this line's: on all qubits, or undoing another line's."""
    stretches = _stretches(line)
    if line.place is None or any(node.origin.is_inverted for node in line.nodes):
        return
    for side in ("after", "before"):
        ends = [stretch[-1 if side == "after" else 0] for stretch in stretches]
        for gate in (HGate(), XGate()):
            edits = {
                end: beside(end, side, [CircuitInstruction(gate, [q]) for q in end.body.qubits])
                for end in ends
            }
            yield line.trial(edits, _LAYER, f"With {gate.name} on every qubit {side} the gates of this line")
        for other in lines:
            if other.place is None or not all(
                len(n.wires) == 1 and n.instruction.is_standard_gate() for n in other.nodes
            ):
                continue
            edits, layers = {}, _stretches(other)
            for end in ends:
                near = [layer for layer in layers if layer[0].body is end.body]
                if layer := min(near, key=lambda one: abs(one[0].index - end.index), default=None):
                    undone = [
                        n.instruction.replace(operation=n.instruction.operation.inverse()) for n in layer
                    ]
                    edits[end] = beside(end, side, undone)
            if len(edits) == len(ends):
                yield line.trial(
                    edits, _LAYER, f"With the gates of {other.place} undone {side} those of this line"
                )


def _stretches(line: Line) -> list[list[Node]]:
    """Return the line's nodes, split wherever another comes between."""
    stretches: list[list[Node]] = []
    for node in line.nodes:
        if stretches and (last := stretches[-1][-1]).body is node.body and last.index + 1 == node.index:
            stretches[-1].append(node)
        else:
            stretches.append([node])
    return stretches


def _runs(firsts: Sequence[Node]) -> tuple[list[Run], list[Node]]:
    """Return each run of the shortest pattern that starts at these nodes, and the nodes that start runs."""
    by_body: dict[Body, list[int]] = defaultdict(list)
    for node in firsts:
        by_body[node.body].append(node.index)
    patterns = [
        _pattern(body.nodes[start:stop])
        for body, starts in by_body.items()
        for start, stop in itertools.pairwise(starts)
    ]
    if not patterns:
        return [], []
    pattern = min(patterns, key=len)
    runs: list[Run] = []
    for body, starts in by_body.items():
        for start in starts:
            if _pattern(nodes := body.nodes[start : start + len(pattern)]) != pattern:
                continue
            if runs and runs[-1][-1][-1] is (body.nodes[start - 1] if start else None):
                runs[-1].append(nodes)
            else:
                runs.append([nodes])
    return runs, [run[0][0] for run in runs]


def _pattern(nodes: Sequence[Node]) -> list[str | None]:
    return [node.place for node in nodes]


def _slips(line: Line, runs: list[Run]) -> Iterator[Trial]:
    longest = max(runs, key=len)
    if len(longest) < 2:
        return
    loop = "the loop that starts here" if len(longest[0]) > 1 else "this line's loop"
    loop += ", each time that it runs," * (len(runs) > 1)
    for end in ("last", "first"):
        ordered = [run[:: 1 if (end == "last") != run[0][0].origin.is_inverted else -1] for run in runs]
        edits = {node: DROP for run in ordered for node in run[-1]}
        yield line.trial(edits, _BOUND, f"Without the {end} round of {loop}")
        example, edits, shown = max(ordered, key=len), {}, ""
        for run in ordered:
            pair = run[-2:] if len(run) > 1 else example[-2:]
            if (new := _next_round(run[-1], *pair)) is None:
                continue
            is_after = (end == "last") != run[0][0].origin.is_inverted
            edits[run[-1][-1 if is_after else 0]] = Edit(after=new) if is_after else Edit(before=new)
            listed = [gate_text(one, run[0][0].body) for one in new[:_MAX_LISTED]]
            shown = shown or "; ".join(listed + ["..."] * (len(new) > _MAX_LISTED))
        if edits:
            side = "after" if end == "last" else "before"
            yield line.trial(edits, _BOUND, f"With one more round ({shown}) {side} the {end} of {loop}")
    edits = {
        node: Edit(instead=(other.instruction,))
        for run in runs
        for one, mirror in zip(run, reversed(run), strict=True)
        for node, other in zip(one, mirror, strict=True)
    }
    yield line.trial(edits, _ORDER, f"With the rounds of {loop} in reverse")


def _next_round(last: Round, earlier: Round, later: Round) -> tuple[CircuitInstruction, ...] | None:
    """Return the round after `last`, which differs from it as `later` does from `earlier`."""
    result = []
    for nodes in zip(last, earlier, later, strict=True):
        body, new = nodes[0].body, nodes[0].instruction
        qubits = _continued(
            [[n.body.qubits.index(q) for q in n.instruction.qubits] for n in nodes], len(body.qubits)
        )
        clbits = _continued(
            [[list(n.body.clbits).index(c) for c in n.instruction.clbits] for n in nodes], len(body.clbits)
        )
        if qubits is None or clbits is None:
            return None
        new = new.replace(qubits=[body.qubits[i] for i in qubits], clbits=[body.clbits[i] for i in clbits])
        angles = [angles_of(node.instruction) for node in nodes]
        if angles[0] and len(set(map(len, angles))) == 1:
            new = turned(new, [_next_angle(*three) for three in zip(*angles, strict=True)])
        result.append(new)
    return tuple(result)


def _continued(bits: list[list[int]], count: int) -> list[int] | None:
    if len(set(map(len, bits))) > 1:
        return None
    new = [last + later - earlier for last, earlier, later in zip(*bits, strict=True)]
    return new if len(set(new)) == len(new) and all(0 <= index < count for index in new) else None


def _next_angle(last: float, earlier: float, later: float) -> float:
    for ratio in (2, 0.5):
        if abs(later - ratio * earlier) < 1e-12:
            return last * ratio
    return last + later - earlier
