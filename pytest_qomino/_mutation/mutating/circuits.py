"""The changes to a call that adds to a `QuantumCircuit`."""

from collections.abc import Iterator
from typing import Any

from qiskit.circuit import CircuitInstruction, QuantumCircuit, Qubit
from qiskit.circuit.library import ZGate

from pytest_qomino._gate_calls.call import CircuitCall
from pytest_qomino._gate_calls.changes import Change
from pytest_qomino._gate_calls.listening import ADDING
from pytest_qomino._gate_calls.qiskit_internals import qubits_named
from pytest_qomino._mutation.mutating.instructions import (
    DROP,
    IDLING,
    INVERT,
    PHASE,
    REVERSE,
    STEPS,
    Edit,
    Effect,
    allowed,
    effect_of,
    effects_on,
)

METHODS = ADDING - {"barrier", "box", "delay", "for_loop", "id", "switch"}

_CONDITIONAL = ("if_test", "if_else", "while_loop")
_COMPOSING = {"compose": "other", "__and__": "rhs", "__iand__": "rhs"}
_SYNTHESISED = {"mcrx": "theta", "mcry": "theta", "mcrz": "lam", "ms": "theta"}  # Each adds many gates.


def signature(call: CircuitCall) -> Any:
    sizes = call.target.num_qubits, call.target.num_clbits
    if call.method in _CONDITIONAL:
        return sizes, repr(call.argument("condition"))
    if (other := _composed(call)) is not None:
        return sizes, tuple(_operands(call, other)), tuple(other.count_ops())
    return sizes, *((each.name, each.qubits, each.clbits) for each in call.added)


def run_changed(call: CircuitCall, change: Change) -> list[Edit] | None:
    if call.method in _CONDITIONAL:
        condition = change.changed_condition(call.argument("condition"), call.circuit.clbits)
        call.set_argument("condition", allowed(condition, change))
        call.run()
    elif (other := _composed(call)) is not None:
        _compose(call, change, other)
        if change == REVERSE and other.num_qubits < 2:
            return []
        if change in (INVERT, REVERSE) and not other.num_clbits:
            return [(other.copy(), other.inverse() if change == INVERT else other.reverse_bits())]
    elif call.method in _SYNTHESISED:
        _synthesise(call, change)
    else:
        call.run()
        added = call.added
        edits = list(zip(added, _changed(added, change, call.target), strict=True))
        call.replace([new for _, instructions in edits for new in instructions])
        return [*edits]
    return None


def effects(call: CircuitCall) -> Iterator[tuple[Change, Effect]]:
    circuit = call.target
    if call.method in _CONDITIONAL:
        for change in (Change("condition-value"), *(Change("condition-bit", step=s) for s in (1, -1))):
            yield change, effect_of(change.changed_condition(call.argument("condition"), circuit.clbits))
    elif (other := _composed(call)) is not None:
        operands = _operands(call, other)
        is_unitary = not other.num_clbits and {"reset", "initialize"}.isdisjoint(other.count_ops())
        yield DROP, Effect.SOME
        yield INVERT, Effect.SOME if is_unitary else Effect.REFUSED
        if operands and not other.num_clbits:
            yield PHASE, Effect.SOME
        if call.method == "compose" and len(operands) > 1:
            yield REVERSE, Effect.SOME
        if call.method == "compose" and operands:
            yield from (
                (change, effect_of(change.moved_qubits(operands, circuit.qubits))) for change in STEPS
            )
    elif call.method in _SYNTHESISED:
        yield from ((change, Effect.SOME) for change in (DROP, Change("negate"), Change("halve")))
        if call.method != "ms":
            yield PHASE, Effect.SOME
    else:
        added = [instruction for instruction in call.added if instruction.name not in IDLING]
        if len(added) > 1 and _are_measurements(added):
            yield REVERSE, Effect.SOME
        if call.method in ("measure_all", "measure_active"):
            return
        for instruction in added:
            yield from effects_on(instruction, circuit)


def _changed(
    added: list[CircuitInstruction], change: Change, circuit: QuantumCircuit
) -> Iterator[list[CircuitInstruction]]:
    is_reversal = change == REVERSE and _are_measurements(added)
    measured = [each.qubits for each in added if each.name == "measure"]
    for instruction in added:
        if is_reversal and instruction.name == "measure":
            yield [instruction.replace(qubits=measured.pop())]
        elif instruction.name not in IDLING and change.fits(instruction):
            yield allowed(change.apply(instruction, circuit.qubits, circuit.clbits), change)
        else:
            yield [instruction]


def _are_measurements(added: list[CircuitInstruction]) -> bool:
    return {instruction.name for instruction in added} - IDLING == {"measure"}


def _compose(call: CircuitCall, change: Change, other: QuantumCircuit) -> None:
    operands = _operands(call, other)
    if change == DROP:
        empty = other.copy_empty_like()
        empty.global_phase = 0
        call.set_argument(_COMPOSING[call.method], empty)
    elif change == INVERT:
        call.set_argument(_COMPOSING[call.method], other.inverse())
    elif change.kind in ("qubit", "reverse") and operands:
        call.set_argument("qubits", allowed(change.moved_qubits(operands, call.circuit.qubits), change))
    call.run()
    if change == PHASE and operands:
        call.replace([*call.added, CircuitInstruction(ZGate(), operands[-1:])])


def _synthesise(call: CircuitCall, change: Change) -> None:
    name, phase = _SYNTHESISED[call.method], call.circuit.global_phase
    if change.kind in ("negate", "halve"):
        call.set_argument(name, call.argument(name) * (-1 if change.kind == "negate" else 0.5))
    call.run()
    if change == DROP:
        call.replace([])
        call.circuit.global_phase = phase
    elif change == PHASE:
        target = qubits_named(call.circuit, call.argument("q_target"))
        call.replace([*call.added, CircuitInstruction(ZGate(), target)])


def _composed(call: CircuitCall) -> QuantumCircuit | None:
    other = call.argument(_COMPOSING[call.method]) if call.method in _COMPOSING else None
    return other if isinstance(other, QuantumCircuit) else None


def _operands(call: CircuitCall, other: QuantumCircuit) -> list[Qubit]:
    given = call.argument("qubits") if call.method == "compose" else None
    return call.circuit.qubits[: other.num_qubits] if given is None else qubits_named(call.circuit, given)
