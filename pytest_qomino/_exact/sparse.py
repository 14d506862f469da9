"""Many basis states through one circuit at once, keeping only the amplitudes that are not zero."""

from collections.abc import Sequence

import numpy as np

from pytest_qomino._core.errors import OverBudget, Unfit
from pytest_qomino._core.limits import MAX_SPARSE_AMPLITUDES
from pytest_qomino._core.progress import progress
from pytest_qomino._exact.steps import Gate, GateSequence

_WORD_BITS = 63
_WORDS_IN_AN_AMPLITUDE = 4  # Longer basis states leave room for fewer amplitudes.


class SparseRows:
    """One state for each row of a truth table, as parallel arrays of row, basis state and amplitude.

    A basis state takes one entry in each of several `_words`, so there may be any number of wires.
    """

    def __init__(
        self, values: Sequence[int], inputs: Sequence[int], wires: Sequence[int], allowed: float = np.inf
    ) -> None:
        """Start with each of `values` on the wires `inputs`. Over `allowed` amplitudes are `OverBudget`."""
        self._place = {wire: divmod(place, _WORD_BITS) for place, wire in enumerate(wires)}
        num_words = 1 + len(wires) // _WORD_BITS
        self._limit = MAX_SPARSE_AMPLITUDES // max(1, num_words // _WORDS_IN_AN_AMPLITUDE)
        self._allowed, self._num_rows = allowed, len(values)
        self._rows = np.arange(len(values))
        self._amplitudes = np.ones(len(values), dtype=complex)
        self._words = np.zeros((num_words, len(values)), dtype=np.int64)
        for wire, bits in zip(inputs, _bits_of(values, len(inputs)), strict=True):
            self._flip(bits.astype(np.int64), (wire,))

    def run(self, sequence: GateSequence) -> None:
        """Apply gates to every row."""
        for done, gate in enumerate(sequence.gates):
            progress(done, len(sequence.gates), "gates on the rows of the table")
            self._apply(gate)

    def probabilities(self, values: Sequence[int], outputs: Sequence[int]) -> np.ndarray:
        """Return, for each row, the probability that `outputs` read its entry in `values`."""
        is_hit = np.ones(len(self._rows), dtype=bool)
        for wire, bits in zip(outputs, _bits_of(values, len(outputs)), strict=True):
            is_hit &= self._bit(wire) == bits[self._rows]
        return np.bincount(self._rows, is_hit * np.abs(self._amplitudes) ** 2, minlength=self._num_rows)

    def _apply(self, gate: Gate) -> None:
        matrix, wires, controls = gate
        if controls:
            self._flip(np.bitwise_and.reduce([self._bit(wire) for wire in controls]), wires)
            return
        columns = np.bitwise_or.reduce([self._bit(wire) << index for index, wire in enumerate(wires)])
        if np.count_nonzero(np.abs(matrix) > 1e-15) == len(matrix):  # A permutation, with phases.
            images = np.abs(matrix).argmax(axis=0)[columns]
            self._flip(columns ^ images, wires)
            self._amplitudes = self._amplitudes * matrix[images, columns]
        else:
            self._mix(matrix, wires, columns)

    def _mix(self, matrix: np.ndarray, wires: Sequence[int], columns: np.ndarray) -> None:
        """Apply `matrix` to each group of amplitudes that differ only on `wires`."""
        self._flip(columns, wires)
        order = np.lexsort((*self._words, self._rows))
        rows, words = self._rows[order], self._words[:, order]
        is_first = np.ones(len(rows), dtype=bool)
        is_first[1:] = (rows[1:] != rows[:-1]) | (words[:, 1:] != words[:, :-1]).any(axis=0)
        firsts = np.flatnonzero(is_first)
        size = len(firsts) * len(matrix)
        if size > 2 * self._limit:
            raise Unfit(f"the rows hold over {self._limit:,} amplitudes")
        if size > self._allowed:
            raise OverBudget("the rows hold too many amplitudes")
        table = np.zeros((len(firsts), len(matrix)), dtype=complex)
        table[np.cumsum(is_first) - 1, columns[order]] = self._amplitudes[order]
        table = table @ matrix.T
        groups, images = np.nonzero(np.abs(table) > 1e-12)
        self._amplitudes = table[groups, images]
        self._rows, self._words = rows[firsts[groups]], words.take(firsts[groups], axis=1)
        self._flip(images, wires)

    def _bit(self, wire: int) -> np.ndarray:
        word, shift = self._place[wire]
        return self._words[word] >> shift & 1

    def _flip(self, values: np.ndarray, wires: Sequence[int]) -> None:
        """Flip `wires[i]` wherever bit i of `values` is 1."""
        for index, wire in enumerate(wires):
            word, shift = self._place[wire]
            self._words[word] ^= (values >> index & 1) << shift


def _bits_of(values: Sequence[int], width: int) -> np.ndarray:
    """Return a row for each bit, the lowest first, and a column for each value."""
    packed = b"".join([int(value).to_bytes(1 + width // 8, "little") for value in values])
    table = np.frombuffer(packed, dtype=np.uint8).reshape(len(values), -1)
    return np.unpackbits(table, axis=1, count=width, bitorder="little").T
