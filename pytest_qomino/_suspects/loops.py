"""Slips in a loop's bounds: a round too many, a round too few, the rounds in reverse.

A loop of Python leaves no trace in a circuit but a pattern of lines that repeats.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

from qiskit.circuit import Bit, CircuitInstruction

from pytest_qomino._core.message import plural
from pytest_qomino._diagnosis.gate_words import gate_text
from pytest_qomino._diagnosis.outline import Body, Node
from pytest_qomino._gate_calls.changes import Change, bits_at
from pytest_qomino._gate_calls.gates import standard_gate
from pytest_qomino._gate_calls.slips import Missing, missing_gates
from pytest_qomino._suspects.angles import angles_of, turned
from pytest_qomino._suspects.edits import DROP, BeforeOrAfter, Candidate, Edit, adding
from pytest_qomino._suspects.lines import SIDES, Line
from pytest_qomino._suspects.singles import all_changed

Round = Sequence[Node]
Run = list[Round]
_BOUND, _ORDER, _COUNT, _LAYER = 0.8, 1.2, 1.2, 1.8  # The prices of slips.
_MAX_ROUNDS, _MAX_MORE = 12, 4
_MAX_LISTED = 4


def loop_slips(line: Line) -> Iterator[Candidate]:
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


def _counts(line: Line, runs: list[Run]) -> Iterator[Candidate]:
    """Yield a loop whose rounds are all the same with several more of them, or several fewer."""
    first, *others = [[node.instruction for node in one] for one in runs[0]]
    if len(runs) > 1 or not others or any(other != first for other in others):
        return
    (run,) = runs
    for count in range(1, min(len(run), _MAX_ROUNDS) + _MAX_MORE + 1):
        if abs(count - len(run)) > 1:
            if count < len(run):
                edits = {node: DROP for one in run[count:] for node in one}
            else:
                edits = {run[-1][0]: adding("before", first * (count - len(run)))}
            words = f"With {plural(count, 'round')} of the loop that starts here, not {len(run)},"
            yield line.candidate(edits, _COUNT, words)


def _lone_round(line: Line) -> Iterator[Candidate]:
    """Yield sub-circuits in a row repeated. A loop that ran only once leaves no pattern."""
    first = line.calls[0][0]
    is_sub_circuit = not line.is_gate_call or first.bodies
    if len(line.calls) > 1 or not is_sub_circuit or first.origin.marks[-1].place != line.place:
        return
    stretch: list[CircuitInstruction] = []
    calls = itertools.groupby(first.body.nodes[first.index :], lambda node: node.origin.marks[-1:])
    for num_later, (_, nodes) in enumerate(itertools.islice(calls, _MAX_LISTED)):
        stretch += [node.instruction for node in nodes]
        what = f"this line and the {num_later} after it" if num_later else "this line"
        for more in range(1, _MAX_MORE):
            edits = {first: adding("before", stretch * more)}
            yield line.candidate(edits, _COUNT, f"With {what} run {more + 1} times")


def layer_additions(line: Line, lines: Sequence[Line]) -> Iterator[Candidate]:
    """Yield a lost layer of one-qubit gates beside this line's: on all qubits, or undoing another line's."""
    stretches = _stretches(line)
    if line.place is None or any(node.origin.is_inverted for node in line.nodes):
        return
    for side in SIDES:
        ends = [stretch[-1] if side == "after" else stretch[0] for stretch in stretches]
        for change in missing_gates(Missing.AS_A_LAYER):
            gate, edits = standard_gate(change.gate), {}
            for end in ends:
                edits[end] = adding(side, [CircuitInstruction(gate, [qubit]) for qubit in end.body.qubits])
            words = f"With {gate.name} on every qubit {side} the gates of this line"
            yield line.candidate(edits, _LAYER, words)
        for other in filter(_is_a_layer, lines):
            edits, layers = {}, _stretches(other)
            for end in ends:
                near = [layer for layer in layers if layer[0].body is end.body]
                if layer := min(near, key=lambda one: abs(one[0].index - end.index), default=None):
                    edits[end] = adding(side, all_changed(layer, Change("invert")) or ())
            if len(edits) == len(ends):
                words = f"With the gates of {other.place} undone {side} those of this line"
                yield line.candidate(edits, _LAYER, words)


def _is_a_layer(line: Line) -> bool:
    are_plain = (len(node.wires) == 1 and node.instruction.is_standard_gate() for node in line.nodes)
    return line.place is not None and all(are_plain)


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
            if runs and start > 0 and runs[-1][-1][-1] is body.nodes[start - 1]:
                runs[-1].append(nodes)
            else:
                runs.append([nodes])
    return runs, [run[0][0] for run in runs]


def _pattern(nodes: Sequence[Node]) -> list[str | None]:
    return [node.place for node in nodes]


def _slips(line: Line, runs: list[Run]) -> Iterator[Candidate]:
    longest = max(runs, key=len)
    if len(longest) < 2:
        return
    loop = "the loop that starts here" if len(longest[0]) > 1 else "this line's loop"
    if len(runs) > 1:
        loop += ", each time that it runs,"
    for side in SIDES:
        yield from _slips_at_an_end(line, runs, side, loop)
    edits = {
        node: Edit(instead=(other.instruction,))
        for run in runs
        for one, mirror in zip(run, reversed(run), strict=True)
        for node, other in zip(one, mirror, strict=True)
    }
    yield line.candidate(edits, _ORDER, f"With the rounds of {loop} in reverse")


def _slips_at_an_end(line: Line, runs: list[Run], side: BeforeOrAfter, loop: str) -> Iterator[Candidate]:
    """Yield a round fewer, and one more, on this side of the loop in the source."""
    end = "last" if side == "after" else "first"

    def is_after(run: Run) -> bool:
        return (side == "after") != run[0][0].origin.is_inverted

    outwards = [run if is_after(run) else run[::-1] for run in runs]
    edits = {node: DROP for run in outwards for node in run[-1]}
    yield line.candidate(edits, _BOUND, f"Without the {end} round of {loop}")
    longest, edits, shown = max(outwards, key=len), {}, ""
    for run in outwards:
        earlier, later = run[-2:] if len(run) > 1 else longest[-2:]
        if (new := _next_round(run[-1], earlier, later)) is None:
            continue
        edits |= {run[-1][-1]: adding("after", new)} if is_after(run) else {run[-1][0]: adding("before", new)}
        if not shown:
            listed = "; ".join(gate_text(one, run[0][0].body) for one in new[:_MAX_LISTED])
            shown = f"{listed}; ..." if len(new) > _MAX_LISTED else listed
    if edits:
        yield line.candidate(edits, _BOUND, f"With one more round ({shown}) {side} the {end} of {loop}")


def _next_round(last: Round, earlier: Round, later: Round) -> list[CircuitInstruction] | None:
    """Return the round after `last`, which differs from it as `later` does from `earlier`."""
    result = []
    for nodes in zip(last, earlier, later, strict=True):
        qubit_indices = [[*map(node.body.qubits.index, node.instruction.qubits)] for node in nodes]
        clbit_indices = [[*map(list(node.body.clbits).index, node.instruction.clbits)] for node in nodes]
        qubits = _next_bits(qubit_indices, nodes[0].body.qubits)
        clbits = _next_bits(clbit_indices, nodes[0].body.clbits)
        if qubits is None or clbits is None:
            return None
        new = nodes[0].instruction.replace(qubits=qubits, clbits=clbits)
        angles = [angles_of(node.instruction) for node in nodes]
        if angles[0] and len(set(map(len, angles))) == 1:
            new = turned(new, [_next_angle(*three) for three in zip(*angles, strict=True)])
        result.append(new)
    return result


def _next_bits(indices: list[list[int]], bits: Sequence[Bit]) -> list[Bit] | None:
    if len(set(map(len, indices))) > 1:
        return None
    return bits_at([last + later - earlier for last, earlier, later in zip(*indices, strict=True)], bits)


def _next_angle(last: float, earlier: float, later: float) -> float:
    for ratio in (2, 0.5):
        if abs(later - ratio * earlier) < 1e-12:
            return last * ratio
    return last + later - earlier
