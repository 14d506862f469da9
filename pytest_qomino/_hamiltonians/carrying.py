"""Carry an observable O through gates: G O G† going forward, and G† O G going back."""

import copy
import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Self

import numpy as np

from pytest_qomino._circuits.gates import PAULIS
from pytest_qomino._core.errors import Unfit
from pytest_qomino._core.limits import MAX_CARRIED_GATE_QUBITS, MAX_CARRIED_TERMS
from pytest_qomino._equivalence.fusion import fuse
from pytest_qomino._exact.clifford.notation import LETTERS
from pytest_qomino._exact.steps import Gate, without_controls
from pytest_qomino._hamiltonians.sums import Pauli, PauliSum, bits_on, one_norm, rotate, two_norm

_ROUNDED_ZERO = 2e-15  # In a product of unitary matrices.
_GATE_COST, _LOOK_COST, _CHANGE_COST = 30, 0.05, 0.5  # Microseconds: for a gate, each term, each new term.

Images = list[tuple[Pauli, float]]


class Transfer:
    """What one gate makes of the Pauli strings on its wires. Each is worked out when it is first met."""

    def __init__(self, gate: Gate) -> None:
        if len(gate.wires) > MAX_CARRIED_GATE_QUBITS:
            raise Unfit(f"it has a gate that is given as a matrix on over {MAX_CARRIED_GATE_QUBITS} qubits")
        self.gate, self.mask = gate, bits_on(gate.wires)
        self._images: dict[Pauli, Images] = {}

    def inverse(self) -> "Transfer":
        return Transfer(Gate(self.gate.matrix.conj().T, self.gate.wires))

    def images(self, pauli: Pauli) -> Images:
        """Return the terms of G P G†, for a string P on the gate's wires alone."""
        if pauli not in self._images:
            matrix, wires = self.gate.matrix, self.gate.wires
            index = sum((pauli >> 2 * wire & 3) << 2 * place for place, wire in enumerate(wires))
            self._images[pauli] = [
                (sum((image >> 2 * place & 3) << 2 * wire for place, wire in enumerate(wires)), weight)
                for image, weight in _local_images(matrix.astype(complex).tobytes(), len(wires), index)
            ]
        return self._images[pauli]


class Carried:
    """An observable on its way, and bounds on all that was dropped from it.

    No unitary changes the norm of what was dropped, so the bounds of each step add up.

    Attributes:
        dropped_norm: The most that the norm of the true sum less `terms` can be.
        dropped_two_norm: The same for `two_norm`, which is far less where many small terms were dropped.
        work: About how many microseconds it has taken.
    """

    def __init__(self, terms: PauliSum, cutoff: float, max_terms: int = MAX_CARRIED_TERMS) -> None:
        self.terms = dict(terms)
        self.dropped_norm = self.dropped_two_norm = self.work = 0.0
        self.cutoff, self.max_terms = cutoff, max_terms

    def copy(self) -> Self:
        other = copy.copy(self)
        other.terms = dict(self.terms)
        return other

    def through(self, transfer: Transfer) -> set[Pauli]:
        """Carry it through one gate. Return the strings whose coefficients may have changed."""
        terms, mask = self.terms, transfer.mask
        touched = [pauli for pauli in terms if pauli & mask]
        self.work += _LOOK_COST * len(terms)
        if not touched:
            return set()
        made: PauliSum = defaultdict(float)
        for pauli in touched:
            coefficient, inside = terms.pop(pauli), pauli & mask
            outside = pauli ^ inside
            for image, weight in transfer.images(inside):
                made[outside | image] += weight * coefficient
        terms.update(made)
        self.work += _GATE_COST + _CHANGE_COST * (len(touched) + len(made))
        self.thin(made)
        return {*touched, *made}

    def rotate(self, pauli: Pauli, angle: float) -> None:
        """Carry it through exp(-i `angle` `pauli`)."""
        changed = rotate(self.terms, pauli, angle)
        self.work += _LOOK_COST * len(self.terms) + 2 * _CHANGE_COST * len(changed)
        self.thin(changed)

    def thin(self, changed: Iterable[Pauli]) -> None:
        """Drop those of `changed` that are under the cutoff. Past the limit, keep the larger half of all."""
        terms, cutoff = self.terms, self.cutoff
        self._drop([pauli for pauli in changed if -cutoff <= terms[pauli] <= cutoff])
        if len(terms) > self.max_terms:  # Terms that are dropped together add up only as squares.
            paulis = list(terms)
            order = np.argsort(np.abs(list(terms.values())), kind="stable")
            self._drop([paulis[index] for index in order[: len(paulis) - self.max_terms // 2].tolist()])
            self.work += _CHANGE_COST * len(paulis)

    def _drop(self, paulis: Sequence[Pauli]) -> None:
        if paulis:
            coefficients = [self.terms.pop(pauli) for pauli in paulis]
            self.dropped_norm += one_norm(coefficients)
            self.dropped_two_norm += two_norm(coefficients)


def plain_gates(gates: Sequence[Gate]) -> Iterator[tuple[int, Gate]]:
    """Yield gates with no `controls` that make up `gates`, each with the index of its origin."""
    for index, gate in enumerate(gates):
        for part in without_controls(gate):
            yield index, part


def fused_transfers(gates: Sequence[Gate]) -> list[Transfer]:
    """Return few transfers that do what `gates` do."""
    stretches = fuse([gate for _, gate in plain_gates(gates)])
    return [Transfer(Gate(stretch.matrix, stretch.wires[::-1])) for stretch in stretches]


@functools.lru_cache(maxsize=4096)
def _local_images(matrix_bytes: bytes, width: int, index: int) -> Images:
    """Return the images of a string, for a gate on the wires 0 to `width` - 1."""
    matrix = np.frombuffer(matrix_bytes, dtype=complex).reshape(2**width, 2**width)
    strings = _string_matrices(width)
    image = matrix @ strings[index] @ matrix.conj().T
    weights = (strings.reshape(len(strings), -1) @ image.T.ravel()).real / len(matrix)
    return [(pauli, weight) for pauli, weight in enumerate(weights.tolist()) if abs(weight) > _ROUNDED_ZERO]


@functools.cache
def _string_matrices(width: int) -> np.ndarray:
    singles = [PAULIS.get(letter, np.eye(2, dtype=complex)) for letter in LETTERS]
    return np.array([functools.reduce(np.kron, one) for one in itertools.product(singles, repeat=width)])
