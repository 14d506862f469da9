"""A circuit with its routing and its one-qubit gates taken out.

Swaps become changes of label. One-qubit gates are pushed to the end, and turn the axes of the gates that
they pass. What stays are *nodes*, most of them a rotation between two axes. Neighbours on a wire that share
its axis commute, and form a *run*. A source and its transpiled form have nearly the same nodes and runs.
"""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from pytest_qomino._circuits.gates import SWAPPED, exchanged
from pytest_qomino._equivalence.fusion import Stretch, fuse
from pytest_qomino._equivalence.rotations import (
    ONE,
    Axis,
    Parts,
    Quaternion,
    before,
    kron,
    nearest_isometry,
    phase_of,
    rotation_matrices,
    take_apart,
    times,
    turn_matrix,
)
from pytest_qomino._exact.steps import Gate, GateSequence

NEGLIGIBLE = 1e-9
"""The most that one step towards the normal form may discard."""

MAX_NODE_WIRES = 6
"""A wider gate gets no matrix of its own here, and matches only its like."""


@dataclass(eq=False, slots=True)
class CommutingRun:
    """Nodes that commute on a wire, by their other wire. With no `axis` it holds just one."""

    axis: Axis | None
    nodes: dict[int, "Node"] = field(default_factory=dict)
    weight: float = 0.0
    index: int = -1


@dataclass(eq=False, slots=True)
class Node:
    """A gate on `wires`: a rotation by `angle` between the axes of its `runs`, or any other `matrix`.

    A node that is too wide for that keeps its `whole` gate, with the one-qubit gates around it in `turns`.
    `gates` and `leads` are those of a `Stretch`.
    """

    wires: tuple[int, ...]
    gates: list[int]
    leads: Sequence[list[int]]
    strength: float = math.pi / 4
    angle: float = 0.0
    matrix: np.ndarray = field(default_factory=lambda: np.empty(0))
    whole: Stretch | None = None
    turns: Sequence[np.ndarray] = ()
    runs: Sequence[CommutingRun] = ()
    index: int = -1
    depth: int = 0

    def as_gates(self, place: Sequence[int] | dict[int, int]) -> list[Gate]:
        """Return the node as gates, with wire w at `place[w]`."""
        wires = tuple([place[wire] for wire in self.wires])
        if self.whole is None:
            return [Gate(self.matrix, wires[::-1])]
        targets = len(self.whole.wires)
        turns = [Gate(turn, (wire,)) for turn, wire in zip(self.turns, wires, strict=True)]
        whole = Gate(self.whole.matrix, wires[:targets][::-1], wires[targets:])
        return [*turns, whole, *GateSequence(turns).inverse().gates]


class NormalForm:
    """Within `loss` in norm, the circuit is its `nodes`, then `turns`, times exp(i `phase`).

    A label is a place in the `wires` that the form was given, and moves with its qubit.

    Attributes:
        label_on: The label that ends on each wire.
        runs: The runs of each label, in order.
        tails: The indices of the gates after the last node of each label.
    """

    def __init__(self, sequence: GateSequence, wires: Sequence[int]) -> None:
        self.label_on = {wire: label for label, wire in enumerate(wires)}
        self.runs: list[list[CommutingRun]] = [[] for _ in wires]
        self.tails: list[list[int]] = [[] for _ in wires]
        self.phase, self.loss = sequence.phase, 0.0
        self._turns: list[Quaternion] = [ONE] * len(wires)
        self._nodes: dict[Node, None] = {}
        stretches = fuse(sequence.gates)
        pairs = [stretch.matrix for stretch in stretches if len(stretch.wires) == 2]
        parts = iter(take_apart(np.array(pairs, dtype=complex).reshape(-1, 4, 4)))
        for stretch in stretches:
            if len(stretch.wires) == 2:
                self._add_pair(stretch, next(parts))
            elif len(stretch.wires) == 1 and not stretch.controls:
                self._add_turn(stretch)
            else:
                self._add_wide(stretch)
        self.nodes = list(self._nodes)
        self.turns = [turn_matrix(turn) for turn in self._turns]
        self._finish()

    def _add_turn(self, stretch: Stretch) -> None:
        label = self.label_on[stretch.wires[0]]
        (a, b), (c, d) = stretch.matrix.tolist()
        phase = phase_of(a * d - b * c) / 2
        undo = cmath.exp(-1j * phase)
        top, bottom = a * undo + (d * undo).conjugate(), c * undo - (b * undo).conjugate()
        size = math.hypot(abs(top), abs(bottom))
        turn = (top.real / size, -bottom.imag / size, bottom.real / size, -top.imag / size)
        self.loss += float(np.linalg.norm(turn_matrix(turn) - stretch.matrix * undo))
        self.phase += phase
        self._turns[label] = times(turn, self._turns[label])
        self.tails[label] += stretch.gates

    def _add_pair(self, stretch: Stretch, parts: Parts) -> None:
        label_on, turns, tails = self.label_on, self._turns, self.tails
        high, low = stretch.wires
        first, second = labels = label_on[high], label_on[low]
        matrix, gates = stretch.matrix, stretch.gates
        tails[first] += stretch.leads[0]
        tails[second] += stretch.leads[1]
        while not _is_local(parts) and (earlier := self._take_last(first, second)) is not None:
            matrix = matrix @ self._turn_of(labels) @ _matrix_on(earlier, labels)
            turns[first] = turns[second] = ONE
            gates = [*earlier.gates, *tails[first], *tails[second], *gates]
            tails[earlier.wires[0]], tails[earlier.wires[1]] = earlier.leads
            parts = take_apart(matrix[None])[0]
        if parts.swaps:
            label_on[high], label_on[low] = second, first
        if parts.error > NEGLIGIBLE:
            matrix = matrix[SWAPPED] if parts.swaps else matrix
            self._add_matrix(matrix, labels, gates).strength = parts.strength
            return
        self.phase += parts.phase
        self.loss += parts.error
        if parts.angle > NEGLIGIBLE:
            node = self._new_node(labels, gates)
            node.angle = node.strength = parts.angle
            node.runs = (
                self._join(node, first, second, before(turns[first], parts.axes[0])),
                self._join(node, second, first, before(turns[second], parts.axes[1])),
            )
        else:
            self.loss += parts.angle
            tails[first] += gates
            tails[second] += gates
        turns[first] = times(parts.turns[0], turns[first])
        turns[second] = times(parts.turns[1], turns[second])

    def _take_last(self, first: int, second: int) -> Node | None:
        """Remove and return the node on just these labels that commutes with all later ones, if any."""
        runs, others = self.runs[first], self.runs[second]
        node = runs[-1].nodes.get(second) if runs and others else None
        if node is None or node is not others[-1].nodes.get(first) or len(node.wires) > 2:
            return None
        for stack, partner in ((runs, second), (others, first)):
            del stack[-1].nodes[partner]
            stack[-1].weight = max(0.0, stack[-1].weight - node.strength)
            if not stack[-1].nodes:
                stack.pop()
        del self._nodes[node]
        return node

    def _join(self, node: Node, label: int, partner: int, axis: Axis) -> CommutingRun:
        """Put `node` into the last run of `label` if their axes agree, and else into a new one."""
        runs = self.runs[label]
        if runs and (known := runs[-1].axis) is not None and partner not in runs[-1].nodes:
            run = runs[-1]
            sign = math.copysign(1, axis[0] * known[0] + axis[1] * known[1] + axis[2] * known[2])
            aligned = (sign * axis[0], sign * axis[1], sign * axis[2])
            cost = math.dist(aligned, known) * min(node.strength, run.weight)
            if cost <= NEGLIGIBLE:  # The weaker of the two gives way: its axis is the less certain.
                run.axis = aligned if node.strength > run.weight else known
                self.loss += cost
                node.angle *= sign
                run.weight += node.strength
                run.nodes[partner] = node
                return run
        runs.append(CommutingRun(axis, {partner: node}, node.strength))
        return runs[-1]

    def _add_wide(self, stretch: Stretch) -> None:
        labels = tuple([self.label_on[wire] for wire in stretch.wires + stretch.controls])
        if len(labels) > MAX_NODE_WIRES:
            node = self._new_lone_node(labels, stretch.gates)
            node.whole, node.turns = stretch, [turn_matrix(self._turns[label]) for label in labels]
            return
        matrix = np.eye(2 ** len(labels), dtype=complex)
        step = 2 ** len(stretch.controls)
        matrix[step - 1 :: step, step - 1 :: step] = stretch.matrix
        self._add_matrix(matrix, labels, stretch.gates)

    def _add_matrix(self, matrix: np.ndarray, labels: tuple[int, ...], gates: list[int]) -> Node:
        turn = self._turn_of(labels)
        node = self._new_lone_node(labels, gates)
        node.matrix, loss = nearest_isometry(turn.conj().T @ matrix @ turn)
        self.loss += loss
        return node

    def _turn_of(self, labels: Sequence[int]) -> np.ndarray:
        return reduce(kron, [turn_matrix(self._turns[label]) for label in labels])

    def _new_lone_node(self, labels: tuple[int, ...], gates: list[int]) -> Node:
        node = self._new_node(labels, gates)
        partners = [labels[1], *[labels[0]] * (len(labels) - 1)]
        node.runs = [CommutingRun(None, {partner: node}) for partner in partners]
        for label, run in zip(labels, node.runs, strict=True):
            self.runs[label].append(run)
        return node

    def _new_node(self, labels: tuple[int, ...], gates: list[int]) -> Node:
        node = Node(labels, gates, [self.tails[label] for label in labels])
        for label in labels:
            self.tails[label] = []
        self._nodes[node] = None
        return node

    def _finish(self) -> None:
        """Number the nodes and runs, and give the rotations their matrices, now that no axis will move."""
        depths = [0] * len(self.runs)
        for index, node in enumerate(self.nodes):
            node.index, node.depth = index, 1 + max([depths[label] for label in node.wires])
            for label in node.wires:
                depths[label] = node.depth
        self.depth = max(depths, default=0)
        for index, run in enumerate(run for runs in self.runs for run in runs):
            run.index = index
        if rotations := [node for node in self.nodes if node.angle]:
            for node, matrix in zip(rotations, _matrices(rotations), strict=True):
                node.matrix = matrix


def _is_local(parts: Parts) -> bool:
    return parts.angle <= NEGLIGIBLE and parts.error <= NEGLIGIBLE


def _matrices(rotations: Sequence[Node]) -> np.ndarray:
    axes = np.array([[run.axis for run in node.runs] for node in rotations])
    return rotation_matrices(np.array([node.angle for node in rotations]), axes[:, 0], axes[:, 1])


def _matrix_on(node: Node, labels: tuple[int, int]) -> np.ndarray:
    matrix = _matrices([node])[0] if node.angle else node.matrix
    return matrix if node.wires == labels else exchanged(matrix)
