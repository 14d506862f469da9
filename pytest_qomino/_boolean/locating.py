"""Two ways to tell where reversible gates go wrong, from a few hundred inputs."""

import itertools
import random
from collections.abc import Iterator, Sequence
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
_REACH = 3
_MAX_STEPS = 8_000_000  # Gates, in all the circuits that are tried.
_ONE = -1  # A wire that is always 1, for a control that is not there.

Flip = tuple[int, int, int]
"""An X, a CX or a Toffoli: two controls and the target."""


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
        self._steps_left = _MAX_STEPS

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

    def gains(self, lines: Sequence[Sequence[int]]) -> list[float]:
        """Return for each line, given by its gates' numbers, what share of the wrong bits one change mends.

        The lines are taken in order, for as long as the budget lasts.
        """
        flips = [flip for move in moves_of(self._sequence) if (flip := _as_flip(move))]
        if len(flips) != len(self._sequence.gates) or not (base := self._wrong_bits(flips)):
            return [0.0] * len(lines)
        gains, width = [], max(map(len, self._task.specification.fields))
        for line in lines:
            least = base
            for changes in _changes(flips, line, max(self._task.checked) + 1, width):
                if least == 0 or self._steps_left < 0:
                    break
                changed = list(flips)
                for number, new in zip(reversed(line), reversed(changes), strict=True):
                    changed[number : number + 1] = new
                least = min(least, self._wrong_bits(changed))
            gains.append(1 - least / base)
        return gains

    def _wrong_bits(self, flips: Sequence[Flip]) -> int:
        self._steps_left -= len(flips) + len(self._end)
        bits: list[Any] = [0] * (1 + max(*self._task.checked, *self._task.ends)) + [self._algebra.true]
        for wire, column in self._start.items():
            bits[wire] = column
        for first, second, target in flips:
            bits[target] ^= bits[first] & bits[second]
        return sum((bits[wire] ^ self._end.get(wire, 0)).bit_count() for wire in self._task.checked)


def _as_flip(move: Move) -> Flip | None:
    permutation = move.matrix.permutation
    if permutation is None or move.controls or len(permutation.outputs) != 1 or len(move.wires) > 3:
        return None
    ((target, products),) = permutation.outputs
    others = tuple(place for place in range(len(move.wires)) if place != target)
    if set(products) != {(target,), others}:
        return None
    return _flip([move.wires[place] for place in (*others, target)])


def _flip(wires: Sequence[int]) -> Flip:
    *_, first, second, target = (_ONE, _ONE, *wires)
    return first, second, target


def _changes(
    flips: Sequence[Flip], line: Sequence[int], num_wires: int, width: int
) -> Iterator[list[list[Flip]]]:
    """Yield what could stand for each of a line's gates: with other operands, or beside a gate that was lost.

    Operands are taken from the gates around each one, so they move along with a loop; or from a register
    of this `width` on either side.
    """
    own = [flips[number] for number in line]
    operands = [column for column in zip(*own, strict=True) if _ONE not in column]

    def around(offsets: Sequence[int]) -> list[tuple[int, ...]]:
        columns = []
        for offset, place in itertools.product(offsets, range(3)):
            columns.append(tuple(flips[(number + offset) % len(flips)][place] for number in line))
        middle = len(line) // 2  # The ends of a loop have other neighbours.
        return list({column[middle]: column for column in columns[::-1] if column[middle] != _ONE}.values())

    def gates(columns: Sequence[Sequence[int]]) -> list[list[Flip]]:
        rows = zip(*columns, strict=True)
        return [
            [_flip(row)] if len(set(row)) == len(row) and 0 <= min(row) <= max(row) < num_wires else []
            for row in rows
        ]

    yield [[] for _ in line]
    yield from map(gates, itertools.islice(itertools.permutations(operands), 1, None))
    near = around(sorted(range(-_REACH, _REACH + 1), key=abs))
    for place, column in enumerate(operands):
        shifted = [tuple(wire + step for wire in column) for step in (1, -1, width, -width)]
        other_rounds = (column[1:] + column[-1:], column[:1] + column[:-1])
        for other in dict.fromkeys([*near, *shifted, *other_rounds]):
            if other != column:
                yield gates([*operands[:place], other, *operands[place + 1 :]])
    beside = around([0, 1, -1])
    for size in (2, 3, 1):
        for controls in itertools.combinations(beside, size - 1):
            for target in (column for column in beside if column not in controls):
                added = gates([*controls, target])
                yield [[old, *new] for old, new in zip(own, added, strict=True)]
                yield [[*new, old] for old, new in zip(own, added, strict=True)]
