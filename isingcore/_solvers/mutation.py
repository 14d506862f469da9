"""Sparse random bit flips, for the genetic algorithm and for annealing."""

import numpy as np

from isingcore.internal.arrays import Array


def flip_positions(rng: np.random.Generator, size: int, rate: float) -> Array:
    """Return, in order, the positions below `size` that are each hit with probability `rate`.

    The gaps between hits are geometric, so the work follows the hits and not the size.
    """
    if rate == 0:
        return np.empty(0, dtype=np.int64)
    parts, last = [], -1
    while last < size:
        gaps = rng.geometric(rate, size=int((size - last) * rate * 1.05) + 16)
        parts.append(last + np.cumsum(np.minimum(gaps, size + 1)))
        last = int(parts[-1][-1])
    positions = np.concatenate(parts)
    return positions[positions < size]
