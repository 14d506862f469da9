"""Observables as sums of shared Pauli strings, and their means and variances from counts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from qiskit.quantum_info import SparseObservable

from pytest_qomino._core.errors import LimitError
from pytest_qomino._core.limits import MAX_PAULI_TERMS
from pytest_qomino._devices.experiment import Counts, rows_of
from pytest_qomino._exact.clifford.notation import by_axes

_ENTRIES_AT_A_TIME = 2**22
_PAULI_LETTERS = frozenset("XYZ")


class StringGroup(NamedTuple):
    """The `strings`, by index, that one choice of `axes` measures together."""

    axes: dict[int, str]
    strings: list[int]


class Sums:
    """Several observables: observable `rows[i]` has the string `columns[i]` with `coefficients[i]`.

    Attributes:
        strings: Every Pauli string but the identity, as letters by wire.
        constants: Each observable's coefficient of the identity.
    """

    def __init__(self, observables: Sequence[SparseObservable]) -> None:
        self.constants = np.zeros(len(observables))
        index_of: dict[tuple[str, tuple[int, ...]], int] = {}
        rows, columns, coefficients = [], [], []
        for row, observable in enumerate(observables):
            for letters, wires, coefficient in _pauli_terms(observable):
                if not letters:
                    self.constants[row] += coefficient.real
                    continue
                rows.append(row)
                columns.append(index_of.setdefault((letters, tuple(wires)), len(index_of)))
                coefficients.append(coefficient.real)
        self.strings = [dict(zip(wires, letters, strict=True)) for letters, wires in index_of]
        self.rows, self.columns = np.array(rows, np.intp), np.array(columns, np.intp)
        self.coefficients = np.array(coefficients, float)

    @cached_property
    def wires(self) -> tuple[int, ...]:
        return tuple(sorted(set().union(*self.strings)))

    @cached_property
    def groups(self) -> list[StringGroup]:
        """Few choices of axes. Each measures all the wires, so that one sampler serves them all."""
        groups = by_axes(sorted(enumerate(self.strings), key=lambda pair: -len(pair[1])))
        return [StringGroup({wire: axes.get(wire, "Z") for wire in self.wires}, own) for axes, own in groups]

    @cached_property
    def lone_groups(self) -> list[StringGroup]:
        """Each string by itself, so that its light cone is all that must be simulated."""
        return [StringGroup(dict(string), [index]) for index, string in enumerate(self.strings)]

    def totals(self, means: Sequence[float]) -> np.ndarray:
        """Return each observable's mean, from that of each string."""
        parts = self.coefficients * np.array(means, float)[self.columns]
        return self.constants + np.bincount(self.rows, parts, len(self.constants))

    def share_of(self, group: StringGroup) -> tuple[np.ndarray, np.ndarray]:
        """Return the observables that have some of its strings, and their coefficients of each."""
        place_of = np.full(len(self.strings), -1)
        place_of[group.strings] = range(len(group.strings))
        entries = np.flatnonzero(place_of[self.columns] >= 0)
        observables, rows = np.unique(self.rows[entries], return_inverse=True)
        table = np.zeros((len(observables), len(group.strings)))
        np.add.at(table, (rows, place_of[self.columns[entries]]), self.coefficients[entries])
        return observables, table


@dataclass(frozen=True)
class GroupMeans:
    """What one group adds to the means of some `observables`, and to the variances of those means."""

    observables: np.ndarray
    means: np.ndarray
    variances: np.ndarray


def part_from(counts: Counts, group: StringGroup, sums: Sums) -> GroupMeans:
    """Add up each observable's terms shot by shot, so that its variance holds their covariances too."""
    observables, coefficients = sums.share_of(group)
    supports = np.array([[wire in sums.strings[i] for i in group.strings] for wire in group.axes], np.float32)
    bits, repeats = rows_of(list(counts), len(group.axes)), np.fromiter(counts.values(), float, len(counts))

    def values_in(rows: np.ndarray) -> np.ndarray:
        parities = (rows @ supports).astype(np.int32) & 1
        return (1.0 - 2.0 * parities) @ coefficients.T

    first = values_in(bits[0])  # The others count from it, or rounding would swamp a small variance.
    totals, squares = np.zeros(len(observables)), np.zeros(len(observables))
    size = max(1, _ENTRIES_AT_A_TIME // max(coefficients.shape))
    for start in range(0, len(bits), size):
        values = values_in(bits[start : start + size]) - first
        totals += repeats[start : start + size] @ values
        squares += repeats[start : start + size] @ values**2
    shots = counts.total()
    if shots == 1:  # One shot shows no scatter, so take the most that there can be.
        variances = np.abs(coefficients).sum(axis=1) ** 2
    else:
        variances = np.maximum(0.0, squares - totals**2 / shots) / (shots - 1) / shots
    return GroupMeans(observables, first + totals / shots, variances)


def _pauli_terms(observable: SparseObservable) -> list[tuple[str, list[int], complex]]:
    terms = observable.to_sparse_list()
    if all(_PAULI_LETTERS.issuperset(letters) for letters, _, _ in terms):
        return terms
    count = sum(2 ** sum(letter not in _PAULI_LETTERS for letter in letters) for letters, _, _ in terms)
    if count > MAX_PAULI_TERMS:
        raise LimitError(
            f"The observable's projectors make {count:,} Pauli terms; the limit is {MAX_PAULI_TERMS:,}. Count"
            " the outcomes with a Sampler instead."
        )
    return observable.as_paulis().to_sparse_list()
