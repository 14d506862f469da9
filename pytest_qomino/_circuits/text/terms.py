"""The grammar of what stands in brackets: numbers, quoted names, calls, and operators between spaces."""

import ast
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\w*\(|[),]|[^\s(),]+""")
_NUMBER = re.compile(r"-?\d")


@dataclass
class _Group:
    """An open bracket. `row` is the argument that is being read: operands, with operators between."""

    function: str
    arguments: list[Any] = field(default_factory=list)
    row: list[Any] = field(default_factory=list)

    def end_argument(self, operate: Callable[[str, Any, Any], Any]) -> None:
        value = self.row[0]
        for operator, operand in zip(self.row[1::2], self.row[2::2], strict=True):
            value = operate(operator, value, operand)
        self.arguments.append(value)
        self.row = []


def read_terms(
    text: str, call: Callable[[str, list[Any]], Any], operate: Callable[[str, Any, Any], Any]
) -> list[Any]:
    """Return the value of each term between commas. Operators apply from left to right.

    It does not recurse, since a transpiled circuit's phase can be a sum of thousands of terms.
    """
    groups = [_Group("")]
    for token in _TOKEN.findall(text):
        group = groups[-1]
        if token[0] in "'\"":
            group.row.append(ast.literal_eval(token))
        elif token.endswith("("):
            groups.append(_Group(token[:-1]))
        elif token == ",":
            group.end_argument(operate)
        elif token == ")":
            if group.row:
                group.end_argument(operate)
            groups.pop()
            is_call = bool(group.function)
            groups[-1].row.append(call(group.function, group.arguments) if is_call else group.arguments[0])
        else:
            group.row.append(_number(token) if _NUMBER.match(token) else token)
    (group,) = groups
    if group.row:
        group.end_argument(operate)
    return group.arguments


def number_text(number: complex) -> str:
    """Return the shortest text that gives `number` back exactly."""
    if isinstance(number, int):
        return str(int(number))
    number = complex(number)
    real = repr(number.real + 0.0)  # Adding drops the sign of a zero.
    return f"{real}{number.imag:+}j" if number.imag else real


def _number(token: str) -> complex:
    if token.endswith("j"):
        return complex(token)
    return int(token) if token.lstrip("-").isdecimal() else float(token)
