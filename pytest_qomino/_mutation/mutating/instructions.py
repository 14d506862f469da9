"""The changes that are tried on one instruction, wherever it is added."""

import enum
from collections.abc import Iterator
from typing import Any

from qiskit.circuit import CircuitError, CircuitInstruction, ControlledGate, QuantumCircuit
from qiskit.circuit.library import MCPhaseGate, MCXGate
from qiskit.dagcircuit import DAGCircuit

from pytest_qomino._gate_calls import gates
from pytest_qomino._gate_calls.changes import Change

IDLING = frozenset({"barrier", "delay", "id"})
DROP, PHASE, INVERT, REVERSE = Change("drop"), Change("phase", -1), Change("invert"), Change("reverse")
STEPS = [Change("qubit", which, step) for which in (-1, 0) for step in (1, -1)]
_EXCHANGE = Change("exchange", -1)
_SYMMETRIC = frozenset({"ccz", "cp", "cs", "csdg", "cswap", "cz", "iswap", "rxx", "ryy", "rzz", "swap"})

Edit = tuple[CircuitInstruction, list[CircuitInstruction]] | tuple[QuantumCircuit, QuantumCircuit]
"""An instruction or a sub-circuit, and what stands for it."""


class Effect(enum.IntEnum):
    """What a change would do to one call. Over all the calls of a site, the highest counts."""

    NONE = 0
    SOME = 1
    REFUSED = 2


def effects_on(
    instruction: CircuitInstruction, circuit: QuantumCircuit | DAGCircuit
) -> Iterator[tuple[Change, Effect]]:
    operation = instruction.operation
    name, num_angles = gates.standard_name(operation), gates.num_angles(operation)
    changes = [DROP, Change("control"), _EXCHANGE, *STEPS, Change("condition-value")]
    changes += [Change(kind, step=step) for kind in ("clbit", "condition-bit") for step in (1, -1)]
    changes += [Change(kind, which) for which in range(num_angles) for kind in ("negate", "halve")]
    changes += [Change("kin", gate=kin) for kin in gates.KIN.get(name or "", ())[:1]]
    if not instruction.clbits and instruction.name != "reset":
        changes.append(PHASE)
        is_known = name is not None or isinstance(operation, MCXGate)
        if not num_angles and not (is_known and operation.inverse() == operation):
            changes.append(INVERT)
    if not isinstance(operation, ControlledGate):
        changes.append(REVERSE)
    for change in (change for change in changes if change.fits(instruction)):
        if change.step:
            yield change, effect_of(change.apply(instruction, circuit.qubits, circuit.clbits))
        else:
            yield change, Effect.NONE if change == _EXCHANGE and _is_symmetric(operation) else Effect.SOME


def _is_symmetric(operation: Any) -> bool:
    """Tell whether its last two qubits can be exchanged."""
    is_known = gates.standard_name(operation) in _SYMMETRIC or isinstance(operation, MCPhaseGate)
    return is_known and not gates.has_open_control(operation)


def effect_of(result: Any) -> Effect:
    return Effect.REFUSED if result is None else Effect.SOME


def allowed(result: Any, change: Change) -> Any:
    if result is None:
        raise CircuitError(f"This call cannot be made with the change '{change.words}'.")
    return result
