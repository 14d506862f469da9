"""Many basis states through one circuit at once, keeping only the amplitudes that are not zero."""

from collections.abc import Sequence

import numpy as np

from pytest_qomino._exact.simulator import Unfit
from pytest_qomino._exact.steps import Gate, GateSequence

MAX_WIRES = 63
MAX_TERMS = 2**20


class SparseRows:
    """One state for each row of a truth table, as parallel arrays of row, basis state and amplitude."""

    def __init__(self, values: Sequence[int], inputs: Sequence[int], wires: Sequence[int]) -> None:
        if len(wires) > MAX_WIRES:
            raise Unfit(f"sparse states hold at most {MAX_WIRES} qubits")
        self._place = {wire: place for place, wire in enumerate(wires)}
        self._num_rows = len(values)
        self._rows = np.arange(len(values))
        self._states = self._spread(np.array(values, dtype=np.int64), inputs)
        self._amplitudes = np.ones(len(values), dtype=complex)

    def run(self, sequence: GateSequence) -> None:
        """Apply gates to every row."""
        for gate in sequence.gates:
            self._apply(gate)

    def probabilities(self, values: Sequence[int], outputs: Sequence[int]) -> np.ndarray:
        """Return, for each row, the probability that `outputs` read its entry in `values`."""
        hit = self._gather(outputs) == np.array(values, dtype=np.int64)[self._rows]
        return np.bincount(self._rows, hit * np.abs(self._amplitudes) ** 2, minlength=self._num_rows)

    def _apply(self, gate: Gate) -> None:
        matrix, wires, controls = gate
        if controls:
            active = self._gather(controls) == 2 ** len(controls) - 1
            self._states = self._states ^ self._spread(active.astype(np.int64), wires)
            return
        column = self._gather(wires)
        rest = self._states ^ self._spread(column, wires)
        if np.count_nonzero(np.abs(matrix) > 1e-15) == len(matrix):  # A permutation, with phases.
            image = np.abs(matrix).argmax(axis=0)[column]
            self._states = rest | self._spread(image, wires)
            self._amplitudes = self._amplitudes * matrix[image, column]
            return
        order = np.lexsort((rest, self._rows))
        rows, rest = self._rows[order], rest[order]
        starts = np.concatenate([[True], (rows[1:] != rows[:-1]) | (rest[1:] != rest[:-1])])
        group = np.cumsum(starts) - 1
        if (group[-1] + 1) * len(matrix) > 2 * MAX_TERMS:
            raise Unfit(f"the rows hold over {MAX_TERMS:,} amplitudes")
        table = np.zeros((group[-1] + 1, len(matrix)), dtype=complex)
        table[group, column[order]] = self._amplitudes[order]
        table = table @ matrix.T
        group, image = np.nonzero(np.abs(table) > 1e-12)
        self._rows, self._amplitudes = rows[starts][group], table[group, image]
        self._states = rest[starts][group] | self._spread(image, wires)

    def _gather(self, wires: Sequence[int]) -> np.ndarray:
        bits = [(self._states >> self._place[wire] & 1) << index for index, wire in enumerate(wires)]
        return np.bitwise_or.reduce(bits)

    def _spread(self, values: np.ndarray, wires: Sequence[int]) -> np.ndarray:
        return np.bitwise_or.reduce(
            [(values >> index & 1) << self._place[w] for index, w in enumerate(wires)]
        )
