"""What IBM's guides "Execute dynamic circuits" and "Deferred timing resolution using stretch" rule out.

A device's target does not say these things, and its client sends such a circuit all the same.
"""

from collections.abc import Iterator

from qiskit import QuantumCircuit
from qiskit.circuit import ClassicalRegister, Clbit
from qiskit.circuit.classical import expr

from pytest_qomino._circuits.blocks import blocks_of
from pytest_qomino._circuits.program import walk
from pytest_qomino._circuits.stretches import mark_of
from pytest_qomino._devices.experiment import Experiment

_MAX_OPERAND_BITS = 32
_ARITHMETIC = (expr.Binary.Op.ADD, expr.Binary.Op.SUB, expr.Binary.Op.MUL, expr.Binary.Op.DIV)
_NOT_IN_A_CONDITIONAL = {
    "reset": "a reset inside a conditional (initialize holds one too). Measure before it, and flip a 1",
    "measure": "a measurement inside a conditional. Measure after it",
    "if_else": "a conditional inside a conditional. Join their conditions",
}
_NOT_AT_ALL = {
    "while_loop": "a while loop. Write out its rounds",
    "for_loop": "a for loop that holds control flow. Write out its rounds",
    "switch_case": "a switch. Write an if_test for each case",
}


def ruled_out(experiment: Experiment) -> str | None:
    """Return the first thing in `experiment` that IBM's devices cannot run, and what to write instead."""
    return next(_in_classical_code(experiment), None) or next(_in_stretches(experiment.circuit), None)


def _in_classical_code(experiment: Experiment) -> Iterator[str]:
    for instruction, _ in walk(experiment.circuit):
        if instruction.name in _NOT_AT_ALL:
            yield _NOT_AT_ALL[instruction.name]
        elif instruction.name == "if_else":
            names = (inner.name for block in blocks_of(instruction) for inner in block.data)
            yield from (_NOT_IN_A_CONDITIONAL[name] for name in names if name in _NOT_IN_A_CONDITIONAL)
            condition = instruction.operation.condition
            yield from _in_expression(expr.lift(condition[0]) if isinstance(condition, tuple) else condition)
        elif instruction.name == "store":
            store = instruction.operation
            yield from _in_expression(store.rvalue, is_condition=False)
            target = getattr(store.lvalue, "target", store.lvalue).var
            if experiment.keeps_clbits and isinstance(target, (Clbit, ClassicalRegister)):
                yield "a check of clbits that a store writes, as results leave those out. Measure into them"


def _in_expression(node: expr.Expr, *, is_condition: bool = True) -> Iterator[str]:
    if isinstance(node, expr.Binary) and node.op in _ARITHMETIC:
        yield "arithmetic on classical values. Use comparisons and bitwise operations"
    if is_condition and isinstance(node, expr.Var) and getattr(node.type, "width", 1) > _MAX_OPERAND_BITS:
        yield f"a condition on {node.type.width} bits; the limit is {_MAX_OPERAND_BITS}. Split the register"
    for part in ("left", "right", "operand", "index"):  # One bit of a wide register is allowed.
        if hasattr(node, part):
            yield from _in_expression(getattr(node, part), is_condition=is_condition)


def _in_stretches(circuit: QuantumCircuit) -> Iterator[str]:
    current: dict[int, str] = {}  # The stretch of each wire, since anything that may count as a barrier.
    regions: dict[int, int] = {}
    first_region: dict[tuple[int, str], int] = {}
    for instruction, wires in walk(circuit):
        if mark := mark_of(instruction):
            (wire,), (name, *others) = wires, mark.names
            if others:
                yield f"a delay with the stretches {name!r} and {others[0]!r}. Give it one"
            if current.setdefault(wire, name) != name:
                yield f"the stretches {current[wire]!r} and {name!r} on one qubit. Put a barrier between them"
            if first_region.setdefault((wire, name), regions.get(wire, 0)) != regions.get(wire, 0):
                yield f"the stretch {name!r} on both sides of a barrier. Give each side its own"
        elif len(wires) > 1 or not (instruction.is_standard_gate() or instruction.name == "delay"):
            for wire in wires:
                current.pop(wire, None)
                regions[wire] = regions.get(wire, 0) + (instruction.name == "barrier")
