"""What would help a check that noise has failed. A device is named only if the circuit compiles on it."""

from collections.abc import Iterator
from dataclasses import replace

from pytest_qomino._circuits.program import Program
from pytest_qomino._core.settings import MAX_SHOTS
from pytest_qomino._devices.advice import better_fake
from pytest_qomino._devices.budget import budget_of
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner


def with_budget(result: Result, runner: Runner, program: Program) -> Result:
    """Add the error budget of the circuit that decided `result`. The verdict stands, whatever goes wrong."""
    is_due = runner.settings.error_budget == "always" if result.passed else result.decision != "bug"
    if not is_due or result.compiled is None:
        return result
    try:
        budget = budget_of(result.compiled, runner.device, program, runner.settings.optimization_level)
    except Exception as error:
        return replace(result, notes=(*result.notes, f"No error budget could be made. {error}"))
    note = "The device states no errors for this circuit, so it has no error budget."
    return replace(result, budget=budget, notes=(*result.notes, *[note] * (result.passed and not budget)))


def advised(result: Result, runner: Runner | None) -> Result:
    """Add advice to the diagnosis of a result from shots. There is no `runner` for given counts."""

    def explain() -> Iterator[Clue]:
        yield from result.explain()
        if result.decision == "bug":
            yield from [Clue("source")] * (runner is not None and runner.is_proven)
        elif result.passed or result.advice:
            yield from filter(None, [result.advice, result.budget and Clue("budget", budget=result.budget)])
        elif runner is None:
            yield from [Clue("more counts")] * (result.decision == "inconclusive")
        else:
            yield from _against_noise(result, runner)

    return result if result.passed and not result.budget else replace(result, explain=explain)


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
    yield Clue("budget", budget=result.budget) if result.budget else Clue("shorter")
    error_free = whole.forecast.error_free if whole.forecast else 0.0
    if offer := better_fake(experiment, settings.optimization_level, runner.device, error_free):
        yield Clue("better device", name=offer.name, percent=100 * offer.error_free)
