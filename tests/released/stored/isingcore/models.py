"""Two problems of a user's own, since dense and sparse models are cached in other ways than ours."""

import numpy as np
from scipy.sparse import csr_array

from isingcore import BaseProblem, IsingModel, register_problem

COUPLINGS = np.array([[0, 1.5, 0, 0], [1.5, 0, -2, 0], [0, -2, 0, 0.25], [0, 0, 0.25, 0]])


@register_problem("Dense")
class Dense(BaseProblem):
    def _calc_ising(self):
        return IsingModel(COUPLINGS, [0.5, 0, -1, 0.125], offset=3)

    def fitness_function(self, solution):
        return float(sum(solution))

    def classical_info(self):
        return 4, "minimize", None

    def get_selected_test_case(self, solution):
        return np.flatnonzero(solution).tolist()


@register_problem("Sparse")
class Sparse(Dense):
    def _calc_ising(self):
        return IsingModel(csr_array(COUPLINGS), [0, 0.75, 1, -0.5], offset=-2)
