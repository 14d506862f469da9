"""`Distribution`."""

import heapq
import math
import numbers
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pytest_qomino._core.errors import UsageError, shown
from pytest_qomino._core.message import bitstring
from pytest_qomino._core.settings import Settings
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._exact.outcomes import Readout
from pytest_qomino._expectations.outcomes import OutcomeAssertion, read_outcomes, reversed_bits
from pytest_qomino._oracles.distribution import DistributionRule
from pytest_qomino._oracles.result import Result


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


class DistributionAssertion(OutcomeAssertion, kind=Distribution):
    """The classical fidelity (sum of sqrt(p q))^2 is at least `min_fidelity`."""

    idle_settings = ("oracle", "gamma", "global_phase")
    outcomes = staticmethod(read_distribution)

    @staticmethod
    def rule(named: Mapping[int, float], readout: Readout, settings: Settings) -> DistributionRule:
        return DistributionRule(named, readout, settings)

    def exact(self) -> Result:
        fidelity = _fidelity(self._named, self._probabilities(self._named))
        if self.settings.accepts(fidelity):
            return Result("pass", "the outcomes have the expected probabilities.", fidelity=fidelity)
        reason = "the outcomes do not have the expected probabilities."
        return Result("bug", reason, fidelity=fidelity, explain=self._explain)

    def _explain(self) -> Iterator[Clue]:
        expected, width = defaultdict(float, self._named), self._readout.width
        backwards = {reversed_bits(outcome, width): chance for outcome, chance in expected.items()}
        actual = self._probabilities(expected.keys() | backwards.keys(), 0.05)
        gaps = {outcome: round(abs(actual[outcome] - expected[outcome]), 9) for outcome in sorted(actual)}
        worst = [outcome for outcome in heapq.nlargest(3, gaps, key=gaps.__getitem__) if gaps[outcome]]
        yield Clue("probabilities", rows=[(bitstring(o, width), expected[o], actual[o]) for o in worst])
        if self.settings.accepts(_fidelity(backwards, actual)):
            yield Clue("reversed", what="the probabilities are right")
        elif any(all(abs(round(p, d) - expected[o]) < 1e-9 for o, p in actual.items()) for d in range(2, 7)):
            yield Clue("rounded", what="expected probabilities")


def _fidelity(expected: Mapping[int, float], actual: Mapping[int, float]) -> float:
    return min(
        1.0, math.fsum(math.sqrt(chance * actual[outcome]) for outcome, chance in expected.items()) ** 2
    )
