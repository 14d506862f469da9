"""Which changes a call allows, and the call with one of them made."""

from collections.abc import Mapping
from types import ModuleType
from typing import Any

from pytest_qomino._gate_calls.call import HeardCall
from pytest_qomino._gate_calls.changes import Change
from pytest_qomino._mutation.mutating import circuits, dags, values
from pytest_qomino._mutation.mutating.instructions import Edit, Effect

__all__ = ["METHODS", "Edit", "Effect", "chosen", "effects", "run_changed", "signature"]

_MODULE_OF: dict[str, ModuleType] = {
    method: module for module in (circuits, dags, values) for method in module.METHODS
}
METHODS = frozenset(_MODULE_OF)


def effects(call: HeardCall) -> dict[Change, Effect]:
    """Return the changes that fit a call that has run."""
    found: dict[Change, Effect] = {}
    for change, effect in _MODULE_OF[call.method].effects(call):
        found[change] = max(effect, found.get(change, effect))
    return found


def signature(call: HeardCall) -> Any:
    """Return what is the same for two calls only if their `effects` are."""
    return _MODULE_OF[call.method].signature(call)


def chosen(found: Mapping[Change, Effect]) -> list[Change]:
    """Return the changes to try at a site. One way of being off by one will do, and one gate's kin."""
    possible = [change for change, effect in found.items() if effect != Effect.REFUSED]
    possible.sort(key=lambda change: (change.which, -change.step, change))
    first: dict[Any, Change] = {}
    for change in possible:
        first.setdefault(change.kind if change.step else change, change)
    has_one_kin = sum(change.kind == "kin" for change in possible) == 1
    return [change for change in first.values() if change.kind != "kin" or has_one_kin]


def run_changed(call: HeardCall, change: Change) -> list[Edit] | None:
    """Run the call with the change. Return the edits, or None if they cannot be told by themselves."""
    return _MODULE_OF[call.method].run_changed(call, change)
