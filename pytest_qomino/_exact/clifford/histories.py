"""All the histories of a circuit that measures, in one stabilizer state.

Each random result is a *variable*. The histories differ only by Pauli gates that depend on parities of the
variables. A *parity* is an integer: bit 0 is a constant, and bit v is variable v. The state is

    (the Clifford of `form`) (the rotations of `form`) (those Pauli gates) (a state beneath).

Beneath, nearly every qubit is 0. The others are *active*, and have amplitudes. A rotation waits in `form`,
where a later one may cancel it, until something is measured that does not commute with it. It then makes at
most one more qubit active. Variables are fair coins, but for the *weighted* ones: those are axes of the
amplitudes too.
"""

import copy
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import stim

from pytest_qomino._core.errors import OverBudget, Unfit
from pytest_qomino._core.limits import MAX_ACTIVE_QUBITS
from pytest_qomino._exact.clifford.amplitudes import ActiveAmplitudes
from pytest_qomino._exact.clifford.conditions import Bit
from pytest_qomino._exact.clifford.notation import LETTERS
from pytest_qomino._exact.clifford.pauli_form import QUARTER_TURN, PauliForm, Rotation, before_turns

TOO_MANY_GATES = "too many of its gates are not Clifford"
_MAX_WORK = 5e6  # Microseconds.


@dataclass
class Work:
    """The microseconds that rotations may take, and have taken, in a state and all its copies."""

    budget: float = math.inf
    spent: float = 0.0

    def spend(self, microseconds: float) -> None:
        self.spent += microseconds
        if self.spent > _MAX_WORK:
            raise Unfit(TOO_MANY_GATES)
        if self.spent > self.budget:
            raise OverBudget


class Signature(NamedTuple):
    """How a product of Paulis and bits acts, as bits that add up under products.

    If any of `random` is set, it is a fair coin. If no bit of either is set, it is certain.
    """

    random: int
    active: int


class Histories:
    """`bits` has the parity that each clbit holds. Pauli strings are those of now, as wide as `form`."""

    def __init__(self, num_wires: int, work: Work) -> None:
        self.form = PauliForm(num_wires)
        self.bits: dict[Bit, int] = {}
        self.work = work
        self.factor = 1.0  # Of the weight.
        self._xs: dict[int, int] = {}  # The parity under which each qubit gets an X beneath.
        self._zs: dict[int, int] = {}  # The same for Z, which only active qubits feel.
        self._amplitudes = (
            ActiveAmplitudes()
        )  # An active qubit's axis has its number, and variable v's has -v.
        self._weighted = 0
        self._num_variables = 0

    def copy(self) -> Self:
        other = copy.copy(self)
        other.form, other.bits = self.form.copy(), self.bits.copy()
        other._xs, other._zs = self._xs.copy(), self._zs.copy()
        return other

    @property
    def weight(self) -> float:
        """The probability of all that was required so far."""
        return self.factor * self._amplitudes.weight

    @property
    def size(self) -> int:
        """A bound on how many stabilizer states the state beneath is a sum of, in any one history."""
        return int(self._amplitudes.tensor.size)

    def parity_of(self, bits: Collection[Bit]) -> int:
        parity = 0
        for bit in bits:
            parity ^= self.bits[bit]
        return parity

    def flip(self, pauli: stim.PauliString, parity: int) -> None:
        """Apply Pauli gates in the histories in which `parity` is 1."""
        if not parity:
            return
        axis, rotations = self.form.at_start(pauli), self.form.rotations
        for index, rotation in enumerate(rotations):
            if not rotation.pauli.commutes(axis):
                angle = -rotation.angle if parity & 1 else rotation.angle
                rotations[index] = rotation._replace(angle=angle, parity=rotation.parity ^ parity & ~1)
        self._flip_beneath(axis, parity)

    def measure(self, pauli: stim.PauliString) -> int:
        """Return the parity that the result is. It holds until the next measurement or requirement."""
        self.catch_up(pauli)
        axis = self.form.at_start(pauli)
        qubit = self._flipped_zero(axis)
        if qubit is None:
            return self._measure_active(axis)
        # The result is a fair coin, and a quarter turn takes the state to either outcome.
        result, zero = 1 << self._new_variable(), self._single("Z", qubit)
        turn = 1j * axis * zero
        self._flip_beneath(turn, result ^ self._xs.get(qubit, 0))
        self.form.add_turns_at_start(turn, 1, now=1j * pauli * self.form.now(zero))
        return result

    def require_even(self, parity: int) -> None:
        """Keep only the histories in which `parity` is 0."""
        if parity <= 1:
            self.factor *= 1 - parity
            return
        if coins := self._coins_in(parity):
            variable = coins.bit_length() - 1
            self.factor /= 2
        else:
            labels = list(_labels_in(parity))
            variable = -labels[0]
            self._amplitudes = self._amplitudes.where_parity(labels, parity & 1)
            self._weighted ^= 1 << variable
        self._eliminate(1 << variable, parity)

    def weight_if_odd(self, pauli: stim.PauliString, bits: Collection[Bit] = ()) -> float:
        """Return the weight of the histories in which measuring `pauli`, plus these bits, would give 1."""
        state = self.caught_up(pauli)
        axis = state.form.at_start(pauli)
        parity = state._sign(axis) ^ state.parity_of(bits)
        if state._flipped_zero(axis) is not None or state._coins_in(parity):
            return self.weight / 2
        letters = state._active_letters(axis) | dict.fromkeys(_labels_in(parity), "Z")
        if not letters:
            return self.weight * parity
        return state.factor * state._amplitudes.weight_where(letters, 1 if parity & 1 else -1)

    def signature(self, pauli: stim.PauliString, bits: Collection[Bit] = ()) -> Signature:
        """Return it, for a string that the state has caught up with."""
        axis, labels = self.form.at_start(pauli), self._amplitudes.labels
        parity = self._sign(axis) ^ self.parity_of(bits)
        flipped = sum(1 << qubit for qubit in axis.pauli_indices("XY") if qubit not in labels)
        letters = self._active_letters(axis) | dict.fromkeys(_labels_in(parity & self._weighted), "Z")
        active = sum(LETTERS.index(letter) << 2 * labels.index(label) for label, letter in letters.items())
        return Signature(self._coins_in(parity) << len(axis) | flipped, active)

    def caught_up(self, pauli: stim.PauliString) -> Self:
        """Return the state after `catch_up`, and leave this one as it is."""
        if not self.form.rotations:
            return self
        axis = self.form.at_start(pauli)
        if all(rotation.pauli.commutes(axis) for rotation in self.form.rotations):
            return self
        other = self.copy()
        other.catch_up(pauli)
        return other

    def catch_up(self, pauli: stim.PauliString) -> None:
        """Carry out the waiting rotations that could change the value of `pauli`."""
        if not self.form.rotations:
            return
        axes = [self.form.at_start(pauli)]
        relevant: list[Rotation] = []
        others: list[Rotation] = []
        for rotation in reversed(self.form.rotations):
            self.work.spend(1 + len(axes) / 4)
            if all(map(rotation.pauli.commutes, axes)):
                others.append(rotation)
            else:
                relevant.append(rotation)
                axes.append(rotation.pauli)
        self.form.rotations = [*reversed(relevant), *reversed(others)]
        for _ in relevant:
            self._carry_out(self.form.rotations.pop(0))

    def _carry_out(self, rotation: Rotation) -> None:
        self.work.spend(200 + 3 * len(self.form.rotations) + self._amplitudes.tensor.size / 30)
        axis = rotation.pauli
        if (qubit := self._flipped_zero(axis)) is not None:
            axis = self._activate(qubit, axis)
        letters = self._active_letters(axis)
        if not letters:  # It is a phase, in each history.
            return
        parity = self._as_weighted(rotation.parity ^ self._sign(axis))
        angle = -rotation.angle if parity & 1 else rotation.angle
        self._amplitudes = self._amplitudes.rotated(letters | dict.fromkeys(_labels_in(parity), "Z"), angle)
        if len(letters) <= 2:  # It may have undone an earlier rotation, and so free its qubits.
            for qubit in letters:
                if (certain := self._amplitudes.certain(qubit)) is not None:
                    self._measure_active(self._single(certain[0], qubit))

    def _activate(self, qubit: int, axis: stim.PauliString) -> stim.PauliString:
        """Return `axis` as X on `qubit` alone. Gates under that qubit's control do nothing while it is 0."""
        self._add_axis(qubit, (1, 0))
        control = self._single("Z", qubit)
        turns = [(control, 1)] if axis[qubit] == 2 else []
        rest = axis.copy()
        rest[qubit], rest.sign = "I", 1
        if rest.weight:
            self._flip_beneath(rest, self._xs.get(qubit, 0))
            turns += [(control, 1), (rest, 1), (control * rest, -1)]
        for turn, count in turns:
            self.form.add_turns_at_start(turn, count)
            axis = before_turns(axis, turn, count)
        return axis

    def _measure_active(self, axis: stim.PauliString) -> int:
        """Turn `axis` into Z on one active qubit, whose axis then becomes that of a variable."""
        letters = self._active_letters(axis)
        if not letters:
            return self._sign(axis)
        qubit = next(iter(letters))
        if letters[qubit] == "Z" and len(letters) > 1:
            axis = self._change_basis(self._single("X", qubit), axis)
        if letters != {qubit: "Z"}:
            axis = self._change_basis(1j * self._single("Z", qubit) * axis, axis)
        variable = self._new_variable()
        self._amplitudes = self._amplitudes.renamed(qubit, -variable)
        self._weighted |= 1 << variable
        self._xs[qubit] = self._xs.get(qubit, 0) ^ 1 << variable
        self._zs.pop(qubit, None)
        certain = self._amplitudes.certain(-variable)
        if certain is not None and certain[0] == "Z":
            self.require_even(1 << variable | (certain[1] == -1))
        elif certain is not None:  # Both values are as likely, and leave the same amplitudes.
            self._amplitudes = self._amplitudes.where_parity([-variable], 0)
            self._weighted ^= 1 << variable
            self.factor *= 2
        return self._sign(axis)

    def _change_basis(self, turn: stim.PauliString, axis: stim.PauliString) -> stim.PauliString:
        """Move a quarter turn from the amplitudes into the Clifford, and return what `axis` is then."""
        self._flip_beneath(turn, self._sign(turn) ^ (turn.sign == -1))
        angle = -QUARTER_TURN * turn.sign.real
        self._amplitudes = self._amplitudes.rotated(self._active_letters(turn), angle)
        self.form.add_turns_at_start(turn, 1)
        return before_turns(axis, turn, 1)

    def _as_weighted(self, parity: int) -> int:
        """Return `parity` in weighted variables alone."""
        if not self._coins_in(parity):
            return parity
        variable = self._new_variable()
        self._add_axis(-variable, (1, 1))
        self._weighted |= 1 << variable
        self.require_even(parity ^ 1 << variable)
        return 1 << variable

    def _eliminate(self, variable: int, zero: int) -> None:
        """Add the parity `zero` to each that holds `variable`."""
        for parities in (self._xs, self._zs, self.bits):
            parities.update({key: old ^ zero for key, old in parities.items() if old & variable})  # type: ignore[misc]
        for index, rotation in enumerate(self.form.rotations):
            if rotation.parity & variable:
                self.form.rotations[index] = rotation._replace(parity=rotation.parity ^ zero)

    def _add_axis(self, label: int, vector: tuple[int, int]) -> None:
        if len(self._amplitudes.labels) == MAX_ACTIVE_QUBITS:
            raise Unfit(TOO_MANY_GATES)
        self._amplitudes = self._amplitudes.with_axis(label, vector)

    def _flip_beneath(self, axis: stim.PauliString, parity: int) -> None:
        for qubit in axis.pauli_indices("XY"):
            self._xs[qubit] = self._xs.get(qubit, 0) ^ parity
        for qubit, letter in self._active_letters(axis).items():
            if letter != "X":
                self._zs[qubit] = self._zs.get(qubit, 0) ^ parity

    def _sign(self, axis: stim.PauliString) -> int:
        """Return the parity that is 1 where its own sign and the Pauli gates turn `axis` round."""
        parity = int(axis.sign == -1)
        for qubit in axis.pauli_indices("YZ"):
            parity ^= self._xs.get(qubit, 0)
        for qubit, under in self._zs.items():
            if axis[qubit] in (1, 2):
                parity ^= under
        return parity

    def _flipped_zero(self, axis: stim.PauliString) -> int | None:
        """Return a qubit that is 0 beneath, and that `axis` flips."""
        labels = self._amplitudes.labels
        return next((qubit for qubit in reversed(axis.pauli_indices("XY")) if qubit not in labels), None)

    def _active_letters(self, axis: stim.PauliString) -> dict[int, str]:
        return {qubit: "IXYZ"[axis[qubit]] for qubit in self._amplitudes.labels if qubit >= 0 and axis[qubit]}

    def _coins_in(self, parity: int) -> int:
        return parity & ~(self._weighted | 1)

    def _single(self, letter: str, qubit: int) -> stim.PauliString:
        return self.form.string(letter, [qubit])

    def _new_variable(self) -> int:
        self._num_variables += 1
        return self._num_variables


def _labels_in(parity: int) -> Iterator[int]:
    """Yield the label of the axis of each variable in `parity`."""
    while parity > 1:
        variable = parity.bit_length() - 1
        yield -variable
        parity ^= 1 << variable
