"""The oscillators of a Coherent Ising Machine, driven by low-rank, dense or sparse feedback."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from isingcore._model import IsingModel, LowRankModel
from isingcore._solvers import cim_equations
from isingcore._spectrum import spectral_radius
from isingcore.internal.arrays import Array
from isingcore.internal.packages import naming_packages

STEPS_BETWEEN_CHECKS = 5
NUM_NOISE_OFFSETS = 16_384
MAX_FRESH_NOISE = 4_000_000
MAX_OVERSHOOT = 3.0
MAX_CORRECTION = 1e20
# Within both, NumPy ends a run in less time than it takes to load Numba.
MAX_PLAIN_SPINS = 256
MAX_PLAIN_STEPS = 2000


@dataclass(frozen=True, kw_only=True)
class MachineSettings:
    g2: float
    j: float
    beta: float
    noise_scale: float
    steps: int
    dt: float
    published: bool


@naming_packages()
def kernels_for(model: IsingModel, settings: MachineSettings) -> Any:
    """Go by size alone, never by what is compiled already, since the two modules round differently."""
    if model.kind != "low-rank" and model.num_spins <= MAX_PLAIN_SPINS and settings.steps <= MAX_PLAIN_STEPS:
        return cim_equations
    from isingcore._solvers import cim_kernels

    return cim_kernels


class Machine(ABC):
    """One model's machine. `reset` starts a run; `best` holds the lowest-energy signs seen in it."""

    def __init__(self, model: IsingModel, settings: MachineSettings) -> None:
        self.size, self.settings, self.kernels = model.num_spins, settings, kernels_for(model, settings)
        g2, j = settings.g2, settings.j
        pump = 1 + np.tanh((np.arange(settings.steps) * settings.dt + 2) / 10)
        tau = pump - 0.5 + np.sqrt((pump - 0.5) ** 2 + pump * g2 / 2)
        self.schedule = np.column_stack([pump, tau, np.sqrt(tau / g2)]).astype(np.float32)
        # On a spin with almost no field, e grows until Euler's step is unstable. Caps stop the overflow.
        caps = MAX_OVERSHOOT * np.sqrt(tau[-1] / g2), MAX_CORRECTION
        constants = g2, j, settings.beta, settings.dt, (4 * j) ** -0.5
        self.constants = np.array(
            constants + ((np.inf, np.inf) if settings.published else caps), dtype=np.float32
        )
        self.checks = np.zeros(settings.steps, dtype=np.int64)
        interval = 1 if settings.published else STEPS_BETWEEN_CHECKS
        self.checks[::-interval] = 1

    def reset(self, rng: np.random.Generator) -> None:
        self.rng = rng.spawn(1)[0]
        self.step = 0
        self.state = np.zeros((4, self.size), dtype=np.float32)
        self.state[3] = 1
        self.best = np.ones(self.size, dtype=np.int8)
        self.lowest = np.inf
        if not self.settings.published:
            # Drawing a normal number costs more than the step itself, so steps read windows of one table.
            self._noise = self._normal(self.size + NUM_NOISE_OFFSETS)
            self._offsets = self.rng.integers(NUM_NOISE_OFFSETS, size=self.settings.steps)

    @property
    def amplitudes(self) -> Array:
        return self.state[0]

    @property
    def signs(self) -> Array:
        return np.where(self.amplitudes > 0, np.int8(1), np.int8(-1))

    def run_until(self, last: int) -> None:
        if not self.settings.published:
            self._advance(last, self._noise, self._offsets[self.step : last])
            self.step = last
        while self.step < last:
            count = min(last - self.step, max(1, MAX_FRESH_NOISE // self.size))
            self._advance(self.step + count, self._normal(count * self.size), np.arange(count) * self.size)
            self.step += count

    def _normal(self, count: int) -> Array:
        return self.rng.standard_normal(count, dtype=np.float32) * np.float32(self.settings.noise_scale)

    @abstractmethod
    def _advance(self, last: int, noise: Array, offsets: Array) -> None:
        """Run from `self.step` to `last`."""


class LowRankMachine(Machine):
    """Feedback in O(n rank) a step."""

    def __init__(self, model: LowRankModel, settings: MachineSettings) -> None:
        super().__init__(model, settings)
        gain = 2.0  # J = -2U'U and h = 2U'd.
        if not settings.published:
            gain = 1 / (np.linalg.eigvalsh(model.factors @ model.factors.T)[-1] or 1.0)
        self.factors = np.ascontiguousarray(model.factors * gain**0.5, dtype=np.float32)
        self.centre = model.centre * gain**0.5
        self.diagonal = (model.diagonal * gain).astype(np.float32)

    def _advance(self, last: int, noise: Array, offsets: Array) -> None:
        model = self.factors, self.centre, self.diagonal
        drive = noise, offsets, self.schedule, self.constants
        self.lowest = self.kernels.advance_low_rank(
            self.state, *model, *drive, self.step, last, self.checks, self.lowest, self.best
        )


class MatrixMachine(Machine):
    """Feedback by one dense or sparse matrix product a step."""

    def __init__(self, model: IsingModel, settings: MachineSettings) -> None:
        super().__init__(model, settings)
        gain = 1.0
        if not settings.published:
            gain = 1 / (max(spectral_radius(model), float(np.abs(model.fields).mean())) or 1.0)
        self.couplings = (model.couplings * gain).astype(np.float32)
        self.fields = (model.fields * gain).astype(np.float32)

    def _advance(self, last: int, noise: Array, offsets: Array) -> None:
        mu, n, m, e = self.state
        for step, offset in zip(range(self.step, last), offsets, strict=True):
            pump, tau, strength = self.schedule[step]
            window = noise[offset : offset + self.size]
            feedback = self.couplings @ (mu + window * self.constants[4]) + self.fields * strength
            self.kernels.advance(mu, n, m, e, window, feedback, self.constants, pump, tau)
            if self.checks[step]:
                signs = self.signs
                local = self.fields + self.couplings @ signs.astype(np.float32) / 2
                energy = -float(np.sum(signs * local, dtype=np.float64))
                if energy < self.lowest:
                    self.lowest, self.best = energy, signs
