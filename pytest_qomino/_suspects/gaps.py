"""Find a missing gate, or the right one in place of a wrong one, with no list of slips.

Between the state so far and the wanted one run backwards, tracing out all but a few wires leaves a small
matrix E. A gate G on those wires gives the fidelity |tr(G E)|^2, so hundreds of gates are tried at once.
"""

import functools
import heapq
import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from qiskit.circuit import CircuitInstruction
from qiskit.circuit import Gate as QiskitGate

from pytest_qomino._circuits.gates import STANDARD_GATES, matrix_key
from pytest_qomino._diagnosis.outline import Node
from pytest_qomino._exact.dense import matrix_of
from pytest_qomino._exact.steps import Gate, GateSequence
from pytest_qomino._gate_calls.slips import Missing, missing_gates
from pytest_qomino._suspects.angles import angles_of, best_angle, neat, price_of, turned
from pytest_qomino._suspects.budget import Budget
from pytest_qomino._suspects.edits import BeforeOrAfter, Candidate, Edit, adding, on_wires
from pytest_qomino._suspects.model import Model
from pytest_qomino._suspects.singles import PRICES

_ANGLES = [math.pi * step / 8 for step in range(-15, 17) if step]
_ANGLES += [sign * math.pi / 2**power for power in range(4, 9) for sign in (1, -1)]
_ANGLES.sort(key=abs)
_KEPT = 24
_MAX_ANCHORS = 6
_REPLACEMENT = 2.2
_FOREIGN = 1.0  # The price of a kind of gate that the circuit does not use.


class _Find(NamedTuple):
    """A gate for just before the model's gate number `position`, or in place of ops `start` to `stop`."""

    fidelity: float
    position: int
    wires: tuple[int, ...]
    gate: QiskitGate
    start: int
    stop: int


def gap_candidates(model: Model, budget: Budget) -> Iterator[Candidate]:
    """Yield the best finds, each at the places where a person may have left it out."""
    if not model.gates:
        return
    finds: list[_Find] = []
    usual = {"x", "h", "z", "cx", *(node.instruction.name for node, _ in model.gates)}
    widest = max((len(node.wires) for node, _ in model.gates), default=0)
    for width in (1, 2, 3) if widest > 2 else (1, 2):
        with budget.stage(0.6):
            finds.extend(_finds(model, width, budget))
    for find in heapq.nlargest(_KEPT, finds, key=lambda one: (round(one.fidelity, 9), -len(one.wires))):
        gate = _with_best_angle(find, model)
        price = price_of(gate.params) - 1 if gate.params else 0
        if gate.name not in usual:
            price += _FOREIGN
        if find.start != find.stop:
            node = model.gates[find.position][0]
            if new := on_wires(gate, find.wires, node):
                yield Candidate({node: Edit(instead=new)}, node, _REPLACEMENT + price)
            continue
        for node, side, place, extra in itertools.islice(_anchors(find, model), _MAX_ANCHORS):
            if new := on_wires(gate, find.wires, node):
                yield Candidate({node: adding(side, new)}, node, PRICES["add"] + price + extra, place=place)


@functools.cache
def _library(width: int) -> tuple[list[tuple[QiskitGate, tuple[int, ...]]], np.ndarray]:
    """Return gates, each with the order of its qubits; and their matrices as rows."""
    gates, rows, seen = [], [], set()
    examples = [STANDARD_GATES[change.gate] for change in missing_gates(Missing.IN_A_GAP)]
    for example in (example for example in examples if example.num_qubits == width):
        kind: type[Any] = example.base_class
        for gate in [kind(angle) for angle in _ANGLES] if example.params else [example]:
            for order in itertools.permutations(range(width)):
                matrix = matrix_of(GateSequence([Gate(gate.to_matrix(), order)]), range(width))
                if (key := matrix_key(matrix, 9)) not in seen:
                    seen.add(key)
                    gates.append((gate, order))
                    rows.append(matrix.T.ravel())
    return gates, np.array(rows)


def _finds(model: Model, width: int, budget: Budget) -> Iterator[_Find]:
    gates, rows = _library(width)
    order = np.arange(len(gates)) * 1e-12  # Of equals, the commonest.
    least = abs(np.vdot(model.backward[0], model.forward[0])) ** 2 + 1e-7

    def best(position: int, wires: tuple[int, ...], start: int, stop: int) -> Iterator[_Find]:
        budget.spend(14 + 0.014 * model.size)
        overlaps = np.abs(rows @ _between(model, wires, start, stop).ravel())
        chosen = int((overlaps - order).argmax())
        if overlaps[chosen] ** 2 > least:
            gate, places = gates[chosen]
            ordered = tuple(wires[place] for place in places)
            yield _Find(overlaps[chosen] ** 2, position, ordered, gate, start=start, stop=stop)

    groups = list(itertools.combinations(model.wires, width))
    for wires in groups:
        yield from best(0, wires, 0, 0)
    for position, (node, span) in enumerate(model.gates):
        own = {*node.wires, *dict(span.context.controls)}
        if len(own) == width and not span.context.controls:
            yield from best(position, tuple(sorted(own)), span.first, span.last)
        for wires in groups:  # On other wires, the gap after this gate is as good as the one before.
            if not own.isdisjoint(wires):
                yield from best(position + 1, wires, span.stop, span.stop)


def _between(model: Model, wires: tuple[int, ...], start: int, stop: int) -> np.ndarray:
    """Return the matrix E."""
    index = model.index(wires)
    return model.forward[start][index] @ model.backward[stop][index].conj().T


def _with_best_angle(find: _Find, model: Model) -> QiskitGate:
    if not find.gate.params:
        return find.gate
    instruction, between = CircuitInstruction(find.gate), _between(model, find.wires, find.start, find.stop)

    def fidelity(angle: float) -> float:
        return abs(np.trace(turned(instruction, [angle]).operation.to_matrix() @ between)) ** 2

    kind: type[Any] = find.gate.base_class
    return kind(neat(best_angle(fidelity, angles_of(instruction)[0], find.fidelity)))


def _anchors(find: _Find, model: Model) -> Iterator[tuple[Node, BeforeOrAfter, str | None, float]]:
    """Yield nodes that the gate may go beside: on which side, the line to blame, and a price.

    It can go anywhere up to the next gate on its wires. A line of such gates is likeliest to lack one.
    """
    nodes = [node for node, _ in model.gates]
    blocking = (i for i in range(find.position, len(nodes)) if not {*nodes[i].wires}.isdisjoint(find.wires))
    stop = next(blocking, len(nodes))
    spots: list[tuple[int, BeforeOrAfter]] = [(i, "after") for i in range(max(0, find.position - 1), stop)]
    spots += [(i, "before") for i in range(find.position, min(stop + 1, len(nodes)))]

    def price(index: int, side: BeforeOrAfter) -> float:
        total = 0.0 if (index, side) in ((find.position - 1, "after"), (stop, "before")) else 0.3
        if nodes[index].instruction.name == find.gate.name:
            total -= 0.7
        return total + 0.1 if side == "before" else total

    seen = set()
    for index, side in sorted(spots, key=lambda spot: price(*spot)):
        other = index + 1 if side == "after" else index - 1
        across = nodes[other] if 0 <= other < len(nodes) else None
        for level, (node, place) in enumerate(_levels(nodes[index], across)):
            if (key := place or node) not in seen:
                seen.add(key)
                yield node, side, place, price(index, side) + 0.1 * level


def _levels(node: Node, across: Node | None) -> Iterator[tuple[Node, str | None]]:
    """Yield the node, and each sub-circuit or `compose` that ends with it, given the node across the gap."""
    holders = across.ancestors if across else []
    shared = {mark for above in holders for mark in above.origin.marks[1:]}
    for above in reversed(node.ancestors):
        if above in holders:
            return
        yield above, above.place
        yield from ((above, mark.place) for mark in above.origin.marks[1:] if mark not in shared)
