"""Compare amplitudes, or the entries of a matrix, one by one.

A fidelity is 1 less the square of an error, so rounding hides any error below 1e-8 in it. A difference of
amplitudes shows 1e-14.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pytest_qomino._exact.simulator import Simulator

_DUST = 1e-14  # The norm of a column that only rounding has filled.


class Gap(NamedTuple):
    """The largest difference, the index at which it is, and the two values there."""

    size: float
    place: int
    expected: complex
    got: complex


def table_of(states: Sequence[Simulator], wires: Sequence[int]) -> np.ndarray:
    """Return a row for each value of `wires`, and a column for each branch and each value of the rest.

    Empty columns are left out, except the first, in which the rest are zeros.
    """
    tables = [state.rows(wires) for state in states]
    table = tables[0] if len(tables) == 1 else np.hstack(tables)
    if table.shape[1] == 1:
        return table
    kept = np.linalg.norm(table, axis=0) > _DUST
    kept[0] = True
    return table[:, kept]


def aligned(table: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Return the unit row w for which `expected` times w is nearest to `table`. Of one column, a phase."""
    overlap = expected.conj() @ table
    if (norm := np.linalg.norm(overlap)) < _DUST * np.linalg.norm(expected) or not norm:
        return np.eye(1, table.shape[1], int(np.linalg.norm(table, axis=0).argmax()))[0]
    return overlap / norm


def largest_gap(table: np.ndarray, expected: np.ndarray, *, aligns: bool) -> Gap:
    """Compare each row of `table` with its entry of `expected`.

    What lies in other columns than the aligned one is entangled with the rest, and counts as a difference.
    Unless it `aligns` them, the global phase counts, and the rest must be zeros.
    """
    rest = aligned(table, expected) if aligns else np.eye(1, table.shape[1])[0]
    sizes = np.linalg.norm(table - np.outer(expected, rest), axis=1)
    place = int(sizes.argmax())
    return Gap(float(sizes[place]), place, complex(expected[place]), complex(table[place] @ rest.conj()))


def error_matrix(table: np.ndarray, expected: np.ndarray, size: int, *, aligns: bool = True) -> np.ndarray:
    """Return the difference of two flattened matrices, with a column for each of their `size` inputs."""
    rest = aligned(table, expected) if aligns else np.eye(1, table.shape[1])[0]
    return (table - np.outer(expected, rest)).T.reshape(-1, size)


def least_fidelity(table: np.ndarray, expected: np.ndarray, size: int) -> float:
    """Return a bound on the fidelity of two flattened isometries on their worst input."""
    error = error_matrix(table, expected, size)
    rough = float(np.linalg.norm(error))
    return max(0.0, 1 - (rough if rough < 1e-6 else float(np.linalg.norm(error, 2))) ** 2)


def largest_entry_gap(got: np.ndarray, expected: np.ndarray) -> Gap:
    """Compare two arrays that have no global phase. The place is an index into the flattened array."""
    sizes = np.abs(got - expected).ravel()
    place = int(sizes.argmax())
    return Gap(float(sizes[place]), place, complex(expected.flat[place]), complex(got.flat[place]))


def factor_of(density: np.ndarray) -> np.ndarray:
    """Return a table T, with no empty column, such that `density` is T times its adjoint."""
    values, vectors = np.linalg.eigh(density)
    kept = values > 1e-15 * values[-1] * math.sqrt(len(values))
    return vectors[:, kept] * np.sqrt(values[kept])


def narrowest(table: np.ndarray) -> np.ndarray:
    """Return a table of the same mixture with no more columns than rows."""
    return table if table.shape[1] <= len(table) else np.transpose(np.linalg.qr(table.T, mode="r"))


def mixed_fidelity(first: np.ndarray, second: np.ndarray) -> float:
    """Return Uhlmann's fidelity of the mixtures in two tables."""
    return min(1.0, float(np.linalg.svd(first.conj().T @ second, compute_uv=False).sum()) ** 2)
