"""`Estimator`."""

import math
import numbers
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Unpack, cast

import numpy as np
from qiskit.primitives import BaseEstimatorV2, DataBin, EstimatorPubLike, PrimitiveResult, PubResult
from qiskit.primitives.containers.estimator_pub import EstimatorPub

from pytest_qomino._core.arguments import DeviceArguments
from pytest_qomino._core.errors import UsageError, shown
from pytest_qomino._core.progress import progress
from pytest_qomino._core.settings import MAX_SHOTS
from pytest_qomino.primitives._calls import Call
from pytest_qomino.primitives._connection import Connection, Seed
from pytest_qomino.primitives._jobs import FinishedJob
from pytest_qomino.primitives._layouts import laid_out_if_it_fits
from pytest_qomino.primitives._noiseless import exact_means
from pytest_qomino.primitives._observables import StringGroup, Sums, part_from
from pytest_qomino.primitives._sending import Draw, Sender
from pytest_qomino.primitives._templates import BoundTemplate, bound_circuits, values_of

_PRECISION_ON_A_DEVICE = 1 / 64  # 4,096 shots, as in Qiskit's BackendEstimatorV2 and in IBM's Estimator.


class Estimator(BaseEstimatorV2):
    """A `BaseEstimatorV2` on any device that a check takes.

    A precision p takes 1 / p**2 shots for each choice of axes, as in Qiskit's `BackendEstimatorV2`. `stds` is
    the standard error that those shots show, covariances included. No error is mitigated.

    Args:
        backend: "ideal", a fake device's name, a `BackendV2`, a `SamplerV2`, an `EstimatorV2` or an Aer
            `NoiseModel`. By default it is the device of the test that makes the call, and "ideal" outside
            pytest.
        seed: Calls differ from each other, and the same calls repeat under the same seed. By default it is
            the test's seed. Outside pytest there is then none.
        default_precision: The precision of a pub for which neither it nor `run` names any. By default means
            are exact without noise, and have the precision 1 / 64 on a device.
        **settings: The settings of a check that describe its device: `noise`, `readout` and
            `optimization_level`.

    Examples:
        >>> from qiskit import QuantumCircuit
        >>> from pytest_qomino.primitives import Estimator
        >>> bell = QuantumCircuit(2)
        >>> _ = bell.h(0), bell.cx(0, 1)
        >>> Estimator().run([(bell, ["ZZ", "YY"])]).result()[0].data.evs.round(9)
        array([ 1., -1.])
        >>> data = Estimator("fake_manila", seed=1).run([(bell, "ZZ")]).result()[0].data
        >>> bool(0.8 < data.evs < 0.95), bool(data.stds < 0.01)
        (True, True)
    """

    __module__ = "pytest_qomino.primitives"

    def __init__(
        self,
        backend: object = None,
        *,
        seed: Seed | None = None,
        default_precision: float | None = None,
        **settings: Unpack[DeviceArguments],
    ) -> None:
        is_number = isinstance(default_precision, numbers.Real) and 0 <= float(default_precision) < math.inf
        if default_precision is not None and not is_number:
            raise UsageError(
                f"default_precision={shown(default_precision)} is not allowed. Give a finite number from 0."
            )
        self._default_precision = default_precision
        self._seed = seed
        self._connection = Connection("Estimator", {"backend": backend, "seed": seed, **settings})

    @property
    def default_precision(self) -> float:
        """The precision of a pub for which neither it nor `run` names any."""
        with self._connection.sender() as sender:
            return self._default_on(sender)

    @property
    def seed(self) -> Seed | None:
        """The seed that was given."""
        return self._seed

    @property
    def calls(self) -> list[Call]:
        """Each pub that has been run. The fixture lists those of the current test and of its fixtures."""
        return self._connection.calls

    def run(
        self, pubs: Iterable[EstimatorPubLike], *, precision: float | None = None
    ) -> FinishedJob[PrimitiveResult[PubResult]]:
        """Estimate each pub, and return a job that is done."""
        with self._connection.sender() as sender:
            precision = self._default_on(sender) if precision is None else precision
            works = [_PubWork(EstimatorPub.coerce(pub, precision), sender) for pub in pubs]
            points = [point for work in works if work.shots for point in work.points]
            if points:
                _sample(points, sender)
            exact = [point for work in works if not work.shots for point in work.points]
            for done, point in enumerate(exact):
                progress(done, len(exact), "sets of values")
                point.work_out()
        self._connection.record([work.call() for work in works])
        return FinishedJob(PrimitiveResult([work.result(sender) for work in works], metadata={"version": 2}))

    def _default_on(self, sender: Sender) -> float:
        if self._default_precision is not None:
            return self._default_precision
        return 0.0 if sender.is_noiseless else _PRECISION_ON_A_DEVICE


@dataclass(eq=False)
class _Point:
    """One set of values, and the observables that go with it. `places` has the result's index of each."""

    bound: BoundTemplate
    sums: Sums
    places: list[int]
    shots: int
    total_shots: int = 0
    means: np.ndarray = field(init=False)
    variances: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        self.means, self.variances = self.sums.constants.copy(), np.zeros(len(self.places))

    def work_out(self) -> None:
        if self.sums.strings:
            self.means = self.sums.totals(exact_means(self.bound, self.sums.strings))

    def groups(self, sender: Sender) -> list[StringGroup]:
        if not self.sums.strings or sender.can_sample_whole(self.bound, self.sums.wires):
            return self.sums.groups
        return self.sums.lone_groups


class _PubWork:
    """A pub, as its points."""

    def __init__(self, pub: EstimatorPub, sender: Sender) -> None:
        self._pub = pub
        self._circuit = pub.circuit.copy()
        self._values = values_of(pub.circuit, pub.parameter_values)
        self.shots = _shots_for(cast(float, pub.precision), sender)
        circuit = laid_out_if_it_fits(self._circuit, sender.device.compiler.target)
        self.points = list(self._points(bound_circuits(circuit, self._values, is_sampled=False)))

    def _points(self, circuits: Sequence[BoundTemplate]) -> Iterator[_Point]:
        pub = self._pub
        observables = pub.observables.sparse_observables_array().ravel()
        which_values = np.arange(len(circuits)).reshape(pub.parameter_values.shape)
        which_observable = np.arange(len(observables)).reshape(pub.observables.shape)
        wanted: dict[int, dict[int, int]] = defaultdict(dict)  # For a set of values, each place's observable.
        for place, (values, observable) in enumerate(np.broadcast(which_values, which_observable)):
            wanted[values][place] = observable
        known: dict[tuple[int, ...], Sums] = {}
        for values, own in wanted.items():
            indices = tuple(own.values())
            if indices not in known:
                known[indices] = Sums([observables[index] for index in indices])
            yield _Point(circuits[values], known[indices], list(own), self.shots)

    def call(self) -> Call:
        return Call(
            circuit=self._circuit,
            values=self._values,
            observables=self._pub.observables,
            shots=self.shots,
            total_shots=sum(point.total_shots for point in self.points),
        )

    def result(self, sender: Sender) -> PubResult:
        pub = self._pub
        means, variances = np.zeros(pub.size), np.zeros(pub.size)
        for point in self.points:
            means[point.places], variances[point.places] = point.means, point.variances
        data = DataBin(
            evs=means.reshape(pub.shape), stds=np.sqrt(variances).reshape(pub.shape), shape=pub.shape
        )
        metadata: dict[str, object] = {
            "target_precision": pub.precision,
            "circuit_metadata": pub.circuit.metadata,
        }
        if self.shots:
            metadata |= {"shots": self.shots, **sender.notes([point.bound for point in self.points])}
        return PubResult(data, metadata)


def _shots_for(precision: float, sender: Sender) -> int:
    """Return the shots of each choice of axes, or 0 for an exact mean."""
    if precision == 0 and sender.is_noiseless:
        return 0
    if not MAX_SHOTS**-0.5 <= precision < math.inf:
        exact = ", or 0 for the exact mean" if sender.is_noiseless else ""
        raise UsageError(
            f"precision={shown(precision)} cannot be met by up to {MAX_SHOTS:,} shots on"
            f" {sender.device.name}. Give a finite number from {MAX_SHOTS**-0.5:.2g}{exact}, or leave it out."
        )
    return max(1, math.ceil(round(1 / precision**2, 6)))  # So that 1 / sqrt(n) takes n shots, not one more.


def _sample(points: Sequence[_Point], sender: Sender) -> None:
    """Give each point its means, from one job for them all."""
    groups = [(point, group) for point in points for group in point.groups(sender)]
    if sender.takes_observables:
        return _estimate(groups, sender)
    draws = [Draw(point.bound, group.axes, point.shots) for point, group in groups]
    for (point, group), counts in zip(groups, sender.counts(draws), strict=True):
        part = part_from(counts, group, point.sums)
        point.means[part.observables] += part.means
        point.variances[part.observables] += part.variances
        point.total_shots += point.shots


def _estimate(groups: Sequence[tuple[_Point, StringGroup]], sender: Sender) -> None:
    """The user's own Estimator gets one choice of axes in each pub, so that the cap knows what it spends."""
    draws, owners = [], []
    for point, group in groups:
        strings = [point.sums.strings[index] for index in group.strings]
        for observable, coefficients in zip(*point.sums.share_of(group), strict=True):
            terms = [(string, c) for string, c in zip(strings, coefficients.tolist(), strict=True) if c]
            if terms:
                draws.append(Draw(point.bound, group.axes, point.shots, terms))
                owners.append((point, observable))
    for (point, observable), estimate in zip(owners, sender.estimates(draws), strict=True):
        point.means[observable] += estimate.mean
        point.variances[observable] += estimate.standard_error**2
        point.total_shots += point.shots
