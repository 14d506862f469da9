"""Gates on a few qubits as one matrix, and the noise that strikes among them.

Depolarising noise and dephasing are Pauli errors. Decay by a chance d is a *jump* to 0, with chance d times
the qubit's population of 1; if there is none, the amplitude of 1 shrinks by sqrt(1 - d). That shrinking is
part of the matrix. A shot is *hit* where it draws a Pauli error, or draws the chance d. Where that happens
does not depend on the state, and only at a hit is the state looked at. So the channel is followed exactly.
"""

import functools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from pytest_qomino._devices.noise.stated_errors import InstructionNoise
from pytest_qomino._devices.sampling.operations import NoisyGate

_DEPOLARISING, _DEPHASING, _DECAY = range(3)
_IDENTITY, _QUIET = np.eye(2), InstructionNoise(0.0, (0.0,), (1.0,))
_ROWS_IN_ONE_THREAD = 256  # OpenBLAS starts threads for a larger product, which costs more than it saves.


class Fused:
    """`gates` on `qubits`, which are the lowest bits of the states that it is applied to."""

    def __init__(self, gates: Sequence[NoisyGate], qubits: Sequence[int]) -> None:
        size, bit_of = 1 << len(qubits), {qubit: 1 << place for place, qubit in enumerate(qubits)}
        entries, spreads, events, damping = np.zeros((len(gates), 17), np.complex64), [], [], [[1.0] * size]
        for number, (matrix, on, channel) in enumerate(_without_quiet(gates)):
            bits = (bit_of[on[0]], bit_of[on[1]] if len(on) > 1 else 0)
            entries[number, : matrix.size] = matrix.ravel()
            spreads.append(_spread(size, *bits))
            events += [(number, *event) for event in _events(channel, *bits)]
            damping.append(_damping(size, channel.decay, bits))
        shrinks = np.array(damping, np.float32)
        matrices = entries.take(np.array(spreads) + 17 * np.arange(len(spreads))[:, None, None])
        # Each gate's product with all before it, up to its own shrinking; and that product's inverse.
        self._forward = matrices * shrinks[:-1, None]
        self._back = np.multiply(matrices.conj().mT, 1 / shrinks[:-1, :, None], order="C")
        for later in range(1, len(spreads)):
            self._forward[later] = self._forward[later].dot(self._forward[later - 1])
            self._back[later] = self._back[later - 1].dot(self._back[later])
        self._matrix = shrinks[-1, :, None] * self._forward[-1]
        both = np.stack([self._matrix.T, 1j * self._matrix.T], axis=1)
        self._real = np.ascontiguousarray(both).view(np.float32).reshape(2 * size, 2 * size)
        table = np.array(events).reshape(-1, 6)
        self._gate, self._kind, self._first, self._second = table[:, :4].astype(np.intp).T
        self._hazards, self._kept = table[:, 4].cumsum(), table[:, 5]
        self.hazard = float(self._hazards[-1]) if events else 0.0

    def clean(self, states: np.ndarray, out: np.ndarray) -> None:
        """Write into `out` what becomes of states that are not hit. In real numbers that is twice as fast."""
        size = len(self._real)
        shape = (-1, min(_ROWS_IN_ONE_THREAD, 2 * states.shape[1] // size), size)
        np.matmul(states.view(np.float32).reshape(shape), self._real, out=out.view(np.float32).reshape(shape))

    def noisy(
        self, states: np.ndarray, clock: np.ndarray, random: np.random.Generator, out: np.ndarray
    ) -> None:
        """Do the same for states whose `clock` runs out here, and advance that to a hit past the end."""
        size = len(self._matrix)
        states = states.reshape(len(states), -1, size)
        hit, changes = np.arange(len(states)), None
        while len(hit):
            events = self._hazards.searchsorted(clock[hit], side="right")
            gates = self._gate[events]
            there = self._forward[gates] if changes is None else self._forward[gates] @ changes[hit]
            changed = self._back[gates] @ self._struck(there, events, states, hit, random)
            if changes is None:
                changes = changed
            else:
                changes[hit] = changed
            clock[hit] = later = self._hazards[events] + random.standard_exponential(len(hit))
            hit = hit[later < self.hazard]
        times(states, self._matrix @ changes, out.reshape(states.shape))

    def _struck(
        self, there: np.ndarray, events: np.ndarray, states: np.ndarray, rows: np.ndarray,
        random: np.random.Generator,
    ) -> np.ndarray:  # fmt: skip
        """Return `there`, the matrices that take `states[rows]` to these events, with the events applied."""
        kind, first, second = self._kind[events], self._first[events], self._second[events]
        draws, index = random.random(len(events)), np.arange(there.shape[1])
        letters = np.where(kind == _DEPOLARISING, 1 + (draws * np.where(second, 15, 3)).astype(np.intp), 2)
        flips = (letters & 1) * first + (letters >> 2 & 1) * second
        factors = _SIGNS[(letters >> 1 & 1) * first + (letters >> 3) * second, : len(index)]
        if len(decays := (kind == _DECAY).nonzero()[0]):
            reached = times(states[rows[decays]], there[decays]).view(np.float32)
            squares = np.einsum("rij,rij->rj", reached, reached)
            populations = squares[:, ::2] + squares[:, 1::2]
            # The gate's other qubit, if it comes first, has shrunk by now.
            populations = populations * np.where(
                index & second[decays, None], self._kept[events[decays], None], 1
            )
            is_one = index & first[decays, None] > 0
            total, one = populations.sum(axis=1), (populations * is_one).sum(axis=1)
            jumps = draws[decays] * total < one
            flips[decays] = first[decays] * jumps
            factors[decays] = ~(is_one & jumps[:, None]) / np.sqrt(np.where(jumps, one, total))[:, None]
        return there[np.arange(len(events))[:, None], index ^ flips[:, None]] * factors[:, :, None]


def hazard_of(gates: Sequence[NoisyGate]) -> float:
    """Return minus the logarithm of the chance that a shot passes `gates` without a hit."""
    return sum([_hazard(gate.channel) for gate in gates])


def _without_quiet(gates: Sequence[NoisyGate]) -> Iterator[NoisyGate]:
    """Fold each one-qubit gate that has no noise, such as RZ, into the next gate on its qubit."""
    owed: dict[int, np.ndarray] = {}
    for gate in gates:
        matrix, qubits, channel = gate
        if len(qubits) == 1:
            matrix = matrix.dot(owed.pop(qubits[0])) if qubits[0] in owed else matrix
            if not _hazard(channel):
                owed[qubits[0]] = matrix
                continue
        elif qubits[0] in owed or qubits[1] in owed:
            first, second = (owed.pop(qubit, _IDENTITY) for qubit in qubits)
            matrix = matrix.dot((second[:, None, :, None] * first[:, None]).reshape(4, 4))
        yield NoisyGate(matrix, qubits, channel)
    yield from (NoisyGate(matrix, (qubit,), _QUIET) for qubit, matrix in owed.items())


def times(states: np.ndarray, matrices: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Return each state, as rows of amplitudes, with its own matrix applied."""
    shape = (len(states), -1, min(_ROWS_IN_ONE_THREAD // 4, states.shape[1]), states.shape[2])
    out = np.empty_like(states) if out is None else out
    np.matmul(states.reshape(shape), matrices.transpose(0, 2, 1)[:, None], out=out.reshape(shape))
    return out


_SIGNS = np.where(np.bitwise_count(np.arange(16) & np.arange(16)[:, None]) & 1, -1, 1).astype(np.float32)


@functools.lru_cache(maxsize=8192)
def _hazard(channel: InstructionNoise) -> float:
    return sum(event[3] for event in _events(channel, 1, 2))


@functools.lru_cache(maxsize=8192)
def _events(channel: InstructionNoise, first: int, second: int) -> list[tuple[int, int, int, float, float]]:
    """Return for each way to be hit: its kind, two bits, its hazard, and what is left of the second's 1."""
    events = [(_DEPOLARISING, first, second, channel.pauli, 1.0)]
    for bit, other, lost, kept in zip(
        (first, second), (0, first), channel.decay, channel.coherence, strict=False
    ):
        events.append((_DEPHASING, bit, 0, (1 - kept / math.sqrt(1 - lost)) / 2, 1.0))
        events.append((_DECAY, bit, other, lost, 1 - channel.decay[0]))
    return [(kind, a, b, -math.log(max(1 - p, 1e-15)), left) for kind, a, b, p, left in events if p > 1e-15]


@functools.lru_cache(maxsize=8192)
def _damping(size: int, decay: tuple[float, ...], bits: tuple[int, int]) -> list[float]:
    return [
        math.sqrt(math.prod(1 - lost for lost, bit in zip(decay, bits, strict=False) if index & bit))
        for index in range(size)
    ]


@functools.cache
def _spread(size: int, first: int, second: int) -> np.ndarray:
    """Return where each entry of the wide matrix lies in the gate's own, flattened. 16 stands for a zero."""
    index = np.arange(size)
    own, others = (index & first > 0) + 2 * (index & second > 0), index & ~(first | second)
    return np.where(others[:, None] == others, own[:, None] * (4 if second else 2) + own, 16)
