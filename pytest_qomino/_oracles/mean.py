"""Judge the mean of an observable from counts.

An observable's *scale* is the sum of the sizes of its coefficients, the constant term aside.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pytest_qomino._devices.experiment import Experiment
from pytest_qomino._oracles.claims import Claim, Reading, of_sum
from pytest_qomino._oracles.noise import RESOLUTION, Noise
from pytest_qomino._oracles.result import DeviceError, Result
from pytest_qomino._oracles.runner import Plan, Runner
from pytest_qomino._oracles.sample import Sample
from pytest_qomino._oracles.statistics import BUG_LEVEL
from pytest_qomino._oracles.terms import Term, groups_of, hoeffding_of, radius_of, shares_of


class Goal(NamedTuple):
    """The mean of `terms` plus `offset` should be `value`, to within `atol`."""

    terms: Sequence[Term]
    offset: float
    value: float
    atol: float | None


class MeanRule(Sample):
    """Passes once a confidence interval for the mean lies where a correct circuit's would."""

    stage = "expectation"

    def __init__(self, runner: Runner, experiment: Experiment, goal: Goal) -> None:
        self._groups, worst = groups_of(runner, experiment, goal.terms)
        noises = [noise for group in self._groups for noise, _ in group.noises]
        least = min(noises, key=lambda noise: noise.min_error_free)
        self._scale = sum(group.scale for group in self._groups)
        sizes = [abs(term.coefficient) for group in self._groups for term in group.terms]
        unsure = sum(size * noise.unsure for size, noise in zip(sizes, noises, strict=True)) / self._scale
        tilt = max(noise.tilt for noise in noises)
        super().__init__(runner.settings, replace(least, tilt=tilt, unsure=unsure), worst)
        self._amnesia = next(filter(None, map(Noise.amnesia, noises)), None)
        self._offset, self._target, self._atol = goal.offset, goal.value - goal.offset, goal.atol

    @property
    def blur(self) -> float:
        return 2 * self._scale * self.noise.unsure

    def schedule(self, runner: Runner) -> list[tuple[int, float]]:
        return runner.schedule(at_least=2 * len(self._groups))

    def claim(self, runner: Runner) -> Claim:
        readings = []
        for group in self._groups:
            measurement = group.measurement(0)
            readings.append(
                Reading(measurement.compiled, [term.mask for term in group.terms], measurement.bases)
            )
        coefficients = np.array([term.coefficient for group in self._groups for term in group.terms])
        limit = None if self._atol is None else self._atol / self._scale
        return replace(of_sum(readings, coefficients, self._target), limit=limit)

    def missable(self, error: float) -> float:
        return error + 2 * self._scale * self.noise.shift

    def draw(self, runner: Runner, shots: int) -> Plan[None]:
        chosen = [pair for pair in zip(self._groups, shares_of(self._groups, shots), strict=True) if pair[1]]
        measurements = [group.measurement(part) for group, part in chosen]
        for (group, _), counts in zip(chosen, (yield from runner.twirled(measurements)), strict=True):
            group.count(counts)
        self.shots = sum(group.shots for group in self._groups)

    def judge(self, runner: Runner, level: float, *, is_last: bool) -> Result:
        noise, scale, target, atol = self.noise, self._scale, self._target, self._atol
        mean, radius = self._mean(), hoeffding_of(self._groups, level)
        # Noise moves the mean to q times the true one, give or take the scale times 1 - q and twice the tilt.
        possible = scale * (1 - noise.min_error_free) + noise.min_error_free * (
            (atol or 1e-6 * scale) + 2 * scale * math.sin(noise.tilt)
        )
        excess = abs(mean - noise.min_error_free * target) - possible
        is_bug = excess > radius_of(self._groups, BUG_LEVEL / 2 / len(self.schedule(runner)))
        if self.settings.is_noiseless and len(self._groups) == 1:
            (group,), part = self._groups, BUG_LEVEL / 4
            is_bug = excess > radius_of([group], part) or group.refutes(target, possible, part)
        room, widening = self._room(is_last)
        passes = room >= widening * radius and (is_last or excess <= 0)
        shown_radius = radius_of(self._groups, level)
        reason = f"the observable's mean is {self._offset + mean:.4g} +/- {shown_radius:.2g}"
        value, margin = f"{self._offset + target:.6g}", room / scale
        if is_bug and (noise.is_trusted or not passes):
            cause = "the stated errors" if noise.forecast else "chance"
            return Result("bug", f"{reason}, further from {value} than {cause} can explain.", margin)
        if passes or self.settings.is_noiseless:
            doubt, reason = self._amnesia, f"{reason}, which this device may give for {value}."
            return Result("fail" if doubt else "pass", doubt or reason, margin)
        if self._room(True)[0] < -widening * radius and (is_last or excess <= 0):
            return Result("fail", f"{reason}, too far from {value} to pass.", margin)
        return Result("inconclusive", f"{reason}, which was not shown to lie near enough to {value}.", margin)

    def _room(self, is_last: bool) -> tuple[float, float]:
        """Return by how much the mean passes, and by what factor correcting for noise widens its interval."""
        scale, target, atol = self._scale, self._target, self._atol
        # The device shows the value if the mean is nearer to it than to 0, where all noise leads.
        room = max(abs(target) / 2, RESOLUTION * scale) + (atol or 0.0) - abs(self._mean() - target)
        if self.noise.is_proven or self.is_controlled:
            return room, 1.0
        # Undo the known readout errors of each term. The other errors may shrink it, or leave it alone.
        low = high = slack = 0.0
        widenings = []
        for group in self._groups:
            totals = group.sums.tolist()
            for term, (noise, places), total in zip(group.terms, group.noises, totals, strict=True):
                read, clean, coefficient = 1.0, 1.0, term.coefficient
                if (forecast := noise.forecast) is not None:
                    rotated = [p for p, axis in zip(places, term.paulis.values(), strict=True) if axis != "Z"]
                    read = max(1e-3, math.prod(1 - 2 * forecast.known_misreads[place] for place in places))
                    clean = max(1e-3, forecast.usual_error_free(rotated))
                least = total / group.shots / read
                most = math.copysign(max(abs(least), min(abs(coefficient), abs(least) / clean)), least)
                low, high = low + min(least, most), high + max(least, most)
                slack += 0.1 * (1 - clean) * abs(coefficient)
                widenings.append(abs(coefficient) / read / clean)
        resolution = RESOLUTION * scale / (1 if is_last else 1.5) if atol is None else atol
        widening = sum(widenings) / scale
        return min(room * widening, resolution + slack - max(low - target, target - high, 0.0)), widening

    def error(self, level: float) -> DeviceError:
        error, radius = abs(self._mean() - self._target), radius_of(self._groups, level / 2)
        span = self._scale + abs(self._target)
        return DeviceError(error, max(0.0, error - radius), min(span, error + radius), span)

    def _mean(self) -> float:
        return sum(group.mean for group in self._groups)
