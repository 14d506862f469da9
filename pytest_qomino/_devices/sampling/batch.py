"""The statevectors of many shots. Shots that have had the same history share a row."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_CACHED_WIDTH = 10


@dataclass
class Shots:
    """What is classical about the shots of one run; the last axis is the shot.

    Attributes:
        levels: For each qubit, its value while it is not live.
        clock: The hazard that each shot has left until its next hit.
        request: The request that each shot belongs to.
        rotations: For each request, the gate before each qubit's final measurement, where it has one.
    """

    random: np.random.Generator
    levels: np.ndarray
    clbits: np.ndarray
    clock: np.ndarray
    request: np.ndarray
    rotations: Sequence[dict[int, np.ndarray]]


@dataclass
class States:
    """Shot `ids[i]` is in the state `state[rows[i]]`, which need not have norm 1."""

    ids: np.ndarray
    rows: np.ndarray
    state: np.ndarray

    def regroup(self, labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Renumber `rows` so that shots share one only if their labels, below `count`, agree.

        Return each new row's old one, and its label. The caller makes the new states.
        """
        keys, size = self.rows * count + labels, len(self.state) * count
        if size > 16 * len(keys) + 4096:
            found, self.rows = np.unique(keys, return_inverse=True)
        else:
            numbers = np.zeros(size, np.intp)
            numbers[keys] = 1
            found = numbers.nonzero()[0]
            numbers[found] = np.arange(len(found))
            self.rows = numbers[keys]
        return np.divmod(found, count)

    def part(self, chosen: np.ndarray) -> "States":
        """Return the batch of the chosen shots."""
        part = States(self.ids[chosen], self.rows[chosen], self.state)
        part.state = self.state[part.regroup(np.zeros_like(part.rows), 1)[0]]
        return part

    def absorb(self, parts: Sequence["States"]) -> None:
        """Become the union of `parts`."""
        starts = np.cumsum([0, *(len(part.state) for part in parts)])
        self.ids = np.concatenate([part.ids for part in parts])
        self.rows = np.concatenate([part.rows + start for part, start in zip(parts, starts, strict=False)])
        self.state = np.concatenate([part.state for part in parts])

    def arrange(self, old: tuple[int, ...], new: tuple[int, ...], levels: np.ndarray | None) -> None:
        """Go from one list of live qubits, lowest bit first, to another.

        Those that wake do so at their `levels`, or at 0 if that is None.
        """
        if woken := tuple(qubit for qubit in new if qubit not in old):
            state, values = self.state, np.zeros(1, np.intp)
            if levels is not None:
                labels = (1 << np.arange(len(woken))) @ levels[np.array(woken)[:, None], self.ids]
                parents, values = self.regroup(labels, 1 << len(woken))
                state = state[parents]
            wider = np.zeros((len(state), 1 << len(woken), state.shape[1]), state.dtype)
            wider[np.arange(len(state)), values] = state
            self.state, old = wider.reshape(len(state), -1), old + woken
        if old != new:
            self.state = self.state.take(_sources(tuple(map(old.index, new))), axis=1, mode="clip")


def _sources(bits: tuple[int, ...]) -> np.ndarray:
    """Return for each index the one whose bit `bits[i]` is its bit i."""
    if len(bits) <= _CACHED_WIDTH:
        return _few_sources(bits)
    return (_sources(bits[_CACHED_WIDTH:])[:, None] + _few_sources(bits[:_CACHED_WIDTH])).ravel()


@functools.lru_cache(maxsize=2048)
def _few_sources(bits: tuple[int, ...]) -> np.ndarray:
    return (1 << np.array(bits)) @ _bit_table(len(bits))


@functools.cache
def _bit_table(width: int) -> np.ndarray:
    return np.arange(1 << width) >> np.arange(width)[:, None] & 1
