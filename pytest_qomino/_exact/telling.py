"""The few Pauli strings whose means tell two nearly stabilizer mixtures apart, if anything does.

A string is an integer here, as `clifford/notation.py` describes.
In each state, all strings outside some group have the mean 0. Within it, a subgroup has a certain value. If
that is the same in all states, one string stands for its whole coset, and there are few cosets.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pytest_qomino._core.bits import null_space
from pytest_qomino._core.errors import Unfit
from pytest_qomino._exact.clifford.histories import TOO_MANY_GATES, Signature
from pytest_qomino._exact.clifford.notation import letters_on
from pytest_qomino._exact.simulator import Simulator
from pytest_qomino._exact.stabilizer import Stabilizer, clbits_in

_MAX_RANK = 12  # Two to this power are the cosets.


class PlacedMixture(NamedTuple):
    """States, and the wire of each place."""

    states: Sequence[Simulator]
    wires: Sequence[int]

    def mean(self, string: int) -> float:
        paulis = letters_on(string, self.wires)
        return sum(state.pauli_mean(paulis) for state in self.states)


def telling_strings(mixtures: Sequence[PlacedMixture], num_qubits: int) -> Iterator[int]:
    """Yield strings such that mixtures with the same means on them are the same. Raise `Unfit` for too many.

    The places from `num_qubits` on are bits, of which only Z counts.
    """
    num_places = len(mixtures[0].wires)
    singles = [1 << bit for bit in range(2 * num_places) if bit % 2 or bit < 2 * num_qubits]
    sides = [PlacedMixture([state], mixture.wires) for mixture in mixtures for state in mixture.states]
    with_a_mean: list[int] = []
    uncertain = [0] * len(singles)
    for side in sides:
        signatures = _signatures(side, singles)
        with_a_mean += null_space(singles, [signature.random for signature in signatures])
        uncertain = _side_by_side(uncertain, [signature.random for signature in signatures])
        uncertain = _side_by_side(uncertain, [signature.active for signature in signatures])
    yield from dict.fromkeys(with_a_mean)
    certain = list(null_space(singles, uncertain))
    disagreements = []
    for string in certain:
        signs = [side.mean(string) < 0 for side in sides]
        disagreements.append(sum((sign != signs[0]) << index for index, sign in enumerate(signs)))
    alike = list(null_space(certain, disagreements))
    yield from alike
    others = _independent(with_a_mean, of=alike)
    if len(others) > _MAX_RANK:
        raise Unfit(TOO_MANY_GATES)
    products = [0]
    for string in others:
        products += [product ^ string for product in products]
    yield from products[1:]


def _signatures(side: PlacedMixture, singles: Sequence[int]) -> list[Signature]:
    (state,) = side.states
    if not isinstance(state, Stabilizer):  # Then any string may have any mean.
        return [Signature(random=0, active=single) for single in singles]
    strings = [letters_on(single, side.wires) for single in singles]
    paulis = [state.string(string) for string in strings]
    for pauli in paulis:
        state.histories.catch_up(pauli)
    return [
        state.histories.signature(pauli, clbits_in(string))
        for pauli, string in zip(paulis, strings, strict=True)
    ]


def _side_by_side(low: Sequence[int], high: Sequence[int]) -> list[int]:
    shift = max(low, default=0).bit_length()
    return [own | other << shift for own, other in zip(low, high, strict=True)]


def _independent(strings: Iterable[int], of: Sequence[int]) -> list[int]:
    """Return as few strings as, with those `of`, generate all of `strings`."""
    pivots: dict[int, int] = {}
    for string in (*of, *strings):
        while string.bit_length() in pivots:
            string ^= pivots[string.bit_length()]
        if string:
            pivots[string.bit_length()] = string
    return list(pivots.values())[len(of) :]
