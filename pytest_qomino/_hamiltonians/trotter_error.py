"""Bound the angle between a wide product formula and exp(-iK), by commutators.

Let all angles of one step grow from 0 to their full size, as s goes from 0 to 1. The step then follows a
Hamiltonian A(s), and strays from exp(-i A(0)) by at most the integral of the norm of A(s) - A(0). The first
powers of s are worked out, and the rest is bounded as in Childs et al., "Theory of Trotter error with
commutator scaling" (2021). The errors of the steps add up.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from pytest_qomino._core.errors import Unfit
from pytest_qomino._hamiltonians.conservation import Bounds
from pytest_qomino._hamiltonians.placement import Placement
from pytest_qomino._hamiltonians.pushed import Generated, Pushed, PushedRotation
from pytest_qomino._hamiltonians.series import Commutators
from pytest_qomino._hamiltonians.sums import (
    IDENTITY,
    Pauli,
    PauliSum,
    bits_on,
    commutator,
    difference,
    flips,
    moved,
    on_zeros,
    one_norm,
    two_norm,
    without_z,
)
from pytest_qomino._hamiltonians.taylor import MAX_ORDER

_NEAR = 1e-9  # A share of a step that rounding may leave.
_MAX_GAPS = 500

Step = list[Generated]


def angle_bounds(
    pushed: Pushed, exponent: PauliSum, placement: Placement, allowed: float, rounding: float
) -> Bounds:
    """Bound the angle between a circuit and exp(-i `exponent`), until that settles whether it is `allowed`.

    `pushed` may be as far as `rounding` from the circuit.
    """
    zeros = bits_on(placement.zeros)
    if not has_idle_clifford(pushed, placement):
        return Bounds(0.0, math.inf)
    rotations, exponent = pushed.rotations, moved(exponent, placement.starts)
    keeps_zeros = not any(flips(rotation.pauli, zeros) for rotation in rotations)
    if keeps_zeros:
        rotations = [rotation._replace(pauli=without_z(rotation.pauli, zeros)) for rotation in rotations]
    rotations = [rotation for rotation in rotations if rotation.pauli != IDENTITY]
    totals = _totals(rotations)
    gaps = difference(totals, exponent)
    # First the angle between exp(-i `totals`) and what is expected. The circuit is near the former.
    most, least = one_norm(on_zeros(gaps, zeros).values()), 0.0
    if keeps_zeros and most > allowed:
        least = _least_gap(gaps, exponent)
    least, most = least - rounding, most + rounding
    if least > allowed:  # That bound is on a mean over inputs, and so the error may be.
        mean_error = _trotter_error(rotations, totals, least - allowed, order_of_norm=2)
        return Bounds(max(0.0, least - mean_error), math.inf)
    enough = allowed - most if most < allowed else math.inf
    return Bounds(0.0, most + _trotter_error(rotations, totals, enough, order_of_norm=1))


def has_idle_clifford(pushed: Pushed, placement: Placement) -> bool:
    """Tell whether the Clifford that was pushed out only takes each qubit from its start to its end."""
    zeros = bits_on(placement.zeros)
    for string in placement.telling_strings():
        (at_end,) = moved({string: 1.0}, placement.ends)
        expected = moved({string: 1.0}, placement.starts)
        if on_zeros(pushed.before_clifford(at_end), zeros) != on_zeros(expected, zeros):
            return False
    return True


def _least_gap(gaps: PauliSum, exponent: PauliSum) -> float:
    """Bound from below the angle between exp(-i (`exponent` + `gaps`)) and exp(-i `exponent`).

    No overlap on the worst input is larger than the mean of the eigenvalues of V†U. For exp(-i `gaps`) that
    follows from two moments, as cos x <= 1 - x^2/2 + x^4/24. A commutator bounds the rest.
    """
    largest = sorted(gaps, key=lambda pauli: -abs(gaps[pauli]))[:_MAX_GAPS]
    large = {pauli: gaps[pauli] for pauli in largest}
    square: PauliSum = defaultdict(float)  # The sizes of the terms of its square, if none cancel.
    for (first, one), (second, other) in itertools.product(large.items(), repeat=2):
        square[first ^ second] += abs(one * other)
    second_moment, fourth_moment = square[IDENTITY], two_norm(square.values()) ** 2
    sine_squared = max(0.0, second_moment - (fourth_moment + 3 * second_moment**2) / 12)
    rest = two_norm(difference(gaps, large).values()) + two_norm(commutator(large, exponent).values()) / 2
    return math.asin(math.sqrt(sine_squared)) - rest


def _totals(rotations: Sequence[PushedRotation]) -> PauliSum:
    totals: PauliSum = defaultdict(float)
    for rotation in rotations:
        totals[rotation.pauli] += rotation.angle
    return dict(totals)


def _trotter_error(
    rotations: Sequence[PushedRotation], totals: PauliSum, enough: float, *, order_of_norm: int
) -> float:
    """Bound the angle between the rotations and exp(-i `totals`). Go deeper until the bound is `enough`.

    With the 1-norm of the coefficients that is on the worst input. With the 2-norm it is on all at once: the
    angle between the two matrices.
    """
    commutators, best = Commutators(totals), math.inf
    try:
        commutators.deepen()
        splits = _likely_splits(rotations, totals, commutators)
        while True:
            for steps in splits:
                share = np.array(list(totals.values())) / len(steps)
                best = min(best, sum(_step_error(step, share, commutators, order_of_norm) for step in steps))
            if best <= enough or commutators.depth == MAX_ORDER:
                return best
            commutators.deepen()
    except Unfit:
        return best


def _step_error(step: Step, share: np.ndarray, commutators: Commutators, order_of_norm: int) -> float:
    """Bound the angle between one step and the exponential of its `share` of the first rows."""
    values, sizes = commutators.expand(step)
    values[: len(share), 0] -= share
    integrals = 1 / np.arange(1, commutators.depth + 2)
    known = np.cumsum(np.linalg.norm(values, order_of_norm, axis=0) * integrals)
    rests = sizes.sum(axis=0) * integrals
    return float(np.min(known[:-1] + rests[1:]))


def _likely_splits(
    rotations: Sequence[PushedRotation], totals: PauliSum, commutators: Commutators
) -> list[list[Step]]:
    """Return the rotations in as many equal steps as can be; and in half as many, for a symmetric formula."""
    paulis = list(commutators.rows)
    clashes = {
        pauli: [paulis[row] for row in links.sources.tolist()] for pauli, links in commutators.links.items()
    }
    counts = Counter(rotation.pauli for rotation in rotations if clashes[rotation.pauli])
    splits = (
        _split(rotations, totals, clashes, num) for num in range(min(counts.values(), default=1), 0, -1)
    )
    finest = next(steps for steps in splits if steps is not None)
    if len(finest) % 2:
        return [finest]
    return [finest, [first + second for first, second in zip(finest[::2], finest[1::2], strict=True)]]


def _split(
    rotations: Sequence[PushedRotation], totals: PauliSum, clashes: dict[Pauli, list[Pauli]], num_steps: int
) -> list[Step] | None:
    """Give each step an equal share of each string's angle; None if that would reorder two that clash.

    A transpiler shuffles the steps into one another, and joins the half rotations at their edges.
    """
    steps: list[Step] = [[] for _ in range(num_steps)]
    current, earliest = Counter[Pauli](), Counter[Pauli]()
    filled: dict[Pauli, float] = defaultdict(float)  # Of its current step's share.
    for pauli, angle, _, origin in rotations:
        share = totals[pauli] / num_steps
        while angle:
            index, part = current[pauli], angle
            if index < earliest[pauli]:
                return None
            if share and index < num_steps - 1:
                room = 1 - filled[pauli]
                if angle / share > room + _NEAR:
                    part = room * share
                filled[pauli] += part / share
                if filled[pauli] > 1 - _NEAR:
                    current[pauli], filled[pauli] = index + 1, 0.0
            steps[index].append(Generated({pauli: 1.0}, (part,), origin))
            angle -= part
            for other in clashes[pauli]:
                earliest[other] = max(earliest[other], index)
    return steps
