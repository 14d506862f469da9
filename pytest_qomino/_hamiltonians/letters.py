"""Prove that a circuit U does not conserve O, by what it makes of one Pauli letter P that commutes with O.

If U commutes with O, then so does A = U P U†, and S = exp(-i O `angle`) leaves A as it is. In general the
norm of S A S† - A is at most 2 `angle` times that of U O - O U. One letter meets only the faults in its own
light cone, so far less is dropped from it than from O, which meets them all.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pytest_qomino._core.progress import progress
from pytest_qomino._hamiltonians.carrying import Carried, Transfer
from pytest_qomino._hamiltonians.conservation import distance_between
from pytest_qomino._hamiltonians.eigenstates import common_axes
from pytest_qomino._hamiltonians.placement import Placement
from pytest_qomino._hamiltonians.sums import Pauli, PauliSum, moved, pauli_on

_ROUNDS = ((40, 16), (6, 256), (2, 4096), (1, 32_768))  # How many letters, and the most terms of each.
_CUTOFF = 1e-6
_HOPELESS = 0.7  # Dropped, of a sum of size 1. It counts twice, and scrambled sums are the root of 2 apart.


class _Probe(NamedTuple):
    """A letter, the gates that it goes through, and the observable on the wires where it arrives."""

    letter: Pauli
    transfers: Sequence[Transfer]
    observable: PauliSum


class _Finding(NamedTuple):
    """A lower bound; and, to choose the best probes, how many gates it passed and how much of it is left."""

    low: float
    num_passed: int
    kept: float


def least_commutator(
    transfers: Sequence[Transfer], terms: PauliSum, placement: Placement, enough: float, max_work: float
) -> float:
    """Return a lower bound on the norm of U O - O U, where all wires take any input. `terms` is on places.

    Many letters are tried with few terms, and then the best with more, until the bound is over `enough`.
    """
    axes = common_axes([terms]) or {}
    backward = [transfer.inverse() for transfer in reversed(transfers)]
    at_start, at_end = moved(terms, placement.starts), moved(terms, placement.ends)
    probes = []
    for place in _spread_out(list(axes), _ROUNDS[0][0] // 2):
        probes.append(_Probe(pauli_on(axes[place], [placement.starts[place]]), transfers, at_end))
        probes.append(_Probe(pauli_on(axes[place], [placement.ends[place]]), backward, at_start))
    work = 0.0
    for count, max_terms in _ROUNDS:
        findings: list[tuple[_Finding, _Probe]] = []
        for probe in probes[:count]:
            progress(len(findings), count, "Pauli letters")
            carried = Carried({probe.letter: 1.0}, _CUTOFF, max_terms)
            finding = _follow(probe, carried, max_work - work)
            work += carried.work
            if finding.low > enough:
                return finding.low
            if work > max_work:
                return 0.0
            if finding.kept < 1:  # Else more terms would show nothing more.
                findings.append((finding, probe))
        findings.sort(key=lambda pair: (pair[0].num_passed, pair[0].kept), reverse=True)
        probes = [probe for _, probe in findings]
    return 0.0


def _spread_out(places: Sequence[int], count: int) -> list[int]:
    """Return about `count` of them, with both ends, where light cones are narrowest."""
    return sorted({*places[:: 1 + len(places) // count], *places[-1:]})


def _follow(probe: _Probe, carried: Carried, max_work: float) -> _Finding:
    for num_passed, transfer in enumerate(probe.transfers):
        carried.through(transfer)
        if carried.dropped_two_norm > _HOPELESS or carried.work > max_work:
            return _Finding(0.0, num_passed, 0.0)
    angle = math.pi / 4 / max(map(abs, probe.observable.values()))  # Its largest terms make no new ones.
    turned = carried.copy()
    for pauli, coefficient in probe.observable.items():  # They commute.
        turned.rotate(pauli, angle * coefficient)
    carried.work = turned.work
    low = distance_between(carried, turned, zeros=()).low / (2 * angle)
    return _Finding(low, len(probe.transfers), 1 - carried.dropped_two_norm)
