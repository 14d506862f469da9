"""Tell two circuits apart by the state in which they leave one qubit.

Each side runs alone, so the light cone is half as wide as the core's. If the two states of the qubit are at
the trace distance T, the fidelity of the whole is at most 1 - T^2.
"""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from pytest_qomino._core.errors import Unfit
from pytest_qomino._equivalence.blocks import CIRCUIT, REFERENCE, DenseBlock, distinct
from pytest_qomino._equivalence.clusters import Clusters
from pytest_qomino._equivalence.distance import angle_of_norm
from pytest_qomino._equivalence.normal_form import Node
from pytest_qomino._equivalence.problem import Problem
from pytest_qomino._equivalence.walk import END, START, Walk
from pytest_qomino._equivalence.witness import prepared
from pytest_qomino._exact.dense import Dense
from pytest_qomino._exact.past import walk_back
from pytest_qomino._exact.steps import Gate, GateSequence

MAX_CONE_WIRES = 21
_MAX_WORK = 2**29  # Gates times amplitudes, over all cones.
_MAX_CONES = 40


class Marginals:
    """Both sides of a walk whose blocks all have one wire, up to where it got from the end.

    They begin where it got from the start; or, `from_input`, where the circuits do.
    """

    def __init__(self, problem: Problem, walk: Walk, *, from_input: bool) -> None:
        self._labels = range(problem.width)
        self._starts = distinct((problem.walk() if from_input else walk).blocks[START][CIRCUIT].values())
        ends = distinct(walk.blocks[END][CIRCUIT].values())
        self._ends = [block for block in ends if problem.ignored.isdisjoint(block.wires[REFERENCE])]
        self._nodes = [left.nodes() for left in walk.remainders]
        self._unfinished = [{label for node in nodes for label in node.wires} for nodes in self._nodes]
        if from_input:
            for nodes, left in zip(self._nodes, walk.remainders, strict=True):
                nodes += left.taken_at(START)
                nodes.sort(key=lambda node: node.index)

    def by_clusters(self, inputs: Mapping[int, np.ndarray]) -> float:
        """Return a lower bound on the angle, if both sides make little entanglement of this input."""
        try:
            own, other = (
                Clusters(self._gates(side, self._nodes[side], inputs), self._labels)
                for side in (CIRCUIT, REFERENCE)
            )
        except Unfit:
            return 0.0
        angle = max(
            _angle(block, own.rows(block.wires[CIRCUIT][0]), [other.rows(w) for w in block.wires[REFERENCE]])
            for block in self._ends
        )
        return angle - angle_of_norm(own.loss + other.loss)

    def by_cones(self, inputs: Mapping[int, np.ndarray]) -> Iterator[float]:
        """Yield lower bounds on the angle, from the qubits with the narrowest light cones."""
        plans = []
        for block in self._ends:
            if any(self._unfinished[side].intersection(block.wires[side]) for side in (CIRCUIT, REFERENCE)):
                cones = [
                    (side, label, *_cone(self._nodes[side], label))
                    for side in (CIRCUIT, REFERENCE)
                    for label in block.wires[side]
                ]
                if all(len(labels) <= MAX_CONE_WIRES for *_, labels in cones):
                    plans.append(
                        (sum(len(nodes) << len(labels) for *_, nodes, labels in cones), block, cones)
                    )
        work = 0
        for cost, block, cones in sorted(plans, key=lambda plan: plan[0])[:_MAX_CONES]:
            if (work := work + cost) > _MAX_WORK:
                return
            tables = []
            for side, label, nodes, labels in cones:
                state = Dense()
                state.run(GateSequence([g for g in self._gates(side, nodes, inputs) if g.wires[0] in labels]))
                tables.append(state.rows([label]))
            yield _angle(block, tables[0], tables[1:])

    def _gates(self, side: int, nodes: Sequence[Node], inputs: Mapping[int, np.ndarray]) -> list[Gate]:
        """Return gates that prepare `inputs`, which are on the reference's labels, and then run `nodes`."""
        vectors = dict(inputs)
        if side == CIRCUIT:
            zero = np.array([1, 0])
            vectors = {
                rows[0]: matrix @ inputs.get(columns[0], zero) if columns else matrix[:, 0]
                for matrix, (rows, columns) in self._starts
            }
        return prepared(vectors) + [gate for node in nodes for gate in node.as_gates(self._labels)]


def _cone(nodes: Sequence[Node], label: int) -> tuple[list[Node], set[int]]:
    """Return the nodes that can change the state of `label`, and their labels. It stops once too wide.

    Where the cone enters a wire, it leaves out the other nodes of that run, since they commute with it.
    """

    def before(node: Node, after: tuple[float, ...]) -> tuple[float, ...] | None:
        """A wire's mark is the index of the run in which the cone entered it."""
        indices = [run.index for run in node.runs]
        if all(index >= entered for index, entered in zip(indices, after, strict=True)):
            return None
        return tuple(map(max, indices, after))

    cone, latest = [], {label: math.inf}
    for node, _, _ in walk_back([(node.wires, node) for node in nodes], latest, before, unmarked=-1):
        cone.append(node)
        if len(latest) > MAX_CONE_WIRES:
            break
    return cone[::-1], set(latest)


def _angle(end: DenseBlock, own: np.ndarray, other: Sequence[np.ndarray]) -> float:
    """`own` and `other` are amplitudes by the qubit's value; a clean ancilla has no `other`."""
    expected = end.matrix @ other[0] if other else end.matrix
    difference = own @ own.conj().T - expected @ expected.conj().T
    return math.asin(min(1.0, float(np.linalg.norm(difference)) / math.sqrt(2)))
