"""Recognise code that was written for IsingBench, and say what to change."""

import inspect
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from isingcore._problem import BaseProblem
from isingcore._solvers.base import BaseIsingSolver, BaseSolver
from isingcore.internal.errors import UsageError

_GUIDE = 'See "Port from IsingBench" in docs/how-to/ising-extend.md.'
_FIRST_ARGUMENTS = ("J", "fitness_function")
_REPLACEMENTS = {
    "N": "self.model.num_spins",
    "device": "NumPy arrays, which need no device",
    "seed": "self.rng",
    "calc_ising_energy": "self.model.energy(spins)",
    "fitness_function_for_spins": "fitness_function(spins2solution(spins))",
    "get_selected_test_case_for_spins": "get_selected_test_case(spins2solution(spins))",
}


def check_constructor(solver: type[BaseSolver]) -> None:
    """Refuse a solver whose `__init__` takes the parts of a problem in place of the problem."""
    arguments = list(inspect.signature(solver).parameters.values())
    if len(arguments) > 1 and arguments[0].name in _FIRST_ARGUMENTS:
        raise UsageError(f"{solver.__name__}.__init__ takes its arguments as in IsingBench. {advice(solver)}")


def advice(solver: type[BaseSolver]) -> str:
    kept = (
        "self.J and self.h"
        if issubclass(solver, BaseIsingSolver)
        else "self.fitness_function, self.number_of_bits, self.direction and self.constraint"
    )
    return (
        "Here a solver takes the problem and then its own settings: write __init__(self, problem, ...) and "
        f"call super().__init__(problem), which sets {kept}. {_GUIDE}"
    )


@contextmanager
def explaining_old_names() -> Iterator[None]:
    """Turn an error that comes from IsingBench's names into one that gives the line and the way out."""
    try:
        yield
    except (ImportError, AttributeError, TypeError) as error:
        if not (way_out := _way_out(error)):
            raise
        place = traceback.extract_tb(error.__traceback__)[-1]
        raise UsageError(f"{place.filename}, line {place.lineno}: {error}. {way_out} {_GUIDE}") from None


def _way_out(error: Exception) -> str | None:
    if isinstance(error, ImportError):
        is_ours = (error.name or "").partition(".")[0] in ("ising_bench", "isingcore")
        return "Import each name from isingcore itself; some differ from IsingBench's." if is_ours else None
    if isinstance(error, AttributeError):
        is_ours = isinstance(error.obj, BaseSolver | BaseProblem) and error.name in _REPLACEMENTS
        return f"In its place, use {_REPLACEMENTS[str(error.name)]}." if is_ours else None
    if str(error).startswith(("BaseIsingSolver.__init__(", "BaseClassicalSolver.__init__(")):
        return "Call super().__init__(problem), with nothing else."
    if str(error).startswith("BaseProblem.calc_ising("):
        return "It takes only scaling=; the command's --ising-param does the caching."
    return None
