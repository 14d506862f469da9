"""A circuit with its Cliffords pushed out, and what its rotations are rotations about."""

import functools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import stim

from pytest_qomino._core.errors import Unfit
from pytest_qomino._core.limits import MAX_CARRIED_TERMS, MAX_CARRYING_WORK
from pytest_qomino._core.progress import progress
from pytest_qomino._exact.clifford.gates import inverse_tableau
from pytest_qomino._exact.clifford.notation import letters_of
from pytest_qomino._exact.clifford.pauli_form import PauliForm, split_angle
from pytest_qomino._exact.steps import Gate
from pytest_qomino._hamiltonians.parts import Part, PauliTurn, Series
from pytest_qomino._hamiltonians.sums import Pauli, PauliSum, rotate

_DIGITS = str.maketrans("_XZY", "0123")
_CUTOFF = 1e-10  # In a sum whose squares add up to 1.
_LOOK_COST, _CHANGE_COST = 0.05, 1.5  # Microseconds.


class PushedRotation(NamedTuple):
    """exp(-i `pauli` `angle`), or with a `series` for its angle. `origin` is its instruction's index."""

    pauli: Pauli
    angle: float
    series: Series
    origin: int


class Pushed:
    """The `rotations` in order, and then one Clifford, which does not depend on the time."""

    def __init__(self, parts: Sequence[Part], num_wires: int) -> None:
        self.num_wires, self.rotations = num_wires, list[PushedRotation]()
        self._form = form = PauliForm(num_wires, merges=False)
        cliffords: dict[int, stim.Tableau | None] = {}  # By the identity of a piece, since many repeat.
        for origin, piece in parts:
            if id(piece) not in cliffords:
                cliffords[id(piece)] = _as_clifford(piece)
            if (inverse := cliffords[id(piece)]) is not None:
                form.add_clifford(inverse, piece.wires)
            elif not isinstance(piece, PauliTurn):
                form.add_gate(piece, origin)
            elif piece.angle or piece.series:
                axis = form.string(piece.letters, piece.wires)
                if any(piece.series):
                    pauli, sign = _from_stim(form.at_start(axis))
                    series = tuple([sign * coefficient for coefficient in piece.series])
                    self.rotations.append(PushedRotation(pauli, 0.0, series, origin))
                form.add_rotation(axis, 2 * piece.angle, origin)
            if form.rotations:
                for constant in form.rotations:
                    self.rotations.append(
                        PushedRotation(_from_stim(constant.pauli)[0], constant.angle / 2, (), origin)
                    )
                form.rotations.clear()

    def before_clifford(self, pauli: Pauli) -> PauliSum:
        """Return the signed string that the Clifford takes to `pauli`."""
        letters = letters_of(pauli)
        image, sign = _from_stim(self._form.at_start(self._form.string(letters.values(), letters)))
        return {image: sign}


def _as_clifford(piece: PauliTurn | Gate) -> stim.Tableau | None:
    """Return its inverse, if it is a constant Clifford."""
    if not isinstance(piece, PauliTurn):
        return inverse_tableau(piece)
    turns, rest = split_angle(2 * piece.angle)
    return None if rest or any(piece.series) else _turns_undone(piece.letters, turns % 4)


@functools.cache
def _turns_undone(letters: str, turns: int) -> stim.Tableau:
    form = PauliForm(len(letters))
    form.add_turns(stim.PauliString(letters), turns)
    return form.inverse


def _from_stim(string: stim.PauliString) -> tuple[Pauli, float]:
    text = str(string)
    return int(text[:0:-1].translate(_DIGITS), 4), -1.0 if text[0] == "-" else 1.0


class CarriedBack:
    """Many strings, each carried back to the start through the constant rotations before it.

    All share one dictionary, with each one's number above the bits of its wires. The same string comes again
    in each step of a product formula, and then takes the number that it has, so few are under way.

    Attributes:
        errors: For each number, the norm of what was dropped from its sum.
    """

    def __init__(self, num_wires: int) -> None:
        self.errors: list[float] = []
        self._shift = 2 * num_wires
        self._terms: PauliSum = {}
        self._sizes: Counter[int] = Counter()
        self._whole: dict[Pauli, int] = {}  # By a string, the number of the last sum that was just that.
        self._work = 0.0

    def add(self, pauli: Pauli) -> tuple[int, float]:
        """Return a number and a factor: that sum times the factor is `pauli` here."""
        number = self._whole.get(pauli)
        if number is not None and self._sizes[number] == 1:
            coefficient = self._terms.get(number << self._shift | pauli)
            if coefficient is not None:
                return number, 1 / coefficient
        number = self._whole[pauli] = len(self.errors)
        self.errors.append(0.0)
        self._sizes[number] = 1
        self._terms[number << self._shift | pauli] = 1.0
        return number, 1.0

    def undo(self, rotation: PushedRotation) -> None:
        """Go back through a constant rotation."""
        terms, wire_bits = self._terms, (1 << self._shift) - 1
        num_before = len(terms)
        changed = rotate(terms, rotation.pauli, -rotation.angle)
        for key, _ in zip(reversed(terms), range(len(terms) - num_before), strict=False):
            self._sizes[key >> self._shift] += 1
        for key, coefficient in changed.items():
            if abs(coefficient) <= _CUTOFF:
                self._sizes[key >> self._shift] -= 1
                self.errors[key >> self._shift] += abs(terms.pop(key))
            elif abs(coefficient) > 1 - _CUTOFF:
                self._whole[key & wire_bits] = key >> self._shift
        self._work += _LOOK_COST * len(terms) + _CHANGE_COST * len(changed)
        if len(terms) > MAX_CARRIED_TERMS or self._work > MAX_CARRYING_WORK:
            raise Unfit(
                "its constant gates that are not Clifford spread a rotation over too many Pauli strings"
            )

    def sums(self) -> list[PauliSum]:
        """Return the sum of each number."""
        sums: list[PauliSum] = [{} for _ in self.errors]
        for key, coefficient in self._terms.items():
            number, pauli = divmod(key, 1 << self._shift)
            sums[number][pauli] = coefficient
        return sums


class Generated(NamedTuple):
    """exp(-i G `series`), where G squares to 1 and is within `error` of `generator` in norm."""

    generator: PauliSum
    series: Series
    origin: int
    error: float = 0.0


class Split(NamedTuple):
    """U(t) is the `rotations` and then U(0). `images` has U(0)† P U(0), and its error, for some strings P."""

    rotations: list[Generated]
    images: list[tuple[PauliSum, float]]


def split_off_constants(pushed: Pushed, strings: Sequence[Pauli]) -> Split:
    """Move the constant rotations to the end too, and carry `strings` back through all that is constant."""
    carried = CarriedBack(pushed.num_wires)
    images = []
    for string in strings:
        ((pauli, sign),) = pushed.before_clifford(string).items()
        number, factor = carried.add(pauli)
        images.append((number, sign * factor))
    timed = []
    for done, rotation in enumerate(reversed(pushed.rotations)):
        if rotation.series:
            timed.append((rotation, *carried.add(rotation.pauli)))
        else:
            progress(done, len(pushed.rotations), "rotations")
            carried.undo(rotation)
    sums, errors = carried.sums(), carried.errors
    return Split(
        rotations=[
            Generated(sums[number], tuple([factor * one for one in own.series]), own.origin, errors[number])
            for own, number, factor in reversed(timed)
        ],
        images=[
            ({pauli: factor * coefficient for pauli, coefficient in sums[number].items()}, errors[number])
            for number, factor in images
        ],
    )
