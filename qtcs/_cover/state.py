"""A subset of a problem's tests that knows what each single change would gain or lose."""

import math
from collections.abc import Iterable

import numpy as np

from qtcs._cover.problem import NO_TESTS, Problem
from qtcs._incidence import Ints


class CoverState:
    """A changing selection. Each change takes time in proportion to the entries that it touches.

    Attributes:
        counts: For each requirement, how many selected tests meet it.
        owners: For each requirement, the sum of those tests' numbers: the test itself where there is one.
        gains: For each test, the weight that adding it would newly cover.
        losses: For each selected test, the weight that it alone covers.
        missing: The weight that is not covered.
    """

    def __init__(self, problem: Problem, tests: Ints = NO_TESTS) -> None:
        self.problem = problem
        self.chosen = np.zeros(len(problem), np.bool_)
        self.chosen[tests] = True
        tests = self.tests
        self.counts = problem.rows.column_counts(tests)
        self.owners = problem.rows.column_sums(tests, tests)
        unmet = np.flatnonzero(self.counts == 0)
        self.gains = problem.columns.column_sums(problem.weights[unmet], unmet)
        self.losses = np.zeros(len(problem), np.int64)
        np.add.at(self.losses, self.owners[self.counts == 1], problem.weights[self.counts == 1])
        self.missing = int(problem.weights[unmet].sum())
        self.cost = math.fsum(problem.costs[tests].tolist())
        self._flipped: set[int] = set()
        self._kept_cost = self.cost

    @property
    def tests(self) -> Ints:
        return self.chosen.nonzero()[0]

    def add(self, test: int) -> None:
        row = self.problem.rows[test].astype(np.intp)
        others = self.counts[row]
        self._shift(test, row, others, 1)
        self.counts[row] = others + 1
        self.owners[row] += test

    def remove(self, test: int) -> None:
        row = self.problem.rows[test].astype(np.intp)
        self.counts[row] = others = self.counts[row] - 1
        self.owners[row] -= test
        self._shift(test, row, others, -1)

    def cost_change(self) -> float:
        """The change in cost since `keep`, free of the rounding that `cost` gathers."""
        costs, chosen = self.problem.costs, self.chosen
        return math.fsum(costs[test] if chosen[test] else -costs[test] for test in self._flipped)

    def keep(self) -> None:
        """Make this the selection to which `revert` returns."""
        self.cost = self._kept_cost = self._kept_cost + self.cost_change()
        self._flipped.clear()

    def revert(self) -> None:
        self._flip(self._flipped)
        self.cost = self._kept_cost

    def move_to(self, tests: Ints) -> None:
        self._flip(np.setxor1d(self.tests, tests, assume_unique=True).tolist())

    def _flip(self, tests: Iterable[int]) -> None:
        # Additions go first, which leaves fewer requirements to open and close again.
        for test in sorted(tests, key=self.chosen.item):
            (self.remove if self.chosen[test] else self.add)(test)

    def _shift(self, test: int, row: Ints, others: Ints, sign: int) -> None:
        problem = self.problem
        shared = row[others == 1]
        np.subtract.at(self.losses, self.owners[shared], sign * problem.weights[shared])
        alone = row[others == 0]
        if len(alone):
            weights = sign * problem.weights[alone]
            tests, sizes = problem.columns.gather(alone)
            np.subtract.at(self.gains, tests, weights.repeat(sizes))
            total = int(weights.sum())
            self.losses[test] += total
            self.missing -= total
        self.chosen[test] = sign > 0
        self.cost += sign * problem.costs.item(test)
        self._flipped ^= {test}
