"""The Hamiltonian that a product of rotations really follows, as a power series in the time.

For U(t), that is A(t) = i U'(t) U(t)†. U is exp(-iHt) to order p exactly if A(t) = H + O(t^p). One more
rotation exp(-i f(t) G) conjugates A and adds f'(t) G, so the term of t^k holds commutators of k + 1 strings.
"""

import functools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pytest_qomino._core.errors import Unfit
from pytest_qomino._core.limits import MAX_COMMUTATORS, MAX_COMPARED_STRINGS
from pytest_qomino._core.progress import progress
from pytest_qomino._hamiltonians.parts import Series
from pytest_qomino._hamiltonians.pushed import Generated
from pytest_qomino._hamiltonians.sums import Pauli, PauliSum, products
from pytest_qomino._hamiltonians.taylor import MAX_ORDER


class Expansion(NamedTuple):
    """A row for each string, and a column for each power of t.

    Attributes:
        values: The coefficients in A(t).
        sizes: What they would be if nothing cancelled. For angles that are linear in t, the sum of a column
            bounds the norm of all that the columns before it leave out, at t = 1.
    """

    values: np.ndarray
    sizes: np.ndarray


class _Links(NamedTuple):
    """For one string P: -iP times the string in row `sources[i]` is `signs[i]` times that in `targets[i]`."""

    sources: np.ndarray
    targets: np.ndarray
    signs: np.ndarray


class Commutators:
    """Some strings, and their nested commutators up to `depth`. `rows` numbers them all."""

    def __init__(self, paulis: Iterable[Pauli]) -> None:
        self.rows = {pauli: row for row, pauli in enumerate(dict.fromkeys(paulis))}
        self.depth = 0
        self._newest = list(self.rows)
        none = np.zeros(0, dtype=np.intp)
        self.links = {pauli: _Links(none, none, none) for pauli in self.rows}

    @property
    def num_next_pairs(self) -> int:
        """How many pairs of strings `deepen` would compare."""
        return len(self.links) * len(self._newest)

    def deepen(self) -> None:
        """Add the commutators of one more string, or raise `Unfit` and change nothing."""
        too_many = f"its commutators of {self.depth + 2} terms are too many to list"
        if self.num_next_pairs > MAX_COMPARED_STRINGS:
            raise Unfit(too_many)
        rows, links, num_links = dict(self.rows), dict[Pauli, _Links](), 0
        for pauli, old in self.links.items():
            progress(len(links), len(self.links), "terms' commutators")
            found = [
                (rows[other], rows.setdefault(product, len(rows)), sign)
                for other, product, sign in products(pauli, self._newest)
            ]
            links[pauli] = _Links(*np.hstack([old, np.array(found, dtype=np.intp).reshape(-1, 3).T]))
            num_links += len(links[pauli].signs)
            if num_links > MAX_COMMUTATORS:
                raise Unfit(too_many)
        self._newest = list(rows)[len(self.rows) :]
        self.rows, self.links, self.depth = rows, links, self.depth + 1

    def expand(self, rotations: Sequence[Generated]) -> Expansion:
        """Return A(t) up to t^`depth`, for rotations about sums of the first strings."""
        width = self.depth + 1
        table = np.zeros((len(self.rows), 2 * width))  # The values, and then the sizes.
        for done, (generator, series, *_) in enumerate(rotations):
            progress(done, len(rotations), "rotations")
            if len(generator) == 1:
                ((pauli, coefficient),) = generator.items()
                cosine, sine, rate = _factors(series, coefficient, width)
                sources, targets, signs = self.links[pauli]
                turned = table.take(sources, axis=0)
                table[sources] = turned.dot(cosine)
                turned = turned.dot(sine)
                turned[:, :width] *= signs[:, None]
                turned += table.take(targets, axis=0)
                table[targets] = turned
                table[self.rows[pauli]] += rate
            else:
                self._rotate_about_sum(table, generator, series)
        return Expansion(values=table[:, :width], sizes=table[:, width:])

    def _rotate_about_sum(self, table: np.ndarray, generator: PauliSum, series: Series) -> None:
        """With L for -i[G, .] / 2, which cubes to -L, the rotation is 1 + sin(2f) L + (1 - cos(2f)) L^2."""
        width = self.depth + 1
        cosine, sine, rate = _factors(series, 1.0, width)
        once = self._half_commutator(generator, table)
        twice = self._half_commutator(generator, once) @ (cosine - np.eye(2 * width))
        twice[:, :width] *= -1
        table += once @ sine + twice
        for pauli, coefficient in generator.items():
            table[self.rows[pauli]] += rate * np.repeat([coefficient, abs(coefficient)], width)

    def _half_commutator(self, generator: PauliSum, table: np.ndarray) -> np.ndarray:
        width, result = self.depth + 1, np.zeros_like(table)
        for pauli, coefficient in generator.items():
            sources, targets, signs = self.links[pauli]
            result[targets, :width] += coefficient * signs[:, None] * table[sources, :width]
            result[targets, width:] += abs(coefficient) * table[sources, width:]
        return result


def most_from_dropped_terms(rotations: Sequence[Generated]) -> np.ndarray:
    """For each power of t, bound the norm by which the `error`s of the generators can change A(t).

    Let F add up the angles, with all coefficients positive, and let E do so with each times its error. No
    power of A(t) is larger than that of F' exp(2F), nor changes by more than that does from F to F + E.
    """
    angles, errors = np.zeros(MAX_ORDER + 1), np.zeros(MAX_ORDER + 1)
    if any(rotation.error for rotation in rotations):
        sizes = np.abs([rotation.series for rotation in rotations])
        errors[1:] = np.array([rotation.error for rotation in rotations]) @ sizes
        angles[1:] = sizes.sum(axis=0) + errors[1:]
    # That change is at most the derivative of E exp(2F + 2E).
    term, total = errors, errors
    for degree in range(1, MAX_ORDER):
        term = np.convolve(term, 2 * angles)[: MAX_ORDER + 1] / degree
        total = total + term
    return total[1:] * np.arange(1, MAX_ORDER + 1)


@functools.lru_cache(maxsize=4096)
def _factors(series: Series, scale: float, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the matrices that multiply a row of the table by cos(2f) and by sin(2f); and the row of f'."""
    angle = np.zeros(width + 1)
    angle[1 : 1 + len(series)] = series[:width]
    angle *= scale
    gaps = np.arange(width) - np.arange(width)[:, None]
    doubled = np.zeros((2 * width, 2 * width))
    doubled[:width, :width] = 2 * angle[np.maximum(gaps, 0)]
    doubled[width:, width:] = np.abs(doubled[:width, :width])
    even_and_odd = np.zeros((2, 2 * width, 2 * width))
    power = np.eye(2 * width)
    for degree in range(width):
        term = power / math.factorial(degree)
        if degree % 4 >= 2:
            term[:width] *= -1
        even_and_odd[degree % 2] += term
        power = power @ doubled
    rate = angle[1:] * np.arange(1, width + 1)
    return even_and_odd[0], even_and_odd[1], np.concatenate([rate, np.abs(rate)])
