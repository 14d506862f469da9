"""The statevector simulator."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import numpy as np

from pytest_qomino._core.errors import Unfit, UsageError
from pytest_qomino._core.limits import MAX_BRANCHES, MAX_STATEVECTOR_WIRES, MAX_STATEVECTOR_WORK, NARROW_WIRES
from pytest_qomino._core.progress import progress
from pytest_qomino._exact.simulator import NEGLIGIBLE, Simulator
from pytest_qomino._exact.steps import Gate, GateSequence

_FUSE_FROM_WIRES = 15
_FUSED_WIRES = 5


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
        vectors = np.array([state.rows(wires)[:, 0] for state in states])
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
        wires = {wire for gate in sequence.gates for wire in gate.wires}.union(self._axes)
        is_wide = len(wires) >= _FUSE_FROM_WIRES
        gates = list(_fused(sequence)) if is_wide else _with_runs_merged(sequence.gates)
        for done, (matrix, targets, controls) in enumerate(gates):
            if is_wide:
                progress(done, len(gates), f"steps of a {len(wires)}-qubit statevector")
            rows, axes = self._rows(targets + controls)
            if controls:
                rows = rows.copy()
                rows[-2:] = matrix @ rows[-2:]
            else:
                rows = matrix @ rows
            self._store(rows, axes)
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
        rows, axes = self._rows(wires)
        self._store(vector.conj() @ rows, axes[len(wires) :])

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
        if any(letter != "Z" and wire not in self._axes for wire, letter in paulis.items()):
            return 0.0
        # X and Y exchange the halves of their axis, Z and Y negate the second, and Y = -i Z X.
        letters = [paulis.get(wire, "I") for wire in self._axes]
        halves = tuple([slice(None, None, -1 if letter in "XY" else 1) for letter in letters])
        products = self._tensor.conj() * self._tensor[halves]
        for axis in reversed(range(len(letters))):
            if letters[axis] in "YZ":
                before = (slice(None),) * axis
                products = products[*before, 0] - products[*before, 1]
        return float(((-1j) ** (letters.count("Y") % 4) * products.sum()).real)

    def rows(self, wires: Sequence[int]) -> np.ndarray:
        rest = [wire for wire in self.wires if wire not in wires]
        return self._rows([*rest, *wires])[0].reshape(2 ** len(wires), -1)

    def _rows(self, wires: Sequence[int]) -> tuple[np.ndarray, list[int]]:
        tensor, axes = self._tensor, self._axes
        if fresh := [wire for wire in wires if wire not in axes]:
            _refuse_past_limit(len(fresh) + len(axes))
            tensor = np.zeros((2,) * len(fresh) + tensor.shape, dtype=complex)
            tensor[(0,) * len(fresh)] = self._tensor
            axes = fresh + axes
        order = [*reversed(wires), *[wire for wire in axes if wire not in wires]]
        return tensor.transpose([axes.index(wire) for wire in order]).reshape(2 ** len(wires), -1), order

    def _store(self, amplitudes: np.ndarray, axes: list[int]) -> None:
        self._tensor, self._axes = amplitudes.reshape((2,) * len(axes)), axes


def matrix_of(sequence: GateSequence, wires: Sequence[int]) -> np.ndarray:
    """Return the matrix of gates that act on `wires` alone."""
    identity = np.eye(2 ** len(wires), dtype=complex)
    state = Dense.from_columns(identity, wires)
    state.run(sequence)
    return state.rows([*column_wires(identity), *wires]).reshape(identity.shape)


def column_wires(columns: np.ndarray) -> list[int]:
    """Return the wires that number the columns. They are negative, so that no circuit has them."""
    return [-1 - index for index in range(int(columns.shape[1]).bit_length() - 1)]


def gate_cost(num_wires: int) -> float:
    """Return about how many microseconds a gate takes. Wide statevectors gain by fusing gates."""
    if num_wires < _FUSE_FROM_WIRES:
        return 12 + 0.004 * 2**num_wires
    return 45 + 0.002 * 2 ** min(num_wires, 64)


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


def _with_runs_merged(gates: list[Gate]) -> list[Gate]:
    """Multiply one-qubit gates that follow each other. That takes a tenth of the time of applying one."""
    merged: list[Gate] = []
    open_runs: dict[int, int] = {}  # By wire, the index in `merged` of a one-qubit gate that is its last.
    for gate in gates:
        matrix, wires, controls = gate
        if len(wires) != 1 or controls:
            for wire in wires + controls:
                open_runs.pop(wire, None)
            merged.append(gate)
        elif (index := open_runs.get(wires[0])) is not None:
            merged[index] = Gate(matrix.dot(merged[index].matrix), wires)
        else:
            open_runs[wires[0]] = len(merged)
            merged.append(gate)
    return merged


def _fused(sequence: GateSequence) -> Iterator[Gate]:
    """Merge neighbouring gates, since a pass over a large state costs about the same for any small matrix."""
    waiting = sequence.gates
    while waiting:
        wires: set[int] = set()
        blocked: set[int] = set()
        taken: list[Gate] = []
        left: list[Gate] = []
        for gate in waiting[:200]:
            on = {*gate.wires, *gate.controls}
            if on & blocked or (taken and len(wires | on) > _FUSED_WIRES):
                blocked |= on
                left.append(gate)
            else:
                wires |= on
                taken.append(gate)
        waiting = left + waiting[200:]
        yield (
            taken[0]
            if len(taken) == 1
            else Gate(matrix_of(GateSequence(taken), sorted(wires)), tuple(sorted(wires)))
        )
