"""The value of an expression, and the qubits or bits that an operand names."""

import contextlib
import math
from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from openqasm3 import ast
from qiskit.circuit import Qubit
from qiskit.circuit.classical import expr

from pytest_qomino._circuits.qasm3 import durations, operators
from pytest_qomino._circuits.qasm3.memory import Pick, ProgramMemory, Variable, picked
from pytest_qomino._circuits.qasm3.refusals import Ambiguous, Invalid, Lacking
from pytest_qomino._circuits.qasm3.values import (
    BOOL,
    FLOAT,
    INT,
    Type,
    Word,
    cast,
    is_integer,
    is_live,
    real,
    truth,
    whole,
)
from pytest_qomino._circuits.size import refuse_past_limit, refuse_too_wide
from pytest_qomino._core.errors import LimitError
from pytest_qomino._core.limits import MAX_BIT_READS

MAX_SIZE = 1_000_000
# An operator may repeat its operand, as a % b does in a - a / b * b. So a live value that reads bits or
# variables more often than this is stored first. Where nothing can be stored, the second limit holds.
_MAX_READS_UNSTORED = 4
CONSTANTS = {"pi": math.pi, "π": math.pi, "tau": math.tau, "τ": math.tau, "euler": math.e}
CONSTANTS["\N{SCRIPT SMALL E}"] = CONSTANTS["\N{EULER CONSTANT}"] = math.e
_KINDS = {
    ast.BitType: "bit",
    ast.IntType: "int",
    ast.UintType: "uint",
    ast.FloatType: "float",
    ast.AngleType: "angle",
    ast.BoolType: "bool",
    ast.ComplexType: "complex",
    ast.DurationType: "duration",
    ast.StretchType: "duration",
}


class Evaluator(ABC):
    """Works out expressions.

    Attributes:
        names: What each name in scope stands for: a `Variable`, a qubit or a tuple of qubits.
        routines: The definition of each subroutine, and the declaration of each extern.
    """

    def __init__(self, memory: ProgramMemory, is_version_2: bool) -> None:
        self.memory = memory
        self.is_version_2 = is_version_2
        self.names: ChainMap[str, Any] = ChainMap()
        self.globals = self.names.maps[0]
        self.routines: dict[str, Any] = {}
        self.has_physical_qubits = False
        self.num_calls = 0
        self._steps = 0
        self._is_real = False
        self._may_store = True

    @abstractmethod
    def run_routine(self, routine: ast.SubroutineDefinition, arguments: list[Any]) -> Any:
        """Add a subroutine's instructions, and return its value."""

    def count(self, steps: int) -> None:
        self._steps = refuse_past_limit(self._steps + steps)

    def bind(self, name: str, meaning: Any) -> None:
        if name in self.names.maps[0]:
            raise Invalid(f"{name!r} is already defined")
        self.names[name] = meaning

    @contextlib.contextmanager
    def scope(self, names: ChainMap[str, Any]) -> Iterator[None]:
        before, self.names = self.names, names
        try:
            yield
        finally:
            self.names = before

    def seen_by_definitions(self) -> dict[str, Any]:
        """Return the global names but those of variables."""
        return {
            name: meaning
            for name, meaning in self.globals.items()
            if not isinstance(meaning, Variable) or meaning.is_constant
        }

    def value(self, node: ast.QASMNode) -> Any:
        match node:
            case ast.IntegerLiteral() | ast.FloatLiteral() | ast.BooleanLiteral():
                return float(node.value) if self.is_version_2 and self._is_real else node.value
            case ast.Identifier() if node.name in CONSTANTS and node.name not in self.names:
                return CONSTANTS[node.name]
            case ast.Identifier() | ast.IndexExpression() | ast.IndexedIdentifier():
                whole_thing, picks = self.place(node)
                if isinstance(whole_thing, Variable):
                    return self.memory.read(whole_thing, picks)
                return picked(whole_thing, picks)
            case ast.BinaryExpression():
                return self._binary(node)
            case ast.UnaryExpression():
                operand = self._promoted(node.op.name, self.value(node.expression))
                return operators.unary(node.op.name, operand)
            case ast.ImaginaryLiteral():
                return complex(0, node.value)
            case ast.BitstringLiteral():
                return Word(node.value, Type("bit", node.width))
            case ast.DurationLiteral():
                return durations.literal(node.value, node.unit.name)
            case ast.ArrayLiteral():
                return [self.value(one) for one in node.values]
            case ast.Cast():
                kind = self.type_of(node.type)
                return cast(self.value_for(kind, node.argument), kind)
            case ast.FunctionCall():
                return self._call(node.name.name, node.arguments)
            case ast.SizeOf():
                depth = 0 if node.index is None else self.whole(node.index, "a dimension")
                return _length(picked(self.value(node.target), [0] * depth))
            case ast.Concatenation():
                parts = [self.value(node.lhs), self.value(node.rhs)]
                if all(isinstance(part, list) for part in parts):
                    return parts[0] + parts[1]
                if all(isinstance(part, (Qubit, tuple)) for part in parts):
                    return as_tuple(parts[0]) + as_tuple(parts[1])
                raise Lacking("++ on bits, other than in a let")
            case ast.DurationOf():
                raise Lacking("durationof, whose value only a device knows")
        raise Lacking(f"the expression {type(node).__name__}")

    def whole(self, node: ast.Expression, role: str) -> int:
        return whole(self.value_for(INT, node), role)

    def size(self, node: ast.Expression) -> int:
        if (size := self.whole(node, "a size")) < 0:
            raise Invalid(f"the size {size} is negative")
        if size >= MAX_SIZE:
            raise LimitError(f"The program has the size {size:,}. Keep each under a million.")
        return size

    def angle(self, node: ast.Expression, role: str = "a gate's angle") -> Any:
        return real(self.value_for(FLOAT, node), role)

    def value_for(self, kind: Type, node: ast.QASMNode) -> Any:
        """Return a value that is bound for the type `kind`. Where that is real, 1/2 has two meanings."""
        was_real = self._is_real
        self._is_real = kind.kind in ("float", "angle", "complex")
        try:
            return self.value(node)
        finally:
            self._is_real = was_real

    def value_in_place(self, node: ast.QASMNode) -> Any:
        """Return a value that adds no store to the circuit, since it is worked out again, or not at all."""
        before, self._may_store = self._may_store, False
        try:
            return self.value(node)
        finally:
            self._may_store = before

    def qubits(self, node: ast.QASMNode) -> Any:
        """Return a qubit, or a tuple of them."""
        match node:  # Nearly every operand has this form, which needs no evaluation.
            case ast.IndexedIdentifier(indices=[[ast.IntegerLiteral(value=index)]]):
                register = self._named(node.name.name)
                if isinstance(register, tuple):
                    return register[_within(index, len(register))]
        if not isinstance(value := self.value(node), (Qubit, tuple)):
            raise Invalid("a qubit or a register of qubits is needed")
        return value

    def type_of(self, node: ast.ClassicalType) -> Type:
        if isinstance(node, ast.ArrayType):
            base, shape = self.type_of(node.base_type), tuple(map(self.size, node.dimensions))
            refuse_past_limit(math.prod(shape))
            return Type(base.kind, base.size, shape)
        size = None if getattr(node, "size", None) is None else self.size(node.size)
        if size == 0:
            raise Lacking("a classical type of no bits")
        return BOOL if isinstance(node, ast.BitType) and size is None else Type(_KINDS[type(node)], size)

    def place(self, node: ast.QASMNode) -> tuple[Any, list[Pick]]:
        """Return what an operand names as a whole, and the picks that lead to its part."""
        if isinstance(node, ast.Identifier) and (node.name not in CONSTANTS or node.name in self.names):
            return self._named(node.name), []
        if isinstance(node, ast.IndexExpression):
            base, picks = self.place(node.collection)
            indices = [node.index]
        elif isinstance(node, ast.IndexedIdentifier):
            base, picks = self._named(node.name.name), []
            indices = node.indices
        else:
            return self._operand(self.value(node)), []
        for index in indices:
            for number, one in enumerate(index if isinstance(index, list) else [index]):
                if number and isinstance(picks[-1], list):
                    raise Lacking("a slice across several dimensions of an array")
                is_variable = isinstance(base, Variable)
                part = self.memory.read(base, picks) if is_variable else picked(base, picks)
                picks.append(self._pick(one, _length(part)))
        return base, picks

    def span(self, node: ast.RangeDefinition, length: int | None = None) -> range:
        """Return a range, which holds both its ends. An index into `length` items may leave them out."""
        start = None if node.start is None else self.whole(node.start, "an end of a range")
        end = None if node.end is None else self.whole(node.end, "an end of a range")
        step = 1 if node.step is None else self.whole(node.step, "the step of a range")
        if step == 0:
            raise Invalid("a range has the step 0")
        if length is not None:
            first, last = (0, length - 1) if step > 0 else (length - 1, 0)
            start = first if start is None else _within(start, length)
            end = last if end is None else _within(end, length)
        if start is None or end is None:
            raise Invalid("the range of a loop needs a start and an end")
        return range(start, end + (1 if step > 0 else -1), step)

    def _pick(self, node: ast.QASMNode, length: int) -> Pick:
        if isinstance(node, ast.RangeDefinition):
            if not (places := list(self.span(node, length))):
                raise Invalid("a slice is empty; to count down, give it the step -1, as in [2:-1:0]")
            return places
        if isinstance(node, ast.DiscreteSet):
            return [_within(self.whole(one, "an index"), length) for one in node.values]
        return _within(self.whole(node, "an index"), length)

    def _named(self, name: str) -> Any:
        for scope in self.names.maps:
            if name in scope:
                return scope[name]
        if not name.startswith("$"):
            raise Invalid(f"{name!r} is not defined here")
        circuit, index = self.memory.circuit, int(name.removeprefix("$"))
        if circuit.num_qubits and not self.has_physical_qubits:
            raise Lacking("physical qubits beside declared ones")
        self.has_physical_qubits = True
        if index >= circuit.num_qubits:
            refuse_too_wide(index + 1, f"A program that names {name}")
            circuit.add_bits([Qubit() for _ in range(circuit.num_qubits, index + 1)])
        return circuit.qubits[index]

    def _operand(self, value: Any) -> Any:
        """Return `value` in a form that an operator may repeat."""
        if not is_live(value):
            return value
        num_reads = sum(1 for _ in expr.iter_vars(value.value))
        if num_reads > _MAX_READS_UNSTORED and self._may_store:
            return replace(value, value=self.memory.new_var("operand", value.type, value))
        if num_reads > MAX_BIT_READS:
            raise LimitError(
                f"The expression in line {self.memory.line} reads its bits over {MAX_BIT_READS:,} times."
                " Put a part of it in a variable."
            )
        return value

    @contextlib.contextmanager
    def _reading(self, is_real: bool) -> Iterator[None]:
        before, self._is_real = self._is_real, is_real
        try:
            yield
        finally:
            self._is_real = before

    def _binary(self, node: ast.BinaryExpression) -> Any:
        symbol, left = node.op.name, self.value(node.lhs)
        if symbol in ("&&", "||"):
            return self._logical(symbol, truth(left), node.rhs)
        right = self.value(node.rhs)
        if symbol in ("%", "/", ">>"):
            left, right = self._operand(left), self._operand(right)
        if self._is_real and symbol == "^" and self.is_version_2:
            raise Lacking("^ for a power in a program that also computes with its bits")
        is_bits = isinstance(left, Word) and left.type.kind == "bit"
        if self._is_real and symbol == "^" and is_integer(left) and not is_live(left) and not is_bits:
            raise Ambiguous(
                "the specification makes ^ an exclusive or, where version 2 has it for a power. Write ** for"
                " a power, or int(a ^ b)"
            )
        result = operators.binary(symbol, self._promoted(symbol, left), self._promoted(symbol, right))
        is_whole_division = symbol == "/" and is_integer(left) and is_integer(right)
        if self._is_real and is_whole_division and not is_live(result):
            top, bottom = whole(left, "an operand"), whole(right, "an operand")
            if top % bottom:
                quotient = whole(result, "a quotient")
                raise Ambiguous(
                    f"the specification makes {top}/{bottom} the integer {quotient}, but some tools take it"
                    f" for {top / bottom:.4g}. Write {top}.0/{bottom}, or int({top}/{bottom})"
                )
        return result

    def _logical(self, symbol: str, left: Any, right_node: ast.Expression) -> Any:
        """The right operand is worked out only if the left one leaves the result open."""
        if not is_live(left):
            is_decided = left if symbol == "||" else not left
            return left if is_decided else truth(self.value(right_node))
        num_calls = self.num_calls
        right = self.value_in_place(right_node)
        if self.num_calls > num_calls:
            raise Lacking(f"a call of a subroutine after a {symbol} that is decided at run time")
        return operators.binary(symbol, left, right)

    def _promoted(self, symbol: str, value: Any) -> Any:
        """Quantinuum's extension of version 2 computes in machine words, however wide a register is."""
        if not self.is_version_2 or symbol not in ("+", "-", "*", "<<", "~"):
            return value
        is_register = isinstance(value, Word) and value.type.kind in ("bit", "uint")
        return cast(value, INT) if is_register else value

    def _call(self, name: str, arguments: list[Any]) -> Any:
        if name not in self.routines:
            if name == "ln" and self.is_version_2:
                name = "log"
            with self._reading(is_real=self._is_real or name in operators.OF_REALS):
                return operators.call(name, [self._operand(self.value(one)) for one in arguments])
        if isinstance(self.routines[name], ast.ExternDeclaration):
            raise Lacking(f"the extern {name!r}, whose code is not in the program")
        self.num_calls += 1
        with self._reading(is_real=False):
            return self.run_routine(self.routines[name], arguments)


def as_tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def _length(value: Any) -> int:
    if isinstance(value, Word) and value.type != BOOL and value.wraps_at is None:
        return value.type.width
    if not isinstance(value, (list, tuple)):
        raise Invalid("only a register, an integer or an array can be indexed")
    return len(value)


def _within(index: int, length: int) -> int:
    if not -length <= index < length:
        raise Invalid(f"the index {index} is out of range for a size of {length}")
    return index % length
