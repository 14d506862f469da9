"""Prove that a circuit does not conserve an observable of Z's, by a basis input that leaves its value.

The inputs have few particles, or few holes. A circuit that is nearly right keeps such a state among few basis
states, however wide and deep it is. The smallest amplitudes are dropped, and count against the bound.
"""

import heapq
from collections.abc import Iterator, Sequence

import numpy as np

from pytest_qomino._exact.clifford.notation import letters_of
from pytest_qomino._exact.sparse import SparseGate
from pytest_qomino._exact.steps import Gate
from pytest_qomino._hamiltonians.placement import Placement
from pytest_qomino._hamiltonians.sums import PauliSum, moved, two_norm

_MAX_AMPLITUDES = 8192
_CUTOFF = 1e-12
_HOPELESS = 0.9  # Dropped, of a state of the norm 1.
_NUM_VALUED = 2000  # To leave out the smaller amplitudes only lowers the bound.
_AMPLITUDE_COST = 0.5  # Microseconds, for each gate.


class _FewAmplitudes:
    """A state by its bitstrings, in which wire w is bit w. It is within `dropped` of the true one."""

    def __init__(self, bits: int) -> None:
        self.amplitudes = {bits: 1 + 0j}
        self.dropped = self.work = 0.0

    def through(self, gate: Gate) -> None:
        made = SparseGate(gate).applied_to(self.amplitudes)
        self.work += _AMPLITUDE_COST * (gate.matrix.size + len(self.amplitudes) + len(made))
        small = [bits for bits, amplitude in made.items() if abs(amplitude) < _CUTOFF]
        if len(made) - len(small) > _MAX_AMPLITUDES:
            small = sorted(made, key=lambda bits: abs(made[bits]))[: len(made) - _MAX_AMPLITUDES // 2]
        self.dropped += two_norm([made.pop(bits) for bits in small])
        self.amplitudes = made


def least_change(
    gates: Sequence[Gate], terms: PauliSum, placement: Placement, enough: float, max_work: float
) -> float:
    """Return a lower bound on the norm of U O - O U, where all wires take any input. `terms` is on places.

    The inverse of U has the same norm, and may spread a particle far less. The gates have no `controls`.
    """
    inverse = [Gate(gate.matrix.conj().T, gate.wires) for gate in reversed(gates)]
    directions = [(gates, placement.starts, placement.ends), (inverse, placement.ends, placement.starts)]
    inputs = list(_inputs(placement.num_inputs))
    for ones in inputs:
        for sequence, starts, ends in directions:
            bits = sum(1 << starts[place] for place in ones)
            state = _FewAmplitudes(bits)
            for gate in sequence:
                state.through(gate)
                if state.dropped > _HOPELESS or state.work > max_work / len(inputs):
                    break
            else:
                (value,) = _values(moved(terms, starts), [bits])
                if (low := _distance_from(value, moved(terms, ends), state)) > enough:
                    return low
    return 0.0


def _inputs(num_places: int) -> Iterator[list[int]]:
    """Yield the places that are 1: none, one, all and all but one."""
    middle = num_places // 2
    yield []
    yield [middle]
    yield list(range(num_places))
    yield [place for place in range(num_places) if place != middle]


def _values(terms: PauliSum, bitstrings: Sequence[int]) -> np.ndarray:
    values = np.zeros(len(bitstrings))
    for pauli, coefficient in terms.items():
        mask = sum(1 << wire for wire in letters_of(pauli))
        values += [-coefficient if (bits & mask).bit_count() % 2 else coefficient for bits in bitstrings]
    return values


def _distance_from(value: float, terms: PauliSum, state: _FewAmplitudes) -> float:
    """Bound the norm of (O - `value`) on the true state: a gap, times the norm of all that is so far off."""
    amplitudes = state.amplitudes
    largest = heapq.nlargest(_NUM_VALUED, amplitudes, key=lambda bits: abs(amplitudes[bits]))
    gaps = np.abs(_values(terms, largest) - value)
    order = np.argsort(-gaps)
    norms = np.sqrt(np.cumsum(np.abs([amplitudes[largest[index]] for index in order]) ** 2))
    return float(np.max(gaps[order] * (norms - state.dropped), initial=0.0))
