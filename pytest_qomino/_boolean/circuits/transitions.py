"""What a gate makes of a few small states, in each combination of their cases. Numbers only.

Circuits meet the same states again and again, so each transition is worked out once.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pytest_qomino._boolean.circuits.matrices import array_of, is_round
from pytest_qomino._boolean.functions.angles import TICK, TURN, ticks_of
from pytest_qomino._circuits.gates import PAULIS
from pytest_qomino._core.errors import Unfit

MAX_COMBINATIONS = 256
_MAX_CASES_OF_A_QUBIT = 8  # Clifford+T turns a qubit into as many. With more, it is given an angle.
_GRID = 2.0**50
_NEAR_AN_AXIS = 1e-6


class Entangled(Unfit):
    def __init__(self) -> None:
        super().__init__("on basis inputs, its qubits do not stay nearly classical")


class CaseStates(NamedTuple):
    """A statevector of `width` wires for each case, as complex `entries`. The first wire is the highest bit.

    With `has_angle` it is one qubit, and has two orthogonal vectors. In each case it is that case's vector
    plus exp(i angle) times the other, over √2. The angle is held elsewhere.
    """

    entries: bytes
    width: int
    has_angle: bool = False

    @classmethod
    def of(cls, vectors: np.ndarray, *, has_angle: bool = False) -> "CaseStates":
        tidy = np.round(np.asarray(vectors, dtype=complex) * _GRID) / _GRID + 0.0
        return cls(tidy.tobytes(), vectors.shape[1].bit_length() - 1, has_angle)

    @property
    def vectors(self) -> np.ndarray:
        return np.frombuffer(self.entries, dtype=complex).reshape(-1, 2**self.width)


CLASSICAL = CaseStates.of(np.eye(2))

Combination = tuple[int, ...]
"""Which of the matrices applies, and then the case of each of the states."""

Ticks = tuple[tuple[int, tuple[int, ...]], ...]
"""Angles, each with the numbers of the combinations in which it is added."""


class Factor(NamedTuple):
    """One part of the product that a gate leaves.

    Attributes:
        places: Its wires, by their places among those of all the states.
        cases: For each of its cases, the numbers of the combinations that lead there.
        angle_from: The number of the state whose angle it takes over, if any.
        turns: What is added to its angle.
    """

    places: tuple[int, ...]
    states: CaseStates
    cases: tuple[tuple[int, ...], ...]
    angle_from: int | None = None
    turns: Ticks = ()


class Transition(NamedTuple):
    """`error` bounds the norm of what was rounded away, on any superposition of the combinations."""

    factors: tuple[Factor, ...]
    phase: int
    more_phases: Ticks
    error: float


class _Part(NamedTuple):
    """In each row, the wires at `places` hold the one of `vectors` that `cases` names."""

    places: tuple[int, ...]
    vectors: np.ndarray
    cases: np.ndarray


@functools.lru_cache(maxsize=2**13)
def transition(
    matrices: tuple[bytes | None, ...],
    places: tuple[int, ...],
    states: tuple[CaseStates, ...],
    combinations: tuple[Combination, ...],
    tolerance: float,
) -> Transition | None:
    """Return what the matrices do at these places. None stands for the identity, and projectors may be given.

    States within `tolerance` count as equal. Return None if a qubit with an angle would not stay one.
    """
    angled = [number for number, one in enumerate(states) if one.has_angle]
    # Such a qubit is followed through the gate in each of its two vectors: the `halves` of a combination.
    halves = np.array(list(itertools.product((0, 1), repeat=len(angled))), dtype=int)
    rows = np.repeat(np.array(combinations), len(halves), axis=0)
    rows[:, [1 + number for number in angled]] ^= np.tile(halves, (len(combinations), 1))
    table = _applied(matrices, places, states, rows)

    parts = [_grouped(on, vectors, tolerance) for on, vectors in _split(table, tolerance)]
    parts = _with_own_phases(parts, table)
    phases = np.angle(np.einsum("ij,ij->i", _product(parts).conj(), table)).reshape(len(combinations), -1)
    turns = [_ticks(phases[:, 2 ** (len(angled) - 1 - k)] - phases[:, 0]) for k in range(len(angled))]
    ticks = _ticks(phases[:, 0] - phases[0, 0]) + ticks_of(phases[0, 0])
    modelled = ticks[:, None] + sum(turn[:, None] * halves[:, k] for k, turn in enumerate(turns))
    errors = np.linalg.norm(table - np.exp(1j * TICK * modelled).reshape(-1, 1) * _product(parts), axis=1)
    if errors.max() > 2 * len(parts) * (tolerance + TICK):
        return None

    factors, error = [], float(np.linalg.norm(errors))
    for part in parts:
        by_half = part.cases.reshape(len(combinations), -1)
        part = part._replace(cases=by_half[:, 0])
        if (by_half == by_half[:, :1]).all():
            factor, more_ticks, more_error = _plain_factor(part, tolerance)
            ticks, error = ticks + more_ticks, error + more_error
        else:
            followed = [k for k in range(len(angled)) if (by_half == by_half[:, :1] ^ halves[:, k]).all()]
            if part.vectors.shape != (2, 2) or not followed:
                return None
            own = CaseStates.of(part.vectors, has_angle=True)
            factor = Factor(
                part.places, own, _cases(part), angled[followed[0]], _by_ticks(turns[followed[0]])
            )
        factors.append(factor)
    if sorted(one.angle_from for one in factors if one.angle_from is not None) != angled:
        return None
    return Transition(tuple(factors), int(ticks[0]), _by_ticks(ticks - ticks[0]), error)


def _applied(
    matrices: Sequence[bytes | None], places: Sequence[int], states: Sequence[CaseStates], rows: np.ndarray
) -> np.ndarray:
    """Return the whole statevector of each row, after its matrix."""
    width = sum(one.width for one in states)
    table = _outer([one.vectors[rows[:, 1 + number]] for number, one in enumerate(states)])
    axes, last = [1 + place for place in places], range(-len(places), 0)
    tensor = np.moveaxis(table.reshape(-1, *[2] * width), axes, last).reshape(len(rows), -1, 2 ** len(places))
    for number, entries in enumerate(matrices):
        if entries is not None:
            chosen = rows[:, 0] == number
            tensor[chosen] = tensor[chosen] @ array_of(entries).T
    table = np.moveaxis(tensor.reshape(-1, *[2] * width), last, axes).reshape(len(rows), -1)
    return table / np.linalg.norm(table, axis=1, keepdims=True)


def _outer(tables: Sequence[np.ndarray]) -> np.ndarray:
    return functools.reduce(lambda a, b: (a[:, :, None] * b[:, None, :]).reshape(len(a), -1), tables)


def _product(parts: Sequence[_Part]) -> np.ndarray:
    table = _outer([part.vectors[part.cases] for part in parts])
    order = np.argsort([place for part in parts for place in part.places])
    return table.reshape(-1, *[2] * len(order)).transpose(0, *(1 + order)).reshape(table.shape)


def _split(table: np.ndarray, tolerance: float) -> list[tuple[tuple[int, ...], np.ndarray]]:
    """Take out each wire that is not entangled in any row. The rest stay together."""
    rest, rows = list(range(table.shape[1].bit_length() - 1)), np.arange(len(table))
    parts: list[tuple[tuple[int, ...], np.ndarray]] = []
    for place in list(rest):
        if len(rest) == 1:
            break
        by_bit = table.reshape(len(table), 2 ** rest.index(place), 2, -1).swapaxes(1, 2)
        halves = by_bit.reshape(len(table), 2, -1)
        norms = np.linalg.norm(halves, axis=2)
        others = halves[rows, norms.argmax(axis=1)] / norms.max(axis=1, keepdims=True)
        own = np.einsum("iaj,ij->ia", halves, others.conj())
        if np.abs(halves - own[:, :, None] * others[:, None, :]).max() <= tolerance / len(others[0]) ** 0.5:
            parts.append(((place,), own / np.linalg.norm(own, axis=1, keepdims=True)))
            table = others
            rest.remove(place)
    return [*parts, (tuple(rest), table)]


def _grouped(places: tuple[int, ...], vectors: np.ndarray, tolerance: float) -> _Part:
    """Make one case of the rows whose vectors differ only by a phase."""
    cases, firsts = np.full(len(vectors), -1), list[int]()
    while (left := np.flatnonzero(cases < 0)).size:
        first = vectors[left[0]]
        distances = np.linalg.norm(vectors[left] - np.outer(vectors[left] @ first.conj(), first), axis=1)
        cases[left[distances <= tolerance]] = len(firsts)
        firsts.append(left[0])
    return _Part(places, vectors[firsts], cases)


def _with_own_phases(parts: list[_Part], table: np.ndarray) -> list[_Part]:
    """Give each vector the phase that leaves the least to the whole.

    A transpiler turns each wire by odd angles, and turns it back in the next gate. Kept on the wire, these
    cancel there. In the phase of the whole they would pile up, as terms that cancel only in sum.
    """
    left_over = np.angle(np.einsum("ij,ij->i", _product(parts).conj(), table)).tolist()
    keys = [list(enumerate(cases)) for cases in zip(*(part.cases.tolist() for part in parts), strict=True)]
    own = dict.fromkeys(keys[0], 0.0)
    rows = list(range(len(table)))
    while rows := [row for row in rows if any(key not in own for key in keys[row])]:
        row = min(rows, key=lambda row: sum(key not in own for key in keys[row]))
        *others, last = [key for key in keys[row] if key not in own]
        own.update(dict.fromkeys([*others, last], 0.0))
        own[last] = left_over[row] - left_over[0] - sum(own[key] for key in keys[row])
    turned = []
    for number, part in enumerate(parts):
        phases = np.array([own[number, case] for case in range(len(part.vectors))])
        turned.append(part._replace(vectors=part.vectors * np.exp(1j * phases)[:, None]))
    return turned


def _plain_factor(part: _Part, tolerance: float) -> tuple[Factor, np.ndarray, float]:
    """Return the factor in its simplest form, the ticks that this takes out of each row, and its error."""
    vectors = part.vectors
    if len(part.places) == 1 and len(vectors) <= 2 and np.abs(vectors).min(axis=1).max() <= tolerance:
        bits = np.abs(vectors).argmax(axis=1)
        amplitudes = vectors[np.arange(len(bits)), bits]
        ticks = _ticks(np.angle(amplitudes / amplitudes[0]))
        if is_round(int(ticks[-1])):
            ticks += ticks_of(float(np.angle(amplitudes[0])))
            error = np.linalg.norm(vectors - np.exp(1j * TICK * ticks)[:, None] * np.eye(2)[bits])
            cases = _cases(_Part(part.places, np.eye(2), bits[part.cases]))
            return Factor(part.places, CLASSICAL, cases), ticks[part.cases], float(error)
    if len(part.places) == 1 and len(vectors) > _MAX_CASES_OF_A_QUBIT:
        poles = _poles(vectors)
        amplitudes = vectors @ poles.conj().T
        ticks = _ticks(np.angle(amplitudes[:, 0]))
        turns = _ticks(np.angle(amplitudes[:, 1] * amplitudes[:, 0].conj()))
        modelled = np.exp(1j * TICK * np.column_stack([ticks, ticks + turns])) / 2**0.5
        if np.abs(amplitudes - modelled).max() <= tolerance + TICK:
            states, cases = CaseStates.of(poles, has_angle=True), (tuple(range(len(part.cases))), ())
            factor = Factor(part.places, states, cases, turns=_by_ticks(turns[part.cases]))
            return factor, ticks[part.cases], float(np.linalg.norm(amplitudes - modelled))
    return (
        Factor(part.places, CaseStates.of(vectors), _cases(part)),
        np.zeros(len(part.cases), dtype=int),
        0.0,
    )


def _poles(vectors: np.ndarray) -> np.ndarray:
    """Return the two states on whose equator the vectors lie, if any. The first vector is their sum."""
    paulis = np.array(list(PAULIS.values()))
    points = np.einsum("ia,pab,ib->ip", vectors.conj(), paulis, vectors).real
    axis = np.linalg.svd(points, full_matrices=False)[2][-1]
    axis[np.abs(axis) < _NEAR_AN_AXIS] = 0
    poles = np.linalg.eigh(np.einsum("p,pab->ab", axis, paulis))[1].T
    return poles * np.exp(1j * np.angle(poles.conj() @ vectors[0]))[:, None]


def _ticks(radians: np.ndarray) -> np.ndarray:
    return np.rint(radians / TICK).astype(np.int64) % TURN


def _cases(part: _Part) -> tuple[tuple[int, ...], ...]:
    return tuple(tuple(np.flatnonzero(part.cases == case).tolist()) for case in range(len(part.vectors)))


def _by_ticks(ticks: np.ndarray) -> Ticks:
    ticks = ticks % TURN
    return tuple(
        (one, tuple(np.flatnonzero(ticks == one).tolist())) for one in sorted({*ticks.tolist()} - {0})
    )
