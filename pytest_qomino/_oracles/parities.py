"""Judge from counts parities that should be even, and the observables of a code after decoding."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy  # It loads `sparse` on first use, which an exact check never comes to.

from pytest_qomino._codes.decoding import Decoder
from pytest_qomino._devices.experiment import Compiled
from pytest_qomino._oracles.claims import Claim, of_parities
from pytest_qomino._oracles.lead import Lead
from pytest_qomino._oracles.result import Decision, DeviceError, Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._oracles.sample import Sample
from pytest_qomino._oracles.statistics import BUG_LEVEL, is_below, leads, lower_bound, trails, upper_bound
from pytest_qomino._oracles.tolerances import against, relation


class ShotParity(NamedTuple):
    """The bits at these `places` of an outcome should sum to `value`. `name` starts a message."""

    name: str
    places: Sequence[int]
    value: int


class ParityRule(Sample):
    """Each parity is right in most shots. The error is the share of shots in which the worst one is wrong."""

    stage = "dominance"

    def __init__(
        self, runner: Runner, compiled: Compiled, parities: Sequence[ShotParity], num_circuits: int = 1
    ) -> None:
        width = len(compiled.measured)
        if compiled.keeps_clbits:
            width += compiled.circuit.num_clbits
        super().__init__(runner.settings, runner.noise(compiled), compiled, width)
        self._parities, self._bug_level = parities, BUG_LEVEL / num_circuits / len(parities)
        rows = [row for row, parity in enumerate(parities) for _ in parity.places]
        places = [place for parity in parities for place in parity.places]
        self._sums = scipy.sparse.csr_array(
            (np.ones(len(rows), np.uint8), (rows, places)), (len(parities), width)
        )

    def claim(self, runner: Runner) -> Claim:
        assert self._compiled is not None
        masks = [functools.reduce(int.__xor__, (1 << p for p in one.places), 0) for one in self._parities]
        return of_parities(self._compiled, masks, [parity.value for parity in self._parities])

    def wrong_parities(self) -> tuple[np.ndarray, np.ndarray]:
        """Return a table of outcomes by parity, which is true where that is wrong; and each one's shots."""
        size = self.width // 8 + 1
        packed = np.frombuffer(b"".join(one.to_bytes(size, "little") for one in self.counts), np.uint8)
        bits = np.unpackbits(packed.reshape(-1, size), axis=1, count=self.width, bitorder="little")
        values = np.array([parity.value for parity in self._parities])
        return values != (self._sums @ bits.T).T % 2, np.array(list(self.counts.values()), dtype=int)

    def error(self, level: float) -> DeviceError:
        table, shots = self.wrong_parities()
        return self.share_of(int((shots @ table).max()), level, len(self._parities))

    def share_of(self, wrong: int, level: float, num_chances: int = 1) -> DeviceError:
        """The largest of many shares is likely to be high by chance, which its lower bound allows for."""
        if not (shots := self.counts.total()):
            return DeviceError(0.0, 0.0, 1.0)
        low = lower_bound(wrong, shots, level / 2 / num_chances)
        return DeviceError(wrong / shots, low, upper_bound(wrong, shots, level / 2))

    def judge(self, runner: Runner, level: float, *, is_last: bool) -> Result:
        return self.judge_worst(len(self._parities), runner, level, is_last=is_last)

    def judge_worst(self, count: int, runner: Runner, level: float, *, is_last: bool) -> Result:
        """Judge the first `count` parities."""
        table, shots = self.wrong_parities()
        wrongs = shots @ table[:, :count]
        wrong, total = int(wrongs.max()), self.counts.total()
        reason = f"{self._parities[wrongs.argmax()].name} is wrong in {wrong / total:.1%} of shots"
        result = self.by_majority(wrong, reason, level, may_fail=runner.is_proven or is_last)
        least = self.noise.least(1 - self.settings.tolerated_infidelity)
        if is_below(total - wrong, total, least, self._bug_level) and (
            self.noise.is_trusted or not result.passed
        ):
            return replace(result, decision="bug", reason=f"{reason}, which is more than noise explains.")
        if result.passed and (doubt := self.noise.amnesia()) is not None:
            return replace(result, decision="fail", reason=doubt)
        if result.passed and count > 1:
            return replace(result, reason=f"each is right in most shots. At worst, {reason}.")
        return result

    def by_majority(self, wrong: int, reason: str, level: float, *, may_fail: bool = True) -> Result:
        """Pass if the right shots lead the `wrong` ones."""
        total, gamma = self.counts.total(), self.settings.gamma
        right = total - wrong
        decision: Decision = "inconclusive"
        if leads(right, wrong, total, gamma=gamma, level=level) or (self.settings.is_noiseless and not wrong):
            decision = "pass"
        elif may_fail and trails(right, wrong, total, gamma=gamma, level=level / len(self._parities)):
            decision = "fail"
        needed = Lead(right, wrong, total).needed_margin(gamma)
        return Result(decision, f"{reason}.", (right - wrong) / total, needed_margin=needed)


class DecodingRule(ParityRule):
    """The error is the share of shots in which decoding leaves an observable wrong.

    It stays within `limit`, or without one most shots are right.
    """

    def __init__(
        self,
        runner: Runner,
        compiled: Compiled,
        detectors: Sequence[ShotParity],
        observables: Sequence[ShotParity],
        decoder: Decoder,
        limit: float | None,
    ) -> None:
        super().__init__(runner, compiled, [*detectors, *observables])
        self._num_detectors, self._decoder, self._limit = len(detectors), decoder, limit

    def error(self, level: float) -> DeviceError:
        return self.share_of(self._count_logical_errors(), level)

    def judge(self, runner: Runner, level: float, *, is_last: bool) -> Result:
        if self.settings.is_noiseless or not runner.is_proven:  # Decoding would hide a wrong detector.
            result = self.judge_worst(len(self._parities), runner, level, is_last=is_last)
            if not result.passed:
                return result
        wrong = self._count_logical_errors()
        reason = f"the logical error rate is {wrong / self.counts.total():.3g}"
        if self._limit is None:
            return self.by_majority(wrong, reason, level)
        error = self._blurred(self.share_of(wrong, level))
        decision = against(error, self._limit)
        reason = f"{reason}, {relation(decision)} max_logical_error = {self._limit:g}."
        advice = self._how_to_settle(error, self._limit) if decision == "inconclusive" else None
        return Result(decision, reason, self._limit - error.value, advice=advice)

    def _count_logical_errors(self) -> int:
        if not self.counts:
            return 0
        table, shots = self.wrong_parities()
        detections, flips = table[:, : self._num_detectors], table[:, self._num_detectors :]
        return int(shots @ (self._decoder.predicted(detections) != flips).any(axis=1))
