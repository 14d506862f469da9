"""The language's operators and functions, on known values and on live ones."""

import cmath
import math
import operator
from collections.abc import Callable
from typing import Any

from qiskit.circuit import ParameterExpression
from qiskit.circuit.classical import expr

from pytest_qomino._circuits.qasm3.refusals import Ambiguous, Invalid, Lacking
from pytest_qomino._circuits.qasm3.values import (
    BOOL,
    INT,
    MACHINE_WIDTH,
    Time,
    Type,
    Word,
    cast,
    is_boolean,
    is_live,
    known,
    node_of,
    number,
    settled,
    truth,
    whole,
    wrapped,
)
from pytest_qomino._core.errors import LimitError

MAX_BITS = 2**16
_Table = dict[str, tuple[Callable[[Any, Any], Any], Any]]  # On known values, and on live ones.
_COMPARISONS: _Table = {
    "==": (operator.eq, expr.equal),
    "!=": (operator.ne, expr.not_equal),
    "<": (operator.lt, expr.less),
    "<=": (operator.le, expr.less_equal),
    ">": (operator.gt, expr.greater),
    ">=": (operator.ge, expr.greater_equal),
}
_BITWISE: _Table = {
    "&": (operator.and_, expr.bit_and),
    "|": (operator.or_, expr.bit_or),
    "^": (operator.xor, expr.bit_xor),
}
_SHIFTS: _Table = {"<<": (operator.lshift, expr.shift_left), ">>": (operator.rshift, expr.shift_right)}
_SUMS: _Table = {"+": (operator.add, expr.add), "-": (operator.sub, expr.sub), "*": (operator.mul, expr.mul)}
_ON_REALS: dict[str, Callable[[Any, Any], Any]] = {
    name: on_known for name, (on_known, _) in (_COMPARISONS | _SUMS).items()
} | {"/": operator.truediv, "**": operator.pow, "%": math.fmod}
_SMOOTH = ("sin", "cos", "tan", "arcsin", "arccos", "arctan", "exp", "log")
OF_REALS = (*_SMOOTH, "sqrt", "ceiling")  # The floor of 3/2 is 1 in either meaning.


def unary(symbol: str, value: Any) -> Any:
    if symbol == "!" or (symbol == "~" and is_boolean(value)):
        value = truth(value)
        return Word(expr.logic_not(value.value), BOOL) if is_live(value) else not value
    value = settled(value)
    if symbol == "-":
        return binary("*", value, -1)
    if is_live(value):
        return Word(expr.bit_not(value.value), value.type)
    return wrapped(~value.value, value.type) if isinstance(value, Word) else ~whole(value, "the operand of ~")


def binary(symbol: str, left: Any, right: Any) -> Any:
    if symbol in ("&&", "||"):
        return _logical(symbol, truth(left), truth(right))
    if isinstance(left, Time) or isinstance(right, Time):
        return _on_times(symbol, left, right)
    if (result := _on_angles(symbol, left, right)) is not None:
        return result
    if not (is_integer(left) and is_integer(right)):
        return _on_reals(symbol, number(left, "a real number"), number(right, "a real number"))
    if symbol in _SUMS:
        return _sum(symbol, left, right)
    left, right = settled(left), settled(right)
    if symbol in _COMPARISONS:
        return _compared(symbol, left, right)
    if symbol in _BITWISE:
        return _bitwise(symbol, left, right)
    if symbol in _SHIFTS:
        return _shifted(symbol, left, right)
    if symbol == "**":
        base, power = whole(left, "a power"), whole(right, "a power")
        _refuse_huge((base.bit_length() - 1) * power)
        return base**power
    quotient = _quotient(left, right)
    if symbol == "/":
        return quotient
    return _sum("-", cast(left, INT), _sum("*", cast(quotient, INT), right))


def is_integer(value: Any) -> bool:
    return isinstance(value, int) or (isinstance(value, Word) and value.type.kind != "angle")


def bit_of(word: Any, place: int) -> Any:
    return Word(expr.index(word.value, place), BOOL) if is_live(word) else bool(word.value >> place & 1)


def joined(bits: list[Any]) -> Any:
    """Return the register of these booleans, the lowest first."""
    kind = Type("bit", len(bits))
    result = Word(0, kind)
    for place, bit in enumerate(bits):
        result = _bitwise("|", result, _shifted("<<", cast(bit, kind), place))
    return result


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
        case "floor" | "ceiling", [value]:
            return float((math.floor if name == "floor" else math.ceil)(known(value, f"a {name}")))
        case "real" | "imag", [value]:
            return float(getattr(known(value, "a complex number"), name))
        case "popcount", [Word() as word]:
            total: Any = 0
            for place in range(settled(word).type.width):
                total = _sum("+", total, bit_of(word, place))
            return total
        case "rotl" | "rotr", [Word() as word, distance]:
            width, steps = settled(word).type.width, whole(distance, "the distance of a rotation")
            steps *= 1 if name == "rotr" else -1
            return cast(joined([bit_of(word, (place + steps) % width) for place in range(width)]), word.type)
    raise Invalid(f"the function {name!r} is not defined for these arguments")


def _logical(symbol: str, left: Any, right: Any) -> Any:
    if is_live(left) and is_live(right):
        return Word((expr.logic_and if symbol == "&&" else expr.logic_or)(left.value, right.value), BOOL)
    fixed, other = (right, left) if is_live(left) else (left, right)
    return other if fixed == (symbol == "&&") else fixed


def _on_reals(symbol: str, left: Any, right: Any) -> Any:
    if symbol not in _ON_REALS:
        raise Invalid(f"{symbol} takes integers or bits")
    if symbol in _COMPARISONS or symbol == "%":
        left, right = known(left, f"an operand of {symbol}"), known(right, f"an operand of {symbol}")
    return _ON_REALS[symbol](left, right)


def _on_times(symbol: str, left: Any, right: Any) -> Any:
    if isinstance(left, Time) and isinstance(right, Time) and symbol != "*":
        unit = left.unit if left.length else right.unit
        result = _on_reals(symbol, left.in_unit(unit), right.in_unit(unit))
        return Time(result, unit) if symbol in ("+", "-") else result
    if symbol == "*" and isinstance(right, Time):
        left, right = right, left
    if symbol not in ("*", "/") or not isinstance(left, Time):
        raise Invalid(f"{symbol} cannot take a duration and a number")
    return Time(_on_reals(symbol, left.length, known(right, "a duration")), left.unit)


def _on_angles(symbol: str, left: Any, right: Any) -> Any:
    """An angle counts steps of a full turn, and wraps around. Return None to have it taken for a float."""

    def is_angle(value: Any) -> bool:
        return isinstance(value, Word) and value.type.kind == "angle"

    if is_angle(right) and not is_angle(left) and symbol in ("*", "==", "!="):
        left, right = right, left
    if not is_angle(left):
        return None
    if is_integer(right) and symbol in ("*", "/", "<<", ">>"):
        steps = binary(symbol, left.value, whole(right, "a factor of an angle"))
        return wrapped(whole(steps, "an angle"), left.type)
    if isinstance(right, float) and symbol in ("==", "!="):
        right = cast(right, left.type)
    if not is_angle(right) or symbol == "*":
        return None
    kind = max(left.type, right.type, key=lambda one: one.width)
    result = binary(symbol, *(one.value << kind.width - one.type.width for one in (left, right)))
    return result if symbol in _COMPARISONS or symbol == "/" else wrapped(whole(result, "an angle"), kind)


def _plain(value: Any) -> int:
    return int(value.value if isinstance(value, Word) else value)


def _is_signed(value: Any) -> bool:
    return value.type.kind == "int" if is_live(value) else _plain(value) < 0


def _common(left: Any, right: Any) -> Type:
    """Return the narrowest type that holds both values."""
    is_signed = _is_signed(left) or _is_signed(right)

    def width(value: Any) -> int:
        if is_live(value):
            return int(value.type.width + (is_signed and not _is_signed(value)))
        return _plain(value).bit_length() + is_signed

    return Type("int" if is_signed else "uint", max(1, width(left), width(right)))


def _sum(symbol: str, left: Any, right: Any) -> Any:
    """Work it out in full, and note the width at which a tool that keeps its operands' type would wrap."""
    words = [one for one in (left, right) if isinstance(one, Word) and one.type != BOOL]
    widths = [one.wraps_at or (one.type.size if one.type.kind != "int" else None) for one in words]
    wraps_at = max(filter(None, widths)) if widths and all(widths) else None
    if wraps_at is None:
        left, right = settled(left), settled(right)
    elif any(one.wraps_at and one.wraps_at < wraps_at for one in words):
        left, right = (
            settled(one) if isinstance(one, Word) and one.wraps_at != wraps_at else one
            for one in (left, right)
        )
    if not (is_live(left) or is_live(right)):
        result = _SUMS[symbol][0](_plain(left), _plain(right))
        _refuse_huge(result.bit_length())
        return Word(result, INT, wraps_at) if wraps_at else result
    kind = Type("int", max([MACHINE_WIDTH] + [one.type.width for one in words]))
    return Word(_SUMS[symbol][1](node_of(left, kind.width), node_of(right, kind.width)), kind, wraps_at)


def _compared(symbol: str, left: Any, right: Any) -> Any:
    for word, other in ((left, right), (right, left)):
        if isinstance(word, Word) and word.type.kind == "int" and isinstance(other, int):
            is_too_large = 2 ** (word.type.width - 1) <= other < 2**word.type.width
            if is_too_large and (symbol in ("==", "!=") or is_live(word)):
                raise Ambiguous(
                    f"an {word.type} has a sign, so it never equals {other}, but some tools compare its bits."
                    f" Write u{word.type}"
                )
        elif is_live(word) and is_boolean(word) and symbol in ("==", "!=") and other in (0, 1):
            return word if (other == 1) == (symbol == "==") else unary("!", word)
    if not (is_live(left) or is_live(right)):
        return _COMPARISONS[symbol][0](_plain(left), _plain(right))
    kind = _common(left, right)
    nodes = [node_of(one, kind.width) for one in (left, right)]
    if kind.kind == "int" and symbol not in ("==", "!="):  # With the sign flipped, the order is unsigned.
        nodes = [expr.bit_xor(node, 1 << kind.width - 1) for node in nodes]
    return Word(_COMPARISONS[symbol][1](*nodes), BOOL)


def _bitwise(symbol: str, left: Any, right: Any) -> Any:
    on_known, on_live = _BITWISE[symbol]
    if is_boolean(left) and is_boolean(right):
        if not (is_live(left) or is_live(right)):
            return on_known(left, right)
        return Word(on_live(*(one.value if is_live(one) else one for one in (left, right))), BOOL)
    kind, words = _common(left, right), [one for one in (left, right) if isinstance(one, Word)]
    width = max([kind.width] + [word.type.width for word in words])
    if any(word.type.kind == "int" for word in words) and kind.kind != "int":
        kind = Type("int", max(width, kind.width + 1))
    else:
        kind = Type(kind.kind, width)
    if is_live(left) or is_live(right):
        return Word(on_live(node_of(left, kind.width), node_of(right, kind.width)), kind)
    result = on_known(_plain(left), _plain(right))
    return Word(result, kind) if words else result


def _shifted(symbol: str, left: Any, right: Any) -> Any:
    is_typed = isinstance(left, Word) and left.type != BOOL
    if not is_live(right):
        if _plain(right) < 0:
            raise Invalid(f"a shift has the negative distance {_plain(right)}")
        _refuse_huge(_plain(right))
    if not (is_live(left) or is_live(right)):
        result = _SHIFTS[symbol][0](_plain(left), _plain(right))
        return wrapped(result, left.type) if is_typed else result
    kind = left.type if is_typed else INT
    node, distance = node_of(left, kind.width), node_of(right, _common(right, 0).width)
    if symbol == ">>" and _is_signed(left):
        fill = _sign_fill(node)
        return Word(expr.bit_xor(expr.shift_right(expr.bit_xor(node, fill), distance), fill), kind)
    return Word(_SHIFTS[symbol][1](node, distance), kind)


def _quotient(left: Any, right: Any) -> Any:
    """Round towards 0, as C does."""
    if not (is_live(left) or is_live(right)):
        size = abs(_plain(left)) // abs(_plain(right))
        return -size if _is_signed(left) != _is_signed(right) else size
    if _is_signed(right):
        raise Lacking("a division at run time by a number that may be negative")
    kind = _common(left, right)
    top, bottom = node_of(left, kind.width), node_of(right, kind.width)
    if kind.kind == "uint":
        return Word(expr.div(top, bottom), kind)
    fill = _sign_fill(top)
    size = expr.div(expr.sub(expr.bit_xor(top, fill), fill), bottom)
    return Word(expr.sub(expr.bit_xor(size, fill), fill), kind)


def _sign_fill(node: expr.Expr) -> expr.Expr:
    """Return all ones for a negative number, and else 0."""
    return expr.sub(expr.Value(0, node.type), expr.shift_right(node, node.type.width - 1))


def _refuse_huge(bits: int) -> None:
    if bits > MAX_BITS:
        raise LimitError(f"The program works out a number of over {MAX_BITS:,} bits. Keep it smaller.")
