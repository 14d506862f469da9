"""Take out the rotations that a transpiler puts on one side of a gate, and undoes on the other.

Each wire has a *frame*: the one-qubit gates that are still owed to it. In a turned frame, a Pauli fault is a
sum of Pauli faults at the same instruction. So the same numbers of faults can go unseen, with it or without.

A routed pair of wires may be Clifford only after several gates. A fault among those is a sum of Pauli faults
at any of them that acts on both wires, so they count as one gate.
"""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import stim

from pytest_qomino._circuits.gates import IDENTITY, PAULIS, exchanged
from pytest_qomino._circuits.tableaus import exact_matrix
from pytest_qomino._codes.faults import Location
from pytest_qomino._exact.clifford.gates import ROUNDING, inverse_tableau
from pytest_qomino._exact.steps import Event, Gate

_AXES = np.array([PAULIS[letter] for letter in "XYZ"])
_GENERATORS = np.array(
    [np.kron(*pair) for axis in _AXES[::2] for pair in ((IDENTITY, axis), (axis, IDENTITY))]
)


def without_frames(locations: Sequence[Location]) -> list[Location]:
    """Return the same instructions, with Clifford steps wherever the frames allow. They keep all results."""
    walk = _Walk()
    for location in locations:
        walk.add(location)
    walk.give_up(list(walk.pairs))
    return [
        location._replace(steps=steps, wires=() if place in walk.hidden else location.wires)
        for place, (location, steps) in enumerate(zip(locations, walk.steps, strict=True))
    ]


@dataclass(eq=False)
class _Pair:
    """Gates on two wires whose product is no Clifford yet, each with the place of its instruction."""

    wires: tuple[int, ...]
    gates: list[tuple[int, Gate]] = field(default_factory=list)
    product: np.ndarray = field(default_factory=lambda: np.eye(4, dtype=complex))

    def add(self, place: int, gate: Gate) -> None:
        self.gates.append((place, gate))
        matrix = gate.matrix if len(gate.wires) == 2 else np.kron(IDENTITY, gate.matrix)
        self.product = (matrix if gate.wires[0] == self.wires[0] else exchanged(matrix)) @ self.product


class _Walk:
    """`steps` has those of each instruction so far. The faults of the `hidden` ones count at another."""

    def __init__(self) -> None:
        self.steps: list[list[Gate | Event]] = []
        self.hidden: set[int] = set()
        self.pairs: dict[int, _Pair] = {}
        self._frames: dict[int, tuple[int, np.ndarray]] = {}  # With the place of the wire's last instruction.
        self._widths: list[int] = []

    def add(self, location: Location) -> None:
        place = len(self.steps)
        self.steps.append([])
        self._widths.append(len(location.wires))
        self._make_room(location.wires)
        for step in location.steps:
            wires = step.wires if isinstance(step, Event) else step.controls + step.wires
            if isinstance(step, Event) or step.controls or len(wires) > 2:
                self.give_up(wires)
                self._pay_frames(wires, step.operation.name if isinstance(step, Event) else "")
                self.steps[place].append(step)
                continue
            self._make_room(wires)
            if len(wires) == 2 or wires[0] in self.pairs:
                self._add_to_pair(place, step)
            else:
                owed = self._frames.pop(wires[0], None)
                self._add_turn(place, wires[0], step.matrix if owed is None else step.matrix @ owed[1])

    def give_up(self, wires: Iterable[int]) -> None:
        """Leave the gates of the pairs on these wires as they are."""
        for wire in wires:
            if (pair := self.pairs.get(wire)) is not None:
                for place, gate in pair.gates:
                    self.steps[place].append(gate)
                for own in pair.wires:
                    del self.pairs[own]

    def _make_room(self, wires: Sequence[int]) -> None:
        self.give_up([one for one in wires if one in self.pairs and {*wires} - {*self.pairs[one].wires}])

    def _add_turn(self, place: int, wire: int, matrix: np.ndarray) -> None:
        if inverse_tableau(gate := Gate(matrix, (wire,))) is None:
            self._frames[wire] = place, matrix
        else:
            self.steps[place].append(gate)

    def _add_to_pair(self, place: int, gate: Gate) -> None:
        if (pair := self.pairs.get(gate.wires[0])) is None:
            if self._frames.keys().isdisjoint(gate.wires) and inverse_tableau(gate) is not None:
                self.steps[place].append(gate)
                return
            pair = _Pair(gate.wires)
            self.pairs.update(dict.fromkeys(gate.wires, pair))
            for wire in gate.wires:
                if wire in self._frames:
                    last, frame = self._frames.pop(wire)
                    pair.add(last, Gate(frame, (wire,)))
        pair.add(place, gate)
        if len(gate.wires) == 1 or (frames := _frames_after(pair.product.tobytes())) is None:
            return
        first = next(at for at, own in pair.gates if len(own.wires) == 2)
        self.hidden.update(at for at, _ in pair.gates if at > first and self._widths[at] == 1)
        self.steps[place].append(Gate(np.kron(*frames[::-1]).conj().T @ pair.product, pair.wires))
        for wire, frame in zip(pair.wires, frames, strict=True):
            del self.pairs[wire]
            self._add_turn(place, wire, frame)

    def _pay_frames(self, wires: Sequence[int], name: str) -> None:
        """Put what is owed before the operation of this `name`, but for what that cannot tell."""
        for wire in wires:
            if wire in self._frames:
                last, frame = self._frames.pop(wire)
                if name == "measure":
                    frame = _but_for_phases(frame)
                if name != "reset":
                    self.steps[last].append(Gate(frame, (wire,)))


@functools.lru_cache(maxsize=4096)
def _frames_after(entries: bytes) -> tuple[np.ndarray, ...] | None:
    """Write a gate on two wires as a Clifford and then the least turn of each wire. Return those turns.

    Such a gate takes each Pauli to a product of two axes, and the axes on one wire are at right angles.
    """
    matrix, frames = np.frombuffer(entries, dtype=complex).reshape(4, 4), []
    images = (matrix @ _GENERATORS @ matrix.conj().T).reshape(4, 2, 2, 2, 2)
    basis = np.array([IDENTITY, *_AXES])
    weights = np.einsum("gabcd,ica,jdb->gij", images, basis, basis).real / 4
    for by_axis in (weights[:, :, 1:], weights.swapaxes(1, 2)[:, :, 1:]):
        axes = by_axis.reshape(-1, 3)
        first = axes[np.linalg.norm(axes, axis=1).argmax()]
        first = first / np.linalg.norm(first)
        across = axes - np.outer(axes @ first, first)
        second = across[np.linalg.norm(across, axis=1).argmax()]
        up = np.linalg.eigh(np.tensordot(first, _AXES, 1))[1][:, 1]
        down = np.tensordot(second, _AXES, 1) @ up
        turns = np.column_stack([up, down / np.linalg.norm(down)]) @ _cliffords()
        frames.append(turns[np.abs(np.trace(turns, axis1=1, axis2=2)).argmax()])
    rest = np.kron(*frames[::-1]).conj().T @ matrix
    return None if inverse_tableau(Gate(rest, (0, 1))) is None else tuple(frames)


def _but_for_phases(frame: np.ndarray) -> np.ndarray:
    """Return a Clifford that differs from `frame` by a later turn about Z, or else `frame`."""
    errors = np.abs((frame @ _cliffords().conj().transpose(0, 2, 1))[:, 0, 1])
    return frame if errors.min() > ROUNDING else _cliffords()[errors.argmin()]


@functools.cache
def _cliffords() -> np.ndarray:
    return np.array([exact_matrix(tableau) for tableau in stim.Tableau.iter_all(1)])
