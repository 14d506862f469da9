"""The default oracle on counts: dominance with early stopping, then probes, then the stated errors."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace

from pytest_qomino._core.message import bitstring
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._oracles.claims import Claim, of_outcomes
from pytest_qomino._oracles.lead import Lead
from pytest_qomino._oracles.mirror import Mirror, Oracle, strongest_rival
from pytest_qomino._oracles.noise import DECAY_COULD_WIN, RESOLUTION
from pytest_qomino._oracles.probes import Probes
from pytest_qomino._oracles.result import Decision, Result
from pytest_qomino._oracles.runner import CLEAN_SHOTS, Plan, Runner
from pytest_qomino._oracles.statistics import is_below, leads, lower_bound, outlasts, trails, upper_bound

_ENOUGH_TO_PROBE = 100  # Shots on the expected bitstring.
_SHORTFALL = 0.03  # By which a pass may fall short of the share that the stated errors leave untouched.


class Adaptive(Oracle):
    """A share of right shots below `_least` is a bug, and one below `_usual` is no pass."""

    gives_up = True

    def __init__(self, runner: Runner, mirror: Mirror, num_mirrors: int = 1) -> None:
        super().__init__(runner, mirror, num_mirrors)
        self.bug_level /= 2  # Half for the share, half for the probes.
        self._runner, self._probes = runner, Probes(runner, self)
        self._probed: Result | None = None
        runner.may_probe = not runner.is_proven
        self._level = self.settings.delta / len(runner.schedule())
        least_fidelity = 1 - self.settings.tolerated_infidelity
        self._least, self._usual, self._pull = self.noise.least(least_fidelity), 0.0, 0.0
        if (forecast := self.noise.forecast) is not None:
            usual = forecast.usual_error_free() * math.prod(1 - error for error in forecast.known_misreads)
            self._usual = usual * least_fidelity - _SHORTFALL if self.noise.is_trusted else 0.0
            self._pull = self.noise.pull(
                place for place in range(self.width) if mirror.unrotated >> place & 1
            )

    def claim(self, runner: Runner) -> Claim:
        sources = [1 << place for place in range(self.width)]
        return of_outcomes(self.compiled, {self.mirror.expected: 1.0}, sources, runner.random)

    @property
    def is_clean(self) -> bool:
        return self.error(self.settings.delta).high <= RESOLUTION / 2

    def decide(self, runner: Runner) -> Plan[Result]:
        decision = yield from self._dominance()
        has_won = decision == "pass"
        if runner.is_proven or self._is_too_rare(has_won):
            return self._result(decision)
        yield from self._settle(lambda: self._seems_too_rare(has_won), has_won, reserve=runner.budget // 2)
        is_worth_probing = has_won or (self._probes.can_blame and self.right >= _ENOUGH_TO_PROBE)
        if self._probed is None and is_worth_probing and not self._is_too_rare(has_won):
            self._probed = yield from self._probes.plan()
        probed = self._probed or Result("pass", "")
        if probed.decision != "bug":
            may_pass = has_won and probed.passed
            yield from self._settle(
                lambda: self._seems_too_rare(has_won) or (may_pass and self._is_win_in_doubt()), has_won
            )
        result = self._result(decision)
        if result.decision == "bug":
            return result
        if probed.decision == "bug" or (decision != "fail" and not probed.passed):
            return probed
        return replace(result, notes=probed.notes) if has_won else result

    def _dominance(self) -> Plan[Decision]:
        runner, gamma, schedule = self._runner, self.settings.gamma, self._schedule()
        decision: Decision = "inconclusive"
        for number, (planned, level) in enumerate(schedule):
            if planned >= (left := runner.budget - self.shots):  # The last look takes the level that remains.
                level = sum(later for _, later in schedule[number:])
            shots, earlier_rival = min(planned, left), self.rival
            right_before, rival_before = self.right, self.counts[earlier_rival]
            yield from self.draw(runner, shots)
            new_right, new_rival = self.right - right_before, self.counts[earlier_rival] - rival_before
            total = self.counts.total()
            # To beat the strongest rival is to beat them all. A loss must be to one chosen beforehand.
            won = leads(self.right, self.counts[self.rival], total, gamma=gamma, level=level)
            lost = trails(new_right, new_rival, shots, gamma=gamma, level=level)
            lost = not won and (lost or runner.is_hopeless(self.compiled, total, self.margin))
            decision = "fail" if lost or self._is_too_rare(won) else "pass" if won else "inconclusive"
            self._look(decision)
            # A close race could use up every shot, and is just where a rotation is likely: probe it first.
            is_close = decision == "inconclusive" and self.right >= _ENOUGH_TO_PROBE
            if is_close and not runner.is_proven and self._probed is None:
                self._probed = yield from self._probes.plan()
            is_rotated = self._probed is not None and not self._probed.passed
            if decision != "inconclusive" or self.shots == runner.budget or is_rotated:
                break
        return decision

    def _schedule(self) -> list[tuple[int, float]]:
        """Looks that the stated errors leave too few clean shots pass most of their level on to the last."""
        schedule, forecast = self._runner.schedule(), self.noise.forecast
        if forecast is None:
            return schedule
        totals = itertools.accumulate(shots for shots, _ in schedule)
        early = [
            (shots, level if total * forecast.error_free >= CLEAN_SHOTS else level / 10)
            for (shots, level), total in zip(schedule[:-1], totals, strict=False)
        ]
        return [*early, (schedule[-1][0], self.settings.delta - sum(level for _, level in early))]

    def _settle(self, is_open: Callable[[], bool], has_won: bool, reserve: int = 0) -> Plan[None]:
        """A share that looks too low is worth the shots that it takes to be sure."""
        runner = self._runner
        while is_open() and (left := runner.budget - self.shots - reserve) > 0:
            yield from self.draw(runner, left if runner.device.has_queue else min(left, self.counts.total()))
            is_clear = has_won and not is_open() and self._doubt() is None
            self._look("bug" if self._is_too_rare(has_won) else "pass" if is_clear else "inconclusive")

    @property
    def _lead(self) -> Lead:
        return Lead(self.right, self.counts[self.rival], self.counts.total())

    def _look(self, decision: Decision) -> None:
        self.look(decision, self.margin, needed=self._lead.needed_margin(self.settings.gamma, self._pull))

    def _seems_too_rare(self, has_won: bool) -> bool:
        is_low = self.right / self.counts.total() < self._least
        return is_low and not self._is_too_rare(has_won=False) and (self.noise.is_trusted or not has_won)

    def _is_too_rare(self, has_won: bool) -> bool:
        """A real device may be having a bad day, so there a control judges a winning bitstring."""
        can_blame = self.noise.is_trusted or not has_won
        return can_blame and is_below(self.right, self.counts.total(), self._least, self.bug_level)

    def _result(self, decision: Decision) -> Result:
        bits, rival, gamma = self.bits, self.rival, self.settings.gamma
        if self._is_too_rare(decision == "pass"):
            reason = (
                f"{bits} came in {self.right / self.counts.total():.1%} of shots, but with this device's"
                f" stated errors a correct circuit gives it in at least {self._least:.1%}."
            )
            flipped = self.mirror.qubits_in(rival ^ self.mirror.expected)
            return Result("bug", reason, explain=lambda: [Clue("rival", qubits=flipped)])
        by_margin = f" by the margin gamma = {gamma:g}" if gamma else ""
        opponent = bitstring(rival, self.width) if rival >= 0 else "its rivals"
        if decision != "pass":
            return Result(decision, self._lead.shortfall(bits, opponent, gamma, has_lost=decision == "fail"))
        if doubt := self._doubt():
            return Result("fail", f"{bits} wins, but {doubt}")
        return Result("pass", f"{bits} beats every rival{by_margin}.")

    def _doubt(self) -> str | None:
        """Return why a win is no pass. Where the shots ran out, the share is taken as it came."""
        if not self._outlasts_decay():
            return DECAY_COULD_WIN
        if (share := self.right / self.counts.total()) < self._usual:
            usual = self._usual + _SHORTFALL
            return (
                f"in only {share:.1%} of shots, where the device's stated errors leave {usual:.1%} untouched."
            )
        return None

    def _pulls(self) -> list[tuple[int, float]]:
        """Return each rival's shots, and the lead that decay could give. A bit's misreads shrink that."""
        expected, forecast = self.mirror.expected, self.noise.forecast
        misreads = forecast.known_misreads if forecast else ()
        pulls = {expected ^ 1 << place: self._pull * (1 - 2 * one) for place, one in enumerate(misreads)}
        pulls[strongest_rival(self.counts, {expected, *pulls})] = self._pull
        return [(self.counts[rival], pull) for rival, pull in pulls.items()]

    def _outlasts_decay(self) -> bool:
        levels = [level for _, level in self._schedule()]
        level = levels[-1] if self.shots >= self._runner.budget else min(levels)
        return all(outlasts(self.right, rival, pull, level) for rival, pull in self._pulls())

    def _is_win_in_doubt(self) -> bool:
        """Tell whether more shots could change what `_doubt` says."""
        right, shots, level = self.right, self.counts.total(), self._level
        is_short = upper_bound(right, shots, level) < self._usual or self._is_too_rare(has_won=True)
        is_decay = self._pull > 0.98 or any(
            upper_bound(right, right + rival, level) <= (1 + pull) / 2 for rival, pull in self._pulls()
        )
        is_enough = lower_bound(right, shots, level) >= self._usual
        return not (is_short or is_decay or (is_enough and self._outlasts_decay()))
