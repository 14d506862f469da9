"""The user's own `EstimatorV2`, which returns means where other devices return counts."""

import contextlib
import math
from collections.abc import Sequence
from typing import Any

from qiskit import QuantumCircuit
from qiskit.primitives import BackendEstimatorV2, PubResult, StatevectorEstimator
from qiskit.transpiler import Target

from pytest_qomino._circuits.operations import with_device_names
from pytest_qomino._circuits.wiring import gates_only
from pytest_qomino._core.errors import UsageError
from pytest_qomino._core.hardware import HardwareAllowance
from pytest_qomino._devices.device import Device, Progress, derived_seed, unheard
from pytest_qomino._devices.experiment import Compiled, Request
from pytest_qomino._devices.noise.stated_errors import NoErrors, StatedErrors
from pytest_qomino._devices.providers import jobs, local, mitigation, sampler_options
from pytest_qomino._devices.providers.estimates import Estimate, read_estimate
from pytest_qomino._devices.providers.rules import provider_of
from pytest_qomino._devices.providers.waiting import result_of

_AER = ("qiskit_aer.primitives:EstimatorV2",)


def is_local_estimator(estimator: Any, backend: Any) -> bool:
    """Tell whether `estimator`, which holds `backend` or None, is known to simulate on this machine."""
    known = (BackendEstimatorV2, *local.loaded(_AER + mitigation.RUNTIME_ESTIMATOR))
    return local.runs_as(estimator, StatevectorEstimator) or (
        local.runs_as(estimator, *known) and local.is_local_backend(backend)
    )


class EstimatorDevice(Device):
    """Answers each request, which must have an `observable`, with an `Estimate`."""

    has_queue = True

    def __init__(
        self, name: str, target: Target, errors: StatedErrors | None, estimator: Any, *, is_hardware: bool
    ) -> None:
        backend = sampler_options.backend_of(estimator)
        super().__init__(name, target, errors, provider_of(backend, is_hardware=is_hardware))
        self.is_hardware, self._estimator, self._target = is_hardware, estimator, target
        self._is_statevector = isinstance(estimator, StatevectorEstimator)
        self._is_aer = not is_hardware and local.is_a(estimator, _AER)
        self.reads_out = not self._is_aer

    def takes_shots(self, compiled: Compiled) -> bool:
        """False where a simulator works the mean out. It then runs at its own precision.

        Aer averages over random runs if the circuit measures or resets, and may do so under noise.
        """
        if not self._is_aer:
            return self.is_hardware or not self._is_statevector
        backend = sampler_options.backend_of(self._estimator)
        assert backend is not None
        method = {**backend.options, **sampler_options.run_options_of(self._estimator)}.get("method")
        is_worked_out = isinstance(self.errors, NoErrors) or method == "density_matrix"
        return not is_worked_out or gates_only(compiled.circuit) is None

    def shots_taken(self, shots: int) -> int:
        return mitigation.shots_taken(self._estimator, shots) if shots else 0

    def jobs_for(self, requests: Sequence[Request], room: float = math.inf) -> list[jobs.Job]:
        """An Estimator takes one precision for all pubs of a job."""
        if any(request.observable is None for request in requests):
            raise UsageError(
                f"{type(self._estimator).__name__} gives means and no counts, so it can judge only an"
                " Expectation. For this check pass a SamplerV2, or the backend itself."
            )
        return [self._job_for([requests[index] for index in part]) for part in _by_shots(requests)]

    def _job_for(self, requests: Sequence[Request]) -> jobs.Job:
        shots, count = requests[0].shots, len(requests)
        if sampler_options.option_of(self._estimator, "abelian_grouping") is False:
            count = sum(len(request.observable) for request in requests)  # A circuit for each term.
        executed = mitigation.executions(self._estimator, shots, count) if self.is_hardware else shots * count
        return jobs.Job(tuple(range(count)), shots, math.ceil(executed / count))

    def submit(
        self,
        requests: Sequence[Request],
        seed: int,
        allowance: HardwareAllowance | None,
        progress: Progress = unheard,
    ) -> list[Any]:
        local.require_noise(sampler_options.backend_of(self._estimator))
        packed = self.jobs_for(requests)
        pubs = [(self._circuit(request.compiled), request.observable) for request in requests]
        if allowance is not None:
            allowance.spend(jobs.executions(packed), self.name)
        estimates = {}
        for number, (job, part) in enumerate(zip(packed, _by_shots(requests), strict=True)):
            own_seed = derived_seed(seed, "job", number) if number else seed
            results = self._results(job, [pubs[index] for index in part], own_seed, allowance)
            progress(job.shots * len(part))
            for index, result in zip(part, results, strict=True):
                estimates[index] = _trusted(result, requests[index], self.shots_taken(job.shots))
        return [estimates[index] for index in range(len(requests))]

    def _results(self, job: jobs.Job, pubs: list[Any], seed: int, allowance: HardwareAllowance | None) -> Any:
        if self.is_hardware or local.is_a(self._estimator, mitigation.RUNTIME_ESTIMATOR):
            results = self._job(pubs, job.shots, seed)
        else:  # A seeded simulator gives all pubs of a job the same random numbers.
            results = [self._job([pub], job.shots, derived_seed(seed, i))[0] for i, pub in enumerate(pubs)]
        if allowance is not None:
            told = (result.metadata.get("shots") for result in results)
            allowance.spend_surplus(
                sum(n for n in told if isinstance(n, int)) - jobs.executions([job]), self.name
            )
        return results

    def _job(self, pubs: list[Any], shots: int, seed: int) -> Any:
        estimator = self._estimator
        # A hair over, so that rounding 1 / precision**2 up gives these shots and no more.
        precision = (shots - 1e-6) ** -0.5 if shots and not self._is_aer else None
        with contextlib.ExitStack() as stack:
            if self._is_aer:
                options = {"seed_simulator": seed} | ({"shots": shots} if shots else {})
                stack.enter_context(sampler_options.running_with(estimator, options))
            elif sampler_options.is_seeded(estimator) or not self.is_hardware:
                stack.enter_context(sampler_options.reseeded(estimator, seed))
            results: Any = result_of(
                lambda: estimator.run(pubs, precision=precision), self.name, is_local=not self.is_hardware
            )
        if len(results) != len(pubs):
            raise UsageError(f"{self.name} returned {len(results)} results for {len(pubs)} pubs. Check it.")
        return results

    def _circuit(self, compiled: Compiled) -> QuantumCircuit:
        if not self._is_statevector:
            circuit = self.compiler.for_estimator(compiled, is_for_hardware=self.is_hardware)
            return with_device_names(circuit, self._target) if self.is_hardware else circuit
        if (gates := gates_only(compiled.circuit)) is None:
            raise UsageError(
                "StatevectorEstimator follows one random branch of a reset, and cannot measure in"
                " mid-circuit. Check this circuit without a backend, or with Aer's EstimatorV2."
            )
        return gates


def _by_shots(requests: Sequence[Request]) -> list[list[int]]:
    """Return the indices of the requests of each size."""
    parts: dict[int, list[int]] = {}
    for index, request in enumerate(requests):
        parts.setdefault(request.shots, []).append(index)
    return list(parts.values())


def _trusted(result: PubResult, request: Request, shots: int) -> Estimate:
    """Return the mean in `result`, with the largest standard error that its source leaves room for."""
    estimate = read_estimate(result)
    return Estimate(estimate.mean, estimate.largest_error(request.observable.coeffs.real.tolist(), shots))
