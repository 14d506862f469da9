"""The changes to a call that edits a `DAGCircuit`."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

from qiskit.circuit import CircuitInstruction
from qiskit.dagcircuit import DAGOpNode

from pytest_qomino._gate_calls.call import HeardCall
from pytest_qomino._gate_calls.changes import Change
from pytest_qomino._gate_calls.listening import DAG_EDITS
from pytest_qomino._gate_calls.qiskit_internals import APPEND_NODE_METHOD, instruction_of
from pytest_qomino._mutation.mutating.instructions import (
    DROP,
    IDLING,
    REVERSE,
    Edit,
    Effect,
    allowed,
    effects_on,
)

METHODS = DAG_EDITS

_APPEND_NODE = f"dag.{APPEND_NODE_METHOD}"
_ADDING = ("dag.apply_operation_back", "dag.apply_operation_front", _APPEND_NODE)
_REPLACING = ("dag.substitute_node", "dag.replace_block_with_op")
_OF_THE_GATE = ("kin", "negate", "halve", "invert", "control")  # A replacement cannot choose its qubits.
_JOINING = {"dag.compose": ("other", "qubits"), "dag.substitute_node_with_dag": ("input_dag", "wires")}


def signature(call: HeardCall) -> Any:
    if call.method in _ADDING or call.method in _REPLACING:
        node = call.result
        return call.subject.num_qubits(), call.subject.num_clbits(), node.name, node.qargs, node.cargs
    return _can_be_reversed(call)


def effects(call: HeardCall) -> Iterator[tuple[Change, Effect]]:
    if call.method in _ADDING:
        if call.result.name not in IDLING:
            yield from effects_on(instruction_of(call.result), call.subject)
        return
    yield DROP, Effect.SOME
    if call.method in _REPLACING and call.result.name not in IDLING:
        found = effects_on(instruction_of(call.result), call.subject)
        yield from ((change, effect) for change, effect in found if change.kind in _OF_THE_GATE)
    elif _can_be_reversed(call):
        yield REVERSE, Effect.SOME


def run_changed(call: HeardCall, change: Change) -> list[Edit] | None:
    if call.method in _ADDING:
        return _add(call, change)
    if change == DROP:
        call.result = _result_without(call)
        return None
    if call.method in _REPLACING:
        return _replace(call, change)
    if not _can_be_reversed(call):
        call.run()
        return []
    _reverse(call)
    return None


def _add(call: HeardCall, change: Change) -> list[Edit]:
    if call.method == _APPEND_NODE:
        old = instruction_of(call.argument("node"))
    else:
        qubits, clbits = (tuple(_or_none(call.argument(name))) for name in ("qargs", "cargs"))
        old = CircuitInstruction(call.argument("op"), qubits, clbits)
        call.set_argument("qargs", qubits)  # An iterator is used up by now.
        call.set_argument("cargs", clbits)
    if (old.name in IDLING and change != DROP) or not change.fits(old):
        call.run()
        return []
    new = allowed(change.apply(old, call.subject.qubits, call.subject.clbits), change)
    step = -1 if call.method == "dag.apply_operation_front" else 1
    nodes = [_add_one(call, instruction) for instruction in new[::step]]
    call.result = nodes[::step][0] if nodes else None
    return [(old, new)]


def _add_one(call: HeardCall, instruction: CircuitInstruction) -> DAGOpNode:
    if call.method == _APPEND_NODE:
        call.set_argument("node", DAGOpNode.from_instruction(instruction))
    else:
        call.set_argument("op", instruction.operation)
        call.set_argument("qargs", instruction.qubits)
        call.set_argument("cargs", instruction.clbits)
    call.run()
    return call.result


def _or_none(bits: Any) -> Any:
    return () if bits is None else bits


def _replace(call: HeardCall, change: Change) -> list[Edit]:
    operation, dag = call.argument("op"), call.subject
    old = CircuitInstruction(
        operation, dag.qubits[: operation.num_qubits], dag.clbits[: operation.num_clbits]
    )
    new = [old]
    if old.name not in IDLING and change.fits(old):
        new = allowed(change.apply(old, dag.qubits, dag.clbits), change)
        call.set_argument("op", new[0].operation)
    call.run()
    return [(old, new)]


def _result_without(call: HeardCall) -> Any:
    """Return what the caller can go on with, though nothing was done."""
    match call.method:
        case "dag.substitute_node":
            return call.argument("node")
        case "dag.substitute_node_with_dag":
            return {}
        case "dag.compose" if not call.argument("inplace"):
            return copy.deepcopy(call.subject)
    return None


def _can_be_reversed(call: HeardCall) -> bool:
    if call.method not in _JOINING:
        return False
    other = call.argument(_JOINING[call.method][0])
    return other.num_qubits() > 1 and (call.method == "dag.compose" or not other.num_clbits())


def _reverse(call: HeardCall) -> None:
    dag_name, bits_name = _JOINING[call.method]
    other, bits = call.argument(dag_name), call.argument(bits_name)
    if bits is None:
        bits = call.subject.qubits[: other.num_qubits()] if call.method == "dag.compose" else other.qubits
    if isinstance(bits, Mapping):
        call.set_argument(bits_name, dict(zip(bits, reversed(list(bits.values())), strict=True)))
    else:
        call.set_argument(bits_name, list(bits)[::-1])
    call.run()
