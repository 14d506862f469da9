"""The exact probabilities of a circuit's outcomes."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pytest_qomino._core.bits import scattered
from pytest_qomino._core.errors import LimitError, OverBudget, Unfit
from pytest_qomino._core.limits import MAX_OUTCOMES, MAX_SEARCH_STEPS
from pytest_qomino._core.progress import progress
from pytest_qomino._exact.chances import Chances, as_outcomes
from pytest_qomino._exact.mixture import Branch
from pytest_qomino._exact.past import clbit_wire
from pytest_qomino._exact.simulator import NEGLIGIBLE, Simulator

_LISTED_CHANCE = 0.01  # Once there is a rival, only outcomes this likely are worth looking for.
_QUIET_STEPS = 256  # A short search is one of many, and whoever runs them tells how far they are.
_NUM_RIVALS = 4  # Of each statevector.


@dataclass(frozen=True)
class Readout:
    """Where the bits of an outcome come from, by place (0 is the rightmost): a wire, or a clbit."""

    wires: dict[int, int]
    clbits: dict[int, int]

    @property
    def width(self) -> int:
        return len(self.wires) + len(self.clbits)

    @property
    def all_wires(self) -> list[int]:
        """The wire of each place in turn, with a `clbit_wire` for a clbit."""
        wires = self.wires | {place: clbit_wire(clbit) for place, clbit in self.clbits.items()}
        return [wires[place] for place in range(self.width)]

    @classmethod
    def of_wires(cls, wires: Sequence[int]) -> "Readout":
        """Return the readout of these wires alone, the first rightmost."""
        return cls(dict(enumerate(wires)), {})

    def from_clbits(self, clbits: int) -> int:
        """Return the part of an outcome that these clbits, as one number, give."""
        return sum((clbits >> clbit & 1) << place for place, clbit in self.clbits.items())

    def from_wires(self, bits: int) -> int:
        """Return the part of an outcome that the wires give; bit i of `bits` is the i-th of them."""
        return scattered(bits, self.wires)


def probabilities(
    branches: Sequence[Branch],
    readout: Readout,
    named: Collection[int],
    smallest_rival: float | None,
    max_steps: float,
) -> Chances:
    """Return the probabilities of the `named` outcomes, and of some others.

    With `smallest_rival`, another outcome that is at least that likely is among them if there is one: the
    strongest, unless there are too many to list. Without amplitudes, that is a search of up to `max_steps`.
    """
    groups = defaultdict(list)
    for branch in branches:
        groups[readout.from_clbits(branch.memory.clbits)].append(branch.state)
    has_amplitudes = all(states[0].has_amplitudes for states in groups.values())
    outcomes = as_outcomes(named, readout.width)
    clbit_places = readout.from_clbits(-1)
    chances = np.zeros(len(outcomes))
    rivals: dict[int, float] = {}
    for base, states in groups.items():
        is_own = outcomes & clbit_places == base
        if has_amplitudes:
            chances[is_own], others = _from_statevectors(states, readout, outcomes[is_own])
        else:
            wanted = (outcomes[is_own] ^ base).tolist()
            others = _search(states, readout, wanted, smallest_rival, max_steps)
            chances[is_own] = [others.pop(bits, 0.0) for bits in wanted]
        rivals |= {base | bits: chance for bits, chance in others.items()}
    return Chances(
        np.concatenate([outcomes, as_outcomes(rivals, readout.width)]),
        np.concatenate([chances, list(rivals.values())]),
        has_the_likeliest=has_amplitudes,
    )


def every_probability(branches: Sequence[Branch], readout: Readout, max_steps: float) -> Chances:
    """Return the probability of every outcome that can come."""
    found: dict[int, float] = defaultdict(float)
    wires = list(readout.wires.values())
    for state, memory, _ in branches:
        base = readout.from_clbits(memory.clbits)
        for bits, chance in _possible(state, wires, max_steps):
            found[base | readout.from_wires(bits)] += chance
        if len(found) > MAX_OUTCOMES:
            raise LimitError(
                f"It has over {MAX_OUTCOMES:,} outcomes. Compare fewer qubits, with qubits=[...]."
            )
    return Chances.from_dict(dict(sorted(found.items())))


def _possible(state: Simulator, wires: Sequence[int], max_steps: float) -> Iterator[tuple[int, float]]:
    if state.has_amplitudes:
        table = _table(state, wires)
        indices = np.flatnonzero(table > NEGLIGIBLE)[: MAX_OUTCOMES + 1]
        yield from zip(indices.tolist(), table[indices].tolist(), strict=True)
        return
    stack = [(0, 0, state)]
    for _ in _search_steps(max_steps):
        if not stack:
            return
        depth, bits, part = stack.pop()
        if depth == len(wires):
            yield bits, part.weight()
            continue
        halves = ((bit, part.measured(wires[depth], bit)) for bit in (0, 1))
        stack += [
            (depth + 1, bits | bit << depth, half) for bit, half in halves if half.weight() > NEGLIGIBLE
        ]


def _search_steps(max_steps: float) -> Iterator[int]:
    """Count the steps of a search, and raise once they are spent."""
    for step in range(MAX_SEARCH_STEPS):
        if step > max_steps:
            raise OverBudget("listing its outcomes takes too long")
        if step >= _QUIET_STEPS:
            progress(step, MAX_SEARCH_STEPS, "steps that a search for outcomes may take")
        yield step
    raise Unfit(f"listing its outcomes takes over {MAX_SEARCH_STEPS:,} steps")


def _table(state: Simulator, wires: Sequence[int]) -> np.ndarray:
    """Return the probability of each value of `wires`."""
    parts = np.ascontiguousarray(state.rows(wires)).view(float)
    table: np.ndarray = np.einsum("ij,ij->i", parts, parts)
    return table


def _from_statevectors(
    states: list[Simulator], readout: Readout, wanted: np.ndarray
) -> tuple[np.ndarray, dict[int, float]]:
    """Return the probabilities of the `wanted` outcomes; and the likeliest others, without their clbits."""
    wires = list(readout.wires.values())
    table = _table(states[0], wires)
    for state in states[1:]:
        table += _table(state, wires)
    if list(readout.wires) == list(range(len(wires))):
        indices = wanted & len(table) - 1
    else:
        indices = sum((wanted >> place & 1) << index for index, place in enumerate(readout.wires))
    indices = np.asarray(indices, dtype=np.intp)
    chances, rivals = table[indices], {}
    table[indices] = -1
    for _ in range(min(_NUM_RIVALS, len(table) - len(indices))):
        index = int(table.argmax())
        rivals[readout.from_wires(index)] = float(table[index])
        table[index] = -1
    return chances, rivals


def _search(
    states: list[Simulator], readout: Readout, wanted: list[int], smallest: float | None, max_steps: float
) -> dict[int, float]:
    """Fix the wires' bits one by one, and leave each prefix that is neither named nor likely."""
    order = list(readout.wires.items())
    masks = list(itertools.accumulate((1 << place for place in readout.wires), initial=0))
    prefixes = {(depth, outcome & mask) for outcome in wanted for depth, mask in enumerate(masks)}
    found: dict[int, float] = {}
    stack = [(1.0, 0, 0, states)]
    for _ in _search_steps(max_steps):
        if not stack:
            break
        weight, depth, bits, parts = stack.pop()
        if (depth, bits) not in prefixes and depth and (smallest is None or weight < smallest):
            continue
        if depth == len(order):
            found[bits] = sum(part.weight() for part in parts)
            if (depth, bits) not in prefixes and smallest is not None:
                smallest = max(smallest, _LISTED_CHANCE)
            continue
        place, wire = order[depth]
        halves = [(bit, [part.measured(wire, bit) for part in parts]) for bit in (0, 1)]
        children = [
            (sum(p.weight() for p in own), depth + 1, bits | bit << place, own) for bit, own in halves
        ]
        stack += sorted(child for child in children if child[0])  # The likelier comes first.
    return found
