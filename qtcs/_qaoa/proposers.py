"""The two ways to choose QAOA's angles, each on our simulator or on a sampler."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from qtcs._incidence import Floats, Ints
from qtcs._qaoa import statevector
from qtcs._qaoa.hamiltonian import Hamiltonian, Qubo

if TYPE_CHECKING:
    from qtcs._qaoa.circuits import SamplerDevice


@dataclass(frozen=True, kw_only=True)
class _Qaoa:
    num_layers: int
    shots: int
    device: "SamplerDevice | None" = None

    def _on_device(
        self, problem: Hamiltonian | Qubo, gammas: Sequence[float], betas: Sequence[float]
    ) -> Ints:
        from qtcs._qaoa.circuits import circuit_of

        assert self.device is not None
        return self.device.sample(circuit_of(problem, gammas, betas), self.shots)


@dataclass(frozen=True, kw_only=True)
class RampQaoa(_Qaoa):
    """QAOA with fixed angles: one circuit for each sub-problem, and no classical optimiser."""

    def __call__(self, problem: Hamiltonian | Qubo, rng: np.random.Generator) -> Ints:
        table, scale = statevector.standardised(problem.table())
        gammas, betas = statevector.ramp(problem.num_qubits, self.num_layers)
        if self.device is not None:
            return self._on_device(problem, [scale * gamma for gamma in gammas], betas)
        return statevector.draw(statevector.probabilities(table, gammas, betas), self.shots, rng)


@dataclass(frozen=True, kw_only=True)
class VariationalQaoa(_Qaoa):
    """QAOA whose angles COBYLA tunes for the least mean energy, from a random start."""

    max_evaluations: int

    def __call__(self, problem: Qubo, rng: np.random.Generator) -> Ints:
        from scipy.optimize import minimize

        table = problem.table()

        def mean_energy(angles: Floats) -> float:
            gammas, betas = angles.reshape(2, -1).tolist()
            if self.device is not None:
                return float(table[self._on_device(problem, gammas, betas)].mean())
            return statevector.expectation(table, gammas, betas)

        angles = rng.uniform(-math.tau, math.tau, 2 * self.num_layers)
        if self.max_evaluations >= len(angles) + 2:  # COBYLA needs that many to make its first move.
            angles = minimize(
                mean_energy, angles, method="COBYLA", options={"maxiter": self.max_evaluations}
            ).x
        gammas, betas = angles.reshape(2, -1).tolist()
        if self.device is not None:
            return self._on_device(problem, gammas, betas)
        return statevector.draw(statevector.probabilities(table, gammas, betas), self.shots, rng)
