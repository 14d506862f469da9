"""Judge a mean whose bias nothing bounds: an Estimator's, a given one, or that of given counts.

Mitigation may overshoot as well as fall short. So such a mean is a bug only if the user says that it has no
noise at all.
"""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from qiskit.quantum_info import SparsePauliOp
from scipy.special import ndtri

from pytest_qomino._core.settings import Settings
from pytest_qomino._devices.estimates import Estimate
from pytest_qomino._devices.estimators import EstimatorDevice
from pytest_qomino._devices.experiment import Counts, Experiment, Request
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._oracles.mean import Goal
from pytest_qomino._oracles.noise import NOISELESS, RESOLUTION, Noise
from pytest_qomino._oracles.result import DeviceError, Result
from pytest_qomino._oracles.runner import Plan, Runner
from pytest_qomino._oracles.sample import Sample
from pytest_qomino._oracles.statistics import BUG_LEVEL
from pytest_qomino._oracles.terms import Group, groups_of, radius_of

_MIN_SHOTS = 64  # For each choice of axes. With fewer, a standard error is itself too unsure.
_ROUNDING = 1e-6


class _Rule(Sample):
    """`mean` includes the observable's constant term."""

    stage = "expectation"

    def __init__(self, goal: Goal, settings: Settings, *, is_proven: bool = False) -> None:
        super().__init__(settings, NOISELESS if settings.is_noiseless else Noise(is_proven=is_proven), None)
        self._goal, self._scale = goal, sum(abs(term.coefficient) for term in goal.terms)
        self.mean = math.nan
        self.doubt: str | None = None

    @abstractmethod
    def radius(self, level: float) -> float:
        """Return how far chance may have moved the mean to one side, except with a chance of `level`."""

    def draw(self, runner: Runner, shots: int) -> Plan[None]:
        raise NotImplementedError

    def judge(self, runner: Runner | None, level: float, *, is_last: bool) -> Result:
        (_, offset, value, atol), scale = self._goal, self._scale
        miss, radius = abs(self.mean - value), self.radius(level)
        if not math.isfinite(miss + radius):
            return Result("fail", "the mean or its standard error is not a number.", advice=Clue("no mean"))
        allowed = RESOLUTION * scale if atol is None else atol
        if self.settings.is_noiseless:
            allowed = _ROUNDING * scale if atol is None else atol
        elif self.noise.is_proven:  # As for counts: the device shows the value if noise has not halved it.
            allowed = max(abs(value - offset) / 2, RESOLUTION * scale) + (atol or 0.0)
        room = allowed + 1e-12 * (scale + abs(value)) - miss
        said, margin = f"the observable's mean is {self.mean:.6g} +/- {radius:.2g}", room / scale
        if self.settings.is_noiseless:
            if self._is_refuted(allowed, -room):
                return Result("bug", f"{said}, further from {value:.6g} than chance can explain.", margin)
            return Result("pass", f"{said}, which fits {value:.6g}.", margin)
        near = f"within {allowed:.3g} of {value:.6g}."
        if room >= radius:
            return Result("fail" if self.doubt else "pass", self.doubt or f"{said}, {near}", margin)
        if room < -radius:
            advice = None if self.noise.is_proven else Clue("unbounded bias")
            return Result("fail", f"{said}, not {near}", margin, advice=advice)
        return Result("inconclusive", f"{said}, which was not shown to lie {near}", margin)

    def _is_refuted(self, allowed: float, excess: float) -> bool:
        """Tell whether chance cannot explain a miss that is `excess` beyond what is `allowed`."""
        return excess > self.radius(BUG_LEVEL / 2)

    def error(self, level: float) -> DeviceError:
        error, radius = abs(self.mean - self._goal.value), self.radius(level / 2)
        span = self._scale + abs(self._goal.value - self._goal.offset)
        return DeviceError(error, max(0.0, error - radius), error + radius, span)

    def completed(self, result: Result, level: float) -> Result:
        result = super().completed(result, level)
        return result if math.isfinite(self.mean + self.radius(level)) else replace(result, error=None)

    def at_once(self) -> Result:
        """Judge what was given, in a single look."""
        result = self.judge(None, self.settings.delta, is_last=True)
        self.look(result.decision, result.margin or 0.0)
        return self.completed(result, self.settings.delta)


class GivenMean(_Rule):
    """A mean whose error is taken to be normal."""

    def __init__(self, estimate: Estimate, goal: Goal, settings: Settings) -> None:
        super().__init__(goal, settings)
        self.mean, self._standard_error = estimate

    def radius(self, level: float) -> float:
        return _normal_radius(self._standard_error, level)


class GivenCounts(_Rule):
    """Shots along Z, for terms that hold only Z."""

    def __init__(self, counts: Counts, goal: Goal, settings: Settings) -> None:
        super().__init__(goal, settings)
        self._group = Group(None)
        for term in goal.terms:
            self._group.add(term, self.noise, ())
        self._group.count(counts)
        self.mean, self.shots = goal.offset + self._group.mean, counts.total()

    def radius(self, level: float) -> float:
        return radius_of([self._group], level) if self.shots > 1 else 2 * self._scale

    def _is_refuted(self, allowed: float, excess: float) -> bool:
        target = self._goal.value - self._goal.offset
        return excess > self.radius(BUG_LEVEL / 4) or self._group.refutes(target, allowed, BUG_LEVEL / 4)


class EstimatorRule(_Rule):
    """Sends one pub for each choice of axes, so that the shots that a job takes are known beforehand."""

    def __init__(self, runner: Runner, experiment: Experiment, goal: Goal, device: EstimatorDevice) -> None:
        super().__init__(goal, runner.settings, is_proven=runner.is_proven)
        self._groups, self._compiled = groups_of(runner, experiment, goal.terms)
        noises = (noise for group in self._groups for noise, _ in group.noises)
        self.doubt = next(filter(None, map(Noise.amnesia, noises)), None)
        self._takes_shots = any(one.compiled and device.takes_shots(one.compiled) for one in self._groups)
        self._looks: list[tuple[int, Estimate]] = []

    def schedule(self, runner: Runner) -> list[tuple[int, float]]:
        if not self._takes_shots:
            return [(0, self.settings.delta)]
        return runner.schedule(at_least=_MIN_SHOTS * len(self._groups))

    def plan(self, runner: Runner) -> Plan[Result]:
        if self._takes_shots:
            return (yield from super().plan(runner))
        return self.completed((yield from self.decide(runner)), self.settings.delta)

    def draw(self, runner: Runner, shots: int) -> Plan[None]:
        each = shots // len(self._groups)
        if self._looks and each < _MIN_SHOTS:
            return
        replies: Sequence[Any] = yield [_request(group, each) for group in self._groups]
        total = Estimate(sum(mean for mean, _ in replies), math.hypot(*(error for _, error in replies)))
        self._looks.append((runner.device.shots_taken(each), total))
        self.shots += each * len(self._groups)
        self.mean = self._goal.offset + sum(weight * mean for weight, (mean, _) in self._weighted())

    def radius(self, level: float) -> float:
        error = math.hypot(*(weight * error for weight, (_, error) in self._weighted()))
        # An outcome too rare to have come yet is in no standard error.
        each = sum(shots for shots, _ in self._looks)
        unseen = 2 * self._scale * math.log(1 / level) / each if each else 0.0
        return _normal_radius(error, level) + unseen

    def _weighted(self) -> list[tuple[float, Estimate]]:
        total = sum(shots for shots, _ in self._looks)
        return [(shots / total if total else 1.0, estimate) for shots, estimate in self._looks]


def _normal_radius(standard_error: float, level: float) -> float:
    return standard_error * max(0.0, -float(ndtri(level)))


def _request(group: Group, shots: int) -> Request:
    compiled = group.compiled
    assert compiled is not None
    terms = [
        ("".join(paulis.values()), [compiled.measured[place] for place in paulis], coefficient)
        for paulis, coefficient in group.terms
    ]
    return Request(compiled, (), shots, SparsePauliOp.from_sparse_list(terms, compiled.circuit.num_qubits))
