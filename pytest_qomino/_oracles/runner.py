"""Where plans meet a device.

A *plan* is a generator: it yields requests, is sent their counts, and returns a `Result`. Plans know
nothing of jobs, so the runner can put the requests of several plans into one.
"""

from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from pytest_qomino._core.scope import HardwareAllowance
from pytest_qomino._core.settings import Settings
from pytest_qomino._devices.device import Device, derived_seed
from pytest_qomino._devices.experiment import Z_BASIS, Basis, Compiled, Counts, Experiment, Request, flipped
from pytest_qomino._oracles.noise import NOISELESS, Noise
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.statistics import retry_batches, spent_levels

QUEUED_FIRST_LOOK = 1024
_SHOTS_TO_GIVE_UP = 512
_NO_CHANCE = 1e-30  # About seventy errors in each shot.

T = TypeVar("T")
Plan = Generator[list[Request], list[Counts], T]


class TooNoisy(Exception):
    """A circuit that is proven right is so deep that shots would only waste time or money."""

    def __init__(self, compiled: Compiled) -> None:
        reason = "the stated errors leave nothing of it, so no shots were spent."
        self.result = Result("fail", reason, compiled=compiled)


class Measurement(NamedTuple):
    """Shots of a compiled circuit along given axes; by default, Z. `focus` marks a bit that matters most."""

    compiled: Compiled
    shots: int
    bases: tuple[Basis, ...] | None = None
    focus: int | None = None
    masks: int = 4


@dataclass(eq=False)
class Runner:
    """The device, the settings and the random numbers of one check.

    Attributes:
        is_proven: The exact check has passed, so that only the device is in question.
        gives_up: Raise `TooNoisy` rather than run a circuit that errors must destroy.
        shots: Those used so far.
    """

    device: Device
    settings: Settings
    seed: int
    is_proven: bool = False
    gives_up: bool = False
    hardware: HardwareAllowance | None = None
    shots: int = 0
    _jobs: int = 0

    def __post_init__(self) -> None:
        self.random = np.random.default_rng(derived_seed(self.seed, "plans"))

    @property
    def budget(self) -> int:
        """The shots that one circuit may take in all."""
        return self.settings.shots + self.settings.retry_budget

    def schedule(self, at_least: int = 1) -> list[tuple[int, float]]:
        """Return the shots and the error level of each look. A queue gets few, large looks."""
        if self.settings.is_noiseless:  # A test of fit can only gain by more shots.
            return [(self.budget, self.settings.delta)]
        has_queue = self.device.has_queue
        first = min(self.budget, max(self.settings.shots, at_least, QUEUED_FIRST_LOOK if has_queue else 1))
        batches = retry_batches(first, self.budget - first, growth=8 if has_queue else 2)
        return list(zip(batches, spent_levels(self.settings.delta, len(batches)), strict=True))

    def is_hopeless(self, compiled: Compiled, shots: int, margin: float) -> bool:
        """Tell whether a rival leads, and the stated errors predict no clean shot in the whole budget."""
        is_behind = margin < 0 and shots >= _SHOTS_TO_GIVE_UP
        return (
            is_behind and compiled.forecast is not None and compiled.forecast.error_free * self.budget < 0.1
        )

    def noise(self, compiled: Compiled) -> Noise:
        """Return what is known of the noise in the shots of `compiled`."""
        if self.settings.is_noiseless:
            return NOISELESS
        return Noise.of(compiled.forecast, is_proven=self.is_proven, is_hardware=self.device.is_hardware)

    def compile(self, experiment: Experiment) -> Compiled:
        """Compile for the device."""
        compiled = self.device.compiler.compile(experiment, self.settings.optimization_level)
        if self.gives_up and compiled.forecast is not None and compiled.forecast.error_free < _NO_CHANCE:
            raise TooNoisy(compiled)
        return compiled

    def carry_out(self, plans: Sequence[Plan[T]]) -> list[T]:
        """Run plans side by side, with one job for each round of requests."""
        results: dict[int, T] = {}
        replies: dict[int, Any] = dict.fromkeys(range(len(plans)))
        while replies:
            asked = {}
            for index, reply in replies.items():
                try:
                    asked[index] = plans[index].send(reply)
                except StopIteration as stop:
                    results[index] = stop.value
            counts = iter(self._job([request for requests in asked.values() for request in requests]))
            replies = {index: [next(counts) for _ in requests] for index, requests in asked.items()}
        return [results[index] for index in range(len(plans))]

    def twirled(self, measurements: Sequence[Measurement]) -> Plan[list[Counts]]:
        """Measure under random X masks, in complementary pairs, so that biased readout favours no outcome."""
        requests, origins = [], []
        for index, (compiled, shots, bases, focus, count) in enumerate(measurements):
            width = len(compiled.measured)
            bases = bases or (Z_BASIS,) * width
            mask, other = (int.from_bytes(self.random.bytes(width // 8 + 1)) % 2**width for _ in range(2))
            other = mask ^ (other if focus is None else 1 << focus)
            masks = [mask, mask ^ 2**width - 1, other, other ^ 2**width - 1][: min(count, 2**width, shots)]
            for position, mask in enumerate(masks):
                masked = tuple(
                    flipped(basis) if mask >> place & 1 else basis for place, basis in enumerate(bases)
                )
                requests.append(Request(compiled, masked, (shots + position) // len(masks)))
                origins.append((index, mask))
        merged: list[Counts] = [Counter() for _ in measurements]
        for (index, mask), counts in zip(origins, (yield requests), strict=True):
            merged[index].update({outcome ^ mask: count for outcome, count in counts.items()})
        return merged

    def _job(self, requests: list[Request]) -> list[Counts]:
        if not requests:
            return []
        shots = sum(request.shots for request in requests)
        self.shots += shots
        self._jobs += 1
        return self.device.submit(requests, derived_seed(self.seed, self._jobs), self.hardware)
