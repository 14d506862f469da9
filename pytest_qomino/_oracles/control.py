"""Measure the noise instead of believing it.

The control is the circuit followed by a round trip, back to its start and forward again, which is known to
change nothing. Noise grows with that trip, and a bug does not. `extrapolation.py` has the sums.
"""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import scipy  # It loads `special` on first use, which an exact check never comes to.

from pytest_qomino._core.verdict import Look
from pytest_qomino._devices.experiment import Z_BASIS, Compiled, Request, flipped
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._oracles.claims import Claim, Reading
from pytest_qomino._oracles.extrapolation import Batch, Unexplained, unexplained
from pytest_qomino._oracles.folding import CannotFold, Folder
from pytest_qomino._oracles.noise import RESOLUTION
from pytest_qomino._oracles.result import Decision, Result
from pytest_qomino._oracles.runner import Plan, Runner

NUM_LOOKS = 2
NUM_BATCHES = 4  # In each look. Each has a twirl and a readout mask of its own.
NUM_CIRCUITS = 3  # In each batch and for each reading: blank, once and thrice.
REQUESTS_FOR_A_READING = NUM_BATCHES * NUM_CIRCUITS
_FIRST_SHOTS = 128  # Of each circuit of a batch, over all its readings.
_MIN_SHOTS = 4  # Of one request.
_SLACK = 0.04  # The error that always passes.
_SLACK_PER_NOISE = 0.25  # Noise is not quite exponential, so this share of what it took may be left too.
_LEAST_KEPT_TO_BLAME = 0.5


def requests_in_a_look(claim: Claim) -> int:
    """Return how many circuits each look of its control sends."""
    return REQUESTS_FOR_A_READING * len(claim.readings)


def reviewed(result: Result, runner: Runner, claim: Claim, shots: int) -> Plan[Result]:
    """Return a pass or a bug only if a control of at most `shots` bears it out. It never blames by itself."""
    if result.decision not in ("pass", "bug"):
        return result
    return (yield from _Control(runner, claim, shots).review(result))


class _Control:
    """The looks of one control."""

    def __init__(self, runner: Runner, claim: Claim, shots: int) -> None:
        self._runner, self._claim = runner, claim
        circuits = dict.fromkeys(reading.compiled for reading in claim.readings)
        self._folders = {one: Folder(one, runner.device.compiler, runner.random) for one in circuits}
        self._blanks = {one: folder.blank() for one, folder in self._folders.items()}
        self._batches: list[Batch] = []
        self._misreads = self._num_read = 0
        self._num_requests = requests_in_a_look(claim)
        most, first = shots // self._num_requests, max(_MIN_SHOTS, _FIRST_SHOTS // len(claim.readings))
        self._sizes = [first, most - first] if most >= 2 * first else [most]  # Of the looks still to come.

    def review(self, result: Result) -> Plan[Result]:
        if self._sizes[0] < _MIN_SHOTS:
            needed = 2 * _MIN_SHOTS * self._num_requests + 2 * _FIRST_SHOTS * REQUESTS_FOR_A_READING
            why = "too few shots were left for a control"
            return replace(_doubted(result, why), advice=Clue("more shots", shots=needed))
        looks = list(result.looks)
        while self._sizes:
            shots = self._sizes.pop(0)
            try:
                yield from self._draw(shots)
            except CannotFold as gate:
                return _doubted(
                    result, f"no control can be run, since the device cannot undo its gate {gate}"
                )
            found = unexplained(self._claim, self._batches)
            decision, line = self._decision(found)
            used = looks[-1].shots + shots * self._num_requests
            said = "fail" if decision == "bug" else decision
            looks.append(Look(stage="control", shots=used, margin=line - found.value, decision=said))
            if decision != "inconclusive":
                break
        return self._worded(replace(result, looks=tuple(looks)), decision, found)

    def _draw(self, shots: int) -> Plan[None]:
        readings, random = self._claim.readings, self._runner.random
        requests, masks = [], []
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

    def _reach(self, found: Unexplained) -> float:
        """Return how far chance may have moved `found` to one side. The last look has most of `delta`."""
        level = self._runner.settings.delta * (0.2 if self._sizes else 0.8)
        return found.deviation * float(scipy.special.stdtrit(len(self._batches) - 1, 1 - level))

    def _decision(self, found: Unexplained) -> tuple[Decision, float]:
        """Return it, and the error up to which the circuit may pass."""
        claim, reach, settings = self._claim, self._reach(found), self._runner.settings
        slack = _SLACK_PER_NOISE * max(0.0, found.with_noise - found.value)
        steering = max(folder.num_fed_forward() for folder in self._folders.values())
        allowed = min(RESOLUTION, steering * self._misreads / self._num_read)
        infidelity = settings.tolerated_infidelity
        allowed += infidelity if claim.is_certain else math.sqrt(infidelity)
        if claim.limit is None:
            line = allowed + min(RESOLUTION, _SLACK + slack + 2 * found.deviation)
            most = allowed + 2 * RESOLUTION
        else:
            line = most = allowed + claim.limit + slack
        if found.value <= line and max(0.0, found.value) + reach <= most:
            return "pass", line
        is_worse = found.value - reach > max(line, allowed + RESOLUTION) or (
            not self._sizes and found.value > line
        )
        return "fail" if is_worse else "inconclusive", line

    def _worded(self, result: Result, decision: Decision, found: Unexplained) -> Result:
        unit, reach = self._claim.unit, self._reach(found)
        left = f"{unit * max(0.0, found.value):.2g} +/- {unit * reach:.2g}"
        if result.passed and decision == "pass":
            return replace(result, missable=unit * (max(0.0, found.value) + reach), is_controlled=True)
        is_clear = (
            decision == "fail" and found.value - reach > RESOLUTION and found.kept >= _LEAST_KEPT_TO_BLAME
        )
        if not result.passed:
            if is_clear:
                return replace(result, reason=f"{result.reason} A control finds the same.")
            return _doubted(result, "a control shows that the device is noisy enough to be the cause")
        if decision == "inconclusive" or found.value < reach:
            why = f"the noise is too strong for a control to rule out an error: it leaves {left} unexplained"
            return replace(_doubted(result, why), decision="inconclusive")
        why = (
            f"a control shows that noise does not explain its error of {unit * found.with_noise:.2g}: without"
            f" noise {left} is left"
        )
        return replace(_doubted(result, why), advice=Clue("worse than control"))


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
