"""Choose the oracle, and judge the mirror circuits of one check by it."""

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
WORST_FIRST = ("bug", "fail", "inconclusive", "pass")


def oracle_for(settings: Settings) -> type[Oracle]:
    """Return the oracle that the settings ask for."""
    return Oracle if settings.is_noiseless else Paper if settings.oracle == "paper" else Adaptive


def judge_inputs(runner: Runner, oracle: type[Oracle], count: int, mirror: Callable[[int], Mirror]) -> Result:
    """Judge the mirror circuits of the inputs 0 to `count` - 1, which together prove the expectation."""
    return judge_some(runner, count, lambda chosen: _worst(runner, oracle, [*map(mirror, chosen)]), "input")


def judge_some(runner: Runner, count: int, judge: Callable[[Sequence[int]], Result], noun: str) -> Result:
    """Let `judge` have some or all of the numbers 0 to `count` - 1, each of which stands for a `noun`.

    After the exact check only the device is in question, and a few will do unless its error has a limit.
    Without it a sample can find a bug, but never pass.
    """
    is_lenient = runner.is_proven and runner.settings.max_device_error is None
    size = min(count, PROVEN_INPUTS) if is_lenient else count if count <= MAX_INPUTS else SAMPLED_INPUTS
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


def _worst(runner: Runner, oracle: type[Oracle], mirrors: Sequence[Mirror]) -> Result:
    """A pass takes every mirror circuit, so it needs no correction for their number."""
    judged: list[tuple[Result, Oracle]] = []
    size = len(mirrors) if runner.device.has_queue else 1
    for start in range(0, len(mirrors), size):
        progress(start, len(mirrors), "inputs")
        batch = [oracle(runner, mirror, len(mirrors)) for mirror in mirrors[start : start + size]]
        judged += zip(runner.carry_out([sample.plan(runner) for sample in batch]), batch, strict=True)
        # Once the logic is proven, no later input could make things worse than noise.
        if any(one.decision == "bug" or (runner.is_proven and not one.passed) for one, _ in judged):
            break
    result, sample = min(
        judged, key=lambda pair: (WORST_FIRST.index(pair[0].decision), -pair[1].error(1).value)
    )
    if len(mirrors) == 1 and not sample.mirror.label:
        return result
    errors = [one.error for one, _ in judged if one.error]
    # The largest of many shares is likely to be high by chance, which only its lower bound must allow for.
    low = max(each.device_error(runner.settings.delta / len(judged)).low for _, each in judged)
    result = replace(
        result,
        reason=f"on {sample.mirror.label}, {result.reason}",
        error=DeviceError(max(error.value for error in errors), low, max(error.high for error in errors)),
        missable=max((one.missable for one, _ in judged if one.missable is not None), default=None),
    )
    if not result.passed or len(mirrors) == 1:
        return result
    reason = f"on each of {len(mirrors)} inputs the expected bitstring beats every rival."
    return replace(result, reason=reason, notes=tuple({note: 0 for one, _ in judged for note in one.notes}))
