"""Judge several circuits that prove one expectation together, each by a rule of its own."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from pytest_qomino._core.progress import progress
from pytest_qomino._oracles.choosing import WORST_FIRST, judge_some
from pytest_qomino._oracles.result import DeviceError, Result
from pytest_qomino._oracles.runner import Runner


class Trial(NamedTuple):
    """The result of one circuit. `label` names its input or its axes."""

    label: str
    result: Result


def judge_trials(runner: Runner, count: int, trial: Callable[[int, int], Trial], noun: str) -> Result:
    """Judge some or all of `count` circuits. `trial` gets an index, and how many share a false "bug"."""

    def worst(chosen: Sequence[int]) -> Result:
        trials: list[Trial] = []
        for index in chosen:
            progress(len(trials), len(chosen), f"{noun}s")
            trials.append(last := trial(index, len(chosen)))
            if last.result.decision == "bug" or (runner.is_proven and not last.result.passed):
                break
        results = [one.result for one in trials]
        label, result = min(
            trials,
            key=lambda one: (WORST_FIRST.index(one.result.decision), -(one.result.error or (0.0,))[0]),
        )
        errors = [one.error for one in results if one.error]
        # The largest of many lower bounds is likely to be too high by chance; their median is not.
        lows = sorted(error.low for error in errors)
        error = None
        if errors:
            value, high = max(one.value for one in errors), max(one.high for one in errors)
            error = DeviceError(value, lows[(len(lows) - 1) // 2], high)
        passed = f"the counts are right in each of {len(trials)} {noun}s."
        return replace(
            result,
            reason=passed if result.passed and len(trials) > 1 else f"{label}, {result.reason}",
            error=error,
            missable=max((one.missable for one in results if one.missable is not None), default=None),
            notes=tuple({note: None for one in results for note in one.notes}),
        )

    return judge_some(runner, count, worst, noun)
