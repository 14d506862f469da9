"""`Distribution`."""

import functools
import math
import numbers
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pytest_qomino._core.errors import UsageError, shown
from pytest_qomino._core.settings import Settings
from pytest_qomino._expectations.claim import ExactResult, Subject
from pytest_qomino._expectations.outcomes import OutcomeClaim, read_outcomes, reversed_bits
from pytest_qomino._oracles.contest import bitstring
from pytest_qomino._oracles.distribution import DistributionRule
from pytest_qomino._oracles.outcome_rules import OutcomeRule


@dataclass(frozen=True)
class Distribution:
    """The circuit's outcomes have these probabilities. Outcomes that are left out have none.

    Attributes:
        probabilities: By bitstring, as in Qiskit's counts, or by integer. They sum to within 1% of 1.
    """

    probabilities: Mapping[Any, float]

    def __post_init__(self) -> None:
        read_distribution(self)


def read_distribution(expected: Distribution) -> tuple[dict[int, float], int | None]:
    """Return the normalised probabilities, and the outcomes' width if they state one."""
    given = expected.probabilities
    if not isinstance(given, Mapping):
        raise UsageError(f"Distribution got {shown(given)}. Give a dict, as in {{'00': 0.5, '11': 0.5}}.")
    outcomes, width = read_outcomes(given, "Distribution")
    for key, chance in given.items():
        if (
            isinstance(chance, bool)
            or not isinstance(chance, numbers.Real)
            or not 0 <= float(chance) < math.inf
        ):
            raise UsageError(
                f"The probability of {key!r} is {shown(chance)}. Give a real number from 0 to 1."
            )
    total = math.fsum(given.values())
    if abs(total - 1) > 0.01 + 1e-12:
        raise UsageError(
            f"The probabilities in Distribution sum to {total:.6g}, not 1. Name every outcome that can come, "
            "and divide counts by their total."
        )
    return {
        outcome: float(chance) / total for outcome, chance in zip(outcomes, given.values(), strict=True)
    }, width


class DistributionClaim(OutcomeClaim):
    """The classical fidelity (sum of sqrt(p q))^2 is at least `min_fidelity`."""

    def __init__(self, subject: Subject, expected: Distribution) -> None:
        self._expected, width = read_distribution(expected)
        super().__init__(subject, self._expected, width)

    def rule(self, settings: Settings) -> OutcomeRule:
        return DistributionRule(self._expected, self._readout.width, settings)

    def exact(self, settings: Settings) -> ExactResult:
        fidelity = _fidelity(self._expected, self._probabilities(self._expected))
        if settings.accepts(fidelity):
            return ExactResult(
                passed=True, reason="the outcomes have the expected probabilities.", fidelity=fidelity
            )
        reason = "the outcomes do not have the expected probabilities."
        explain = functools.partial(self._explain, settings)
        return ExactResult(passed=False, reason=reason, fidelity=fidelity, explain=explain)

    def _explain(self, settings: Settings) -> Iterator[str]:
        expected, width = self._expected, self._readout.width
        backwards = {reversed_bits(outcome, width): chance for outcome, chance in expected.items()}
        actual = self._probabilities(expected.keys() | backwards.keys(), 0.05)
        gaps = {
            outcome: abs(chance - expected.get(outcome, 0.0)) for outcome, chance in sorted(actual.items())
        }
        yield "Probabilities that differ most:"
        for outcome in sorted(gaps, key=lambda outcome: -round(gaps[outcome], 9))[:3]:
            if gaps[outcome] > 1e-9:
                yield (
                    f"  {bitstring(outcome, width)}  expected {expected.get(outcome, 0.0):.6f}, got"
                    f" {actual[outcome]:.6f}"
                )
        if settings.accepts(_fidelity(backwards, actual)):
            yield "Hint: the probabilities are right with the bit order reversed. Bit 0 is the rightmost."
        elif any(
            all(abs(round(p, d) - expected.get(o, 0.0)) < 1e-9 for o, p in actual.items())
            for d in range(2, 7)
        ):
            yield (
                "Hint: the expected probabilities are the right ones, rounded. Give more digits, or lower"
                " min_fidelity."
            )


def _fidelity(expected: Mapping[int, float], actual: Mapping[int, float]) -> float:
    return min(
        1.0, math.fsum(math.sqrt(chance * actual[outcome]) for outcome, chance in expected.items()) ** 2
    )
