"""What would help a check that noise has failed. A device is named only if the circuit compiles on it."""

import math
from collections.abc import Iterator
from dataclasses import replace

from pytest_qomino._circuits.program import Program
from pytest_qomino._core.settings import MAX_SHOTS, Settings
from pytest_qomino._devices.advice import better_fake
from pytest_qomino._devices.budget import budget_of
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Runner

_ENOUGH_TO_TELL = 100  # Shots on the expected outcome and its rival.


def with_budget(result: Result, runner: Runner, program: Program) -> Result:
    """Add the error budget of the circuit that decided `result`. The verdict stands, whatever goes wrong."""
    is_due = runner.settings.error_budget == "always" if result.passed else result.decision != "bug"
    if not is_due or result.compiled is None:
        return result
    try:
        budget = budget_of(result.compiled, runner.device, program, runner.settings.optimization_level)
    except Exception as error:
        return result.with_notes(f"No error budget could be made. {error}")
    if result.passed and not budget:
        note = "The device states no errors for this circuit, so it has no error budget."
        return result.with_notes(note)
    return replace(result, budget=budget)


def advised(result: Result, runner: Runner | None) -> Result:
    """Add advice to the diagnosis of a result from shots. There is no `runner` for given counts."""

    def explain() -> Iterator[Clue]:
        yield from result.explain()
        if result.decision == "bug":
            if runner is not None and runner.is_proven:
                yield Clue("source")
        elif result.passed or result.advice:
            yield from filter(None, [result.advice, result.budget and Clue("budget", budget=result.budget)])
        elif runner is not None:
            yield from _against_noise(result, runner)
        elif result.decision == "inconclusive":
            yield Clue("short lead" if _is_lead_short(result) else "more counts")

    if result.passed:
        return replace(result, explain=explain) if result.budget else result
    looks = result.looks
    if looks and looks[-1].decision == "pass":  # Its own test passed, but the check ended there on another.
        is_open = result.decision == "inconclusive"
        looks = (*looks[:-1], replace(looks[-1], decision="inconclusive" if is_open else "fail"))
    return replace(result, explain=explain, looks=looks)


def _against_noise(result: Result, runner: Runner) -> Iterator[Clue]:
    assert result.compiled is not None
    assert runner.last is not None
    gates, forecast = result.compiled.num_two_qubit_gates, result.compiled.forecast
    if forecast is None:
        yield Clue("no forecast", gates=gates)
    else:
        yield Clue("forecast", gates=gates, percent=100 * (result.budget or forecast).error_free)
    (experiment, whole), settings = runner.last, runner.settings
    is_budget_whole = runner.whole_budget == settings.shots + settings.retry_budget < MAX_SHOTS
    if result.decision == "inconclusive" and _is_lead_short(result):
        yield Clue("short lead")
    elif result.decision == "inconclusive" and is_budget_whole:
        if (needed := _shots_to_win(result, settings)) > MAX_SHOTS:
            yield Clue("at the limit", shots=MAX_SHOTS)
        else:
            yield Clue("more shots", shots=min(MAX_SHOTS, max(8128, 8 * settings.retry_budget, needed)))
    else:
        yield Clue("hopeless")
    if runner.is_noiseless:
        return
    yield Clue("budget", budget=result.budget) if result.budget else Clue("shorter")
    error_free = whole.forecast.error_free if whole.forecast else 0.0
    if offer := better_fake(experiment, settings.optimization_level, runner.device, error_free):
        is_whole = forecast is None or math.isclose(forecast.error_free, error_free)  # Else it is a cone's.
        kind = "better device" if is_whole else "better for the whole"
        yield Clue(kind, name=offer.name, percent=100 * offer.error_free, here=100 * error_free)


def _race(result: Result) -> tuple[float, float] | None:
    """Return how far the lead lies above what a pass needs, and the share of the shots on the two leaders."""
    looks = [look for look in result.looks if look.stage == "dominance"]
    if not looks or looks[-1].decision == "pass" or result.margin is None or result.expected_bits is None:
        return None
    share = result.counts.get(result.expected_bits, 0) / sum(result.counts.values())
    return result.margin - looks[-1].needed_margin, 2 * share - result.margin


def _is_lead_short(result: Result) -> bool:
    """More shots narrow an estimate. They do not lift it over the line."""
    race = _race(result)
    return race is not None and race[0] <= 0 and race[1] * sum(result.counts.values()) >= _ENOUGH_TO_TELL


def _shots_to_win(result: Result, settings: Settings) -> int:
    """Return enough shots for a lead of the size that was seen to pass, to two digits; 0 if none was seen."""
    race = _race(result)
    if race is None or race[0] <= 0:
        return 0
    variance = 1.0 if settings.oracle == "paper" else race[1]
    # Hoeffding's bound at the level of one look, and twice that because the estimate will move.
    shots = 4 * variance * math.log(16 / settings.delta) / race[0] ** 2
    return math.ceil(round(shots, 1 - int(math.log10(shots))))
