"""The compiled loop of simulated annealing. Importing this module compiles it or loads the cache."""

import numpy as np
from numba import njit

from isingcore.internal.arrays import Array


@njit(
    "void(i1[::1], i1[::1], f8[::1], i8[::1], i8[::1], f8[::1], i8, i8, "
    "f8[:, ::1], f8[::1], f8[::1], i8[::1], i8[::1], f8[::1])",
    cache=True,
    error_model="numpy",
)
def anneal(
    bits: Array,
    best: Array,
    scores: Array,
    starts: Array,
    flips: Array,
    allowances: Array,
    fewest: int,
    most: int,
    columns: Array,
    residual: Array,
    local: Array,
    indptr: Array,
    indices: Array,
    couplings: Array,
) -> None:
    """Try each move t, which flips `flips[starts[t]:starts[t + 1]]` and may worsen by under `allowances[t]`.

    The value is |residual|^2 if `columns` has width, and otherwise an Ising energy with CSR couplings and
    the local fields h + Js in `local`.
    `scores` holds the value of `bits`, then the violation and value of `best`.
    """
    size, rank = len(bits), len(residual)
    count = 0
    for i in range(size):
        count += bits[i]
    trial = np.empty(rank)
    violation = max(count - most, fewest - count, 0)
    # Copying to `best` takes O(n), so it waits until the walk is about to leave a record state.
    at_record = False
    for move in range(len(allowances)):
        first, last = starts[move], starts[move + 1]
        change, new_count = 0.0, count
        for k in range(rank):
            trial[k] = residual[k]
        for a in range(first, last):
            i = flips[a]
            spin = 1 - 2 * bits[i]
            new_count += spin
            for k in range(rank):
                trial[k] += spin * columns[i, k]
            if rank == 0:
                change += 2 * spin * local[i]
                for b in range(first, a):
                    other, low, high = flips[b], indptr[i], indptr[i + 1]
                    while low < high:
                        middle = (low + high) // 2
                        if indices[middle] < other:
                            low = middle + 1
                        else:
                            high = middle
                    if low < indptr[i + 1] and indices[low] == other:
                        change -= 4 * couplings[low] * spin * (1 - 2 * bits[other])
        for k in range(rank):
            change += trial[k] * trial[k] - residual[k] * residual[k]
        new_violation = max(new_count - most, fewest - new_count, 0)
        if new_violation > violation or (new_violation == violation and change >= allowances[move]):
            continue
        count, violation = new_count, new_violation
        scores[0] += change
        is_record = violation < scores[1] or (violation == scores[1] and scores[0] < scores[2])
        if is_record:
            scores[1], scores[2] = violation, scores[0]
        elif at_record:
            for i in range(size):
                best[i] = bits[i]
        at_record = is_record
        for k in range(rank):
            residual[k] = trial[k]
        for a in range(first, last):
            i = flips[a]
            bits[i] = 1 - bits[i]
            if rank == 0:
                for entry in range(indptr[i], indptr[i + 1]):
                    local[indices[entry]] += 2 * (1 - 2 * bits[i]) * couplings[entry]
    if at_record:
        for i in range(size):
            best[i] = bits[i]
