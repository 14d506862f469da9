"""What solvers need to know about a problem."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from isingcore._model import IsingModel, LowRankModel, Matrix
from isingcore._registry import C, Registry
from isingcore._spectrum import largest_eigenvalue
from isingcore.internal.arrays import Array, to_bits
from isingcore.internal.errors import UsageError, flag
from isingcore.internal.files import PathLike

Constraint = Callable[[Array], float]


class BaseProblem(ABC):
    """An encoding of test selection. A solution is a vector of bits, 1 for a selected test.

    A subclass writes `_calc_ising`, `fitness_function`, `classical_info` and `get_selected_test_case`.
    The command builds it as ``cls(csv_path, **params)``.

    Examples:
        >>> from isingcore import BaseProblem, BruteForce, IsingModel
        >>> class FillFiveSeconds(BaseProblem):
        ...     times = (4, 3, 2)
        ...     def _calc_ising(self):
        ...         return IsingModel.from_least_squares([self.times], [5])
        ...     def fitness_function(self, solution):
        ...         return (solution @ self.times - 5) ** 2
        ...     def classical_info(self):
        ...         return 3, "minimize", None
        ...     def get_selected_test_case(self, solution):
        ...         return solution.nonzero()[0].tolist()
        >>> BruteForce(FillFiveSeconds()).run().selected
        [1, 2]
    """

    name: ClassVar[str]

    def __init__(self, csv_path: PathLike | None = None) -> None:
        self.csv_path = csv_path

    @abstractmethod
    def _calc_ising(self) -> IsingModel | tuple[Matrix, Array]:
        """Return the model whose lowest energy is the best solution, or its couplings J and fields h."""

    @abstractmethod
    def fitness_function(self, solution: Array) -> float:
        """Return the objective value of a solution."""

    @abstractmethod
    def classical_info(self) -> tuple[int, str, Constraint | None]:
        """Return the number of bits, "minimize" or "maximize", and the constraint or None.

        The constraint maps a solution to how far it is from being allowed; 0 or less means allowed.
        """

    @abstractmethod
    def get_selected_test_case(self, solution: Array) -> Any:
        """Return the ids of the tests that a solution selects."""

    def spins2solution(self, spins: Array) -> Array:
        """Decode spins. Unless overridden, spin -1 is bit 1."""
        return to_bits(spins)

    def lower_bound(self) -> float | None:
        """Return a fitness that no allowed solution goes below, or None if none can be proved."""
        return self._certified_bound

    def calc_ising(self, *, scaling: bool = False) -> IsingModel:
        """Build the model that Ising solvers will get. `scaling` divides it by J's largest eigenvalue."""
        model = self._calc_ising()
        if isinstance(model, tuple | list) and len(model) == 2:
            model = IsingModel(*model)
        if not isinstance(model, IsingModel):
            raise UsageError(
                f"{type(self).__name__}._calc_ising returned {type(model).__name__}. "
                "It must return an IsingModel or the pair (J, h)."
            )
        self.ising_model = scale(model) if flag("scaling", scaling) else model
        return self.ising_model

    @cached_property
    def ising_model(self) -> IsingModel:
        """The model of the last `calc_ising`, which is called if it never was."""
        return self.calc_ising()

    def _fitness_model(self) -> IsingModel | None:
        """Return a model that states the fitness and the constraint exactly, if there is one.

        Solvers then use compiled kernels in place of `fitness_function`.
        """
        return None

    @cached_property
    def _certified_bound(self) -> float | None:
        from isingcore._certificate import lower_bound

        model = self._fitness_model()
        return lower_bound(model.objective) if isinstance(model, LowRankModel) else None


class ModelProblem(BaseProblem):
    """A bare model as a problem: the fitness is its value, and the ids are positions."""

    def __init__(self, model: IsingModel) -> None:
        super().__init__()
        self._source = model

    def _calc_ising(self) -> IsingModel:
        return self._source

    def _fitness_model(self) -> IsingModel | None:
        return self._source

    def fitness_function(self, solution: Array) -> float:
        return float(fitness_values(self._source, solution))

    def classical_info(self) -> tuple[int, str, Constraint | None]:
        return self._source.num_spins, "minimize", budget_constraint(self._source)

    def get_selected_test_case(self, solution: Array) -> list[int]:
        return np.flatnonzero(solution).tolist()


def scale(model: IsingModel) -> IsingModel:
    """Divide a model by the largest eigenvalue of its couplings, if it has any couplings."""
    eigenvalue = largest_eigenvalue(model)
    return model._scaled(1 / eigenvalue) if eigenvalue > 0 else model


def fitness_values(model: IsingModel, bits: Array) -> Array:
    """Return the model's value without the penalty of a budget."""
    return model.objective.value(bits) if isinstance(model, LowRankModel) else model._value(bits)


def budget_constraint(model: IsingModel) -> Constraint | None:
    if isinstance(model, LowRankModel) and model.objective.budget is not None:
        return lambda solution: float(model.objective.violation(solution))
    return None


PROBLEMS: Registry[BaseProblem] = Registry("problem", (BaseProblem,))


def register_problem(name: str) -> Callable[[C], C]:
    """Class decorator that makes a problem available as ``--problem NAME``.

    Examples:
        >>> from isingcore import WAOr, get_problem, register_problem
        >>> @register_problem("RateByTime")
        ... class RateByTime(WAOr):
        ...     def __init__(self, csv_path):
        ...         super().__init__(csv_path, effectiveness="rate", cost="time")
        >>> get_problem("RateByTime") is RateByTime
        True
    """
    return PROBLEMS.register(name)


def get_problem(name: str) -> type[BaseProblem]:
    """Return the problem class of that name.

    Examples:
        >>> from isingcore import get_problem
        >>> get_problem("WAOr_Budget").__name__
        'WAOrBudget'
    """
    return PROBLEMS.get(name)
