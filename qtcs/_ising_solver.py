"""QAOA as a solver of isingcore, which finds this module through an entry point."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from isingcore import BaseIsingSolver, BaseProblem, IsingModel, Run, UsageError, register_solver
from qtcs._incidence import Floats, Ints
from qtcs._qaoa.hamiltonian import Qubo, bits_of
from qtcs._qaoa.proposers import RampQaoa
from qtcs._settings import OptimiserSettings

MAX_SPINS = 20_000
_PATIENCE = 50


@register_solver("QAOA")
class QAOA(BaseIsingSolver):
    """QAOA on a few spins at a time, with the others held still.

    Args:
        problem: A problem or a bare model.
        max_qubits: The most spins in one sub-problem.
        num_layers: QAOA's depth, p.
        shots: Measurements of each circuit.
        max_steps: The most sub-problems in a run; by default 200 and one for each spin.
        sampler: A Qiskit `SamplerV2` that runs the circuits in place of the built-in simulator.
        pass_manager: Transpiles each circuit for `sampler`.
    """

    def __init__(
        self,
        problem: BaseProblem | IsingModel,
        *,
        max_qubits: int = 12,
        num_layers: int = 4,
        shots: int = 64,
        max_steps: int | None = None,
        sampler: Any = None,
        pass_manager: Any = None,
    ) -> None:
        super().__init__(problem)
        size = self.model.num_spins
        if size > MAX_SPINS:
            raise UsageError(f"QAOA handles {MAX_SPINS:,} spins, but the model has {size:,}. Use the CIM.")
        settings = OptimiserSettings(
            max_qubits=max_qubits,
            num_layers=num_layers,
            shots=shots,
            max_steps=max_steps,
            sampler=sampler,
            pass_manager=pass_manager,
        )
        self._qaoa = RampQaoa(
            num_layers=settings.num_layers or 4, shots=settings.shots or 64, device=settings.device()
        )
        self._num_qubits = min(settings.max_qubits or 12, size)
        self._max_steps = 200 + size if settings.max_steps is None else settings.max_steps

    def _run(self, num_runs: int) -> Iterator[Run]:
        for _ in range(num_runs):
            yield self._search(self.rng.choice([-1.0, 1.0], self.model.num_spins))

    def _search(self, spins: Floats) -> Run:
        history = {0: self._measures(spins)}
        idle = 0
        for step in range(1, self._max_steps + 1):
            slopes = 2 * spins * self.model.local_fields(spins)  # What each flip would cost.
            free = self._free_spins(spins, slopes, idle)
            couplings = self.model.couplings_among(free)
            qubo = Qubo(np.diag(slopes[free]) - 2 * couplings * np.outer(spins[free], spins[free]))
            states = self._qaoa(qubo, self.rng)  # A set bit flips its spin.
            changes = qubo.energies(states)
            idle += 1
            if changes.min() < -1e-12 * np.abs(qubo.matrix).max():
                spins[free] *= 1 - 2 * bits_of(states, len(free))[changes.argmin()]
                history[step], idle = self._measures(spins), 0
            self.report_progress(step / self._max_steps)
            if idle >= _PATIENCE:
                break
        steps = np.array(list(history))
        return Run(
            spins, {key: (steps, np.array([row[key] for row in history.values()])) for key in history[0]}
        )

    def _free_spins(self, spins: Floats, slopes: Floats, idle: int) -> Ints:
        """Take the cheapest flips of each sign, so that swaps are possible; look further while stuck."""
        ranks = np.empty(len(spins))
        for side in (np.flatnonzero(spins > 0), np.flatnonzero(spins < 0)):
            ranks[side[np.argsort(slopes[side], kind="stable")]] = np.arange(len(side))
        noisy = ranks + self.rng.exponential(1 + idle, len(spins))
        return np.argsort(noisy, kind="stable")[: self._num_qubits]

    def _measures(self, spins: Floats) -> dict[str, float]:
        measures = {}
        if "energy" in self.record:
            measures["energy"] = float(self.model.energy(spins))
        if "fitness_value" in self.record:
            solution = self.problem.spins2solution(spins.astype(np.int8))
            measures["fitness_value"] = float(self.problem.fitness_function(solution))
        return measures
