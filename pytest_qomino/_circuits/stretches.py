"""A delay with a stretch, whose length only a real device works out.

It is lowered to a *mark*, a barrier whose label holds the duration, and then to the least that it can last.
So simulators need know nothing of stretches, and no pass cancels the gates on either side.
"""

import functools
import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from qiskit import QuantumCircuit
from qiskit.circuit import Barrier, CircuitInstruction, Delay, Duration, Instruction
from qiskit.circuit.classical import expr, types

from pytest_qomino._circuits.blocks import blocks_of
from pytest_qomino._circuits.classical import Memory, evaluate
from pytest_qomino._circuits.private import append

_PREFIX = "qomino stretch "
_OPERATORS = {expr.Binary.Op.ADD: "add", expr.Binary.Op.SUB: "sub", expr.Binary.Op.MUL: "mul"}


class StretchMark(NamedTuple):
    """A duration as nested lists, the names of its stretches, and how many fixed delays stand in for it."""

    duration: Any
    names: list[str]
    num_delays: int


def marked(
    duration: object, least: list[Instruction], name_of: Callable[[expr.Stretch], str]
) -> list[Instruction]:
    """Return `least`, the fixed delays of a `duration`, behind a mark if that has a stretch."""
    names = sorted(set(map(name_of, _stretches_in(duration))))
    if not names:
        return least
    mark = StretchMark(duration=_written(duration, name_of), names=names, num_delays=len(least))
    return [Barrier(1, label=_PREFIX + json.dumps(mark)), *least]


def mark_of(instruction: CircuitInstruction) -> StretchMark | None:
    """Return what a lowered instruction says, if it is a mark."""
    if instruction.name != "barrier" or not (instruction.label or "").startswith(_PREFIX):
        return None
    return StretchMark(*json.loads(instruction.label.removeprefix(_PREFIX)))


def with_stretches(circuit: QuantumCircuit) -> QuantumCircuit:
    """Return a lowered circuit with its delays as the user wrote them."""
    names = _names_in(circuit)
    if not names:
        return circuit
    named: list[Any] = [*circuit.qregs, *circuit.cregs, *circuit.iter_vars()]
    taken = {one.name for one in named}
    stretches = {}
    for name in names:
        free_name = name
        while free_name in taken:
            free_name += "_"
        taken.add(free_name)
        stretches[name] = expr.Stretch.new(free_name)
    return _restored(circuit, stretches, is_block=False)


def with_new_stretches(
    instructions: Sequence[CircuitInstruction], circuit: QuantumCircuit
) -> list[CircuitInstruction]:
    """Return `instructions` with a new stretch, declared in `circuit`, for each one in their delays."""

    @functools.cache
    def renamed(stretch: Any) -> str:
        names = (f"{stretch.name}_{number}" for number in itertools.count())
        taken = {register.name for register in (*circuit.qregs, *circuit.cregs)}
        name = next(one for one in names if one not in taken and not circuit.has_identifier(one))
        new[name] = circuit.add_stretch(name)
        return name

    new: dict[str, Any] = {}
    return [
        CircuitInstruction(Delay(_read(_written(one.operation.duration, renamed), new)), one.qubits)
        if has_stretch(one)
        else one
        for one in instructions
    ]


def has_stretch(instruction: CircuitInstruction) -> bool:
    """Tell whether it is a delay with a stretch, and not the mark of one."""
    return instruction.name == "delay" and bool([*_stretches_in(instruction.operation.duration)])


def _restored(
    circuit: QuantumCircuit, stretches: dict[str, expr.Stretch], *, is_block: bool
) -> QuantumCircuit:
    result = circuit.copy_empty_like()
    for name in _names_in(circuit):
        if is_block:
            result.add_capture(stretches[name])
        else:
            result.add_stretch(stretches[name])
    num_to_skip = 0  # The fixed delays that still follow the last mark.
    for instruction in circuit.data:
        if num_to_skip and instruction.name == "delay":
            num_to_skip -= 1
            continue
        operation = None
        num_to_skip = 0
        if mark := mark_of(instruction):
            operation = Delay(_read(mark.duration, stretches))
            num_to_skip = mark.num_delays
        elif blocks := blocks_of(instruction):
            inner = [_restored(block, stretches, is_block=True) for block in blocks]
            operation = instruction.operation.replace_blocks(inner)
        if operation is not None:
            instruction = CircuitInstruction(operation, instruction.qubits, instruction.clbits)
        append(result, instruction)
    return result


def _names_in(circuit: QuantumCircuit) -> list[str]:
    names: list[str] = []
    for instruction in circuit.data:
        if mark := mark_of(instruction):
            names += mark.names
        for block in blocks_of(instruction):
            names += _names_in(block)
    return list(dict.fromkeys(names))


def _stretches_in(duration: object) -> Iterator[expr.Stretch]:
    if isinstance(duration, expr.Expr):
        yield from (one for one in expr.iter_identifiers(duration) if isinstance(one, expr.Stretch))


def _written(node: Any, name_of: Callable[[expr.Stretch], str]) -> Any:
    if isinstance(node, expr.Stretch):
        return ["stretch", name_of(node)]
    if node.type.kind is not types.Duration:
        return evaluate(node, Memory(), {})
    if isinstance(node, expr.Value):
        return ["duration", node.value.unit(), node.value.value()]
    if isinstance(node, expr.Unary):
        return ["mul", _written(node.operand, name_of), -1.0]
    operator = next((name for op, name in _OPERATORS.items() if op == node.op), "div")
    return [operator, _written(node.left, name_of), _written(node.right, name_of)]


def _read(written: object, stretches: dict[str, expr.Stretch]) -> Any:
    if not isinstance(written, list):
        return written
    kind, *parts = written
    if kind == "stretch":
        return stretches[parts[0]]
    if kind == "duration":
        return expr.lift(getattr(Duration, parts[0])(parts[1]))
    return getattr(expr, kind)(*(_read(part, stretches) for part in parts))
