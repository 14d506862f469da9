"""Choose the oracle, and judge the mirror circuits of one check by it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from pytest_qomino._core.progress import progress
from pytest_qomino._core.settings import Settings
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._oracles.adaptive import Adaptive
from pytest_qomino._oracles.mirror import Mirror, Oracle
from pytest_qomino._oracles.paper import Paper
from pytest_qomino._oracles.result import DeviceError, Result
from pytest_qomino._oracles.runner import Runner

MAX_INPUTS = 256
SAMPLED_INPUTS = 32
PROVEN_INPUTS = 8
_DECISIONS_WORST_FIRST = ("bug", "fail", "inconclusive", "pass")


def oracle_for(settings: Settings) -> type[Oracle]:
    """Return the oracle that the settings ask for."""
    if settings.is_noiseless:
        return Oracle
    return Paper if settings.oracle == "paper" else Adaptive


def judge_inputs(runner: Runner, oracle: type[Oracle], count: int, mirror: Callable[[int], Mirror]) -> Result:
    """Judge the mirror circuits of the inputs 0 to `count` - 1, which together prove the expectation."""
    return judge_some(runner, count, lambda chosen: _worst(runner, oracle, [*map(mirror, chosen)]), "input")


def judge_some(runner: Runner, count: int, judge: Callable[[Sequence[int]], Result], noun: str) -> Result:
    """Let `judge` have some or all of the numbers 0 to `count` - 1, each of which stands for a `noun`.

    After the exact check only the device is in question, and a few will do unless its error has a limit.
    Without it a sample can find a bug, but never pass.
    """
    if runner.is_proven and runner.settings.max_device_error is None:
        size = min(count, PROVEN_INPUTS)
    else:
        size = count if count <= MAX_INPUTS else SAMPLED_INPUTS
    chosen = set(range(count) if size == count else ())
    while len(chosen) < size:
        chosen.add(int.from_bytes(runner.random.bytes(count.bit_length() // 8 + 8)) % count)
    result = judge(sorted(chosen))
    if size < count and runner.is_proven:
        return replace(
            result, notes=(*result.notes, f"The device ran a sample of {size} of the {count:,} {noun}s.")
        )
    if size < count and result.passed:
        reason = f"{size} sampled {noun}s pass, but a proof takes all {count:,}; the limit is {MAX_INPUTS}."
        return replace(result, decision="fail", reason=reason, advice=Clue("sampled inputs"))
    return result


def ends_check(result: Result, runner: Runner) -> bool:
    """Tell whether no later circuit could do worse. Once the logic is proven, the worst is noise."""
    return result.decision == "bug" or (runner.is_proven and not result.passed)


def rank(result: Result) -> int:
    """Return a key that sorts the worst decision first."""
    return _DECISIONS_WORST_FIRST.index(result.decision)


def with_largest_error(worst: Result, results: Sequence[Result], low: float) -> Result:
    """Give `worst` the largest error of all `results`, whose interval starts at `low`."""
    if errors := [one.error for one in results if one.error]:
        value, high = max(error.value for error in errors), max(error.high for error in errors)
        worst = replace(worst, error=DeviceError(value, low, high))
    judged = [one for one in results if one.error] or results
    loosest = max(judged, key=lambda one: math.inf if one.missable is None else one.missable)
    return replace(worst, missable=loosest.missable, is_controlled=loosest.is_controlled)


def all_notes(results: Sequence[Result]) -> tuple[str, ...]:
    """Return the notes of `results`, each once."""
    return tuple(dict.fromkeys(note for one in results for note in one.notes))


def _worst(runner: Runner, oracle: type[Oracle], mirrors: Sequence[Mirror]) -> Result:
    """A pass takes every mirror circuit, so it needs no correction for their number."""
    samples: list[Oracle] = []
    results: list[Result] = []
    size = len(mirrors) if runner.device.has_queue else 1
    for start in range(0, len(mirrors), size):
        progress(start, len(mirrors), "inputs")
        batch = [oracle(runner, mirror, len(mirrors)) for mirror in mirrors[start : start + size]]
        samples += batch
        results += runner.carry_out([sample.plan(runner) for sample in batch])
        if any(ends_check(result, runner) for result in results):
            break
    worst = min(range(len(results)), key=lambda index: (rank(results[index]), -samples[index].error(1).value))
    result, label = results[worst], samples[worst].mirror.label
    if len(mirrors) == 1 and not label:
        return result
    # The largest of many shares is likely to be high by chance, which only its lower bound must allow for.
    low = max(sample.device_error(runner.settings.delta / len(samples)).low for sample in samples)
    result = with_largest_error(result, results, low)
    if not result.passed or len(mirrors) == 1:
        return replace(result, reason=f"on {label}, {result.reason}")
    reason = f"on each of {len(mirrors)} inputs the expected bitstring beats every rival."
    return replace(result, reason=reason, notes=all_notes(results))
