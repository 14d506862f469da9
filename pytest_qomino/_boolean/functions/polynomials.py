"""Boolean functions as polynomials over GF(2). They stay small for products in a binary field."""

import random
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from pytest_qomino._boolean.functions.algebra import Algebra, TooLarge

_MAX_MONOMIALS = 2**12
_MAX_PRODUCTS = 2**21  # Of two monomials, in all.
_TOO_LARGE = "its polynomials grow too large"


class Polynomial:
    """A sum of monomials. Each is a number, whose bits say which variables it multiplies."""

    __slots__ = ("_algebra", "monomials")

    def __init__(self, monomials: frozenset[int], algebra: "Polynomials") -> None:
        if len(monomials) > _MAX_MONOMIALS:
            raise TooLarge(_TOO_LARGE)
        self.monomials, self._algebra = monomials, algebra

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.monomials == other.monomials

    def __hash__(self) -> int:
        return hash(self.monomials)

    def __xor__(self, other: "Polynomial") -> "Polynomial":
        if not other.monomials:
            return self
        return Polynomial(self.monomials ^ other.monomials, self._algebra)

    def __and__(self, other: "Polynomial") -> "Polynomial":
        self._algebra.spend(len(self.monomials) * len(other.monomials))
        products = [left | right for left in self.monomials for right in other.monomials]
        return Polynomial(_sum_of(products), self._algebra)

    def __or__(self, other: "Polynomial") -> "Polynomial":
        return self ^ other ^ (self & other)


class Polynomials(Algebra):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.true, self.false = self._polynomial([0]), self._polynomial([])
        self.inputs = [self._polynomial([1 << variable]) for variable in range(width)]
        self._products = 0
        self._random = random.Random(0)

    def spend(self, products: int) -> None:
        self._products += products
        if self._products > _MAX_PRODUCTS or products > 8 * _MAX_MONOMIALS:
            raise TooLarge(_TOO_LARGE)

    def _polynomial(self, monomials: list[int]) -> Polynomial:
        return Polynomial(_sum_of(monomials), self)

    def _new_result(self, measurement: Hashable) -> Polynomial:
        return self._polynomial([1 << (len(self.inputs) + self.num_results)])

    def _fixed(self, function: Any, variables: Sequence[int], bit: int) -> Polynomial:
        mask = sum(1 << variable for variable in variables)
        if bit:
            return self._polynomial([monomial & ~mask for monomial in function.monomials])
        return self._polynomial([monomial for monomial in function.monomials if not monomial & mask])

    def _any_assignment(self, function: Any) -> int:
        guess = self._random.getrandbits(len(self.inputs) + self.num_results)
        if self._values([function], guess)[0]:
            return guess
        return min(function.monomials)  # No other monomial divides it, so it alone is 1 there.

    def _values(self, functions: Iterable[Any], assignment: int) -> list[bool]:
        zeros = ~assignment
        return [sum(not one & zeros for one in function.monomials) % 2 == 1 for function in functions]


def _sum_of(monomials: list[int]) -> frozenset[int]:
    distinct = frozenset(monomials)
    if len(distinct) == len(monomials):
        return distinct
    odd: set[int] = set()
    for monomial in monomials:
        if monomial in odd:
            odd.remove(monomial)
        else:
            odd.add(monomial)
    return frozenset(odd)
