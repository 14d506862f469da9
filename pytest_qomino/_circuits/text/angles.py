"""Angles with parameters, as in `2 * 'θ[0]' + sin('t')`."""

import operator
from typing import Any, NamedTuple

from qiskit.circuit import Parameter, ParameterExpression

from pytest_qomino._circuits.binding import name_of
from pytest_qomino._circuits.private import operations_of
from pytest_qomino._circuits.text.terms import number_text, read_terms

_SIGNS = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "pow": "**"}
_OPERATORS = {sign: getattr(operator, name) for name, sign in _SIGNS.items()}
_STRENGTHS = {"+": 1, "-": 1, "*": 2, "/": 2, "**": 3}
_ATOM = 4
_FUNCTIONS = ("sin", "cos", "tan", "arcsin", "arccos", "arctan", "exp", "log", "sign", "abs", "conjugate")


class _Term(NamedTuple):
    """`strength` is how tightly its outermost operator binds."""

    text: str
    strength: int = _ATOM


_ZERO = _Term("0")


def angle_text(angle: Any) -> str:
    """Return a number or an expression as text. Qiskit's own does not mark where a name ends."""
    if not isinstance(angle, ParameterExpression):
        return number_text(angle)
    stack: list[_Term] = []
    for method, operands in [] if isinstance(angle, Parameter) else operations_of(angle):
        stack += [_Term(angle_text(operand)) for operand in operands]
        name = method.strip("_")
        if name in _FUNCTIONS:
            stack.append(_Term(f"{name}({stack.pop().text})"))
        elif name in _SIGNS:
            right, left = stack.pop(), stack.pop()
            stack.append(_joined(left, _SIGNS[name], right))
        else:  # As in __rsub__.
            stack.append(_joined(stack.pop(), _SIGNS[name.removeprefix("r")], stack.pop()))
    if stack:
        return stack[0].text
    # Qiskit 2.3 lists no steps for what comes to one parameter, or to a number.
    alone = next((one for one in angle.parameters if one.name == str(angle)), None)
    if alone is None:
        return number_text(angle.bind(dict.fromkeys(angle.parameters, 1)).numeric())
    return repr(name_of(alone))


def _joined(left: _Term, sign: str, right: _Term) -> _Term:
    """Newer versions of Qiskit keep a parameter that has cancelled, as in `+ t * 0`. That is left out."""
    if sign == "*" and _ZERO in (left, right):
        return _ZERO
    if sign == "+" and _ZERO in (left, right):
        return right if left == _ZERO else left
    strength = _STRENGTHS[sign]
    is_bare = left.strength >= strength and not (sign == "**" and left.strength != _ATOM)
    first = left.text if is_bare else f"({left.text})"
    second = right.text if right.strength == _ATOM else f"({right.text})"
    return _Term(f"{first} {sign} {second}", strength)


class Angles:
    """Reads the angles of one circuit, in which each name stands for one parameter."""

    def __init__(self) -> None:
        self._parameters: dict[str, Parameter] = {}

    def read(self, text: str) -> list[Any]:
        """Return the angles between commas."""
        return [self.angle(term) for term in self.terms(text)]

    def terms(self, text: str) -> list[Any]:
        """Do the same, but leave a name that stands alone as text."""
        return read_terms(text, self._call, self._operate)

    def angle(self, term: Any) -> Any:
        if not isinstance(term, str):
            return term
        if term not in self._parameters:
            self._parameters[term] = Parameter(term)
        return self._parameters[term]

    def _call(self, function: str, arguments: list[Any]) -> Any:
        if function not in _FUNCTIONS:
            raise KeyError(function)
        (argument,) = arguments
        return getattr(self.angle(argument), function)()

    def _operate(self, sign: str, left: Any, right: Any) -> Any:
        return _OPERATORS[sign](self.angle(left), self.angle(right))
