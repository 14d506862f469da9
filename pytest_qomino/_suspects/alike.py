"""Find the one change to a line that undoes many differences from a reference. The width does not matter."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from qiskit.circuit import CircuitInstruction

from pytest_qomino._diagnosis.outline import Node
from pytest_qomino._suspects.angles import angles_of, line_scaled
from pytest_qomino._suspects.budget import Budget
from pytest_qomino._suspects.edits import Edits, Trial
from pytest_qomino._suspects.lines import Line, line_additions, line_slips
from pytest_qomino._suspects.loops import loop_slips

_COMPARING = 50  # The work of making one edit and comparing it.
_STRAY = 0.1  # The share of gates that may differ, as those do whose angles round the other way.
_SWAPPED = np.ix_([0, 2, 1, 3], [0, 2, 1, 3])


def line_changes_like(wanted: Edits, lines: Sequence[Line], budget: Budget) -> Iterator[Trial]:
    """Yield the changes to a line that take out and put in the gates that `wanted` does, in any order."""
    balance = _balance(wanted)
    allowed = _STRAY * sum(map(abs, balance.values()))
    near = [line for line in lines if any(node in wanted for node in line.nodes)]
    near.sort(key=lambda line: (not line.is_gate_call, -sum(node in wanted for node in line.nodes)))
    for family in (line_slips, lambda line: _rescaled(line, wanted), loop_slips, line_additions):
        for line in near:
            for trial in family(line):
                budget.spend(_COMPARING * len(trial.edits))
                left = _balance(trial.edits)
                left.subtract(balance)
                if sum(map(abs, left.values())) <= allowed:
                    yield trial


def _rescaled(line: Line, wanted: Edits) -> Iterator[Trial]:
    """Yield the line's angles times the factor that its largest needs."""
    nodes = line.nodes
    if len(nodes) < 2 or not all(len(angles_of(node.instruction)) == 1 for node in nodes):
        return
    node = max(nodes, key=lambda node: abs(angles_of(node.instruction)[0]))
    for new in (wanted[node].instead or ()) if node in wanted else ():
        if len(angles := angles_of(new)) == 1 and angles_of(node.instruction)[0]:
            yield line_scaled(nodes, angles[0], line.place, line.whose)


def _balance(edits: Edits) -> Counter[Any]:
    """Return how many more there are of each gate after the edits."""
    counts: Counter[Any] = Counter()
    for node, (before, instead, after) in edits.items():
        counts.update(_key(one, node) for one in (*before, *(instead or ()), *after))
        if instead is not None:
            counts[_key(node.instruction, node)] -= 1
    return counts


def _key(instruction: CircuitInstruction, node: Node) -> Any:
    wires = tuple(node.body.wire_of[qubit] for qubit in instruction.qubits)
    if not instruction.is_standard_gate() or instruction.is_parameterized():
        return wires, instruction.name
    matrix = np.round(instruction.matrix, 4) + 0j
    if len(wires) == 2 and wires[0] > wires[1]:
        wires, matrix = wires[::-1], matrix[_SWAPPED]
    return wires, matrix.tobytes()
