"""Arithmetic on angles. An angle counts steps of a full turn, and wraps around."""

import math
import operator
from typing import Any

from qiskit.circuit import ParameterExpression

from pytest_qomino._circuits.qasm3.refusals import Ambiguous, Invalid
from pytest_qomino._circuits.qasm3.values import (
    BITWISE,
    COMPARISONS,
    SUMS,
    InputAngle,
    Word,
    cast,
    is_angle,
    is_integer,
    known,
    real,
    refuse_huge,
    whole,
    wrapped,
)

_SCALINGS = {"*": operator.mul, "/": operator.truediv}
_ON_STEPS = {"*": operator.mul, "/": operator.floordiv, "<<": operator.lshift, ">>": operator.rshift}


def binary(symbol: str, left: Any, right: Any) -> Any:
    """Return the result of an operator on at least one angle; None if it takes the angle for a float."""
    if symbol == "*" and not is_angle(left):
        left, right = right, left
    if symbol in ("+", "-"):
        return _sum(symbol, left, right)
    if symbol in COMPARISONS:
        return _compared(symbol, left, right)
    if is_angle(left) and is_integer(right) and symbol in _ON_STEPS:
        return _by_integer(symbol, left, whole(right, "a factor of an angle"))
    if is_angle(left) and not is_angle(right) and symbol in _SCALINGS:
        return _by_real(symbol, left, real(right, "a factor of an angle"))
    if is_angle(left) and is_angle(right) and (symbol in BITWISE or symbol == "/"):
        left, right = _in_same_steps(left, right)
        if symbol == "/":
            return left.value // right.value
        return wrapped(BITWISE[symbol].on_known(left.value, right.value), left.type)
    return None


def _sum(symbol: str, left: Any, right: Any) -> Any:
    add = SUMS[symbol].on_known
    if _depends_on_input(left) or _depends_on_input(right):
        return InputAngle(add(_unwrapped(left), _unwrapped(right)))
    left, right = _in_same_steps(left, right)
    return wrapped(add(left.value, right.value), left.type)


def _compared(symbol: str, left: Any, right: Any) -> bool:
    compare = COMPARISONS[symbol].on_known
    as_reals = compare(known(left, f"an operand of {symbol}"), known(right, f"an operand of {symbol}"))
    first, second = _in_same_steps(left, right)
    as_angles = bool(compare(first.value, second.value))
    if symbol not in ("==", "!=") and not (is_angle(left) and is_angle(right)) and as_angles != as_reals:
        raise Ambiguous(
            f"{symbol} between an angle and a number is {str(as_angles).lower()} if the number becomes an"
            f" angle, and {str(as_reals).lower()} if the angle becomes a float. Cast one of them"
        )
    return as_angles


def _by_integer(symbol: str, angle: Any, integer: int) -> Any:
    if integer < 0 and symbol != "*":
        raise Invalid(f"{symbol} takes an angle and an unsigned integer, not {integer}")
    if isinstance(angle, InputAngle) and symbol == "*":
        return InputAngle(angle.unwrapped * integer)
    if isinstance(angle, InputAngle) and symbol == "/":
        return InputAngle(angle.radians / integer)
    known(angle, f"an operand of {symbol}")
    if symbol == "<<":
        refuse_huge(integer)
    return wrapped(_ON_STEPS[symbol](angle.value, integer), angle.type)


def _by_real(symbol: str, angle: Any, factor: Any) -> Any:
    """The specification has no such product. Within one turn, it has one meaning all the same."""
    result = _SCALINGS[symbol](real(angle, "an angle"), factor)
    if isinstance(result, ParameterExpression):
        may_wrap = isinstance(factor, ParameterExpression) or not 0 <= _SCALINGS[symbol](1, factor) <= 1
    else:
        may_wrap = not 0 <= result < math.tau
    if may_wrap:
        raise Ambiguous(
            f"an angle {symbol} a float may leave 0 to 2 pi, where an angle wraps around and a float does"
            " not. Cast the angle to float, or use an integer"
        )
    return result


def _in_same_steps(left: Any, right: Any) -> tuple[Word, Word]:
    """Return both as angles of the wider type. A number beside an angle becomes one."""
    for one in (left, right):
        known(one, "an operation on the bits of an angle")
    kind = max((one.type for one in (left, right) if is_angle(one)), key=lambda kind: kind.width)
    return cast(left, kind), cast(right, kind)


def _depends_on_input(value: Any) -> bool:
    return isinstance(value, (InputAngle, ParameterExpression))


def _unwrapped(value: Any) -> Any:
    return value.unwrapped if isinstance(value, InputAngle) else real(value, "an angle")
