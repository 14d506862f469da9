"""Judge from counts how often a device keeps the value of an observable."""

from collections.abc import Callable

from pytest_qomino._core.message import bitstring
from pytest_qomino._devices.experiment import Compiled
from pytest_qomino._oracles.device_error import share_outside
from pytest_qomino._oracles.lead import Lead
from pytest_qomino._oracles.result import Decision, DeviceError, Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._oracles.sample import Sample
from pytest_qomino._oracles.statistics import BUG_LEVEL, is_below, leads, trails


class KeptValueRule(Sample):
    """Most shots keep the input's value. With `max_device_error`, that limit alone says how many must.

    `keeps` tells whether an outcome has that value. So many circuits share the chance of a false "bug".
    """

    stage = "dominance"

    def __init__(
        self, runner: Runner, compiled: Compiled, keeps: Callable[[int], bool], num_circuits: int
    ) -> None:
        super().__init__(runner.settings, runner.noise(compiled), compiled, len(compiled.measured))
        self._keeps, self._bug_level = keeps, BUG_LEVEL / num_circuits

    def error(self, level: float) -> DeviceError:
        return share_outside(self.counts, self._kept_outcomes(), level)

    def judge(self, runner: Runner, level: float, *, is_last: bool) -> Result:
        settings, shots = self.settings, self.shots
        outcomes = self._kept_outcomes()
        kept = sum(self.counts[outcome] for outcome in outcomes)
        left = shots - kept
        decision: Decision = "inconclusive"
        reason = f"{left / shots:.1%} of the shots leave the input's value."
        if is_below(kept, shots, self.noise.least(settings.min_fidelity), self._bug_level):
            decision = "bug" if self.noise.is_trusted and not runner.is_proven else "fail"
            reason = f"{reason} That is more than the stated noise can explain."
        elif settings.max_device_error or leads(kept, left, shots, gamma=settings.gamma, level=level):
            decision, reason = "pass", f"{kept / shots:.1%} of the shots keep the input's value."
        elif trails(kept, left, shots, gamma=settings.gamma, level=level) and (runner.is_proven or is_last):
            decision = "fail"
        return Result(
            decision,
            reason,
            (kept - left) / shots,
            needed_margin=Lead(kept, left, shots).needed_margin(settings.gamma),
            expected_outcomes=tuple(bitstring(outcome, self.width) for outcome in outcomes),
        )

    def _kept_outcomes(self) -> list[int]:
        return [outcome for outcome in self.counts if self._keeps(outcome)]
