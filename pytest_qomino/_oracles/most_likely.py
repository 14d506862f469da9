"""Judge from counts which outcomes are the most likely."""

import math
from dataclasses import replace

from pytest_qomino._oracles.claims import Claim, of_leaders
from pytest_qomino._oracles.device_error import share_outside
from pytest_qomino._oracles.lead import Lead
from pytest_qomino._oracles.noise import DECAY_COULD_WIN
from pytest_qomino._oracles.outcome_rules import OutcomeRule
from pytest_qomino._oracles.result import Decision, DeviceError, Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._oracles.statistics import BUG_LEVEL, leads, outlasts, trails

_MAX_LOOKS = 32


class MostLikelyRule(OutcomeRule):
    """The weakest named outcome beats the strongest other one."""

    stage = "dominance"

    def error(self, level: float) -> DeviceError:
        return share_outside(self.counts, self.named, level)

    def claim(self, runner: Runner) -> Claim | None:
        """Where the errors can be trusted, the rule has already allowed for their decay."""
        if not runner.needs_controls:
            return None
        assert self._compiled is not None
        return of_leaders(self._compiled, self.named, self._sources(self._compiled), runner.random)

    def judge(self, runner: Runner, level: float, *, is_last: bool) -> Result:
        result = super().judge(runner, level, is_last=is_last)
        needs_no_lead = self.settings.is_noiseless and runner.is_proven and not self.settings.gamma
        if needs_no_lead and result.decision in ("fail", "inconclusive"):
            reason = "the exact check shows the lead, and these shots without noise do not refute it."
            return replace(result, decision="pass", reason=reason)
        return result

    def rule(self, level: float, *, is_last: bool) -> Result:
        counts, noise, shots, gamma = self.counts, self.noise, self.shots, self.settings.gamma
        weakest, rival = min(self.named, key=counts.__getitem__), self._rival
        margin = (counts[weakest] - counts[rival]) / shots
        weakest_bits, rival_bits = self._text(weakest), self._text(rival)
        log_pairs = math.log(len(self.named)) + self.width * math.log(2)  # Both were chosen by the counts.
        decision: Decision = "inconclusive"
        lead = Lead(counts[weakest], counts[rival], shots)
        reason = lead.shortfall(weakest_bits, rival_bits, gamma, has_lost=False)
        # How far the rival's lead passes what errors can give it. Score a shot 1 for it, 0 against, else 1/2.
        excess = -margin - noise.shift - noise.min_error_free * math.sin(noise.tilt)
        pull = noise.pull(range(len(noise.forecast.readings) if noise.forecast else 0))
        if leads(counts[weakest], counts[rival], shots, gamma=gamma, level=level):
            if outlasts(counts[weakest], counts[rival], pull, level):
                winners = " and ".join(map(self._text, self.named[:4]))
                decision, reason = "pass", f"every other outcome is beaten by {winners}."
            else:
                decision = "fail" if is_last or pull > 0.98 else "inconclusive"
                reason = f"{weakest_bits} wins, but {DECAY_COULD_WIN}"
        elif excess > 2 * math.sqrt((log_pairs + math.log(_MAX_LOOKS / BUG_LEVEL)) / (2 * shots)):
            decision, reason = "bug", f"{rival_bits} beats {weakest_bits} by more than noise can explain."
        elif (excess <= 0 or is_last) and trails(
            counts[weakest], counts[rival], shots, gamma=gamma, level=level * math.exp(-log_pairs)
        ):
            decision, reason = "fail", lead.shortfall(weakest_bits, rival_bits, gamma, has_lost=True)
        needed = lead.needed_margin(gamma, pull)
        return Result(decision, reason, margin, expected_bits=weakest_bits, needed_margin=needed)
