"""Which waits of a Clifford circuit Stim draws exactly, though their decay is no Pauli error.

A qubit's *level* is its 0 or 1, and only a 1 can fall. There are two cases in which a shot can do with a
classical bit for the level:

- The level is *settled*: it is fixed, or the circuit's measurements tell it. To measure it changes nothing.
- No measurement tells anything about it. Then a coin may stand for it. Waits whose levels tell each other,
  as in a GHZ state, form a *group* with one coin. A fall in the group destroys the coherence between its two
  levels. Otherwise that shrinks to 2 c / (p + q), where c is the product of each wait's exp(-t / T2), and p
  and q are the chances that nothing falls, for each side of the coin.

Other waits are twirled, if they are short enough.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import stim

from pytest_qomino._devices.sampling.operations import Operation

MAX_TWIRLED_WAIT = 0.1  # The twirled decay in one group, and in one qubit between two measurements of it.
_SHOTS_TO_TELL = 128  # Beyond one for each bit that is compared. Unlike bits agree once in 2^128 times.


@dataclass(eq=False, kw_only=True)
class Wait(Operation):
    """A wait of one qubit, whose level is Stim's X, Y or Z, by `axis`, or minus that if `is_inverted`."""

    decay: float
    coherence: float
    axis: int
    is_inverted: bool

    @property
    def measurement(self) -> stim.CircuitInstruction:
        """The instruction that measures its level."""
        target = stim.target_inv(self.qubits[0]) if self.is_inverted else self.qubits[0]
        return stim.CircuitInstruction(f"M{'XYZ'[self.axis]}", [target])


class Segment(NamedTuple):
    """A stretch of the circuit without its noise, and the wait that follows, unless it is the last."""

    circuit: stim.Circuit
    wait: Wait | None


class ExactWaits(NamedTuple):
    """The waits that are not twirled. Each group is in the order of time."""

    settled: Sequence[Wait] = ()
    groups: Sequence[Sequence[Wait]] = ()


class Reference(NamedTuple):
    """A run without noise: its last state, the `record` of its measurements, and the `levels` in waits."""

    state: stim.TableauSimulator
    record: list[bool]
    levels: dict[Wait, bool]


class _Variation(NamedTuple):
    """How bits vary over some shots without noise. Each is an integer, with a binary digit for each shot.

    `read` spans what is measured. `glimpsed` adds all that a measurement along a slanted axis depends on.
    """

    levels: dict[Wait, int]
    read: list[int]
    glimpsed: list[int]


class NoiselessCircuit:
    """A circuit in segments, each of which ends in a wait."""

    def __init__(self, segments: Sequence[Segment], num_qubits: int) -> None:
        self._segments, self._num_qubits = segments, num_qubits
        self.waits = [segment.wait for segment in segments if segment.wait is not None]

    def reference(self, measured: Collection[Wait]) -> Reference:
        """Run it, and measure the level in some waits."""
        state = stim.TableauSimulator(seed=0)
        state.set_num_qubits(self._num_qubits)
        sources: list[Wait | None] = []  # Of each entry in Stim's record.
        for circuit, wait in self._segments:
            state.do_circuit(circuit)
            sources += [None] * circuit.num_measurements
            if wait is not None and wait in measured:
                state.do(wait.measurement)
                sources.append(wait)
        results = list(zip(sources, state.current_measurement_record(), strict=True))
        return Reference(
            state,
            record=[bit for wait, bit in results if wait is None],
            levels={wait: bit for wait, bit in results if wait is not None},
        )

    def exact_waits(self, axes: Mapping[int, int | None]) -> ExactWaits | None:
        """Sort the waits, if it ends by measuring qubits along `axes`. None if a long one fits no case."""
        if not self.waits:
            return ExactWaits()
        at_first = self._sorted(self.waits, self._variation((), axes))
        exact = set(at_first.settled).union(*filter(_is_long, at_first.groups))
        while True:  # To measure one level may unsettle another, or split its group.
            found = self._sorted(exact, self._variation(exact, axes))
            short = [wait for group in found.groups if not _is_long(group) for wait in group]
            if not short:
                return found if self._are_untold(found, axes) else None
            exact.difference_update(short)

    def _sorted(self, waits: Iterable[Wait], variation: _Variation) -> ExactWaits:
        chosen, settled, groups = set(waits), [], defaultdict(list)
        for wait, level in variation.levels.items():
            if wait not in chosen:
                continue
            if _reduced(level, variation.read):
                groups[level].append(wait)
            else:
                settled.append(wait)
        return ExactWaits(settled, list(groups.values()))

    def _are_untold(self, found: ExactWaits, axes: Mapping[int, int | None]) -> bool:
        """Tell whether measurements say nothing of any group's level, or of any sum of those levels.

        To measure one group's level may hide another's. So that is done only if there is no other.
        """
        measured = set(found.settled)
        if len(found.groups) == 1:
            measured.update(found.groups[0])
        variation = self._variation(measured, axes)
        return all(_extend(variation.glimpsed, variation.levels[group[0]]) for group in found.groups)

    def _variation(self, measured: Collection[Wait], axes: Mapping[int, int | None]) -> _Variation:
        num_bits = 2 * len(axes) + sum(1 + segment.circuit.num_measurements for segment in self._segments)
        flips = stim.FlipSimulator(batch_size=_SHOTS_TO_TELL + num_bits, num_qubits=self._num_qubits, seed=0)
        levels = {}
        read: list[int] = []
        for circuit, wait in self._segments:
            start = flips.num_measurements
            flips.do(circuit)
            for index in range(start, flips.num_measurements):
                _extend(read, _number(flips.get_measurement_flips(record_index=index, bit_packed=True)))
            if wait is not None:
                levels[wait] = _number(flips_along(flips)[wait.axis, wait.qubits[0]])
                if wait in measured:
                    flips.do(wait.measurement)
        final = flips_along(flips)
        for qubit, axis in axes.items():
            if axis is not None:
                _extend(read, _number(final[axis, qubit]))
        glimpsed = list(read)
        for qubit in (qubit for qubit, axis in axes.items() if axis is None):
            for along in final[:, qubit]:
                _extend(glimpsed, _number(along))
        return _Variation(levels, read, glimpsed)


class Coin:
    """The level of one group in each shot of a batch, and what its waits have done so far."""

    def __init__(self, group: Sequence[Wait], shots: int, random: np.random.Generator) -> None:
        self.last = group[-1]
        self._random = random
        self._side = random.random(shots) < 0.5
        self._has_fallen = np.zeros(shots, bool)
        self._survival = np.ones((2, shots))  # The chance that nothing falls, for each side of the coin.
        self._coherence = 1.0

    def falls(self, wait: Wait, levels: np.ndarray) -> np.ndarray:
        """Return the shots in which the qubit falls. `levels` count only relative to the group's others."""
        self._survival *= 1 - wait.decay * np.array([levels, ~levels])
        self._coherence *= wait.coherence
        falls = (levels ^ self._side) & (self._random.random(len(levels)) < wait.decay)
        self._has_fallen |= falls
        return falls

    def phase_flips(self) -> np.ndarray:
        """Return the shots that get a Z error, once the group's last wait is over."""
        survival = np.maximum(self._survival.mean(axis=0), np.finfo(float).tiny)
        left = np.where(self._has_fallen, 0.0, self._coherence / survival)
        return self._random.random(len(left)) < (1 - left) / 2


def flips_along(flips: stim.FlipSimulator) -> np.ndarray:
    """Return which shots would read otherwise than the reference, by axis and by qubit, as packed bits."""
    xs, zs, *_ = flips.to_numpy(output_xs=True, output_zs=True, bit_packed=True)
    return np.array([zs, xs ^ zs, xs])


def _is_long(group: Sequence[Wait]) -> bool:
    return sum(wait.decay for wait in group) > MAX_TWIRLED_WAIT


def _number(packed: np.ndarray) -> int:
    return int.from_bytes(packed.tobytes())


def _reduced(bits: int, basis: Sequence[int]) -> int:
    """Return what is left of `bits` after taking out every sum, modulo 2, of those in `basis`."""
    for other in basis:
        bits = min(bits, bits ^ other)
    return bits


def _extend(basis: list[int], bits: int) -> bool:
    """Add `bits` to `basis`, unless it is a sum of those there. Tell whether it was added."""
    if rest := _reduced(bits, basis):
        basis.append(rest)
    return bool(rest)
