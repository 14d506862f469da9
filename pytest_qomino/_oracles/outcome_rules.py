"""Rules for counts whose correct result is more than one bitstring.

All rest on one fact. If a share q of the shots meets no error, the counts follow q times the circuit's own
distribution plus 1 - q times an unknown one. So no set of outcomes can fall below q times its probability.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from pytest_qomino._core.settings import Settings
from pytest_qomino._devices.experiment import Counts
from pytest_qomino._oracles.bench import Finding
from pytest_qomino._oracles.contest import bitstring, strongest_rival
from pytest_qomino._oracles.statistics import BUG_LEVEL, hoeffding_radius, is_below, leads, trails

RESOLUTION = 0.1
"""The distance between distributions, beyond what noise explains, that a pass from counts rules out."""

MAX_DISTANCE = 0.25
"""The distance past which the device no longer shows the distribution, whatever the cause."""


class Noise(NamedTuple):
    """What is known of the noise in some counts.

    Attributes:
        share: The predicted share of shots without an error, if there is a prediction.
        floor: The least that this share can be; 0 if unknown.
        is_proven: The exact check has passed.
        is_trusted: The floor holds even against counts that otherwise pass.
    """

    share: float | None
    floor: float
    is_proven: bool = False
    is_trusted: bool = True

    @classmethod
    def from_counts(cls, counts: Counts, num_named: int, width: int) -> "Noise":
        """Estimate the noise of counts from an unknown source, by how far they scatter."""
        shots = counts.total()
        outside = 1 - sum(count for _, count in counts.most_common(num_named)) / shots
        uniform = min(counts.values()) * len(counts) / shots if len(counts) == 2**width else 0.0
        return cls(share=None, floor=0.8 * (1 - max(outside, uniform)) ** 4, is_trusted=False)


class OutcomeRule(ABC):
    """Judges the counts of `width` bits."""

    stage: str

    def __init__(self, named: Sequence[int], width: int, settings: Settings) -> None:
        self.named, self.width, self._settings = named, width, settings
        self._named_set = frozenset(named)

    @abstractmethod
    def judge(self, counts: Counts, noise: Noise, level: float, *, is_last: bool) -> Finding:
        """Judge all the counts so far. A wrong pass at this look has a chance of at most `level`."""

    def _finding(
        self,
        status: Literal["pass", "bug", "lost", "inconclusive"],
        reason: str,
        counts: Counts,
        margin: float,
    ) -> Finding:
        return Finding(status=status, reason=reason, counts=counts, width=self.width, margin=margin)

    def _text(self, outcome: int) -> str:
        return bitstring(outcome, self.width) if outcome >= 0 else "any other outcome"


class MostLikelyRule(OutcomeRule):
    """The weakest named outcome beats the strongest other one."""

    stage = "dominance"

    def judge(self, counts: Counts, noise: Noise, level: float, *, is_last: bool) -> Finding:
        shots, gamma = counts.total(), self._settings.gamma
        weakest, rival = min(self.named, key=counts.__getitem__), strongest_rival(counts, self._named_set)
        margin, names = (counts[weakest] - counts[rival]) / shots, (self._text(weakest), self._text(rival))
        log_pairs = math.log(len(self.named)) + self.width * math.log(2)  # Both were chosen by the counts.
        status: Literal["pass", "bug", "lost", "inconclusive"] = "inconclusive"
        reason = "{} was not shown to beat {}.".format(*names)
        # Errors can give a rival a lead of at most 1 - floor. Score a shot 1 for it, 0 against, else a half.
        excess = -margin - (1 - noise.floor)
        if leads(counts[weakest], counts[rival], shots, gamma=gamma, level=level):
            status, reason = (
                "pass",
                "every other outcome is beaten by {}.".format(" and ".join(map(self._text, self.named[:4]))),
            )
        elif excess > 2 * math.sqrt(
            (log_pairs + math.log(32 / BUG_LEVEL)) / (2 * shots)
        ):  # At most 32 looks.
            status, reason = "bug", "{1} beats {0} by more than noise can explain.".format(*names)
        elif (excess <= 0 or is_last) and trails(
            counts[weakest], counts[rival], shots, gamma=gamma, level=level * math.exp(-log_pairs)
        ):
            status, reason = "lost", "{} does not beat {}.".format(*names)
        finding = self._finding(status, reason, counts, margin)
        finding.expected = weakest
        return finding


class DistributionRule(OutcomeRule):
    """The possible outcomes stand out from the others, and among themselves have the expected shape."""

    stage = "distribution"

    def __init__(self, expected: Mapping[int, float], width: int, settings: Settings) -> None:
        self._expected = {outcome: chance for outcome, chance in expected.items() if chance > 0}
        super().__init__(
            sorted(self._expected, key=lambda outcome: -self._expected[outcome]), width, settings
        )
        # A fidelity of F leaves room for this much distance.
        self._slack = math.sqrt(settings.tolerated_infidelity)

    def judge(self, counts: Counts, noise: Noise, level: float, *, is_last: bool) -> Finding:
        shots, kept = counts.total(), sum(counts[outcome] for outcome in self.named)
        distance = (
            sum(abs(counts[o] / max(1, kept) - chance) for o, chance in self._expected.items()) / 2
            if kept
            else 1.0
        )
        loss = 1 - (kept / shots if noise.share is None else noise.share)
        # Until the last look a pass must be twice as close, which gives a small bug the shots to show itself.
        allowed = (
            MAX_DISTANCE if noise.is_proven else min(MAX_DISTANCE, RESOLUTION / (1 if is_last else 2) + loss)
        )
        allowed += self._slack
        # The sample's distance is on average no less than the true one, and one shot moves it by 1 / kept.
        radius = hoeffding_radius(kept, level) if kept and len(self.named) > 1 else 0.0
        top, rival = self.named[0], strongest_rival(counts, self._named_set)
        stands_out = len(self.named) == 2**self.width or leads(
            counts[top], counts[rival], shots, gamma=0, level=level
        )
        passes, margin = stands_out and distance + radius <= allowed, allowed - distance
        is_suspect, shortfall = (
            self._shortfall(counts, noise.floor) if noise.is_trusted or not passes else (False, None)
        )
        if shortfall:
            return self._finding("bug", shortfall, counts, margin)
        if passes and (is_last or not is_suspect):
            reason = (
                f"the counts follow the distribution, to a distance of {distance:.3f} where {allowed:.3f} is"
                " allowed."
            )
            return self._finding("pass", reason, counts, margin)
        if not stands_out:
            reason = f"{self._text(top)} was not shown to beat {self._text(rival)}, which should never come."
            return self._finding("inconclusive", reason, counts, (counts[top] - counts[rival]) / shots)
        bias = math.sqrt(len(self.named) / kept) / 2
        is_far = distance - radius - bias > allowed + (0 if is_last else RESOLUTION / 2) and (
            is_last or not is_suspect
        )
        reason = (
            f"the counts lie at a distance of {distance:.3f} +/- {radius:.3f} from the distribution, and"
            f" {allowed:.3f} is allowed."
        )
        return self._finding("lost" if is_far else "inconclusive", reason, counts, margin)

    def _shortfall(self, counts: Counts, floor: float) -> tuple[bool, str | None]:
        """Tell whether some outcomes seem too rare for noise to explain; if that is certain, say which."""
        shots, size = counts.total(), len(self.named)
        rare = [
            outcome for outcome in self.named if counts[outcome] < floor * self._expected[outcome] * shots
        ]
        if not rare:
            return False, None
        # Each kind of set gets a third of the level, shared among all the sets of that kind.
        sets = [(list(self.named), 1.0), (rare, 0.5 ** min(size, 1000)), *(([o], 1 / size) for o in rare)]
        for members, part in sets if size <= 1000 else [sets[0], *sets[2:]]:
            count, chance = sum(counts[o] for o in members), sum(self._expected[o] for o in members)
            least = floor * (1.0 if len(members) == size else chance - 1e-3) - self._slack
            if is_below(count, shots, least, BUG_LEVEL / 3 * part):
                listed = ", ".join(map(self._text, members[:4])) + (" and others" if len(members) > 4 else "")
                return (
                    True,
                    (
                        f"{listed} came in {count / shots:.1%} of shots, not {chance:.1%}; noise can lower"
                        f" that only to {least:.1%}."
                    ),
                )
        # Some outcome always falls a little short by chance, so only a clear lack is worth more shots.
        return any(is_below(counts[o], shots, floor * self._expected[o], 0.5 / size) for o in rare), None
