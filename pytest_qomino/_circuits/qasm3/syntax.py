"""From the text of a program, without comments, to its syntax tree.

The language's reference parser takes up to milliseconds for a statement, and most files are long runs of
*plain* ones: a gate, measurement, reset, barrier or delay on named qubits. Each run is taken out of the text,
and its nodes are put into the tree that the reference parser makes of the rest. The tree is the one that it
would have made of the whole, so one interpreter gives every statement its meaning.

Qiskit's native parser cannot serve: it refuses angles such as `0` and `pi / 2`, and tells no lines.
"""

import ast as python
import re
import threading
import unicodedata
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import openqasm3
from antlr4.error.ErrorListener import ConsoleErrorListener, ErrorListener  # type: ignore[import-untyped]
from openqasm3 import ast
from openqasm3.parser import qasm3Lexer

from pytest_qomino._circuits.qasm3.refusals import Invalid

_PARSER = threading.Lock()  # All parsers share their tables.
_KEYWORDS = {name.strip("'") for name in qasm3Lexer.literalNames} | {"true", "false", "pragma"}
# Qiskit 2.3 and older write a loop over whole numbers without its counter's type, which the grammar needs.
_UNTYPED_LOOP = re.compile(r"\bfor (?=\w+ in (\[[-\d:]+\]|\{[-\d, ]+\}))")

# A run starts only after ";" or "{". After anything else, a statement may be the whole body of a loop or an
# if. A pragma, an annotation and a string may hold those signs as text.
_BOUNDARY = re.compile(r"""(?P<sign>[;{])|\bpragma\b.*|@[^\W\d].*|"[^"\n]*"|'[^'\n]*'""")
_STATEMENT = re.compile(r"([ \t\n]*+)([^;{}]*+);")
_NAME = r"[^\W\d]\w*+"
_DECIMAL = r"(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
_CALL = re.compile(rf"({_NAME})(?:\s*\((.+)\)|\s)([^()=>]+)", re.DOTALL)
_DELAY = re.compile(rf"delay\[({_DECIMAL})(dt|ns|us|ms|s)\](.+)")
_MEASURE = re.compile(r"(?P<bit>[^=]+)=\s*measure\s(?P<qubit>.+)")
_MEASURE_WITH_ARROW = re.compile(r"measure\s(?P<qubit>.+)->(?P<bit>.+)")
_OPERAND = re.compile(rf"[ \t\n]*(?:(\$[0-9]+)|({_NAME})(?:\[([0-9]+)\])?)[ \t\n]*")
_NUMBER = re.compile(rf" *(-?)({_DECIMAL}) *")
_ARITHMETIC = re.compile(rf"(?:{_DECIMAL}(?![\w.])|{_NAME}|[-+*/() \t])++")
_OPERATORS = {python.Add: "+", python.Sub: "-", python.Mult: "*", python.Div: "/", python.Pow: "**"}


class _NotPlain(Exception):
    """The statement is left to the reference parser."""


def parse(text: str) -> ast.Program:
    """Return the syntax tree. The reference parser raises many unrelated types."""
    runs = _Runs(text)
    tree = parse_by_reference(runs.rest)
    runs.put_into(tree, is_in_gate=False)
    return tree


def parse_by_reference(text: str) -> ast.Program:
    """Return the same tree as `parse`, slowly."""
    with _PARSER:
        printer = ConsoleErrorListener.INSTANCE
        ConsoleErrorListener.INSTANCE = ErrorListener()  # Else it prints each error too.
        try:
            return openqasm3.parse(_UNTYPED_LOOP.sub("for int ", text))
        finally:
            ConsoleErrorListener.INSTANCE = printer


class _Runs:
    """The runs of plain statements in a text.

    Attributes:
        rest: The text with a call of a made-up gate in place of each run. Lines keep their numbers.
    """

    def __init__(self, text: str) -> None:
        self._runs: dict[str, list[ast.Statement]] = {}
        self._maker_of = cache(partial(_maker, operand_of=cache(_operand)))
        stem = "statement_"
        while stem in text:
            stem += "_"
        parts = []
        copied = position = 0
        line = 1
        while boundary := _BOUNDARY.search(text, position):
            line += text.count("\n", position, boundary.end())
            position = boundary.end()
            if not boundary["sign"]:
                continue
            run, end = self._run_at(text, position, line)
            if run:
                name = f"{stem}{len(self._runs)}"
                self._runs[name] = run
                num_lines = text.count("\n", position, end)
                parts += [text[copied:position], f" {name} q;", "\n" * num_lines]
                line += num_lines
                copied = position = end
        self.rest = "".join(parts) + text[copied:]

    def put_into(self, node: Any, is_in_gate: bool) -> None:
        """Replace each call of a made-up gate under `node` with its run."""
        if isinstance(node, ast.QASMNode):
            is_in_gate = is_in_gate or isinstance(node, ast.QuantumGateDefinition)
            children = list(vars(node).values())
        elif isinstance(node, (list, tuple)):
            children = list(node)
        else:
            return
        for child in children:
            self.put_into(child, is_in_gate)
        if isinstance(node, list):
            node[:] = [one for child in children for one in self._stood_for(child, is_in_gate)]

    def _stood_for(self, node: Any, is_in_gate: bool) -> list[Any]:
        if not isinstance(node, ast.QuantumGate) or node.name.name not in self._runs:
            return [node]
        run = self._runs[node.name.name]
        if is_in_gate:
            for statement in run:
                if isinstance(statement, (ast.QuantumReset, ast.QuantumMeasurementStatement)):
                    line = statement.span and statement.span.start_line
                    raise Invalid("a gate cannot hold a non-unitary reset or measurement", line)
        return run

    def _run_at(self, text: str, position: int, line: int) -> tuple[list[ast.Statement], int]:
        """Return the plain statements from `position` on, and where they end."""
        run = []
        while found := _STATEMENT.match(text, position):
            space, statement = found.groups()
            try:
                node = self._maker_of(statement)()
            except _NotPlain:
                break
            first_line = line + space.count("\n")
            line = first_line + statement.count("\n")
            node.span = ast.Span(first_line, 0, line, 0)
            run.append(node)
            position = found.end()
        return run, position


def _maker(statement: str, operand_of: Callable[[str], Any]) -> Callable[[], ast.Statement]:
    """Return what makes the node of a plain statement. Equal statements share all but the node itself."""
    if call := _CALL.fullmatch(statement):
        name, angles, operands = call.groups()
        qubits = [operand_of(one) for one in operands.split(",")]
        if name == "barrier" and angles is None:
            return partial(ast.QuantumBarrier, qubits)
        if name == "reset" and angles is None and len(qubits) == 1:
            return partial(ast.QuantumReset, qubits[0])
        arguments = [] if angles is None else [_angle(one) for one in angles.split(",")]
        return partial(ast.QuantumGate, [], _identifier(name), arguments, qubits)
    if measure := _MEASURE.fullmatch(statement) or _MEASURE_WITH_ARROW.fullmatch(statement):
        if "$" in measure["bit"]:
            raise _NotPlain
        measurement = ast.QuantumMeasurement(operand_of(measure["qubit"]))
        return partial(ast.QuantumMeasurementStatement, measurement, operand_of(measure["bit"]))
    if delay := _DELAY.fullmatch(statement):
        length, unit, operands = delay.groups()
        duration = ast.DurationLiteral(float(length), ast.TimeUnit[unit])
        return partial(ast.DelayInstruction, duration, [operand_of(one) for one in operands.split(",")])
    raise _NotPlain


def _identifier(name: str) -> ast.Identifier:
    if name in _KEYWORDS:
        raise _NotPlain
    return ast.Identifier(name)


def _operand(text: str) -> ast.Identifier | ast.IndexedIdentifier:
    if not (found := _OPERAND.fullmatch(text)):
        raise _NotPlain
    physical, name, index = found.groups()
    if index is None:
        return _identifier(physical or name)
    return ast.IndexedIdentifier(_identifier(name), [[ast.IntegerLiteral(int(index))]])


def _angle(text: str) -> ast.Expression:
    """Python's own parser reads arithmetic, since the two languages give it the same precedence."""
    if number := _NUMBER.fullmatch(text):
        sign, digits = number.groups()
        literal = ast.IntegerLiteral(int(digits)) if digits.isdigit() else ast.FloatLiteral(float(digits))
        return ast.UnaryExpression(ast.UnaryOperator["-"], literal) if sign else literal
    # Python would merge names that differ only in their Unicode form.
    if not _ARITHMETIC.fullmatch(text) or not unicodedata.is_normalized("NFKC", text):
        raise _NotPlain
    try:
        return _translated(python.parse(text.strip(), mode="eval").body)
    except (SyntaxError, MemoryError):  # The second is for too deep a nesting.
        raise _NotPlain from None


def _translated(node: python.expr) -> ast.Expression:
    match node:
        case python.Constant(value=float(value)):
            return ast.FloatLiteral(value)
        case python.Constant(value=int(value)) if not isinstance(value, bool):
            return ast.IntegerLiteral(value)
        case python.Name():
            return _identifier(node.id)
        case python.UnaryOp(op=python.USub()):
            return ast.UnaryExpression(ast.UnaryOperator["-"], _translated(node.operand))
        case python.BinOp() if type(node.op) in _OPERATORS:
            operator = ast.BinaryOperator[_OPERATORS[type(node.op)]]
            return ast.BinaryExpression(operator, _translated(node.left), _translated(node.right))
    raise _NotPlain
