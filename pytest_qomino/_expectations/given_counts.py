"""Counts that the user already has, in place of a circuit."""

import functools
import math
import numbers
from collections import Counter
from collections.abc import Mapping
from typing import Any

from qiskit.primitives import BitArray

from pytest_qomino._core.errors import UsageError, shown
from pytest_qomino._core.message import plural
from pytest_qomino._core.settings import Settings
from pytest_qomino._devices.experiment import Counts
from pytest_qomino._expectations.distribution import Distribution, read_distribution
from pytest_qomino._expectations.most_likely import MostLikely, refuse_all_outcomes
from pytest_qomino._expectations.outcomes import look_at, read_outcomes
from pytest_qomino._oracles.bench import Finding
from pytest_qomino._oracles.device_error import with_error
from pytest_qomino._oracles.distribution import DistributionRule
from pytest_qomino._oracles.most_likely import MostLikelyRule
from pytest_qomino._oracles.noise import NOISELESS, Noise
from pytest_qomino._oracles.outcome_rules import OutcomeRule


def is_counts(given: Any) -> bool:
    """Tell counts from a circuit."""
    return isinstance(given, (Mapping, BitArray))


def judge_counts(given: Any, expected: Any, settings: Settings) -> Finding:
    """Judge counts in a single look."""
    counts, width = _read_counts(given)
    if isinstance(expected, Distribution):
        chances, stated = read_distribution(expected)
        named = list(chances)
    elif isinstance(expected, MostLikely):
        named, stated = read_outcomes(expected.outcomes, "MostLikely")
    else:
        raise UsageError(
            f"Counts can be checked against Distribution(...) or MostLikely(...), not {shown(expected)}. "
            "For any other expectation give the circuit."
        )
    needed = max(1, *(outcome.bit_length() for outcome in (*counts, *named)))
    width = width or stated or needed
    if (stated or width) != width or needed > width:
        raise UsageError(
            f"The counts and the expected outcomes differ in width: {plural(width, 'bit')} against "
            f"{stated if stated not in (None, width) else needed}. Write both alike, or take marginal counts."
        )
    rule: OutcomeRule
    if isinstance(expected, Distribution):
        rule = DistributionRule(chances, width, settings)
    else:
        refuse_all_outcomes(named, width)
        rule = MostLikelyRule(named, width, settings)
    noise = NOISELESS if settings.is_noiseless else Noise.from_counts(counts, len(rule.named), width)
    finding = rule.judge(counts, noise, settings.delta, is_last=True)
    finding = with_error(
        finding, functools.partial(rule.error, counts), settings, counts.total(), settings.delta
    )
    finding.looks = [look_at(finding, rule)]
    if settings.is_noiseless and finding.error is not None:
        finding.missable = finding.error.high
    return finding


def _read_counts(given: Any) -> tuple[Counts, int | None]:
    given = given if isinstance(given, Mapping) else given.get_counts()
    outcomes, width = read_outcomes(given, "The dict of counts")
    for key, count in given.items():
        is_number = isinstance(count, numbers.Real) and not isinstance(count, bool) and math.isfinite(count)
        if not is_number or count < 0 or count != int(count):
            raise UsageError(
                f"The count of {key!r} is {shown(count)}. Give whole numbers of shots: shares do not say how "
                "much evidence there is."
            )
    counts = +Counter({outcome: int(count) for outcome, count in zip(outcomes, given.values(), strict=True)})
    if not counts:
        raise UsageError("The counts hold no shots. Give the counts of a run with at least one.")
    return counts, width
