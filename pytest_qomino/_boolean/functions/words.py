"""Python's integers, with a Boolean function for each bit."""

import itertools
from collections.abc import Callable, Sequence

from pytest_qomino._boolean.functions.algebra import Algebra, Function, TooLarge

Word = list[Function]
"""Two's complement, the lowest bit first. The last is the sign, and stands for all above it too."""

_MAX_WIDTH = 2**14
_MAX_FACTOR_BITS = 11
_MAX_BITS = 1_000_000  # That all operations together may work out.


class OutOfSteps(TooLarge):
    """There are too many operations, whatever the size of their functions."""


class Arithmetic:
    """Operations on words. None overflows, and none changes its operands."""

    def __init__(self, algebra: Algebra) -> None:
        self.algebra, self._num_bits = algebra, 0

    def spend(self, num_bits: int) -> None:
        """Count work against the budget."""
        self._num_bits += num_bits
        if num_bits > _MAX_WIDTH or self._num_bits > _MAX_BITS:
            raise OutOfSteps("the function takes too many steps to follow")

    def constant(self, value: int) -> Word:
        self.spend(value.bit_length())
        return [self.algebra.constant(value >> place & 1) for place in range(value.bit_length() + 1)]

    def unsigned(self, bits: Sequence[Function]) -> Word:
        return self._trimmed([*bits, self.algebra.false])

    def bitwise(self, operation: Callable[[Function, Function], Function], left: Word, right: Word) -> Word:
        return self._trimmed([self.algebra.watched(operation(a, b)) for a, b in _pairs(left, right)])

    def inverted(self, word: Word) -> Word:
        return self._trimmed([self.algebra.negated(bit) for bit in word])

    def choice(self, condition: Function, if_true: Word, if_false: Word) -> Word:
        return self.bitwise(lambda a, b: self.algebra.choice(condition, a, b), if_true, if_false)

    def add(self, left: Word, right: Word, carry: Function | None = None) -> Word:
        algebra, total = self.algebra, []
        if carry is None:
            carry = algebra.false
        for a, b in _pairs([*left, left[-1]], [*right, right[-1]]):
            differ = a ^ b
            total.append(differ ^ carry)
            carry = algebra.watched(algebra.choice(differ, carry, a))
        return self._trimmed(total)

    def subtract(self, left: Word, right: Word) -> Word:
        return self.add(left, self.inverted(right), self.algebra.true)

    def multiply(self, left: Word, right: Word) -> Word:
        false = self.algebra.false
        if sum(bit != false for bit in left) < sum(bit != false for bit in right):
            left, right = right, left
        constants = (false, self.algebra.true)
        if min(sum(bit not in constants for bit in word) for word in (left, right)) > _MAX_FACTOR_BITS:
            raise OutOfSteps("the function multiplies wide numbers, for which no diagram is small")
        product = [false]
        for place, bit in enumerate(right):
            if bit != false:
                row = self.shifted_left(self.choice(bit, left, [false]), place)
                is_sign = place == len(right) - 1
                product = self.subtract(product, row) if is_sign else self.add(product, row)
        return product

    def divide(self, dividend: Word, divisor: Word) -> tuple[Word, Word]:
        """Return quotient and remainder. They hold only where `dividend` >= 0 and `divisor` > 0."""
        algebra = self.algebra
        remainder, divisor = self.unsigned(dividend[:-1]), self.unsigned(divisor[:-1])
        known_ones = [place for place, bit in enumerate(divisor) if bit == algebra.true]
        quotient = []
        for place in reversed(range(len(remainder) - 1 - max(known_ones, default=0))):
            reduced = self.subtract(remainder, self.shifted_left(divisor, place))
            quotient.append(algebra.negated(reduced[-1]))
            kept = self.choice(reduced[-1], remainder, reduced)
            remainder = self.unsigned(kept[: min(len(kept), len(divisor) + place) - 1])
        return self.unsigned(quotient[::-1]), remainder

    def shifted_left(self, word: Word, places: int) -> Word:
        self.spend(places)
        return self._trimmed([self.algebra.false] * places + word)

    def shifted_right(self, word: Word, places: int) -> Word:
        return word[min(places, len(word) - 1) :]

    def shifted_by_word(self, shift: Callable[[Word, int], Word], word: Word, places: Word) -> Word:
        """Return what one of the two shifts gives. It holds only where `places` >= 0."""
        for place, bit in enumerate(places[:-1]):
            if bit != self.algebra.false:
                word = self.choice(bit, shift(word, 1 << place), word)
        return word

    def is_less(self, left: Word, right: Word) -> Function:
        algebra, is_less = self.algebra, self.algebra.false
        *lower, (left_sign, right_sign) = _pairs(left, right)
        self.spend(len(lower) + 1)
        for a, b in lower:
            is_less = algebra.watched(algebra.choice(a ^ b, b, is_less))
        return algebra.choice(left_sign ^ right_sign, left_sign, is_less)

    def differs(self, left: Word, right: Word) -> Function:
        algebra, differs = self.algebra, self.algebra.false
        self.spend(max(len(left), len(right)))
        for a, b in _pairs(left, right):
            differs = algebra.watched(differs | (a ^ b))
        return differs

    def largest(self, word: Word, where: Function) -> tuple[int, Function]:
        """Return the largest value of `word` where a function holds, and where it takes that value."""
        algebra, value = self.algebra, 0
        for place in reversed(range(len(word))):
            is_sign = place == len(word) - 1
            better = algebra.watched(where & (algebra.negated(word[place]) if is_sign else word[place]))
            if better != algebra.false:
                where = better
                value += 0 if is_sign else 1 << place
            elif is_sign:
                value -= 1 << place
        return value, where

    def least(self, word: Word, where: Function) -> tuple[int, Function]:
        value, where = self.largest(self.inverted(word), where)
        return ~value, where

    def _trimmed(self, word: Word) -> Word:
        self.spend(len(word))
        while len(word) > 1 and word[-1] == word[-2]:
            word.pop()
        return word


def extended(word: Word, width: int) -> list[Function]:
    """Return the lowest `width` bits."""
    return list(itertools.islice(itertools.chain(word, itertools.repeat(word[-1])), width))


def _pairs(left: Word, right: Word) -> list[tuple[Function, Function]]:
    width = max(len(left), len(right))
    return list(zip(extended(left, width), extended(right, width), strict=True))
