"""What a walk leaves, as a circuit of its own.

With P the nodes that the reference lost from its start, B^-1 A = P^-1 C P within the walk's loss. C is the
*core*. So the two circuits differ on the input x as C differs from the identity on P x.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pytest_qomino._circuits.wiring import groups_of
from pytest_qomino._equivalence.blocks import CIRCUIT, REFERENCE, DenseBlock, distinct
from pytest_qomino._equivalence.normal_form import Node
from pytest_qomino._equivalence.problem import Problem, swaps_home
from pytest_qomino._equivalence.walk import END, START, Walk
from pytest_qomino._exact.steps import Gate, GateSequence


class Piece(NamedTuple):
    """Gates on `wires`, of which `zeros` start in 0, and `ignored` are not looked at in the end."""

    gates: list[Gate]
    wires: list[int]
    zeros: list[int]
    ignored: list[int]


class Core:
    """The core of a walk, on the reference's labels, in `pieces` that share no wire."""

    def __init__(self, problem: Problem, walk: Walk) -> None:
        self._walk = walk
        starts, ends = (distinct(walk.blocks[end][CIRCUIT].values()) for end in (START, END))
        self._own_wire = _wires_of_rows(starts, problem.ancillas)
        gates = [self._as_gate(block) for block in starts]
        gates += _gates_of(walk.remainders[CIRCUIT].nodes(), self._own_wire)
        gates += GateSequence([self._as_gate(block) for block in ends]).inverse().gates
        place, unseen = {}, []
        for rows, columns in (block.wires for block in ends):
            for row, column in zip(rows, _padded(rows, columns), strict=True):
                label = -1 - row if column is None or column in problem.ignored else column
                place[label] = self._own_wire[row]
                if column in problem.ignored:
                    unseen.append(label)
        gates += GateSequence(_gates_of(walk.remainders[REFERENCE].nodes(), place)).inverse().gates
        gates += swaps_home(place)
        ignored = {place[label] for label in unseen}
        self.pieces = [
            Piece(
                own, wires, sorted(problem.ancillas.intersection(wires)), sorted(ignored.intersection(wires))
            )
            for wires, own in separated(gates, range(problem.width))
        ]

    def _as_gate(self, block: DenseBlock) -> Gate:
        """Return `block` as a unitary. Its first wires, which it takes to be 0, get further columns."""
        matrix = block.matrix
        if len(matrix) > (known := matrix.shape[1]):
            matrix = np.hstack([matrix, np.linalg.qr(matrix, mode="complete")[0][:, known:]])
        return Gate(matrix, tuple([self._own_wire[row] for row in reversed(block.wires[CIRCUIT])]))

    def prefix(self) -> list[Gate]:
        """Return P."""
        left = self._walk.remainders[REFERENCE]
        return _gates_of(left.taken_at(START), range(len(left.form.runs)))

    def indices(self, wires: set[int]) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """Return the gates of the circuit, and of the reference, that went into the core on `wires`."""
        rows = {row for row, wire in self._own_wire.items() if wire in wires}
        return self._indices(CIRCUIT, rows), self._indices(REFERENCE, wires)

    def _indices(self, side: int, labels: set[int]) -> tuple[int, ...]:
        left = self._walk.remainders[side]
        opened = [node for nodes in self._walk.opened for own, node in nodes if own == side]
        indices: set[int] = set()
        for node in left.nodes() + opened:
            if labels.intersection(node.wires):
                indices.update(node.gates, *node.leads)
        following = dict.fromkeys(labels)
        for node in left.taken_at(END):  # The one-qubit gates just after the core belong to it too.
            for label, lead in zip(node.wires, node.leads, strict=True):
                if following.pop(label, False) is None:
                    indices.update(lead)
        return tuple(sorted(indices.union(*[left.form.tails[label] for label in following])))


def separated(gates: Sequence[Gate], wires: Iterable[int]) -> Iterator[tuple[list[int], list[Gate]]]:
    """Yield each connected group of `wires` with its gates."""
    links = {(gate.wires[0], wire) for gate in gates for wire in gate.wires[1:] + gate.controls}
    groups: list[tuple[list[int], list[Gate]]] = [(group, []) for group in groups_of(wires, links)]
    gates_on = {wire: own for group, own in groups for wire in group}
    for gate in gates:
        gates_on[gate.wires[0]].append(gate)
    yield from groups


def _padded(rows: tuple[int, ...], columns: tuple[int, ...]) -> list[int | None]:
    return [*[None] * (len(rows) - len(columns)), *columns]


def _wires_of_rows(starts: Sequence[DenseBlock], ancillas: set[int]) -> dict[int, int]:
    """Put each label of the circuit on the reference's label that it faces, or else on an ancilla."""
    facing = {
        row: column
        for rows, columns in (block.wires for block in starts)
        for row, column in zip(rows, _padded(rows, columns), strict=True)
    }
    unused = iter([label for label in sorted(ancillas) if facing[label] is not None])
    wires = {}
    for row, column in facing.items():
        if column is None:
            column = row if row in ancillas else next(unused)
        wires[row] = column
    return wires


def _gates_of(nodes: Iterable[Node], place: Sequence[int] | dict[int, int]) -> list[Gate]:
    return [gate for node in nodes for gate in node.as_gates(place)]
