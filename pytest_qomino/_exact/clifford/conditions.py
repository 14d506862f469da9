"""Feed-forward that needs no branches: Pauli gates, and stores of one bit, that depend on parities."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from qiskit import QuantumCircuit
from qiskit.circuit import ClassicalRegister, Clbit
from qiskit.circuit.classical import expr, types

from pytest_qomino._circuits.classical import Memory, chosen_block, evaluate, resources
from pytest_qomino._core.errors import Unfit, UsageError
from pytest_qomino._exact.clifford.notation import letters_on
from pytest_qomino._exact.clifford.pauli_form import PauliForm
from pytest_qomino._exact.steps import Event, only_gates, steps_of

Bit = Hashable
"""The index of a clbit, or the identity of a variable of one bit."""

_NEGATIONS = (expr.Unary.Op.BIT_NOT, expr.Unary.Op.LOGIC_NOT)
_MAX_TABLE_BITS = 10  # Any condition on so few bits is tried on all their values.


class BitSum(NamedTuple):
    """The sum of `bits` and `constant`, modulo 2."""

    bits: frozenset[Bit] = frozenset()
    constant: int = 0


class Correction(NamedTuple):
    """Pauli gates, as letters by wire, that act where `parity` is 1."""

    parity: BitSum
    paulis: Mapping[int, str]


class ParityStore(NamedTuple):
    target: Bit
    parity: BitSum


def feed_forward(event: Event) -> list[Correction] | ParityStore | None:
    """Return what an `if`, a `switch` or a store does, or None if parities cannot say it."""
    operation = event.operation
    try:
        if operation.name == "store":
            (target,) = _bits_in(_one_bit(operation.lvalue), event.clbit_of, limit=1)
            return ParityStore(target, _parity_of(operation.rvalue, event.clbit_of))
        if operation.name in ("if_else", "switch_case"):
            return _corrections(event)
    except Unfit:
        pass
    return None


def bits_read(event: Event) -> list[Bit]:
    """Return the clbits and the variables that an event names in its condition or its assignment."""
    return _bits_of(resources(event.operation), event.clbit_of)


def value_of(bit: Bit, memory: Memory) -> int:
    if isinstance(bit, int):
        return memory.clbits >> bit & 1
    return int(dict(memory.variables).get(bit, 0))


def with_value(memory: Memory, bit: Bit, value: int) -> Memory:
    if isinstance(bit, int):
        return memory.with_clbit(bit, value)
    return Memory(memory.clbits, frozenset((dict(memory.variables) | {bit: value}).items()))


def _corrections(event: Event) -> list[Correction]:
    operation = event.operation
    blocks = {index: _pauli_of(block) for index, block in enumerate(operation.blocks)}
    if operation.name == "if_else":
        condition = operation.condition
        if isinstance(condition, tuple):
            target, value = condition
            condition = expr.equal(target, bool(value) if isinstance(target, Clbit) else int(value))
        otherwise = blocks.get(1, 0)
        parts = [(_parity_of(condition, event.clbit_of), blocks[0] ^ otherwise)]
    else:
        bits = _bits_in(expr.lift(operation.target), event.clbit_of)
        chosen = (chosen_block(operation, memory, event.clbit_of) for memory in _all_values(bits))
        otherwise, changes = _linear([0 if index is None else blocks[index] for index in chosen])
        parts = [(BitSum(frozenset([bit])), change) for bit, change in zip(bits, changes, strict=True)]
    parts.append((BitSum(constant=1), otherwise))
    return [Correction(parity, letters_on(code, event.wires)) for parity, code in parts if code]


def _pauli_of(block: QuantumCircuit) -> int:
    """Return the Pauli string that a block is, as an integer."""
    form = PauliForm(block.num_qubits)
    for gate in only_gates(steps_of(block)).gates:
        form.add_gate(gate)
    if form.rotations:
        raise Unfit
    try:
        pauli = form.inverse.to_pauli_string()
    except ValueError:
        raise Unfit from None
    return sum((0, 1, 3, 2)[pauli[place]] << 2 * place for place in pauli.pauli_indices())


def _parity_of(node: expr.Expr, clbit_of: Mapping[Clbit, int]) -> BitSum:
    """Sum the terms of a chain of XORs. It may be too deep for recursion."""
    bits: set[Bit] = set()
    constant, waiting = 0, [node]
    while waiting:
        node = waiting.pop()
        if (terms := _terms_of(node)) is not None:
            waiting += terms[0]
            constant ^= terms[1]
        elif isinstance(node, expr.Var) and _is_one_bit(node):
            bits ^= set(_bits_in(node, clbit_of))
        else:
            own = _bits_in(node, clbit_of)
            try:
                table = [int(evaluate(node, memory, clbit_of)) for memory in _all_values(own)]
            except UsageError:  # It may divide by zero only at values that never come.
                raise Unfit from None
            at_zeros, changes = _linear(table)
            bits ^= {bit for bit, change in zip(own, changes, strict=True) if change}
            constant ^= at_zeros
    return BitSum(frozenset(bits), constant)


def _terms_of(node: expr.Expr) -> tuple[list[expr.Expr], int] | None:
    """Return the expressions of one bit and the constant whose sum `node` is, if it is such a sum."""
    if isinstance(node, expr.Binary) and _is_one_bit(node.left) and _is_one_bit(node.right):
        if node.op in (expr.Binary.Op.BIT_XOR, expr.Binary.Op.NOT_EQUAL):
            return [node.left, node.right], 0
        if node.op == expr.Binary.Op.EQUAL:
            return [node.left, node.right], 1
    elif isinstance(node, expr.Cast) and _is_one_bit(node.operand):
        return [node.operand], 0
    elif isinstance(node, expr.Unary) and node.op in _NEGATIONS and _is_one_bit(node.operand):
        return [node.operand], 1
    return None


def _linear(table: Sequence[int]) -> tuple[int, list[int]]:
    """Return a function's value at zeros and what each bit changes, or raise `Unfit` if that is not all."""
    changes = [table[1 << place] ^ table[0] for place in range(len(table).bit_length() - 1)]
    sums = [table[0]]
    for change in changes:
        sums += [value ^ change for value in sums]
    if sums != list(table):
        raise Unfit
    return table[0], changes


def _all_values(bits: Sequence[Bit]) -> Iterator[Memory]:
    for values in range(2 ** len(bits)):
        memory = Memory()
        for place, bit in enumerate(bits):
            memory = with_value(memory, bit, values >> place & 1)
        yield memory


def _is_one_bit(node: expr.Expr) -> bool:
    return node.type.kind is types.Bool or (node.type.kind is types.Uint and node.type.width == 1)


def _one_bit(node: expr.Expr) -> expr.Var:
    if not isinstance(node, expr.Var) or not _is_one_bit(node):
        raise Unfit
    return node


def _bits_in(node: expr.Expr, clbit_of: Mapping[Clbit, int], limit: int = _MAX_TABLE_BITS) -> list[Bit]:
    named = [_one_bit(var) if var.standalone else var.var for var in expr.iter_vars(node)]
    bits = _bits_of(named, clbit_of)
    if len(bits) > limit:
        raise Unfit
    return bits


def _bits_of(named: Iterable[Any], clbit_of: Mapping[Clbit, int]) -> list[Bit]:
    bits: list[Bit] = []
    for one in named:
        if isinstance(one, ClassicalRegister):
            bits += [clbit_of[clbit] for clbit in one]
        else:
            bits.append(clbit_of[one] if isinstance(one, Clbit) else one.var)
    return list(dict.fromkeys(bits))
