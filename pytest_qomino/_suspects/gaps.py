"""Find a missing gate, or the right one in place of a wrong one, with no list of slips.

Between the state so far and the wanted one run backwards, tracing out all but a few wires leaves a small
matrix E. A gate G on those wires gives the fidelity |tr(G E)|^2, so hundreds of gates are tried at once.
"""

import functools
import heapq
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from qiskit.circuit import CircuitInstruction
from qiskit.circuit.library import get_standard_gate_name_mapping

from pytest_qomino._diagnosis.outline import Node
from pytest_qomino._exact.dense import matrix_of
from pytest_qomino._exact.steps import Gate, GateSequence
from pytest_qomino._suspects.angles import angles_of, best_angle, neat, price_of, turned
from pytest_qomino._suspects.budget import Budget
from pytest_qomino._suspects.edits import Edit, Trial
from pytest_qomino._suspects.model import Model
from pytest_qomino._suspects.singles import ADDITION

_NAMES = {
    1: ("x", "h", "z", "y", "s", "sdg", "t", "tdg", "sx", "sxdg", "rz", "ry", "rx"),
    2: ("cx", "cz", "swap", "cy", "ch", "cp", "rzz", "cry", "crz", "crx", "rxx", "ryy"),
    3: ("ccx", "cswap", "ccz"),
}
_ANGLES = [math.pi * step / 8 for step in range(-15, 17) if step]
_ANGLES += [sign * math.pi / 2**power for power in range(4, 9) for sign in (1, -1)]
_ANGLES.sort(key=abs)
_KEPT = 24
_MAX_ANCHORS = 6
_REPLACEMENT = 2.2
_FOREIGN = 1.0  # The price of a kind of gate that the circuit does not use.


class _Find(NamedTuple):
    """A gate for just before the model's gate number `position`, or in its place."""

    fidelity: float
    position: int
    wires: tuple[int, ...]
    gate: Any
    replaces: bool


def gap_trials(model: Model, budget: Budget) -> Iterator[Trial]:
    """Yield the best finds, each at the places where a person may have left it out."""
    if not model.gates:
        return
    finds: list[_Find] = []
    usual = {"x", "h", "z", "cx", *(node.instruction.name for node, _ in model.gates)}
    widest = max((len(node.wires) for node, _ in model.gates), default=0)
    for width in (1, 2, 3) if widest > 2 else (1, 2):
        with budget.stage(0.6):
            for find in _finds(model, width, budget):
                finds.append(find)
    for find in heapq.nlargest(_KEPT, finds, key=lambda one: (round(one.fidelity, 9), -len(one.wires))):
        gate = _with_best_angle(find, model)
        price = price_of(gate.params) - 1 if gate.params else 0
        price += _FOREIGN * (gate.name not in usual)
        if find.replaces:
            node = model.gates[find.position][0]
            if new := _on(gate, find.wires, node):
                yield Trial({node: Edit(instead=new)}, node, _REPLACEMENT + price)
            continue
        for node, is_after, place, extra in itertools.islice(_anchors(find, model), _MAX_ANCHORS):
            if new := _on(gate, find.wires, node):
                edit = Edit(after=new) if is_after else Edit(before=new)
                yield Trial({node: edit}, node, ADDITION + price + extra, place=place)


@functools.cache
def _library(width: int) -> tuple[list[tuple[Any, tuple[int, ...]]], np.ndarray]:
    """Return gates, each with the order of its qubits; and their matrices as rows."""
    gates, rows, seen = [], [], set()
    for name in _NAMES[width]:
        example = get_standard_gate_name_mapping()[name]
        for gate in [example.base_class(angle) for angle in _ANGLES] if example.params else [example]:
            for order in itertools.permutations(range(width)):
                matrix = matrix_of(GateSequence([Gate(gate.to_matrix(), order)]), range(width))
                if (key := (np.round(matrix, 9) + 0j).tobytes()) not in seen:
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
        index = model.index(wires)
        between = model.forward[start][index] @ model.backward[stop][index].conj().T
        overlaps = np.abs(rows @ between.ravel())
        chosen = int((overlaps - order).argmax())
        if overlaps[chosen] ** 2 > least:
            gate, places = gates[chosen]
            yield _Find(overlaps[chosen] ** 2, position, tuple(wires[i] for i in places), gate, start != stop)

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


def _with_best_angle(find: _Find, model: Model) -> Any:
    if not find.gate.params:
        return find.gate
    span = model.gates[find.position - (not find.replaces)][1]
    start, stop = span[1:3] if find.replaces else (span.stop * (find.position > 0),) * 2
    index, instruction = model.index(find.wires), CircuitInstruction(find.gate)
    between = model.forward[start][index] @ model.backward[stop][index].conj().T

    def fidelity(angle: float) -> float:
        return abs(np.trace(turned(instruction, [angle]).operation.to_matrix() @ between)) ** 2

    return find.gate.base_class(neat(best_angle(fidelity, angles_of(instruction)[0], find.fidelity)))


def _anchors(find: _Find, model: Model) -> Iterator[tuple[Node, bool, str | None, float]]:
    """Yield nodes that the gate may go beside: on which side, the line to blame, and a price.

    It can go anywhere up to the next gate on its wires. A line of such gates is likeliest to lack one.
    """
    nodes = [node for node, _ in model.gates]
    stop = next(
        (i for i in range(find.position, len(nodes)) if {*nodes[i].wires} & {*find.wires}), len(nodes)
    )
    sides = [(i - 1, True) for i in range(max(1, find.position), stop + 1)]
    sides += [(i, False) for i in range(find.position, min(stop + 1, len(nodes)))]

    def price(side: tuple[int, bool]) -> float:
        index, is_after = side
        is_edge = index == (find.position - 1 if is_after else stop)
        is_kin = nodes[index].instruction.name == find.gate.name
        return 0.3 * (not is_edge) - 0.7 * is_kin + 0.1 * (not is_after)

    seen = set()
    for index, is_after in sorted(sides, key=price):
        other = (
            nodes[index + (1 if is_after else -1) : index + (2 if is_after else 0)]
            if index or is_after
            else []
        )
        for level, (node, place) in enumerate(_levels(nodes[index], other)):
            if (key := place or node) not in seen:
                seen.add(key)
                yield node, is_after, place, price((index, is_after)) + 0.1 * level


def _levels(node: Node, across: Sequence[Node]) -> Iterator[tuple[Node, str | None]]:
    """Yield the node, and each sub-circuit or `compose` that ends with it, given the node across the gap."""
    shared = {mark for other in across for above in other.ancestors for mark in above.origin.marks[1:]}
    for above in reversed(node.ancestors):
        if any(above in other.ancestors for other in across):
            return
        yield above, above.place
        yield from ((above, mark.place) for mark in above.origin.marks[1:] if mark not in shared)


def _on(gate: Any, wires: Sequence[int], node: Node) -> tuple[CircuitInstruction, ...]:
    qubit_on = {wire: qubit for qubit, wire in node.body.wire_of.items()}
    if not all(wire in qubit_on for wire in wires):
        return ()
    return (CircuitInstruction(gate, [qubit_on[wire] for wire in wires]),)
