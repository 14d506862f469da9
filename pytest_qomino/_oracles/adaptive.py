"""The default oracle on counts: dominance with early stopping, then probes, then the floor."""

import math
from collections import Counter
from collections.abc import Callable

from pytest_qomino._core.message import qubits_text
from pytest_qomino._core.verdict import Decision, Look
from pytest_qomino._devices.experiment import Counts
from pytest_qomino._oracles.bench import SHOTS_TO_GIVE_UP, Bench, Finding, Measurement, Plan
from pytest_qomino._oracles.contest import Contest, margin_of, strongest_rival
from pytest_qomino._oracles.noise import DECAY_COULD_WIN
from pytest_qomino._oracles.probes import Probes
from pytest_qomino._oracles.statistics import (
    BUG_LEVEL,
    is_below,
    leads,
    lower_bound,
    outlasts,
    trails,
    upper_bound,
)

_ENOUGH_TO_PROBE = 100  # Shots on the expected bitstring.
_SHORTFALL = 0.03  # By which a pass may fall short of the share that the stated errors leave untouched.


def adaptive_plan(bench: Bench, contest: Contest, num_contests: int = 1) -> Plan[Finding]:
    """Judge one of the `num_contests` contests of a check, which share its chance of a false "bug"."""
    return _Judge(bench, contest, BUG_LEVEL / num_contests).plan()


class _Judge:
    def __init__(self, bench: Bench, contest: Contest, bug_level: float) -> None:
        self._bench = bench
        self._contest = contest
        self._bug_level = bug_level / 2  # Half for the floor, half for the probes.
        self._compiled = bench.compile(contest.experiment)
        self._counts: Counts = Counter()
        self._looks: list[Look] = []
        self._probed: Finding | None = None
        self._probes = Probes(bench, contest, self._compiled, self._counts, self._looks, self._bug_level)
        least_fidelity = 1 - bench.settings.tolerated_infidelity
        noise = bench.noise(self._compiled)
        self._floor, self._line, self._pull = noise.least(least_fidelity), 0.0, 0.0
        self._level = bench.settings.delta / len(bench.schedule())
        if (forecast := noise.forecast) is not None:
            usual = forecast.usual_error_free() * math.prod(1 - error for error in forecast.known_misreads)
            self._line = usual * least_fidelity - _SHORTFALL if noise.is_trusted else 0.0
            self._pull = forecast.pull(p for p in range(len(contest.qubits)) if contest.unturned >> p & 1)

    def plan(self) -> Plan[Finding]:
        bench = self._bench
        decision = yield from self._dominance()
        has_won = decision == "pass"
        if bench.is_proven or self._is_under_floor(has_won):
            return self._finding(decision)
        yield from self._settle(lambda: self._is_suspect(has_won), has_won, reserve=bench.budget // 2)
        is_open = self._probed is None and not self._is_under_floor(has_won)
        if is_open and (has_won or self._could_be_blamed_for_a_turn()):
            self._probed = yield from self._probes.plan()
        probed = self._probed
        if probed is None or probed.status != "bug":
            may_pass = has_won and (probed is None or probed.status == "pass")
            yield from self._settle(
                lambda: self._is_suspect(has_won) or (may_pass and self._is_win_in_doubt()),
                has_won,
                reserve=0,
            )
        finding = self._finding(decision)
        if probed is not None and finding.status != "bug":
            finding.notes += probed.notes if has_won else []
            if probed.status == "bug" or (decision != "fail" and probed.status != "pass"):
                finding.status, finding.reason = probed.status, probed.reason
        return finding

    def _dominance(self) -> Plan[Decision]:
        bench, counts, expected = self._bench, self._counts, self._contest.expected
        gamma, schedule = bench.settings.gamma, bench.schedule()
        decision: Decision = "inconclusive"
        for number, (planned, level) in enumerate(schedule):
            if planned >= self._left():  # The last look, if need be an early one, takes all that remains.
                level = sum(later for _, later in schedule[number:])
            shots, earlier_rival = min(planned, self._left()), strongest_rival(counts, (expected,))
            (fresh,) = yield from bench.twirled([Measurement(self._compiled, shots)])
            counts += fresh
            rival = strongest_rival(counts, (expected,))
            # To beat the strongest rival is to beat them all. A loss must be to one chosen beforehand.
            won = leads(counts[expected], counts[rival], counts.total(), gamma=gamma, level=level)
            lost = not won and trails(fresh[expected], fresh[earlier_rival], shots, gamma=gamma, level=level)
            lost |= not won and self._is_hopeless()
            decision = "fail" if lost or self._is_under_floor(won) else "pass" if won else "inconclusive"
            self._look(decision)
            # A close contest could use up every shot, and is just where a turn is likely: probe it first.
            is_close = decision == "inconclusive" and counts[expected] >= _ENOUGH_TO_PROBE
            if is_close and not bench.is_proven and self._probed is None:
                self._probed = yield from self._probes.plan()
            if (
                decision != "inconclusive"
                or not self._left()
                or (self._probed and self._probed.status != "pass")
            ):
                break
        return decision

    def _settle(self, is_open: Callable[[], bool], has_won: bool, reserve: int) -> Plan[None]:
        """A share that looks too low is worth the shots that it takes to be sure."""
        while is_open() and (left := self._left() - reserve) > 0:
            shots = left if self._bench.device.has_queue else min(left, self._counts.total())
            self._counts += (yield from self._bench.twirled([Measurement(self._compiled, shots)]))[0]
            is_clear = has_won and not is_open() and self._doubt() is None
            self._look("fail" if self._is_under_floor(has_won) else "pass" if is_clear else "inconclusive")

    def _is_hopeless(self) -> bool:
        is_behind = margin_of(self._counts, self._contest.expected) < 0
        return (
            is_behind and self._counts.total() >= SHOTS_TO_GIVE_UP and self._bench.is_hopeless(self._compiled)
        )

    def _could_be_blamed_for_a_turn(self) -> bool:
        return self._probes.can_blame and self._counts[self._contest.expected] >= _ENOUGH_TO_PROBE

    def _look(self, decision: Decision) -> None:
        margin = margin_of(self._counts, self._contest.expected)
        shots = self._bench.budget - self._left()
        self._looks.append(Look(stage="dominance", shots=shots, margin=margin, decision=decision))

    def _left(self) -> int:
        return self._bench.budget - self._counts.total() - self._probes.shots

    def _is_suspect(self, has_won: bool) -> bool:
        share = self._counts[self._contest.expected] / self._counts.total()
        return (
            share < self._floor
            and not self._is_under_floor(False)
            and not (has_won and self._bench.device.is_hardware)
        )

    def _is_under_floor(self, has_won: bool) -> bool:
        """A real device may be having a bad day, so there a winning bitstring is never a bug."""
        if has_won and self._bench.device.is_hardware:
            return False
        return is_below(
            self._counts[self._contest.expected], self._counts.total(), self._floor, self._bug_level
        )

    def _finding(self, decision: Decision) -> Finding:
        contest, counts, gamma = self._contest, self._counts, self._bench.settings.gamma
        expected, rival = contest.expected, strongest_rival(counts, (contest.expected,))
        bits, share = contest.text(expected), counts[expected] / counts.total()
        by_margin = f" by the margin gamma = {gamma:g}" if gamma else ""
        finding = Finding(
            status="pass",
            reason=f"{bits} beats every rival{by_margin}.",
            compiled=self._compiled,
            counts=counts,
            width=len(contest.qubits),
            expected=expected,
            margin=margin_of(counts, expected),
            looks=self._looks,
        )
        if self._is_under_floor(decision == "pass"):
            finding.status = "bug"
            finding.reason = (
                f"{bits} came in {share:.1%} of shots, but with this device's stated errors a correct circuit"
                f" gives it in at least {self._floor:.1%}."
            )
            flipped = [qubit for place, qubit in enumerate(contest.qubits) if (rival ^ expected) >> place & 1]
            finding.diagnosis = [f"The strongest rival differs on {qubits_text(flipped)}."]
        elif decision != "pass":
            finding.status = "lost" if decision == "fail" else "inconclusive"
            opponent = contest.text(rival) if rival >= 0 else "its rivals"
            finding.reason = (
                f"{bits} does not beat {opponent}{by_margin}."
                if decision == "fail"
                else f"the shots ran out before {bits} was shown to beat {opponent}{by_margin}."
            )
        elif doubt := self._doubt():
            finding.status, finding.reason = "lost", f"{bits} wins, but {doubt}"
        return finding

    def _doubt(self) -> str | None:
        """Return why a win is no pass. Where the shots ran out, the share is taken as it came."""
        right, rival, shots = self._tally()
        if not outlasts(right, rival, self._pull, self._level):
            return DECAY_COULD_WIN
        if right < self._line * shots:
            return (
                f"in only {right / shots:.1%} of shots, where the device's stated errors leave"
                f" {self._line + _SHORTFALL:.1%} untouched."
            )
        return None

    def _is_win_in_doubt(self) -> bool:
        """Tell whether more shots could change what `_doubt` says."""
        (right, rival, shots), level = self._tally(), self._level
        is_short = upper_bound(right, shots, level) < self._line
        is_decay = upper_bound(right, right + rival, level) <= (1 + self._pull) / 2 or self._pull > 0.98
        is_clear = lower_bound(right, shots, level) >= self._line and outlasts(
            right, rival, self._pull, level
        )
        return not (is_short or is_decay or is_clear or self._is_under_floor(True))

    def _tally(self) -> tuple[int, int, int]:
        counts, expected = self._counts, self._contest.expected
        return counts[expected], counts[strongest_rival(counts, (expected,))], counts.total()
