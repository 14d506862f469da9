"""Simulated annealing over bits."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from isingcore._model import IsingModel, LowRankModel
from isingcore._problem import BaseProblem
from isingcore._result import Run
from isingcore._solvers.base import MAX_CURVE_POINTS, BaseClassicalSolver, register_solver
from isingcore._solvers.mutation import flip_positions
from isingcore.internal.arrays import Array, to_spins
from isingcore.internal.errors import is_published, number, whole_number
from isingcore.internal.packages import naming_packages

PUBLISHED_EVALUATIONS = 100_000
EVALUATIONS_PER_BIT = 200
MAX_FLIPS_AT_ONCE = 1_000_000
NUM_PROBES = 32
COOLING_RANGE = 1e-5

# Tries the moves (starts, flips, allowances) on a walk's bits, best bits and scores; see `sa_kernel.anneal`.
Walker = Callable[[Array, Array, Array], None]


@register_solver("SA")
class SA(BaseClassicalSolver):
    """Simulated annealing. Less violation of the constraint always wins over better fitness.

    A setting left out is fitted to the problem or, in the published mode, takes the value in brackets.

    Args:
        problem: A problem or a bare model.
        temperature: The first temperature [1].
        minimum_temperature: The floor of the temperature [1e-4].
        alpha: The factor by which each evaluation cools [0.9].
        n_evaluations: The number of moves tried [100,000].
        mutation_rate: The chance that a move flips a given bit [0.01].
        mode: "adaptive" or "published".

    Examples:
        >>> from isingcore import SA, IsingModel
        >>> model = IsingModel.from_qubo([[-1, 3], [0, -2]])
        >>> SA(model, n_evaluations=500).run(seed=1).solution.tolist()
        [0, 1]
    """

    def __init__(
        self,
        problem: BaseProblem | IsingModel,
        *,
        temperature: float | None = None,
        minimum_temperature: float | None = None,
        alpha: float | None = None,
        n_evaluations: int | None = None,
        mutation_rate: float | None = None,
        mode: str = "adaptive",
    ) -> None:
        super().__init__(problem)
        self._model = self.problem._fitness_model()
        size, evaluations = max(2, self.number_of_bits), PUBLISHED_EVALUATIONS
        if is_published(mode):
            temperature = 1.0 if temperature is None else temperature
            minimum_temperature = 1e-4 if minimum_temperature is None else minimum_temperature
            alpha = 0.9 if alpha is None else alpha
            mutation_rate = 0.01 if mutation_rate is None else mutation_rate
        elif self._model is not None:
            evaluations = max(evaluations, EVALUATIONS_PER_BIT * size)
        self._first = None if temperature is None else number("temperature", temperature, positive=True)
        self._floor = None
        if minimum_temperature is not None:
            self._floor = number("minimum_temperature", minimum_temperature, positive=True)
        self._alpha = None if alpha is None else number("alpha", alpha, positive=True, most=1)
        self._evaluations = whole_number(
            "n_evaluations", evaluations if n_evaluations is None else n_evaluations
        )
        self._rate = number("mutation_rate", 1 / size if mutation_rate is None else mutation_rate, most=1)
        if self._model is not None:
            with naming_packages():
                from isingcore._solvers.sa_kernel import anneal

            self._kernel = anneal

    def _run(self, num_runs: int) -> Iterator[Run]:
        for _ in range(num_runs):
            yield self._anneal()

    def _anneal(self) -> Run:
        size, total = self.number_of_bits, self._evaluations
        bits = self.rng.integers(2, size=size, dtype=np.int8)
        best, value = bits.copy(), self._cost(bits)
        scores = np.array([value, self._violation(bits), value])
        walk = self._compiled_walker(bits, best, scores) or self._plain_walker(bits, best, scores)
        first = self._first or self._typical_change(bits, value)
        floor = self._floor or first * COOLING_RANGE
        alpha = self._alpha or min(1.0, floor / first) ** (1 / total)
        stride = max(
            1, min(-(-total // MAX_CURVE_POINTS), int(MAX_FLIPS_AT_ONCE / max(1, size * self._rate)))
        )
        steps, values = [0], [value]
        for done in range(0, total, stride):
            count = min(stride, total - done)
            moves, flips = np.divmod(flip_positions(self.rng, count * size, self._rate), size)
            starts = np.concatenate([[0], np.cumsum(np.bincount(moves, minlength=count))])
            temperatures = np.maximum(floor, first * alpha ** np.arange(done, done + count))
            # Accepting a rise d with probability exp(-d/T) is accepting when d < T times an exponential draw.
            walk(starts, flips, temperatures * self.rng.standard_exponential(count))
            steps.append(done + count)
            values.append(scores[0])
            self.report_progress((done + count) / total)
        curves = {"fitness_value": (np.array(steps), self._sign * np.array(values))}
        return Run(best, curves if "fitness_value" in self.record else {})

    def _cost(self, bits: Array) -> float:
        return self._sign * float(self.fitness_function(bits))

    def _typical_change(self, bits: Array, value: float) -> float:
        """Return the mean size of the change that one flip makes at the start."""
        changes = []
        for i in self.rng.choice(len(bits), size=min(len(bits), NUM_PROBES), replace=False):
            neighbour = bits.copy()
            neighbour[i] ^= 1
            changes.append(abs(self._cost(neighbour) - value))
        return float(np.mean([change for change in changes if 0 < change < np.inf] or [1.0]))

    def _plain_walker(self, bits: Array, best: Array, scores: Array) -> Walker:
        def walk(starts: Array, flips: Array, allowances: Array) -> None:
            violation = self._violation(bits)
            for move in np.flatnonzero(np.diff(starts)):
                trial = bits.copy()
                trial[flips[starts[move] : starts[move + 1]]] ^= 1
                score = self._violation(trial), self._cost(trial)
                if score < (violation, scores[0] + allowances[move]):
                    bits[:], (violation, scores[0]) = trial, score
                    if score < (scores[1], scores[2]):
                        best[:], scores[1:] = trial, score

        return walk

    def _compiled_walker(self, bits: Array, best: Array, scores: Array) -> Walker | None:
        model, none = self._model, np.empty(0)
        if model is None:
            return None
        if isinstance(model, LowRankModel):
            objective, unused = model.objective, none.astype(np.int64)
            squares = np.ascontiguousarray(objective.rows.T), objective.residual(bits)
            terms = (*objective.count_range, *squares, none, unused, unused, none)
        else:
            local = model.local_fields(to_spins(bits))
            terms = (0, len(bits), np.empty((0, 0)), none, local, *self._sparse_couplings)
        return lambda starts, flips, allowances: self._kernel(
            bits, best, scores, starts, flips, allowances, *terms
        )

    @cached_property
    def _sparse_couplings(self) -> tuple[Array, Array, Array]:
        from scipy.sparse import csr_array

        matrix = csr_array(self._model.couplings if self._model else [[]])
        return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data
