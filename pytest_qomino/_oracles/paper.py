"""The rule of "Noise-Resilient Testing of Quantum Programs Based on Output Dominance", as published."""

import math
from collections import Counter

from pytest_qomino._core.verdict import Decision, Look
from pytest_qomino._devices.experiment import Z_BASIS, Counts, Request
from pytest_qomino._oracles.bench import Bench, Finding, Plan
from pytest_qomino._oracles.contest import Contest, margin_of
from pytest_qomino._oracles.statistics import retry_batches


def half_width(shots: int, delta: float) -> float:
    """Return Hoeffding's t = sqrt((2 / s) ln(2 / delta)) for a margin, which lies in [-1, 1]."""
    return math.sqrt(2 / shots * math.log(2 / delta))


def decide(margin: float, shots: int, *, gamma: float, delta: float) -> Decision:
    """Return the decision of one look, whose share of the error budget is `delta`."""
    width = half_width(shots, delta)
    return "pass" if margin - width > gamma else "fail" if margin + width < gamma else "inconclusive"


def paper_plan(bench: Bench, contest: Contest) -> Plan[Finding]:
    """Judge the merged counts after each batch, until a look decides or the budget ends."""
    settings, compiled = bench.settings, bench.compile(contest.experiment)
    batches = retry_batches(settings.shots, settings.retry_budget)
    delta = settings.delta / len(batches)
    counts: Counts = Counter()
    looks = []
    for shots in batches:
        counts += (yield [Request(compiled, (Z_BASIS,) * len(contest.qubits), shots)])[0]
        margin = margin_of(counts, contest.expected)
        decision = decide(margin, counts.total(), gamma=settings.gamma, delta=delta)
        looks.append(Look(stage="dominance", shots=counts.total(), margin=margin, decision=decision))
        if decision != "inconclusive":
            break
    relation = {"pass": "lies above", "fail": "lies below", "inconclusive": "cannot be told from"}[decision]
    return Finding(
        status=decision if decision != "fail" else "lost" if bench.is_proven else "bug",
        reason=(
            f"by the paper's rule, the margin of {contest.text(contest.expected)}, {margin:+.3f} +/- "
            f"{half_width(counts.total(), delta):.3f}, {relation} gamma = {settings.gamma:g}."
        ),
        compiled=compiled,
        counts=counts,
        width=len(contest.qubits),
        expected=contest.expected,
        margin=margin,
        looks=looks,
        notes=(
            ["The paper's rule cannot tell a bug from noise."]
            if decision == "fail" and not bench.is_proven
            else []
        ),
    )
