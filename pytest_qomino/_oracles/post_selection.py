"""Judge only the shots in which some qubits read given bits.

First a rule measures how many shots are kept. Then any other rule runs as usual, on a runner that hands it
kept shots alone.
"""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pytest_qomino._devices.device import derived_seed
from pytest_qomino._devices.experiment import Z_BASIS, Compiled, Counts, Experiment, Request, flipped
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._oracles.claims import Claim, among_kept, of_share
from pytest_qomino._oracles.control import REQUESTS_FOR_A_READING, reviewed
from pytest_qomino._oracles.dry_run import DryRunner
from pytest_qomino._oracles.noise import RESOLUTION, Noise
from pytest_qomino._oracles.result import Decision, DeviceError, Result
from pytest_qomino._oracles.runner import Plan, Runner
from pytest_qomino._oracles.sample import Sample
from pytest_qomino._oracles.statistics import BUG_LEVEL, is_below, lower_bound, upper_bound

_MAX_DISTANCE = 0.25  # Past this the device no longer shows the probability, whatever the cause.
_MAX_TRIES = 3  # On a queue, to make up one look's kept shots.
_ENOUGH_KEPT = 16  # To tell how many shots to ask for, and to judge anything.


@dataclass(frozen=True, kw_only=True)
class SelectedExperiment(Experiment):
    """Its shots count only where the wires in `given` read their bits. These are not among `measured`."""

    given: tuple[tuple[int, int], ...]

    @property
    def observed(self) -> tuple[int, ...]:
        return (*self.measured, *(wire for wire, _ in self.given))


class Acceptance(Sample):
    """The share of shots in which all the measured wires read `bits`. It should be `probability`, if any."""

    stage = "post-selection"

    def __init__(
        self, runner: Runner, experiment: Experiment, bits: int, probability: float | None, bug_level: float
    ) -> None:
        self.compiled = runner.compile(experiment, is_along_z=True)
        width = len(experiment.measured)
        super().__init__(runner.settings, runner.noise(self.compiled), self.compiled, width)
        self._bits, self.probability, self._bug_level = bits, probability, bug_level
        self.is_controlled = runner.needs_controls

    @property
    def kept(self) -> int:
        return self.counts[self._bits]

    @property
    def blur(self) -> float:
        return 0.0 if self.probability is None else super().blur

    def schedule(self, runner: Runner) -> list[tuple[int, float]]:
        """It leaves half of the budget or more for what the kept shots should show."""
        looks = runner.schedule()
        totals = itertools.accumulate(shots for shots, _ in looks)
        early = [look for look, total in zip(looks, totals, strict=True) if 2 * total <= runner.budget]
        return early or [(max(1, runner.budget // 4), looks[0][1])]

    def error(self, level: float) -> DeviceError:
        if self.probability is None:
            return DeviceError(0.0, 0.0, 0.0)
        below = lower_bound(self.kept, self.shots, level / 2) - self.probability
        above = upper_bound(self.kept, self.shots, level / 2) - self.probability
        distance = abs(self.kept / self.shots - self.probability)
        return DeviceError(distance, max(0.0, below, -above), max(-below, above))

    def judge(self, runner: Runner, level: float, *, is_last: bool) -> Result:
        kept, shots, chance, noise = self.kept, self.shots, self.probability, self.noise
        reason = f"{kept:,} of {shots:,} shots were kept"
        is_enough = kept >= _ENOUGH_KEPT or is_last
        if chance is None:
            return Result("pass" if is_enough else "inconclusive", f"{reason}.")
        error, slack = self.error(level), math.sqrt(self.settings.tolerated_infidelity)
        allowed = _MAX_DISTANCE
        if not noise.is_proven and not self.is_controlled:
            stated = 0.0 if noise.forecast is None else 1 - noise.forecast.error_free
            allowed = min(allowed, min(RESOLUTION, max(chance, RESOLUTION / 2) / 2) + stated)
        passes, margin = error.high <= allowed + slack, allowed - error.value
        sides = [(kept, noise.least(chance) - slack), (shots - kept, noise.least(1 - chance) - slack)]
        reason = f"{reason}, where the probability should be {chance:.4g}"
        is_bug = any(is_below(count, shots, least, self._bug_level / 2) for count, least in sides)
        if is_bug and (noise.is_trusted or not passes):
            return Result("bug", f"{reason}. Noise cannot explain that.", margin)
        is_suspect = any(count < least * shots for count, least in sides) and not is_last
        decision: Decision = "inconclusive"
        if self.settings.is_noiseless or (passes and is_enough and not is_suspect):
            decision = "pass"
        elif error.low > allowed + slack and not is_suspect:
            decision = "fail"
        return Result(decision, f"{reason}.", margin)

    def controlled(self, runner: Runner, result: Result, shots: int) -> Result:
        """Let a control of so many shots review `result`, where the share needs one of its own."""
        if not self.is_controlled or self.probability is None:
            return result
        claim = of_share(self.compiled, self._bits, self.probability, runner.random)
        return runner.carry_out([reviewed(result, runner, claim, shots)])[0]

    def doubt(self) -> str | None:
        """Return why the kept shots prove nothing, if so."""
        forecast = self.noise.forecast
        if forecast is None or 1 - forecast.error_free < self.kept / self.shots / 2:
            return None
        return (
            f"the counts agree, but errors reach the given qubits in {1 - forecast.error_free:.0%} of all"
            " shots, so most of those that were kept could have been kept by mistake."
        )

    def least_probability(self) -> float:
        """Return the least that a correct circuit's probability can be."""
        if self.probability is not None:
            return self.probability
        return max(0.0, lower_bound(self.kept, self.shots, self._bug_level) - self.noise.shift)


class _OutOfShots(Exception):
    """Fewer shots were kept than the first estimate promised."""


class _KeptShotsRunner(Runner):
    """Draws shots from `parent` until enough are kept. The rules see circuits without stated errors, since
    those do not describe the kept shots; `noise` has what can still be said. A control sees all shots,
    until the parent has drawn its `last_shot`."""

    def __init__(self, parent: Runner, acceptance: Acceptance, budget: int, last_shot: int) -> None:
        first = min(parent.settings.shots, budget)
        settings = parent.settings._replace(shots=first, retry_budget=budget - first)
        seed = derived_seed(parent.seed, "selected", parent.shots)
        super().__init__(parent.device, settings, seed, is_proven=parent.is_proven, hardware=parent.hardware)
        self.gives_up = parent.gives_up
        self._parent, self._least = parent, acceptance.least_probability()
        self._limit = parent.shots + parent.budget - acceptance.shots
        self._last_shot, self._probability = last_shot, acceptance.probability
        self._drawn, self._kept = acceptance.shots, acceptance.kept
        self._wholes: dict[Compiled, Compiled] = {}
        self._bits: list[int] = []
        self.whole = acceptance.compiled

    @property
    def is_noiseless(self) -> bool:
        return self._parent.is_noiseless

    @property
    def budget(self) -> int:
        """The parent has kept shots for the control."""
        return self.whole_budget

    def for_control(self, claim: Claim, used: int) -> tuple[Claim, int]:
        claim = among_kept(claim, self._wholes, self._bits, self._probability, self.random)
        return claim, self._last_shot - self._parent.shots

    def compile(self, experiment: Experiment, *, is_along_z: bool = False) -> Compiled:
        return self.compile_whole(experiment)

    def compile_whole(self, experiment: Experiment) -> Compiled:
        assert isinstance(experiment, SelectedExperiment)
        wires = [wire for wire, _ in experiment.given]
        self._bits = [bit for _, bit in experiment.given]
        self.whole = self._parent.compile(replace(experiment, measured=(*experiment.measured, *wires)))
        view = replace(self.whole, measured=self.whole.measured[: -len(wires)], forecast=None, cache={})
        self._wholes[view] = self.whole
        return view

    def with_twirled_gates(self, compiled: Compiled) -> Compiled:
        view = replace(compiled)
        self._wholes[view] = super().with_twirled_gates(self._wholes[compiled])
        return view

    def is_quick(self, compiled: Compiled) -> bool:
        """A light cone would lose the given qubits."""
        return True

    def admit(self, circuits: Sequence[Compiled], seen: Sequence[Compiled] = ()) -> None:
        """The parent has admitted the whole circuit."""

    def noise(self, compiled: Compiled, sampled: Compiled | None = None) -> Noise:
        """At worst every shot that meets an error is kept."""
        whole = self._parent.noise(self.whole)
        whole = replace(whole, unsure=min(1.0, 2 * whole.unsure * self._drawn / self._kept))
        if whole.forecast is None:
            return whole
        clean = whole.least(self._least)
        tilt = math.asin(min(1.0, math.sin(whole.tilt) / math.sqrt(self._least or 1e-300)))
        share = clean / (clean + 1 - whole.min_error_free) if clean else 0.0
        return replace(whole, forecast=None, min_error_free=share, tilt=tilt)

    def _job(self, requests: list[Request]) -> list[Counts]:
        if requests and requests[0].compiled not in self._wholes:  # They are a control's.
            return self._parent._job(requests)
        found: list[Counts] = [Counter() for _ in requests]
        tries = 0
        while lacking := [i for i, request in enumerate(requests) if found[i].total() < request.shots]:
            if (tries := tries + 1) > _MAX_TRIES and self.device.has_queue:
                raise _OutOfShots
            wanted = [self._to_ask(requests[i].shots - found[i].total()) for i in lacking]
            if (left := self._limit - self._parent.shots) < sum(wanted):
                wanted = [shots * left // sum(wanted) for shots in wanted]
                if not all(wanted):
                    raise _OutOfShots
            plans = [
                self._kept_shots(requests[i], shots, i % 2) for i, shots in zip(lacking, wanted, strict=True)
            ]
            for index, counts in zip(lacking, self._parent.carry_out(plans), strict=True):
                found[index] += self._at_most(counts, requests[index].shots - found[index].total())
        return found

    def _to_ask(self, kept: int) -> int:
        """A queue makes a second job dear."""
        share = self._kept / self._drawn
        spare = (3 if self.device.has_queue else 0.5) * math.sqrt(kept * (1 - share))
        return math.ceil((kept + spare) / share)

    def _kept_shots(self, request: Request, shots: int, flip: int) -> Plan[Counts]:
        """With `flip`, the given qubits are read after an X, as in the twirl of the others."""
        basis, width = flipped(Z_BASIS) if flip else Z_BASIS, len(request.bases)
        given = sum((bit ^ flip) << place for place, bit in enumerate(self._bits))
        bases = (*request.bases, *[basis] * len(self._bits))
        (counts,) = yield [Request(self._wholes[request.compiled], bases, shots)]
        kept = Counter({bits % 2**width: count for bits, count in counts.items() if bits >> width == given})
        self._drawn, self._kept = self._drawn + shots, self._kept + kept.total()
        return kept

    def _at_most(self, counts: Counts, shots: int) -> Counts:
        if counts.total() <= shots:
            return counts
        drawn = self.random.multivariate_hypergeometric(list(counts.values()), shots)
        return +Counter(dict(zip(counts, drawn.tolist(), strict=True)))


def judge_selected(
    runner: Runner,
    experiment: Experiment,
    bits: int,
    probability: float | None,
    judge: Callable[[Runner], Result] | None,
    num_checks: int = 1,
) -> Result:
    """Judge the share of shots in which `experiment` gives `bits`; then let `judge` see such shots alone.

    Its circuits must be `SelectedExperiment`s. Both together keep to one circuit's budget.
    """
    if runner.needs_controls:
        runner.control_requests = max(runner.control_requests, REQUESTS_FOR_A_READING)
    last_shot = runner.shots + runner.whole_budget
    acceptance = Acceptance(runner, experiment, bits, probability, BUG_LEVEL / num_checks)
    if isinstance(runner, DryRunner):
        return runner.selecting(acceptance.decide(runner), judge, _MAX_TRIES)
    share = runner.carry_out([acceptance.decide_or_fit(runner)])[0]
    share = acceptance.completed(share, runner.settings.delta)
    if probability is None:
        share = replace(share, error=None, missable=None)
    if share.decision == "bug" or judge is None or (runner.is_proven and not share.passed):
        return acceptance.controlled(runner, share, last_shot - runner.shots)
    rate = acceptance.kept / acceptance.shots
    too_few = f"only {acceptance.kept:,} of {acceptance.shots:,} shots were kept, too few to judge."
    starved = replace(share, decision="inconclusive", reason=too_few, advice=None)
    if runner.is_proven and runner.is_noiseless and not runner.settings.max_device_error:
        starved = replace(share, notes=(*share.notes, f"The exact check judged what is kept: {too_few}"))
    least = lower_bound(acceptance.kept, acceptance.shots, 0.05)
    if (budget := int(0.8 * least * (runner.budget - acceptance.shots))) < _ENOUGH_KEPT:
        return starved
    selecting = _KeptShotsRunner(runner, acceptance, budget, last_shot)
    try:
        result = judge(selecting)
    except _OutOfShots:
        return starved
    if result.passed and not result.is_controlled:  # A control of the kept shots judges their share too.
        share = acceptance.controlled(runner, share, last_shot - runner.shots)
    if result.decision != "bug" and not share.passed:
        return share
    missable = None
    if (forecast := selecting.whole.forecast) is not None and result.error is not None:
        missable = result.error.high + 2 * result.error.span * selecting.noise(selecting.whole).shift
        if result.passed and (doubt := acceptance.doubt() or runner.noise(selecting.whole).amnesia()):
            result = replace(result, decision="fail", reason=doubt)
    if result.decision == "inconclusive":
        explain = result.explain
        result = replace(result, explain=lambda: [*explain(), Clue("kept shots")])
    return replace(
        result,
        reason=f"among the {rate:.0%} of shots that were kept, {result.reason}",
        compiled=selecting.whole,
        looks=(*share.looks, *result.looks),
        missable=result.missable if forecast is None or result.is_controlled else missable,
    )
