"""The checks that every solver passes, for the built-in ones and for yours."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from isingcore._model import IsingModel
from isingcore._solvers.base import BaseSolver


def check_solver(solver: type[BaseSolver], /, **params: Any) -> None:
    """Raise AssertionError unless ``solver(model, **params)`` keeps the contract on models of 0 to 6 spins.

    The models are dense, sparse and low-rank. The solver must leave them unchanged, repeat itself for a seed,
    claim no bound above the optimum, and find the optimum in the best of three runs.

    Examples:
        >>> from isingcore import BruteForce, check_solver
        >>> check_solver(BruteForce)
    """
    from numpy.testing import assert_allclose, assert_array_equal

    for label, model in _models():
        fields = model.fields.copy()
        states = np.array(list(product((0, 1), repeat=model.num_spins)))
        values = model.value(states)
        optimum = values.min()
        result = solver(model, **params).run(num_runs=3, batch_size=2, seed=7)
        again = solver(model, **params).run(num_runs=3, batch_size=2, seed=7)
        assert_array_equal(model.fields, fields, f"{label}: the solver changed the model")
        assert_allclose(model.value(states), values, err_msg=f"{label}: the solver changed the model")
        assert_array_equal(
            again.solutions, result.solutions, f"{label}: one seed gave two answers; use self.rng"
        )
        assert_allclose(
            result.fitness_values, model.value(result.solutions), atol=1e-9, err_msg=f"{label}: wrong fitness"
        )
        assert_allclose(result.fitness, optimum, atol=1e-9, err_msg=f"{label}: the optimum was missed")
        if result.lower_bound is not None and result.lower_bound > optimum + 1e-9:
            raise AssertionError(f"{label}: the bound {result.lower_bound} is above the optimum {optimum}")


def _models() -> Iterator[tuple[str, IsingModel]]:
    from scipy.sparse import csr_array

    rng = np.random.default_rng(5)
    ring = np.roll(np.eye(5), 1, axis=1)
    yield "no spins", IsingModel(np.zeros((0, 0)), [], offset=2.0)
    yield "one spin", IsingModel([[0.0]], [-1.0])
    yield "no terms", IsingModel(np.zeros((4, 4)), np.zeros(4))
    yield "fields only", IsingModel(np.zeros((3, 3)), [1.0, -2.0, 0.5], offset=-3.0)
    yield "frustrated sparse ring", IsingModel(csr_array(-ring - ring.T), np.zeros(5))
    yield "dense QUBO", IsingModel.from_qubo(rng.normal(size=(6, 6)), offset=1.5)
    yield "least squares", IsingModel.from_least_squares(rng.random((2, 6)), [2.5, 0.0])
