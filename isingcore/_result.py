"""What a solver hands back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from isingcore.internal.arrays import Array

GAP_ROUNDING = 1e-11


@dataclass(frozen=True, eq=False)
class Run:
    """One run of a solver, as `_run` may return it in place of the bare state.

    Attributes:
        state: Spins from an Ising solver, bits from a classical one.
        curves: For each recorded key, the steps and the values at those steps.
        note: Something that the user should know about this run.

    Examples:
        >>> from isingcore import BaseIsingSolver, IsingModel, Run
        >>> class AllUp(BaseIsingSolver):
        ...     def _run(self, num_runs):
        ...         return [Run([1] * len(self.h), note="Nothing was searched.")] * num_runs
        >>> AllUp(IsingModel([[0]], [1])).run().notes
        ('Nothing was searched.',)
    """

    state: Array
    curves: Mapping[str, tuple[Array, Array]] = field(default_factory=dict)
    note: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Result:
    """All runs of one solver on one problem. Every number is recomputed from the returned states.

    Attributes:
        solver: The solver's name.
        seed: Repeats these runs, with the same settings, library versions and processor.
        direction: "minimize" or "maximize".
        solutions: One row of bits for each run; 1 is a selected test.
        fitness_values: The fitness of each run. For a bare model it is ``model.value(bits)``.
        violations: How far each run is from meeting the constraint; 0 if it does.
        selections: The ids that each run selects.
        spins: One row for each run of an Ising solver, otherwise None.
        energies: The energy of each run of an Ising solver, without the offset, otherwise None.
        lower_bound: A fitness that no allowed solution goes below, or None if none was proved.
        curves: For each run, what was recorded: a key maps to steps and values.
        notes: What the solver wants the user to know.
        execution_seconds: Wall time of all runs, without compilation and without the proof of the bound.

    Examples:
        >>> from isingcore import BruteForce, IsingModel
        >>> result = BruteForce(IsingModel.from_qubo([[-1, 3], [0, -2]])).run()
        >>> result.selected, result.fitness, result.gap
        ([1], -2.0, 0.0)
    """

    solver: str
    seed: int
    direction: str
    solutions: Array = field(repr=False)
    fitness_values: Array
    violations: Array = field(repr=False)
    selections: tuple[list[Any], ...] = field(repr=False)
    spins: Array | None = field(repr=False)
    energies: Array | None = field(repr=False)
    lower_bound: float | None
    curves: tuple[Mapping[str, tuple[Array, Array]], ...] = field(repr=False)
    notes: tuple[str, ...]
    execution_seconds: float

    @property
    def best_run(self) -> int:
        """The index of the best run: least violation first, then best fitness."""
        sign = 1 if self.direction == "minimize" else -1
        return int(np.lexsort((sign * self.fitness_values, self.violations))[0])

    @property
    def solution(self) -> Array:
        """The bits of the best run."""
        return self.solutions[self.best_run]

    @property
    def selected(self) -> list[Any]:
        """The ids that the best run selects."""
        return self.selections[self.best_run]

    @property
    def fitness(self) -> float:
        """The fitness of the best run."""
        return float(self.fitness_values[self.best_run])

    @property
    def feasible(self) -> bool:
        """Whether the best run meets the constraint."""
        return not self.violations[self.best_run]

    @property
    def gap(self) -> float | None:
        """At most how far `fitness` is above the optimum: 0 proves it optimal, None proves nothing."""
        if self.lower_bound is None or not self.feasible:
            return None
        return certified_gap(self.fitness, self.lower_bound)


def certified_gap(fitness: float, lower_bound: float) -> float:
    """Return the difference, or 0 if it is only floating-point rounding."""
    gap = fitness - lower_bound
    return 0.0 if abs(gap) <= GAP_ROUNDING * abs(fitness) else gap
