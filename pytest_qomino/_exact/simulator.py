"""What the three simulators have in common."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from typing import Self

import numpy as np

from pytest_qomino._circuits.classical import Memory
from pytest_qomino._circuits.gates import PAULIS
from pytest_qomino._core.errors import Unfit
from pytest_qomino._core.limits import MAX_WIDE_BRANCHES
from pytest_qomino._exact.steps import Event, Gate, GateSequence

NEGLIGIBLE = 1e-17  # A branch's probability.
BASIS_VECTORS = (np.array([1, 0], dtype=complex), np.array([0, 1], dtype=complex))


class Simulator(ABC):
    """A state, not normalised and as a rule pure, on wires that all start in 0.

    Its squared norm, the weight, is the probability of all projections so far. In a vector, and in a
    matrix, the first of its wires is the lowest bit.
    """

    has_amplitudes = False
    """Whether it can give `wires` and `rows`."""

    @abstractmethod
    def copy(self) -> Self:
        """Return a state that changes independently of this one."""

    @abstractmethod
    def run(self, sequence: GateSequence) -> None:
        """Apply gates."""

    @abstractmethod
    def prepare(self, vector: np.ndarray, wires: Sequence[int]) -> None:
        """Put `wires`, which are in 0, into the state `vector`."""

    @abstractmethod
    def project(self, vector: np.ndarray, wires: Sequence[int]) -> None:
        """Apply |0..0><vector| to `wires`."""

    @abstractmethod
    def scale(self, factor: float) -> None:
        """Multiply every amplitude by `factor`."""

    @abstractmethod
    def weight(self) -> float:
        """Return the squared norm."""

    @abstractmethod
    def zero_amplitude(self) -> complex:
        """Return the amplitude of all zeros."""

    @abstractmethod
    def pauli_mean(self, paulis: Mapping[int, str]) -> float:
        """Return <state|P|state> for the Pauli string with these letters on these wires."""

    def pauli_means(self, strings: Sequence[Mapping[int, str]]) -> list[float]:
        """Return the same for each of many strings, which may share work."""
        return [self.pauli_mean(string) for string in strings]

    @property
    def wires(self) -> list[int]:
        """The wires that may differ from 0."""
        raise Unfit("it takes a statevector")

    def rows(self, wires: Sequence[int]) -> np.ndarray:
        """Return the amplitudes, with a row for each value of `wires` and a column for each of the rest."""
        raise Unfit("it takes a statevector")

    @property
    def max_branches(self) -> int:
        """How many states like this one a mixture may have."""
        return MAX_WIDE_BRANCHES

    @classmethod
    def fewest(cls, states: list[Self]) -> list[Self]:
        """Return as few states as it can find that make the same mixture."""
        return states

    def work(self, gates: int, wires: int, *, is_repeat: bool) -> int:
        """Return the cost, in small gates, of running `gates`, perhaps again, and projecting on `wires`."""
        return 10 * (gates + wires)

    def absorbs(self, event: Event, memory: Memory) -> bool:
        """Carry out `event` for all its results at once, if it can. The state then holds the bits written."""
        return False

    def settled(self, bit: Hashable, memory: Memory) -> list[tuple[Self, Memory]]:
        """Split the state by the value of a clbit or a variable that it holds, and put that in `memory`."""
        return [(self, memory)]

    def measured(self, wire: int, bit: int) -> Self:
        """Return the part of the state in which `wire` reads `bit`, with that wire set to 0."""
        part = self.copy()
        part.project(BASIS_VECTORS[bit], (wire,))
        return part

    def flip(self, wire: int) -> None:
        """Apply X."""
        self.run(pauli_sequence({wire: "X"}))


def pauli_sequence(paulis: Mapping[int, str]) -> GateSequence:
    """Return the gates of a Pauli string."""
    return GateSequence([Gate(PAULIS[letter], (wire,)) for wire, letter in paulis.items()])
