"""Pair the places of two things by numbers that no reordering changes."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

_MAX_PLACES_FOR_PAIRS = 128
_MAX_STEPS = 2000
_MAX_MATCHES = 3

Pairs = Callable[[], tuple[np.ndarray, np.ndarray]]
"""Gives numbers for each two places, wanted and actual, in arrays of the shape (places, places, numbers)."""


def matches(wanted: np.ndarray, actual: np.ndarray, pairs: Pairs, tolerance: float) -> Iterator[list[int]]:
    """Yield lists with the row of `actual` that fits each row of `wanted`. It may have more rows.

    Rows stay in place where they can. Only if rows are alike is `pairs` asked to tell them apart.
    """
    gaps = np.array([np.abs(actual - row).max(axis=1) for row in wanted])
    fits = gaps <= tolerance
    if (nearest := _nearest(gaps, fits)) is None:
        return
    yield nearest
    if fits.sum() > len(wanted) and len(actual) <= _MAX_PLACES_FOR_PAIRS:
        yield from itertools.islice(_by_pairs(fits, *pairs(), tolerance), _MAX_MATCHES)


def _nearest(gaps: np.ndarray, fits: np.ndarray) -> list[int] | None:
    rows = range(len(gaps))
    found = {row: row for row in rows if fits[row, row] and gaps[row, row] <= gaps[row].min() + 1e-9}
    left = np.where(fits, gaps, np.inf)
    left[:, list(found)] = np.inf
    for row in rows:
        if row not in found:
            found[row] = int(left[row].argmin())
            if left[row, found[row]] == np.inf:
                return None
            left[:, found[row]] = np.inf
    return [found[row] for row in rows]


def _by_pairs(
    fits: np.ndarray, wanted: np.ndarray, actual: np.ndarray, tolerance: float
) -> Iterator[list[int]]:
    """Place the row with the fewest choices, strike out what that rules out, and go on."""
    steps = itertools.count()

    def extended(fits: np.ndarray, open_rows: list[int]) -> Iterator[list[int]]:
        if not open_rows:
            yield fits.argmax(axis=1).tolist()
            return
        choices = fits.sum(axis=1)
        row = min(open_rows, key=choices.__getitem__)
        for column in sorted(np.flatnonzero(fits[row]).tolist(), key=lambda column: column != row):
            if next(steps) > _MAX_STEPS:
                return
            rest = fits & (np.abs(wanted[row][:, None] - actual[column][None]).max(axis=2) <= tolerance)
            rest[row], rest[:, column] = False, False
            rest[row, column] = True
            yield from extended(rest, [other for other in open_rows if other != row])

    # A place can only be one that has the same numbers with all the others, in some order.
    if wanted.shape == actual.shape:
        mine, theirs = np.sort(wanted, axis=1), np.sort(actual, axis=1)
        fits = fits & np.array([np.abs(theirs - row).max(axis=(1, 2)) <= tolerance for row in mine])
    return extended(fits, list(range(len(wanted))))
