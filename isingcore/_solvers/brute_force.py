"""Exhaustive search."""

from dataclasses import replace

import numpy as np

from isingcore._model import IsingModel, LowRankModel
from isingcore._problem import BaseProblem
from isingcore._solvers.base import BaseIsingSolver, register_solver
from isingcore.internal.arrays import Array
from isingcore.internal.errors import UsageError

MAX_SPINS = 32
NUM_INNER_SPINS = 14
NUM_OUTER_STATES_AT_ONCE = 16


@register_solver("BruteForce")
class BruteForce(BaseIsingSolver):
    """Every one of the 2^n spin vectors, for up to 32 spins. A budget is kept as a constraint.

    Examples:
        >>> from isingcore import BruteForce, IsingModel
        >>> model = IsingModel.from_qubo([[-1, 3], [0, -2]])
        >>> BruteForce(model).run().solution.tolist()
        [0, 1]
    """

    def __init__(self, problem: BaseProblem | IsingModel) -> None:
        super().__init__(problem)
        if self.model.num_spins > MAX_SPINS:
            raise UsageError(
                f"BruteForce would have to try 2^{self.model.num_spins} selections; its limit is {MAX_SPINS} "
                "spins. Use CIM, which reports a certified gap for the built-in encodings."
            )

    def _run(self, num_runs: int) -> list[Array]:
        model, size = self.model, self.model.num_spins
        fewest, most = 0, size
        if isinstance(model, LowRankModel):
            fewest, most = model.objective.count_range
            model = LowRankModel(replace(model.objective, budget=None))
        couplings, fields = model.to_dense().couplings, model.fields
        # The energy is that of the inner spins, that of the outer ones, and one matrix product between them.
        cut = min(size, NUM_INNER_SPINS)
        inner, outer = _all_spins(cut), _all_spins(size - cut)
        inner_energies = IsingModel(couplings[:cut, :cut], fields[:cut]).energy(inner)
        outer_energies = IsingModel(couplings[cut:, cut:], fields[cut:]).energy(outer)
        between = -couplings[cut:, :cut] @ inner.T
        inner_counts, outer_counts = (inner < 0).sum(axis=1), (outer < 0).sum(axis=1)
        counts = np.arange(size - cut + 1)[:, None] + inner_counts
        allowed_energies = np.where((fewest <= counts) & (counts <= most), inner_energies, np.inf)
        lowest, best = np.inf, np.ones(size)
        for start in range(0, len(outer), NUM_OUTER_STATES_AT_ONCE):
            block = slice(start, start + NUM_OUTER_STATES_AT_ONCE)
            energies = outer[block] @ between
            energies += allowed_energies[outer_counts[block]]
            minima = energies.min(axis=1) + outer_energies[block]
            row = int(minima.argmin())
            if minima[row] < lowest:
                lowest = minima[row]
                best = np.concatenate([inner[energies[row].argmin()], outer[start + row]])
            self.report_progress(start / len(outer))
        return [best] * num_runs

    def _lower_bound(self, fitness_values: Array) -> float | None:
        if self.problem._fitness_model() is None:
            return super()._lower_bound(fitness_values)
        return float(fitness_values.min())


def _all_spins(size: int) -> Array:
    return 1.0 - 2.0 * (np.arange(2**size)[:, None] >> np.arange(size) & 1)
