"""Orders of the input's bits, from the root of a decision diagram down. Its size hangs on them."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

from pytest_qomino._boolean.comparing import Task
from pytest_qomino._exact.steps import GateSequence, Step

_MAX_SELECTOR_BITS = 8
_MAX_NEIGHBOURS = 10


def orders(task: Task) -> list[list[int]]:
    """Return the orders that are worth a try, the likeliest first."""
    fields = [bits for bits in task.specification.fields if bits]
    candidates = [_interleaved(fields), by_dependence(task.steps, task.input_wires)]
    if len(fields) == 1:
        candidates.reverse()
    candidates.append(_along_a_chain(task))
    short = [bits for bits in fields if len(bits) <= _MAX_SELECTOR_BITS]
    if 0 < len(short) < len(fields):  # Such as an address, or the amount of a shift.
        candidates.append(_interleaved(short) + _interleaved([bits for bits in fields if bits not in short]))
    return [list(order) for order in dict.fromkeys(map(tuple, candidates))]


def _interleaved(fields: list[range]) -> list[int]:
    """Put bits of equal weight side by side. With the highest first, each carry is part of the next."""
    longest = max(map(len, fields), default=0)
    return [bits[place] for place in reversed(range(longest)) for bits in fields if place < len(bits)]


def by_dependence(steps: Sequence[Step], starts: Sequence[int]) -> list[int]:
    """Return the places in `starts`, with wires that meet in gates side by side.

    Those that enter the longest chain of gates last come first.
    """
    sources: list[list[int]] = [[] for _ in starts]  # The other nodes will be gates.
    depths = [0] * len(sources)
    node_on = {wire: bit for bit, wire in enumerate(starts)}
    for step in steps:
        for gate in step.gates if isinstance(step, GateSequence) else ():
            wires = gate.controls + gate.wires
            nodes = sorted({node_on[wire] for wire in wires if wire in node_on}, key=lambda n: -depths[n])
            if len(wires) > 1 and nodes:
                node_on.update(dict.fromkeys(wires, len(sources)))
                sources.append(nodes)
                depths.append(depths[nodes[0]] + 1)
    waiting, seen, order = sorted(range(len(sources)), key=depths.__getitem__), set(), []
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            waiting += reversed(sources[node])
            if not sources[node]:
                order.append(node)
    return order[::-1]


def _along_a_chain(task: Task) -> list[int]:
    """Lay the wires in a line on which those that share gates are near. Any that meet very many go first."""
    neighbours: dict[int, set[int]] = defaultdict(set)
    for step in task.steps:
        if isinstance(step, GateSequence):
            for gate in step.gates:
                for first, second in itertools.permutations(gate.wires, 2):
                    neighbours[first].add(second)
    hubs = {wire for wire, near in neighbours.items() if len(near) > _MAX_NEIGHBOURS}
    links = {wire: sorted(near - hubs) for wire, near in neighbours.items() if wire not in hubs}

    def outwards(start: int) -> list[int]:
        line, seen = [start], {start}
        for wire in line:
            line += [near for near in links[wire] if near not in seen]
            seen.update(links[wire])
        return line

    places: dict[int, int] = {}
    for wire in links:
        if wire not in places:
            places.update((one, place) for place, one in enumerate(outwards(outwards(wire)[-1]), len(places)))
    wires = task.input_wires
    return sorted(range(len(wires)), key=lambda bit: places.get(wires[bit], -1))
