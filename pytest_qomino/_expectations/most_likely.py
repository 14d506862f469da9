"""`MostLikely`."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from pytest_qomino._assertions.outcomes import OutcomeAssertion, read_outcomes
from pytest_qomino._core.bits import reversed_bits
from pytest_qomino._core.errors import LimitError, UsageError
from pytest_qomino._core.message import bitstring
from pytest_qomino._core.settings import Settings
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._exact.outcomes import Readout
from pytest_qomino._oracles.most_likely import MostLikelyRule
from pytest_qomino._oracles.outcome_rules import OutcomeRule
from pytest_qomino._oracles.result import Result
from pytest_qomino._questions.planner import ask

_TIE = 1e-9
_ROUNDING = 1e-11  # Of a sum of probabilities.
_DUST = 1e-15  # Beside a larger probability, this is what rounding leaves of none.


@dataclass(frozen=True, init=False)
class MostLikely:
    """Each of these outcomes is more likely than every other one. A tie does not count.

    Attributes:
        outcomes: Bitstrings, as Qiskit's counts write them, or integers.

    Examples:
        >>> from qiskit.circuit.library import RYGate
        >>> from pytest_qomino import MostLikely, check
        >>> check(RYGate(2.0), MostLikely("1")).outcome
        'pass'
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
        result = self._contest(self._named)
        return result if result.passed else replace(result, explain=self._explain)

    def _explain(self) -> Iterator[Clue]:
        if self._contest([reversed_bits(outcome, self._readout.width) for outcome in self._named]).passed:
            yield Clue("reversed", what="it holds")

    def _contest(self, named: Collection[int]) -> Result:
        """Ask how likely the `named` outcomes are, and then for a rival to the weakest of them."""
        width, first = self._readout.width, ask(self._probabilities(named))
        chances = [first.value[outcome] for outcome in named]
        weakest = min(named, key=first.value.__getitem__)
        least = min(chances) if min(chances) > _DUST * max(chances) else 0.0
        # The strongest other outcome has at least their mean, which may settle it without a search.
        mean = (1 - sum(chances) - _ROUNDING) * 0.5**width
        has_lost = least * (1 - _TIE) <= max(0.0, mean)
        second = first
        if not first.value.has_the_likeliest:
            second = ask(self._probabilities(named, 0.05 if has_lost else least * (1 - 2 * _TIE)))
        rivals = {outcome: chance for outcome, chance in sorted(second.value.items()) if outcome not in named}
        if not rivals and not least and not mean:
            raise LimitError(f"The probabilities of these {width:,} bits are too small for a float.")
        is_dust = least <= _DUST**2 and width <= 64
        reason = f"{bitstring(weakest, width)} has the probability {0 if is_dust else least:.6g}"
        if not has_lost and all(chance < least * (1 - _TIE) for chance in rivals.values()):
            return Result("pass", f"{reason}, more than any other outcome.").resting_on(second, first)
        if rivals:
            rival = max(rivals, key=rivals.__getitem__)
            reason += f", and {bitstring(rival, width)} has {rivals[rival]:.6g}"
        return Result("bug", f"{reason}.").resting_on(second, first)
