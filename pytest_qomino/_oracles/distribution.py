"""Judge from counts whether outcomes have the expected probabilities."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pytest_qomino._core.settings import Settings
from pytest_qomino._devices.experiment import Counts
from pytest_qomino._devices.forecast import Forecast
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._exact.outcomes import Readout
from pytest_qomino._oracles.claims import Claim, of_outcomes
from pytest_qomino._oracles.device_error import largest_difference, total_variation
from pytest_qomino._oracles.lead import Lead
from pytest_qomino._oracles.noise import RESOLUTION
from pytest_qomino._oracles.outcome_rules import OutcomeRule
from pytest_qomino._oracles.result import DeviceError, Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._oracles.statistics import BUG_LEVEL, hoeffding_radius, is_below, leads, misfit_chance
from pytest_qomino._oracles.tolerances import against, covering, relation

_MAX_DISTANCE = 0.25  # Past this the device no longer shows the distribution, whatever the cause.
_MAX_UNEXPLAINED = 0.2  # The same for counts that come with no stated errors.
_MAX_CORRECTED = 2048  # Outcomes; the time to apply readout errors grows with their square.


class _Gap(NamedTuple):
    """One way in which counts differ from the distribution, over `shots` of them."""

    words: str
    size: float
    allowed: float
    shots: int

    def radius(self, level: float) -> float:
        """A sample's gap is on average no less than the true one, and one shot moves it by 1 / shots."""
        return hoeffding_radius(self.shots, level) if self.shots else 0.0


class DistributionRule(OutcomeRule):
    """The possible outcomes stand out, and the counts lie no further off than noise explains."""

    stage = "distribution"
    bug_level = BUG_LEVEL

    def __init__(self, expected: Mapping[int, float], readout: Readout, settings: Settings) -> None:
        possible = sorted((outcome for outcome in expected if expected[outcome]), key=lambda o: -expected[o])
        super().__init__(possible, readout, settings)
        self._expected = {outcome: expected[outcome] for outcome in possible}
        self._chances = np.array(list(self._expected.values()))
        self._slack = math.sqrt(settings.tolerated_infidelity)  # The distance that such a fidelity allows.
        self._misread: np.ndarray | None = None

    def error(self, level: float) -> DeviceError:
        return total_variation(self.counts, self._expected, level)

    def claim(self, runner: Runner) -> Claim:
        assert self._compiled is not None
        return of_outcomes(self._compiled, self._expected, self._sources(self._compiled), runner.random)

    def rule(self, level: float, *, is_last: bool) -> Result:
        if self.settings.is_noiseless:
            return self._fit()
        counts, top, rival = self.counts, self.named[0], self._rival
        is_whole = len(self.named) == 2**self.width
        stands_out = is_whole or leads(counts[top], counts[rival], self.shots, gamma=0, level=level)
        gap = max(self._gaps(is_last), key=lambda gap: gap.size + gap.radius(level) - gap.allowed)
        radius = gap.radius(level)
        allowed = gap.allowed + self._slack
        passes, margin = stands_out and gap.size + radius <= allowed, allowed - gap.size
        is_suspect, shortfall = self._shortfall() if self.noise.is_trusted or not passes else (False, "")
        if shortfall:
            return Result("bug", shortfall, margin)
        if passes and (is_last or not is_suspect):
            doubt = self.noise.amnesia()
            return Result("fail" if doubt else "pass", doubt or "the counts follow the distribution.", margin)
        if not stands_out:
            lead = Lead(counts[top], counts[rival], self.shots)
            reason = lead.shortfall(self._text(top), self._text(rival), 0, has_lost=False)
            reason += f" A right circuit never gives {self._text(rival)}."
            margin = (lead.expected - lead.rival) / self.shots
            return Result("inconclusive", reason, margin, needed_margin=lead.needed_margin(0))
        bias = math.sqrt(len(self.named) / gap.shots) / 2 if gap.shots else 0.0
        is_far = gap.size - radius - bias > allowed + (0 if is_last else RESOLUTION / 2)
        reason = f"{gap.words} {gap.size:.3f} +/- {radius:.3f}, and {allowed:.3f} is allowed."
        return Result("fail" if is_far and (is_last or not is_suspect) else "inconclusive", reason, margin)

    def rule_for_given(self) -> Result:
        """No noise is forgiven but by the user's tolerances. What noise could explain is only no bug."""
        settings, limit = self.settings, self.settings.max_device_error
        if settings.atol is not None:
            result = self._within_atol(settings.atol)
        elif limit:  # `completed` holds the counts to it.
            result = Result("pass", "", limit - self.error(settings.delta).value)
        else:
            result = self._fit_precisely()
        is_over_atol = settings.atol is not None and self._largest_difference(BUG_LEVEL).low > settings.atol
        is_over_limit = bool(limit and self.error(BUG_LEVEL).low > limit)
        if is_over_atol or is_over_limit or not (limit or settings.atol is not None or result.passed):
            blame = super().rule_for_given()
            if blame.decision == "bug":
                return blame
        return result

    def on_counts(self, counts: Counts) -> Result:
        result, settings = super().on_counts(counts), self.settings
        if result.decision in ("pass", "bug"):
            return result
        atol = f"atol={covering(self._largest_difference(settings.delta))}"
        limit = f"max_device_error={covering(self.error(settings.delta))}"
        if settings.atol is None:
            needed = limit if settings.max_device_error else f"{limit} or {atol}"
        else:
            needed = f"{limit} and {atol}" if settings.max_device_error else atol
        return replace(result, explain=lambda: [Clue("tolerance", settings=needed)])

    def _largest_difference(self, level: float) -> DeviceError:
        return largest_difference(self.counts, self._expected, self.width, level)

    def _within_atol(self, atol: float) -> Result:
        error = self._largest_difference(self.settings.delta)
        decision = against(error, atol)
        reason = (
            f"the largest difference in a probability, {error.value:.3g}, is {relation(decision)} atol ="
            f" {atol:g}."
        )
        return Result(decision, reason, atol - error.value)

    def _fit_precisely(self) -> Result:
        """Pass counts that chance alone explains, if they are enough to have shown a real difference."""
        distance, allowed = self.error(self.settings.delta).value, RESOLUTION + self._slack
        if cause := self._misfit():
            reason = f"the counts lie at a distance of {distance:.3g} from the distribution, {cause}."
            return Result("fail", reason, self._slack - distance)
        reach = distance + hoeffding_radius(self.shots, self.settings.delta)
        if reach > allowed:
            reason = (
                f"the counts fit the distribution, but are too few to rule out a distance of {allowed:.2g}."
            )
            return Result("inconclusive", reason, allowed - reach)
        return Result("pass", "the counts fit the distribution, within sampling error.", allowed - reach)

    def _gaps(self, is_last: bool) -> list[_Gap]:
        shots, seen = self.shots, np.array([self.counts[outcome] for outcome in self.named])
        kept, shares = int(seen.sum()), seen / shots
        distance = float(np.abs(seen / kept - self._chances).sum()) / 2 if kept else 1.0
        words = "among the possible outcomes, the distance from the distribution is"
        shape = _Gap(words, distance, _MAX_DISTANCE, kept if len(self.named) > 1 else 0)
        if self.noise.is_proven or self.is_controlled:
            return [shape]
        if self.noise.forecast is not None:
            return [shape, *self._unexplained(shares, self.noise.forecast, is_last)]
        # Noise scatters, so the impossible outcomes beside the strongest show how much of it there is.
        scatter = (shots - kept - self.counts[self._rival]) / shots
        resolution = RESOLUTION / (1 if is_last else 2)
        allowed = max(min(_MAX_UNEXPLAINED, resolution + 2 * scatter), self.settings.max_device_error or 0)
        whole = float(np.maximum(0, self._chances - shares).sum())
        shape = shape._replace(allowed=min(_MAX_DISTANCE, resolution + 1 - kept / shots))
        words = "with the impossible outcomes, the distance from the distribution is"
        return [shape, _Gap(words, whole, allowed, shots)]

    def _unexplained(self, shares: np.ndarray, forecast: Forecast, is_last: bool) -> list[_Gap]:
        """Compare with the distribution as the known readout errors show it, and allow for the rest."""
        clean, misreads, shots = forecast.usual_error_free(), forecast.known_misreads, self.shots
        if len(self.named) > _MAX_CORRECTED:
            clean, self._misread = clean * math.prod(1 - misread for misread in misreads), self._chances
        elif self._misread is None:
            by_place = dict(zip(self._readout.wires, misreads, strict=False))
            self._misread = _as_read(self.named, self._chances, by_place)
        shown = self._misread
        # What a correct circuit's sample lacks by chance alone. Only the last look has to allow for it.
        by_chance = 0.4 * float(np.sqrt(shown * (1 - shown) / shots).sum()) if is_last else 0.0
        resolution = min(RESOLUTION, RESOLUTION / 2 + by_chance)
        lack = float(np.maximum(0, clean * shown - shares).sum())
        # Most errors flatten a distribution, so any mixture with the even one that they allow is as good.
        mixtures = ((1 - part) * shown + part * 0.5**self.width for part in np.linspace(0, 1 - clean, 5))
        is_whole = len(self.named) == 2**self.width
        distance = min(
            (np.abs(shares - mixture).sum() + (0 if is_whole else abs(shares.sum() - mixture.sum()))) / 2
            for mixture in mixtures
        )
        allowed = min(_MAX_DISTANCE, resolution + 0.35 * (1 - clean))
        return [
            _Gap("beyond what the stated errors can take, the outcomes lack", lack, resolution, shots),
            _Gap("the distance that the stated errors do not explain is", float(distance), allowed, shots),
        ]

    def _fit(self) -> Result:
        """Judge counts that should have no noise."""
        error = self.error(self.bug_level)
        margin = self._slack - error.low
        if cause := self._misfit():
            reason = f"counts that should have no noise lie at a distance of {error.value:.3g}, {cause}."
            return Result("bug", reason, margin)
        return Result("pass", "the counts fit the distribution, as they should without noise.", margin)

    def _misfit(self) -> str | None:
        """Return why chance alone does not explain the counts, if it does not."""
        if self._slack:
            return "more than min_fidelity allows" if self.error(self.bug_level).low > self._slack else None
        seen = [self.counts[outcome] for outcome in self.named]
        if sum(seen) < self.shots:
            return f"with the impossible outcome {self._text(self._rival)}"
        chance = misfit_chance(seen, list(self._chances))
        return (
            f"which chance explains with a probability of {chance:.2g}" if chance < self.bug_level else None
        )

    def _shortfall(self) -> tuple[bool, str]:
        """Tell whether some outcomes seem too rare for noise to explain; if that is certain, say which."""
        counts, noise, shots, size = self.counts, self.noise, self.shots, len(self.named)
        rare = [o for o in self.named if counts[o] < noise.least(self._expected[o]) * shots]
        if not rare:
            return False, ""
        # Each kind of set gets a third of the level, shared among all the sets of that kind.
        sets = [(list(self.named), 1.0)]
        if size <= 1000:  # Past that, the part of each subset is too small for a float.
            sets.append((rare, 0.5**size))
        sets += [([outcome], 1 / size) for outcome in rare]
        for members, part in sets:
            count, chance = sum(counts[o] for o in members), sum(self._expected[o] for o in members)
            least = noise.least(1.0 if len(members) == size else chance - 1e-3) - self._slack
            if is_below(count, shots, least, self.bug_level / 3 * part):
                listed = ", ".join(map(self._text, members[:4])) + (" and others" if len(members) > 4 else "")
                return True, (
                    f"{listed} came in {count / shots:.1%} of shots, not {chance:.1%}; noise can lower that"
                    f" only to {least:.1%}."
                )
        # Some outcome always falls a little short by chance, so only a clear lack is worth more shots.
        return any(is_below(counts[o], shots, noise.least(self._expected[o]), 0.5 / size) for o in rare), ""


def _as_read(outcomes: Sequence[int], chances: np.ndarray, misreads: Mapping[int, float]) -> np.ndarray:
    """Return the chances of the same outcomes once the bit at each place is flipped with its own chance."""
    transitions = np.ones((len(outcomes),) * 2)
    for place in range(max(max(outcomes).bit_length(), max(misreads, default=0) + 1)):
        bits, flip = np.array([outcome >> place & 1 for outcome in outcomes]), misreads.get(place, 0.0)
        transitions *= np.where(bits[:, None] == bits, 1 - flip, flip)
    return transitions @ chances
