"""Changes to the values that one line of source binds to a circuit's parameters."""

from collections import defaultdict
from collections.abc import Iterator

from qiskit import QuantumCircuit
from qiskit.circuit import CircuitError, CircuitInstruction

from pytest_qomino._circuits.origins import Bound
from pytest_qomino._diagnosis.outline import Node, Outline
from pytest_qomino._gate_calls import slips
from pytest_qomino._gate_calls.changes import Change
from pytest_qomino._suspects.edits import Candidate, Edit

_PRICE = 0.8


def binding_slips(outline: Outline) -> Iterator[Candidate]:
    by_place: dict[str, dict[Node, Bound]] = defaultdict(dict)
    for node in outline.nodes:
        if node.origin.bound is not None:
            by_place[node.origin.bound.place][node] = node.origin.bound
    for place, nodes in by_place.items():
        for change in slips.OF_VALUES:
            try:
                new = _bound_anew(nodes, change)
            except (CircuitError, ArithmeticError, TypeError):  # The gate takes no such value.
                continue
            if edits := {node: Edit(instead=(one,)) for node, one in new.items() if one != node.instruction}:
                words = f"With this line's {change.words}"
                yield Candidate(edits, next(iter(edits)), _PRICE, words, place)


def _bound_anew(nodes: dict[Node, Bound], change: Change) -> dict[Node, CircuitInstruction]:
    calls = {id(bound.values): bound.values for bound in nodes.values()}
    changed = {
        key: dict(zip(values, change.changed_values(list(values.values())), strict=True))
        for key, values in calls.items()
    }
    new = {}
    for node, bound in nodes.items():
        alone, values = QuantumCircuit.from_instructions([bound.unbound]), changed[id(bound.values)]
        operation = alone.assign_parameters({key: values[key] for key in alone.parameters}).data[0].operation
        new[node] = node.instruction.replace(operation.inverse() if node.origin.is_inverted else operation)
    return new
