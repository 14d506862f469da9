"""Light cones: the part of a circuit that can affect an observable on a few wires.

Walk backwards from the end, and keep for each wire what the observable may be there: nothing, an operator
along one axis of the Bloch sphere, or anything. A block of gates on two wires then need not widen the cone.
It may commute with that axis, as an RZZ does with Z, or only carry it to the other wire, as a swap does. This
goes by the block's matrix, so it holds however the block was decomposed.
"""

import itertools
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pytest_qomino._circuits.gates import PAULI_BASIS, PAULI_PAIRS, is_diagonal
from pytest_qomino._exact.dense import matrix_of
from pytest_qomino._exact.past import clbit_wire, walk_back
from pytest_qomino._exact.steps import Event, Gate, GateSequence, Step

Axes = tuple[tuple[float, ...], ...]
"""What an observable may be on a wire, as the Bloch vectors that span it: one, or all three."""

AXES: dict[str, Axes] = {"X": ((1.0, 0.0, 0.0),), "Y": ((0.0, 1.0, 0.0),), "Z": ((0.0, 0.0, 1.0),)}
ANY: Axes = (*AXES["X"], *AXES["Y"], *AXES["Z"])
_ROUNDING = 1e-12  # A smaller part of an observable counts as none.


@dataclass(eq=False)
class ConeBlock:
    """A run of gates on one wire or one pair, or else one wider gate or one event.

    `indices` says where its `members` stand in the circuit.
    """

    wires: tuple[int, ...]
    members: list[Gate | Event]
    indices: list[int]
    _known: dict[tuple[Axes, ...], tuple[Axes, ...]] = field(default_factory=dict)
    _felt: dict[tuple[Axes, ...], list[int]] = field(default_factory=dict)

    @cached_property
    def matrix(self) -> np.ndarray:
        """The product of the gates of a block on one or two wires."""
        return matrix_of(GateSequence([gate for gate in self.members if isinstance(gate, Gate)]), self.wires)

    @cached_property
    def _transfer(self) -> np.ndarray:
        """Entry [b, a] is how much of the Pauli a before the block the Pauli b after it has."""
        paulis = PAULI_BASIS if len(self.wires) == 1 else PAULI_PAIRS
        before = self.matrix.conj().T @ paulis @ self.matrix
        return (before.reshape(len(paulis), -1) @ paulis.conj().reshape(len(paulis), -1).T).real / len(
            paulis[0]
        )

    def before(self, after: tuple[Axes, ...]) -> tuple[Axes, ...]:
        """Return what the observable may be on each wire before this block. No axes mean nothing."""
        if all(axes is ANY for axes in after):
            return after
        if len(self.wires) > 2:
            return after if self._commutes(after) else (ANY,) * len(after)
        if after not in self._known:
            rows = [self._transfer[[4**side, 2 * 4**side, 3 * 4**side]] for side in range(len(after))]
            images = np.vstack([np.array(axes) @ row for axes, row in zip(after, rows, strict=True) if axes])
            tables = images.reshape(len(images), -1, 4)
            by_wire = [tables[:, :, 1:]]
            if len(after) == 2:
                by_wire.append(tables.transpose(0, 2, 1)[:, :, 1:])
            self._known[after] = tuple(_span(table.reshape(-1, 3)) for table in by_wire)
        return self._known[after]

    def felt(self, after: tuple[Axes, ...]) -> list[int]:
        """Return `indices`, without the gates on a wire that the observable is off at that moment."""
        if all(after) or len(self.members) == 1:
            return self.indices
        if after not in self._felt:
            live, left, felt = dict(zip(self.wires, after, strict=True)), len(self.members), []
            while left and not all(live.values()):
                gate = self.members[left := left - 1]
                assert isinstance(gate, Gate)
                wires = gate.wires + gate.controls
                if any(own := tuple([live[wire] for wire in wires])):
                    live.update(zip(wires, ConeBlock(wires, [gate], []).before(own), strict=True))
                    felt.append(self.indices[left])
            self._felt[after] = self.indices[:left] + felt[::-1]
        return self._felt[after]

    def _commutes(self, after: tuple[Axes, ...]) -> bool:
        """A wide gate leaves Z alone on its controls, and on all its wires if it is diagonal."""
        gate = self.members[0]
        assert isinstance(gate, Gate)
        is_along_z = all(
            not axes or (axes is not ANY and abs(axes[0][2]) == 1 and not any(axes[0][:2])) for axes in after
        )
        if gate.controls:
            return is_along_z and not after[0]
        return is_along_z and is_diagonal(gate.matrix)


class Link(NamedTuple):
    """A block in a cone, with the axes on each of its wires before and after it."""

    block: ConeBlock
    before: tuple[Axes, ...]
    after: tuple[Axes, ...]


class Cones:
    """The cones of one circuit. It may have no `store`, whose variables would link any two wires."""

    def __init__(self, items: Iterable[Gate | Event]) -> None:
        self._blocks: list[tuple[tuple[int, ...], ConeBlock]] = []
        last: dict[int, ConeBlock | None] = {}
        for index, item in enumerate(items):
            wires = item.wires + item.controls if isinstance(item, Gate) else item.wires
            is_narrow = isinstance(item, Gate) and len(wires) <= 2
            block = last.get(wires[0]) if is_narrow else None
            if block is None or last.get(wires[-1]) is not block:
                block = ConeBlock(wires, [], [])
                clbits = map(clbit_wire, item.clbits) if isinstance(item, Event) else ()
                self._blocks.append(((*wires, *clbits), block))
                last |= dict.fromkeys(wires, block if is_narrow else None)
            block.members.append(item)
            block.indices.append(index)

    def past(self, axes: Mapping[int, Axes], clbits: Collection[int] = ()) -> list[Link]:
        """Return in order the blocks that act where the observable on these wires and clbits is."""
        marks = {**axes, **{clbit_wire(clbit): ANY for clbit in clbits}}
        links = [
            Link(block, before[: len(block.wires)], after[: len(block.wires)])
            for block, before, after in walk_back(self._blocks, marks, _before, unmarked=())
        ]
        return links[::-1]


def _before(block: ConeBlock, after: tuple[Axes, ...]) -> tuple[Axes, ...]:
    """The marks of an event's clbits follow those of its wires."""
    first = block.members[0]
    if isinstance(first, Gate):
        return block.before(after)
    if first.operation.name == "reset":
        return ((),)
    if first.operation.name == "measure":
        return ANY, ()
    return (ANY,) * len(after)


def narrowed(links: Sequence[Link], ends: Collection[int], spare: int) -> tuple[list[Step], dict[int, int]]:
    """Return steps that give the observable the same mean as `links`, on as few wires as it ever takes.

    They end on the wires `ends`. Also return on which of their wires each of the circuit's own starts. Wires
    from `spare` on are free.
    """
    new, taken, spares = {wire: wire for wire in ends}, set(ends), itertools.count(spare)
    items: list[Gate | Event] = []
    for block, before, after in reversed(links):
        first, wires = block.members[0], block.wires
        sources, targets = ([side for side, axes in enumerate(each) if axes] for each in (before, after))
        if isinstance(first, Event) and first.operation.name == "reset":
            del new[wires[0]]  # What is left has that wire start in 0.
        elif isinstance(first, Gate) and len(wires) == 2 and len(sources) == 1:
            matrix = _carrying(block.matrix, sources[0], targets[0], after[targets[0]])
            new[wires[sources[0]]] = wire = new.pop(wires[targets[0]])
            items.append(Gate(matrix, (wire,)))
        elif len(sources) == len(wires):  # Else it is a wide gate that commutes.
            for wire in wires:
                if wire not in new:
                    new[wire] = next(spares) if wire in taken else wire
                    taken.add(new[wire])
            on = tuple([new[wire] for wire in wires])
            if isinstance(first, Event):
                items.append(first._replace(wires=on))
            else:
                size = len(first.wires)
                items.append(
                    Gate(block.matrix, on) if len(on) <= 2 else Gate(first.matrix, on[:size], on[size:])
                )
    steps: list[Step] = []
    for item in reversed(items):
        if isinstance(item, Gate) and steps and isinstance(steps[-1], GateSequence):
            steps[-1].gates.append(item)
        else:
            steps.append(GateSequence([item]) if isinstance(item, Gate) else item)
    return steps, new


def _span(vectors: np.ndarray) -> Axes:
    sizes = np.abs(vectors).sum(axis=1)
    if sizes.max() <= _ROUNDING:
        return ()
    axis = vectors[sizes.argmax()]
    axis = np.where(np.abs(axis) > _ROUNDING / 100, axis, 0.0)
    axis /= np.linalg.norm(axis)
    return (
        ANY if np.abs(vectors - np.outer(vectors @ axis, axis)).max() > _ROUNDING else (tuple(axis.tolist()),)
    )


def _carrying(matrix: np.ndarray, source: int, target: int, after: Axes) -> np.ndarray:
    """Return the one-qubit gate that does to the observable what a block does, from one side to one side."""
    # With the other input in 0, the block is two operators, one for each value of the other output.
    tensor = matrix.reshape(2, 2, 2, 2).take(0, axis=2 + source)
    operators = tensor if target == 0 else tensor.transpose(1, 0, 2)
    if after is ANY:
        operator = max(operators, key=np.linalg.norm)
        return operator * 2**0.5 / np.linalg.norm(operator)
    observable = np.tensordot(after[0], PAULI_BASIS[1:], 1)
    image = sum(operator.conj().T @ observable @ operator for operator in operators)
    return np.linalg.eigh(observable)[1] @ np.linalg.eigh(image)[1].conj().T
