"""Prove that a wide circuit U is far from exp(-iK), by what each makes of one Pauli letter P.

The *angle* between two unitaries is the largest arccos |<Ux|Vx>| on any input x. It is at least half the
norm of U† P U - V† P V. Both sums are cut short, and all that is dropped counts against the bound.
"""

import itertools
import math

from pytest_qomino._core.limits import MAX_CARRYING_WORK
from pytest_qomino._hamiltonians.carrying import Carried
from pytest_qomino._hamiltonians.conservation import HOPELESS, distance_between
from pytest_qomino._hamiltonians.placement import Placement
from pytest_qomino._hamiltonians.pushed import Pushed
from pytest_qomino._hamiltonians.sums import (
    Pauli,
    PauliSum,
    anticommuting,
    bits_on,
    commutator,
    difference,
    moved,
    scaled,
    two_norm,
    wires_of,
)

_SIZES = (100, 1000, 10_000)  # The most terms of a sum, in each round.
_NUM_PROBES = 4
_STEP = 1.5  # About how many radians a sum turns in one step of its power series.
_LOOK_COST, _CHANGE_COST = 0.05, 8  # Microseconds: for a pair of strings, and for each term of a commutator.


def least_angle(pushed: Pushed, exponent: PauliSum, placement: Placement, enough: float) -> float:
    """Return a lower bound on the angle between the constant gates of a circuit and exp(-i `exponent`).

    The exponent is on places. The search ends once the bound is over `enough`.
    """
    exponent = moved(exponent, placement.starts)
    cutoff, best, work = enough * 1e-5, 0.0, 0.0
    for max_terms, string in itertools.product(_SIZES, _likeliest(pushed, exponent, placement)):
        (at_end,) = moved({string: 1.0}, placement.ends)
        actual = Carried(pushed.before_clifford(at_end), cutoff, max_terms)
        for rotation in reversed(pushed.rotations):
            if rotation.angle:
                actual.rotate(rotation.pauli, -rotation.angle)
            if actual.dropped_two_norm > HOPELESS or work + actual.work > MAX_CARRYING_WORK:
                break
        else:
            expected = Carried(moved({string: 1.0}, placement.starts), cutoff, max_terms)
            if _meet(actual, expected, exponent, MAX_CARRYING_WORK - work):
                reached = wires_of([*_busy(pushed), *actual.terms])
                zeros = set(placement.zeros).intersection(reached)
                best = max(best, distance_between(actual, expected, zeros).low / 2)
            work += expected.work
        work += actual.work
        if best > enough or work > MAX_CARRYING_WORK:
            break
    return best


def _busy(pushed: Pushed) -> set[Pauli]:
    return {rotation.pauli for rotation in pushed.rotations if rotation.angle}


def _likeliest(pushed: Pushed, exponent: PauliSum, placement: Placement) -> list[Pauli]:
    """Return the letters that the Clifford moves; then those that meet the most wrong angles, or any.

    The first of all is the one that spreads most slowly of those that meet a wrong angle: that at an edge.
    """
    totals: PauliSum = {}
    for rotation in pushed.rotations:
        totals[rotation.pauli] = totals.get(rotation.pauli, 0.0) + rotation.angle
    gaps = difference(totals, exponent)

    def promise(string: Pauli) -> tuple[bool, float, float]:
        (at_start,), (at_end,) = (moved({string: 1.0}, wires) for wires in (placement.starts, placement.ends))
        is_moved = pushed.before_clifford(at_end) != {at_start: 1.0}
        wrong = two_norm(gaps[pauli] for pauli in anticommuting(at_start, gaps))
        return is_moved, round(wrong, 9), two_norm(totals[pauli] for pauli in anticommuting(at_start, totals))

    def speed(string: Pauli) -> float:
        (at_start,) = moved({string: 1.0}, placement.starts)
        return two_norm(exponent[pauli] for pauli in anticommuting(at_start, exponent))

    promises = {string: promise(string) for string in placement.telling_strings()}
    best = sorted(promises, key=promises.__getitem__, reverse=True)[:_NUM_PROBES]
    wrong = [string for string, (is_moved, angle, _) in promises.items() if is_moved or angle]
    return list(dict.fromkeys([min(wrong, key=speed, default=best[0]), *best]))


def _meet(actual: Carried, expected: Carried, exponent: PauliSum, max_work: float) -> bool:
    """Carry `expected` back through exp(-i `exponent`) and `actual` forward, until they meet; or tell False.

    The one that has lost less moves. Each then spreads for only part of the time.
    """
    opposite, left = scaled(exponent, -1), 1.0
    while left > 0 and exponent:
        if expected.dropped_two_norm <= actual.dropped_two_norm:
            left -= _step(expected, opposite, left, max_work - actual.work)
        else:
            left -= _step(actual, exponent, left, max_work - expected.work)
        if actual.work + expected.work > max_work:
            return False
        if actual.dropped_two_norm + expected.dropped_two_norm > HOPELESS:
            return False
    return True


def _step(carried: Carried, exponent: PauliSum, longest: float, max_work: float) -> float:
    """Carry a sum through exp(-i `exponent` s) by a power series, and return s. `max_work` cuts it short.

    The evolution keeps `two_norm`. So the error of a step is at most that of what each term of its series
    leaves out, the first term that is left out whole included.
    """

    def rate_of(terms: PauliSum) -> PauliSum:
        mask = bits_on(wires_of(terms))
        near = {pauli: coefficient for pauli, coefficient in exponent.items() if pauli & mask}
        rate = commutator(near, terms)
        carried.work += _LOOK_COST * (len(near) * len(terms) + len(exponent)) + _CHANGE_COST * len(rate)
        return rate

    carried.dropped_norm = math.inf
    rate = rate_of(carried.terms)
    step = min(longest, _STEP / max(two_norm(rate.values()), _STEP))
    for power in itertools.count(1):
        term = Carried(scaled(rate, step / power), carried.cutoff, carried.max_terms)
        term.thin(list(term.terms))
        carried.dropped_two_norm += term.dropped_two_norm
        size = two_norm(term.terms.values())
        is_small = size <= max(100 * carried.cutoff, carried.dropped_two_norm / 20)
        if is_small or carried.work > max_work:
            carried.dropped_two_norm += size
            break
        for pauli, coefficient in term.terms.items():
            carried.terms[pauli] = carried.terms.get(pauli, 0.0) + coefficient
        rate = rate_of(term.terms)
    carried.thin(list(carried.terms))
    return step
