"""The way from bound circuits to shots, under the rules for real devices."""

import functools
import itertools
import unittest
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from qiskit.quantum_info import SparsePauliOp

from pytest_qomino._core.errors import LimitError, UsageError
from pytest_qomino._core.hardware import Spending
from pytest_qomino._core.limits import MAX_SECONDS, NARROW_WIRES
from pytest_qomino._core.progress import progress
from pytest_qomino._core.scope import Scope
from pytest_qomino._core.settings import MAX_SHOTS, Settings
from pytest_qomino._devices.cones import RoutedCones
from pytest_qomino._devices.device import Device, TooCostly, derived_seed
from pytest_qomino._devices.estimators import EstimatorDevice
from pytest_qomino._devices.experiment import AXES, Compiled, Counts, Request, table_of
from pytest_qomino._devices.providers.estimates import Estimate
from pytest_qomino._devices.providers.jobs import executions
from pytest_qomino._devices.user_devices import QueuedDevice
from pytest_qomino._exact import cones
from pytest_qomino._oracles.runner import Runner
from pytest_qomino.primitives._noiseless import (
    counts_from,
    exact_means,
    noiseless_device,
    statevectors,
    suits_a_statevector,
)
from pytest_qomino.primitives._templates import BoundTemplate

T = TypeVar("T")

_SHOTS_AT_A_TIME = 2**18  # A simulator's memory grows with them.
_CONE_NOTE = (
    "The circuit is too wide to sample whole, so only light cones were simulated, with all their errors."
    " Where an error links a cone to another qubit, that qubit was taken to be 0."
)


class Draw(NamedTuple):
    """Shots of a circuit along the axis "X", "Y" or "Z" of each of some wires.

    Bit i of an outcome is the i-th of those wires. The clbits follow, if the template keeps them. The user's
    own Estimator takes `terms` in place of the axes: Pauli strings on those wires, with their coefficients.
    """

    bound: BoundTemplate
    axes: Mapping[int, str]
    shots: int
    terms: Sequence[tuple[Mapping[int, str], float]] = ()

    @property
    def width(self) -> int:
        """The number of bits in an outcome."""
        template = self.bound.template
        return len(self.axes) + (template.program.frame.num_clbits if template.keeps_clbits else 0)


@dataclass(eq=False)
class Sender:
    """Draws the shots of one call.

    Attributes:
        new_seed: Gives the call's seed. It is asked only if shots are drawn.
        on_rehearsal: Is told when a dry run puts noiseless results in the place of a real device's.
    """

    device: Device
    settings: Settings
    scope: Scope
    new_seed: Callable[[], int]
    on_rehearsal: Callable[[], None]

    def __post_init__(self) -> None:
        self._notes: dict[BoundTemplate, dict[str, None]] = {}

    @property
    def is_noiseless(self) -> bool:
        return self.device is noiseless_device()

    @property
    def takes_observables(self) -> bool:
        """Whether the device is the user's own Estimator, which gives `estimates` and nothing else."""
        return isinstance(self.device, EstimatorDevice)

    def notes(self, circuits: Sequence[BoundTemplate]) -> dict[str, list[str]]:
        """Return what a result's metadata should say of how the shots of these circuits were drawn."""
        notes = dict.fromkeys(note for bound in circuits for note in self._notes.get(bound, ()))
        return {"notes": list(notes)} if notes else {}

    def can_sample_whole(self, bound: BoundTemplate, wires: tuple[int, ...]) -> bool:
        """Tell whether these wires can be measured together in good time."""
        if len(bound.template.wires.union(wires)) <= NARROW_WIRES:
            return True
        if self.is_noiseless and suits_a_statevector(bound, wires):
            return True
        return self._runner.is_quick(self._compiled(bound, wires))

    def counts(self, draws: Sequence[Draw]) -> list[Counts]:
        """Return the counts of each draw."""
        seed = self._admit(draws)
        if self._is_rehearsal:
            return self._rehearsed(lambda sender: sender.counts(draws))
        if self.device.has_queue:
            return self._queued(self.device.submit, draws, seed)
        return self._simulated(draws, seed)

    def tables(self, draws: Sequence[Draw]) -> list[np.ndarray]:
        """Return for each draw a table of its shots, in order, by bit."""
        if self.takes_observables:
            raise UsageError(
                f"The device {self.device.name} is given as an Estimator, which has means and no shots. For a"
                " Sampler or a backend, give a SamplerV2 or the backend itself."
            )
        seed = self._admit(draws)
        if self._is_rehearsal:
            return self._rehearsed(lambda sender: sender.tables(draws))
        if isinstance(self.device, QueuedDevice):
            return self._queued(self.device.submit_in_order, draws, seed)
        random = np.random.default_rng(derived_seed(seed, "order"))  # Simulated shots are alike in any order.
        pairs = zip(self._simulated(draws, seed), draws, strict=True)
        return [table_of(counts, draw.width)[random.permutation(draw.shots)] for counts, draw in pairs]

    def estimates(self, draws: Sequence[Draw]) -> list[Estimate]:
        """Return the mean of the `terms` of each draw."""
        seed = self._admit(draws)
        if self._is_rehearsal:
            return self._rehearsed(lambda _: [_exact_estimate(draw) for draw in draws])
        return self._queued(self.device.submit, draws, seed)

    @functools.cached_property
    def _runner(self) -> Runner:
        """It says, as it does for a check, when light cones take the place of a whole circuit."""
        return Runner(self.device, self.settings, seed=0)

    def _compiled(self, bound: BoundTemplate, wires: tuple[int, ...]) -> Compiled:
        return bound.compiled(self.device, self.settings.optimization_level, wires)

    @property
    def _is_rehearsal(self) -> bool:
        return self.device.is_hardware and self.scope.foresee is not None

    def _admit(self, draws: Sequence[Draw]) -> int:
        """Refuse what may not be sent, tell a dry run what would be, and return the seed."""
        device, scope = self.device, self.scope
        if (shots := max((draw.shots for draw in draws), default=0)) > MAX_SHOTS:
            raise LimitError(
                f"A pub asks for {shots:,} shots of one circuit; the limit is {MAX_SHOTS:,}. Ask for fewer"
                " shots, or for less precision."
            )
        if device.is_hardware:
            scope.require_hardware(device.name)
        if scope.foresee is not None and draws and not self.is_noiseless:
            jobs = device.jobs_for([self._request(draw) for draw in draws])
            spending = Spending(len(jobs), sum(len(job.indices) for job in jobs), executions(jobs))
            scope.foresee(device.name, spending, spending)
        return self.new_seed()

    def _rehearsed(self, work: Callable[["Sender"], T]) -> T:
        """The program needs some results to go on to its further calls, so that the dry run counts those."""
        self.on_rehearsal()
        try:
            return work(replace(self, device=noiseless_device()))
        except LimitError as error:
            raise unittest.SkipTest(
                "a dry run sends no shots, and this circuit is too large to rehearse, so the calls after"
                " it are not counted"
            ) from error

    def _queued(self, submit: Callable[..., list[Any]], draws: Sequence[Draw], seed: int) -> list[Any]:
        """The whole call goes at once, so that the cap refuses all of it or none."""
        if not draws:
            return []
        allowance = self.scope.hardware if self.device.is_hardware else None
        return submit([self._request(draw) for draw in draws], seed, allowance)

    def _simulated(self, draws: Sequence[Draw], seed: int) -> list[Counts]:
        total, done = sum(draw.shots for draw in draws), 0

        def hear(shots: int) -> None:
            nonlocal done
            done += shots
            progress(done, total, f"shots of this call on {self.device.name}")

        counts: list[Counts] = []
        for _, alike in itertools.groupby(draws, key=lambda draw: draw.bound):
            draw_all = self._without_noise if self.is_noiseless else self._on_device
            counts += draw_all(list(alike), derived_seed(seed, len(counts)), hear)
        return counts

    def _without_noise(self, draws: list[Draw], seed: int, hear: Callable[[int], None]) -> list[Counts]:
        """A statevector is quickest for a narrow circuit, and it holds some that the samplers cannot."""
        bound = draws[0].bound
        if bound.template.keeps_clbits:
            return self._on_device(draws, seed, hear)
        first, second = _from_statevectors, self._on_device
        if not suits_a_statevector(bound, set().union(*(draw.axes for draw in draws))):
            first, second = second, first
        try:
            return first(draws, seed, hear)
        except LimitError as error:
            try:
                return second(draws, seed, hear)
            except LimitError:
                raise error from None

    def _on_device(self, draws: list[Draw], seed: int, hear: Callable[[int], None]) -> list[Counts]:
        requests = [self._request(draw) for draw in draws]
        if (seconds := self.device.estimate(requests)) > MAX_SECONDS:
            raise TooCostly(
                requests[0].compiled,
                f"{sum(draw.shots for draw in draws):,} shots of this circuit on {self.device.name} would"
                f" take about {seconds / 60:,.0f} minutes to simulate; the limit is {MAX_SECONDS // 60}",
                "Ask for fewer shots, or for less precision. Or: ",
            )
        counts: list[Counts] = []
        for part in _in_parts(requests):
            counts += self.device.run(part, derived_seed(seed, len(counts)), hear)
        return counts

    def _request(self, draw: Draw) -> Request:
        device, wires = self.device, tuple(draw.axes)
        compiled = self._compiled(draw.bound, wires)
        notes = [compiled.note]
        if not self.can_sample_whole(draw.bound, wires):
            routed = RoutedCones(compiled, device)
            axes = {place: cones.AXES[axis] for place, axis in enumerate(draw.axes.values())}
            cut = routed.cut(routed.seen_by(axes), axes)
            if self._runner.quicker(compiled, cut=cut) is cut:
                compiled = cut
                notes.append(_CONE_NOTE)
        if not self.is_noiseless:
            own = self._notes.setdefault(draw.bound, {})
            own |= dict.fromkeys(filter(None, [*notes, *device.notes(compiled)]))
        if isinstance(device, EstimatorDevice):
            shots = draw.shots if device.takes_shots(compiled) else 0
            return Request(compiled, (), shots, _observable(draw, compiled))
        return Request(compiled, tuple(AXES[axis] for axis in draw.axes.values()), draw.shots)


def _from_statevectors(draws: list[Draw], seed: int, hear: Callable[[int], None]) -> list[Counts]:
    states = statevectors(draws[0].bound, sorted(set().union(*(draw.axes for draw in draws))))
    random = np.random.default_rng(seed)
    counts = [counts_from(states, draw.axes, draw.shots, random) for draw in draws]
    hear(sum(draw.shots for draw in draws))
    return counts


def _in_parts(requests: Sequence[Request]) -> Iterator[Sequence[Request]]:
    size = max(1, _SHOTS_AT_A_TIME // max(request.shots for request in requests))
    for start in range(0, len(requests), size):
        yield requests[start : start + size]


def _observable(draw: Draw, compiled: Compiled) -> SparsePauliOp:
    """Return the terms of `draw` on the device's qubits."""
    qubit_of = dict(zip(draw.axes, compiled.measured, strict=True))
    terms = [
        ("".join(string.values()), [qubit_of[wire] for wire in string], coefficient)
        for string, coefficient in draw.terms
    ]
    return SparsePauliOp.from_sparse_list(terms, compiled.circuit.num_qubits)


def _exact_estimate(draw: Draw) -> Estimate:
    means = exact_means(draw.bound, [string for string, _ in draw.terms])
    return Estimate(float(np.dot(means, [coefficient for _, coefficient in draw.terms])), 0.0)
