"""Judge from counts which outcomes are the most likely."""

import math
from collections.abc import Sequence

from pytest_qomino._devices.experiment import Counts
from pytest_qomino._oracles.bench import DeviceError, Finding
from pytest_qomino._oracles.contest import strongest_rival
from pytest_qomino._oracles.device_error import share_outside
from pytest_qomino._oracles.noise import DECAY_COULD_WIN, Noise
from pytest_qomino._oracles.outcome_rules import OutcomeRule, Status
from pytest_qomino._oracles.statistics import BUG_LEVEL, leads, outlasts, trails


class MostLikelyRule(OutcomeRule):
    """The weakest named outcome beats the strongest other one."""

    stage = "dominance"

    def error(self, counts: Counts, level: float) -> DeviceError:
        return share_outside(counts, self.named, level)

    def judge(
        self, counts: Counts, noise: Noise, level: float, *, is_last: bool, places: Sequence[int] = ()
    ) -> Finding:
        shots, gamma = counts.total(), self._settings.gamma
        weakest, rival = min(self.named, key=counts.__getitem__), strongest_rival(counts, self._named_set)
        margin, names = (counts[weakest] - counts[rival]) / shots, (self._text(weakest), self._text(rival))
        log_pairs = math.log(len(self.named)) + self.width * math.log(2)  # Both were chosen by the counts.
        status: Status = "inconclusive"
        reason = "{} was not shown to beat {}.".format(*names)
        # How far the rival's lead passes what errors can give it. Score a shot 1 for it, 0 against, else 1/2.
        excess = -margin - noise.shift - noise.min_error_free * math.sin(noise.tilt)
        pull = 0.0 if noise.forecast is None else noise.forecast.pull(range(len(noise.forecast.readings)))
        if leads(counts[weakest], counts[rival], shots, gamma=gamma, level=level):
            if outlasts(counts[weakest], counts[rival], pull, level):
                winners = " and ".join(map(self._text, self.named[:4]))
                status, reason = "pass", f"every other outcome is beaten by {winners}."
            else:
                status = "lost" if is_last or pull > 0.98 else "inconclusive"
                reason = f"{names[0]} wins, but {DECAY_COULD_WIN}"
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
