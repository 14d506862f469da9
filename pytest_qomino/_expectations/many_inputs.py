"""The noisy check of an expectation that speaks of many inputs."""

from collections.abc import Callable

from pytest_qomino._oracles.bench import Bench, Finding
from pytest_qomino._oracles.contest import Contest
from pytest_qomino._oracles.judging import judge_contests

MAX_INPUTS = 256
SAMPLED_INPUTS = 32
PROVEN_INPUTS = 8


def judge_inputs(bench: Bench, count: int, contest: Callable[[int], Contest]) -> Finding:
    """Judge the inputs 0 to `count` - 1, which together prove the expectation.

    After the exact check only the device is in question, and a few will do unless its error has a limit.
    Without it a sample can find a bug, but never pass.
    """
    is_lenient = bench.is_proven and bench.settings.max_device_error is None
    size = min(count, PROVEN_INPUTS) if is_lenient else count if count <= MAX_INPUTS else SAMPLED_INPUTS
    chosen = set(range(count) if size == count else ())
    while len(chosen) < size:
        chosen.add(int.from_bytes(bench.random.bytes(count.bit_length() // 8 + 8)) % count)
    finding = judge_contests(bench, [contest(index) for index in sorted(chosen)])
    if size < count and bench.is_proven:
        finding.notes.append(f"The device ran a sample of {size} of the {count:,} inputs.")
    elif size < count and finding.status == "pass":
        finding.status, finding.compiled = "lost", None
        finding.reason = (
            f"{size} sampled inputs pass, but a proof from counts takes all {count:,}; the limit is"
            f" {MAX_INPUTS}."
        )
        finding.diagnosis = ["Let the exact check run, or test a narrower case."]
    return finding
