"""The stabilizer simulator. Measurements, and Pauli gates that depend on their parities, do not branch it."""

import copy
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import stim

from pytest_qomino._circuits.classical import Memory
from pytest_qomino._core.errors import Unfit
from pytest_qomino._exact.clifford.amplitudes import DUST
from pytest_qomino._exact.clifford.conditions import (
    Bit,
    BitSum,
    ParityStore,
    feed_forward,
    value_of,
    with_value,
)
from pytest_qomino._exact.clifford.gates import CliffordPart, Part, inverse_tableau, parts_of
from pytest_qomino._exact.clifford.histories import Histories, Work
from pytest_qomino._exact.clifford.vectors import preparing
from pytest_qomino._exact.simulator import Simulator
from pytest_qomino._exact.steps import Event, GateSequence

_NOT_CLIFFORD = "it is not made of Clifford gates and stabilizer states alone"


class Stabilizer(Simulator):
    """A mixture, which knows no global phase. With `work` to spend, it takes other gates than Cliffords too.

    Once clbit c is `exposed`, it can be read along Z like a wire, of the number `~c`.
    """

    def __init__(self, num_wires: int = 0, work: Work | None = None) -> None:
        self.histories = Histories(num_wires, work or Work())
        self._takes_rotations = work is not None

    def copy(self) -> Self:
        other = copy.copy(self)
        other.histories = self.histories.copy()
        return other

    def run(self, sequence: GateSequence) -> None:
        if (cliffords := cliffords_of(sequence)) is not None:
            self._make_room([cliffords.last_wire])
            add = self.histories.form.inverse.prepend
            for inverse, wires in cliffords.gates:
                add(inverse, wires)
        elif self._takes_rotations:
            for gate in sequence.gates:
                self._make_room(gate.wires + gate.controls)
                self._add(parts_of(gate))
        else:
            raise Unfit(_NOT_CLIFFORD)

    def prepare(self, vector: np.ndarray, wires: Sequence[int]) -> None:
        self._add_on(preparing(vector, undoes=False), wires)

    def project(self, vector: np.ndarray, wires: Sequence[int]) -> None:
        histories = self.histories
        if wires[0] < 0:
            histories.require_even(histories.bits[~wires[0]] ^ bool(vector[1]))
            return
        self._add_on(preparing(vector, undoes=True), wires)
        for wire in wires:
            if histories.factor:
                histories.require_even(histories.measure(histories.form.string("Z", [wire])))

    def absorbs(self, event: Event, memory: Memory) -> bool:
        histories, name = self.histories, event.operation.name
        self._make_room(event.wires)
        if name in ("measure", "reset"):
            result = histories.measure(histories.form.string("Z", event.wires))
            if name == "measure":
                histories.bits[event.clbits[0]] = result
            else:
                histories.flip(histories.form.string("X", event.wires), result)
            return True
        action = feed_forward(event)
        if isinstance(action, ParityStore):
            histories.bits[action.target] = self._value(action.parity, memory)
        elif action is not None:
            for parity, paulis in action:
                histories.flip(self.string(paulis), self._value(parity, memory))
        return action is not None

    def settled(self, bit: Bit, memory: Memory) -> list[tuple[Self, Memory]]:
        parity = self.histories.bits.pop(bit, None)
        if parity is None:
            return [(self, memory)]
        if parity <= 1:
            return [(self, with_value(memory, bit, parity))]
        halves, least = [], DUST * self.weight()
        for value, state in enumerate((self.copy(), self)):
            state.histories.require_even(parity ^ value)
            if state.weight() > least:
                halves.append((state, with_value(memory, bit, value)))
        return halves

    def expose(self, clbits: Collection[int], memory: Memory) -> None:
        """Take over those of `clbits` that `memory` holds."""
        for clbit in clbits:
            self.histories.bits.setdefault(clbit, value_of(clbit, memory))

    def scale(self, factor: float) -> None:
        self.histories.factor *= factor**2

    def weight(self) -> float:
        return self.histories.weight

    def work(self, gates: int, wires: int, *, is_repeat: bool) -> int:
        if self._takes_rotations:
            return super().work(gates, wires, is_repeat=is_repeat)
        return (gates // 10 if is_repeat else gates) + wires

    def zero_amplitude(self) -> complex:
        raise Unfit("a stabilizer simulation knows no global phase")

    def pauli_mean(self, paulis: Mapping[int, str]) -> float:
        return self.weight() - 2 * self.histories.weight_if_odd(self.string(paulis), clbits_in(paulis))

    def string(self, paulis: Mapping[int, str]) -> stim.PauliString:
        """Return the part of a string that is on real wires."""
        letters = {wire: letter for wire, letter in paulis.items() if wire >= 0}
        self._make_room(letters)
        return self.histories.form.string(letters.values(), letters)

    def _value(self, parity: BitSum, memory: Memory) -> int:
        value, parities = parity.constant, self.histories.bits
        for bit in parity.bits:
            value ^= parities[bit] if bit in parities else value_of(bit, memory)
        return value

    def _add_on(self, parts: Sequence[Part], wires: Sequence[int]) -> None:
        self._make_room(wires)
        self._add(part._replace(wires=tuple([wires[place] for place in part.wires])) for part in parts)

    def _add(self, parts: Iterable[Part]) -> None:
        form = self.histories.form
        for part in parts:
            if isinstance(part, CliffordPart):
                form.add_clifford(part.inverse, part.wires)
            elif self._takes_rotations:
                self.histories.work.spend(50 + len(form.rotations) / 10)
                form.add_rotation(form.string(part.letters, part.wires), part.angle)
            else:
                raise Unfit(_NOT_CLIFFORD)

    def _make_room(self, wires: Iterable[int]) -> None:
        if (last := max(wires, default=-1)) >= len(self.histories.form.inverse):
            self.histories.form.widen(last + 1 + last // 4)


def clbits_in(paulis: Mapping[int, str]) -> list[int]:
    """Return the exposed clbits that a string reads."""
    return [~wire for wire in paulis if wire < 0]


class Cliffords(NamedTuple):
    """The inverse tableau of each gate, with its wires."""

    gates: list[tuple[stim.Tableau, tuple[int, ...]]]
    last_wire: int


def cliffords_of(sequence: GateSequence) -> Cliffords | None:
    """Return `sequence` for Stim, or None if one of its gates is no Clifford."""
    if "stim" not in sequence.cache:
        sequence.cache["stim"] = None
        gates = []
        for gate in sequence.gates:
            if (inverse := inverse_tableau(gate)) is None:
                return None
            gates.append((inverse, gate.wires))
        sequence.cache["stim"] = Cliffords(gates, max(sequence.wires, default=-1))
    return sequence.cache["stim"]
