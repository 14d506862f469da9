"""A proof of how low |Ax - b|^2 can go over bits x, independent of any solver's answer.

For any vector y, |r|^2 >= 2 y.r - |y|^2. With r = Ax - b the right side is linear in x, so its minimum is
a lower bound that takes one pass. The best y is the residual of the relaxation to x in [0, 1]^n. Leaving the
linear minimum costs each flipped bit its reduced cost, so only the few sets of flips whose reduced costs fit
under a known value can beat that value, and trying them all closes the gap. Where they are too
many, the problem is split on one bit and each half is bounded in the same way.
"""

import heapq
from collections.abc import Iterator
from itertools import count

import numpy as np
from scipy.optimize import nnls

from isingcore._least_squares import ROUNDING, LeastSquares
from isingcore.internal.arrays import Array, smallest

MAX_RELAXATION_STEPS = 200
MAX_FLIP_SETS = 4_000
MAX_FLIPPED_BITS = 200
MAX_BRANCHES = 40
MAX_BITS_VISITED = 2_000_000


def lower_bound(objective: LeastSquares) -> float:
    """Return a value that no bits within the budget go below, up to floating-point rounding.

    It is the optimum itself unless the search meets its limits.
    """
    known, visited, order = np.inf, 0, count()
    queue = [(0.0, next(order), objective)]
    for _ in range(MAX_BRANCHES):
        if not queue or queue[0][0] >= known * (1 - ROUNDING) or visited > MAX_BITS_VISITED:
            break
        inherited, _, part = heapq.heappop(queue)
        visited += part.num_bits
        tangent = relaxed_residual(part)
        slopes = 2 * tangent @ part.rows
        bits, price = _linear_minimum(part, slopes)
        costs = np.abs(slopes + price)
        floor = float(2 * tangent @ part.residual(bits) - tangent @ tangent)
        known = min(known, float(part.value(part.descend(bits))))
        found, untried = _search(part, bits, costs, known - floor)
        known = min(known, found)
        if floor + untried < known:
            for branch in _branches(part, bits, costs, known - floor):
                heapq.heappush(queue, (max(inherited, floor + untried), next(order), branch))
    return float(min(known, queue[0][0]) if queue else known)


def _branches(objective: LeastSquares, bits: Array, costs: Array, room: float) -> Iterator[LeastSquares]:
    """Fix the bits that are too dear to flip, and split on the one that the tangent misjudges most."""
    near = np.flatnonzero(costs < room)
    pivot = near[np.argmax(objective.column_norms[near] - costs[near])]
    for value in 0, 1:
        fixed = bits.copy()
        fixed[pivot] = value
        branch = objective.restricted(fixed, near[near != pivot])
        fewest, most = branch.count_range
        if most >= 0 and fewest <= branch.num_bits:
            yield branch


def relaxed_residual(objective: LeastSquares) -> Array:
    """Return Ax - b at the minimum over x in [0, 1]^n, by fully corrective Frank-Wolfe steps."""
    start, _ = _linear_minimum(objective, -objective.targets @ objective.rows)
    point = objective.residual(start)
    corners = point[None, :]
    for _ in range(MAX_RELAXATION_STEPS):
        corner = objective.residual(_linear_minimum(objective, point @ objective.rows)[0])
        if point @ (point - corner) <= 1e-15 * (point @ point):
            break
        corners = np.vstack([corners, corner])
        # The hull's point nearest the origin: weights that fit (corners, 1) to (0, 1), scaled to sum to 1.
        system = np.vstack([corners.T / np.abs(corners).max(), np.ones(len(corners))])
        try:
            weights, _ = nnls(system, np.eye(len(system))[-1])
        except RuntimeError:  # Out of iterations; the bound holds for any point, it is only less tight.
            break
        nearer = weights @ corners / weights.sum()
        if nearer @ nearer >= point @ point:
            break
        point, corners = nearer, corners[weights > 0]
    return point


def _linear_minimum(objective: LeastSquares, slopes: Array) -> tuple[Array, float]:
    """Return the bits that minimise slopes.x within the budget, and the budget's Lagrange multiplier."""
    bits = (slopes < 0).astype(np.int8)
    size = int(np.clip(bits.sum(), *objective.count_range))
    if size == bits.sum():
        return bits, 0.0
    too_many = size < bits.sum()
    bits[:] = 0
    bits[smallest(slopes, size)] = 1
    edge = slopes[bits == 0].min() if too_many else slopes[bits == 1].max()
    return bits, -float(edge)


def _search(objective: LeastSquares, bits: Array, costs: Array, limit: float) -> tuple[float, float]:
    """Try the sets of flips whose costs sum to less than `limit`, or as many of the cheapest as fit.

    Returns the lowest value found, and the least cost of a set that should have been tried but was not.
    """
    room = limit
    near = np.flatnonzero(costs < room)
    signs = 1.0 - 2.0 * bits[near]
    # One row a kind of flip: its cost, its change of the count, its change of the residual.
    flips = np.column_stack([costs[near], signs, (objective.rows[:, near] * signs).T])
    kinds, copies = np.unique(flips, axis=0, return_counts=True)
    # Equal tests are interchangeable, so only how many of them flip matters: groups of 1, 2, 4, ... do that.
    steps: list[Array] = []
    for kind, left in zip(kinds, copies, strict=True):
        if len(steps) >= MAX_FLIPPED_BITS:
            room = kind[0]
            break
        size = 1
        while left:
            steps.append(kind * min(size, left))
            left, size = left - min(size, left), 2 * size
    sets = np.concatenate([[0.0, bits.sum()], objective.residual(bits)])[None, :]
    for step in sorted(steps, key=lambda step: -step[0]):
        sets = np.vstack([sets, sets[sets[:, 0] + step[0] < room] + step])
        if len(sets) > MAX_FLIP_SETS:
            room = np.partition(sets[:, 0], MAX_FLIP_SETS // 2)[MAX_FLIP_SETS // 2]
            sets = sets[sets[:, 0] < room]
    fewest, most = objective.count_range
    allowed = sets[(fewest <= sets[:, 1]) & (sets[:, 1] <= most), 2:]
    return float(np.square(allowed).sum(axis=1).min(initial=np.inf)), (room if room < limit else np.inf)
