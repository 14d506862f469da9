"""Arithmetic on durations. It is exact, so that 1us equals 1000ns."""

import operator
from fractions import Fraction
from typing import Any

from qiskit.circuit import Delay, Duration
from qiskit.circuit.classical import expr

from pytest_qomino._circuits.qasm3.refusals import Invalid, Lacking
from pytest_qomino._circuits.qasm3.values import COMPARISONS, Time, known, real

_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_SUMS = {"+": (operator.add, expr.add), "-": (operator.sub, expr.sub)}
_SCALINGS = {"*": (operator.mul, expr.mul), "/": (operator.truediv, expr.div)}


def literal(length: float, unit: str) -> Time:
    return Time(_as_written(length), unit)


def binary(symbol: str, left: Any, right: Any) -> Any:
    """Return the result of an operator of which at least one operand is a duration."""
    if isinstance(left, Time) and isinstance(right, Time):
        return _between(symbol, left, right)
    if symbol == "*" and isinstance(right, Time):
        left, right = right, left
    if symbol not in _SCALINGS or not isinstance(left, Time):
        raise Invalid(f"{symbol} cannot take a duration and a number")
    on_fixed, on_stretched = _SCALINGS[symbol]
    factor = real(known(right, "a duration"), "a factor of a duration")
    if left.stretched is not None:
        return Time(stretched=on_stretched(left.stretched, factor))
    return Time(on_fixed(left.length, _as_written(factor)), left.unit)


def delay(time: Any) -> Delay:
    """Return the instruction that waits for `time`."""
    if not isinstance(time, Time):
        raise Invalid("a duration needs a unit, such as ns")
    if time.stretched is not None:
        return Delay(time.stretched)
    if time.length < 0:
        raise Invalid(f"a delay has the negative duration {float(time.length):g}{time.unit}")
    return Delay(_length(time), time.unit)


def _between(symbol: str, left: Time, right: Time) -> Any:
    if symbol not in (*_SUMS, *COMPARISONS, "/"):
        raise Invalid(f"{symbol} cannot take two durations")
    if left.stretched is not None or right.stretched is not None:
        if symbol not in _SUMS:
            raise Lacking(f"{symbol} on a stretch, whose value only a device knows")
        _, on_stretched = _SUMS[symbol]
        return Time(stretched=on_stretched(_expression(left), _expression(right)))
    unit = left.unit if left.length else right.unit
    first, second = _in_unit(left, unit), _in_unit(right, unit)
    if symbol in _SUMS:
        on_fixed, _ = _SUMS[symbol]
        return Time(on_fixed(first, second), unit)
    if symbol == "/":
        return float(first / second)
    return COMPARISONS[symbol].on_known(first, second)


def _in_unit(time: Time, unit: str) -> Fraction:
    if unit == time.unit or not time.length:
        return time.length
    if "dt" in (unit, time.unit):
        raise Lacking("a duration that mixes dt with seconds")
    return time.length * _NANOSECONDS[time.unit] / _NANOSECONDS[unit]


def _as_written(number: float) -> Fraction:
    """Return 1/10 for 0.1, rather than the binary fraction nearest to it."""
    return Fraction(repr(number))


def _length(time: Time) -> float:
    return round(time.length) if time.unit == "dt" else float(time.length)


def _expression(time: Time) -> expr.Expr:
    if time.stretched is not None:
        return time.stretched
    return expr.lift(getattr(Duration, time.unit)(_length(time)))
