"""Arithmetic on integers and bits, both known and live. Where the specification is silent, C's rules hold."""

from typing import Any

from qiskit.circuit.classical import expr

from pytest_qomino._circuits.qasm3.refusals import Ambiguous, Invalid, Lacking
from pytest_qomino._circuits.qasm3.values import (
    BITWISE,
    BOOL,
    COMPARISONS,
    INT,
    MACHINE_WIDTH,
    SHIFTS,
    SUMS,
    Type,
    Word,
    cast,
    is_boolean,
    is_live,
    negated,
    node_of,
    refuse_huge,
    settled,
    whole,
    wrapped,
)

_C_INT_WIDTH = 32  # C widens narrower operands to this, with a sign, before it computes.


def binary(symbol: str, left: Any, right: Any) -> Any:
    if symbol in SUMS:
        return _sum(symbol, left, right)
    left, right = settled(left), settled(right)
    if symbol in BITWISE:
        return _bitwise(symbol, left, right)
    if symbol in SHIFTS:
        return _shifted(symbol, left, right)
    if symbol == "**":
        return _power(left, right)
    left, right = _converted(left, beside=right), _converted(right, beside=left)
    if symbol in COMPARISONS:
        return _compared(symbol, left, right)
    return _divided(symbol, left, right)


def bit_of(word: Any, place: int) -> Any:
    if is_live(word):
        return Word(expr.index(word.value, place), BOOL)
    return bool(word.value >> place & 1)


def joined(bits: list[Any]) -> Any:
    """Return the register of these booleans, the lowest first."""
    kind = Type("bit", len(bits))
    result = Word(0, kind)
    for place, bit in enumerate(bits):
        result = _bitwise("|", result, _shifted("<<", cast(bit, kind), place))
    return result


def _plain(value: Any) -> int:
    return int(value.value if isinstance(value, Word) else value)


def _are_known(left: Any, right: Any) -> bool:
    return not (is_live(left) or is_live(right))


def _words(*values: Any) -> list[Word]:
    """Return those that have a type of their own: no literal, and no boolean."""
    return [one for one in values if isinstance(one, Word) and one.type != BOOL]


def _may_be_negative(value: Any) -> bool:
    return value.type.kind == "int" if is_live(value) else _plain(value) < 0


def _common(left: Any, right: Any) -> Type:
    """Return the narrowest type that holds both values."""
    is_signed = _may_be_negative(left) or _may_be_negative(right)

    def width(value: Any) -> int:
        if is_live(value) and value.type.kind == "int":
            return int(value.type.width)
        num_digits = value.type.width if is_live(value) else _plain(value).bit_length()
        return num_digits + 1 if is_signed else num_digits

    return Type("int" if is_signed else "uint", max(1, width(left), width(right)))


def _takes_sign_from(word: Any, other: Any) -> bool:
    """Tell whether `word` is an unsigned integer so wide that C converts `other` to its type."""
    if not isinstance(word, Word) or word.type.kind != "uint":
        return False
    other_width = other.type.width if isinstance(other, Word) else _C_INT_WIDTH
    return word.type.width >= max(other_width, _C_INT_WIDTH)


def _converted(value: Any, beside: Any) -> Any:
    if not (_may_be_negative(value) and _takes_sign_from(beside, value)):
        return value
    if is_live(value):
        return cast(value, beside.type)
    raise Ambiguous(
        f"beside a {beside.type}, the specification makes {_plain(value)} a large unsigned number, but some"
        " tools keep its sign. Cast the other operand to int"
    )


def _unsigned_width(word: Word) -> int | None:
    """Return the width at which `word` wraps around, or None if it has a sign."""
    if word.wraps_at is not None:
        return word.wraps_at
    return None if word.type.kind == "int" else word.type.width


def _wrapping_width(words: list[Word]) -> int | None:
    """Return the width at which a tool that keeps the type of these operands wraps their result."""
    unsigned = [width for word in words if (width := _unsigned_width(word)) is not None]
    signed = [word.type.width for word in words if _unsigned_width(word) is None]
    if not unsigned or (signed and max(unsigned) < max(*signed, _C_INT_WIDTH)):
        return None
    return max(unsigned)


def _sum(symbol: str, left: Any, right: Any) -> Any:
    """Work it out in full, and note where some tools would wrap it."""
    words = _words(left, right)
    wraps_at = _wrapping_width(words)
    left, right = (
        one if isinstance(one, Word) and one.wraps_at == wraps_at else settled(one) for one in (left, right)
    )
    if _are_known(left, right):
        return _known_result(SUMS[symbol].on_known(_plain(left), _plain(right)), left, right, wraps_at)
    width = max([MACHINE_WIDTH] + [word.type.width for word in words])
    node = SUMS[symbol].on_live(node_of(left, width), node_of(right, width))
    if wraps_at == width:  # Nothing is wider, so every tool wraps it here.
        return Word(node, Type("uint", width))
    return Word(node, Type("int", width), wraps_at)


def _power(left: Any, right: Any) -> Any:
    base, exponent = whole(left, "a power"), whole(right, "a power")
    if exponent < 0:
        return base**exponent
    refuse_huge((base.bit_length() - 1) * exponent)
    return _known_result(base**exponent, left, right, _wrapping_width(_words(left)))


def _known_result(result: int, left: Any, right: Any, wraps_at: int | None) -> Any:
    refuse_huge(result.bit_length())
    if wraps_at is not None:
        return Word(result, INT, wraps_at)
    if len(_words(left, right)) == 2:  # A literal takes whatever width it needs.
        width = max(left.type.width, right.type.width, _C_INT_WIDTH)
        if wrapped(result, Type("int", width)).value != result:
            raise Ambiguous(
                f"a result does not fit the {width} bits of its operands, and the specification leaves it"
                " to each tool. Cast an operand to a wider type"
            )
    return result


def _compared(symbol: str, left: Any, right: Any) -> Any:
    is_equality = symbol in ("==", "!=")
    for word, other in ((left, right), (right, left)):
        if isinstance(word, Word) and word.type.kind == "int" and isinstance(other, int):
            is_too_large = 2 ** (word.type.width - 1) <= other < 2**word.type.width
            if is_too_large and (is_equality or is_live(word)):
                raise Ambiguous(
                    f"an {word.type} has a sign, so it never equals {other}, but some tools compare its bits."
                    f" Write u{word.type}"
                )
        elif is_live(word) and is_boolean(word) and is_equality and other in (0, 1):
            holds_if_set = COMPARISONS[symbol].on_known(1, other)
            return word if holds_if_set else negated(word)
    if _are_known(left, right):
        return COMPARISONS[symbol].on_known(_plain(left), _plain(right))
    kind = _common(left, right)
    nodes = [node_of(one, kind.width) for one in (left, right)]
    if kind.kind == "int" and not is_equality:  # With the sign flipped, the order is unsigned.
        nodes = [expr.bit_xor(node, 2 ** (kind.width - 1)) for node in nodes]
    return Word(COMPARISONS[symbol].on_live(*nodes), BOOL)


def _bitwise(symbol: str, left: Any, right: Any) -> Any:
    operator = BITWISE[symbol]
    if is_boolean(left) and is_boolean(right):
        if _are_known(left, right):
            return operator.on_known(left, right)
        return Word(operator.on_live(*(one.value if is_live(one) else one for one in (left, right))), BOOL)
    words, common = _words(left, right), _common(left, right)
    kinds = {word.type.kind for word in words}
    width = max([common.width] + [word.type.width for word in words])
    if common.kind == "int":
        kind = Type("int", width)
    elif "int" in kinds:
        kind = Type("int", max(width, common.width + 1))
    else:
        kind = Type("bit" if kinds == {"bit"} else "uint", width)
    if _are_known(left, right):
        result = operator.on_known(_plain(left), _plain(right))
        return Word(result, kind) if words else result
    return Word(operator.on_live(node_of(left, kind.width), node_of(right, kind.width)), kind)


def _shifted(symbol: str, left: Any, right: Any) -> Any:
    is_typed = bool(_words(left))
    if not is_live(right):
        if _plain(right) < 0:
            raise Invalid(f"a shift has the negative distance {_plain(right)}")
        refuse_huge(_plain(right))
    if _are_known(left, right):
        result = SHIFTS[symbol].on_known(_plain(left), _plain(right))
        return wrapped(result, left.type) if is_typed else result
    kind = left.type if is_typed else INT
    node, distance = node_of(left, kind.width), node_of(right, _common(right, 0).width)
    if symbol == ">>" and _may_be_negative(left):
        fill = _sign_fill(node)
        return Word(expr.bit_xor(expr.shift_right(expr.bit_xor(node, fill), distance), fill), kind)
    return Word(SHIFTS[symbol].on_live(node, distance), kind)


def _divided(symbol: str, left: Any, right: Any) -> Any:
    """Return the quotient, which is rounded towards 0, or for % the remainder that it leaves."""
    if _are_known(left, right):
        quotient = abs(_plain(left)) // abs(_plain(right))
        if _may_be_negative(left) != _may_be_negative(right):
            quotient = -quotient
        result = quotient if symbol == "/" else _plain(left) - quotient * _plain(right)
        for one, other in ((left, right), (right, left)):
            if _takes_sign_from(one, other):
                return Word(result, one.type)
        return result
    if _may_be_negative(right):
        raise Lacking("a division at run time by a number that may be negative")
    kind = _common(left, right)
    top, bottom = node_of(left, kind.width), node_of(right, kind.width)
    if kind.kind == "uint":
        node = expr.div(top, bottom)
    else:
        fill = _sign_fill(top)
        size = expr.div(expr.sub(expr.bit_xor(top, fill), fill), bottom)
        node = expr.sub(expr.bit_xor(size, fill), fill)
    if symbol == "/":
        return Word(node, kind)
    remainder = Word(expr.sub(top, expr.mul(node, bottom)), kind)
    return cast(remainder, INT) if kind.width < MACHINE_WIDTH else remainder


def _sign_fill(node: expr.Expr) -> expr.Expr:
    """Return all ones for a negative number, and else 0."""
    return expr.sub(expr.Value(0, node.type), expr.shift_right(node, node.type.width - 1))
