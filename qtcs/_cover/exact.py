"""Each goal as a mixed-integer programme, solved by HiGHS through scipy."""

import math
from dataclasses import dataclass

import numpy as np

from isingcore import UsageError
from qtcs._cover.goals import Goal
from qtcs._cover.problem import Problem
from qtcs._cover.state import CoverState
from qtcs._incidence import Floats, Ints

MAX_TESTS = 5_000
MAX_ENTRIES = 1_000_000
_COST_SCALE = 1e6  # HiGHS stops at an absolute gap of 1e-6, so tiny costs must not stay tiny.


@dataclass(frozen=True)
class Exact:
    """Solves to a gap of zero, unless branch and bound needs more than `max_nodes` nodes."""

    max_nodes: int | None = None

    def __call__(self, start: CoverState, goal: Goal, *, share: float = 1.0) -> tuple[Ints, bool]:
        problem = start.problem
        if self.max_nodes == 0:
            return start.tests, False
        if len(problem) > MAX_TESTS or len(problem.rows.entries) > MAX_ENTRIES:
            raise UsageError(
                f'method="exact" handles {MAX_TESTS:,} tests and {MAX_ENTRIES:,} coverage entries after '
                f"reduction, but {len(problem):,} and {len(problem.rows.entries):,} remain. "
                'Use method="qaoa" or "greedy".'
            )
        tests, proved = self._solve(problem, goal)
        found = CoverState(problem, tests)
        if found.cost > goal.budget:  # HiGHS allows itself a small excess.
            proved = False
        goal.settle(found)
        if goal.change(found.missing - start.missing, found.cost - start.cost) > 0:
            return start.tests, proved
        return found.tests, proved

    def _solve(self, problem: Problem, goal: Goal) -> tuple[Ints, bool]:
        """The variables are x, one for each test, and then u, which is 1 for each unmet requirement."""
        from scipy.optimize import LinearConstraint  # Slow to load, and reduction often leaves nothing.

        scale = _COST_SCALE / (problem.costs.max() or 1.0)
        no_x, no_u = np.zeros(len(problem)), np.zeros(len(problem.weights))
        cost, missing = np.r_[scale * problem.costs, no_u], np.r_[no_x, problem.weights]
        if goal.price < math.inf:
            return self._minimise(problem, cost + scale * goal.price * missing, [])
        if goal.budget == math.inf:
            return self._minimise(problem, cost, [LinearConstraint(missing, ub=0)])
        fits = LinearConstraint(cost, ub=scale * goal.budget)
        most, proved = self._minimise(problem, missing, [fits])
        if not proved:
            return most, False
        as_much = LinearConstraint(missing, ub=CoverState(problem, most).missing + 0.5)
        cheapest, proved = self._minimise(problem, cost, [fits, as_much])
        return (cheapest if proved else most), proved

    def _minimise(self, problem: Problem, objective: Floats, limits: list[object]) -> tuple[Ints, bool]:
        from scipy import sparse
        from scipy.optimize import Bounds, LinearConstraint, milp

        columns, size = problem.columns, len(problem.weights)
        meets = sparse.csr_array(
            (np.ones(len(columns.entries)), columns.entries, columns.starts.astype(np.int32)),
            shape=(size, len(problem)),
        )
        result = milp(
            objective,
            constraints=[LinearConstraint(sparse.hstack([meets, sparse.eye_array(size)]), lb=1), *limits],
            integrality=np.r_[np.ones(len(problem)), np.zeros(size)],
            bounds=Bounds(0, 1),
            options={"mip_rel_gap": 0} | ({} if self.max_nodes is None else {"node_limit": self.max_nodes}),
        )
        chosen = [] if result.x is None else result.x[: len(problem)] > 0.5
        return np.flatnonzero(chosen), result.status == 0
