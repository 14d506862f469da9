"""Additional Greedy on three objectives, as the baseline of Trovato et al. is described."""

import numpy as np

from qtcs._cover.problem import Problem
from qtcs._cover.state import CoverState
from qtcs._incidence import Bools, Ints


def order(problem: Problem, flagged: Bools, num_statements: int, num_fault_tests: int) -> Ints:
    """Take the test with the largest (new statements / S + flag / F) / cost until none adds anything."""
    state = CoverState(problem)
    taken: list[int] = []
    while True:
        benefits = state.gains / max(num_statements, 1) + (flagged & ~state.chosen) / max(num_fault_tests, 1)
        useful = np.flatnonzero(benefits)
        if not len(useful):
            return np.array(taken, np.int64)
        taken.append(int(useful[np.argmin(problem.costs[useful] / benefits[useful])]))
        state.add(taken[-1])
