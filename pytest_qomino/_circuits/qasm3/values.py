"""Classical values and their casts.

A value that is known before the run is a `bool`, `int`, `float`, `complex`, `Time`, `Word` or a list of
those. One that depends on an `input` is Qiskit's `ParameterExpression`, and one that depends on a measurement
is a `Word` around Qiskit's expression.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from qiskit.circuit import ParameterExpression
from qiskit.circuit.classical import expr, types

from pytest_qomino._circuits.qasm3.refusals import Ambiguous, Invalid, Lacking

MACHINE_WIDTH = 64
_SECONDS = {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}


@dataclass(frozen=True)
class Type:
    """A type of the language. A lone `bit` is of the kind "bool", and an array has a `shape`."""

    kind: str
    size: int | None = None
    shape: tuple[int, ...] = ()

    @property
    def width(self) -> int:
        return self.size or (1 if self.kind == "bool" else MACHINE_WIDTH)

    def __str__(self) -> str:
        return self.kind + (f"[{self.size}]" if self.size else "")


BOOL, INT, FLOAT = Type("bool"), Type("int"), Type("float")


@dataclass(frozen=True, eq=False)
class Word:
    """A value made of bits.

    Attributes:
        value: An integer, or an expression as wide as the type, in two's complement. An angle counts steps.
        wraps_at: For a sum or product of unsigned numbers, the width at which some tools would cut it off.
    """

    value: Any
    type: Type
    wraps_at: int | None = None


@dataclass(frozen=True)
class Time:
    """A duration. A stretch is 0, the least that it can be."""

    length: float = 0
    unit: str = "dt"

    def in_unit(self, unit: str) -> float:
        if unit == self.unit or not self.length:
            return self.length
        if "dt" in (unit, self.unit):
            raise Lacking("a duration that mixes dt with seconds")
        return self.length * _SECONDS[self.unit] / _SECONDS[unit]


def is_live(value: Any) -> bool:
    """Tell whether `value` depends on a measurement."""
    return isinstance(value, Word) and isinstance(value.value, expr.Expr)


def is_boolean(value: Any) -> bool:
    return isinstance(value, bool) or (isinstance(value, Word) and value.type == BOOL)


def settled(value: Any) -> Any:
    """Return `value`, unless it depends on where a tool cuts off a sum."""
    if not isinstance(value, Word) or value.wraps_at is None:
        return value
    if not is_live(value) and 0 <= value.value < 2**value.wraps_at:
        return Word(value.value, Type("uint", value.wraps_at))
    raise Ambiguous(
        f"a result may not fit the {value.wraps_at} bits of its operands, and some tools cut it off. To have"
        f" that, cast the result to uint[{value.wraps_at}]; else cast the operands to int"
    )


def number(value: Any, role: str) -> Any:
    """Return `value` as a Python number, or as an expression in the inputs."""
    if is_live(value):
        raise Lacking(f"{role} that is known only at run time")
    if isinstance(value := settled(value), Word):
        is_angle = value.type.kind == "angle"
        return value.value / 2**value.type.width * math.tau if is_angle else value.value
    if not isinstance(value, (int, float, complex, ParameterExpression)):
        raise Invalid(f"{role} must be a number")
    return value


def whole(value: Any, role: str) -> int:
    if not isinstance(value := number(value, role), int):
        raise Invalid(f"{role} must be an integer, not {value}")
    return int(value)


def real(value: Any, role: str) -> Any:
    """Return `value` as a float, or as an expression in the inputs."""
    if isinstance(value := number(value, role), complex):
        raise Invalid(f"{role} must be real, not {value}")
    return value if isinstance(value, ParameterExpression) else float(value)


def known(value: Any, role: str) -> Any:
    """Return `value` as a Python number."""
    if isinstance(value := number(value, role), ParameterExpression):
        raise Lacking(f"{role} that depends on an input")
    return value


def truth(value: Any) -> Any:
    """Return `value` as a condition: a `bool`, or a live word of that type."""
    if not is_live(value):
        return bool(known(value, "a condition"))
    value = settled(value)
    return value if value.type == BOOL else Word(expr.not_equal(value.value, 0), BOOL)


def node_of(value: Any, width: int) -> expr.Expr:
    """Return an integer as an expression of `width` bits. Higher bits are cut off."""
    kind = types.Uint(width)
    if not is_live(value):
        plain = value.value if isinstance(value, Word) else whole(value, "an operand")
        return expr.Value(plain % 2**width, kind)
    node = value.value if value.value.type == kind else expr.Cast(value.value, kind)
    if value.type.kind == "int" and value.type.width < width:
        sign = expr.Value(1 << value.type.width - 1, kind)
        return expr.sub(expr.bit_xor(node, sign), sign)
    return node


def stored(value: Any, to: Type) -> expr.Expr:
    """Return the expression that puts `value` into a variable of the type `to`, at run time."""
    value = cast(value, to)
    return value.value if is_live(value) else expr.lift(value) if to == BOOL else node_of(value, to.width)


def zero(of: Type) -> Any:
    if of.shape:
        return [zero(replace(of, shape=of.shape[1:])) for _ in range(of.shape[0])]
    return Time() if of.kind == "duration" else cast(0, of)


def cast(value: Any, to: Type) -> Any:
    """Return `value` as one of the type `to`."""
    if to.shape:
        if not isinstance(value, list) or len(value) != to.shape[0]:
            raise Invalid(f"an array of {to.shape[0]} elements is needed")
        return [cast(one, replace(to, shape=to.shape[1:])) for one in value]
    if to == BOOL:
        return truth(value)
    if to.kind == "duration":
        if not isinstance(value, Time):
            raise Invalid("a duration needs a unit, such as ns")
        return value
    if to.kind == "complex":
        return complex(known(value, "a complex number"))
    if to.kind == "float":
        value = real(value, "a float")
        return float(np.float32(value)) if to.size == 32 and isinstance(value, float) else value
    if isinstance(value, Word) and value.wraps_at and to.width > value.wraps_at:
        value = settled(value)
    if to.kind == "angle":
        return _angle(value, to)
    if is_live(value):
        return Word(node_of(value, to.width), to)
    return wrapped(value.value if isinstance(value, Word) else int(known(value, "an integer")), to)


def wrapped(value: int, to: Type) -> Word:
    """Return the lowest bits of `value`, as the type `to` reads them."""
    half = 1 << to.width - 1 if to.kind == "int" else 0
    return Word((value + half) % 2**to.width - half, to)


def _angle(value: Any, to: Type) -> Any:
    if isinstance(value, Word) and not is_live(value) and value.type == Type("bit", to.width):
        return Word(value.value, to)
    if isinstance(radians := real(value, "an angle"), ParameterExpression):
        raise Lacking("an angle variable that depends on an input")
    return wrapped(round(radians / math.tau * 2**to.width), to)
