"""The means of many Pauli strings in one statevector.

A string flips the bits x of an index, and signs it by the parity of its bits z. So its mean is i^(number of
Ys) times the sum over k of conj(a[k ^ x]) a[k] (-1)^(k . z). Strings with one x share those products. With
the amplitudes as a square table, the signs are a row's times a column's, and the sums are matrix products.
"""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pytest_qomino._core.progress import progress

_STRINGS_AT_ONCE = 256
_SIGNS = np.array([1, -1], dtype=complex)


class _String(NamedTuple):
    x: int
    z: int
    factor: complex
    place: int


def pauli_means(
    amplitudes: np.ndarray, bit_of: Mapping[int, int], strings: Sequence[Mapping[int, str]]
) -> list[float]:
    """Return <state|P|state> for each string. `bit_of` has each wire's bit in an index; other wires are 0."""
    table = amplitudes.reshape(2 ** (len(bit_of) // 2), -1)
    num_columns = table.shape[1]
    rows, columns = np.arange(len(table)), np.arange(num_columns)
    masked = [_masked(string, bit_of, place) for place, string in enumerate(strings)]
    masked.sort(key=lambda string: string.x)
    means = np.zeros(len(strings))
    for start in range(0, len(masked), _STRINGS_AT_ONCE):
        xs, zs, factors, places = zip(*masked[start : start + _STRINGS_AT_ONCE], strict=True)
        row_zs, column_zs = np.divmod(zs, num_columns)
        row_signs = _signs(row_zs, rows)
        sums, done = np.empty((len(xs), num_columns), dtype=complex), 0
        for x, alike in itertools.groupby(xs):
            progress(start + done, len(masked), "terms of the observable")
            row_x, column_x = divmod(x, num_columns)
            products = table.take(rows ^ row_x, axis=0)
            if column_x:
                products = products.take(columns ^ column_x, axis=1)
            np.conjugate(products, out=products)
            products *= table
            end = done + len(list(alike))
            sums[done:end] = row_signs[done:end].dot(products)
            done = end
        means[list(places)] = ((sums * _signs(column_zs, columns)).sum(axis=1) * factors).real
    return [float(mean) for mean in means]


def _masked(string: Mapping[int, str], bit_of: Mapping[int, int], place: int) -> _String:
    x = z = 0
    for wire, letter in string.items():
        bit = bit_of.get(wire, 0)
        if letter != "X":
            z |= bit
        if letter != "Z":
            if not bit:  # It takes a wire that is 0 to 1.
                return _String(0, 0, 0, place)
            x |= bit
    return _String(x, z, 1j ** ((x & z).bit_count() % 4), place)


def _signs(masks: np.ndarray, indices: np.ndarray) -> np.ndarray:
    return _SIGNS.take(np.bitwise_count(masks[:, None] & indices) & 1)
