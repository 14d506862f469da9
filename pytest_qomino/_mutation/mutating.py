"""Which changes a call allows, and the call with one of them made."""

import enum
from collections.abc import Iterator, Mapping
from typing import Any

from qiskit.circuit import CircuitError, CircuitInstruction, ControlledGate, QuantumCircuit, Qubit
from qiskit.circuit.library import MCPhaseGate, MCXGate, ZGate

from pytest_qomino._gate_calls import gates
from pytest_qomino._gate_calls.call import CircuitCall
from pytest_qomino._gate_calls.changes import Change
from pytest_qomino._gate_calls.listening import ADDING
from pytest_qomino._gate_calls.qiskit_internals import qubits_named

METHODS = ADDING - {"barrier", "box", "delay", "for_loop", "id", "switch"}

_CONDITIONAL = ("if_test", "if_else", "while_loop")
_COMPOSING = {"compose": "other", "__and__": "rhs", "__iand__": "rhs"}
_SYNTHESISED = {"mcrx": "theta", "mcry": "theta", "mcrz": "lam", "ms": "theta"}  # Each adds many gates.
_IDLING = frozenset({"barrier", "delay", "id"})
_SYMMETRIC = frozenset({"ccz", "cp", "cs", "csdg", "cswap", "cz", "iswap", "rxx", "ryy", "rzz", "swap"})
_DROP, _PHASE, _INVERT, _REVERSE = Change("drop"), Change("phase", -1), Change("invert"), Change("reverse")
_EXCHANGE = Change("exchange", -1)
_STEPS = [Change("qubit", which, step) for which in (-1, 0) for step in (1, -1)]

Edit = tuple[CircuitInstruction, list[CircuitInstruction]] | tuple[QuantumCircuit, QuantumCircuit]
"""An instruction or a sub-circuit, and what stands for it."""


class Effect(enum.IntEnum):
    """What a change would do to one call. Over all the calls of a site, the highest counts."""

    NONE = 0
    SOME = 1
    REFUSED = 2


def effects(call: CircuitCall) -> dict[Change, Effect]:
    """Return the changes that fit a call that has run."""
    found: dict[Change, Effect] = {}
    for change, effect in _effects(call):
        found[change] = max(effect, found.get(change, effect))
    return found


def signature(call: CircuitCall) -> Any:
    """Return what is the same for two calls only if their `effects` are."""
    sizes = call.target.num_qubits, call.target.num_clbits
    if call.method in _CONDITIONAL:
        return sizes, repr(call.argument("condition"))
    if (other := _composed(call)) is not None:
        return sizes, tuple(_operands(call, other)), tuple(other.count_ops())
    return sizes, *((each.name, each.qubits, each.clbits) for each in call.added)


def chosen(found: Mapping[Change, Effect]) -> list[Change]:
    """Return the changes to try at a site. One way of being off by one will do, and one gate's kin."""
    possible = [change for change, effect in found.items() if effect != Effect.REFUSED]
    possible.sort(key=lambda change: (change.which, -change.step, change))
    first: dict[Any, Change] = {}
    for change in possible:
        first.setdefault(change.kind if change.step else change, change)
    has_one_kin = sum(change.kind == "kin" for change in possible) == 1
    return [change for change in first.values() if change.kind != "kin" or has_one_kin]


def run_changed(call: CircuitCall, change: Change) -> list[Edit] | None:
    """Run the call with the change. Return the edits, or None if they cannot be told by themselves."""
    if call.method in _CONDITIONAL:
        condition = change.changed_condition(call.argument("condition"), call.circuit.clbits)
        call.set_argument("condition", _allowed(condition, change))
        call.run()
    elif (other := _composed(call)) is not None:
        _compose(call, change, other)
        if change in (_INVERT, _REVERSE) and not other.num_clbits:
            return [(other.copy(), other.inverse() if change == _INVERT else other.reverse_bits())]
    elif call.method in _SYNTHESISED:
        _synthesise(call, change)
    else:
        call.run()
        added = call.added
        edits = list(zip(added, _changed(added, change, call.target), strict=True))
        call.replace([new for _, instructions in edits for new in instructions])
        return [*edits]
    return None


def _effects(call: CircuitCall) -> Iterator[tuple[Change, Effect]]:
    circuit = call.target
    if call.method in _CONDITIONAL:
        for change in (Change("condition-value"), *(Change("condition-bit", step=s) for s in (1, -1))):
            yield change, _effect(change.changed_condition(call.argument("condition"), circuit.clbits))
    elif (other := _composed(call)) is not None:
        operands = _operands(call, other)
        is_unitary = not other.num_clbits and {"reset", "initialize"}.isdisjoint(other.count_ops())
        yield _DROP, Effect.SOME
        yield _INVERT, Effect.SOME if is_unitary else Effect.REFUSED
        if operands and not other.num_clbits:
            yield _PHASE, Effect.SOME
        if call.method == "compose" and len(operands) > 1:
            yield _REVERSE, Effect.SOME
        if call.method == "compose" and operands:
            yield from ((change, _effect(change.moved_qubits(operands, circuit.qubits))) for change in _STEPS)
    elif call.method in _SYNTHESISED:
        yield from ((change, Effect.SOME) for change in (_DROP, Change("negate"), Change("halve")))
        if call.method != "ms":
            yield _PHASE, Effect.SOME
    else:
        added = [instruction for instruction in call.added if instruction.name not in _IDLING]
        if len(added) > 1 and _are_measurements(added):
            yield _REVERSE, Effect.SOME
        if call.method in ("measure_all", "measure_active"):
            return
        for instruction in added:
            yield from _effects_on(instruction, circuit)


def _effects_on(instruction: CircuitInstruction, circuit: QuantumCircuit) -> Iterator[tuple[Change, Effect]]:
    operation = instruction.operation
    name, num_angles = gates.standard_name(operation), gates.num_angles(operation)
    changes = [_DROP, Change("control"), _EXCHANGE, *_STEPS, Change("condition-value")]
    changes += [Change(kind, step=step) for kind in ("clbit", "condition-bit") for step in (1, -1)]
    changes += [Change(kind, which) for which in range(num_angles) for kind in ("negate", "halve")]
    changes += [Change("kin", gate=kin) for kin in gates.KIN.get(name or "", ())[:1]]
    if not instruction.clbits and instruction.name != "reset":
        changes.append(_PHASE)
        is_known = name is not None or isinstance(operation, MCXGate)
        if not num_angles and not (is_known and operation.inverse() == operation):
            changes.append(_INVERT)
    if not isinstance(operation, ControlledGate):
        changes.append(_REVERSE)
    for change in (change for change in changes if change.fits(instruction)):
        if change.step:
            yield change, _effect(change.apply(instruction, circuit.qubits, circuit.clbits))
        else:
            yield change, Effect.NONE if change == _EXCHANGE and _is_symmetric(operation) else Effect.SOME


def _is_symmetric(operation: Any) -> bool:
    """Tell whether its last two qubits can be exchanged."""
    is_known = gates.standard_name(operation) in _SYMMETRIC or isinstance(operation, MCPhaseGate)
    return is_known and not gates.has_open_control(operation)


def _changed(
    added: list[CircuitInstruction], change: Change, circuit: QuantumCircuit
) -> Iterator[list[CircuitInstruction]]:
    is_reversal = change == _REVERSE and _are_measurements(added)
    measured = [each.qubits for each in added if each.name == "measure"]
    for instruction in added:
        if is_reversal and instruction.name == "measure":
            yield [instruction.replace(qubits=measured.pop())]
        elif instruction.name not in _IDLING and change.fits(instruction):
            yield _allowed(change.apply(instruction, circuit.qubits, circuit.clbits), change)
        else:
            yield [instruction]


def _are_measurements(added: list[CircuitInstruction]) -> bool:
    return {instruction.name for instruction in added} - _IDLING == {"measure"}


def _compose(call: CircuitCall, change: Change, other: QuantumCircuit) -> None:
    operands = _operands(call, other)
    if change == _DROP:
        empty = other.copy_empty_like()
        empty.global_phase = 0
        call.set_argument(_COMPOSING[call.method], empty)
    elif change == _INVERT:
        call.set_argument(_COMPOSING[call.method], other.inverse())
    elif change.kind in ("qubit", "reverse") and operands:
        call.set_argument("qubits", _allowed(change.moved_qubits(operands, call.circuit.qubits), change))
    call.run()
    if change == _PHASE and operands:
        call.replace([*call.added, CircuitInstruction(ZGate(), operands[-1:])])


def _synthesise(call: CircuitCall, change: Change) -> None:
    name, phase = _SYNTHESISED[call.method], call.circuit.global_phase
    if change.kind in ("negate", "halve"):
        call.set_argument(name, call.argument(name) * (-1 if change.kind == "negate" else 0.5))
    call.run()
    if change == _DROP:
        call.replace([])
        call.circuit.global_phase = phase
    elif change == _PHASE:
        target = qubits_named(call.circuit, call.argument("q_target"))
        call.replace([*call.added, CircuitInstruction(ZGate(), target)])


def _composed(call: CircuitCall) -> QuantumCircuit | None:
    other = call.argument(_COMPOSING[call.method]) if call.method in _COMPOSING else None
    return other if isinstance(other, QuantumCircuit) else None


def _operands(call: CircuitCall, other: QuantumCircuit) -> list[Qubit]:
    given = call.argument("qubits") if call.method == "compose" else None
    return call.circuit.qubits[: other.num_qubits] if given is None else qubits_named(call.circuit, given)


def _effect(result: Any) -> Effect:
    return Effect.REFUSED if result is None else Effect.SOME


def _allowed(result: Any, change: Change) -> Any:
    if result is None:
        raise CircuitError(f"This call cannot be made with the change '{change.words}'.")
    return result
