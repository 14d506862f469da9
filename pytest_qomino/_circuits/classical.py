"""The classical side of a dynamic circuit: its memory, and the expressions that read and write it."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from qiskit.circuit import (
    CASE_DEFAULT,
    ClassicalRegister,
    Clbit,
    Duration,
    IfElseOp,
    Operation,
    Store,
    SwitchCaseOp,
    WhileLoopOp,
)
from qiskit.circuit.classical import expr, types

from pytest_qomino._core.errors import UsageError

_WIDEST = 2**16
_SECONDS = {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "ps": 1e-12}
_BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "BIT_AND": operator.and_,
    "BIT_OR": operator.or_,
    "BIT_XOR": operator.xor,
    "EQUAL": operator.eq,
    "NOT_EQUAL": operator.ne,
    "LESS": operator.lt,
    "LESS_EQUAL": operator.le,
    "GREATER": operator.gt,
    "GREATER_EQUAL": operator.ge,
    "SHIFT_LEFT": lambda left, right: left << min(right, _WIDEST),
    "SHIFT_RIGHT": operator.rshift,
    "ADD": operator.add,
    "SUB": operator.sub,
    "MUL": operator.mul,
    "DIV": lambda left, right: left // right if isinstance(left, int) else left / right,
}
_UNARY: dict[str, Callable[[Any], Any]] = {
    "BIT_NOT": operator.invert,
    "LOGIC_NOT": operator.not_,
    "NEGATE": operator.neg,
}


class Memory(NamedTuple):
    """The clbits, as the bits of one number, and the variables."""

    clbits: int = 0
    variables: frozenset[tuple[Any, Any]] = frozenset()

    def with_clbit(self, index: int, bit: int) -> "Memory":
        """Return this memory with one clbit set."""
        return Memory(_with_bit(self.clbits, index, bit), self.variables)


def _with_bit(number: int, place: int, bit: int) -> int:
    cleared = number & ~(1 << place)
    return cleared | (bit << place)


def evaluate(node: object, memory: Memory, clbit_of: Mapping[Clbit, int]) -> Any:
    """Return the value of a condition, a switch's target or an expression."""

    def value(inner: object) -> Any:
        return evaluate(inner, memory, clbit_of)

    if isinstance(node, tuple):
        return value(node[0]) == int(node[1])
    if isinstance(node, Clbit):
        return memory.clbits >> clbit_of[node] & 1
    if isinstance(node, ClassicalRegister):
        return sum(value(clbit) << place for place, clbit in enumerate(node))
    if isinstance(node, expr.Var):
        return dict(memory.variables).get(node.var, 0) if node.standalone else value(node.var)
    if isinstance(node, expr.Value) and node.type.kind is not types.Duration:
        return _fit(node.value, node.type)
    if isinstance(node, expr.Cast):
        operand = value(node.operand)
        return _fit(bool(operand) if node.type.kind is types.Bool else operand, node.type)
    if isinstance(node, expr.Index):
        return value(node.target) >> _place(node, value(node.index)) & 1
    if isinstance(node, expr.Unary) and _name(node.op) in _UNARY:
        return _fit(_UNARY[_name(node.op)](value(node.operand)), node.type)
    # The right side may be defined only where the left one leaves the result open, as in a && 1 / a.
    if isinstance(node, expr.Binary) and _name(node.op) == "LOGIC_AND":
        return _fit(value(node.left) and value(node.right), node.type)
    if isinstance(node, expr.Binary) and _name(node.op) == "LOGIC_OR":
        return _fit(value(node.left) or value(node.right), node.type)
    if isinstance(node, expr.Binary) and _name(node.op) in _BINARY:
        try:
            return _fit(_BINARY[_name(node.op)](value(node.left), value(node.right)), node.type)
        except ZeroDivisionError:
            raise UsageError(f"The classical expression {node} divides by zero. Guard it.") from None
    raise UsageError(f"The classical expression {node} cannot be simulated. Use bits, integers and floats.")


def store(target: Any, new: Any, memory: Memory, clbit_of: Mapping[Clbit, int]) -> Memory:
    """Return `memory` after the assignment `target = new`."""
    if isinstance(target, expr.Index):
        whole = evaluate(target.target, memory, clbit_of)
        place = _place(target, evaluate(target.index, memory, clbit_of))
        return store(target.target, _with_bit(whole, place, int(new)), memory, clbit_of)
    if target.standalone:
        return Memory(memory.clbits, frozenset((dict(memory.variables) | {target.var: new}).items()))
    for place, clbit in enumerate([target.var] if isinstance(target.var, Clbit) else target.var):
        memory = memory.with_clbit(clbit_of[clbit], int(new) >> place & 1)
    return memory


def chosen_block(operation: Any, memory: Memory, clbit_of: Mapping[Clbit, int]) -> int | None:
    """Return the index of the block that an if or a switch runs, if any."""
    if isinstance(operation, IfElseOp):
        if evaluate(operation.condition, memory, clbit_of):
            return 0
        has_else = len(operation.blocks) > 1
        return 1 if has_else else None
    value = evaluate(operation.target, memory, clbit_of)
    for index, (labels, _) in enumerate(operation.cases_specifier()):
        if any(label is CASE_DEFAULT or label == value for label in labels):
            return index
    return None


def resources(operation: Operation) -> Iterator[Any]:
    """Yield the clbits, registers and variables in an operation's condition, target or assignment."""
    nodes = []
    if isinstance(operation, Store):
        nodes = [operation.lvalue, operation.rvalue]
    elif isinstance(operation, (IfElseOp, WhileLoopOp, SwitchCaseOp)):
        node = operation.target if isinstance(operation, SwitchCaseOp) else operation.condition
        nodes = [expr.lift(node[0] if isinstance(node, tuple) else node)]
    for node in nodes:
        yield from (var if var.standalone else var.var for var in expr.iter_vars(node))


def moved(node: Any, new: Callable[[Any], Any]) -> Any:
    """Return a condition or an expression on `new` resources, with what is constant worked out."""
    if isinstance(node, tuple):
        return new(node[0]), node[1]
    if not isinstance(node, expr.Expr):
        return new(node)
    if isinstance(node, expr.Var):
        return new(node) if node.standalone else expr.Var(new(node.var), node.type)
    operands: list[Any] = []
    if isinstance(node, expr.Unary):
        operands = [moved(node.operand, new)]
        node = expr.Unary(node.op, *operands, node.type)
    elif isinstance(node, expr.Binary):
        operands = [moved(node.left, new), moved(node.right, new)]
        node = expr.Binary(node.op, *operands, node.type)
    elif isinstance(node, expr.Cast):
        operands = [moved(node.operand, new)]
        node = expr.Cast(*operands, node.type, implicit=node.implicit)
    elif isinstance(node, expr.Index):
        target, index = operands = [moved(node.target, new), moved(node.index, new)]
        if isinstance(index, expr.Value) and isinstance(target, expr.Var) and not target.standalone:
            return expr.lift(target.var[_place(node, index.value)])
        node = expr.Index(target, index, node.type)
    if not all(isinstance(operand, expr.Value) for operand in operands):
        return node
    value = evaluate(node, Memory(), {})
    return expr.Value(bool(value) if node.type.kind is types.Bool else value, node.type)


def least_duration(node: expr.Expr) -> dict[str, float]:
    """Return the length of a delay with every stretch at 0, as a part in dt and a part in seconds."""

    def length(node: object) -> Any:  # The real part counts dt, and the imaginary part seconds.
        if isinstance(node, expr.Stretch):
            return 0j
        if isinstance(node, expr.Value) and isinstance(node.value, Duration):
            if node.value.unit() == "dt":
                return complex(real=node.value.value())
            return complex(imag=node.value.value() * _SECONDS[node.value.unit()])
        if isinstance(node, expr.Binary) and node.type.kind is types.Duration:
            return _BINARY[_name(node.op)](length(node.left), length(node.right))
        if isinstance(node, expr.Unary) and node.type.kind is types.Duration:
            return -length(node.operand)
        return evaluate(node, Memory(), {})

    total = length(node)
    return {unit: part for unit, part in (("dt", total.real), ("s", total.imag)) if part}


def _place(node: expr.Index, place: int) -> int:
    if place >= node.target.type.width:
        raise UsageError(
            f"The classical expression {node} has the index {place}, past its last bit. Mend it."
        )
    return place


def _name(op: object) -> str:
    return str(op).rpartition(".")[2]


def _fit(number: Any, kind: Any) -> Any:
    if kind.kind is types.Float:
        if not math.isfinite(number):
            raise UsageError(f"A classical expression has the value {number}. Keep it finite.")
        return float(number)
    return int(number) % 2 ** (kind.width if kind.kind is types.Uint else 1)
