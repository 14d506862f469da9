"""What every way to hold Boolean functions offers. All else in `_boolean/` is written once, against this."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple, Protocol

from pytest_qomino._core.errors import Unfit


class TooLarge(Unfit):
    """The functions outgrew their budget. That counts their size and never the time, so it always repeats."""


class Function(Protocol):
    """A Boolean function of the input and of the results of measurements. Equal functions compare equal.

    Its own truth value means nothing: compare it with `Algebra.false`.
    """

    def __and__(self, other: Any, /) -> "Function": ...
    def __or__(self, other: Any, /) -> "Function": ...
    def __xor__(self, other: Any, /) -> "Function": ...


class Point(NamedTuple):
    """The bits of one input, and the measurements that give 1 where they could give either."""

    bits: int
    ones: frozenset[Hashable] = frozenset()


class Algebra(ABC):
    """A family of functions. Its variables are numbered: first the input's bits, then the results."""

    true: Function
    false: Function
    inputs: Sequence[Function]

    max_terms = 1_000_000
    """How many functions a sum may keep apart before they take too much memory."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Function] = {}

    def result(self, measurement: Hashable) -> Function:
        """Return the variable for a measurement that gives 0 and 1 equally often."""
        if measurement not in self._results:
            self._results[measurement] = self._new_result(measurement)
        return self._results[measurement]

    @property
    def num_results(self) -> int:
        return len(self._results)

    def negated(self, function: Function) -> Function:
        return function ^ self.true

    def constant(self, bit: int) -> Function:
        return self.true if bit else self.false

    def choice(self, condition: Function, if_true: Function, if_false: Function) -> Function:
        return if_false ^ (condition & (if_true ^ if_false))

    def all_of(self, functions: Iterable[Function]) -> Function:
        product = self.true
        for function in functions:
            product = function if product is self.true else product & function
        return product

    def one_of(self, disjoint: Iterable[Function]) -> Function:
        """Return where any holds, of functions that never hold together."""
        total = self.false
        for function in disjoint:
            total = total ^ function
        return total

    def watched(self, function: Function) -> Function:
        """Return a function that is about to be kept, or raise `TooLarge`."""
        return function

    def stored(self, function: Function) -> Function:
        """As `watched`, for the new value of a wire."""
        return self.watched(function)

    def depth(self, function: Function) -> int:
        """Return a number that is near for functions of nearly the same variables, to sort a sum by."""
        return 0

    def simplest(self, function: Function, bits: Sequence[int]) -> Point:
        """Return the point of `function` that is least as a number, whose `bits` come highest first."""
        results = range(len(self.inputs), len(self.inputs) + self.num_results)
        runs, assignment = [[*bits, *results]], 0
        while runs:
            run = runs.pop()
            with_zeros = self._fixed(function, run, 0)
            if with_zeros != self.false:
                function = with_zeros
            elif len(run) > 1:
                runs += [run[len(run) // 2 :], run[: len(run) // 2]]
            else:
                function = self._fixed(function, run, 1)
                assignment |= 1 << run[0]
        return self._point(assignment)

    def any_point(self, function: Function) -> Point:
        """Return a point where `function` holds, with bits that look random where they are free."""
        return self._point(self._any_assignment(function))

    def values(self, functions: Iterable[Function], point: Point) -> int:
        """Return the functions' values at a point, as the bits of a number. The first is the lowest."""
        assignment = point.bits
        for variable, measurement in enumerate(self._results, start=len(self.inputs)):
            if measurement in point.ones:
                assignment |= 1 << variable
        return sum(value << place for place, value in enumerate(self._values(functions, assignment)))

    def _point(self, assignment: int) -> Point:
        width = len(self.inputs)
        ones = [one for variable, one in enumerate(self._results, start=width) if assignment >> variable & 1]
        return Point(assignment % (1 << width), frozenset(ones))

    @abstractmethod
    def _new_result(self, measurement: Hashable) -> Function: ...

    @abstractmethod
    def _fixed(self, function: Function, variables: Sequence[int], bit: int) -> Function:
        """Return what is left of `function` once all these variables are `bit`."""

    @abstractmethod
    def _any_assignment(self, function: Function) -> int: ...

    @abstractmethod
    def _values(self, functions: Iterable[Function], assignment: int) -> list[bool]: ...
