"""To what order in t is a circuit exp(-iHt)?"""

import contextlib
import math
import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pytest_qomino._circuits.program import Program
from pytest_qomino._core.errors import Unfit
from pytest_qomino._hamiltonians.parts import parts_of
from pytest_qomino._hamiltonians.placement import Placement
from pytest_qomino._hamiltonians.probes import least_angle
from pytest_qomino._hamiltonians.pushed import Generated, Pushed, split_off_constants
from pytest_qomino._hamiltonians.series import Commutators, Expansion, most_from_dropped_terms
from pytest_qomino._hamiltonians.sums import (
    IDENTITY,
    NOISE,
    Pauli,
    PauliSum,
    anticommuting,
    bits_on,
    difference,
    moved,
    on_zeros,
    smallest_coefficient,
    two_norm,
    without_z,
)
from pytest_qomino._hamiltonians.trotter_error import has_idle_clifford

COEFFICIENT_TOLERANCE = 1e-9
"""How far a term may be off, as a share of its own coefficient."""

_IDENTITY_TOLERANCE = 1e-9
_MAX_GENERATOR_ERROR = 1e-8
_RESOLUTION = 1e-3  # The most that dropped terms may blur the smallest coefficient, as a share of it.
_ROUNDING = 1e-12  # Of a sum, as a share of the sizes of its terms.
_PAIRS_FOR_A_ROTATION = 100  # Comparing so many strings costs as much as one rotation of the series.


class WrongTerm(NamedTuple):
    """A string on the starting wires, its coefficients, and the indices of the instructions behind it."""

    pauli: Pauli
    actual: float
    expected: float
    origins: Sequence[int]


class Order(NamedTuple):
    """How far a circuit gets, up to the order that was asked for.

    Attributes:
        reached: None if the circuit is not the identity at t = 0.
        wrong_terms: If it falls short, the terms of A(t) at t^`reached` that are wrong, the worst first.
    """

    reached: int | None
    wrong_terms: Sequence[WrongTerm] = ()


def order_of(pushed: Pushed, hamiltonian: PauliSum, placement: Placement, wanted: int) -> Order:
    """Return the order of a circuit, or raise `Unfit`. `hamiltonian` is on places."""
    strings, zeros = placement.telling_strings(), bits_on(placement.zeros)
    try:
        split = split_off_constants(pushed, [*moved(dict.fromkeys(strings, 1.0), placement.ends)])
    except Unfit:
        if least_angle(pushed, {}, placement, _IDENTITY_TOLERANCE) > _IDENTITY_TOLERANCE:
            return Order(reached=None)
        raise
    for string, (image, error) in zip(strings, split.images, strict=True):
        left = on_zeros(difference(image, moved({string: 1.0}, placement.starts)), zeros)
        if two_norm(left.values()) > _IDENTITY_TOLERANCE + error:
            return Order(reached=None)
    errors = [error for _, error in split.images] + [rotation.error for rotation in split.rotations]
    if max(errors) > _MAX_GENERATOR_ERROR:
        raise Unfit("its constant gates leave more than rounding of a Pauli string, but too little to follow")
    if wrong := wrong_terms(split.rotations, moved(hamiltonian, placement.starts), zeros):
        return Order(0, wrong)
    # Two rotations that a transpiler has joined may leave a rate that is only rounding.
    noise = NOISE * max(map(abs, hamiltonian.values()))
    rotations = [one for one in split.rotations if abs(one.series[0]) > noise or any(one.series[1:])]
    return _higher_order(rotations, zeros, wanted)


def wrong_terms(rotations: Sequence[Generated], hamiltonian: PauliSum, zeros: int) -> list[WrongTerm]:
    """Return the strings whose rates do not add up to their coefficients. Stray ones come first."""
    shares: dict[Pauli, list[complex]] = defaultdict(list)
    origins: dict[Pauli, list[int]] = defaultdict(list)
    blur = 0.0
    for generator, (rate, *_), origin, error in rotations:
        blur += abs(rate) * error
        for pauli, coefficient in (on_zeros(generator, zeros) if zeros else generator).items():
            shares[pauli].append(rate * coefficient)
            origins[pauli].append(origin)
    noise = NOISE * max(map(abs, hamiltonian.values()))
    wrong = []
    for pauli in hamiltonian | shares:
        own, expected = shares[pauli], hamiltonian.get(pauli, 0.0)
        actual = complex(math.fsum(one.real for one in own), math.fsum(one.imag for one in own))
        allowed = COEFFICIENT_TOLERANCE * abs(expected) + NOISE * sum(map(abs, own)) + noise + blur
        if pauli != IDENTITY and abs(actual - expected) > allowed:
            wrong.append(WrongTerm(pauli, _signed_size(actual), expected, origins[pauli]))
    if not wrong and blur > _RESOLUTION * smallest_coefficient(hamiltonian):
        raise Unfit(f"rounding in its constant gates, {blur:.1g}, could hide the Hamiltonian's smallest term")
    return sorted(
        wrong, key=lambda term: (term.expected != 0, not term.origins, min(term.origins, default=0))
    )


def _higher_order(rotations: Sequence[Generated], zeros: int, wanted: int) -> Order:
    """The first order is right. Work out the powers of t in one pass, or where that is dear one by one."""
    commutators = Commutators(pauli for rotation in rotations for pauli in rotation.generator)
    error = max((rotation.error for rotation in rotations), default=0.0)
    tolerance = _ROUNDING + len(rotations) * sys.float_info.epsilon + wanted * error
    blurs = most_from_dropped_terms(rotations)
    while commutators.depth < wanted - 1:
        commutators.deepen()
        with contextlib.suppress(Unfit):  # The powers so far may fail. If not, the next round raises.
            cheap = _PAIRS_FOR_A_ROTATION * len(rotations)
            while commutators.depth < wanted - 1 and commutators.num_next_pairs < cheap:
                commutators.deepen()
        paulis, (values, sizes) = _on_zeros(list(commutators.rows), commutators.expand(rotations), zeros)
        for power in range(1, commutators.depth + 1):
            is_wrong = np.abs(values[:, power]) > tolerance * sizes[:, power]
            wrong_rows = [row for row in np.flatnonzero(is_wrong).tolist() if paulis[row] != IDENTITY]
            if wrong_rows:
                row = max(wrong_rows, key=lambda row: abs(values[row, power]) - tolerance * sizes[row, power])
                if abs(values[row, power]) <= tolerance * sizes[row, power] + blurs[power]:
                    raise Unfit(f"rounding in its constant gates could be all that is left at t^{power + 1}")
                origins = [one.origin for one in rotations if anticommuting(paulis[row], one.generator)]
                return Order(power, [WrongTerm(paulis[row], _signed_size(values[row, power]), 0.0, origins)])
    return Order(wanted)


def _on_zeros(paulis: list[Pauli], expansion: Expansion, zeros: int) -> tuple[list[Pauli], Expansion]:
    """Merge the rows that are the same string on inputs with those zeros."""
    if not any(pauli & zeros for pauli in paulis):
        return paulis, expansion
    rows: dict[Pauli, int] = {}
    targets = [rows.setdefault(without_z(pauli, zeros), len(rows)) for pauli in paulis]
    phases = np.array([phase for pauli in paulis for phase in on_zeros({pauli: 1.0}, zeros).values()])
    shape = (len(rows), expansion.values.shape[1])
    merged = Expansion(values=np.zeros(shape, dtype=complex), sizes=np.zeros(shape))
    np.add.at(merged.values, targets, phases[:, None] * expansion.values)
    np.add.at(merged.sizes, targets, expansion.sizes)
    return list(rows), merged


def _signed_size(value: complex) -> float:
    return math.copysign(abs(value), value.real)


def wrong_angles(program: Program, exponent: PauliSum, placement: Placement) -> list[WrongTerm] | None:
    """Return the strings whose angles do not add up to `exponent`, in a circuit for one time.

    This only explains a verdict. It is None where angles are too large to be told from the Cliffords.
    """
    pushed = Pushed(parts_of(program), program.frame.num_qubits)
    if not has_idle_clifford(pushed, placement):
        return None
    rotations = [Generated({one.pauli: 1.0}, (one.angle,), one.origin) for one in pushed.rotations]
    return wrong_terms(rotations, moved(exponent, placement.starts), bits_on(placement.zeros))
