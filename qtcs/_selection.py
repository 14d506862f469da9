"""The result of selecting."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from qtcs._incidence import Bools, Ints
from qtcs._suite import Suite


@dataclass(frozen=True, kw_only=True)
class Selection:
    """A subset of a suite, with what it costs and what it keeps.

    Keeping every statement and past fault does not mean that the subset finds every new fault.

    Attributes:
        cost: The summed cost of the selected tests.
        num_statements: How many statements they cover.
        num_faults: How many distinct past faults they expose.
        num_fault_tests: How many of them exposed a past fault.
        proved_optimal: Whether no better selection exists. False means unknown.

    Examples:
        >>> from qtcs import Suite, select
        >>> selection = select(Suite(costs=[3, 1], covers=[{"a", "b"}, {"a"}]), budget=2)
        >>> selection.selected, selection.cost, selection.lost_statements
        ((1,), 1.0, frozenset({'b'}))
    """

    suite: Suite = field(repr=False, compare=False)
    cost: float
    num_statements: int
    num_faults: int
    num_fault_tests: int
    proved_optimal: bool = field(default=False, compare=False)
    _packed: bytes = field(repr=False)  # One bit for each test: a front holds thousands of selections.

    @cached_property
    def selected(self) -> tuple[Any, ...]:
        """The ids of the selected tests, in the suite's order."""
        return tuple(map(self.suite.ids.__getitem__, self._positions().tolist()))

    @property
    def lost_statements(self) -> frozenset[Any]:
        """The statements that only unselected tests cover."""
        lost = self._lost()[: self.suite.num_statements]
        return frozenset(map(self.suite._statement_names.__getitem__, np.flatnonzero(lost).tolist()))

    @property
    def lost_faults(self) -> frozenset[Any]:
        """The past faults that only unselected tests exposed."""
        lost = self._lost()[self.suite.num_statements :]
        return frozenset(map(self.suite._fault_names.__getitem__, np.flatnonzero(lost).tolist()))

    def _positions(self) -> Ints:
        return np.flatnonzero(np.unpackbits(np.frombuffer(self._packed, np.uint8)))

    def _lost(self) -> Bools:
        return self.suite._requirements.column_counts(self._positions()) == 0


def selection_of(
    suite: Suite, tests: Ints, *, num_statements: int | None = None, proved_optimal: bool = False
) -> Selection:
    """Describe the tests at the positions `tests`. Passing `num_statements` saves counting them."""
    chosen = np.zeros(len(suite), np.bool_)
    chosen[tests] = True
    tests = np.flatnonzero(chosen)
    if num_statements is None:
        counts = suite._requirements.column_counts(tests)
        num_statements = int(np.count_nonzero(counts[: suite.num_statements]))
    faults, sizes = suite._faults.gather(tests)
    return Selection(
        suite=suite,
        cost=math.fsum(suite.costs[tests].tolist()),
        num_statements=num_statements,
        num_faults=int(np.count_nonzero(np.bincount(faults))),
        num_fault_tests=int(np.count_nonzero(sizes)),
        proved_optimal=proved_optimal,
        _packed=np.packbits(chosen).tobytes(),
    )
