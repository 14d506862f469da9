"""Jobs that are done when they are returned. With no thread, the order of calls alone decides their seeds."""

import uuid
from typing import Generic, TypeVar

from qiskit.primitives import BasePrimitiveJob
from qiskit.providers import BackendV2, JobError, JobStatus, JobV1
from qiskit.result import Result

R = TypeVar("R")


class FinishedJob(BasePrimitiveJob, Generic[R]):  # type: ignore[type-arg]
    """The job of a Sampler or an Estimator."""

    def __init__(self, result: R) -> None:
        super().__init__(str(uuid.uuid4()))
        self._result = result

    def result(self) -> R:
        return self._result

    def status(self) -> JobStatus:
        return JobStatus.DONE

    def done(self) -> bool:
        return True

    def running(self) -> bool:
        return False

    def cancelled(self) -> bool:
        return False

    def in_final_state(self) -> bool:
        return True

    def cancel(self) -> bool:
        return False


class FinishedBackendJob(JobV1):
    """The job of a backend."""

    _async = False

    def __init__(self, backend: BackendV2, result: Result) -> None:
        super().__init__(backend, result.job_id)
        self._result = result

    def submit(self) -> None:
        raise JobError("The job has been run already.")

    def result(self, timeout: float | None = None) -> Result:
        return self._result

    def status(self) -> JobStatus:
        return JobStatus.DONE

    def cancel(self) -> bool:
        return False
