"""Weighted attribute optimisation: three ways to write test selection as |Ax - b|^2."""

import os
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from isingcore._attributes import Attributes, Names, Source, read_attributes
from isingcore._least_squares import LeastSquares
from isingcore._model import IsingModel, LowRankModel
from isingcore._problem import BaseProblem, Constraint, budget_constraint, register_problem
from isingcore.internal.arrays import Array, checked_states
from isingcore.internal.errors import UsageError, flag, is_published, number
from isingcore.internal.grid import column_key


class AttributeProblem(BaseProblem):
    """What the encodings share: each attribute is one weighted row of A. `WAOr` lists the arguments."""

    _alpha = 1.0

    def __init__(
        self,
        source: Source,
        *,
        effectiveness: Names = (),
        cost: Names = (),
        weights: Mapping[str, float] | None = None,
        minimization: bool = False,
        decimal: str | None = None,
    ) -> None:
        super().__init__(source if isinstance(source, str | os.PathLike) else None)
        self._attributes = attributes = read_attributes(
            source,
            effectiveness=effectiveness,
            cost=cost,
            weights=weights,
            minimization=minimization,
            decimal=decimal,
        )
        self._candidates, scaled = self._normalise(attributes)
        rows = np.ascontiguousarray(np.sqrt(attributes.weights)[:, None] * scaled)
        self._objective = LeastSquares(rows, rows.sum(axis=1) * attributes.is_effectiveness)
        self._num_columns = len(attributes.names) - minimization

    @abstractmethod
    def _normalise(self, attributes: Attributes) -> tuple[Array, Array]:
        """Return the positions of the tests that get a bit, and their scaled attributes."""

    @property
    def num_tests(self) -> int:
        """The number of tests in the suite, with or without a bit."""
        return len(self._attributes.ids)

    def shares(self, solution: Array) -> dict[str, float]:
        """Return the share of each column's total that a solution keeps."""
        values = self._attributes.values[: self._num_columns]
        kept = values[:, self._positions(solution)].sum(axis=1) / values.sum(axis=1)
        return dict(zip(self._attributes.names, kept.tolist(), strict=False))

    def fitness_function(self, solution: Array) -> float:
        return float(self._objective.value(self._checked(solution)))

    def classical_info(self) -> tuple[int, str, Constraint | None]:
        return self._objective.num_bits, "minimize", budget_constraint(self._low_rank)

    def get_selected_test_case(self, solution: Array) -> list[Any]:
        return [self._attributes.ids[i] for i in self._positions(solution).tolist()]

    def _calc_ising(self) -> IsingModel:
        return self._low_rank

    def _fitness_model(self) -> IsingModel | None:
        # A subclass that redefines the problem must not be solved, or certified, as if it had not.
        defining = "fitness_function", "classical_info", "spins2solution", "_calc_ising"
        intact = all(getattr(type(self), name) is getattr(AttributeProblem, name) for name in defining)
        return self._low_rank if intact else None

    @cached_property
    def _low_rank(self) -> LowRankModel:
        return LowRankModel(self._objective, self._alpha)

    def _checked(self, solution: Array) -> Array:
        return checked_states("solution", solution, self._objective.num_bits, (0, 1))

    def _positions(self, solution: Array) -> Array:
        return self._candidates[np.flatnonzero(self._checked(solution))]


@register_problem("WAOr")
class WAOr(AttributeProblem):
    """Ratios: the weighted squares of each cost's share kept and each effectiveness's share lost.

    Args:
        source: A CSV with a column of ids, a DataFrame indexed by them, or a dict of columns.
        effectiveness: The columns of which more is better.
        cost: The columns of which less is better.
        weights: One for each attribute, "minimization" included, with sum 1. Equal by default.
        minimization: Whether the number of tests is one more cost.
        decimal: "." or ",", for a CSV whose numbers are ambiguous.

    Examples:
        >>> from isingcore import BruteForce, WAOr
        >>> tests = {"time": [4, 1, 2, 1], "rate": [0.1, 0.9, 0.0, 0.8]}
        >>> BruteForce(WAOr(tests, effectiveness="rate", cost="time")).run().selected
        [1, 3]
    """

    def _normalise(self, attributes: Attributes) -> tuple[Array, Array]:
        return np.arange(len(attributes.ids)), attributes.values / attributes.values.sum(
            axis=1, keepdims=True
        )


@register_problem("WAOd")
class WAOd(AttributeProblem):
    """Deviations: the weighted squares of the cost kept and the effectiveness lost, per test.

    Tests with no effectiveness at all get no bit and are never selected; n tests remain. Each cost is divided
    by its maximum, as is an effectiveness that exceeds 1, and every sum is divided by n.

    With ``mode="published"`` the rules go by column name, as in IsingBench: tests with `rate` 0 get no bit,
    and only `time` is divided by its maximum. For effectiveness `rate` and cost `time` the modes agree.

    Examples:
        >>> from isingcore import BruteForce, WAOd
        >>> tests = {"time": [4, 1, 2, 1], "rate": [0.1, 0.9, 0.0, 0.8]}
        >>> BruteForce(WAOd(tests, effectiveness="rate", cost="time")).run().selected
        [1, 3]
    """

    def __init__(
        self,
        source: Source,
        *,
        effectiveness: Names = (),
        cost: Names = (),
        weights: Mapping[str, float] | None = None,
        minimization: bool = False,
        decimal: str | None = None,
        mode: str = "adaptive",
    ) -> None:
        self._published = is_published(mode)
        super().__init__(
            source,
            effectiveness=effectiveness,
            cost=cost,
            weights=weights,
            minimization=minimization,
            decimal=decimal,
        )

    def _normalise(self, attributes: Attributes) -> tuple[Array, Array]:
        keys = np.array([column_key(name) for name in attributes.names])
        deciding = keys == "rate" if self._published else attributes.is_effectiveness
        if not deciding.any():
            raise UsageError(
                "WAOd with mode='published' needs an attribute named 'rate'. Name one, or drop the mode."
            )
        candidates = np.flatnonzero(attributes.values[deciding].any(axis=0))
        values = attributes.values[:, candidates]
        peaks = values.max(axis=1)
        divided = keys == "time" if self._published else ~attributes.is_effectiveness | (peaks > 1)
        return candidates, values / np.where(divided & (peaks > 0), peaks, 1.0)[:, None] / len(candidates)


@register_problem("WAOr_Budget")
class WAOrBudget(WAOr):
    """WAOr with at most `budget` per cent of the tests.

    Args:
        budget: A percentage. It allows B = round(n budget / 100) tests.
        exact_budget: Whether to select exactly B tests.
        alpha: The weight of the penalty (sum(x) - B)^2 in the Ising model.

    Examples:
        >>> from isingcore import BruteForce, WAOrBudget
        >>> tests = {"time": [4, 1, 2, 1], "rate": [0.1, 0.9, 0.0, 0.8]}
        >>> BruteForce(WAOrBudget(tests, budget=25, effectiveness="rate", cost="time")).run().selected
        [1]
    """

    def __init__(
        self,
        source: Source,
        *,
        budget: float | str,
        effectiveness: Names = (),
        cost: Names = (),
        weights: Mapping[str, float] | None = None,
        minimization: bool = False,
        decimal: str | None = None,
        exact_budget: bool = False,
        alpha: float = 1.0,
    ) -> None:
        percent = number("budget", _without_percent_sign(budget), positive=True, most=100)
        self._alpha = number("alpha", alpha, positive=True)
        super().__init__(
            source,
            effectiveness=effectiveness,
            cost=cost,
            weights=weights,
            minimization=minimization,
            decimal=decimal,
        )
        count = round(self.num_tests * (percent / 100))
        if count == 0:
            raise UsageError(
                f"budget={budget} allows none of the {self.num_tests} tests. It is a percentage: "
                f"10 keeps a tenth, and one test is {100 / self.num_tests:.3g}."
            )
        self._objective = replace(
            self._objective, budget=count, exact_budget=flag("exact_budget", exact_budget)
        )


def _without_percent_sign(budget: float | str) -> float | str:
    try:
        return float(budget.removesuffix("%")) if isinstance(budget, str) else budget
    except ValueError:
        return budget
