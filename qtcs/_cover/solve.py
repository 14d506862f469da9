"""From a problem and a goal to a selection: reduce, start from greedy, and hand over to an optimiser."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from qtcs._cover.goals import Goal
from qtcs._cover.problem import NO_TESTS, Problem, reduce_for_cover, without_dominated_tests
from qtcs._cover.search import Search
from qtcs._cover.state import CoverState
from qtcs._incidence import Ints

_PATIENCE_PER_TEST = 6
_MIN_PATIENCE = 30
_MAX_PRICED_STEPS = 10
# No optimiser finds a full cover for less than this share of greedy's, short of contrived suites.
_HOPELESS_SHARE = 0.5


class Optimiser(Protocol):
    def __call__(self, start: CoverState, goal: Goal, *, share: float = 1.0) -> tuple[Ints, bool]:
        """Return tests no worse than `start`, and whether they are proved best.

        `share` is the part of its remaining effort that the optimiser may spend.
        """


@dataclass
class Searcher:
    """Runs the search until it stalls. All calls together take at most `steps_left` steps."""

    search: Search
    steps_left: int

    def __call__(self, start: CoverState, goal: Goal, *, share: float = 1.0) -> tuple[Ints, bool]:
        steps = math.floor(share * self.steps_left)
        if goal.price < math.inf:
            steps = min(steps, _MAX_PRICED_STEPS, len(start.problem))
        patience = max(_MIN_PATIENCE, _PATIENCE_PER_TEST * len(start.problem))
        if goal.budget < math.inf:
            patience = min(patience, max(300, len(start.problem)))
        tests, steps = self.search.improve(start, goal, max_steps=steps, patience=patience)
        self.steps_left -= steps
        return tests, False


def greedy(problem: Problem, goal: Goal) -> CoverState:
    """Additional Greedy with pruning. Under a budget, also try starting from the best test that fits."""
    states = [_settled(problem, goal, NO_TESTS)]
    fits = problem.costs <= goal.budget
    if states[0].missing and goal.budget < math.inf and fits.any():
        states.append(_settled(problem, goal, np.argmax(np.where(fits, problem.worth, -1), keepdims=True)))
    return min(states, key=_rank)


def cheapest_cover(problem: Problem, optimiser: Optimiser, *, share: float = 1.0) -> tuple[Ints, bool]:
    """Return a cheap full cover, never dearer than greedy's, and whether it is proved cheapest."""
    forced, kernel = reduce_for_cover(problem)
    tests, proved = (
        optimiser(greedy(kernel, Goal()), Goal(), share=share) if len(kernel) else (NO_TESTS, True)
    )
    tests = problem.origins.searchsorted(np.concatenate([forced, kernel.origins[tests]]))
    if proved or kernel is problem:
        return tests, proved
    return min(_settled(problem, Goal(), tests), greedy(problem, Goal()), key=_rank).tests, False


def best_within(problem: Problem, budget: float, optimiser: Optimiser) -> tuple[Ints, bool]:
    """Return tests that cover much weight within `budget`, and whether no others cover more."""
    goal = Goal(budget=budget)
    cover = greedy(problem, Goal()).tests
    if budget >= _HOPELESS_SHARE * (cost := _cost(problem, cover)):
        cover, proved = cheapest_cover(problem, optimiser, share=1.0 if cost <= budget else 0.5)
        if _cost(problem, cover) <= budget:
            return cover, proved
    small = without_dominated_tests(problem.restricted(problem.costs <= budget))
    starts = [greedy(small, goal)]
    if budget >= _HOPELESS_SHARE * cost:
        starts.append(_settled(small, goal, np.flatnonzero(np.isin(small.origins, problem.origins[cover]))))
    tests, proved = optimiser(min(starts, key=_rank), goal) if len(small) else (NO_TESTS, True)
    tests = problem.origins.searchsorted(small.origins[tests])
    if proved:
        return tests, True
    return min(CoverState(problem, tests), greedy(problem, goal), key=_rank).tests, False


def _settled(problem: Problem, goal: Goal, tests: Ints) -> CoverState:
    state = CoverState(problem, tests)
    goal.settle(state)
    state.keep()
    return state


def _rank(state: CoverState) -> tuple[int, float]:
    return state.missing, _cost(state.problem, state.tests)


def _cost(problem: Problem, tests: Ints) -> float:
    return math.fsum(problem.costs[tests].tolist())
