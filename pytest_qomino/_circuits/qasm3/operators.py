"""The language's operators and functions, on known values and on live ones."""

import cmath
import math
import operator
from collections.abc import Callable
from typing import Any

from qiskit.circuit import ParameterExpression
from qiskit.circuit.classical import expr

from pytest_qomino._circuits.qasm3 import angles, durations, integers
from pytest_qomino._circuits.qasm3.refusals import Invalid
from pytest_qomino._circuits.qasm3.values import (
    BOOL,
    COMPARISONS,
    SUMS,
    Time,
    Word,
    cast,
    is_angle,
    is_boolean,
    is_integer,
    is_live,
    known,
    negated,
    number,
    settled,
    truth,
    whole,
    wrapped,
)

_ON_REALS: dict[str, Callable[[Any, Any], Any]] = {
    **{symbol: one.on_known for symbol, one in (COMPARISONS | SUMS).items()},
    "/": operator.truediv,
    "**": operator.pow,
    "%": math.fmod,
}
_SMOOTH = ("sin", "cos", "tan", "arcsin", "arccos", "arctan", "exp", "log")
OF_REALS = (*_SMOOTH, "sqrt", "ceiling")  # The floor of 3/2 is 1 in either meaning.


def unary(symbol: str, value: Any) -> Any:
    if symbol == "-":
        return -value if isinstance(value, float) else binary("*", settled(value), -1)
    if symbol == "!" or is_boolean(value):
        return negated(value)
    value = settled(value)
    if is_live(value):
        return Word(expr.bit_not(value.value), value.type)
    if isinstance(value, Word):
        return wrapped(~value.value, value.type)
    return ~whole(value, "the operand of ~")


def binary(symbol: str, left: Any, right: Any) -> Any:
    if symbol in ("&&", "||"):
        return _logical(symbol, truth(left), truth(right))
    if is_integer(left) and is_integer(right):
        return integers.binary(symbol, left, right)
    if isinstance(left, Time) or isinstance(right, Time):
        return durations.binary(symbol, left, right)
    if is_angle(left) or is_angle(right):
        result = angles.binary(symbol, left, right)
        if result is not None:
            return result
    return _on_reals(symbol, number(left, "a real number"), number(right, "a real number"))


def call(name: str, arguments: list[Any]) -> Any:
    """Return the value of a built-in function."""
    match name, arguments:
        case "mod" | "pow", [left, right]:
            return binary("%" if name == "mod" else "**", left, right)
        case "sqrt", [value]:
            value = number(value, "a real number")
            return math.sqrt(value) if isinstance(value, (int, float)) else value**0.5
        case _, [value] if name in _SMOOTH:
            if isinstance(value := number(value, "a real number"), ParameterExpression):
                return getattr(value, name)()
            return getattr(cmath if isinstance(value, complex) else math, name.replace("arc", "a"))(value)
        case "floor", [value]:
            return float(math.floor(known(value, "a floor")))
        case "ceiling", [value]:
            return float(math.ceil(known(value, "a ceiling")))
        case "real" | "imag", [value]:
            return float(getattr(known(value, "a complex number"), name))
        case "popcount", [Word() as word]:
            total: Any = 0
            for place in range(settled(word).type.width):
                total = integers.binary("+", total, integers.bit_of(word, place))
            return total
        case "rotl" | "rotr", [Word() as word, distance]:
            word = settled(word)
            steps = whole(distance, "the distance of a rotation")
            if name == "rotl":
                steps = -steps
            width = word.type.width
            bits = [integers.bit_of(word, (place + steps) % width) for place in range(width)]
            return cast(integers.joined(bits), word.type)
    raise Invalid(f"the function {name!r} is not defined for these arguments")


def _logical(symbol: str, left: Any, right: Any) -> Any:
    if is_live(left) and is_live(right):
        join = expr.logic_and if symbol == "&&" else expr.logic_or
        return Word(join(left.value, right.value), BOOL)
    fixed, other = (right, left) if is_live(left) else (left, right)
    if symbol == "&&":
        return other if fixed else False
    return True if fixed else other


def _on_reals(symbol: str, left: Any, right: Any) -> Any:
    if symbol not in _ON_REALS:
        raise Invalid(f"{symbol} takes integers or bits")
    if symbol in COMPARISONS or symbol == "%":
        left, right = known(left, f"an operand of {symbol}"), known(right, f"an operand of {symbol}")
    return _ON_REALS[symbol](left, right)
