"""The question that is asked, and the walk that starts from it."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from pytest_qomino._circuits.gates import IDENTITY, SWAP
from pytest_qomino._core.errors import Unfit
from pytest_qomino._equivalence.blocks import DenseBlock
from pytest_qomino._equivalence.normal_form import NormalForm
from pytest_qomino._equivalence.walk import Walk
from pytest_qomino._exact.steps import Gate, GateSequence, touched_wires


class Side(NamedTuple):
    """Gates, and the wire on which each qubit starts and ends.

    Any other wire is a spare: it starts in 0, and where it ends is not looked at.
    """

    sequence: GateSequence
    starts: Sequence[int]
    ends: Sequence[int]

    def wires(self) -> list[int]:
        """Return the wire on which each label starts: the qubits, then the spares."""
        spares = touched_wires([self.sequence]).union(self.ends).difference(self.starts)
        return [*self.starts, *sorted(spares)]

    def form(self, width: int) -> NormalForm:
        """Return the normal form on `width` labels. Those that it lacks get idle, negative wires."""
        wires = self.wires()
        lowest = min(0, *wires)
        return NormalForm(self.sequence, [*wires, *range(lowest - (width - len(wires)), lowest)])


class Problem:
    """Two sides in normal form, on the same labels.

    Attributes:
        zeros: The labels that start in 0.
        ancillas: Those of them on which the reference has no node.
        ignored: The reference's labels whose outputs are not looked at.
    """

    def __init__(
        self, circuit: Side, reference: Side, zeros: Collection[int], ignored: Collection[int]
    ) -> None:
        num_qubits = len(circuit.starts)
        self.width = max(len(circuit.wires()), len(reference.wires()))
        self.forms = [circuit.form(self.width), reference.form(self.width)]
        self.zeros = {*zeros, *range(num_qubits, self.width)}
        self.ancillas = {label for label in self.zeros if not self.forms[1].runs[label]}
        compared = [qubit for qubit in range(num_qubits) if qubit not in ignored]
        ends = [
            [form.label_on[side.ends[qubit]] for qubit in compared]
            for side, form in zip((circuit, reference), self.forms, strict=True)
        ]
        unseen = [sorted(set(range(self.width)).difference(labels)) for labels in ends]
        self.ignored = set(unseen[1])
        if not self.ignored <= self.ancillas:
            raise Unfit("the reference acts on qubits that are not compared")
        self._pairs = list(zip(ends[0] + unseen[0], ends[1] + unseen[1], strict=True))

    @property
    def is_state(self) -> bool:
        """Whether there is just one input."""
        return len(self.zeros) == self.width

    @property
    def reaches_all(self) -> bool:
        """Whether some input gives each state of the reference's busy labels, at each of its nodes."""
        return self.zeros == self.ancillas

    @property
    def phase(self) -> float | None:
        """The global phase that no block holds. There is none if the reference leaves garbage."""
        actual, expected = self.forms
        unseen = [expected.turns[label] for label in self.ignored]
        if any(abs(turn[1, 0]) > 1e-8 for turn in unseen):
            return None
        return actual.phase - expected.phase - sum(float(np.angle(turn[0, 0])) for turn in unseen)

    def walk(self) -> Walk:
        """Return a walk that has consumed no node."""
        actual, expected = self.forms
        starts = [
            _single(IDENTITY, label, label, is_zero=label in self.ancillas) for label in range(self.width)
        ]
        ends = [
            _single(actual.turns[row].conj().T, row, column, is_zero=False)
            if column in self.ignored
            else _single(
                actual.turns[row].conj().T @ expected.turns[column],
                row,
                column,
                is_zero=column in self.ancillas,
            )
            for row, column in self._pairs
        ]
        return Walk(self.forms, (starts, ends))


def _single(matrix: np.ndarray, row: int, column: int, *, is_zero: bool) -> DenseBlock:
    return DenseBlock(matrix[:, :1], ((row,), ())) if is_zero else DenseBlock(matrix, ((row,), (column,)))


def swaps_home(place: dict[int, int]) -> list[Gate]:
    """Return swaps that take each label from the wire `place[label]` to its own, and update `place`.

    A negative label has no wire of its own, and only makes way.
    """
    holder = {wire: label for label, wire in place.items()}
    swaps = []
    for label in sorted(place):
        if label >= 0 and (wire := place[label]) != label:
            swaps.append(Gate(SWAP, (wire, label)))
            displaced = holder[label]
            place[displaced], holder[wire] = wire, displaced
            place[label] = holder[label] = label
    return swaps
