"""The shots of one circuit, drawn look by look until they decide."""

import copy
import math
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import replace

from pytest_qomino._core.message import bitstring
from pytest_qomino._core.settings import MAX_SHOTS, Settings
from pytest_qomino._core.verdict import Look
from pytest_qomino._devices.experiment import Compiled, Counts
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._oracles.claims import Claim
from pytest_qomino._oracles.control import leaves_room, requests_in_a_look, reviewed, second_opinion
from pytest_qomino._oracles.noise import NOISELESS, Noise
from pytest_qomino._oracles.result import Decision, DeviceError, Result
from pytest_qomino._oracles.runner import Measurement, Plan, Runner
from pytest_qomino._oracles.tolerances import against, relation


class Sample(ABC):
    """`counts` has outcomes of `width` bits. `shots` are all that the circuit has used, in any basis.

    With `is_controlled`, a rule asks only that the device shows the result. A control judges the rest.
    """

    stage: str

    def __init__(self, settings: Settings, noise: Noise, compiled: Compiled | None, width: int = 0) -> None:
        self.settings, self.noise, self._compiled, self.width = settings, noise, compiled, width
        self.counts: Counts = Counter()
        self.looks: list[Look] = []
        self.shots = 0
        self.is_controlled = False

    def draw(self, runner: Runner, shots: int) -> Plan[None]:
        """Add about that many shots."""
        assert self._compiled is not None
        self.counts += (yield from runner.twirled([Measurement(self._compiled, shots)]))[0]
        self.shots += shots

    @abstractmethod
    def judge(self, runner: Runner, level: float, *, is_last: bool) -> Result:
        """Judge all the shots so far. A wrong pass at this look has a chance of at most `level`."""

    @abstractmethod
    def error(self, level: float) -> DeviceError:
        """Return how far they lie from what was expected, with an interval that misses at `level`."""

    def claim(self, runner: Runner) -> Claim | None:
        """Return what a control should find once the noise is taken out; None if the rule needs none."""
        return None

    @property
    def is_clean(self) -> bool:
        """Whether the shots are so nearly right that only decay could hide an error in them."""
        return False

    @property
    def blur(self) -> float:
        """How far `error` may lie from the device's, however many the shots."""
        return self.noise.unsure

    def device_error(self, level: float) -> DeviceError:
        """Return `error`, with an interval that holds for the device even if its shots are approximate."""
        return self._blurred(self.error(level))

    def _blurred(self, error: DeviceError) -> DeviceError:
        if not self.blur:
            return error
        return error._replace(
            low=max(0.0, error.low - self.blur), high=min(error.span, error.high + self.blur)
        )

    def missable(self, error: float) -> float:
        """Return the largest error in the circuit that noise could make look like `error`."""
        return error + self.noise.shift

    def schedule(self, runner: Runner) -> list[tuple[int, float]]:
        """Return the shots and the error level of each look."""
        return runner.schedule()

    def decide(self, runner: Runner) -> Plan[Result]:
        """Look until the shots decide, or run out."""
        schedule = self.schedule(runner)
        for number, (shots, level) in enumerate(schedule, 1):
            yield from self.draw(runner, shots)
            result = self.judge(runner, level, is_last=number == len(schedule))
            self.look(result.decision, result.margin or 0.0, needed=result.needed_margin)
            if result.decision != "inconclusive":
                break
        return result

    def decide_or_fit(self, runner: Runner) -> Plan[Result]:
        """Decide. The rules want a margin against noise; a proven circuit that meets none need only fit."""
        result = yield from self.decide(runner)
        if result.decision in ("pass", "bug") or not runner.is_proven or not runner.is_noiseless:
            return result
        noiseless = copy.copy(self)
        noiseless.settings, noiseless.noise = self.settings._replace(max_device_error=0), NOISELESS
        fit = noiseless.judge(runner, self.settings.delta, is_last=True)
        if not fit.passed:
            return result
        self.looks[-1] = replace(self.looks[-1], decision="pass")
        return fit

    def plan(self, runner: Runner) -> Plan[Result]:
        """Decide. A control reviews that where the stated errors cannot be trusted, or do not settle it."""
        if runner.needs_controls and (claim := self.claim(runner)) is not None:
            self.is_controlled, runner.control_requests = True, requests_in_a_look(claim)
            result = yield from self._own_plan(runner)
            claim, left = runner.for_control(claim, self.shots)
            return (yield from reviewed(result, runner, claim, left, is_clean=self.is_clean))
        result = yield from self._own_plan(runner)
        if leaves_room(result, runner) and (claim := self.claim(runner)) is not None:
            return (yield from second_opinion(result, runner, *runner.for_control(claim, self.shots)))
        return result

    def judged(self, runner: Runner) -> Result:
        """Carry out `plan`, with no other beside it."""
        return runner.carry_out([self.plan(runner)])[0]

    def _own_plan(self, runner: Runner) -> Plan[Result]:
        """Decide. Before a pass, draw the further shots that it takes to settle `max_device_error`."""
        result = yield from self.decide_or_fit(runner)
        limit, level = self.settings.max_device_error, self.settings.delta / len(runner.schedule())
        decision = against(self.device_error(level), limit) if limit and result.passed else None
        while limit and decision == "inconclusive" and (left := runner.budget - self.shots) > 1:
            before = self.shots
            yield from self.draw(runner, left if runner.device.has_queue else min(left, self.shots))
            error = self.device_error(level)
            decision = against(error, limit)
            self.look(decision, (limit - error.value) / error.span, "device error")
            if self.shots == before:  # The few that are left cannot be shared out.
                break
        return self.completed(result, level)

    def look(self, decision: Decision, margin: float, stage: str = "", needed: float = 0.0) -> None:
        """Record a look. A pass takes a `margin` clearly above what is `needed`."""
        said = "fail" if decision == "bug" else decision
        stage = stage or self.stage
        self.looks.append(
            Look(stage=stage, shots=self.shots, margin=margin, decision=said, needed_margin=needed)
        )

    def completed(self, result: Result, level: float) -> Result:
        """Add the evidence to `result`, and take back a pass that is not shown to keep the limit."""
        error, limit = self.error(self.settings.delta), self.settings.max_device_error
        is_stated = self.noise.forecast is not None or self.settings.is_noiseless
        if limit and result.passed:
            result = self._limited(result, self.device_error(level), limit)
            if not result.passed and self.looks[-1].decision == "pass":
                self.look(result.decision, (limit - error.value) / error.span, "device error")
        return replace(
            result,
            compiled=self._compiled,
            counts={bitstring(bits, self.width): count for bits, count in self.counts.most_common()},
            looks=tuple(self.looks),
            error=self._blurred(error),
            missable=self.missable(error.high) if is_stated else None,
        )

    def _limited(self, result: Result, error: DeviceError, limit: float) -> Result:
        decision = against(error, limit)
        reason = (
            f"the device's error, {error.value:.3g}, is {relation(decision)} max_device_error = {limit:g}."
        )
        if decision == "pass":
            return replace(result, reason=f"the result is right, and {reason}")
        advice = self._how_to_settle(error, limit) if decision == "inconclusive" else result.advice
        return replace(result, decision=decision, reason=reason, advice=advice)

    def _how_to_settle(self, error: DeviceError, limit: float) -> Clue:
        if not self.shots:
            return Clue("more counts")
        gap = abs(limit - error.value)
        if self.blur and gap <= self.blur:
            return Clue("approximate")
        reach = error.high - error.value if error.value < limit else error.value - error.low
        # The interval shrinks with the root of the shots; the estimate will move too, so allow twice as many.
        needed = 2 * self.shots * (max(reach - self.blur, 1e-9) / max(gap - self.blur, 1e-9)) ** 2
        if self.blur:
            needed = max(needed, 2 * self.shots)
        if needed > MAX_SHOTS:
            return Clue("at the limit", shots=MAX_SHOTS)
        shots = min(MAX_SHOTS, math.ceil(round(needed, 1 - int(math.log10(needed)))))
        return Clue("settling shots" if self._compiled else "settling counts", shots=shots)
