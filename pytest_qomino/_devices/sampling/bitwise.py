"""Rewrite a circuit's classical code as logic on single clbits, the only kind that Aer runs faithfully.

Aer 0.18 runs a store whatever the condition if its block has no qubit, gets a register's truth wrong, cuts
registers to 32 bits and constants to a register's width, and takes a nested block's bits for the outer ones.
"""

from collections.abc import Callable, Mapping
from typing import Any, cast

from qiskit import QuantumCircuit
from qiskit.circuit import (
    CASE_DEFAULT,
    Bit,
    CircuitInstruction,
    ClassicalRegister,
    Clbit,
    ControlFlowOp,
    ForLoopOp,
    IfElseOp,
    Instruction,
    Store,
    WhileLoopOp,
)
from qiskit.circuit.classical import expr, types

from pytest_qomino._circuits.blocks import JUMPS
from pytest_qomino._circuits.private import append
from pytest_qomino._circuits.wiring import busy_wires
from pytest_qomino._core.errors import UsageError

_Bit = Any  # True, False or a Boolean expression. A number is a list of them, the lowest first.
_Outer = Mapping[Bit, Bit]  # The outermost circuit's bit for each of a block's.


def bitwise(circuit: QuantumCircuit) -> QuantumCircuit:
    """Return `circuit` with such code. It may have more clbits, after its own, for variables."""
    if not circuit.has_control_flow_op() and "store" not in circuit.count_ops():
        return circuit
    rewriter = _Rewriter(circuit)
    whole = QuantumCircuit(list(circuit.qubits), list(circuit.clbits), *circuit.qregs, *circuit.cregs)
    rewriter.fill(whole, circuit, {bit: bit for bit in (*circuit.qubits, *circuit.clbits)})
    return whole


class _Rewriter:
    """Every block that it builds spans all busy qubits, which is what makes Aer keep the order."""

    def __init__(self, circuit: QuantumCircuit) -> None:
        self._qubits = [circuit.qubits[wire] for wire in sorted(busy_wires(circuit) or [0])]
        self._variables: dict[Any, list[Clbit]] = {}

    def fill(self, new: QuantumCircuit, old: QuantumCircuit, outer: _Outer) -> None:
        for instruction in old.data:
            name, operation = instruction.name, instruction.operation
            bits = [outer[bit] for bit in (*instruction.qubits, *instruction.clbits)]
            if name == "store":
                self._store(new, self._bits(operation.lvalue, outer), self._bits(operation.rvalue, outer))
            elif name in JUMPS:
                self._append(new, type(operation)(len(self._qubits), 0))
            elif instruction.is_control_flow():
                blocks = [self._block(block, bits) for block in operation.blocks]
                self._append(new, self._control_flow(operation, blocks, outer))
            elif name not in ("barrier", "delay") or set(bits) <= set(new.qubits):
                count = len(instruction.qubits)
                _add_clbits(new, bits[count:])
                append(new, instruction.replace(qubits=bits[:count], clbits=bits[count:]))

    def _block(self, old: QuantumCircuit, bits: list[Bit]) -> QuantumCircuit:
        new = QuantumCircuit(self._qubits)
        self.fill(new, old, dict(zip((*old.qubits, *old.clbits), bits, strict=True)))
        return new

    def _control_flow(self, operation: Any, blocks: list[QuantumCircuit], outer: _Outer) -> Instruction:
        if operation.name == "for_loop":
            values, counter = operation.params[:2]
            return ForLoopOp(values, counter, blocks[0])
        if operation.name == "while_loop":
            return _guarded(WhileLoopOp, self._bits(operation.condition, outer)[0], blocks)
        if operation.name == "if_else":
            return _guarded(IfElseOp, self._bits(operation.condition, outer)[0], blocks)
        if operation.name != "switch_case":
            return _guarded(IfElseOp, True, blocks)
        target, rest = self._bits(operation.target, outer), QuantumCircuit(self._qubits)
        for (values, _), block in reversed(list(zip(operation.cases_specifier(), blocks, strict=True))):
            matches = (value is CASE_DEFAULT or _equal(target, _constant(int(value))) for value in values)
            case = _guarded(IfElseOp, _any(list(matches)), [block, rest])
            self._append(rest := QuantumCircuit(self._qubits), case)
        return _guarded(IfElseOp, True, [rest])

    def _append(self, circuit: QuantumCircuit, operation: Instruction) -> None:
        clbits = cast(ControlFlowOp, operation).blocks[0].clbits if operation.num_clbits else []
        _add_clbits(circuit, clbits)
        append(circuit, CircuitInstruction(operation, self._qubits, clbits))

    def _store(self, circuit: QuantumCircuit, places: list[_Bit], values: list[_Bit]) -> None:
        if len(places) > 1:  # The new value may read the bits that it replaces.
            spare = self._variable(len(places), len(places))
            for place, value in (*zip(spare, values, strict=True), *zip(places, spare, strict=True)):
                self._store(circuit, [place], [value])
        else:
            value = expr.lift(values[0])
            _add_clbits(circuit, [var.var for var in (places[0], *expr.iter_vars(value))])
            append(circuit, CircuitInstruction(Store(places[0], value)))

    def _variable(self, key: Any, width: int) -> list[_Bit]:
        clbits = self._variables.setdefault(key, [Clbit() for _ in range(width)])
        return [expr.lift(clbit) for clbit in clbits]

    def _bits(self, node: Any, outer: _Outer) -> list[_Bit]:
        if isinstance(node, tuple):
            return [_equal(self._bits(node[0], outer), _constant(int(node[1])))]
        if isinstance(node, (Clbit, ClassicalRegister)):
            return [expr.lift(outer[clbit]) for clbit in ([node] if isinstance(node, Clbit) else node)]
        if node.type.kind not in (types.Bool, types.Uint):
            raise _unsupported(node)
        width = getattr(node.type, "width", 1)
        if isinstance(node, expr.Var):
            return self._variable(node.var, width) if node.standalone else self._bits(node.var, outer)
        return _padded(self._computed(node, outer), width)[:width]

    def _computed(self, node: expr.Expr, outer: _Outer) -> list[_Bit]:
        if isinstance(node, expr.Value):
            return _constant(int(node.value))
        if isinstance(node, expr.Cast):
            operand = self._bits(node.operand, outer)
            return [_any(operand)] if node.type.kind is types.Bool else operand
        if isinstance(node, expr.Index) and isinstance(node.index, expr.Value):
            return self._bits(node.target, outer)[node.index.value :]
        name = str(getattr(node, "op", "")).rpartition(".")[2]
        if name in ("BIT_NOT", "LOGIC_NOT"):
            return [_not(bit) for bit in self._bits(node.operand, outer)]
        if name in ("SHIFT_LEFT", "SHIFT_RIGHT") and isinstance(node.right, expr.Value):
            left, by = self._bits(node.left, outer), node.right.value
            return [False] * min(by, len(left)) + left if name == "SHIFT_LEFT" else left[by:]
        if name not in _BINARY:
            raise _unsupported(node)
        return _BINARY[name](self._bits(node.left, outer), self._bits(node.right, outer))


def _unsupported(node: expr.Expr) -> UsageError:
    return UsageError(
        f"Shots of the classical expression {node} cannot be drawn. That is no verdict on the circuit. "
        "Use bits, comparisons and sums, or check it without a backend."
    )


def _guarded(
    kind: Callable[..., ControlFlowOp], condition: _Bit, blocks: list[QuantumCircuit]
) -> Instruction:
    """Return an `if` or a `while` whose blocks all have the same clbits, with those of the condition."""
    condition = expr.lift(condition)
    read = [var.var for var in expr.iter_vars(condition)]
    clbits = list(dict.fromkeys([*read, *(clbit for block in blocks for clbit in block.clbits)]))
    alike = [QuantumCircuit(list(block.qubits), clbits) for block in blocks]
    for new, block in zip(alike, blocks, strict=True):
        for instruction in block.data:
            append(new, instruction)
    return kind(condition, *alike)


def _add_clbits(circuit: QuantumCircuit, clbits: list[Clbit]) -> None:
    if new := [clbit for clbit in dict.fromkeys(clbits) if clbit not in circuit.clbits]:
        circuit.add_bits(new)


def _constant(value: int) -> list[_Bit]:
    return [bool(value >> place & 1) for place in range(value.bit_length())]


def _padded(bits: list[_Bit], width: int) -> list[_Bit]:
    return bits + [False] * (width - len(bits))


def _not(bit: _Bit) -> _Bit:
    return not bit if isinstance(bit, bool) else expr.logic_not(bit)


def _and(a: _Bit, b: _Bit) -> _Bit:
    if isinstance(a, bool):
        return a and b
    return (b and a) if isinstance(b, bool) else expr.logic_and(a, b)


def _or(a: _Bit, b: _Bit) -> _Bit:
    if isinstance(a, bool):
        return a or b
    return (b or a) if isinstance(b, bool) else expr.logic_or(a, b)


def _xor(a: _Bit, b: _Bit) -> _Bit:
    a, b = (b, a) if isinstance(b, bool) else (a, b)
    return (_not(b) if a else b) if isinstance(a, bool) else expr.bit_xor(a, b)


def _equal(a: list[_Bit], b: list[_Bit]) -> _Bit:
    return _not(_any(list(map(_xor, _padded(a, len(b)), _padded(b, len(a))))))


def _any(bits: list[_Bit]) -> _Bit:
    """Join in halves, since a chain of a thousand would be too deep to walk."""
    half = len(bits) // 2
    return _or(_any(bits[:half]), _any(bits[half:])) if half else bits[0]


def _added(a: list[_Bit], b: list[_Bit], carry: _Bit) -> list[_Bit]:
    """Return a + b + carry, one bit wider."""
    total = []
    for left, right in zip(a, b, strict=True):
        total.append(_xor(_xor(left, right), carry))
        carry = _or(_and(left, right), _and(_or(left, right), carry))
    return [*total, carry]


def _compared(a: list[_Bit], b: list[_Bit], *, or_equal: bool) -> list[_Bit]:
    """Return a > b, or a >= b: the carry of a - b."""
    return _added(a, list(map(_not, b)), or_equal)[-1:]


_BINARY: dict[str, Any] = {
    **dict.fromkeys(("BIT_AND", "LOGIC_AND"), lambda a, b: list(map(_and, a, b))),
    **dict.fromkeys(("BIT_OR", "LOGIC_OR"), lambda a, b: list(map(_or, a, b))),
    "BIT_XOR": lambda a, b: list(map(_xor, a, b)),
    "EQUAL": lambda a, b: [_equal(a, b)],
    "NOT_EQUAL": lambda a, b: [_not(_equal(a, b))],
    "GREATER": lambda a, b: _compared(a, b, or_equal=False),
    "GREATER_EQUAL": lambda a, b: _compared(a, b, or_equal=True),
    "LESS": lambda a, b: _compared(b, a, or_equal=False),
    "LESS_EQUAL": lambda a, b: _compared(b, a, or_equal=True),
    "ADD": lambda a, b: _added(a, b, False),
    "SUB": lambda a, b: _added(a, list(map(_not, b)), True),
}
