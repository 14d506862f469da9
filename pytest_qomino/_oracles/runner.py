"""Where plans meet a device.

A *plan* is a generator: it yields requests, is sent their counts, and returns a `Result`. Plans know
nothing of jobs, so the runner can put the requests of several plans into one.
"""

import math
from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from pytest_qomino._core.hardware import HardwareAllowance
from pytest_qomino._core.limits import MAX_SECONDS
from pytest_qomino._core.progress import progress
from pytest_qomino._core.settings import Settings
from pytest_qomino._devices.cones import RoutedCones
from pytest_qomino._devices.device import Device, TooCostly, derived_seed
from pytest_qomino._devices.experiment import Z_BASIS, Basis, Compiled, Counts, Experiment, Request, flipped
from pytest_qomino._devices.forecast import Forecast
from pytest_qomino._exact.cones import ANY, AXES
from pytest_qomino._oracles.claims import Claim
from pytest_qomino._oracles.folding import Folder
from pytest_qomino._oracles.noise import NOISELESS, Noise
from pytest_qomino._oracles.result import Result
from pytest_qomino._oracles.statistics import retry_batches, spent_levels

QUEUED_FIRST_LOOK = 1024
_SHOTS_TO_GIVE_UP = 512
_QUICK_SECONDS = 5.0  # For a thousand shots. Past this only light cones are simulated.
CLEAN_SHOTS = 16  # About so many shots without an error settle a check.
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
    num_masks: int = 4
    twirls_gates: bool = False


@dataclass(eq=False)
class Runner:
    """The device, the settings and the random numbers of one check.

    Attributes:
        is_proven: The exact check has passed, so that only the device is in question.
        gives_up: Raise `TooNoisy` rather than run a circuit that errors must destroy.
        patience: Raise `TooCostly` rather than simulate one circuit for more seconds, by an estimate.
        may_probe: Probes may ask for looks that are in no schedule.
        control_requests: How many a look of a control takes. If any, half of the budget is kept for it.
        shots: Those used so far.
        notes: What the verdict should say of how they were drawn.
        last: The last experiment that was compiled, and the whole result.
    """

    device: Device
    settings: Settings
    seed: int
    _: KW_ONLY
    is_proven: bool = False
    gives_up: bool = False
    patience: float = math.inf
    hardware: HardwareAllowance | None = None
    may_probe: bool = False
    control_requests: int = 0
    shots: int = 0
    notes: dict[str, None] = field(default_factory=dict)
    last: tuple[Experiment, Compiled] | None = None
    _forecasts: list[Forecast | None] = field(default_factory=list)
    _jobs: int = 0
    _affordable: float = math.inf

    def __post_init__(self) -> None:
        self.random = np.random.default_rng(derived_seed(self.seed, "plans"))

    @property
    def budget(self) -> int:
        """The shots that one circuit may take before its control."""
        return -(-self.whole_budget // 2) if self.control_requests else self.whole_budget

    @property
    def whole_budget(self) -> int:
        """The shots that one circuit may take in all."""
        shots = self.settings.shots
        return int(max(shots, min(shots + self.settings.retry_budget, self._affordable)))

    @property
    def needs_controls(self) -> bool:
        """Whether counts alone decide, on a device whose errors are unknown or only a guide."""
        is_known = self.device.is_trusted and self.device.errors is not None
        return not (self.is_proven or self.settings.is_noiseless or is_known)

    def for_control(self, claim: Claim, used: int) -> tuple[Claim, int]:
        """Return what the control of a circuit that has `used` so many shots judges, and the shots left."""
        return claim, self.whole_budget - used

    @property
    def is_noiseless(self) -> bool:
        """Whether the user says that the shots have no noise, or a simulator has none for these circuits."""
        if self.settings.is_noiseless:
            return True
        return self.device.is_trusted and all(
            forecast is not None and forecast.min_error_free == 1 and not forecast.tilt
            for forecast in self._forecasts
        )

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
        forecast = compiled.forecast
        return is_behind and forecast is not None and forecast.error_free * self.budget < 0.1

    def noise(self, compiled: Compiled, sampled: Compiled | None = None) -> Noise:
        """Return what is known of the noise in `compiled`, whose shots are its own or those of `sampled`."""
        if self.settings.is_noiseless:
            return NOISELESS
        noise = Noise.of(compiled.forecast, is_proven=self.is_proven, is_trusted=self.device.is_trusted)
        unsure = compiled.unsure
        if compiled.forecast is not None and self.device.is_twirled(sampled or compiled):
            unsure = min(1.0, unsure + compiled.forecast.lopsidedness)
        return replace(noise, unsure=unsure) if unsure else noise

    def compile(self, experiment: Experiment, *, is_along_z: bool = False) -> Compiled:
        """Compile for the device. `is_along_z` says that no other basis will be measured."""
        compiled = self.compile_whole(experiment)
        if len(experiment.measured) < experiment.circuit.num_qubits:
            cones = RoutedCones(compiled, self.device)
            axes = dict.fromkeys(range(len(compiled.measured)), AXES["Z"] if is_along_z else ANY)
            compiled = cones.seen_by(axes)
            if not self.is_quick(compiled):
                compiled = self.quicker(compiled, cut=cones.cut(compiled, axes))
        self.admit([compiled])
        return compiled

    def quicker(self, whole: Compiled, *, cut: Compiled) -> Compiled:
        """Return a circuit's light cone if it takes under half the time, since only the whole is exact."""
        return cut if 2 * self._seconds([cut], 1000) < self._seconds([whole], 1000) else whole

    def compile_whole(self, experiment: Experiment) -> Compiled:
        """Compile, with no regard to light cones. The caller must `admit` what it will run."""
        compiled = self.device.compiler.compile(experiment, self.settings.optimization_level)
        self.last = experiment, compiled
        self._forecasts.append(compiled.forecast)
        return compiled

    def is_quick(self, compiled: Compiled) -> bool:
        """Tell whether the whole of `compiled` can be sampled in good time."""
        return self._seconds([compiled], 1000) <= _QUICK_SECONDS

    def is_lost(self, compiled: Compiled) -> bool:
        """Tell whether errors must destroy `compiled`, and that is a reason not to run it."""
        return self.gives_up and compiled.forecast is not None and compiled.forecast.error_free < _NO_CHANCE

    def admit(self, circuits: Sequence[Compiled], seen: Sequence[Compiled] = ()) -> None:
        """Make ready to share the budget among `circuits`, and lower it to what can be simulated.

        If only some light cones of them are `seen`, the errors in those decide whether to give up.
        """
        if all(map(self.is_lost, seen or circuits)):
            raise TooNoisy((seen or circuits)[0])
        if self.patience < math.inf:
            for compiled in circuits:
                self._refuse_slow(compiled)
        if MAX_SECONDS < (seconds := self._seconds(circuits, self.whole_budget)) < math.inf:
            self._affordable = self.whole_budget * MAX_SECONDS / seconds
            self.notes[f"More than {self.whole_budget:,} shots would take too long to simulate."] = None

    def _refuse_slow(self, compiled: Compiled) -> None:
        clean = 1.0 if compiled.forecast is None else max(compiled.forecast.error_free, _NO_CHANCE)
        shots = max(self.settings.shots, min(self.budget, math.ceil(CLEAN_SHOTS / clean)))
        if self.patience < (seconds := self._seconds([compiled], shots)) < math.inf:
            raise TooCostly(
                compiled,
                f"The {shots:,} shots that each input needs would take {seconds:,.0f} seconds or more to"
                f" simulate, and the limit is {self.patience:g}",
            )

    def can_run(self, measurement: Measurement) -> bool:
        """Tell whether these shots can be simulated. A wide Clifford circuit can be, but not in any basis."""
        return self._seconds([measurement.compiled], measurement.shots, measurement.bases) <= MAX_SECONDS

    def _seconds(
        self, circuits: Sequence[Compiled], shots: int, bases: tuple[Basis, ...] | None = None
    ) -> float:
        each = max(1, shots // len(circuits))
        try:
            requests = [Request(one, bases or (Z_BASIS,) * len(one.measured), each) for one in circuits]
            return self.device.estimate(requests)
        except TooCostly:
            return math.inf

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

    def with_twirled_gates(self, compiled: Compiled) -> Compiled:
        """Return a circuit that does the same, but whose coherent errors point in new directions."""
        return Folder(compiled, self.device, self.random).once()

    def twirled(self, measurements: Sequence[Measurement]) -> Plan[list[Counts]]:
        """Measure under random X masks, in complementary pairs, so that biased readout favours no outcome."""
        requests, origins = [], []
        for index, measurement in enumerate(measurements):
            compiled = measurement.compiled
            shots = measurement.shots
            width = len(measurement.compiled.measured)
            bases = measurement.bases or (Z_BASIS,) * width
            masks = self._masks(width, measurement.focus)[: min(measurement.num_masks, 2**width, shots)]
            for position, mask in enumerate(masks):
                masked = [flipped(basis) if mask >> place & 1 else basis for place, basis in enumerate(bases)]
                sent = self.with_twirled_gates(compiled) if measurement.twirls_gates else compiled
                requests.append(Request(sent, tuple(masked), (shots + position) // len(masks)))
                origins.append((index, mask))
        merged: list[Counts] = [Counter() for _ in measurements]
        for (index, mask), counts in zip(origins, (yield requests), strict=True):
            merged[index].update({outcome ^ mask: count for outcome, count in counts.items()})
        return merged

    def _masks(self, width: int, focus: int | None) -> list[int]:
        """Return two random masks, each followed by its opposite. With a `focus` they differ in that bit."""
        first, difference = (int.from_bytes(self.random.bytes(width // 8 + 1)) % 2**width for _ in range(2))
        second, ones = first ^ (difference if focus is None else 1 << focus), 2**width - 1
        return [first, first ^ ones, second, second ^ ones]

    def _job(self, requests: list[Request]) -> list[Counts]:
        if not requests:
            return []
        total, done = sum(request.shots for request in requests), 0

        def hear(shots: int) -> None:
            nonlocal done
            done += shots
            progress(done, total, f"shots of this look on {self.device.name}")

        self._jobs += 1
        counts = self.device.submit(requests, derived_seed(self.seed, self._jobs), self.hardware, hear)
        self.shots += sum(self.device.shots_taken(request.shots) for request in requests)
        for compiled in {request.compiled: None for request in requests}:
            self.notes |= dict.fromkeys(filter(None, [compiled.note, *self.device.notes(compiled)]))
        return counts
