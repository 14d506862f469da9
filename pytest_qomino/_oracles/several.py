"""Judge several circuits that prove one expectation together, each by a rule of its own."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from pytest_qomino._core.progress import progress
from pytest_qomino._oracles.choosing import all_notes, ends_check, judge_some, rank, with_largest_error
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner


class LabelledResult(NamedTuple):
    """The result of one circuit. `label` names its input or its axes."""

    label: str
    result: Result


def judge_trials(
    runner: Runner, count: int, trial: Callable[[int, int], LabelledResult], noun: str
) -> Result:
    """Judge some or all of `count` circuits. `trial` gets an index, and how many share a false "bug"."""

    def worst(chosen: Sequence[int]) -> Result:
        trials: list[LabelledResult] = []
        for index in chosen:
            progress(len(trials), len(chosen), f"{noun}s")
            trials.append(trial(index, len(chosen)))
            if ends_check(trials[-1].result, runner):
                break
        results = [one.result for one in trials]
        label, result = min(trials, key=lambda one: _worst_first(one.result))
        # The largest of many lower bounds is likely to be too high by chance; their median is not.
        low = statistics.median_low([one.error.low for one in results if one.error] or [0.0])
        reason = f"{label}, {result.reason}"
        if result.passed and len(trials) > 1:
            reason = f"the counts are right in each of {len(trials)} {noun}s."
        return replace(with_largest_error(result, results, low), reason=reason, notes=all_notes(results))

    return judge_some(runner, count, worst, noun)


def _worst_first(result: Result) -> tuple[int, float]:
    return rank(result), -result.error.value if result.error else 0.0
