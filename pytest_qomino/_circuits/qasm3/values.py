"""Classical values and their casts.

A value that is known before the run is a `bool`, `int`, `float`, `complex`, `Time`, `Word` or a list of
those. One that depends on an `input` is Qiskit's `ParameterExpression` or an `InputAngle`, and one that
depends on a measurement is *live*: a `Word` around Qiskit's expression.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from qiskit.circuit import ParameterExpression
from qiskit.circuit.classical import expr, types

from pytest_qomino._circuits.qasm3.refusals import Ambiguous, Invalid, Lacking
from pytest_qomino._core.errors import LimitError
from pytest_qomino._core.limits import MAX_NUMBER_BITS

MACHINE_WIDTH = 64
FINE_ANGLE_WIDTH = 32  # From here on, a step of an angle is too small for a check to see.
_NARROW_FLOATS: dict[int, type[np.floating[Any]]] = {16: np.float16, 32: np.float32}


class Operator(NamedTuple):
    on_known: Callable[[Any, Any], Any]
    on_live: Callable[[Any, Any], expr.Expr]


COMPARISONS = {
    "==": Operator(operator.eq, expr.equal),
    "!=": Operator(operator.ne, expr.not_equal),
    "<": Operator(operator.lt, expr.less),
    "<=": Operator(operator.le, expr.less_equal),
    ">": Operator(operator.gt, expr.greater),
    ">=": Operator(operator.ge, expr.greater_equal),
}
BITWISE = {
    "&": Operator(operator.and_, expr.bit_and),
    "|": Operator(operator.or_, expr.bit_or),
    "^": Operator(operator.xor, expr.bit_xor),
}
SHIFTS = {"<<": Operator(operator.lshift, expr.shift_left), ">>": Operator(operator.rshift, expr.shift_right)}
SUMS = {
    "+": Operator(operator.add, expr.add),
    "-": Operator(operator.sub, expr.sub),
    "*": Operator(operator.mul, expr.mul),
}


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
    """A duration: a fixed `length`, or else Qiskit's expression in stretches."""

    length: Fraction = Fraction(0)
    unit: str = "dt"
    stretched: expr.Expr | None = None


@dataclass(frozen=True, eq=False)
class InputAngle:
    """An angle that depends on an input."""

    unwrapped: ParameterExpression

    @property
    def radians(self) -> ParameterExpression:
        """The angle in 0 to 2 pi. Qiskit's expressions have no remainder, but arctan(tan(x)) is one."""
        middle = math.pi - 1e-12  # So that rounding takes no whole turn for almost 2 pi.
        return middle + 2 * ((self.unwrapped - middle) / 2).tan().arctan()


def is_live(value: object) -> bool:
    """Tell whether `value` depends on a measurement."""
    return isinstance(value, Word) and isinstance(value.value, expr.Expr)


def is_boolean(value: object) -> bool:
    return isinstance(value, bool) or (isinstance(value, Word) and value.type == BOOL)


def is_angle(value: object) -> bool:
    return isinstance(value, InputAngle) or (isinstance(value, Word) and value.type.kind == "angle")


def is_integer(value: object) -> bool:
    return isinstance(value, int) or (isinstance(value, Word) and value.type.kind != "angle")


def refuse_huge(num_bits: int) -> None:
    if num_bits > MAX_NUMBER_BITS:
        raise LimitError(f"The program works out a number of over {MAX_NUMBER_BITS:,} bits. Keep it smaller.")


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
    if isinstance(value, (int, float, complex, ParameterExpression)):
        return value
    if isinstance(value, InputAngle):
        return value.radians
    if not isinstance(value, Word):
        raise Invalid(f"{role} must be a number")
    if is_live(value):
        raise Lacking(f"{role} that is known only at run time")
    if is_angle(value):
        return value.value / 2**value.type.width * math.tau
    return settled(value).value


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


def negated(value: Any) -> Any:
    """Return the opposite of `value` as a condition."""
    condition = truth(value)
    return Word(expr.logic_not(condition.value), BOOL) if is_live(condition) else not condition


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
    if is_live(value):
        return value.value
    return expr.lift(value) if to == BOOL else node_of(value, to.width)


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
        if isinstance(value, float) and to.width in _NARROW_FLOATS:
            return float(_NARROW_FLOATS[to.width](value))
        return value
    if isinstance(value, Word) and value.wraps_at and to.width > value.wraps_at:
        value = settled(value)
    if to.kind == "angle":
        return _angle(value, to)
    if is_live(value):
        return Word(node_of(value, to.width), to)
    if is_angle(value) and (to.kind != "bit" or isinstance(value, InputAngle) or value.type.size != to.size):
        raise Invalid(f"an angle cannot become the type {to}; cast it to as many bits as it has, or to float")
    if isinstance(value, Word):
        return wrapped(value.value, to)
    plain = known(value, "an integer")
    result = wrapped(int(plain), to)
    if isinstance(plain, float) and result.value != int(plain):
        raise Ambiguous(
            f"{plain:g} does not fit the type {to}, and the specification leaves the result to each tool."
            " Use a type that holds it"
        )
    return result


def wrapped(value: int, to: Type) -> Word:
    """Return the lowest bits of `value`, as the type `to` reads them."""
    half = 2 ** (to.width - 1) if to.kind == "int" else 0
    return Word((value + half) % 2**to.width - half, to)


def _angle(value: Any, to: Type) -> Any:
    radians = value.unwrapped if isinstance(value, InputAngle) else real(value, "an angle")
    if isinstance(radians, ParameterExpression):
        if to.width < FINE_ANGLE_WIDTH:
            raise Lacking(f"an {to} that depends on an input (one of {FINE_ANGLE_WIDTH} bits or more may)")
        return InputAngle(radians)
    if is_angle(value):
        return _resized(value, to)
    if isinstance(value, Word) and value.type.kind == "bit":
        if value.type.width != to.width:
            raise Invalid(f"a {value.type} cannot become an {to}; take as many bits as the angle has")
        return Word(value.value, to)
    if isinstance(value, Word) and value.value:
        raise Ambiguous(
            f"the type {value.type} has no cast to an angle, and could count radians or steps. Cast it to"
            f" float for radians, or to bit[{to.width}] for steps"
        )
    return wrapped(round(radians / math.tau * 2**to.width), to)


def _resized(angle: Word, to: Type) -> Word:
    steps = Fraction(angle.value * 2**to.width, 2**angle.type.width)
    if to.width < FINE_ANGLE_WIDTH and round(steps) != math.floor(steps):
        raise Ambiguous(
            f"the specification lets a tool round an {angle.type} to an {to}, or cut it off. To round it,"
            " cast it to float first"
        )
    return wrapped(round(steps), to)
