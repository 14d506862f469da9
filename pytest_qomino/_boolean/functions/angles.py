"""An angle that depends on the input. It is held in whole ticks, so that sums are exact."""

import math
from collections.abc import Iterable

from pytest_qomino._boolean.functions.algebra import Algebra, Function
from pytest_qomino._boolean.functions.words import Word

BITS = 40
TURN = 1 << BITS
TICK = math.tau / TURN
"""In radians: far above the rounding in a gate's matrix, and far below any tolerance."""

_EIGHTH = TURN // 8


def ticks_of(radians: float) -> int:
    """Return the nearest whole number of ticks, from 0 up to a turn."""
    return round(math.remainder(radians, math.tau) / TICK) % TURN


def radians_of(ticks: int) -> float:
    """Return the angle from -π up to π."""
    return ((ticks + TURN // 2) % TURN - TURN // 2) * TICK


class Angle:
    """`constant`, plus the ticks of each term whose function holds. Terms that cancel cost nothing."""

    def __init__(self, algebra: Algebra) -> None:
        self._algebra = algebra
        self.constant = 0
        self._terms: dict[Function, int] = {}
        self._depths: dict[Function, int] = {}

    @property
    def has_terms(self) -> bool:
        return bool(self._terms)

    def add(self, where: Function, ticks: int, depth: int | None = None) -> None:
        """`depth` says where in the order of the variables the term arose, if that is known."""
        algebra, terms = self._algebra, self._terms
        if where == algebra.true:
            self.constant += ticks
        elif where != algebra.false and ticks % TURN:
            if where not in terms and (elsewhere := algebra.negated(where)) in terms:
                self.constant += ticks
                where, ticks = elsewhere, -ticks
            terms[where] = (terms.get(where, 0) + ticks) % TURN
            if not terms[where]:
                del terms[where]
                self._depths.pop(where, None)
                return
            if depth is not None:
                self._depths.setdefault(where, depth)
            if len(terms) > algebra.max_terms:
                self._fold()

    def add_bits(self, bits: Iterable[Function]) -> None:
        for place, bit in enumerate(bits):
            self.add(bit, 1 << place)

    def add_angle(self, other: "Angle", sign: int = 1) -> None:
        self.constant += sign * other.constant
        for where, ticks in other._terms.items():
            self.add(where, sign * ticks, other._depths.get(where))

    def word(self) -> Word:
        """Return the ticks as a word of `BITS` bits, from minus half a turn up to half a turn."""
        algebra, constant = self._algebra, self.constant
        total = [algebra.false] * BITS
        for where in sorted(self._terms, key=self._rank):
            ticks = self._terms[where]
            if (TURN - ticks).bit_count() < ticks.bit_count():
                constant += ticks
                where, ticks = algebra.negated(where), TURN - ticks
            self._add_to(total, where, ticks)
        self._add_to(total, algebra.true, constant % TURN)
        return total

    def shifted(self, word: Word, ticks: int) -> Word:
        """Return such a word plus a constant."""
        total = list(word)
        self._add_to(total, self._algebra.true, ticks % TURN)
        return total

    def _rank(self, where: Function) -> tuple[bool, int]:
        """Terms that cancel only in sum keep it small if they are added side by side.

        Eighths of a turn come of Toffolis, and cancel with those from the same wires, whatever else they
        depend on. Other terms cancel with those about the same variables.
        """
        is_fine = self._terms[where] % _EIGHTH > 0
        if is_fine or where not in self._depths:
            return is_fine, self._algebra.depth(where)
        return is_fine, self._depths[where]

    def _fold(self) -> None:
        word = self.word()
        self.constant = 0
        self._terms.clear()
        self._depths.clear()
        self.add_bits(word)

    def _add_to(self, total: Word, where: Function, ticks: int) -> None:
        algebra, carry = self._algebra, self._algebra.false
        lowest = (ticks & -ticks).bit_length() - 1
        if ticks:
            for place in range(lowest, BITS):
                old = total[place]
                addend = where if ticks >> place & 1 else algebra.false
                differ = old ^ addend
                total[place] = algebra.watched(differ ^ carry)
                if place == BITS - 1:
                    return
                carry = algebra.choice(differ, carry, old)
                if carry == algebra.false and not ticks >> (place + 1):
                    return
