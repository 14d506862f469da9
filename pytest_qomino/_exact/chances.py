"""Probabilities by outcome, held as arrays, since there may be millions."""

from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

import numpy as np

_MAX_MACHINE_BITS = 62
_MAX_SPARSENESS = 2  # Entries of a table for each outcome. Up to this, it takes less memory than sorting.


class Chances(Mapping[int, float]):
    """Distinct `outcomes` and their `probabilities`, in the order given.

    Attributes:
        has_the_likeliest: Whether it is known that no outcome which is left out beats one that was not
            asked for.
    """

    def __init__(
        self, outcomes: np.ndarray, probabilities: np.ndarray, *, has_the_likeliest: bool = False
    ) -> None:
        self.outcomes = outcomes
        self.probabilities = probabilities
        self.has_the_likeliest = has_the_likeliest

    @classmethod
    def from_dict(cls, chances: Mapping[int, float]) -> "Chances":
        return cls(as_outcomes(chances), np.fromiter(chances.values(), float, len(chances)))

    def __getitem__(self, outcome: int) -> float:
        return self._as_dict[outcome]

    def __iter__(self) -> Iterator[int]:
        return iter(self._as_dict)

    def __len__(self) -> int:
        return len(self.outcomes)

    def of(self, outcomes: np.ndarray) -> np.ndarray:
        """Return the probability of each of `outcomes`. One that is left out has none."""
        if np.array_equal(self.outcomes[: len(outcomes)], outcomes):
            return self.probabilities[: len(outcomes)]
        largest = int(self.outcomes.max(initial=0))
        if outcomes.dtype == self.outcomes.dtype == np.int64 and largest < _MAX_SPARSENESS * len(self):
            table = np.zeros(largest + 2)  # The last entry stands for every larger outcome.
            table[self.outcomes] = self.probabilities
            return table.take(outcomes, mode="clip")
        order = self.outcomes.argsort()
        places = order.take(self.outcomes[order].searchsorted(outcomes), mode="clip")
        return np.where(self.outcomes[places] == outcomes, self.probabilities[places], 0.0)

    @cached_property
    def _as_dict(self) -> dict[int, float]:
        return dict(zip(self.outcomes.tolist(), self.probabilities.tolist(), strict=True))


def as_outcomes(outcomes: Collection[int], width: int | None = None) -> np.ndarray:
    """Return an array that holds outcomes of `width` bits: machine integers if they fit, else Python's."""
    if isinstance(outcomes, Chances):
        outcomes = outcomes.outcomes
    if width is None:
        width = int(max(outcomes, default=0)).bit_length()
    kind = np.int64 if width <= _MAX_MACHINE_BITS else object
    if isinstance(outcomes, np.ndarray):
        return outcomes.astype(kind, copy=False)
    return np.fromiter(outcomes, kind, len(outcomes))
