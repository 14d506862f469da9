"""Two ways to tell where reversible gates go wrong, from a few hundred inputs."""

import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from pytest_qomino._boolean.circuits.machine import Machine
from pytest_qomino._boolean.circuits.moves import Move, moves_of
from pytest_qomino._boolean.circuits.running import run
from pytest_qomino._boolean.comparing import TIGHT, Task
from pytest_qomino._boolean.functions.columns import as_array
from pytest_qomino._boolean.specification import Specification
from pytest_qomino._exact.steps import GateSequence

_SHARPNESS = 3
_NOT_ITS_TARGET = 0.7  # The vote for a gate that only reads a wrong wire, as one next to a lost gate does.

Flip = tuple[int, tuple[int, ...]]
"""An X with this number of controls, on these wires. The last is the target."""


def sparse_inputs(specification: Specification, count: int) -> list[int]:
    """Return admitted inputs whose ones lie close together, so that they fire few rounds of a loop."""
    rng, inputs = random.Random(0), []
    longest = max(map(len, specification.fields))
    for _ in range(count):
        place, size, bits = rng.randrange(-1, longest), rng.randint(1, 3), 0
        for field in specification.fields:
            is_near = len(field) > size and rng.random() < 0.8
            start = max(0, place if is_near else rng.randint(-1, len(field)))
            bits |= (rng.getrandbits(size) << start) % (1 << len(field)) << field.start
        inputs.append(bits)
    return list(filter(specification.admits, dict.fromkeys(inputs)))


class Locator:
    """`sequence` does to bits what the circuit of `task` does."""

    def __init__(self, task: Task, sequence: GateSequence, inputs: Sequence[int]) -> None:
        self._task, self._sequence, self._size = task, sequence, len(inputs)
        self._algebra, wanted = task.specification.listed(inputs)
        self._start: dict[int, Any] = dict(zip(task.input_wires, self._algebra.inputs, strict=True))
        self._end: dict[int, Any] = dict(zip(task.ends, wanted.ends, strict=True))
        self.num_wires = 1 + max(*task.checked, *task.ends)

    def meetings(self) -> dict[int, np.ndarray]:
        """Return, by the number of each gate, how far each failing input points at it, from 0 to 1.

        One run goes forwards from the input, and one backwards from the right output. They differ all along.
        But a wrong or missing gate changes only a bit or two, and the gates on either side spread that. So
        the runs come nearest each other at the fault, on inputs that meet it just once.
        """
        if self._task.specification.garbage:
            return {}
        true = self._algebra.true
        forwards, backwards = (Machine(self._algebra, bits, true, TIGHT) for bits in (self._start, self._end))
        run(backwards, [self._sequence.inverse()])

        def difference(wire: int) -> Any:
            return as_array(forwards.bit(wire) ^ backwards.bit(wire), self._size).astype(int)

        differences = {wire: difference(wire) for wire in self._task.checked}
        distance = sum(differences.values())
        is_failing, votes = distance > 0, {}
        for move in moves_of(self._sequence):
            controls = {*move.controls, *(move.wires[place] for place in move.matrix.controls)}
            forwards.apply(move, true)
            backwards.apply(move, true)
            before, concern = distance, np.zeros(self._size)
            for wire in move.controls + move.wires:
                if wire not in forwards.clusters and wire not in backwards.clusters:
                    old, differences[wire] = differences[wire], difference(wire)
                    distance = distance + differences[wire] - old
                    weight = _NOT_ITS_TARGET if wire in controls else 1.0
                    concern = np.maximum(concern, weight * (old | differences[wire]))
            if concern.any():
                votes[move.gate] = (concern / np.maximum(1, np.minimum(before, distance)) ** _SHARPNESS)[
                    is_failing
                ]
        return votes

    def flips(self) -> list[Flip] | None:
        """Return the gates, if each is an X with any number of controls."""
        flips = [flip for move in moves_of(self._sequence) if (flip := _as_flip(move))]
        return flips if len(flips) == len(self._sequence.gates) else None

    def wrong_bits(self, flips: Sequence[Flip]) -> int:
        """Count the bits that these gates leave wrong, on all the inputs."""
        bits: list[Any] = [0] * self.num_wires
        for wire, column in self._start.items():
            bits[wire] = column
        for num_controls, wires in flips:
            if num_controls == 1:
                bits[wires[1]] ^= bits[wires[0]]
            elif num_controls == 2:
                bits[wires[2]] ^= bits[wires[0]] & bits[wires[1]]
            else:
                bits[wires[-1]] ^= self._algebra.all_of(bits[wire] for wire in wires[:-1])
        return sum([(bits[wire] ^ self._end.get(wire, 0)).bit_count() for wire in self._task.checked])


def _as_flip(move: Move) -> Flip | None:
    permutation = move.matrix.permutation
    if permutation is None or len(permutation.outputs) != 1:
        return None
    ((target, products),) = permutation.outputs
    others = tuple(place for place in range(len(move.wires)) if place != target)
    if set(products) != {(target,), others}:
        return None
    controls = [*move.controls, *(move.wires[place] for place in reversed(others))]
    return len(controls), (*controls, move.wires[target])
