"""What would help a check that noise has failed. A device is named only if the circuit compiles on it."""

from collections.abc import Iterator
from dataclasses import replace

from pytest_qomino._core.settings import MAX_SHOTS
from pytest_qomino._devices.advice import better_fake
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner


def advised(result: Result, runner: Runner | None) -> Result:
    """Add advice to the diagnosis of a result from shots. There is no `runner` for given counts."""

    def explain() -> Iterator[Clue]:
        yield from result.explain()
        if result.decision == "bug":
            yield from [Clue("source")] * (runner is not None and runner.is_proven)
        elif result.advice:
            yield result.advice
        elif runner is None:
            yield from [Clue("more counts")] * (result.decision == "inconclusive")
        else:
            yield from _against_noise(result, runner)

    return result if result.passed else replace(result, explain=explain)


def _against_noise(result: Result, runner: Runner) -> Iterator[Clue]:
    assert result.compiled is not None
    assert runner.last is not None
    gates, forecast = result.compiled.num_two_qubit_gates, result.compiled.forecast
    if forecast is None:
        yield Clue("no forecast", gates=gates)
    else:
        yield Clue("forecast", gates=gates, percent=100 * forecast.error_free)
    (experiment, whole), settings = runner.last, runner.settings
    is_budget_whole = runner.budget == settings.shots + settings.retry_budget < MAX_SHOTS
    if result.decision == "inconclusive" and is_budget_whole:
        yield Clue("more shots", shots=min(MAX_SHOTS, max(8128, 8 * settings.retry_budget)))
    else:
        yield Clue("hopeless")
    error_free = whole.forecast.error_free if whole.forecast else 0.0
    if offer := better_fake(experiment, settings.optimization_level, runner.device, error_free):
        yield Clue("better device", name=offer.name, percent=100 * offer.error_free)
