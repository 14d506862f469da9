"""The matrix product state simulator, for wide circuits with little entanglement.

It never truncates: where a bond would pass the limit it gives up at once. Aer's would carry on, either with
a wrong state or with unbounded time.
"""

import copy
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Self

import numpy as np

from pytest_qomino._circuits.gates import PAULIS
from pytest_qomino._core.errors import OverBudget, Unfit
from pytest_qomino._core.limits import MAX_BOND
from pytest_qomino._core.progress import progress
from pytest_qomino._exact.merging import in_pairs
from pytest_qomino._exact.simulator import Simulator
from pytest_qomino._exact.steps import GateSequence, Step, without_controls

_MAX_ENTRIES = 2**24
_NEGLIGIBLE = 1e-11  # Of a singular value, relative to the largest; its square is far below rounding.


class MatrixProduct(Simulator):
    """One tensor (left bond, bit, right bond) for each wire. All but the centre are isometries."""

    def __init__(self, wires: Sequence[int], max_bond: int = MAX_BOND) -> None:
        self._max_bond = max_bond
        self._order = sorted(wires)
        self._sites = [np.array([1, 0], dtype=complex).reshape(1, 2, 1) for _ in wires]
        self._centre = 0

    @property
    def largest_bond(self) -> int:
        return max(len(site) for site in self._sites)

    def copy(self) -> Self:
        other = copy.copy(self)
        other._order, other._sites = self._order.copy(), self._sites.copy()
        return other

    def run(self, sequence: GateSequence) -> None:
        gates = in_pairs(sequence)
        for done, whole in enumerate(gates):
            progress(done, len(gates), "gates of a matrix product state")
            for matrix, wires, _ in without_controls(whole):
                if len(wires) == 1:  # A unitary on one site leaves it an isometry.
                    site = self._order.index(wires[0])
                    self._sites[site] = matrix @ self._sites[site]
                else:
                    self._transform(wires, matrix.__matmul__)
        self._sites[self._centre] = self._sites[self._centre] * sequence.factor

    def prepare(self, vector: np.ndarray, wires: Sequence[int]) -> None:
        self._transform(wires, lambda rows: np.outer(vector, rows[0]))

    def project(self, vector: np.ndarray, wires: Sequence[int]) -> None:
        def onto_zeros(rows: np.ndarray) -> np.ndarray:
            projected = np.zeros_like(rows)
            projected[0] = vector.conj() @ rows
            return projected

        self._transform(wires, onto_zeros)

    def scale(self, factor: float) -> None:
        self._sites[self._centre] = self._sites[self._centre] * factor

    def weight(self) -> float:
        return float(np.vdot(self._sites[self._centre], self._sites[self._centre]).real)

    def zero_amplitude(self) -> complex:
        product = np.ones((1, 1))
        for site in self._sites:
            product = product @ site[:, 0, :]
        return complex(product[0, 0])

    def pauli_mean(self, paulis: Mapping[int, str]) -> float:
        if not paulis:
            return self.weight()
        letters = {self._order.index(wire): letter for wire, letter in paulis.items()}
        first, last = min(letters), max(letters)
        self._move_centre(min(max(self._centre, first), last))  # The sites on either side then cancel.
        overlap = np.eye(len(self._sites[first]))
        for index in range(first, last + 1):
            bra = self._sites[index]
            ket = PAULIS[letters[index]] @ bra if index in letters else bra
            ket = overlap.dot(ket.reshape(len(ket), -1)).reshape(-1, ket.shape[2])
            overlap = bra.reshape(ket.shape).conj().T.dot(ket)
        return float(overlap.trace().real)

    def pauli_means(self, strings: Sequence[Mapping[int, str]]) -> list[float]:
        """In the order of their sites, so that the centre crosses the state once."""
        site_of = {wire: site for site, wire in enumerate(self._order)}
        starts = [min(map(site_of.__getitem__, string), default=0) for string in strings]
        means = [0.0] * len(strings)
        for index in sorted(range(len(strings)), key=starts.__getitem__):
            means[index] = self.pauli_mean(strings[index])
        return means

    def _transform(self, wires: Sequence[int], change: Callable[[np.ndarray], np.ndarray]) -> None:
        """Bring `wires` together, where they then stay, and replace their rows of amplitudes."""
        positions = sorted(self._order.index(wire) for wire in wires)
        start = positions[0]
        for offset, position in enumerate(positions):
            for site in range(position, start + offset, -1):
                self._split(site - 1, self._merge(site - 1, 2).transpose(0, 2, 1, 3))
                self._order[site - 1], self._order[site] = self._order[site], self._order[site - 1]
        block = self._merge(start, len(wires))
        axes = [self._order.index(wire) - start + 1 for wire in reversed(wires)] + [0, len(wires) + 1]
        moved = block.transpose(axes)
        changed = change(moved.reshape(2 ** len(wires), -1)).reshape(moved.shape)
        self._split(start, changed.transpose([axes.index(axis) for axis in range(len(axes))]))

    def _merge(self, start: int, count: int) -> np.ndarray:
        self._move_centre(min(max(self._centre, start), start + count - 1))
        if self._sites[start].shape[0] * 2**count * self._sites[start + count - 1].shape[2] > _MAX_ENTRIES:
            raise Unfit(f"a block of {count} qubits is too large for a matrix product state")
        block = self._sites[start]
        for site in self._sites[start + 1 : start + count]:
            product = block.reshape(-1, site.shape[0]) @ site.reshape(site.shape[0], -1)
            block = product.reshape(*block.shape[:-1], *site.shape[1:])
        return block

    def _split(self, start: int, block: np.ndarray) -> None:
        for site in range(start + block.ndim - 3, start, -1):
            left, values, right = _svd(block.reshape(-1, 2 * block.shape[-1]))
            bond = max(1, int(np.count_nonzero(values > _NEGLIGIBLE * values[0])))
            if bond > self._max_bond:
                refusal = OverBudget if bond <= MAX_BOND else Unfit
                raise refusal(f"its entanglement passes a matrix product state's bond limit of {MAX_BOND}")
            self._sites[site] = right[:bond].reshape(bond, 2, -1)
            block = (left[:, :bond] * values[:bond]).reshape(*block.shape[:-2], bond)
        self._sites[start], self._centre = block, start

    def _move_centre(self, target: int) -> None:
        sites = self._sites
        for here in range(self._centre, target):
            isometry, rest = np.linalg.qr(sites[here].reshape(-1, sites[here].shape[2]))
            sites[here] = isometry.reshape(-1, 2, len(rest))
            after = sites[here + 1]
            sites[here + 1] = rest.dot(after.reshape(len(after), -1)).reshape(len(rest), 2, -1)
        for here in range(self._centre, target, -1):
            isometry, rest = np.linalg.qr(sites[here].reshape(sites[here].shape[0], -1).T)
            sites[here] = isometry.T.reshape(len(rest), 2, -1)
            sites[here - 1] = sites[here - 1] @ rest.T
        self._centre = target


def count_splits(steps: Sequence[Step], wires: Collection[int]) -> int:
    """Count the decompositions that the gates in `steps` take, with those that bring wires together."""
    order, count = sorted(wires), 0
    for step in steps:
        if isinstance(step, GateSequence):
            for gate in in_pairs(step):
                first, *others = sorted(map(order.index, gate.wires + gate.controls)) or [0]
                for site, position in enumerate(others, start=first + 1):
                    order.insert(site, order.pop(position))
                    count += 1 + position - site
    return count


def _svd(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    try:
        return np.linalg.svd(matrix, full_matrices=False)
    except np.linalg.LinAlgError:  # The fast driver can fail to converge on degenerate spectra.
        import scipy.linalg  # Only now, since it is slow to load.

        return scipy.linalg.svd(matrix, full_matrices=False, lapack_driver="gesvd")
