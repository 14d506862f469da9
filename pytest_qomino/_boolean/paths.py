"""Follow a specification's functions along every way through them."""

import math
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from typing import Any

from pytest_qomino._boolean.functions.algebra import Algebra, Function, Point, TooLarge
from pytest_qomino._boolean.functions.angles import TICK, TURN, Angle
from pytest_qomino._boolean.functions.words import Arithmetic, OutOfSteps, Word, extended
from pytest_qomino._boolean.specification import Specification, Wanted
from pytest_qomino._boolean.tracing.traced import Path, TracedInt, Untraceable, is_live, sum_of, value_of
from pytest_qomino._boolean.tracing.vetting import objection_to
from pytest_qomino._core.errors import Unfit
from pytest_qomino._core.limits import MAX_TRACED_PATHS

_MAX_FLOAT_ERROR = 1e-8
_SPOT_CHECKS = 3
_DIFFERS = "the function does not give on traced integers what it gives on plain ones"


class NotTraced(Unfit):
    """The function cannot be followed, however its bits are held."""


class Tracer:
    """Each way through is run on one input, traced and plain. The two must agree."""

    def __init__(self, specification: Specification, algebra: Algebra) -> None:
        self._specification, self._algebra = specification, algebra
        self._arithmetic = Arithmetic(algebra)
        for function in specification.originals:
            if objection := objection_to(function):
                raise NotTraced(f"{objection}, which could tell traced integers from plain ones")

    def domain(self) -> Function:
        """Return the inputs that `where` admits."""
        specification, algebra = self._specification, self._algebra
        if (where := specification.where) is None:
            return algebra.true
        domain = algebra.false
        for bits, path, admits in self._paths(lambda *a: bool(where(*a)), specification.admits, algebra.true):
            if admits != specification.admits(bits):
                raise NotTraced(_DIFFERS)
            if admits:
                domain ^= path.condition
        if domain == algebra.false:
            raise specification.refuse_empty()
        return domain

    def wanted(self) -> Wanted:
        specification, algebra, domain = self._specification, self._algebra, self.domain()
        ends = self._ends(domain)
        for _ in range(_SPOT_CHECKS):  # A function that keeps something between calls would fail here.
            point = algebra.any_point(domain)
            if algebra.values(ends, point) != specification.output(point.bits):
                raise NotTraced(_DIFFERS)
        return Wanted(domain, ends, *self._phase(domain))

    def _ends(self, domain: Function) -> list[Function]:
        specification, algebra = self._specification, self._algebra
        starts = specification.unchanged(algebra)
        ends = list(starts)
        for bits, path, result in self._paths(specification.function, specification.changes, domain):
            changes = specification.changes(bits)
            if (
                not isinstance(result, Mapping)
                or {name: value_of(one) for name, one in result.items()} != changes
            ):
                raise NotTraced(_DIFFERS)
            for name, number in result.items():
                qubits = specification.register(name)
                word = number.word if _is_live_int(number) else self._arithmetic.constant(changes[name])
                self._refuse_overflow(word, len(qubits), path.condition, domain)
                for qubit, bit in zip(qubits, extended(word, len(qubits)), strict=True):
                    ends[qubit] = algebra.watched(algebra.choice(path.condition, bit, ends[qubit]))
        return ends

    def _refuse_overflow(self, word: Word, width: int, condition: Function, domain: Function) -> None:
        specification, algebra = self._specification, self._algebra
        outside = algebra.false
        for bit in [*word[width:-1], word[-1]]:
            outside |= bit
        if (outside := outside & condition & domain) != algebra.false:
            specification.changes(algebra.simplest(outside, specification.bits_by_weight).bits)
            raise NotTraced(_DIFFERS)  # On plain integers it fits.

    def _phase(self, domain: Function) -> tuple[Angle, float]:
        specification, phase, error = self._specification, Angle(self._algebra), 0.0
        if specification.phase is None:
            return phase, error
        for bits, path, result in self._paths(specification.phase, specification.radians, domain):
            radians = specification.radians(bits)
            try:
                exact, value = sum_of(result), float(value_of(result))
            except (TypeError, OverflowError):
                raise NotTraced(_DIFFERS) from None
            if exact is None or math.remainder(value, math.tau) != radians:
                raise NotTraced(_DIFFERS)
            if exact.rounding > _MAX_FLOAT_ERROR:
                raise NotTraced("the floats in phase grow so large that their rounding matters")
            phase.add(path.condition, _ticks(exact.constant))
            num_terms = 1
            for factor, number in exact.terms:
                num_terms += len(number.word)
                for place, bit in enumerate(number.word):
                    weight = -(2**place) if place == len(number.word) - 1 else 2**place
                    phase.add(path.condition & bit, _ticks(factor * weight))
            error = max(error, float(exact.rounding) + num_terms * TICK)
        return phase, error

    def _paths(
        self, function: Callable[..., Any], plain: Callable[[int], Any], domain: Function
    ) -> Iterator[tuple[int, Path, Any]]:
        """Yield an input on each way through, its path, which is still open, and what the function returned.

        `plain` calls the function on plain integers, and raises what the user should hear.
        """
        algebra, left = self._algebra, domain
        for _ in range(MAX_TRACED_PATHS):
            point, path = algebra.any_point(left), Path(self._arithmetic, domain)
            try:
                plain(point.bits)
                yield point.bits, path, self._called(function, point, path)
            finally:
                path.is_open = False
            if (left := algebra.watched(left ^ (left & path.condition))) == algebra.false:
                return
        raise NotTraced(f"there are over {MAX_TRACED_PATHS:,} ways through the function")

    def _called(self, function: Callable[..., Any], point: Point, path: Path) -> Any:
        specification, inputs = self._specification, self._algebra.inputs
        try:
            words = [
                self._arithmetic.unsigned(inputs[bits.start : bits.stop]) for bits in specification.fields
            ]
            values = specification.values(point.bits)
            return function(
                *[TracedInt(path, value, word) for value, word in zip(values, words, strict=False)]
            )
        except (Untraceable, OutOfSteps) as reason:
            raise NotTraced(str(reason)) from None
        except (TooLarge, MemoryError):
            raise
        except Exception as error:  # On plain integers it has just gone well.
            raise NotTraced(f"on traced integers the function raises {error!r}") from None


def _is_live_int(number: Any) -> bool:
    return is_live(number) and type(number) is TracedInt


def _ticks(radians: Fraction) -> int:
    return round(radians / Fraction(math.tau) * TURN)
