"""From the text of a program, without comments, to its syntax tree.

The language's reference parser takes up to milliseconds for a statement, and most files are long runs of
*plain* ones: a gate, measurement, reset, barrier or delay on named qubits, or a real input. Each run is
taken out of the text, and its nodes are put into the tree that the reference parser makes of the rest. That
gives the tree that it would have made of the whole, so one interpreter gives every statement its meaning.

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

# A run starts only after ";", after "{" or after a block. Elsewhere, a statement may be the whole body of a
# loop or an if. A pragma, an annotation and a string may hold those signs as text.
_BOUNDARY = re.compile(r"""(?P<sign>[;{]|(?<=;)(?:\s*\})+)|\bpragma\b.*|@[^\W\d].*|"[^"\n]*"|'[^'\n]*'""")
_STATEMENT = re.compile(r"([ \t\n]*+)([^;{}]*+);")
_ODD_SPACE = re.compile(r"[^\S \t\n]")
_NAME = r"[^\W\d]\w*+"
_DECIMAL = r"(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
_CALL = re.compile(rf"({_NAME})(?:\s*\((.+)\)|\s)([^()=>]+)", re.DOTALL)
_DELAY = re.compile(rf"delay\[({_DECIMAL})(dt|ns|us|ms|s)\](.+)")
_MEASURE = re.compile(r"(?P<bit>[^=]+)=\s*measure\s(?P<qubit>.+)")
_MEASURE_WITH_ARROW = re.compile(r"measure\s(?P<qubit>.+)->(?P<bit>.+)")
_INPUT = re.compile(rf"input float\[64\] ({_NAME})")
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
    runs.put_into(tree, parents=())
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
        rest: The text with a barrier on a made-up qubit in place of each run. Lines keep their numbers.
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
                parts += [text[copied:position], f" barrier {name};", "\n" * num_lines]
                line += num_lines
                copied = position = end
        self.rest = "".join(parts) + text[copied:]

    def put_into(self, node: Any, parents: tuple[ast.QASMNode, ...]) -> None:
        """Replace each made-up barrier under `node` with its run."""
        if isinstance(node, ast.QASMNode):
            children = list(vars(node).values())
            parents = (*parents, node)
        elif isinstance(node, (list, tuple)):
            children = list(node)
        else:
            return
        for child in children:
            self.put_into(child, parents)
        if isinstance(node, list):
            node[:] = [one for child in children for one in self._stood_for(child, parents)]

    def _stood_for(self, node: Any, parents: tuple[ast.QASMNode, ...]) -> list[Any]:
        match node:
            case ast.QuantumBarrier(qubits=[ast.Identifier(name=name)]) if name in self._runs:
                _refuse_misplaced(self._runs[name], parents)
                return self._runs[name]
        return [node]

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


def _refuse_misplaced(run: list[ast.Statement], parents: tuple[ast.QASMNode, ...]) -> None:
    if isinstance(parents[-1], ast.Program):
        return
    is_in_gate = any(isinstance(parent, ast.QuantumGateDefinition) for parent in parents)
    for statement in run:
        line = statement.span.start_line if statement.span else None
        if isinstance(statement, ast.IODeclaration):
            raise Invalid("an input must be declared at the top level", line)
        if is_in_gate and isinstance(statement, (ast.QuantumReset, ast.QuantumMeasurementStatement)):
            raise Invalid("a gate cannot hold a reset or a measurement", line)


def _maker(statement: str, operand_of: Callable[[str], Any]) -> Callable[[], ast.Statement]:
    """Return what makes the node of a plain statement. Equal statements share all but the node itself."""
    if _ODD_SPACE.search(statement):
        raise _NotPlain
    if declared := _INPUT.fullmatch(statement):
        kind = ast.FloatType(ast.IntegerLiteral(64))
        return partial(ast.IODeclaration, ast.IOKeyword["input"], kind, _identifier(declared[1]))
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
    has_odd_sign = any(not sign.isascii() and not sign.isalpha() for sign in name)
    if name in _KEYWORDS or has_odd_sign:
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
