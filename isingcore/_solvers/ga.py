"""A genetic algorithm over bits."""

from collections.abc import Iterator

import numpy as np

from isingcore._model import IsingModel, LowRankModel
from isingcore._problem import BaseProblem, fitness_values
from isingcore._result import Run
from isingcore._solvers.base import MAX_CURVE_POINTS, BaseClassicalSolver, register_solver
from isingcore._solvers.mutation import flip_positions
from isingcore.internal.arrays import Array
from isingcore.internal.errors import UsageError, is_published, number, whole_number

MAX_GENES = 20_000_000


@register_solver("GA")
class GA(BaseClassicalSolver):
    """Genetic algorithm: tournaments, crossover and bit flips; the best parents and children survive.

    Less violation of the constraint always wins over better fitness.

    Args:
        problem: A problem or a bare model.
        population: The number of individuals.
        n_generations: The number of fitness evaluations, despite IsingBench's name for it.
        crossover_rate: The chance that two parents are crossed.
        mutation_rate: The chance that a child's bit is flipped: 1/n, or 0.01 in the published mode.
        mode: "published" starts from fair coin flips and crosses at a single point. "adaptive" starts from
            selections of every size and crosses bit by bit, as the order of tests means nothing.

    Examples:
        >>> from isingcore import GA, IsingModel
        >>> model = IsingModel.from_qubo([[-1, 3], [0, -2]])
        >>> GA(model, n_generations=500).run(seed=1).solution.tolist()
        [0, 1]
    """

    def __init__(
        self,
        problem: BaseProblem | IsingModel,
        *,
        population: int = 100,
        n_generations: int = 100_000,
        crossover_rate: float = 1.0,
        mutation_rate: float | None = None,
        mode: str = "adaptive",
    ) -> None:
        super().__init__(problem)
        self._model = self.problem._fitness_model()
        self._published = is_published(mode)
        self._population = whole_number("population", population, least=2)
        self._evaluations = whole_number("n_generations", n_generations)
        self._crossover_rate = number("crossover_rate", crossover_rate, most=1)
        if mutation_rate is None:
            mutation_rate = 0.01 if self._published else 1 / max(2, self.number_of_bits)
        self._mutation_rate = number("mutation_rate", mutation_rate, most=1)
        if self._evaluations < self._population:
            raise UsageError(
                f"n_generations={n_generations} counts fitness evaluations, and the first population "
                f"alone takes {self._population}. For {n_generations} generations pass "
                f"{self._evaluations * self._population}."
            )
        if self._population * self.number_of_bits > MAX_GENES:
            raise UsageError(
                f"population={population} times {self.number_of_bits:,} bits is above the limit of "
                f"{MAX_GENES:,}. Lower the population, or use CIM."
            )

    def _run(self, num_runs: int) -> Iterator[Run]:
        for _ in range(num_runs):
            yield self._evolve()

    def _evolve(self) -> Run:
        count = self._population
        density = 0.5 if self._published else self.rng.random((count, 1))
        people = (self.rng.random((count, self.number_of_bits), dtype=np.float32) < density).astype(np.int8)
        people, scores = self._survivors(people, self._scores(people))
        steps, values = [count], [scores[0, 1]]
        while steps[-1] < self._evaluations:
            children = self._children(people)[: min(count, self._evaluations - steps[-1])]
            people, scores = self._survivors(
                np.vstack([children, people]), np.vstack([self._scores(children), scores])
            )
            steps.append(steps[-1] + len(children))
            values.append(scores[0, 1])
            self.report_progress(steps[-1] / self._evaluations)
        kept = np.unique(np.geomspace(1, len(steps), MAX_CURVE_POINTS).round().astype(int)) - 1
        curves = {"fitness_value": (np.array(steps)[kept], self._sign * np.array(values)[kept])}
        return Run(people[0], curves if "fitness_value" in self.record else {})

    def _children(self, ranked: Array) -> Array:
        count, size = ranked.shape
        pairs = (count + 1) // 2
        # The population is in order of merit, so the lower of two distinct ranks wins the tournament.
        first = self.rng.integers(count, size=(2, pairs))
        second = (first + self.rng.integers(1, count, size=(2, pairs))) % count
        parents = ranked[np.minimum(first, second)]
        if self._published:
            exchanged = (np.arange(size) >= self.rng.integers(size, size=(pairs, 1))).view(np.int8)
        else:
            coins = self.rng.integers(256, size=(pairs, -(-size // 8)), dtype=np.uint8)
            exchanged = np.unpackbits(coins, axis=1, count=size).view(np.int8)
        exchanged[self.rng.random(pairs) >= self._crossover_rate] = 0
        genes = (parents ^ ((parents[0] ^ parents[1]) & exchanged)).ravel()
        genes[flip_positions(self.rng, len(genes), self._mutation_rate)] ^= 1
        return genes.reshape(-1, size)

    def _scores(self, people: Array) -> Array:
        """Return the violation and the cost of each individual."""
        if self._model is None:
            return np.array(
                [(self._violation(row), self._sign * self.fitness_function(row)) for row in people]
            )
        scores = np.zeros((len(people), 2))
        if self.constraint and isinstance(self._model, LowRankModel):
            scores[:, 0] = self._model.objective.violation(people)
        scores[:, 1] = fitness_values(self._model, people.astype(np.float64))
        return scores

    def _survivors(self, people: Array, scores: Array) -> tuple[Array, Array]:
        order = np.lexsort((scores[:, 1], scores[:, 0]))[: self._population]
        return people[order], scores[order]
