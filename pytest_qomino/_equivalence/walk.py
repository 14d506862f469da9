"""Consume two circuits from one end, while their difference stays a product of small blocks.

From the start the difference is A B^-1 of what was consumed, with A the circuit and B the reference. From
the end it is A^-1 B. Every move is exact but for the splitting of a block, whose norm goes into `loss`. So
the order of moves decides how far a walk gets, and never what it proves.
"""

import copy
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np

from pytest_qomino._equivalence.blocks import CIRCUIT, REFERENCE, DenseBlock, applied, distinct, merged, split
from pytest_qomino._equivalence.normal_form import CommutingRun, Node, NormalForm

START, END = 0, 1
"""The two ends."""

Move = tuple[tuple[int, Node], ...]
"""Nodes that are consumed together, each with its side."""


class Remainder:
    """The nodes of one side that are not yet consumed."""

    def __init__(self, form: NormalForm) -> None:
        self.form = form
        self.is_left = bytearray([1]) * len(form.nodes)
        self._ends = bytearray(len(form.nodes))
        self._sizes = [len(run.nodes) for runs in form.runs for run in runs]
        self._places = [[0] * len(form.runs), [len(runs) - 1 for runs in form.runs]]

    def copy(self) -> Self:
        other = copy.copy(self)
        other.is_left, other._ends, other._sizes = self.is_left.copy(), self._ends.copy(), self._sizes.copy()
        other._places = [places.copy() for places in self._places]
        return other

    def nodes(self) -> list[Node]:
        """Return those left, in order."""
        return [node for node in self.form.nodes if self.is_left[node.index]]

    def taken_at(self, end: int) -> list[Node]:
        """Return those consumed at `end`, in order."""
        return [
            node for node in self.form.nodes if not self.is_left[node.index] and self._ends[node.index] == end
        ]

    def run_at(self, end: int, wire: int) -> CommutingRun | None:
        """Return the outermost run on `wire` that is not used up."""
        if self._places[START][wire] > self._places[END][wire]:
            return None
        return self.form.runs[wire][self._places[end][wire]]

    def is_free(self, end: int, node: Node) -> bool:
        """Tell whether `node` is left, and commutes with all that is left between it and `end`."""
        if not self.is_left[node.index]:
            return False
        runs, places = self.form.runs, self._places[end]
        for wire, run in zip(node.wires, node.runs, strict=True):  # noqa: SIM110
            if runs[wire][places[wire]] is not run:
                return False
        return True

    def free_on(self, end: int, wires: Iterable[int]) -> list[Node]:
        """Return the free nodes on any of `wires`."""
        runs = filter(None, [self.run_at(end, wire) for wire in wires])
        nodes = dict.fromkeys([node for run in runs for node in run.nodes.values()])
        return [node for node in nodes if self.is_free(end, node)]

    def take(self, end: int, node: Node) -> list[int]:
        """Consume a free node. Return the wires on which that uncovers a run."""
        self.is_left[node.index], self._ends[node.index] = 0, end
        uncovered = []
        for wire, run in zip(node.wires, node.runs, strict=True):
            self._sizes[run.index] -= 1
            if not self._sizes[run.index]:
                self._places[end][wire] += 1 if end == START else -1
                uncovered.append(wire)
        return uncovered


class Outcome(NamedTuple):
    """What a move would make of the blocks that it touches."""

    move: Move
    before: list[DenseBlock]
    after: list[DenseBlock]
    loss: float

    @property
    def is_closed(self) -> bool:
        return all(block.width == 1 for block in self.after)


class Walk:
    """What is left of both sides, and the difference at both ends.

    Attributes:
        blocks: For each end and side, the block that holds each label.
        opened: For each end, the nodes that went into blocks since all had one wire.
        loss: A bound on the norm of all that was discarded.
        tiny_loss: The part of `loss` from pairs of nodes that cancelled but for a tiny rotation.
        end: The end at which moves are made.
        work: A count of the effort so far, which copies share.
    """

    def __init__(self, forms: Sequence[NormalForm], ends: Sequence[Sequence[DenseBlock]]) -> None:
        self.remainders = [Remainder(form) for form in forms]
        self.blocks = [
            [{wire: block for block in blocks for wire in block.wires[side]} for side in (CIRCUIT, REFERENCE)]
            for blocks in ends
        ]
        self.opened: list[list[tuple[int, Node]]] = [[], []]
        self.loss = sum(form.loss for form in forms)
        self.tiny_loss = 0.0
        self.end = START
        self.work = [0]
        self._waiting: list[tuple[int, Node]] = []

    def copy(self) -> Self:
        other = copy.copy(self)
        other.remainders = [remainder.copy() for remainder in self.remainders]
        other.blocks = [[blocks.copy() for blocks in by_side] for by_side in self.blocks]
        other.opened = [nodes.copy() for nodes in self.opened]
        other._waiting = self._waiting.copy()
        return other

    @property
    def num_left(self) -> int:
        return sum(remainder.is_left.count(1) for remainder in self.remainders)

    def turn_to(self, end: int) -> None:
        """Go on at `end`, and look at all its free nodes afresh."""
        self.end = end
        self._waiting = self.free_nodes()

    def free_nodes(self) -> list[tuple[int, Node]]:
        """Return the nodes that could be consumed next, with their sides."""
        return [
            (side, node)
            for side, left in enumerate(self.remainders)
            for node in left.free_on(self.end, range(len(left.form.runs)))
        ]

    def match(self, tolerance: float) -> list[tuple[int, Node]]:
        """Consume every pair of nodes that cancel within `tolerance`. Return free nodes that did not."""
        unmatched = []
        while self._waiting:
            side, node = self._waiting.pop()
            if self.remainders[side].is_free(self.end, node):
                move = self.pair(side, node) or self._on_ancilla(side, node)
                if move is None or not self.take_if_closed(move, tolerance):
                    unmatched.append((side, node))
        return [(side, node) for side, node in unmatched if self.remainders[side].is_left[node.index]]

    def _on_ancilla(self, side: int, node: Node) -> Move | None:
        """A gate on an ancilla in a known state may amount to one-qubit gates, and need no partner."""
        blocks = [self.blocks[self.end][side][wire].matrix for wire in node.wires]
        is_worth_trying = all(len(block) == 2 for block in blocks) and any(
            block.size == 2 for block in blocks
        )
        return ((side, node),) if is_worth_trying else None

    def facing(self, side: int, node: Node) -> list[int] | None:
        """Return the other side's label for each of the node's, if each stands alone and has one."""
        blocks, wires = self.blocks[self.end][side], []
        for wire in node.wires:
            rows, columns = labels = blocks[wire].wires
            if len(rows) != 1 or not columns:
                return None
            wires.append(labels[1 - side][0])
        return wires

    def pair(self, side: int, node: Node) -> Move | None:
        """Return `node` with the free node on the same wires of the other side, if there is one."""
        other, wires = self.remainders[1 - side], self.facing(side, node)
        if wires is None or (run := other.run_at(self.end, wires[0])) is None:
            return None
        partner = run.nodes.get(wires[1]) if len(wires) == 2 else next(iter(run.nodes.values()))
        if partner is None or not other.is_free(self.end, partner) or set(partner.wires) != set(wires):
            return None
        if side == CIRCUIT:
            return (CIRCUIT, node), (REFERENCE, partner)
        return (CIRCUIT, partner), (REFERENCE, node)

    def touched(self, move: Move) -> list[DenseBlock]:
        """Return the blocks that `move` acts on."""
        blocks = self.blocks[self.end]
        return distinct([blocks[side][wire] for side, node in move for wire in node.wires])

    def closed_outcome(self, move: Move, tolerance: float) -> Outcome | None:
        """Work out `move`, if it leaves each of its wires standing alone."""
        if move[0][1].whole is not None or move[-1][1].whole is not None:
            return self._whole_outcome(move, tolerance)
        outcome = self.outcome(move, tolerance)
        return outcome if outcome.is_closed else None

    def take_if_closed(self, move: Move, tolerance: float) -> bool:
        """Make `move` if it leaves each of its wires standing alone."""
        if (outcome := self.closed_outcome(move, tolerance)) is not None:
            self.take(outcome)
        return outcome is not None

    def outcome(self, move: Move, tolerance: float) -> Outcome:
        """Work out `move`, without making it."""
        before = self.touched(move)
        block = merged(before)
        self.work[0] += 1 + block.matrix.size // 1024
        for side, node in move:
            block = applied(
                block, side, node.matrix if self.end == START else node.matrix.conj().T, node.wires
            )
        return Outcome(move, before, *split(block, tolerance))

    def take(self, outcome: Outcome) -> None:
        """Make a move."""
        blocks = self.blocks[self.end]
        for block in outcome.after:
            for side in (CIRCUIT, REFERENCE):
                for wire in block.wires[side]:
                    blocks[side][wire] = block
        self.loss += outcome.loss
        for side, node in outcome.move:
            self._wake(side, self.remainders[side].take(self.end, node))
        if len(outcome.after) > 1 and any(block.width > 1 for block in outcome.before):
            for side in (CIRCUIT, REFERENCE):
                self._wake(side, [block.wires[side][0] for block in outcome.after if block.wires[side]])

    def _wake(self, side: int, wires: Iterable[int]) -> None:
        for wire in wires:
            if (run := self.remainders[side].run_at(self.end, wire)) is not None:
                self._waiting += [(side, node) for node in run.nodes.values()]

    def _whole_outcome(self, move: Move, tolerance: float) -> Outcome | None:
        """Two wide gates cancel if they are the same, and what lies between them commutes with them."""
        if len(move) < 2:
            return None
        (_, own), (_, other) = move
        if own.whole is None or other.whole is None or own.whole.matrix.shape != other.whole.matrix.shape:
            return None
        gate, targets = own.whole.matrix, len(own.whole.wires)
        loss = float(np.linalg.norm(gate - other.whole.matrix))
        blocks = self.touched(move)
        for place, (turn, block) in enumerate(zip(own.turns, blocks, strict=True)):
            facing = other.wires.index(block.wires[REFERENCE][0])
            if facing != place and min(facing, place) < targets:
                return None
            between = turn @ block.matrix @ other.turns[facing].conj().T
            if place >= targets:
                loss += abs(between[0, 1]) + abs(between[1, 0])
            elif targets == 1:
                loss += float(np.linalg.norm(gate @ between - between @ gate))
            else:
                loss += 2 * float(np.linalg.norm(between - np.trace(between) / 2 * np.eye(2)))
        return Outcome(move, blocks, blocks, loss) if loss <= tolerance else None

    def open_blocks(self) -> list[DenseBlock]:
        """Return the blocks of several wires at the present end."""
        blocks = self.blocks[self.end][CIRCUIT].values()
        return distinct([block for block in blocks if len(block.matrix) > 2])
