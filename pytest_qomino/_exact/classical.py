"""The classical side of a dynamic circuit: its memory, and the expressions that read and write it."""

import operator
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from qiskit.circuit import ClassicalRegister, Clbit
from qiskit.circuit.classical import expr, types

from pytest_qomino._core.errors import UsageError

_BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "BIT_AND": operator.and_,
    "BIT_OR": operator.or_,
    "BIT_XOR": operator.xor,
    "LOGIC_AND": lambda left, right: left and right,
    "LOGIC_OR": lambda left, right: left or right,
    "EQUAL": operator.eq,
    "NOT_EQUAL": operator.ne,
    "LESS": operator.lt,
    "LESS_EQUAL": operator.le,
    "GREATER": operator.gt,
    "GREATER_EQUAL": operator.ge,
    "SHIFT_LEFT": operator.lshift,
    "SHIFT_RIGHT": operator.rshift,
    "ADD": operator.add,
    "SUB": operator.sub,
    "MUL": operator.mul,
    "DIV": lambda left, right: left / right if isinstance(left, float) else left // right,
}
_UNARY: dict[str, Callable[[Any], Any]] = {"BIT_NOT": operator.invert, "LOGIC_NOT": operator.not_}


class Memory(NamedTuple):
    """The clbits, as the bits of one number, and the variables."""

    clbits: int = 0
    variables: frozenset[tuple[Any, Any]] = frozenset()

    def with_clbit(self, index: int, bit: int) -> "Memory":
        """Return this memory with one clbit set."""
        return Memory(self.clbits & ~(1 << index) | bit << index, self.variables)


def evaluate(node: Any, memory: Memory, clbit_of: Mapping[Any, int]) -> Any:
    """Return the value of a condition, a switch's target or an expression."""

    def value(inner: Any) -> Any:
        return evaluate(inner, memory, clbit_of)

    if isinstance(node, tuple):
        return value(node[0]) == int(node[1])
    if isinstance(node, Clbit):
        return memory.clbits >> clbit_of[node] & 1
    if isinstance(node, ClassicalRegister):
        return sum(value(clbit) << place for place, clbit in enumerate(node))
    if isinstance(node, expr.Var):
        return dict(memory.variables).get(node.var, 0) if node.standalone else value(node.var)
    if isinstance(node, expr.Value):
        return node.value
    if isinstance(node, expr.Cast):
        operand = value(node.operand)
        return _fit(bool(operand) if node.type.kind is types.Bool else operand, node.type)
    if isinstance(node, expr.Index):
        return value(node.target) >> value(node.index) & 1
    if isinstance(node, expr.Unary) and _name(node.op) in _UNARY:
        return _fit(_UNARY[_name(node.op)](value(node.operand)), node.type)
    if isinstance(node, expr.Binary) and _name(node.op) in _BINARY:
        try:
            return _fit(_BINARY[_name(node.op)](value(node.left), value(node.right)), node.type)
        except ZeroDivisionError:
            raise UsageError(f"The classical expression {node} divides by zero. Guard it.") from None
    raise UsageError(f"The classical expression {node} cannot be simulated. Use bits, integers and floats.")


def store(target: Any, new: Any, memory: Memory, clbit_of: Mapping[Any, int]) -> Memory:
    """Return `memory` after the assignment `target = new`."""
    if isinstance(target, expr.Index):
        whole, place = (evaluate(node, memory, clbit_of) for node in (target.target, target.index))
        return store(target.target, whole & ~(1 << place) | int(new) << place, memory, clbit_of)
    if target.standalone:
        return Memory(memory.clbits, frozenset((dict(memory.variables) | {target.var: new}).items()))
    for place, clbit in enumerate([target.var] if isinstance(target.var, Clbit) else target.var):
        memory = memory.with_clbit(clbit_of[clbit], int(new) >> place & 1)
    return memory


def _name(op: Any) -> str:
    return str(op).rpartition(".")[2]


def _fit(number: Any, kind: Any) -> Any:
    if kind.kind is types.Float:
        return float(number)
    return int(number) % 2 ** (kind.width if kind.kind is types.Uint else 1)
