"""The steps of the direct sampler. Each takes a batch from one list of live qubits to the next."""

import functools
from collections.abc import Sequence

import numpy as np

from pytest_qomino._core.errors import LimitError
from pytest_qomino._core.limits import MAX_NOISY_ROUNDS
from pytest_qomino._devices.sampling.batch import Shots, States
from pytest_qomino._devices.sampling.fused import Fused, hazard_of, times
from pytest_qomino._devices.sampling.operations import (
    Assignment,
    Conditional,
    GateRun,
    Measure,
    Operation,
    Reset,
)
from pytest_qomino._devices.sampling.ordering import RELEASES, STEP_QUBITS, End, Graph, in_groups

Live = tuple[int, ...]
_USUAL_ROUNDS = 10
_IDENTITY = np.eye(2)


class Step:
    """Brings the live qubits from the order `old` to `new`. Subclasses then act on them.

    Attributes:
        may_wake_at_one: Some qubit that wakes here has been measured before.
        hazard: Minus the logarithm of the chance that a shot passes without a hit.
        num_collapsed: How many qubits it measures.
        num_inner: How many steps it runs inside itself.
    """

    hazard = 0.0
    num_collapsed = 0
    num_inner = 0

    def __init__(self, old: Live, new: Live, *, may_wake_at_one: bool = False) -> None:
        self.old, self.new, self.may_wake_at_one = old, new, may_wake_at_one

    def labels(self, batch: States, shots: Shots) -> np.ndarray:
        """Return numbers that differ for any two shots of a row that this step might part."""
        return np.zeros_like(batch.ids)

    def run(self, batch: States, shots: Shots) -> None:
        """Advance `batch`."""
        batch.arrange(self.old, self.new, shots.levels if self.may_wake_at_one else None)


class Gates(Step):
    """Applies blocks on the lowest qubits."""

    def __init__(self, old: Live, qubits: Live, blocks: Sequence[GateRun], *, may_wake_at_one: bool) -> None:
        super().__init__(old, _lowest(qubits, old), may_wake_at_one=may_wake_at_one)
        self._gates, self._qubits = [gate for block in blocks for gate in block.gates], qubits
        self.hazard = hazard_of(self._gates)

    @functools.cached_property
    def _fused(self) -> Fused:
        return Fused(self._gates, self._qubits)

    def labels(self, batch: States, shots: Shots) -> np.ndarray:
        return np.where(shots.clock[batch.ids] < self.hazard, 1 + batch.ids, 0)

    def run(self, batch: States, shots: Shots) -> None:
        super().run(batch, shots)
        fused, states, clock = self._fused, batch.state, shots.clock[batch.ids]
        is_hit = clock < fused.hazard
        if len(hit := is_hit.nonzero()[0]):
            is_clean = np.zeros(len(states), bool)
            is_clean[batch.rows[~is_hit]] = True
            clean, noisy, own = states[is_clean], states[batch.rows[hit]], clock[hit]
            batch.rows = (is_clean.cumsum() - 1)[batch.rows]
            batch.rows[hit] = np.arange(len(clean), len(clean) + len(hit))
            batch.state = np.empty((len(clean) + len(hit), states.shape[1]), states.dtype)
            fused.clean(clean, batch.state[: len(clean)])
            fused.noisy(noisy, own, shots.random, batch.state[len(clean) :])
            clock[hit] = own
        else:
            batch.state = np.empty_like(states)
            fused.clean(states, batch.state)
        shots.clock[batch.ids] = clock - fused.hazard


class Collapse(Step):
    """Measures `qubits`, without error, and takes them out of the state. `final` ones are rotated first."""

    def __init__(self, old: Live, qubits: Live, final: set[int]) -> None:
        super().__init__(old, _lowest(qubits, old))
        self._qubits, self._final = qubits, final.intersection(qubits)
        self.num_collapsed = len(qubits)

    def labels(self, batch: States, shots: Shots) -> np.ndarray:
        return shots.request[batch.ids] if self._is_rotated(shots) else super().labels(batch, shots)

    def run(self, batch: States, shots: Shots) -> None:
        super().run(batch, shots)
        size = 1 << len(self._qubits)
        if self._is_rotated(shots):
            self._rotate(batch, shots)
        parts = batch.state.view(np.float32).reshape(len(batch.state), -1, min(32, 2 * batch.state.shape[1]))
        squares = np.einsum("rij,rij->rj", parts, parts).reshape(len(parts), -1, size, 2)
        chances = squares.sum(axis=(1, 3), dtype=float)
        totals = chances.cumsum(axis=1)[batch.rows]
        outcomes = (totals[:, :-1] <= (shots.random.random(len(totals)) * totals[:, -1])[:, None]).sum(axis=1)
        for place, qubit in enumerate(self._qubits):
            shots.levels[qubit, batch.ids] = outcomes >> place & 1
        if batch.state.shape[1] == size:  # Nothing is left to tell the rows apart.
            batch.rows, batch.state = np.zeros_like(batch.rows), np.ones((1, 1), np.complex64)
            return
        parents, seen = batch.regroup(outcomes, size)
        batch.state = batch.state.reshape(len(parts), -1, size)[parents, :, seen]
        batch.state *= (chances[parents, seen, None] ** -0.5).astype(np.float32)

    def _is_rotated(self, shots: Shots) -> bool:
        return any(not self._final.isdisjoint(rotations) for rotations in shots.rotations)

    def _rotate(self, batch: States, shots: Shots) -> None:
        parents, requests = batch.regroup(shots.request[batch.ids], len(shots.rotations))
        present, which = np.unique(requests, return_inverse=True)
        qubits = [q if q in self._final else -1 for q in self._qubits]
        matrices = np.ones((len(present), 1, 1), np.complex64)
        for qubit in qubits:
            own = np.array([shots.rotations[r].get(qubit, _IDENTITY) for r in present.tolist()], np.complex64)
            matrices = np.einsum("rab,rcd->racbd", own, matrices).reshape(len(own), 2 * matrices.shape[1], -1)
        states = batch.state[parents].reshape(len(parents), -1, matrices.shape[1])
        batch.state = times(states, matrices[which]).reshape(len(parents), -1)


class Bits(Step):
    """Records measurements, resets and stores, all on qubits that are not live."""

    def __init__(self, live: Live, operations: Sequence[Operation]) -> None:
        super().__init__(live, live)
        self._operations = operations

    def run(self, batch: States, shots: Shots) -> None:
        ids = batch.ids
        for each in self._operations:
            if isinstance(each, Measure):
                levels = shots.levels[each.qubits[0], ids]
                shots.clbits[each.writes[0], ids] = each.record(levels, shots.random)
            elif isinstance(each, Assignment):
                shots.clbits[each.writes[0], ids] = each.value(shots.clbits[:, ids])
            else:
                shots.levels[each.qubits[0], ids] = False


class Fork(Step):
    """Runs each side of a branch on its own shots. Both start and end with all its qubits live."""

    def __init__(self, old: Live, branch: Conditional) -> None:
        super().__init__(old, old + tuple(q for q in branch.qubits if q not in old), may_wake_at_one=True)
        self._branch, self._bodies = branch, []
        for side in (branch.if_false, branch.if_true):
            steps, live = steps_of(Graph(side, ends=False), range(len(side)), self.new, set(self.new), set())
            self._bodies.append([*steps, Step(live, self.new, may_wake_at_one=True)])
        inner = [step for side in self._bodies for step in side] * (_USUAL_ROUNDS if branch.is_loop else 1)
        self.hazard = sum(step.hazard for step in inner)
        self.num_inner = sum(1 + step.num_inner for step in inner)
        self.num_collapsed = sum(step.num_collapsed for step in inner) + len(branch.reads)

    def labels(self, batch: States, shots: Shots) -> np.ndarray:
        return batch.ids

    def run(self, batch: States, shots: Shots) -> None:
        super().run(batch, shots)
        rest, done = batch, []
        for _ in range(MAX_NOISY_ROUNDS):
            is_true = self._branch.value(shots.clbits[:, rest.ids])
            left, rest = rest.part(~is_true), rest.part(is_true)
            for part, steps in zip((left, rest), self._bodies, strict=True):
                for step in steps if len(part.ids) else ():
                    step.run(part, shots)
            done.append(left)
            if not (self._branch.is_loop and len(rest.ids)):
                return batch.absorb([*done, rest])
        raise LimitError(
            f"Under noise, a while loop had not ended after {MAX_NOISY_ROUNDS:,} rounds. Give it a"
            " condition that an error cannot keep true for ever, or check the circuit without a backend."
        )


def steps_of(
    graph: Graph, order: Sequence[int], live: Live, measured: set[int], final: set[int]
) -> tuple[list[Step], Live]:
    """Return the steps of `graph`, and the qubits that are live after them.

    `measured` holds the qubits that may be 1 while they are not live, and `final` those measured at the end.
    """
    groups = list(in_groups(graph, list(order), set(live)))
    steps: list[Step] = []
    for group, following in zip(groups, [*groups[1:], []], strict=False):
        if isinstance(group[0], Conditional):
            steps.append(Fork(live, group[0]))
            live = steps[-1].new
        elif blocks := [each for each in group if isinstance(each, GateRun)]:
            own = {qubit for block in blocks for qubit in block.qubits}
            leaving = {each.qubits[0] for each in following if isinstance(each, RELEASES)}
            qubits = tuple(sorted(own, key=lambda qubit: (qubit not in leaving, qubit)))
            steps.append(Gates(live, qubits, blocks, may_wake_at_one=bool(own & measured - set(live))))
            live = steps[-1].new
        else:
            leaving = {each.qubits[0] for each in group if isinstance(each, RELEASES)}
            ending = {each.qubits[0] for each in group if isinstance(each, End)}
            while qubits := tuple(qubit for qubit in live if qubit in leaving)[:STEP_QUBITS]:
                steps.append(Collapse(live, qubits, ending & final))
                live = steps[-1].new[len(qubits) :]
            measured |= leaving - ending
            if classical := [each for each in group if isinstance(each, (Measure, Reset, Assignment))]:
                steps.append(Bits(live, classical))
    return steps, live


def _lowest(qubits: Live, live: Live) -> Live:
    return qubits + tuple(qubit for qubit in live if qubit not in qubits)
