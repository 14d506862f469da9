"""`MostLikely`."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from pytest_qomino._core.errors import LimitError, UsageError
from pytest_qomino._core.message import bitstring
from pytest_qomino._core.settings import Settings
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._exact.outcomes import Readout
from pytest_qomino._expectations.outcomes import OutcomeAssertion, read_outcomes, reversed_bits
from pytest_qomino._oracles.most_likely import MostLikelyRule
from pytest_qomino._oracles.outcome_rules import OutcomeRule
from pytest_qomino._oracles.result import Result

_TIE = 1e-9
_ROUNDING = 1e-11  # Of a sum of probabilities.
_DUST = 1e-15  # Beside a larger probability, this is what rounding leaves of none.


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


class MostLikelyAssertion(OutcomeAssertion, kind=MostLikely):
    """The least likely named outcome is more likely than the most likely other one."""

    idle_settings = ("oracle", "min_fidelity", "atol", "global_phase")

    @staticmethod
    def outcomes(expected: MostLikely) -> tuple[list[int], int | None]:
        return read_outcomes(expected.outcomes, "MostLikely")

    @staticmethod
    def rule(named: list[int], readout: Readout, settings: Settings) -> OutcomeRule:
        if len(named) == 2**readout.width:
            raise UsageError("MostLikely names every outcome, so it could not fail. Use Distribution({...}).")
        return MostLikelyRule(named, readout, settings)

    def exact(self) -> Result:
        self.rule(self._named, self._readout, self.settings)  # It refuses a check that cannot fail.
        wins, reason = self._wins(self._named)
        return Result("pass", reason) if wins else Result("bug", reason, explain=self._explain)

    def _explain(self) -> Iterator[Clue]:
        if self._wins([reversed_bits(outcome, self._readout.width) for outcome in self._named])[0]:
            yield Clue("reversed", what="it holds")

    def _wins(self, named: Collection[int]) -> tuple[bool, str]:
        width, chances = self._readout.width, self._probabilities(named)
        weakest = min(named, key=chances.__getitem__)
        least = chances[weakest] * (chances[weakest] > _DUST * max(chances[outcome] for outcome in named))
        # The strongest other outcome has at least their mean, which may settle it without a search.
        mean = (1 - sum(chances[outcome] for outcome in named) - _ROUNDING) * 0.5**width
        has_lost = least * (1 - _TIE) <= max(0.0, mean)
        chances = self._probabilities(named, 0.05 if has_lost else least * (1 - 2 * _TIE))
        others = (outcome for outcome in sorted(chances) if outcome not in named)
        rival = max(others, key=chances.__getitem__, default=None)
        own = (
            f"{bitstring(weakest, width)} has the probability {least * (least > _DUST**2 or width > 64):.6g}"
        )
        if rival is not None:
            has_lost |= chances[rival] >= least * (1 - _TIE)
        elif not least and not mean:
            raise LimitError(f"The probabilities of these {width:,} bits are too small for a float.")
        if not has_lost:
            return True, f"{own}, more than any other outcome."
        other = "" if rival is None else f", and {bitstring(rival, width)} has {chances[rival]:.6g}"
        return False, f"{own}{other}."
