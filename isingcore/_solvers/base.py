"""The contract of every solver: seeding, batching, timing and scoring happen here."""

import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from isingcore._model import IsingModel, LowRankModel, Matrix
from isingcore._problem import BaseProblem, ModelProblem
from isingcore._registry import C, Registry
from isingcore._result import Result, Run
from isingcore.internal.arrays import Array, checked_states, to_bits, to_spins
from isingcore.internal.errors import UsageError, unknown, whole_number
from isingcore.internal.packages import naming_packages

CURVES = ("fitness_value", "energy", "spins_amplitude", "spins", "er", "nr", "mr")
MAX_CURVE_POINTS = 200


class BaseSolver(ABC):
    """What Ising and classical solvers share.

    Attributes:
        problem: The problem; a bare model is wrapped in one.
        rng: The only source of randomness that `_run` may use.
        record: The curves that the caller wants. A solver skips those that it does not have.
    """

    name: ClassVar[str]
    _alphabet: ClassVar[tuple[int, int]]

    def __init__(self, problem: BaseProblem | IsingModel) -> None:
        if not isinstance(problem, BaseProblem | IsingModel):
            raise UsageError(
                f"A solver takes a problem or an IsingModel, not {type(problem).__name__}. "
                "For couplings J and fields h, pass IsingModel(J, h)."
            )
        self.problem = ModelProblem(problem) if isinstance(problem, IsingModel) else problem
        self.number_of_bits, self.direction, self.constraint = self.problem.classical_info()
        if self.direction not in ("minimize", "maximize"):
            raise unknown("direction", self.direction, ("minimize", "maximize"))
        self._state_size = self.number_of_bits
        self.rng = np.random.default_rng()
        self.record: frozenset[str] = frozenset()
        self._on_progress: Callable[[float], None] = lambda share: None

    @abstractmethod
    def _run(self, num_runs: int) -> Iterable[ArrayLike | Run]:
        """Return or yield one state for each of `num_runs` independent runs."""

    def report_progress(self, share: float) -> None:
        """Tell the caller what share of the current run is done. Calling this is optional."""
        self._on_progress(share)

    @naming_packages()
    def run(
        self,
        *,
        num_runs: int = 1,
        batch_size: int = 1,
        seed: int | None = None,
        record: Collection[str] = (),
        certify: bool = True,
        progress: Callable[[float], None] | None = None,
    ) -> Result:
        """Solve `num_runs` times.

        Args:
            num_runs: The number of independent runs.
            batch_size: The most runs that one call of `_run` is asked for.
            seed: Drawn from the operating system if None, and kept in the result.
            record: Curves to keep, such as "fitness_value", "energy" or "spins_amplitude".
            certify: Whether to prove a lower bound where the problem allows one.
            progress: Called with the share of all the work that is done, from 0 to 1.
        """
        num_runs, batch_size = whole_number("num_runs", num_runs), whole_number("batch_size", batch_size)
        seed = secrets.randbits(32) if seed is None else whole_number("seed", seed, least=0)
        self.rng = np.random.default_rng(seed)
        self.record = frozenset(checked_curves(record))
        runs: list[Run] = []
        self._on_progress = lambda share: progress((len(runs) + share) / num_runs) if progress else None
        start = time.perf_counter()
        while len(runs) < num_runs:
            before, asked = len(runs), min(batch_size, num_runs - len(runs))
            states = self._run(asked) if self._state_size else np.empty((asked, 0))
            if not (states is None or isinstance(states, Iterable)):
                raise UsageError(
                    f"{type(self).__name__}._run returned {type(states).__name__}. It must return or yield "
                    "one state for each run; the base class builds the result."
                )
            for run in () if states is None else states:
                runs.append(self._checked(run))
                self.report_progress(0)
            if len(runs) != before + asked:
                raise UsageError(
                    f"{type(self).__name__}._run({asked}) gave {len(runs) - before} states. "
                    "It must give one for each run."
                )
        return self._score(runs, seed, time.perf_counter() - start, certify)

    def _checked(self, run: ArrayLike | Run) -> Run:
        if not isinstance(run, Run):
            run = Run(np.asarray(run))
        name = f"Each state from {type(self).__name__}._run"
        state = checked_states(name, np.ravel(run.state), self._state_size, self._alphabet)
        return Run(self._repair(state.astype(np.int8)), run.curves, run.note)

    def _repair(self, state: Array) -> Array:
        return state

    @abstractmethod
    def _decode(self, states: Array) -> tuple[Array, Array | None, Array | None]:
        """Return the solutions and, for an Ising solver, the spins and energies."""

    def _lower_bound(self, fitness_values: Array) -> float | None:
        return self.problem.lower_bound() if self.direction == "minimize" else None

    def _violation(self, solution: Array) -> float:
        return max(0.0, float(self.constraint(solution))) if self.constraint else 0.0

    def _score(self, runs: list[Run], seed: int, seconds: float, certify: bool) -> Result:
        solutions, spins, energies = self._decode(np.array([run.state for run in runs]))
        fitness_values = np.array([float(self.problem.fitness_function(row)) for row in solutions])
        if not np.isfinite(fitness_values).all():
            raise UsageError(
                f"{type(self.problem).__name__}.fitness_function gave {fitness_values.tolist()}. "
                "It must give a finite number for every solution."
            )
        return Result(
            solver=getattr(self, "name", type(self).__name__),
            seed=seed,
            direction=self.direction,
            solutions=solutions,
            fitness_values=fitness_values,
            violations=np.array([self._violation(row) for row in solutions]),
            selections=tuple(list(self.problem.get_selected_test_case(row)) for row in solutions),
            spins=spins,
            energies=energies,
            lower_bound=self._lower_bound(fitness_values) if certify else None,
            curves=tuple(run.curves for run in runs),
            notes=tuple(dict.fromkeys(run.note for run in runs if run.note)),
            execution_seconds=seconds,
        )


class BaseIsingSolver(BaseSolver):
    """A solver that minimises the energy of `self.model`. Its `_run` gives spins, -1 or +1.

    An answer that misses the budget of `WAOr_Budget` is repaired by the cheapest flips.

    `_run(num_runs)` may read `model`, `J`, `h`, `problem`, `number_of_bits`, `direction` and `constraint`.
    `rng` is its only source of randomness, and `record` names the curves that the caller wants.

    Examples:
        >>> from isingcore import BaseIsingSolver, IsingModel
        >>> class FollowFields(BaseIsingSolver):
        ...     def _run(self, num_runs):
        ...         return [[1 if field > 0 else -1 for field in self.h]] * num_runs
        >>> FollowFields(IsingModel([[0, 0], [0, 0]], [1, -1])).run().spins.tolist()
        [[1, -1]]
    """

    _alphabet = (-1, 1)

    def __init__(self, problem: BaseProblem | IsingModel) -> None:
        super().__init__(problem)
        self.model = self.problem.ising_model
        self.h = self.model.fields
        self._state_size = self.model.num_spins

    @cached_property
    def J(self) -> Matrix:
        """The couplings, which a low-rank model builds on first use."""
        return self.model.couplings

    def _repair(self, state: Array) -> Array:
        if isinstance(self.model, LowRankModel):
            return to_spins(self.model.objective.repair(to_bits(state)))
        return state

    def _decode(self, states: Array) -> tuple[Array, Array | None, Array | None]:
        solutions = np.array([self.problem.spins2solution(spins) for spins in states])
        return solutions, states, np.array([self.model._energy(spins) for spins in states])


class BaseClassicalSolver(BaseSolver):
    """A solver that uses `fitness_function`, `direction` and `constraint`. Its `_run` gives bits.

    It has `problem`, `number_of_bits`, `rng` and `record` too, as a `BaseIsingSolver` has.

    Examples:
        >>> from isingcore import BaseClassicalSolver, IsingModel
        >>> class Guess(BaseClassicalSolver):
        ...     def _run(self, num_runs):
        ...         for _ in range(num_runs):
        ...             yield self.rng.integers(2, size=self.number_of_bits)
        >>> Guess(IsingModel.from_qubo([[-1, 3], [0, -2]])).run(num_runs=20, seed=1).fitness
        -2.0
    """

    _alphabet = (0, 1)

    def __init__(self, problem: BaseProblem | IsingModel) -> None:
        super().__init__(problem)
        self.fitness_function = self.problem.fitness_function
        self._sign = 1.0 if self.direction == "minimize" else -1.0

    def _repair(self, state: Array) -> Array:
        model = self.problem._fitness_model()
        return model.objective.repair(state) if isinstance(model, LowRankModel) else state

    def _decode(self, states: Array) -> tuple[Array, Array | None, Array | None]:
        return states, None, None


def checked_curves(keys: Collection[str]) -> list[str]:
    names = [keys] if isinstance(keys, str) else list(keys)
    for key in names:
        if key not in CURVES:
            raise unknown("convergence curve", key, CURVES)
    return names


SOLVERS: Registry[BaseSolver] = Registry("solver", (BaseIsingSolver, BaseClassicalSolver))


def register_solver(name: str) -> Callable[[C], C]:
    """Class decorator that makes a solver available as ``--solver NAME``.

    Examples:
        >>> from isingcore import CIM, get_solver, register_solver
        >>> @register_solver("LongCIM")
        ... class LongCIM(CIM):
        ...     def __init__(self, problem):
        ...         super().__init__(problem, steps=10_000)
        >>> get_solver("LongCIM") is LongCIM
        True
    """
    return SOLVERS.register(name)


def get_solver(name: str) -> type[BaseSolver]:
    """Return the solver class of that name, which may come from an "isingcore.solvers" entry point.

    Examples:
        >>> from isingcore import get_solver
        >>> get_solver("cim").__name__
        'CIM'
    """
    return SOLVERS.get(name)
