"""Judge a mean whose bias nothing bounds: an Estimator's, a given one, or that of given counts.

Mitigation may overshoot as well as fall short. So such a mean is a bug only if the user says that it has no
noise at all.
"""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import scipy  # It loads `special` on first use, which an exact check never comes to.
from qiskit.quantum_info import SparsePauliOp

from pytest_qomino._core.settings import Settings
from pytest_qomino._devices.estimators import EstimatorDevice
from pytest_qomino._devices.experiment import Counts, Experiment, Request
from pytest_qomino._devices.providers.estimates import Estimate, largest_variance
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._oracles.mean import Goal
from pytest_qomino._oracles.noise import NOISELESS, RESOLUTION, Noise
from pytest_qomino._oracles.result import Decision, DeviceError, Result
from pytest_qomino._oracles.runner import Plan, Runner
from pytest_qomino._oracles.sample import Sample
from pytest_qomino._oracles.statistics import BUG_LEVEL
from pytest_qomino._oracles.terms import Group, groups_of, radius_of
from pytest_qomino._oracles.tolerances import against, covering

_MIN_SHOTS = 64  # For each choice of axes. With fewer, a standard error is itself too unsure.
_ROUNDING = 1e-6
_USUAL_SHOTS = 1024  # Aer's default. It stands in where a result does not say.


class _Rule(Sample):
    """Judges `mean`, which includes the observable's constant term.

    Attributes:
        resolution: The error that a pass rules out, where the user has set no tolerance.
        stated_bias: The most by which the errors that the source states can move the mean.
        doubt: Why agreement would prove nothing.
    """

    stage = "expectation"

    def __init__(self, goal: Goal, settings: Settings, *, is_proven: bool = False) -> None:
        super().__init__(settings, NOISELESS if settings.is_noiseless else Noise(is_proven=is_proven), None)
        self._goal, self._is_proven = goal, is_proven
        self._scale = sum(abs(term.coefficient) for term in goal.terms)
        self._atol = _ROUNDING * self._scale if goal.atol is None else goal.atol
        self._atol += 1e-12 * (self._scale + abs(goal.value))
        self.mean = math.nan
        self.resolution = RESOLUTION * self._scale
        self.stated_bias = 0.0
        self.doubt: str | None = None

    @abstractmethod
    def radius(self, level: float) -> float:
        """Return how far chance may have moved the mean to one side, except with a chance of `level`."""

    @property
    def _miss(self) -> float:
        return abs(self.mean - self._goal.value)

    def judge(self, runner: Runner | None, level: float, *, is_last: bool) -> Result:
        goal, error = self._goal, self.error(level)
        if not math.isfinite(error.high):
            return Result("fail", "the mean or its standard error is not a number.", advice=Clue("no mean"))
        if self.settings.is_noiseless and self._is_refuted(self._atol):
            result = self._misfit("bug")
        elif self.settings.is_noiseless and self._is_proven:
            result = self._result("pass", f"which fits {goal.value:.6g}.", self._atol)
        elif self._is_proven:  # As for counts: the device shows the value if noise has not halved it.
            halved = max(abs(goal.value - goal.offset) / 2, self.resolution)
            result = self._within(halved + (goal.atol or 0.0), self.error(2 * level))
        elif goal.atol is not None:
            result = self._within(self._atol, error)
        elif limit := self.settings.max_device_error:  # `completed` holds the mean to it.
            result = self._result("pass", "", limit)
        elif not self._fits():
            result = self._misfit("fail")
        else:
            result = self._within(self.resolution, self.error(2 * level))
        if result.passed and self.doubt:
            return replace(result, decision="fail", reason=self.doubt)
        if result.decision == "fail" and not self._is_proven and not self.settings.is_noiseless:
            result = replace(result, advice=Clue("unbounded bias"))
        return result

    def _result(self, decision: Decision, finding: str, allowed: float) -> Result:
        radius = self.radius(self.settings.delta / 2)
        reason = f"the observable's mean is {self.mean:.6g} +/- {radius:.2g}, {finding}"
        return Result(decision, reason, (allowed - self._miss) / self._scale)

    def _misfit(self, decision: Decision) -> Result:
        cause = "the stated errors" if self.stated_bias else "chance"
        return self._result(
            decision, f"further from {self._goal.value:.6g} than {cause} can explain.", self._atol
        )

    def _within(self, allowed: float, error: DeviceError) -> Result:
        decision = against(error, allowed)
        verb = {"pass": "within", "fail": "not within"}.get(decision, "which was not shown to lie within")
        return self._result(decision, f"{verb} {allowed:.3g} of {self._goal.value:.6g}.", allowed)

    def _fits(self) -> bool:
        """Tell whether chance and the stated errors explain the miss."""
        return not self._is_refuted(self._atol + self.stated_bias)

    def _is_refuted(self, allowed: float) -> bool:
        """Tell whether chance cannot explain what the miss has beyond `allowed`."""
        return self._miss - allowed > self.radius(BUG_LEVEL / 2)

    def error(self, level: float) -> DeviceError:
        miss, radius = self._miss, self.radius(level / 2)
        span = self._scale + abs(self._goal.value - self._goal.offset)
        return DeviceError(miss, max(0.0, miss - radius), miss + radius, span)

    def completed(self, result: Result, level: float) -> Result:
        result = super().completed(result, level)
        return result if math.isfinite(self.mean + self.radius(level)) else replace(result, error=None)

    def at_once(self) -> Result:
        """Judge what was given, in a single look."""
        result = self.judge(None, self.settings.delta, is_last=True)
        self.look(result.decision, result.margin or 0.0)
        result = self.completed(result, self.settings.delta)
        if result.decision in ("pass", "bug") or result.error is None:
            return result
        tolerance, settings = covering(result.error), []
        if self._goal.atol is not None or not self.settings.max_device_error:
            settings.append(f"Expectation(..., atol={tolerance})")
        if self.settings.max_device_error:
            settings.append(f"max_device_error={tolerance}")
        return replace(result, explain=lambda: [Clue("tolerance", settings=" and ".join(settings))])


class GivenMean(_Rule):
    """A mean whose error is taken to be normal."""

    def __init__(self, estimate: Estimate, goal: Goal, settings: Settings) -> None:
        super().__init__(goal, settings)
        self.mean, coefficients = estimate.mean, [term.coefficient for term in goal.terms]
        if not settings.is_noiseless:  # The scale of a long sum is far above any value that it takes.
            size = max(abs(goal.value - goal.offset), math.hypot(*coefficients))
            self.resolution = RESOLUTION * min(self._scale, size)
        # Shots hardly ever hit a value to the last digits, unless they all agree.
        is_hit = self._miss <= _ROUNDING * self._scale and not estimate.standard_error
        if (
            estimate.omits_sampling
            and is_hit
            and abs(self.mean - goal.offset) < (1 - _ROUNDING) * self._scale
        ):
            estimate = Estimate(estimate.mean, 0.0)
        self._estimate = estimate
        self._shots: float = _USUAL_SHOTS if estimate.shots is None else estimate.shots
        self._standard_error = estimate.largest_error(coefficients, self._shots, goal.offset)
        variance = largest_variance(coefficients, self.mean - goal.offset)
        if estimate.shots is None and variance and self._standard_error:
            self._shots = variance / self._standard_error**2

    def radius(self, level: float) -> float:
        return _radius(self._standard_error, self._scale, self._shots, level)

    def _fits(self) -> bool:
        """A mean that may be exact is not excused by shots that it may not have."""
        if not self._estimate.omits_sampling:
            return super()._fits()
        return self._miss - self._atol <= _radius(self._estimate.standard_error, 0.0, 0, BUG_LEVEL / 2)

    def _result(self, decision: Decision, finding: str, allowed: float) -> Result:
        result = super()._result(decision, finding, allowed)
        if self._standard_error <= self._estimate.standard_error:
            return result
        note = (
            f"Its Estimator may understate the standard error, so {self._standard_error:.2g} was taken for"
            f" the stated {self._estimate.standard_error:.2g}. If you know better, give"
            " (mean, standard_error)."
        )
        return replace(result, notes=(note,))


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

    def _is_refuted(self, allowed: float) -> bool:
        target, level = self._goal.value - self._goal.offset, BUG_LEVEL / 4
        return self._miss - allowed > self.radius(level) or self._group.refutes(target, allowed, level)


class EstimatorRule(_Rule):
    """Sends one pub for each choice of axes, so that the shots that a job takes are known beforehand."""

    def __init__(self, runner: Runner, experiment: Experiment, goal: Goal, device: EstimatorDevice) -> None:
        super().__init__(goal, runner.settings, is_proven=runner.is_proven)
        self._groups, self._compiled = groups_of(runner, experiment, goal.terms)
        terms = [term for group in self._groups for term in group.terms]
        noises = [noise for group in self._groups for noise, _ in group.noises]
        self.stated_bias = sum(
            2 * abs(term.coefficient) * noise.shift
            for term, noise in zip(terms, noises, strict=True)
            if noise.forecast is not None
        )
        self.doubt = next(filter(None, map(Noise.amnesia, noises)), None)
        self._takes_shots = any(one.compiled and device.takes_shots(one.compiled) for one in self._groups)
        self._estimates: list[tuple[int, Estimate]] = []  # Of each look, with the shots of each pub.

    def schedule(self, runner: Runner) -> list[tuple[int, float]]:
        if not self._takes_shots:
            return [(0, self.settings.delta)]
        return runner.schedule(at_least=_MIN_SHOTS * len(self._groups))

    def plan(self, runner: Runner) -> Plan[Result]:
        if self._takes_shots:
            return (yield from super().plan(runner))
        return self.completed((yield from self.decide_or_fit(runner)), self.settings.delta)

    def draw(self, runner: Runner, shots: int) -> Plan[None]:
        each = shots // len(self._groups)
        if self._estimates and each < _MIN_SHOTS:
            return
        replies: Sequence[Any] = yield [_request(group, each) for group in self._groups]
        mean = sum(reply.mean for reply in replies)
        error = math.hypot(*(reply.standard_error for reply in replies))
        self._estimates.append((runner.device.shots_taken(each), Estimate(mean, error)))
        self.shots += each * len(self._groups)
        self.mean = self._goal.offset + sum(weight * look.mean for weight, look in self._weighted())

    def radius(self, level: float) -> float:
        error = math.hypot(*(weight * look.standard_error for weight, look in self._weighted()))
        return _radius(error, self._scale, sum(shots for shots, _ in self._estimates), level)

    def _weighted(self) -> list[tuple[float, Estimate]]:
        total = sum(shots for shots, _ in self._estimates)
        return [(shots / total if total else 1.0, estimate) for shots, estimate in self._estimates]


def _radius(standard_error: float, scale: float, shots: float, level: float) -> float:
    """Add to the normal radius what no standard error holds: an outcome too rare to have come in `shots`."""
    unseen = 2 * scale * math.log(1 / level) / shots if shots else 0.0
    return standard_error * max(0.0, -float(scipy.special.ndtri(level))) + unseen


def _request(group: Group, shots: int) -> Request:
    compiled = group.compiled
    assert compiled is not None
    terms = [
        ("".join(paulis.values()), [compiled.measured[place] for place in paulis], coefficient)
        for paulis, coefficient in group.terms
    ]
    return Request(compiled, (), shots, SparsePauliOp.from_sparse_list(terms, compiled.circuit.num_qubits))
