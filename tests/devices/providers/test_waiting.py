"""Jobs on a real device are named, cancelled and explained. Every device here is a mock."""

import signal
import warnings
from unittest import mock

import pytest
from qiskit.providers import JobStatus, JobTimeoutError
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime import RuntimeJobV2

from pytest_qomino import UsageError, allow_hardware, check
from pytest_qomino._core import scope as _scope
from tests.devices.providers.test_hardware_guard import RealBackend
from tests.twins.circuits import BELL, ghz


@pytest.fixture(autouse=True)
def allowed(monkeypatch):
    monkeypatch.setattr(_scope, "_scopes", [_scope.Scope()])
    with allow_hardware(max_shots=10**5):
        yield


class Numbered(RealBackend):
    """Numbers its jobs. After `good` of them it gives `last`."""

    def __init__(self, last=None, good=0):
        super().__init__(AerSimulator())
        self._last, self._good = last, good

    def run(self, circuits, **options):
        if self._last is not None and len(self.jobs) == self._good:
            return self._last
        done = super().run(circuits, **options)
        return mock.Mock(result=done.result, job_id=lambda: f"job-{len(self.jobs)}")


def stuck(result, **parts):
    parts = {"job_id.return_value": "stuck-7", "status.return_value": JobStatus.QUEUED, **parts}
    return mock.Mock(**{"result.side_effect": result, **parts})


def test_a_verdict_names_its_jobs_and_only_those():
    backend = Numbered(good=9)
    assert check(ghz(2), BELL, backend=backend).job_ids == ("job-1",)
    verdict = check(ghz(2), BELL, exact=False, backend=backend)
    assert verdict.job_ids == ("job-2", "job-3")
    assert "jobs     job-2, job-3" in str(verdict)
    assert check(ghz(2), BELL, backend=AerSimulator()).job_ids == ()


def test_an_error_names_the_jobs_that_went_before():
    with pytest.raises(UsageError, match=r"Jobs of this check: job-1, stuck-7\."):
        check(ghz(2), BELL, exact=False, backend=Numbered(stuck(OSError()), good=1))
    allowance = _scope.current_scope().hardware
    allowance.spend(10**5 - 1024 - allowance.used, "another")
    with pytest.raises(UsageError, match=r"pass the cap.* Jobs of this check: job-1\."):
        check(ghz(2), BELL, exact=False, backend=Numbered(good=9))


@pytest.mark.parametrize("kind", [KeyboardInterrupt, SystemExit, pytest.fail.Exception])
def test_whatever_ends_the_wait_cancels_the_job_and_goes_on(kind, capsys):
    job = stuck(kind())
    with pytest.raises(kind, match="stuck-7 on real is now cancelled"):
        check(ghz(2), BELL, backend=Numbered(job))
    assert job.cancel.call_count == 1
    assert "waiting for job stuck-7 on real" in capsys.readouterr().err


def test_a_process_that_is_told_to_end_cancels_first(monkeypatch):
    events, deliver = [], signal.raise_signal

    def die(number):
        events.append((number, signal.getsignal(number)))
        raise SystemExit

    monkeypatch.setattr(signal, "raise_signal", die)
    job = stuck(lambda: deliver(signal.SIGTERM), **{"cancel.side_effect": lambda: events.append("cancel")})
    with pytest.raises(SystemExit):
        check(ghz(2), BELL, backend=Numbered(job))
    assert events[:2] == ["cancel", (signal.SIGTERM, signal.SIG_DFL)]


@pytest.mark.parametrize(
    ("error", "cancel", "said"),
    [
        (JobTimeoutError("Too slow."), None, "did not end in time: Too slow.* is now cancelled"),
        (ConnectionError("reset"), None, "could not be followed.*reset.* is now cancelled"),
        (JobTimeoutError(), NotImplementedError, "could not be cancelled .*no call for that.* cost money"),
        (JobTimeoutError(), lambda: False, "could not be cancelled .*declined"),
    ],
)
def test_a_job_that_may_still_run_is_cancelled_or_the_error_says_not(error, cancel, said):
    job = stuck(error, **{"cancel.side_effect": cancel})
    with pytest.raises(UsageError, match=f"job stuck-7 on real {said}"):
        check(ghz(2), BELL, backend=Numbered(job))
    assert job.cancel.call_count == 1


@pytest.mark.parametrize(
    ("state", "said"),
    [
        ({"status": "Failed", "reason": "Bad pulse", "reason_code": 9999}, "failed: .*Bad pulse"),
        ({"status": "Cancelled"}, "was cancelled, and not by this check"),
        ({"status": "Cancelled", "reason": "Stopped", "reason_code": 1305}, "ran past its time limit"),
        ({"status": "Failed", "reason": "You have exceeded your monthly quota"}, "ran out of quota"),
        ({"status": "Completed"}, "ran, but its result cannot be read"),
    ],
)
def test_ibms_own_job_says_how_it_ended(state, said):
    client = mock.Mock(**{"job_get.return_value": {"state": state}, "job_results.return_value": ""})
    job = RuntimeJobV2(backend=None, api_client=client, job_id="d42", program_id="sampler", service=None)
    with pytest.raises(UsageError, match=f"job d42 on real {said}"):
        check(ghz(2), BELL, backend=Numbered(job))
    assert not client.job_cancel.called


def test_a_result_without_success_is_a_failure():
    ended = {"status.return_value": JobStatus.ERROR, "error_message.return_value": "No calibration"}
    job = stuck(lambda: mock.Mock(success=False, status=None), **ended)
    with pytest.raises(UsageError, match=r"failed: .*No calibration"):
        check(ghz(2), BELL, backend=Numbered(job))


@pytest.mark.filterwarnings("ignore")
def test_ibms_warning_that_no_time_is_left_stops_the_job_from_being_queued():
    from qiskit_ibm_runtime import QiskitRuntimeService

    usage = {"usage_limit_reached": True, "usage_limit_seconds": 600, "usage_remaining_seconds": 0}
    service = mock.Mock(usage=lambda: usage, active_instance=lambda: "mine")

    class Spent(RealBackend):
        def run(self, circuits, **options):
            QiskitRuntimeService._check_instance_usage(service)
            return super().run(circuits, **options)

    backend, filters = Spent(), list(warnings.filters)
    with pytest.raises(UsageError, match="took no job, as the quota is used up"):
        check(ghz(2), BELL, backend=backend)
    assert (backend.jobs, warnings.filters) == ([], filters)
