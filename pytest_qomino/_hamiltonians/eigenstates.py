"""Observables that one product basis measures: each state of that basis has a value, and so has each shot."""

import math
from collections.abc import Mapping, Sequence

from pytest_qomino._exact.clifford.notation import letters_of
from pytest_qomino._hamiltonians.sums import PauliSum, smallest_coefficient

_LETTERS_OF_STATES = {"X": "+-", "Y": "rl", "Z": "01"}


def label_of(axes: Mapping[int, str], bits: Sequence[int]) -> str:
    """Return the label of the product state that has `bits[place]` along each place's axis, or else Z."""
    letters = [_LETTERS_OF_STATES[axes.get(place, "Z")][bit] for place, bit in enumerate(bits)]
    return "".join(reversed(letters))


def mean_of(terms: PauliSum, axes: Mapping[int, str], bits: Sequence[int]) -> float:
    """Return the mean of a sum in that state."""
    mean = 0.0
    for pauli, coefficient in terms.items():
        letters = letters_of(pauli)
        if all(letter == axes.get(place, "Z") for place, letter in letters.items()):
            mean += coefficient * (-1) ** sum(bits[place] for place in letters)
    return mean


def heaviest_axes(terms: PauliSum) -> dict[int, str]:
    """Return, for each place, the letter of the largest term on it."""
    axes: dict[int, str] = {}
    for pauli in sorted(terms, key=lambda pauli: abs(terms[pauli])):
        axes |= letters_of(pauli)
    return axes


def common_axes(sums: Sequence[PauliSum]) -> dict[int, str] | None:
    """Return the one letter that all terms have on each place; None if there is no such basis."""
    axes: dict[int, str] = {}
    for terms in sums:
        for pauli in terms:
            for place, letter in letters_of(pauli).items():
                if axes.setdefault(place, letter) != letter:
                    return None
    return dict(sorted(axes.items()))


def measured_together(sums: Sequence[PauliSum]) -> list[list[PauliSum]]:
    """Return groups that each share a basis. A sum that has none by itself is left out."""
    groups: list[list[PauliSum]] = []
    for terms in sums:
        group = next((group for group in groups if common_axes([*group, terms])), None)
        if group is not None:
            group.append(terms)
        elif common_axes([terms]):
            groups.append([terms])
    return groups


class SameValues:
    """Tells whether an outcome gives each of `sums` the value that the outcome `start` does.

    Bit i of an outcome reads `places[i]` along its axis. A value may differ by `share` of the smallest term.
    """

    def __init__(self, sums: Sequence[PauliSum], places: Sequence[int], start: int, share: float) -> None:
        bit_of = {place: 1 << index for index, place in enumerate(places)}
        self._start, self._known = start, dict[int, bool]()
        self._tolerances = [share * smallest_coefficient(terms) for terms in sums]
        self._parities = [
            [(sum(bit_of[place] for place in letters_of(pauli)), weight) for pauli, weight in terms.items()]
            for terms in sums
        ]

    def __call__(self, outcome: int) -> bool:
        if outcome not in self._known:
            pairs = zip(self._parities, self._tolerances, strict=True)
            self._known[outcome] = all(self._change(parities, outcome) <= most for parities, most in pairs)
        return self._known[outcome]

    def _change(self, parities: Sequence[tuple[int, float]], outcome: int) -> float:
        flipped = outcome ^ self._start
        changed = [(mask, weight) for mask, weight in parities if (mask & flipped).bit_count() % 2]
        return 2 * abs(math.fsum(weight * (-1) ** (mask & outcome).bit_count() for mask, weight in changed))
