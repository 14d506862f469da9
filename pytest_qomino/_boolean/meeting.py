"""Where a circuit goes wrong: run it forwards from the input, and backwards from the right output.

The two runs differ all along. But a wrong or missing gate changes only a bit or two, and the gates on either
side spread that. So the runs come nearest each other at the fault, on inputs that meet it just once.
"""

import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from pytest_qomino._boolean.circuits.machine import Machine
from pytest_qomino._boolean.circuits.moves import moves_of
from pytest_qomino._boolean.circuits.running import run
from pytest_qomino._boolean.comparing import TIGHT, Task
from pytest_qomino._boolean.functions.columns import as_array
from pytest_qomino._boolean.specification import Specification
from pytest_qomino._core.errors import Unfit
from pytest_qomino._exact.steps import as_one_sequence

_SHARPNESS = 3
_NOT_ITS_TARGET = 0.7  # The vote for a gate that only reads a wrong wire, as one next to a lost gate does.


def sparse_inputs(specification: Specification, count: int) -> list[int]:
    """Return admitted inputs whose ones lie close together, so that they fire few rounds of a loop."""
    rng, inputs = random.Random(0), []
    longest = max(map(len, specification.fields))
    for _ in range(count):
        place, size, bits = rng.randrange(-1, longest), rng.randint(1, 3), 0
        for field in specification.fields:
            start = max(0, place if len(field) > size and rng.random() < 0.8 else rng.randint(-1, len(field)))
            bits |= (rng.getrandbits(size) << start) % (1 << len(field)) << field.start
        inputs.append(bits)
    return list(filter(specification.admits, dict.fromkeys(inputs)))


def votes(task: Task, inputs: Sequence[int]) -> dict[int, np.ndarray]:
    """Return, by the number of each gate, how far each failing input points at it, from 0 to 1."""
    sequence = as_one_sequence(task.steps)
    if sequence is None or task.specification.garbage:
        raise Unfit("it cannot be run backwards")
    algebra, wanted = task.specification.listed(inputs)
    forwards = Machine(algebra, dict(zip(task.input_wires, algebra.inputs, strict=True)), algebra.true, TIGHT)
    backwards = Machine(algebra, dict(zip(task.ends, wanted.ends, strict=True)), algebra.true, TIGHT)
    run(backwards, [sequence.inverse()])

    def difference(wire: int) -> Any:
        return as_array(forwards.bit(wire) ^ backwards.bit(wire), len(inputs)).astype(int)

    differences = {wire: difference(wire) for wire in task.checked}
    distance = sum(differences.values())
    is_failing, found = distance > 0, {}
    for move in moves_of(sequence):
        wires, before = move.controls + move.wires, distance
        controls = {*move.controls, *(move.wires[place] for place in move.matrix.controls)}
        forwards.apply(move, algebra.true)
        backwards.apply(move, algebra.true)
        concern = np.zeros(len(inputs))
        for wire in wires:
            if wire not in forwards.clusters and wire not in backwards.clusters:
                old, differences[wire] = differences[wire], difference(wire)
                distance = distance + differences[wire] - old
                weight = _NOT_ITS_TARGET if wire in controls else 1.0
                concern = np.maximum(concern, weight * (old | differences[wire]))
        found[move.gate] = concern / np.maximum(1, np.minimum(before, distance)) ** _SHARPNESS
    if not is_failing.any():
        return {}
    return {gate: vote[is_failing] for gate, vote in found.items() if vote.any()}
