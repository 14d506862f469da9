"""Judge the contests of one check by the chosen oracle."""

import math
from collections.abc import Sequence

from pytest_qomino._core.verdict import Look
from pytest_qomino._oracles.adaptive import adaptive_plan
from pytest_qomino._oracles.bench import Bench, DeviceError, Finding, Measurement, Plan
from pytest_qomino._oracles.contest import Contest, margin_of
from pytest_qomino._oracles.device_error import held_to_limit, share_outside
from pytest_qomino._oracles.paper import paper_plan
from pytest_qomino._oracles.statistics import BUG_LEVEL, is_below

_WORST_FIRST = ("bug", "lost", "inconclusive", "pass")


def judge_contests(bench: Bench, contests: Sequence[Contest]) -> Finding:
    """Return the worst finding. A pass takes every contest, so it needs no correction for their number."""
    findings: list[Finding] = []
    size = len(contests) if bench.device.has_queue else 1
    for start in range(0, len(contests), size):
        findings += bench.carry_out(
            [_plan(bench, one, len(contests)) for one in contests[start : start + size]]
        )
        # Once the logic is proven, no later contest could make things worse than noise.
        if any(f.status == "bug" or (bench.is_proven and f.status != "pass") for f in findings):
            break
    delta, pairs = bench.settings.delta, list(zip(findings, contests, strict=False))
    errors = [share_outside(f.counts, (contest.expected,), delta) for f, contest in pairs]
    worst = min(
        range(len(findings)), key=lambda i: (_WORST_FIRST.index(findings[i].status), -errors[i].value)
    )
    finding = findings[worst]
    # The largest of many shares is likely to be high by chance, which only its lower bound must allow for.
    low = max(share_outside(f.counts, (contest.expected,), delta / len(pairs)).low for f, contest in pairs)
    finding.error = DeviceError(max(e.value for e in errors), low, max(e.high for e in errors))
    finding.missable = max((f.missable for f in findings if f.missable is not None), default=None)
    if finding.status == "pass" and len(contests) > 1:
        finding.reason = f"on each of {len(contests)} inputs the expected bitstring beats every rival."
        finding.notes = list(dict.fromkeys(note for each in findings for note in each.notes))
    elif contests[worst].label:
        finding.reason = f"on {contests[worst].label}, {finding.reason}"
    return finding


def _plan(bench: Bench, contest: Contest, num_contests: int) -> Plan[Finding]:
    if bench.settings.is_noiseless:
        finding = yield from _noiseless_plan(bench, contest, num_contests)
    elif bench.settings.oracle == "paper":
        finding = yield from paper_plan(bench, contest)
    else:
        finding = yield from adaptive_plan(bench, contest, num_contests)
    counts, compiled = finding.counts, finding.compiled
    assert compiled is not None

    def draw(shots: int) -> Plan[None]:
        counts.update((yield from bench.twirled([Measurement(compiled, shots)]))[0])
        finding.margin = margin_of(counts, contest.expected)

    def measure(level: float) -> DeviceError:
        return share_outside(counts, (contest.expected,), level)

    finding = yield from held_to_limit(bench, finding, measure, draw, finding.looks[-1].shots)
    if (noise := bench.noise(compiled)).min_error_free:
        wrong = min(1.0, measure(bench.settings.delta).high / noise.min_error_free)
        finding.missable = math.sin(min(math.pi / 2, math.asin(math.sqrt(wrong)) + noise.tilt)) ** 2
    elif noise.forecast is not None:
        finding.missable = 1.0
    return finding


def _noiseless_plan(bench: Bench, contest: Contest, num_contests: int) -> Plan[Finding]:
    """Without noise, every shot must be right, as far as `min_fidelity` asks."""
    compiled, bits = bench.compile(contest.experiment), contest.text(contest.expected)
    (counts,) = yield from bench.twirled([Measurement(compiled, bench.budget)])
    right, shots, margin = counts[contest.expected], counts.total(), margin_of(counts, contest.expected)
    is_bug = is_below(right, shots, 1 - bench.settings.tolerated_infidelity, BUG_LEVEL / num_contests)
    return Finding(
        status="bug" if is_bug else "pass",
        reason=f"{shots - right:,} of {shots:,} shots are not {bits}, and there should be no noise.",
        compiled=compiled,
        counts=counts,
        width=len(contest.qubits),
        expected=contest.expected,
        margin=margin,
        looks=[Look(stage="dominance", shots=shots, margin=margin, decision="fail" if is_bug else "pass")],
    )
