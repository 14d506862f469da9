"""Ising encodings of test selection, and solvers for them.

PYTEST_DONT_REWRITE
"""

from isingcore._encodings import WAOd, WAOr, WAOrBudget
from isingcore._model import IsingModel
from isingcore._problem import BaseProblem, get_problem, register_problem
from isingcore._result import Result, Run
from isingcore._solvers.base import BaseClassicalSolver, BaseIsingSolver, get_solver, register_solver
from isingcore._solvers.brute_force import BruteForce
from isingcore._solvers.cim import CIM
from isingcore._solvers.ga import GA
from isingcore._solvers.sa import SA
from isingcore._testing import check_solver
from isingcore.internal.errors import UsageError
from isingcore.internal.table import Table, read_table

__all__ = [
    "CIM",
    "GA",
    "SA",
    "BaseClassicalSolver",
    "BaseIsingSolver",
    "BaseProblem",
    "BruteForce",
    "IsingModel",
    "Result",
    "Run",
    "Table",
    "UsageError",
    "WAOd",
    "WAOr",
    "WAOrBudget",
    "check_solver",
    "get_problem",
    "get_solver",
    "read_table",
    "register_problem",
    "register_solver",
]
