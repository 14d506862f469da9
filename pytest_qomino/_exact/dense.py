"""The statevector simulator."""

import copy
import functools
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from pytest_qomino._core.errors import Unfit, UsageError
from pytest_qomino._core.limits import MAX_BRANCHES, MAX_STATEVECTOR_WIRES, MAX_STATEVECTOR_WORK, NARROW_WIRES
from pytest_qomino._core.progress import progress
from pytest_qomino._exact.means import pauli_means
from pytest_qomino._exact.merging import in_groups, in_pairs, narrow_first
from pytest_qomino._exact.simulator import NEGLIGIBLE, Simulator
from pytest_qomino._exact.steps import Gate, GateSequence

_GROUP_FROM_WIRES = 14
_GROUP_WIRES = 5
_LONG_RUN = 3
_MAX_MERGING_WORK = 2**30  # Past it, to merge branches takes longer than to run them all.


class Dense(Simulator):
    """A tensor with one axis for each wire that is not known to be 0, in the order last convenient.

    The tensor is never changed in place, so copies share it.
    """

    has_amplitudes = True

    def __init__(self) -> None:
        self._tensor = np.ones((), dtype=complex)
        self._axes: list[int] = []
        self.has_phase = True

    @classmethod
    def from_vector(cls, vector: np.ndarray, wires: Sequence[int], *, has_phase: bool = True) -> Self:
        """Return the state `vector`, which need not be normalised, on `wires`."""
        state = cls()
        state.has_phase = has_phase
        state._store(vector, list(reversed(wires)))
        return state

    @classmethod
    def from_columns(cls, columns: np.ndarray, wires: Sequence[int]) -> Self:
        """Return many states of `wires` at once. The wires `column_wires` hold the number of the column."""
        return cls.from_vector(columns, [*column_wires(columns), *wires])

    @property
    def wires(self) -> list[int]:
        return sorted(self._axes)

    @property
    def max_branches(self) -> int:
        return min(MAX_BRANCHES, 2 ** (MAX_STATEVECTOR_WIRES + 1 - len(self._axes)))

    def work(self, gates: int, wires: int, *, is_repeat: bool) -> int:
        return (gates + wires) * (1 + 2 ** len(self._axes) // 2048)

    @classmethod
    def fewest(cls, states: list[Self]) -> list[Self]:
        if len(states) == 1:
            return states
        wires = sorted({wire for state in states for wire in state.wires})
        if len(states) ** 2 << len(wires) > _MAX_MERGING_WORK and len(states) < 2 ** len(wires):
            return states
        columns = [state.rows(wires)[:, 0] for state in states]
        if len(wires) > NARROW_WIRES and _are_independent(columns):
            return states
        vectors = np.array(columns)
        del columns
        _, values, directions = np.linalg.svd(vectors, full_matrices=False)
        kept = (values[:, None] * directions)[values**2 > NEGLIGIBLE]
        if len(kept) == len(states):
            return states
        # Branches that are one state with one phase keep it. The others lose their global phase.
        phases = np.exp(1j * np.angle(vectors @ directions[0].conj()))
        agree = (
            len(kept) == 1 and np.abs(phases - phases[0]).max() < 1e-6 and all(s.has_phase for s in states)
        )
        return [cls.from_vector(vector * phases[0], wires, has_phase=bool(agree)) for vector in kept]

    def copy(self) -> Self:
        return copy.copy(self)

    def run(self, sequence: GateSequence) -> None:
        gates = in_pairs(sequence)
        width = len(sequence.wires.union(self._axes))
        if width < _GROUP_FROM_WIRES:
            for gate in gates:
                self._apply(gate)
        else:
            _refuse_past_limit(width)
            groups = list(in_groups(narrow_first(gates, self._axes), _GROUP_WIRES))
            for done, (group, wires) in enumerate(groups):
                progress(done, len(groups), f"steps of a {width}-qubit statevector")
                self._apply(group[0] if len(group) == 1 else _product(group, wires))
        if sequence.phase:
            self._tensor = self._tensor * sequence.factor

    def prepare(self, vector: np.ndarray, wires: Sequence[int]) -> None:
        for wire in set(wires) & set(self._axes):
            self.project(np.array([1, 0]), (wire,))
        _refuse_past_limit(len(wires) + len(self._axes))
        self._store(np.multiply.outer(vector, self._tensor), [*reversed(wires), *self._axes])

    def project(self, vector: np.ndarray, wires: Sequence[int]) -> None:
        if len(wires) == 1 and wires[0] not in self._axes:
            self._tensor = self._tensor * vector[0].conjugate()
            return
        rows, others = self._rows(wires)
        self._store(vector.conj() @ rows, others)

    def scale(self, factor: float) -> None:
        self._tensor = self._tensor * factor

    def weight(self) -> float:
        return float(np.vdot(self._tensor, self._tensor).real)

    def zero_amplitude(self) -> complex:
        if not self.has_phase:
            raise UsageError(
                "The circuit's global phase depends on what a measurement or a reset finds. Use"
                " global_phase='ignore'."
            )
        return complex(self._tensor.flat[0])

    def pauli_mean(self, paulis: Mapping[int, str]) -> float:
        return self.pauli_means([paulis])[0]

    def pauli_means(self, strings: Sequence[Mapping[int, str]]) -> list[float]:
        bit_of = {wire: 1 << place for place, wire in enumerate(reversed(self._axes))}
        return pauli_means(self._tensor.ravel(), bit_of, strings)

    def rows(self, wires: Sequence[int]) -> np.ndarray:
        rest = [wire for wire in self.wires if wire not in wires]
        return self._rows([*rest, *wires])[0].reshape(2 ** len(wires), -1)

    def _apply(self, gate: Gate) -> None:
        matrix, wires, controls = gate
        if controls:
            rows, others = self._rows(wires + controls)
            rows = rows.copy()
            rows[-2:] = matrix @ rows[-2:]
            self._store(rows, [*reversed(wires + controls), *others])
            return
        in_use = [wire for wire in wires if wire in self._axes]
        if len(in_use) < len(wires):  # Only the columns count in which the other wires are 0.
            matrix = matrix.take(_columns_with_zeros(tuple([wire in in_use for wire in wires])), axis=1)
        rows, others = _rows_by_axes(self._tensor, self._axes, in_use)
        self._store(matrix.dot(rows), [*reversed(wires), *others])

    def _rows(self, wires: Sequence[int]) -> tuple[np.ndarray, list[int]]:
        """Return a row for each value of `wires`, and the axes that number the columns."""
        tensor, axes = self._tensor, self._axes
        if fresh := [wire for wire in wires if wire not in axes]:
            _refuse_past_limit(len(fresh) + len(axes))
            tensor = np.zeros((2,) * len(fresh) + tensor.shape, dtype=complex)
            tensor[(0,) * len(fresh)] = self._tensor
            axes = fresh + axes
        return _rows_by_axes(tensor, axes, wires)

    def _store(self, amplitudes: np.ndarray, axes: list[int]) -> None:
        self._tensor, self._axes = amplitudes.reshape((2,) * len(axes)), axes


def matrix_of(sequence: GateSequence, wires: Sequence[int]) -> np.ndarray:
    """Return the matrix of gates that act on `wires` alone."""
    identity = np.eye(2 ** len(wires), dtype=complex)
    lowest = min([0, *wires])  # The gates may act on the `column_wires` of another state.
    all_wires = [*(lowest + wire for wire in column_wires(identity)), *wires]
    state = Dense.from_vector(identity, all_wires)
    state.run(sequence)
    return state.rows(all_wires).reshape(identity.shape)


def column_wires(columns: np.ndarray) -> list[int]:
    """Return the wires that number the columns. They are negative, so that no circuit has them."""
    return [-1 - index for index in range(int(columns.shape[1]).bit_length() - 1)]


def gate_cost(num_wires: int) -> float:
    """Return about how many microseconds a gate takes, among others that it can be merged with."""
    return 6 + 0.0015 * 2 ** min(num_wires, 64)


def refuse_too_large(num_gates: int, num_wires: int) -> None:
    """Raise `Unfit` unless a statevector of that width can take so many gates."""
    _refuse_past_limit(num_wires)
    most_gates = MAX_STATEVECTOR_WORK >> num_wires
    if num_wires > NARROW_WIRES and num_gates > most_gates:
        raise Unfit(f"a statevector of {num_wires} qubits takes at most {most_gates:,} gates")


def pure_state(table: np.ndarray) -> np.ndarray | None:
    """Return the state that all columns of a normalised table are multiples of, or None for a mixture."""
    column = table[:, np.linalg.norm(table, axis=0).argmax()]
    column = column / np.linalg.norm(column)
    return column if np.linalg.norm(column.conj() @ table) ** 2 >= 1 - 1e-9 else None


def _refuse_past_limit(num_wires: int) -> None:
    if num_wires > MAX_STATEVECTOR_WIRES:
        raise Unfit(f"a statevector holds at most {MAX_STATEVECTOR_WIRES} qubits")


def _are_independent(vectors: list[np.ndarray]) -> bool:
    """Tell so from their overlaps, if it is plain. Their singular values would take several copies."""
    values = np.linalg.eigvalsh([[np.vdot(first, second) for second in vectors] for first in vectors])
    return bool(values[0] > max(NEGLIGIBLE, 1e-9 * values[-1]))


def _product(gates: list[Gate], wires: Sequence[int]) -> Gate:
    return Gate(matrix_of(GateSequence(gates), wires), tuple(wires))


def _rows_by_axes(tensor: np.ndarray, axes: list[int], wires: Sequence[int]) -> tuple[np.ndarray, list[int]]:
    """As `Dense._rows`, where each of `wires` has an axis."""
    order = _order_of_axes(tuple(map(axes.index, wires)), len(axes))
    return tensor.transpose(order).reshape(1 << len(wires), -1), [axes[at] for at in order[len(wires) :]]


@functools.lru_cache(maxsize=4096)
def _order_of_axes(chosen: tuple[int, ...], num_axes: int) -> tuple[int, ...]:
    """Return the `chosen` axes, the last first, and then the others."""
    others = [axis for axis in range(num_axes) if axis not in chosen]
    return (*reversed(chosen), *(_long_run_last(others) if num_axes >= _GROUP_FROM_WIRES else others))


@functools.lru_cache(maxsize=256)
def _columns_with_zeros(is_free: tuple[bool, ...]) -> np.ndarray:
    """Return the indices in which each bit that is not free is 0. The first is the lowest."""
    fixed = sum(1 << bit for bit, free in enumerate(is_free) if not free)
    return np.flatnonzero(np.arange(1 << len(is_free)) & fixed == 0)


def _long_run_last(axes: list[int]) -> list[int]:
    """NumPy copies a run of neighbouring axes in one loop if it comes last, and short loops are slow."""
    runs: list[list[int]] = []
    for axis in axes:
        if runs and runs[-1][-1] == axis - 1:
            runs[-1].append(axis)
        else:
            runs.append([axis])
    if not runs or len(runs[-1]) >= _LONG_RUN:
        return axes
    return [axis for run in sorted(runs, key=len) for axis in run]
