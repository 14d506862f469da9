"""Defer measurements: turn a dynamic circuit into gates alone, on more wires.

A measurement becomes a CX onto a fresh wire, its *record*. A reset moves its qubit onto one. A branch becomes
a gate under the control of the records that it reads. The circuit's own wires end in the same mixture.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pytest_qomino._circuits.classical import Memory, chosen_block
from pytest_qomino._circuits.gates import CX
from pytest_qomino._core.bits import scattered
from pytest_qomino._core.errors import Unfit
from pytest_qomino._exact.dense import matrix_of
from pytest_qomino._exact.steps import Event, Gate, GateSequence, Step, as_one_sequence, steps_of

_MAX_BRANCH_WIRES = 7  # The qubits of one `if` or `switch`, and the clbits that it reads.


class Deferred(NamedTuple):
    """The `gates`, and the wire of each record: by its clbit (None for a reset), and its turn on that."""

    gates: GateSequence
    records: dict[tuple[int | None, int], int]


def deferred(steps: Sequence[Step], first_spare: int) -> Deferred:
    """Return `steps` as gates, with records on the wires from `first_spare` on. Raise `Unfit` for a loop."""
    sequence = GateSequence([])
    records: dict[tuple[int | None, int], int] = {}
    latest: dict[int, int] = {}
    turns: Counter[int | None] = Counter()
    for step in steps:
        if isinstance(step, GateSequence):
            sequence.gates += step.gates
            sequence.phase += step.phase
        elif step.operation.name in ("measure", "reset"):
            wire, record = step.wires[0], first_spare + len(records)
            clbit = step.clbits[0] if step.clbits else None
            turns[clbit] += 1
            records[clbit, turns[clbit]] = record
            sequence.gates.append(Gate(CX, (wire, record)))
            if clbit is None:
                sequence.gates.append(Gate(CX, (record, wire)))
            else:
                latest[clbit] = record
        elif step.operation.name in ("if_else", "switch_case"):
            gate = _controlled(step, latest)
            if step.wires:
                sequence.gates.append(gate)
        else:
            raise Unfit(f"it holds a {step.operation.name}")
    return Deferred(sequence, records)


def _controlled(branch: Event, record_of: Mapping[int, int]) -> Gate:
    """Return the gate that runs, for each value of the records, the block that `branch` chooses there."""
    read = [clbit for clbit in branch.clbits if clbit in record_of]
    if len(branch.wires) + len(read) > _MAX_BRANCH_WIRES:
        raise Unfit(f"a branch has over {_MAX_BRANCH_WIRES} qubits and clbits")
    if any(block.num_vars for block in branch.operation.blocks):
        raise Unfit("it has variables")
    size = 2 ** len(branch.wires)
    matrix = np.eye(size << len(read), dtype=complex)
    for value in range(2 ** len(read)):
        memory = Memory(scattered(value, read))
        index = chosen_block(branch.operation, memory, branch.clbit_of)
        if index is None:
            continue
        gates = as_one_sequence(steps_of(branch.operation.blocks[index]))
        if gates is None:
            raise Unfit("a branch holds more than gates")
        rows = slice(value * size, (value + 1) * size)
        matrix[rows, rows] = matrix_of(gates, range(len(branch.wires)))
    return Gate(matrix, (*branch.wires, *[record_of[clbit] for clbit in read]))
