"""A simulated Coherent Ising Machine."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from isingcore._least_squares import LeastSquares
from isingcore._model import IsingModel, LowRankModel
from isingcore._problem import BaseProblem
from isingcore._result import Run
from isingcore._solvers.base import MAX_CURVE_POINTS, BaseIsingSolver, register_solver
from isingcore._solvers.cim_machine import (
    LowRankMachine,
    Machine,
    MachineSettings,
    MatrixMachine,
    kernels_for,
)
from isingcore._solvers.descent import descend
from isingcore.internal.arrays import Array, smallest, to_bits, to_spins
from isingcore.internal.errors import UsageError, flag, is_published, number, whole_number

STATE_ROWS = {"spins_amplitude": 0, "nr": 1, "mr": 2, "er": 3}
MAX_STEPS = 10_000_000
MAX_RECORDED_SPINS = 200
NUM_PROGRESS_REPORTS = 20
BUDGET_STIFFNESS = 0.1
NUM_BUDGET_ROUNDS = 4


def recorded_spins(size: int) -> slice:
    """The evenly spaced spins whose curves are kept."""
    return slice(None, None, -(-size // MAX_RECORDED_SPINS))


@register_solver("CIM")
class CIM(BaseIsingSolver):
    """Coherent Ising Machine: the Gaussian positive-P model with amplitude correction.

    Args:
        problem: A problem or a bare model.
        g2: The saturation of each oscillator.
        j: The strength of measurement and feedback.
        beta: The rate at which unequal amplitudes are corrected.
        noise_scale: The standard deviation of the measurement noise.
        steps: The number of Euler steps.
        dt: The length of a step.
        descent: Whether to finish with flips and swaps. By default yes, except in the published mode.
        mode: "adaptive" normalises the feedback and steers towards a budget; "published" takes the model as
            it is, draws fresh noise and checks the energy at every step.
        device: Only "cpu"; accepted so that IsingBench's files load.

    Examples:
        >>> from isingcore import CIM, IsingModel
        >>> model = IsingModel.from_qubo([[-1, 3], [0, -2]])
        >>> CIM(model, steps=200).run(seed=1).solution.tolist()
        [0, 1]
    """

    def __init__(
        self,
        problem: BaseProblem | IsingModel,
        *,
        g2: float = 1e-3,
        j: float = 2.0,
        beta: float = 10.0,
        noise_scale: float = 1.0,
        steps: int = 1000,
        dt: float = 2e-3,
        descent: bool | None = None,
        mode: str = "adaptive",
        device: str = "cpu",
    ) -> None:
        super().__init__(problem)
        if device != "cpu":
            raise UsageError(
                f"device={device!r} is not available: the CIM runs on the CPU. Remove the setting."
            )
        self._settings = MachineSettings(
            g2=number("g2", g2, positive=True),
            j=number("j", j, positive=True),
            beta=number("beta", beta),
            noise_scale=number("noise_scale", noise_scale),
            steps=whole_number("steps", steps, most=MAX_STEPS),
            dt=number("dt", dt, positive=True),
            published=is_published(mode),
        )
        self._descent = not self._settings.published if descent is None else flag("descent", descent)
        kernels_for(self.model, self._settings)  # Compile now, so that no run is charged for it.

    def _run(self, num_runs: int) -> Iterator[Run]:
        model = self.model
        for _ in range(num_runs):
            if not isinstance(model, LowRankModel):
                run = self._evolve(self._machine(model))
                yield replace(run, state=descend(model, run.state)) if self._descent else run
            elif model.objective.budget is None or self._settings.published:
                yield self._finish(model.objective, self._evolve(self._machine(model)))
            else:
                yield self._solve_with_budget(model.objective, model.objective.budget)

    def _solve_with_budget(self, objective: LeastSquares, budget: int) -> Run:
        """Solve without the budget; if that breaks it, pull the count towards it with a soft penalty.

        A penalty stiff enough to force the count drowns the fitness. A soft one misses the count, so each
        round moves its target by the miss, as the method of multipliers does.
        """
        free = replace(objective, budget=None)
        if not objective.exact_budget:
            run = self._finish(free, self._evolve(self._machine(LowRankModel(free))))
            if not objective.violation(to_bits(run.state)):
                return run
        size = objective.num_bits
        alpha = BUDGET_STIFFNESS * (float(objective.column_norms.sum()) or 1.0) / size
        target, runs = budget, []
        for _ in range(NUM_BUDGET_ROUNDS):
            machine = self._machine(LowRankModel(replace(objective, budget=target), alpha))
            run = self._evolve(machine)
            bits = np.zeros(size, dtype=np.int8)
            bits[smallest(machine.amplitudes, budget)] = 1
            runs += [replace(run, state=to_spins(bits)), replace(run, state=self._repair(run.state))]
            miss = budget - int(np.count_nonzero(run.state < 0))
            if miss == 0:
                break
            target += miss
        return self._finish(objective, min(runs, key=lambda run: float(objective.value(to_bits(run.state)))))

    def _finish(self, objective: LeastSquares, run: Run) -> Run:
        if not self._descent:
            return run
        return replace(run, state=to_spins(objective.descend(objective.repair(to_bits(run.state)))))

    def _machine(self, model: IsingModel) -> Machine:
        if isinstance(model, LowRankModel):
            return LowRankMachine(model, self._settings)
        return MatrixMachine(model, self._settings)

    def _evolve(self, machine: Machine) -> Run:
        """Run the machine to its end or to an overflow, pausing to record curves and report progress."""
        steps = self._settings.steps
        stops = np.unique(np.linspace(0, steps, MAX_CURVE_POINTS + 1).astype(int))[1:]
        if not self.record:
            stops = stops[:: -MAX_CURVE_POINTS // NUM_PROGRESS_REPORTS][::-1]
        samples: dict[str, list[Array | float]] = {key: [] for key in sorted(self.record)}
        note = None
        machine.reset(self.rng)
        with np.errstate(over="ignore", invalid="ignore"):
            for stop in stops:
                machine.run_until(int(stop))
                if not np.isfinite(machine.amplitudes).all():
                    note = (
                        "The amplitudes overflowed, so a run ended early with the best spins so far. "
                        f"Lower dt (now {self._settings.dt:g}) or steps (now {steps})."
                    )
                    break
                for key, values in samples.items():
                    values.append(self._sample(key, machine))
                self.report_progress(stop / steps)
        curves = {key: (stops[: len(values)], np.array(values)) for key, values in samples.items() if values}
        return Run(machine.best, curves, note)

    def _sample(self, key: str, machine: Machine) -> Array | float:
        shown = recorded_spins(machine.size)
        if key in STATE_ROWS:
            return machine.state[STATE_ROWS[key], shown].copy()
        if key == "spins":
            return machine.signs[shown].copy()
        if key == "energy":
            return float(self.model._energy(machine.signs))
        return float(self.problem.fitness_function(self.problem.spins2solution(machine.signs)))
