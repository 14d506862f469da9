"""Push the Cliffords out: gates as rotations about Pauli strings, and then one Clifford.

A Clifford C takes a Pauli string to another. So a rotation about P that comes after C is the rotation about
C^-1 P C before it. Strings *at the start* have been carried back like that, and strings *now* have not.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import stim

from pytest_qomino._exact.clifford.gates import ROUNDING, CliffordPart, parts_of
from pytest_qomino._exact.steps import Gate

QUARTER_TURN = math.pi / 2

_NAMED = stim.Tableau.from_named_gate
_SWAPS_WITH_Z = {1: _NAMED("H"), 2: _NAMED("H_YZ"), 3: _NAMED("I")}  # Stim numbers X, Y and Z from 1.
_COPIES_ONTO_Z = {1: _NAMED("XCX"), 2: _NAMED("YCX"), 3: _NAMED("ZCX")}
_UNDOES_TURNS = {1: _NAMED("S_DAG"), 2: _NAMED("Z"), 3: _NAMED("S")}


class Rotation(NamedTuple):
    """exp(-i `angle` `pauli` / 2), with `pauli` at the start and of the sign +.

    Attributes:
        origin: Whatever number the caller gave, such as the index of its gate.
        parity: For a simulator, the random bits whose parity turns the angle round.
    """

    pauli: stim.PauliString
    angle: float
    origin: int = 0
    parity: int = 0


class PauliForm:
    """The `rotations` in order, and then the Clifford whose tableau is the inverse of `inverse`.

    No angle is larger than an eighth of a turn. If it `merges`, two rotations about one string become one
    wherever all between them commute with it. A global phase is dropped.
    """

    def __init__(self, num_wires: int, *, merges: bool = True) -> None:
        self.inverse = stim.Tableau(num_wires)
        self.rotations: list[Rotation] = []
        self.merges = merges

    def copy(self) -> Self:
        other = type(self)(0, merges=self.merges)
        other.inverse, other.rotations = self.inverse.copy(), self.rotations.copy()
        return other

    def widen(self, num_wires: int) -> None:
        """Add idle wires, up to that many."""
        more = num_wires - len(self.inverse)
        self.inverse += stim.Tableau(more)
        self.rotations = [one._replace(pauli=one.pauli + stim.PauliString(more)) for one in self.rotations]

    def string(self, letters: Iterable[str], wires: Iterable[int]) -> stim.PauliString:
        """Return the string, as wide as the form, with these letters on these wires."""
        pauli = stim.PauliString(len(self.inverse))
        for letter, wire in zip(letters, wires, strict=True):
            pauli[wire] = letter
        return pauli

    def at_start(self, pauli: stim.PauliString) -> stim.PauliString:
        """Carry a string back through the Clifford."""
        return self.inverse(pauli)

    def now(self, pauli: stim.PauliString) -> stim.PauliString:
        """Carry a string forward through the Clifford. This is the slower way."""
        rows = (self.inverse.inverse_x_output, self.inverse.inverse_y_output, self.inverse.inverse_z_output)
        image = stim.PauliString(len(pauli))
        for wire in pauli.pauli_indices():
            image *= rows[pauli[wire] - 1](wire, unsigned=True)
        image.sign = 1
        image.sign = pauli.sign * self.inverse(image).sign
        return image

    def add_gate(self, gate: Gate, origin: int = 0) -> None:
        """Add any gate at the end, or raise `Unfit`."""
        for part in parts_of(gate):
            if isinstance(part, CliffordPart):
                self.add_clifford(part.inverse, part.wires)
            else:
                self.add_rotation(self.string(part.letters, part.wires), part.angle, origin)

    def add_clifford(self, inverse: stim.Tableau, wires: Sequence[int]) -> None:
        """Add a Clifford at the end, given its inverse."""
        self.inverse.prepend(inverse, wires)

    def add_turns(self, pauli: stim.PauliString, count: int) -> None:
        """Add that many quarter turns about a string of now, which make a Clifford."""
        count = (count if pauli.sign == 1 else -count) % 4
        if not count or not pauli.weight:
            return
        last, *others = pauli.pauli_indices()
        ladder: list[tuple[stim.Tableau, tuple[int, ...]]] = [(_SWAPS_WITH_Z[pauli[last]], (last,))]
        ladder += [(_COPIES_ONTO_Z[pauli[wire]], (wire, last)) for wire in others]
        for inverse, wires in (*ladder, (_UNDOES_TURNS[count], (last,)), *reversed(ladder)):
            self.inverse.prepend(inverse, wires)

    def add_turns_at_start(
        self, axis: stim.PauliString, count: int, now: stim.PauliString | None = None
    ) -> None:
        """Put quarter turns before everything. It saves time to give `axis` as it is `now`."""
        self.add_turns(self.now(axis) if now is None else now, count)
        self.rotations = [_moved_before_turns(rotation, axis, count) for rotation in self.rotations]

    def inverted(self) -> Self:
        """Return the form that undoes this one."""
        other = type(self)(0, merges=self.merges)
        other.inverse = self.inverse.inverse()
        other.rotations = [
            _positive(rotation, other.inverse(rotation.pauli), -rotation.angle)
            for rotation in reversed(self.rotations)
        ]
        return other

    def add_rotation(self, pauli: stim.PauliString, angle: float, origin: int = 0) -> None:
        """Add a rotation about a string of now. Its whole quarter turns go into the Clifford."""
        turns, rest = split_angle(angle)
        if rest:
            axis = self.at_start(pauli)
            sign, axis.sign = int(axis.sign.real), 1
            if self.merges and (partner := self._partner(axis)) is not None:
                more, rest = split_angle(rest + sign * self.rotations.pop(partner).angle)
                turns += more
            if rest:
                self.rotations.append(Rotation(axis, sign * rest, origin))
        self.add_turns(pauli, turns)

    def _partner(self, axis: stim.PauliString) -> int | None:
        """Return the index of a rotation about `axis` that can move to the end."""
        for index in reversed(range(len(self.rotations))):
            earlier = self.rotations[index]
            if earlier.pauli == axis and not earlier.parity:
                return index
            if not earlier.pauli.commutes(axis):
                break
        return None


def split_angle(angle: float) -> tuple[int, float]:
    """Return the whole quarter turns in `angle`, and the rest. An eighth of a turn is all rest."""
    turns = int(math.copysign((abs(angle) + QUARTER_TURN / 2 - ROUNDING) // QUARTER_TURN, angle))
    rest = angle - turns * QUARTER_TURN
    return turns, rest if abs(rest) > ROUNDING else 0.0


def before_turns(pauli: stim.PauliString, axis: stim.PauliString, count: int) -> stim.PauliString:
    """Return the string that `count` quarter turns about `axis` take to `pauli`."""
    if pauli.commutes(axis):
        return pauli
    factor = (1, 1j, -1, -1j)[count % 4]
    return axis * pauli * factor if count % 2 else pauli * factor


def _moved_before_turns(rotation: Rotation, axis: stim.PauliString, count: int) -> Rotation:
    if rotation.pauli.commutes(axis):
        return rotation
    return _positive(rotation, before_turns(rotation.pauli, axis, count), rotation.angle)


def _positive(rotation: Rotation, pauli: stim.PauliString, angle: float) -> Rotation:
    if pauli.sign == 1:
        return rotation._replace(pauli=pauli, angle=angle)
    return rotation._replace(pauli=-pauli, angle=-angle)
