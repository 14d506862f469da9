"""Bound the norm of U O - O U, by carrying O through the gates of U.

A conserved sum stays short, since it is whole again after each block of gates. After a fault it grows, which
proves nothing: later gates might undo the fault. So O is also carried back from the end, where it stays short
up to the last fault. Where the two meet, their difference has the norm of the commutator.
"""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from pytest_qomino._core.progress import progress
from pytest_qomino._hamiltonians.carrying import Carried, Transfer
from pytest_qomino._hamiltonians.sums import bits_on, difference, on_zeros, one_norm, pauli_on, two_norm

HOPELESS = 1.5
"""With this share of `two_norm` dropped, no bound is left: scrambled sums are the root of 2 apart."""

_ROUNDING = 1e-12
_MAX_PASSENGER_TERMS = 64


class Bounds(NamedTuple):
    """A quantity is proved to lie from `low` to `high`."""

    low: float
    high: float


def commutator_bounds(
    transfers: Sequence[Transfer],
    forward: Carried,
    backward: Carried,
    zeros: Collection[int],
    max_work: float,
) -> Bounds | None:
    """Carry one copy forward and one back until they meet. Return None if `max_work` comes first.

    Inputs have 0 on the wires `zeros`. That can be used only at the start, so then they meet there.
    """
    first, stop, size = 0, len(transfers), two_norm(forward.terms.values())
    while first < stop:
        if forward.work + backward.work > max_work:
            return None
        if forward.dropped_two_norm + backward.dropped_two_norm > HOPELESS * size:
            return Bounds(0.0, math.inf)
        progress(len(transfers) - stop + first, len(transfers), "blocks of gates")
        if not zeros and len(forward.terms) <= len(backward.terms):
            forward.through(transfers[first])
            first += 1
        else:
            stop -= 1
            backward.through(transfers[stop].inverse())
    return distance_between(forward, backward, zeros)


def distance_between(first: Carried, second: Carried, zeros: Collection[int]) -> Bounds:
    """Bound the norm of the difference of the two true sums, on inputs with 0 on the wires `zeros`."""
    left = on_zeros(difference(first.terms, second.terms), bits_on(zeros)).values()
    # All that was dropped could act on just those inputs.
    crowding = 2 ** (len(zeros) / 2)
    unknown = sum(min(one.dropped_norm, crowding * one.dropped_two_norm) for one in (first, second))
    return Bounds(
        low=max(0.0, two_norm(left) - unknown),
        high=one_norm(left) + first.dropped_norm + second.dropped_norm,
    )


def working_zeros(transfers: Sequence[Transfer], zeros: Collection[int], ends: Collection[int]) -> list[int]:
    """Return those of the wires `zeros` whose value may reach the wires `ends`.

    The others, such as a device's spare qubits, are only swapped about. They may as well take any input.
    """
    return [wire for wire in zeros if not _is_passenger(transfers, wire, bits_on(ends))]


def _is_passenger(transfers: Sequence[Transfer], wire: int, ends: int) -> bool:
    for letter in "XZ":
        carried = Carried({pauli_on(letter, [wire]): 1.0}, cutoff=_ROUNDING / 100)
        for transfer in transfers:
            carried.through(transfer)
            if len(carried.terms) > _MAX_PASSENGER_TERMS:
                return False
        reaching = one_norm(value for pauli, value in carried.terms.items() if pauli & ends)
        if reaching + carried.dropped_norm > _ROUNDING:
            return False
    return True
