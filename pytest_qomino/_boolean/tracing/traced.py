"""Numbers that stand in for a function's arguments, and record what it does with them.

Each carries the plain value that it has on one real input, which Python itself works out, and its form on
all inputs. A comparison gives a plain `bool`, and narrows the path to the inputs that agree. Whatever is not
modelled here *pins* the number: the path narrows to the inputs on which it has that value, and the plain
value is used. So no operation can mean something else than it does on plain integers.
"""

import math
import operator
import sys
from collections.abc import Callable
from fractions import Fraction
from types import CodeType
from typing import Any, NamedTuple

import numpy as np

from pytest_qomino._boolean.functions.algebra import Function
from pytest_qomino._boolean.functions.words import Arithmetic, Word
from pytest_qomino._boolean.tracing.vetting import objection_to_code

MAX_PINNED_BITS = 12
_MAX_EXPONENT = 64
_MAX_FLOAT_BITS = 1000
_ROUNDING = Fraction(1, 2**51)  # Of one operation on floats, and of making floats of its operands.


class Untraceable(BaseException):
    """The message says why, as a clause. It is no `Exception`, so that the user's code lets it through."""


class Path:
    """One call of the function. `condition` holds on the inputs on which it would go the same way."""

    def __init__(self, arithmetic: Arithmetic, domain: Function) -> None:
        self.arithmetic, self.algebra, self._domain = arithmetic, arithmetic.algebra, domain
        self.condition = self.algebra.true
        self.is_open = True

    def assume(self, condition: Function, holds: bool) -> None:
        """Narrow the path to where `condition` is as it is on this input."""
        self.arithmetic.spend(1)
        kept = condition if holds else self.algebra.negated(condition)
        self.condition = self.algebra.watched(self.condition & kept)

    def pin(self, word: Word, value: int) -> None:
        """Narrow the path to where `word` is as it is on this input."""
        inputs, num_free_bits = self.condition & self._domain, 0
        for place, bit in enumerate(word):
            self.assume(bit, bool(value >> place & 1))
            if (fewer := inputs & self.condition) != inputs:
                inputs, num_free_bits = fewer, num_free_bits + 1
            if num_free_bits > MAX_PINNED_BITS:
                raise Untraceable(
                    f"the function needs a plain number of over {MAX_PINNED_BITS} bits, as int(), bin(),"
                    " range(), pow() and an index do"
                )

    def vet(self, code: CodeType) -> None:
        if (
            self.is_open
            and code.co_filename != Path.vet.__code__.co_filename
            and (objection := objection_to_code(code))
        ):
            raise Untraceable(objection)


class Sum(NamedTuple):
    """A real number: `constant` plus each integer times its factor. Floats stay within `error` of it."""

    constant: Fraction
    terms: tuple[tuple[Fraction, "TracedInt"], ...] = ()
    error: Fraction = Fraction(0)

    @property
    def bound(self) -> Fraction:
        """What its size never passes."""
        most = sum(abs(factor) * 2 ** (len(number.word) - 1) for factor, number in self.terms)
        return abs(self.constant) + most + self.error

    @property
    def rounding(self) -> Fraction:
        """The error after one more operation on floats."""
        return self.error + self.bound * _ROUNDING

    def plus(self, other: "Sum") -> "Sum":
        total = Sum(self.constant + other.constant, self.terms + other.terms, self.error + other.error)
        return total._replace(error=total.error + (self.bound + other.bound) * _ROUNDING)

    def times(self, factor: Fraction) -> "Sum":
        terms = tuple([(factor * own, number) for own, number in self.terms])
        return Sum(factor * self.constant, terms, abs(factor) * self.rounding)


class Traced:
    """A number on a path. One that the function has kept from an earlier call is just its value."""

    __slots__ = ("path", "plain_value")
    __array_ufunc__ = None  # NumPy's scalars then leave their operators to ours.

    def __init__(self, path: Path, value: Any) -> None:
        self.path, self.plain_value = path, value

    def pinned(self) -> Any:
        """Return the plain value, and narrow the path to where it is that."""
        raise NotImplementedError

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` asks this."""
        return type(self.plain_value)

    def __getattr__(self, name: str) -> Any:
        getattr(self.plain_value, name)  # That an attribute is missing pins nothing.
        return getattr(self.pinned(), name)


class TracedInt(Traced):
    __slots__ = ("word",)

    def __init__(self, path: Path, value: int, word: Word) -> None:
        super().__init__(path, value)
        self.word = word

    def pinned(self) -> int:
        if self.path.is_open:
            self.path.pin(self.word, self.plain_value)
        return self.plain_value

    def __bool__(self) -> bool:
        self.path.vet(sys._getframe(1).f_code)
        return bool(_binary(operator.ne, self, 0))

    def __pos__(self) -> "TracedInt":
        return self

    def __neg__(self) -> Any:
        return _binary(operator.mul, self, -1)

    def __invert__(self) -> Any:
        return _binary(operator.xor, self, -1)

    def __abs__(self) -> Any:
        return -self if self < 0 else self  # type: ignore[operator]

    def bit_length(self) -> int:
        size, length = abs(self), self.plain_value.bit_length()
        _binary(operator.ge, size, (1 << length) // 2)  # These narrow the path to numbers of that length.
        _binary(operator.lt, size, 1 << length)
        return length

    def bit_count(self) -> Any:
        size = abs(self)
        return sum((size >> place) & 1 for place in range(len(self.word)))


class TracedFloat(Traced):
    """`sources` are the integers that it was made of. They fix its rounding, as the exact sum does not."""

    __slots__ = ("exact", "sources")

    def __init__(self, path: Path, value: float, exact: Sum, sources: tuple[TracedInt, ...]) -> None:
        super().__init__(path, value)
        self.exact, self.sources = exact, sources

    def pinned(self) -> float:
        for number in self.sources:
            number.pinned()
        return self.plain_value

    def __neg__(self) -> Any:
        return _binary(operator.mul, self, -1)


def is_live(number: object) -> bool:
    """Tell whether this is a traced number of a call that is still running."""
    return type(number) in (TracedInt, TracedFloat) and number.path.is_open  # type: ignore[attr-defined]


def value_of(number: Any) -> Any:
    """Return the plain value of anything, and pin nothing."""
    return number.plain_value if type(number) in (TracedInt, TracedFloat) else number


def _pinned(number: Any) -> Any:
    return number.pinned() if is_live(number) else value_of(number)


def _binary(operation: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    left, right = (one if is_live(one) else value_of(one) for one in (left, right))
    kinds, result = {type(left), type(right)}, None
    if is_live(left) or is_live(right):
        path = (left if is_live(left) else right).path
        if kinds <= {TracedInt, int, bool}:
            result = _on_integers(operation, left, right, path)
        if result is None and kinds <= {TracedInt, TracedFloat, int, bool, float, np.float64}:
            result = _on_reals(operation, left, right, path)
    return operation(_pinned(left), _pinned(right)) if result is None else result


def _on_integers(operation: Callable[[Any, Any], Any], left: Any, right: Any, path: Path) -> Any:
    """Return the result, or None if it is not modelled."""
    if operation is operator.truediv:
        return None
    if operation is pow:
        return _power(left, right)
    arithmetic = path.arithmetic
    a, b = (one.word if is_live(one) else arithmetic.constant(one) for one in (left, right))
    value = operation(value_of(left), value_of(right))  # It raises what plain integers raise.
    if operation in (operator.eq, operator.ne):
        path.assume(arithmetic.differs(a, b), value == (operation is operator.ne))
    elif operation in (operator.lt, operator.ge):
        path.assume(arithmetic.is_less(a, b), value == (operation is operator.lt))
    elif operation in (operator.gt, operator.le):
        path.assume(arithmetic.is_less(b, a), value == (operation is operator.gt))
    elif operation is divmod:
        return left // right, left % right
    elif operation in (operator.floordiv, operator.mod):
        return _divided(operation, left, right, path)
    elif operation in (operator.lshift, operator.rshift):
        shift = arithmetic.shifted_left if operation is operator.lshift else arithmetic.shifted_right
        path.assume(b[-1], False)
        return TracedInt(
            path, value, arithmetic.shifted_by_word(shift, a, b) if is_live(right) else shift(a, right)
        )
    elif operation in (operator.and_, operator.or_, operator.xor):
        return TracedInt(path, value, arithmetic.bitwise(operation, a, b))
    else:
        by_words = {
            operator.add: arithmetic.add,
            operator.sub: arithmetic.subtract,
            operator.mul: arithmetic.multiply,
        }
        return TracedInt(path, value, by_words[operation](a, b))
    return value


def _power(base: Any, exponent: Any) -> Any:
    if not is_live(exponent):
        return math.prod([base] * exponent) if 0 <= exponent <= _MAX_EXPONENT else None
    if is_live(base) or base not in (2, -1) or exponent < 0:
        return None
    return 1 << exponent if base == 2 else 1 - 2 * (exponent & 1)


def _divided(operation: Callable[[Any, Any], Any], left: Any, right: Any, path: Path) -> Any:
    """Python rounds down, and a remainder has the sign of the divisor. That is not 0 on this input."""
    is_quotient = operation is operator.floordiv
    if not is_live(right) and right > 0 and right.bit_count() == 1:
        return left >> (right.bit_length() - 1) if is_quotient else left & (right - 1)
    if right < 0:
        return -left // -right if is_quotient else -(-left % -right)
    if left < 0:
        return ~((-1 - left) // right) if is_quotient else right - 1 - (-1 - left) % right
    arithmetic = path.arithmetic
    a, b = (one.word if is_live(one) else arithmetic.constant(one) for one in (left, right))
    path.assume(arithmetic.differs(b, arithmetic.constant(0)), True)
    quotient, remainder = arithmetic.divide(a, b)
    return TracedInt(path, operation(value_of(left), value_of(right)), quotient if is_quotient else remainder)


def _on_reals(operation: Callable[[Any, Any], Any], left: Any, right: Any, path: Path) -> Any:
    """Return the result, or None if it is not modelled."""
    a, b = sum_of(left), sum_of(right)
    if a is None or b is None:
        return None
    if operation is operator.add:
        exact = a.plus(b)
    elif operation is operator.sub:
        exact = a.plus(b.times(Fraction(-1)))
    elif operation is operator.truediv and not is_live(right) and right:
        exact = a.times(1 / b.constant)
    elif operation is not operator.mul:
        return None
    elif not is_live(left) or not is_live(right):
        exact = a.times(b.constant) if is_live(left) else b.times(a.constant)
    elif type(left) is type(right):
        return None
    else:
        whole: Any  # A `TracedInt`, whose operators mypy cannot see.
        real, whole = (a, right) if type(right) is TracedInt else (b, left)
        terms = ((real.constant, whole), *((factor, number * whole) for factor, number in real.terms))
        error = real.rounding * 2 ** (len(whole.word) - 1)
        exact = Sum(Fraction(0), tuple([term for term in terms if term[0]]), error)
        if not exact.terms:
            return None
    if max(a.bound, b.bound, exact.bound) >= 2**_MAX_FLOAT_BITS:
        return None
    value = operation(value_of(left), value_of(right))
    return TracedFloat(path, value, exact, _sources(left) + _sources(right))


def _sources(number: Any) -> tuple[TracedInt, ...]:
    if not is_live(number):
        return ()
    return number.sources if type(number) is TracedFloat else (number,)


def sum_of(number: Any) -> Sum | None:
    """Return any real number as a sum; None if it is not finite."""
    if is_live(number):
        return number.exact if type(number) is TracedFloat else Sum(Fraction(0), ((Fraction(1), number),))
    number = value_of(number)
    if isinstance(number, int):
        return Sum(Fraction(number))
    return Sum(Fraction(float(number))) if math.isfinite(number) else None


def _operator(operation: Callable[[Any, Any], Any], *, is_reflected: bool) -> Callable[..., Any]:
    def method(self: Traced, other: Any, modulus: Any = None) -> Any:
        self.path.vet(sys._getframe(1).f_code)
        left, right = (other, self) if is_reflected else (self, other)
        if modulus is not None:
            return pow(_pinned(left), _pinned(right), _pinned(modulus))
        return _binary(operation, left, right)

    return method


def _conversion(convert: Callable[..., Any]) -> Callable[..., Any]:
    def method(self: Traced, *arguments: Any, **keywords: Any) -> Any:
        self.path.vet(sys._getframe(1).f_code)
        return convert(self.pinned(), *arguments, **keywords)

    return method


_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "truediv", "floordiv", "mod")},
    **{name: getattr(operator, name) for name in ("lshift", "rshift", "xor")},
    "and": operator.and_,
    "or": operator.or_,
    "divmod": divmod,
    "pow": pow,
}
_CONVERSIONS: dict[str, Callable[..., Any]] = {
    **{kind.__name__: kind for kind in (bool, int, float, complex, str, repr, format, hash, abs, round)},
    **{name: getattr(math, name) for name in ("floor", "ceil", "trunc")},
    "index": operator.index,
    "pos": operator.pos,
    "array": np.array,
    "reduce_ex": lambda value, _: (type(value), (value,)),
    "sizeof": lambda value: value.__sizeof__(),
}
for _name, _operation in _ARITHMETIC.items():
    setattr(Traced, f"__{_name}__", _operator(_operation, is_reflected=False))
    setattr(Traced, f"__r{_name}__", _operator(_operation, is_reflected=True))
for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    setattr(Traced, f"__{_name}__", _operator(getattr(operator, _name), is_reflected=False))
for _name, _convert in _CONVERSIONS.items():
    setattr(Traced, f"__{_name}__", _conversion(_convert))
