"""Large-neighbourhood search: free a few selected tests, and let a sub-solver choose their replacements."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from qtcs._cover.goals import Goal
from qtcs._cover.state import CoverState
from qtcs._incidence import Floats, Ints
from qtcs._qaoa.hamiltonian import Hamiltonian, bits_of

Propose = Callable[[Hamiltonian, np.random.Generator], Ints]
"""Returns states of low energy; bit i of a state selects candidate i."""

_MAX_FREED = 6
_NOISE = 0.3
_MARGIN = 1.05  # An unmet requirement must cost more than its cheapest test.
_MIN_STUCK_STEPS = 10


@dataclass(frozen=True, kw_only=True)
class Search:
    """Improves a selection in place, one sub-problem of at most `max_qubits` tests at a time."""

    propose: Propose
    max_qubits: int
    rng: np.random.Generator
    on_step: Callable[[], object] = lambda: None

    def improve(
        self, state: CoverState, goal: Goal, *, max_steps: int, patience: float = math.inf
    ) -> tuple[Ints, int]:
        """Search for `max_steps` steps, or until `patience` in a row set no record.

        Returns the best tests seen and the steps taken.
        """
        state.keep()
        best, best_missing, best_cost = state.tests, state.missing, state.cost
        steps = idle = stuck = 0
        while steps < max_steps and idle < patience and not state.chosen.all():
            missing = state.missing
            self._step(state, goal)
            change = goal.change(state.missing - missing, state.cost_change())
            if change <= 0:
                state.keep()
            else:
                state.revert()
            steps, idle, stuck = steps + 1, idle + 1, 0 if change < 0 else stuck + 1
            if change < 0 and goal.change(state.missing - best_missing, state.cost - best_cost) < 0:
                best, best_missing, best_cost, idle = state.tests, state.missing, state.cost, 0
            if goal.budget < math.inf and stuck > _MIN_STUCK_STEPS + len(best) // 2:
                state.move_to(best)
                self._kick(state, goal)
                stuck = 0
            self.on_step()
        return best, steps

    def _kick(self, state: CoverState, goal: Goal) -> None:
        """Leave a dead end: force in a test that adds much, however many others must make room for it."""
        gains = np.where(state.problem.costs <= goal.budget, state.gains, 0)
        if gains.any():
            test = int(np.argmax(gains * self._noise(len(gains))))
            state.add(test)
            goal.trim(state, spare=test)
            goal.settle(state)
        state.keep()

    def _step(self, state: CoverState, goal: Goal) -> None:
        pivot = self._pivot(state, goal)
        freed = self._freed(state, goal, pivot)
        for test in freed:
            state.remove(test)
        candidates = self._candidates(state, goal, freed, pivot)
        if len(candidates):
            for test in self._choose(state, goal, candidates).tolist():
                state.add(test)
        goal.settle(state)

    def _pivot(self, state: CoverState, goal: Goal) -> int:
        """Draw an unselected test; half the time, prefer one that would cover much for its cost."""
        outside = (~state.chosen).nonzero()[0]
        if state.missing and self.rng.random() < 0.5:
            bounds = (state.gains[outside] / _positive(state.problem.costs[outside])).cumsum()
            return int(outside[bounds.searchsorted(self.rng.random() * bounds[-1])])
        return int(outside[self.rng.integers(len(outside))])

    def _freed(self, state: CoverState, goal: Goal, pivot: int) -> list[int]:
        """Choose selected tests whose own requirements `pivot` would largely take over."""
        problem, tests = state.problem, state.tests
        row = problem.rows[pivot]
        row = row[state.counts[row] == 1]
        taken_over = np.bincount(tests.searchsorted(state.owners[row]), problem.weights[row], len(tests))
        losses = np.maximum(state.losses[tests], 1)
        scores = taken_over / losses * self._noise(len(tests)) + 1e-3 * self.rng.random(len(tests))
        size = 1 + int(self.rng.integers(max(1, min(_MAX_FREED, self.max_qubits // 2))))
        freed = tests[_largest(scores, size)].tolist()
        if goal.budget < math.inf and len(tests) > size > 1:
            # A budget ties together tests that share no requirement: give up weak ones to make room.
            weakness = problem.costs[tests] / losses * self._noise(len(tests)) ** 3
            weak = tests[_largest(weakness, int(self.rng.integers(size)) + 1)].tolist()
            freed = list(dict.fromkeys(weak + freed))[:size]
        return freed

    def _candidates(self, state: CoverState, goal: Goal, freed: list[int], pivot: int) -> Ints:
        """The freed tests, the pivot, and the outsiders that offer the most for their cost."""
        problem = state.problem
        if goal == Goal():
            offers = np.zeros(len(problem))
            for test in freed:  # Each open requirement is worth its share of what its test cost.
                row = problem.rows[test]
                row = row[state.counts[row] == 0]
                if len(row):
                    np.add.at(offers, problem.columns.gather(row)[0], problem.costs[test] / len(row))
        else:
            offers = np.where(state.cost + problem.costs <= goal.budget, state.gains, 0.0)
        fixed = [*freed, pivot] if offers[pivot] else freed
        offers[fixed] = 0
        if goal == Goal() and freed and self.rng.random() < 0.5:
            # A good sub-solver mostly gives back the tests that were freed. Barring one makes it move, and
            # the move may pay once tests outside the sub-problem are pruned.
            fixed = fixed[1:]
        outsiders = offers.nonzero()[0]
        # Filling a budget well can take one dear test, which the plain ratio would never rank first.
        power = 1.0 if goal.budget == math.inf else self.rng.uniform(0.3, 1)
        scores = (
            offers[outsiders] / _positive(problem.costs[outsiders]) ** power * self._noise(len(outsiders))
        )
        best = outsiders[_largest(scores, self.max_qubits)].tolist()
        return np.array((fixed + best)[: self.max_qubits], np.int64)

    def _choose(self, state: CoverState, goal: Goal, candidates: Ints) -> Ints:
        """Pose the sub-problem, and return the candidates that its best proposal selects."""
        costs = state.problem.costs[candidates]
        masks, weights = _open_requirements(state, candidates)
        if goal.budget == math.inf:
            cheapest = np.where(bits_of(masks, len(costs)), costs, np.inf).min(axis=1)
            penalties = np.minimum(_MARGIN * cheapest, goal.price * weights)
            hamiltonian = Hamiltonian(linear=costs, masks=masks, penalties=penalties)
            states = self.propose(hamiltonian, self.rng)
            scores = hamiltonian.energies(states)
        else:
            room = goal.budget - state.cost
            hamiltonian = _within(room, costs, masks, weights)
            states = self.propose(hamiltonian, self.rng)
            spent = (bits_of(states, len(costs)) * costs).sum(axis=1)
            scores = hamiltonian.unmet(states, weights) + (spent > room) * (1 + weights.sum())
        return candidates[bits_of(states[[scores.argmin()]], len(costs))[0] == 1]

    def _noise(self, size: int) -> Floats:
        return self.rng.lognormal(0, _NOISE, size)


def _open_requirements(state: CoverState, candidates: Ints) -> tuple[Ints, Floats]:
    """Group the unmet requirements by the candidates that meet them: a bit mask and a weight for each."""
    requirements, sizes = state.problem.rows.gather(candidates)
    unmet = state.counts[requirements] == 0
    bits = (1 << np.arange(len(candidates))).repeat(sizes)[unmet]
    requirements, places = np.unique(requirements[unmet], return_inverse=True)
    masks = np.zeros(len(requirements), np.int64)
    np.add.at(masks, places, bits)
    masks, places = np.unique(masks, return_inverse=True)
    return masks, np.bincount(places, state.problem.weights[requirements], len(masks)).astype(np.float64)


def _within(room: float, costs: Floats, masks: Ints, weights: Floats) -> Hamiltonian:
    """Missing weight, plus a parabola in the cost whose slope at `room` is the mean weight for each cost."""
    shares = costs / (max(room, costs.max()) or 1.0)
    root = math.sqrt(weights.sum() / max(1.0, shares.sum()))
    return Hamiltonian(
        linear=np.zeros(len(costs)), masks=masks, penalties=weights, load=root * shares, target=root / 2
    )


def _largest(scores: Floats, size: int) -> Ints:
    """The positions of the `size` largest scores, largest first and with ties in order."""
    places = np.arange(len(scores))
    if len(scores) > 8 * size:
        places = places[scores >= np.partition(scores, -size)[-size]]
    return places[np.argsort(-scores[places], kind="stable")[:size]]


def _positive(costs: Floats) -> Floats:
    return np.maximum(costs, 1e-150)
