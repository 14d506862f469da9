"""Find the one change to a line that undoes many differences from a reference. The width does not matter."""

import itertools
from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Sequence

from qiskit.circuit import CircuitInstruction

from pytest_qomino._circuits.gates import PAULIS, exchanged, matrix_key
from pytest_qomino._diagnosis.outline import Node
from pytest_qomino._exact.steps import Gate
from pytest_qomino._suspects.angles import angles_of, have_one_angle, line_scaled
from pytest_qomino._suspects.budget import Budget
from pytest_qomino._suspects.edits import Candidate, Edits
from pytest_qomino._suspects.lines import Line, line_additions, line_slips
from pytest_qomino._suspects.loops import loop_slips
from pytest_qomino._suspects.reference import GateLists, named

_COMPARING = 50  # The work of making one edit and comparing it.
_STRAY = 0.1  # The share of gates that may differ, as those do whose angles round the other way.
_MAX_FACTORS = 3


def line_repairs(
    lists: GateLists, lines: Sequence[Line], near: Collection[Node], budget: Budget
) -> Iterator[Candidate]:
    """Yield the changes to a line after which the circuit has the gates of the reference, in any order.

    The lines that are tried have a gate that the reference lacks, or one of the nodes `near` a difference.
    """
    actual, expected = [_key(gate) for gate in lists.actual], [_key(gate) for gate in lists.expected]
    wanted = Counter(expected)
    wanted.subtract(actual)
    lacking = {key: gate for key, gate in zip(expected, lists.expected, strict=True) if wanted[key] > 0}
    wrong = {*near, *(node for key, node in zip(actual, lists.nodes, strict=True) if wanted[key] < 0)}
    lines = [line for line in lines if not wrong.isdisjoint(line.nodes)]
    lines.sort(key=lambda line: (not line.is_gate_call, -len(wrong.intersection(line.nodes))))
    allowed = _STRAY * sum(map(abs, wanted.values()))
    for family in (lambda line: _rescaled(line, lacking.values()), line_slips, loop_slips, line_additions):
        for line in lines:
            for candidate in family(line):
                budget.spend(_COMPARING * len(candidate.edits))
                left = _balance(candidate.edits)
                left.subtract(wanted)
                if sum(map(abs, left.values())) <= allowed:
                    yield candidate


def _rescaled(line: Line, lacking: Collection[Gate]) -> Iterator[Candidate]:
    """Yield the line's angles times the factor that turns its largest into that of a lacking gate."""
    nodes = line.nodes
    if len(nodes) < 2 or not line.is_gate_call or not have_one_angle(nodes):
        return
    node = max(nodes, key=lambda node: abs(angles_of(node.instruction)[0]))
    if not angles_of(node.instruction)[0]:
        return
    name, wires = node.instruction.name, {*node.wires}
    gates = (named(gate.matrix, name) for gate in lacking if {*gate.wires} == wires)
    for gate in itertools.islice(gates, _MAX_FACTORS):
        if gate is not None and gate.name == name:
            yield line_scaled(nodes, gate.params[0], line.place, line.whose)


def _balance(edits: Edits) -> Counter[Hashable]:
    """Return how many more there are of each gate after the edits."""
    counts: Counter[Hashable] = Counter()
    for node, edit in edits.items():
        counts.update(_key_at(one, node) for one in (*edit.before, *(edit.instead or ()), *edit.after))
        if edit.instead is not None:
            counts[_key_at(node.instruction, node)] -= 1
    return counts


def _key_at(instruction: CircuitInstruction, node: Node) -> Hashable:
    wires = tuple(node.body.wire_of[qubit] for qubit in instruction.qubits)
    if instruction.name in ("cx", "ccx", "mcx"):
        return _key(Gate(PAULIS["X"], wires[-1:], wires[:-1]))
    if not instruction.is_standard_gate() or instruction.is_parameterized():
        return wires, instruction.name
    return _key(Gate(instruction.matrix, wires))


def _key(gate: Gate) -> Hashable:
    """Return the same for cp on qubits 0, 1 as for cp on qubits 1, 0."""
    matrix, wires, controls = gate
    if len(wires) == 2 and wires[0] > wires[1]:
        wires, matrix = wires[::-1], exchanged(matrix)
    return frozenset(controls), wires, matrix_key(matrix, 4)
