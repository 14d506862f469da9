"""Trace the front by minimising ``cost - price * statements - bonus * flagged tests`` over a grid."""

from collections.abc import Iterator

import numpy as np

from qtcs._cover.goals import Goal, drop_weakest
from qtcs._cover.problem import NO_TESTS, Problem, without_dominated_tests
from qtcs._cover.solve import Optimiser, cheapest_cover
from qtcs._cover.state import CoverState
from qtcs._front.points import Chain, chain
from qtcs._incidence import Bools, Floats, Ints

_NUM_BONUSES = 7
_NUM_PRICES = 20
_NUM_PRICES_WITHOUT_BONUS = 40
_NUM_NEIGHBOURS = 5
_MAX_GREEDY_PREFIXES = 1000


def sweep(problem: Problem, flagged: Bools, optimiser: Optimiser, lossless: Ints) -> Iterator[Chain]:
    """Yield each solution of the grid and its neighbours, followed by the flagged tests, cheapest first.

    `lossless` is one more start: a cheap selection that keeps every statement and every distinct fault.
    """
    queue = np.flatnonzero(flagged)[np.argsort(problem.costs[flagged], kind="stable")]
    whole, seen = CoverState(problem), set()
    for tests in (NO_TESTS, lossless, *_solutions(problem, flagged, optimiser)):
        if (key := tests.tobytes()) not in seen:
            seen.add(key)
            whole.move_to(tests)
            yield chain(problem, tests, queue[~whole.chosen[queue]], whole.counts == 0)


def _solutions(problem: Problem, flagged: Bools, optimiser: Optimiser) -> Iterator[Ints]:
    if flagged.any():
        yield cheapest_cover(problem, optimiser, share=0.3)[0]
    whole = CoverState(problem)
    for test in Goal().fill(CoverState(problem))[:_MAX_GREEDY_PREFIXES]:
        whole.add(test)
        yield whole.tests
    bonuses = _bonuses(problem.costs[flagged])
    for done, bonus in enumerate(bonuses):
        costs = problem.costs - bonus * flagged
        free = np.flatnonzero(costs <= 0)
        rest = without_dominated_tests(problem.with_costs(costs).after(free))
        # The chain brings back the flagged tests, so redundant free ones can go.
        core = CoverState(problem, free)
        Goal().prune(core)
        yield core.tests
        size = _NUM_PRICES if bonus else _NUM_PRICES_WITHOUT_BONUS
        for tests in _along_prices(rest, optimiser, size, share=1 / (len(bonuses) - done)):
            chosen = np.union1d(core.tests, problem.origins.searchsorted(rest.origins[tests]))
            yield chosen
            whole.move_to(chosen)
            if Goal().prune(whole):
                yield whole.tests


def _bonuses(costs: Floats) -> Floats:
    shares = np.linspace(0, 1, _NUM_BONUSES + 1)[1:]
    return np.union1d([0.0], np.quantile(costs, shares, method="lower") if len(costs) else [])


def _along_prices(problem: Problem, optimiser: Optimiser, size: int, *, share: float) -> Iterator[Ints]:
    """Raise the price from where one test pays to where all do, each time starting from the last answer."""
    if not len(problem):
        return
    state, seen = CoverState(problem), set()
    low, high = (problem.costs / problem.worth).min(), problem.costs.max()
    for done, price in enumerate(1.01 * np.geomspace(max(low, high * 1e-12), high, size)):
        goal = Goal(price=float(price))
        goal.settle(state)
        state.keep()
        state.move_to(optimiser(state, goal, share=share / (size - done))[0])
        state.keep()
        if (key := state.tests.tobytes()) not in seen:
            seen.add(key)
            yield from _with_neighbours(state)
        if not state.missing:
            return


def _with_neighbours(state: CoverState) -> Iterator[Ints]:
    """Yield the selection, then a few greedy additions to it, then a few removals from it."""
    yield state.tests
    for _ in range(_NUM_NEIGHBOURS):
        if state.missing:
            state.add(int(np.argmax(state.gains / state.problem.costs)))
            Goal().prune(state)
            yield state.tests
    state.revert()
    for _ in range(_NUM_NEIGHBOURS):
        if drop_weakest(state):
            yield state.tests
    state.revert()
