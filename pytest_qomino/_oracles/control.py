"""Measure the noise instead of believing it.

The control is the circuit followed by a round trip, back to its start and forward again, which is known to
change nothing. Noise grows with that trip, and a bug does not. `extrapolation.py` has the sums.
"""

import math
from collections import Counter
from dataclasses import replace
from typing import Literal

import numpy as np
import scipy  # It loads `special` on first use, which an exact check never comes to.

from pytest_qomino._core.verdict import Look
from pytest_qomino._devices.experiment import Z_BASIS, Compiled, Request, flipped
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._oracles.claims import Claim, Reading
from pytest_qomino._oracles.extrapolation import Batch, Unexplained, unexplained
from pytest_qomino._oracles.folding import Folder
from pytest_qomino._oracles.noise import RESOLUTION
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.runner import Plan, Runner
from pytest_qomino._oracles.survival import SURVIVAL_SHOTS, least_survival, waiting_ones

NUM_LOOKS = 3  # One for decay, and two of folded circuits.
NUM_BATCHES = 4  # In each look. Each has a twirl and a readout mask of its own.
NUM_CIRCUITS = 3  # In each batch and for each reading: blank, once and thrice.
REQUESTS_FOR_A_READING = NUM_BATCHES * NUM_CIRCUITS
_FIRST_SHOTS = 128  # Of each circuit of a batch, over all its readings.
_MIN_SHOTS = 4  # Of one request.
_SLACK = 0.04  # The error that always passes.
_SLACK_PER_NOISE = 0.25  # Noise is not quite exponential, so this share of what it took may be left too.
_LEAST_KEPT_TO_BLAME = 0.5
_LEAST_SURVIVAL = 0.5
# A qubit that is needed for more of its stated T1 has its decay measured first. Up to there, half of its 1s
# survive a T1 that is 8 times too short, or for a bug 70 times.
_SAFE_SHARE_OF_T1 = {"pass": 0.085, "bug": 0.01}
_TOO_FEW_SHOTS = "too few shots were left for a control. Raise retry_budget"


def requests_in_a_look(claim: Claim) -> int:
    """Return how many circuits each look of its control sends."""
    return REQUESTS_FOR_A_READING * len(claim.readings)


def reviewed(
    result: Result, runner: Runner, claim: Claim, shots: int, *, is_clean: bool = False
) -> Plan[Result]:
    """Return a pass or a bug only if a control of at most `shots` bears it out. It never blames by itself.

    A pass that `is_clean` needs only to be shown not to come from decay.
    """
    if result.decision not in ("pass", "bug"):
        return result
    circuits, survival = dict.fromkeys(reading.compiled for reading in claim.readings), 1.0
    if (waiting := waiting_ones(circuits, runner.device, _SAFE_SHARE_OF_T1[result.decision])) is not None:
        if (shots := shots - SURVIVAL_SHOTS) < 0:
            return _doubted(result, _TOO_FEW_SHOTS)
        survival, qubit = yield from least_survival(runner, waiting)
        margin, used = survival - _LEAST_SURVIVAL, result.looks[-1].shots + SURVIVAL_SHOTS
        look = Look(stage="control", shots=used, margin=margin, decision="pass" if margin > 0 else "fail")
        result = replace(result, looks=(*result.looks, look))
        if margin <= 0:
            return _doubted(
                result,
                f"decay could give that: in a control, the device's qubit {qubit} kept a 1 for as long as"
                f" this circuit needs it in only {survival:.0%} of shots",
            )
    if result.passed and is_clean:
        return result
    control = _Control(runner, claim, shots, survival)
    if (obstacle := control.obstacle()) is not None:
        return _doubted(result, obstacle)
    return control.worded((yield from control.looking(result)))


def leaves_room(result: Result, runner: Runner) -> bool:
    """Tell whether errors that can be trusted still leave room for a large error behind this pass."""
    if not result.passed or runner.is_proven or result.missable is None or result.error is None:
        return False
    return (
        result.missable >= 1.5 * RESOLUTION * result.error.span and 2 * result.error.value < result.error.span
    )


def second_opinion(result: Result, runner: Runner, claim: Claim, shots: int) -> Plan[Result]:
    """Take back a pass that rests on trusted errors only if it is clearly worse than its control."""
    if shots < _FIRST_SHOTS * REQUESTS_FOR_A_READING or runner.is_noiseless:
        return result
    control = _Control(runner, claim, shots)
    if control.obstacle() is not None or not control.is_quick():
        return result
    looked = yield from control.looking(result)
    return control.worded(looked) if control.decision == "pass" or control.is_clearly_worse() else result


class _Control:
    """The looks of one control. Decay may have shrunk an error by the factor `survival`."""

    def __init__(self, runner: Runner, claim: Claim, shots: int, survival: float = 1.0) -> None:
        self._runner, self._claim, self._survival = runner, claim, survival
        circuits = dict.fromkeys(reading.compiled for reading in claim.readings)
        self._folders = {one: Folder(one, runner.device, runner.random) for one in circuits}
        self._blanks = {one: folder.blank() for one, folder in self._folders.items()}
        self._batches: list[Batch] = []
        self._found = Unexplained(0.0, math.inf, 0.0, 0.0)
        self.decision: Literal["pass", "fail", "inconclusive"] = "inconclusive"
        self._misreads = self._num_read = 0
        self._num_requests = requests_in_a_look(claim)
        most, first = shots // self._num_requests, max(_MIN_SHOTS, _FIRST_SHOTS // len(claim.readings))
        self._sizes = [first, most - first] if most >= 2 * first else [most]  # Of the looks still to come.

    def obstacle(self) -> str | None:
        """Return why it cannot run, if so."""
        if self._sizes[0] < _MIN_SHOTS:
            return _TOO_FEW_SHOTS
        gate = next(filter(None, (folder.lasting_gate() for folder in self._folders.values())), None)
        return gate and f"no control can run, since the device's gates cannot undo its {gate}"

    def is_quick(self) -> bool:
        """Tell whether its shots can be simulated in good time."""
        return all(self._runner.is_quick(folder.thrice()) for folder in self._folders.values())

    def looking(self, result: Result) -> Plan[Result]:
        """Look until the shots decide, or run out. Return `result` with these looks added."""
        looks = list(result.looks)
        while self._sizes and self.decision == "inconclusive":
            shots = self._sizes.pop(0)
            yield from self._draw(shots)
            self._found = unexplained(self._claim, self._batches)
            line = self._decide()
            used, margin = looks[-1].shots + shots * self._num_requests, line - self._found.value
            looks.append(Look(stage="control", shots=used, margin=margin, decision=self.decision))
        return replace(result, looks=tuple(looks))

    def _draw(self, shots: int) -> Plan[None]:
        readings, random = self._claim.readings, self._runner.random
        requests: list[Request] = []
        masks: list[int] = []
        for number in range(NUM_BATCHES):
            circuits = {
                one: (self._blanks[one], own.once(), own.thrice()) for one, own in self._folders.items()
            }
            for reading in readings:
                width = len(reading.compiled.measured)
                mask = int.from_bytes(random.bytes(width // 8 + 1)) % 2**width
                masks.append(masks[-len(readings)] ^ (2**width - 1) if number % 2 else mask)
                requests += _requests(reading, circuits[reading.compiled], masks[-1], shots)
        replies, unmasking = iter((yield requests)), iter(masks)
        for _ in range(NUM_BATCHES):
            sums = []
            for reading, mask in zip(readings, unmasking, strict=False):
                own = [Counter({o ^ mask: n for o, n in next(replies).items()}) for _ in range(NUM_CIRCUITS)]
                sums.append([reading.sums(counts) * shots / counts.total() for counts in own])
                self._misreads += sum(outcome.bit_count() * count for outcome, count in own[0].items())
                self._num_read += own[0].total() * max(1, len(reading.compiled.measured))
            self._batches.append(Batch(np.hstack(sums), shots))

    @property
    def _reach(self) -> float:
        """How far chance may have moved what was found to one side. The last look has most of `delta`."""
        level = self._runner.settings.delta * (0.2 if self._sizes else 0.8)
        return self._found.deviation * float(scipy.special.stdtrit(len(self._batches) - 1, 1 - level))

    @property
    def _is_sharp(self) -> bool:
        """Whether most of a large error would show, however thinly it is spread."""
        return self._claim.limit is not None or self._found.shown(2 * RESOLUTION) > RESOLUTION

    @property
    def _missable(self) -> float:
        """Batches that all agree have no spread, and still miss an error too rare to have come in them."""
        unseen = -math.log(self._runner.settings.delta) / sum(batch.shots for batch in self._batches)
        return self._found.behind(max(0.0, self._found.value) + max(self._reach, unseen)) / self._survival

    @property
    def _steering_error(self) -> float:
        """What misreads of the measurements that steer the circuit may leave of its error."""
        steering = max(folder.num_fed_forward() for folder in self._folders.values())
        return steering * self._misreads / self._num_read

    @property
    def _tolerated(self) -> float:
        infidelity = self._runner.settings.tolerated_infidelity
        return (self._claim.limit or 0.0) + (infidelity if self._claim.is_certain else math.sqrt(infidelity))

    def _decide(self) -> float:
        """Set `decision`, and return the error up to which the circuit may pass."""
        found, allowed = self._found, self._tolerated + min(RESOLUTION, self._steering_error)
        slack = _SLACK_PER_NOISE * max(0.0, found.with_noise - found.value)
        line = most = allowed + slack
        if self._claim.limit is None:
            line = allowed + min(RESOLUTION, _SLACK + slack + 2 * found.deviation)
            most = allowed + found.shown(2 * RESOLUTION)
        if self._is_sharp and found.value <= line and max(0.0, found.value) + self._reach <= most:
            self.decision = "pass"
        elif found.value - self._reach > (max(line, allowed + RESOLUTION) if self._sizes else line):
            self.decision = "fail"
        return line

    def is_clearly_worse(self) -> bool:
        """Tell whether a large error is left, in a circuit of which the noise leaves enough to be sure."""
        least = self._found.value - self._reach - self._tolerated - self._steering_error
        return self.decision == "fail" and least > RESOLUTION and self._found.kept >= _LEAST_KEPT_TO_BLAME

    def worded(self, result: Result) -> Result:
        """Return a pass or a bug that the control bears out, or else why it does not."""
        unit, found = self._claim.unit, self._found
        error, reach = unit * max(0.0, found.value), unit * self._reach
        if not result.passed:
            if self.is_clearly_worse():
                return replace(result, reason=f"{result.reason} A control bears that out.")
            return _doubted(result, "a control does not rule out that the device is worse than it states")
        if self.decision == "pass":
            return replace(result, missable=unit * self._missable, is_controlled=True)
        left = f"{error:.2g} +/- {reach:.2g}"
        if self.decision == "fail" and found.kept >= _LEAST_KEPT_TO_BLAME:
            why = (
                f"it does worse than its control: of its error of {unit * found.with_noise:.2g}, noise leaves"
            )
            return replace(_doubted(result, f"{why} {left} unexplained"), advice=Clue("worse than control"))
        why = f"its control does not show that noise explains its error: {left} is left"
        if self.decision == "inconclusive" and not self._is_sharp:
            why = "the shots of its control scatter too widely to rule out a large error"
        return replace(_doubted(result, why), decision=self.decision)


def _doubted(result: Result, why: str) -> Result:
    reason = f"{result.reason.removesuffix('.')}, but {why}."
    return replace(result, decision="fail", reason=reason, explain=tuple)


def _requests(reading: Reading, circuits: tuple[Compiled, ...], mask: int, shots: int) -> list[Request]:
    """The blank circuit is read along Z, whatever the axes of the others."""
    along_z = (Z_BASIS,) * len(reading.compiled.measured)
    axes = (along_z, reading.bases or along_z, reading.bases or along_z)
    return [
        Request(circuit, tuple(flipped(one) if mask >> i & 1 else one for i, one in enumerate(bases)), shots)
        for circuit, bases in zip(circuits, axes, strict=True)
    ]
