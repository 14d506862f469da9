"""Walk a circuit backwards with many parities at once, to see where a fault would flip each.

At each moment a parity is a Pauli string times some clbits. A fault flips it if the two anticommute.
A *mask* is an integer with one bit for each parity.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import stim

from pytest_qomino._core.errors import Unfit
from pytest_qomino._exact.clifford.conditions import Bit, ParityStore, feed_forward
from pytest_qomino._exact.clifford.gates import CliffordPart, RotationPart, parts_of
from pytest_qomino._exact.clifford.notation import Flow
from pytest_qomino._exact.clifford.pauli_form import split_angle
from pytest_qomino._exact.steps import Event, Gate


class Regions:
    """The ends of some flows, carried back to the moment in hand."""

    def __init__(self, flows: Sequence[Flow]) -> None:
        self.xs: dict[int, int] = defaultdict(int)  # The mask of the parities with X or Y on each wire.
        self.zs: dict[int, int] = defaultdict(int)
        self.bits: dict[Bit, int] = defaultdict(int)
        self._known: dict[int, tuple[stim.Tableau, list[list[int]]]] = {}
        for index, flow in enumerate(flows):
            self.multiply(flow.after, 1 << index)
            for clbit in flow.clbits:
                self.bits[clbit] ^= 1 << index

    def multiply(self, paulis: Mapping[int, str], mask: int) -> None:
        """Multiply the parities in `mask` by a string, but for its sign."""
        for wire, letter in paulis.items():
            if letter != "Z":
                self.xs[wire] ^= mask
            if letter != "X":
                self.zs[wire] ^= mask

    def flipped_by(self, paulis: Iterable[tuple[int, str]]) -> int:
        mask = 0
        for wire, letter in paulis:
            if letter != "Z":
                mask ^= self.zs[wire]
            if letter != "X":
                mask ^= self.xs[wire]
        return mask

    def on(self, wires: Iterable[int]) -> int:
        """Return the parities that some fault on these wires would flip."""
        mask = 0
        for wire in wires:
            mask |= self.xs[wire] | self.zs[wire]
        return mask

    def step_back(self, step: Gate | Event) -> int:
        """Go to before `step`. Return the parities that it does not commute with, and so makes uncertain.

        Raise `Unfit` for control flow that is more than Pauli gates on parities.
        """
        if isinstance(step, Gate):
            return self._before_gate(step)
        name = step.operation.name
        if name == "measure":
            self.zs[step.wires[0]] ^= self.bits.pop(step.clbits[0], 0)
            return self.xs[step.wires[0]]
        if name == "reset":
            self.zs.pop(step.wires[0], None)
            return self.xs.pop(step.wires[0], 0)
        action = feed_forward(step)
        if action is None:
            raise Unfit
        if isinstance(action, ParityStore):
            readers = [(action.parity, self.bits.pop(action.target, 0))]
        else:
            readers = [(parity, self.flipped_by(paulis.items())) for parity, paulis in action]
        for parity, mask in readers:
            for bit in parity.bits:
                self.bits[bit] ^= mask
        return 0

    def _before_gate(self, gate: Gate) -> int:
        uncertain = 0
        for part in reversed(list(parts_of(gate))):
            if isinstance(part, RotationPart):
                uncertain |= self._before_rotation(part)
            else:
                self._before_clifford(part)
        return uncertain

    def _before_rotation(self, rotation: RotationPart) -> int:
        axis = dict(zip(rotation.wires, rotation.letters, strict=True))
        turned, (turns, rest) = self.flipped_by(axis.items()), split_angle(rotation.angle)
        if turns % 2:
            self.multiply(axis, turned)
        return turned if rest else 0

    def _before_clifford(self, clifford: CliffordPart) -> None:
        rows = [(masks, wire) for masks in (self.xs, self.zs) for wire in clifford.wires]
        after = [masks.pop(wire, 0) for masks, wire in rows]
        for mask, images in zip(after, self._images(clifford.inverse), strict=True):
            for image in images:
                masks, wire = rows[image]
                masks[wire] ^= mask

    def _images(self, inverse: stim.Tableau) -> list[list[int]]:
        """For X on each wire and then Z, return which of those it is a product of before the gate."""
        if id(inverse) not in self._known:  # A tableau has no hash. It is kept, so that its id stays its own.
            x2x, x2z, z2x, z2z, _, _ = inverse.to_numpy()
            rows = np.block([[x2x, x2z], [z2x, z2z]])
            self._known[id(inverse)] = inverse, [np.flatnonzero(row).tolist() for row in rows]
        return self._known[id(inverse)][1]
