"""`MostLikely`."""

from collections.abc import Collection
from dataclasses import dataclass

from pytest_qomino._core.errors import UsageError
from pytest_qomino._core.settings import Settings
from pytest_qomino._expectations.claim import ExactResult, Subject
from pytest_qomino._expectations.outcomes import OutcomeClaim, read_outcomes, reversed_bits
from pytest_qomino._oracles.contest import bitstring
from pytest_qomino._oracles.most_likely import MostLikelyRule
from pytest_qomino._oracles.outcome_rules import OutcomeRule

_TIE = 1e-9


@dataclass(frozen=True, init=False)
class MostLikely:
    """Each of these outcomes is more likely than every other one. A tie does not count.

    Attributes:
        outcomes: Bitstrings, as Qiskit's counts write them, or integers.
    """

    outcomes: tuple[str | int, ...]

    def __init__(self, *outcomes: str | int) -> None:
        if any(isinstance(outcome, (list, tuple, set)) for outcome in outcomes):
            raise UsageError(
                "MostLikely got a collection. Give each outcome by itself: MostLikely(*outcomes)."
            )
        object.__setattr__(self, "outcomes", outcomes)
        read_outcomes(outcomes, "MostLikely")


def refuse_all_outcomes(named: Collection[int], width: int) -> None:
    """Raise if no outcome is left to beat."""
    if len(named) == 2**width:
        raise UsageError(
            "MostLikely names every outcome, so it could not fail. Use Distribution({...}) instead."
        )


class MostLikelyClaim(OutcomeClaim):
    """The least likely named outcome is more likely than the most likely other one."""

    def __init__(self, subject: Subject, expected: MostLikely) -> None:
        super().__init__(subject, *read_outcomes(expected.outcomes, "MostLikely"))
        refuse_all_outcomes(self._named, self._readout.width)

    def rule(self, settings: Settings) -> OutcomeRule:
        return MostLikelyRule(list(self._named), self._readout.width, settings)

    def exact(self, settings: Settings) -> ExactResult:
        width = self._readout.width
        wins, reason = self._contest(self._named)
        hints = []
        if not wins and self._contest([reversed_bits(outcome, width) for outcome in self._named])[0]:
            hints.append("Hint: it holds with the bit order reversed. Bit 0 is the rightmost.")
        return ExactResult(passed=wins, reason=reason, diagnosis=tuple(hints))

    def _contest(self, named: Collection[int]) -> tuple[bool, str]:
        chances = self._probabilities(named)
        weakest = min(named, key=chances.__getitem__)
        least = chances[weakest]
        chances = self._probabilities(named, least * (1 - 2 * _TIE) if least > 1e-15 else 0.05)
        rival = max(
            (outcome for outcome in sorted(chances) if outcome not in named),
            key=chances.__getitem__,
            default=None,
        )
        own = f"{bitstring(weakest, self._readout.width)} has the probability {round(least, 12):.6g}"
        if least > 1e-15 and (rival is None or chances[rival] < least * (1 - _TIE)):
            return True, f"{own}, more than any other outcome."
        other = (
            "" if rival is None else f", and {bitstring(rival, self._readout.width)} has {chances[rival]:.6g}"
        )
        return False, f"{own}{other}."
