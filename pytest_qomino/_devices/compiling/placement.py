"""Where on a device a circuit meets the least error.

Qiskit's VF2 search looks at a small corner of a large device before it gives up. This is a beam search, which
places one wire after another, all over the device at once.
"""

import math
from typing import NamedTuple

import numpy as np

from pytest_qomino._devices.compiling.costs import Costs, nearest
from pytest_qomino._devices.targets import Link

_NEAR = 10  # With swaps, a wire is tried on this many qubits round its partner.
_PASSING = 0.3  # What it costs to pass a free neighbour, in the usual cost of a wire's gates.


class Needs(NamedTuple):
    """For each wire, how many gates it has with each partner, and how often it is measured."""

    partners: list[dict[int, int]]
    readings: list[int]


def place_exactly(costs: Costs, needs: Needs) -> list[int] | None:
    """Return a device qubit for each wire such that no swap is needed, or None if none was found."""
    if max(map(len, needs.partners), default=0) > costs.degree.max():
        return None
    crowding = sum(map(bool, needs.partners)) / len(costs.gate)
    is_crowded = crowding > 0.4 and len(costs.gate) > 40
    keep = 32 if is_crowded else max(4, 200 // len(costs.gate))
    return _search(costs, needs, costs.link, costs.neighbours, keep=keep, is_crowded=is_crowded)


def place_nearly(costs: Costs, needs: Needs, links: list[Link]) -> list[int] | None:
    """Return a device qubit for each wire such that few swaps along `links` are needed."""
    link = costs.with_swaps(links)
    return _search(costs, needs, link, nearest(link, _NEAR), keep=4, is_crowded=False)


def _search(
    costs: Costs, needs: Needs, link: np.ndarray, neighbours: np.ndarray, *, keep: int, is_crowded: bool
) -> list[int] | None:
    """For each device qubit, keep the `keep` best placements whose latest wire lies there.

    On a crowded device the cheapest ones leave holes, and run out of room. So there, one is ranked lower for
    each free neighbour that it passes.
    """
    order, everywhere = _order(needs), np.arange(len(link))
    column, degree = {wire: index for index, wire in enumerate(order)}, np.isfinite(link).sum(axis=1)
    has_swaps = link is not costs.link
    gates = max(sum(partners.values()) for partners in needs.partners)
    passing = _PASSING * gates * np.median(link[np.isfinite(link)]) if is_crowded else 0.0
    places, totals = np.zeros((1, len(order)), np.intp), np.zeros(1)
    used = everywhere[None] == everywhere[-1]
    for index, wire in enumerate(order):
        partners = needs.partners[wire]
        own = (1 + sum(partners.values())) * costs.gate + (needs.readings[wire] + 1e-9) * costs.readout
        # The router needs a path between all the qubits of an if or a loop, even those that no gate links.
        own[degree < max(len(partners), 1 if has_swaps else 0)] = np.inf
        earlier = sorted((w for w in partners if column[w] < index), key=lambda w: -partners[w])
        if not earlier:  # A new group may start anywhere, so only the very best go on.
            best = totals.argsort(kind="stable")[: keep if partners else 1]
            places, totals, used = places[best], totals[best], used[best]
        candidates = [neighbours[places[:, column[earlier[0]]]]] if earlier else []
        if has_swaps or not earlier:
            candidates.append(np.broadcast_to(everywhere, used.shape))
        for options in candidates:
            sums = totals[:, None] + own[options]
            for other in earlier:
                sums += partners[other] * link[places[:, column[other], None], options]
            is_free = ~used[np.arange(len(used))[:, None], options]
            parents, sides = np.nonzero(np.isfinite(sums) & is_free)
            if len(parents):
                break
        else:
            return None
        ends, sums = options[parents, sides], sums[parents, sides]
        if passing and earlier:
            sums += passing * is_free.sum(axis=1)[parents]
        chosen = _best_of_each(ends, sums, keep)
        places, totals, used = places[parents[chosen]], sums[chosen], used[parents[chosen]]
        places[:, index] = ends[chosen]
        used[np.arange(len(chosen)), ends[chosen]] = True
    return places[totals.argmin(), [column[wire] for wire in range(len(order))]].tolist()


def _best_of_each(groups: np.ndarray, values: np.ndarray, keep: int) -> np.ndarray:
    order = np.lexsort((values, groups))
    groups = groups[order]
    return order[np.arange(len(order)) - groups.searchsorted(groups) < keep]


def _order(needs: Needs) -> list[int]:
    """Return the wires with each next to as many earlier ones as can be. Lone wires come last."""
    partners, readings = needs
    order: list[int] = []
    waiting: dict[int, tuple[int, int]] = {}  # By wire: its placed partners, and when it got the last.
    left = set(range(len(partners)))
    while left:
        if waiting:
            wire = max(waiting, key=waiting.__getitem__)
            del waiting[wire]
        else:
            wire = min(left, key=lambda w: (len(partners[w]) or math.inf, -readings[w], w))
        left.remove(wire)
        order.append(wire)
        for other in sorted(left.intersection(partners[wire])):
            waiting[other] = (waiting.get(other, (0, 0))[0] + 1, len(order))
    return order
