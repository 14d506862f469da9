"""Work out what a check would spend on hardware, and send nothing."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pytest_qomino._core.hardware import Spending
from pytest_qomino._devices.experiment import Request
from pytest_qomino._devices.providers.jobs import MAX_CIRCUITS, MAX_JOBS, TOLERATED_WASTE, Job, executions
from pytest_qomino._oracles.control import NUM_LOOKS
from pytest_qomino._oracles.result import DeviceError, Result
from pytest_qomino._oracles.runner import Plan, Runner
from pytest_qomino._oracles.statistics import retry_batches

T = TypeVar("T")

_MOST_REQUESTS = 8  # Of one plan in one look: two probes under four masks each.
_MOST_ROUNDING = 2  # Looks of unlike size that share a job are rounded up.


@dataclass(eq=False)
class DryRunner(Runner):
    """Takes each plan to its first request, and answers with a pass so that the check goes on to the next."""

    least: Spending = field(default_factory=Spending)
    most: Spending = field(default_factory=Spending)
    _is_selecting: bool = False

    @classmethod
    def in_place_of(cls, runner: Runner) -> "DryRunner":
        """Give the device of `runner` a queue, as the real one that a fake stands for has."""
        real = copy.copy(runner.device)
        real.has_queue = real.is_hardware = True
        real.estimate = lambda requests: 0.0  # type: ignore[method-assign]
        return cls(real, runner.settings, runner.seed, is_proven=runner.is_proven, gives_up=runner.gives_up)

    def carry_out(self, plans: Sequence[Plan[T]]) -> list[Any]:
        asked = [next(plan) for plan in plans]
        first = self.device.jobs_for([request for requests in asked for request in requests])
        self.least = self.least if self.least.jobs else _spending(first)
        self.most += _spending(first) + self._later(asked)
        unseen = DeviceError(0.0, 0.0, 1.0)
        return [Result("pass", "", 0.0, compiled=requests[0].compiled, error=unseen) for requests in asked]

    def selecting(self, first: Plan[Result], judge: Callable[[Runner], Result] | None, tries: int) -> Result:
        """Count a post-selection, in which each look of `judge` may take several `tries` to keep enough."""
        self.may_probe = False
        (result,), before = self.carry_out([first]), self.most
        if judge is not None:
            self._is_selecting, self.most = True, Spending()
            judge(self)
            inner, self._is_selecting = self.most, False
            self.most = before + Spending(tries * inner.jobs, tries * inner.circuits, inner.shots)
        return result

    def _later(self, asked: list[list[Request]]) -> Spending:
        """Return the most that the looks after the first can take."""
        requests = [request for own in asked for request in own]
        sizes, shots = {request.shots for request in requests}, sum(request.shots for request in asked[0])
        growth = 2 if self.settings.oracle == "paper" else 8
        later = retry_batches(shots, max(0, self.budget - shots), growth)[1:]
        in_step = len(asked) == 1 or len(later) <= 1 or self.settings.max_device_error is None
        is_even = in_step and max(sizes) - min(sizes) <= 1 and not self._is_selecting
        if is_even and not self.may_probe and not self.control_requests:
            # Each later look is the first one, with more shots.
            looks = ([one._replace(shots=-(-size // len(asked[0]))) for one in requests] for size in later)
            return sum((_spending(self.device.jobs_for(look)) for look in looks), Spending())
        if not later and not self.control_requests:
            return Spending()
        # Probes take two screens, two confirmations whose looks double from 2,048 shots, and two last looks.
        num_looks = len(later)
        if self.may_probe:
            num_looks += 2 + 2 * math.ceil(math.log2(1 + self.budget / 2048)) + 2
        if self.settings.max_device_error is not None:
            num_looks += 1
        if self.control_requests:
            num_looks += NUM_LOOKS
        is_alone = len(asked) == 1
        rounding = TOLERATED_WASTE if is_alone and len(sizes) <= MAX_JOBS else _MOST_ROUNDING
        left = math.ceil(rounding * len(asked) * (self.whole_budget - shots))
        most_requests = max(max(_MOST_REQUESTS, self.control_requests) * len(asked), len(requests))
        circuits = max(MAX_CIRCUITS, most_requests)
        # Twirling may round each circuit up to a fixed size. A request that needs more is then repeated.
        unit = self.device.jobs_for([requests[0]._replace(shots=1)])[0].executed
        circuits += math.ceil(left / unit) if unit > 1 else 0
        jobs = len(self.device.jobs_for([requests[0]._replace(shots=1)] * circuits))
        jobs += 0 if is_even and is_alone else MAX_JOBS - 1
        padding = num_looks * most_requests * unit
        return Spending(num_looks * jobs, num_looks * circuits, left + padding)


def _spending(jobs: Sequence[Job]) -> Spending:
    return Spending(len(jobs), sum(len(job.indices) for job in jobs), executions(jobs))
