"""Look after a job of any provider: wait for it, name it, and never leave it in a queue."""

import atexit
import contextlib
import functools
import re
import signal
import threading
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, ParamSpec, TypeVar

from qiskit.exceptions import QiskitError

from pytest_qomino._core.errors import UsageError
from pytest_qomino._core.scope import current_scope
from pytest_qomino._core.verdict import Verdict
from pytest_qomino._devices.failures import cause_of, is_failure, refusing

P = ParamSpec("P")
T = TypeVar("T")

_WAY_OUT = "Check the backend, or check the circuit without one."
_REFILL = "Wait until it is renewed, or use another account or a fake device."
# IBM's client only warns of this, and then queues a job that cannot start.
_NO_TIME_LEFT = r".*Workloads will not run until time is"
# No provider has a class of error for these, so their words are all that there is. The message quotes them.
_QUOTA = re.compile(r"quota|usage limit|spending limit|insufficient (credit|fund)|" + _NO_TIME_LEFT[2:], re.I)
_RAN_TOO_LONG = re.compile(r"RuntimeJobMaxTimeoutError|Error code 1305|ran too long", re.I)
_FINAL = ("DONE", "ERROR", "CANCELLED")
_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_check = threading.local()
_sending = threading.RLock()  # The filters of warnings are global.


def result_of(
    send: Callable[[], Any], device: str, *, is_local: bool, read: Callable[[Any], T] = lambda result: result
) -> T:
    """Send a job, wait for it, and return what `read` makes of its result.

    Whatever ends the wait cancels the job. A failure of the provider's is a `UsageError` that says of which
    kind it is. Unless the job `is_local`, its id goes to the verdict or the error of the check in progress.
    """
    if is_local:
        with refusing(f"{device} could not run the circuit", _WAY_OUT):
            return read(_successful(send().result()))
    job = _sent(send, device)
    job_id = str(_asked(job, "job_id") or "without an id")
    getattr(_check, "job_ids", []).append(job_id)
    name = f"job {job_id} on {device}"
    try:
        with _cancelling_at_exit(job, name):
            current_scope().say(f"waiting for {name}")
            return read(_successful(job.result()))
    except BaseException as error:
        if isinstance(error, UsageError):
            raise
        if is_failure(error):
            raise UsageError(_explained(job, name, error)) from error
        error.add_note(_abandon(job, name))
        raise


def naming_jobs(judge: Callable[P, Verdict]) -> Callable[P, Verdict]:
    """Make the verdict of `judge`, or whatever it raises, name the jobs that it sent."""

    @functools.wraps(judge)
    def named(*arguments: P.args, **keywords: P.kwargs) -> Verdict:
        outer, own = getattr(_check, "job_ids", []), list[str]()
        _check.job_ids = own
        try:
            verdict = judge(*arguments, **keywords)
        except BaseException as error:
            if any(job_id not in str(error) for job_id in own):
                sent = f"Jobs of this check: {', '.join(own)}."
                if isinstance(error, UsageError):
                    error.args = (f"{error} {sent}",)
                else:
                    error.add_note(sent)
            raise
        finally:
            _check.job_ids = outer
        return replace(verdict, job_ids=tuple(own)) if own else verdict

    return named


def _sent(send: Callable[[], Any], device: str) -> Any:
    try:
        with _sending, warnings.catch_warnings():
            warnings.filterwarnings("error", _NO_TIME_LEFT)
            return send()
    except BaseException as error:
        if isinstance(error, UsageError) or not is_failure(error):
            raise
        cause = cause_of(error)
        if _QUOTA.search(cause):
            raise UsageError(
                _message(f"{device} took no job, as the quota is used up", cause, _REFILL)
            ) from error
        raise UsageError(_message(f"{device} did not take the job", cause, _WAY_OUT)) from error


def _successful(result: Any) -> Any:
    if result is None or getattr(result, "success", True) is False:
        raise QiskitError(str(getattr(result, "status", None) or "it gave no result"))
    return result


def _explained(job: Any, name: str, error: BaseException) -> str:
    """Return what became of a job whose result could not be had. Cancel it if it may still run."""
    status, cause = _status(job), cause_of(error)
    if status in ("ERROR", "CANCELLED") and isinstance(said := _asked(job, "error_message"), (str, list)):
        cause = cause if cause.rpartition(". ")[2] in str(said) else f"{cause}. {said}"
    if _QUOTA.search(cause):
        what, way_out = "ran out of quota", _REFILL
    elif _RAN_TOO_LONG.search(f"{type(error).__name__} {cause}"):
        what = "ran past its time limit"
        way_out = "Lower shots and retry_budget, or raise max_execution_time. Check that quota is left, too."
    elif status == "CANCELLED":
        what, way_out = "was cancelled, and not by this check", "Run the test again."
    elif status == "DONE":
        what, way_out = "ran, but its result cannot be read", "The provider still has it under that id."
    elif status == "ERROR" or "Fail" in type(error).__name__:
        what, way_out = "failed", "Look it up with the provider, and run the test again."
    elif "timeout" in type(error).__name__.lower():
        what, way_out = "did not end in time", "Run the test again when the queue is shorter."
    else:
        what, way_out = "could not be followed to its end", "Check the connection, and run the test again."
    fate = "" if status in _FINAL or what == "failed" else f" {_abandon(job, name)}"
    return _message(f"The {name} {what}", cause, way_out) + fate


def _message(what: str, cause: str, way_out: str) -> str:
    return f"{what}: {cause.rstrip('. ')}. That is no verdict on the circuit. {way_out}"


def _abandon(job: Any, name: str) -> str:
    """Cancel `job`, and say and return how that went."""
    try:
        why = "the provider declined" if job.cancel() is False else ""
    except NotImplementedError:
        why = "its provider has no call for that"
    except Exception as error:
        why = cause_of(error)
    fate = (
        f"could not be cancelled ({why}), so it may still run and cost money" if why else "is now cancelled"
    )
    current_scope().say(f"{name} {fate}")
    return f"The {name} {fate}."


def _status(job: Any) -> str:
    status = _asked(job, "status") or _asked(job, "status")  # IonQ's raises, once, on finding a failure.
    return str(getattr(status, "name", status))


def _asked(job: Any, method: str) -> Any:
    with contextlib.suppress(Exception):
        return getattr(job, method)()
    return None


@contextlib.contextmanager
def _cancelling_at_exit(job: Any, name: str) -> Iterator[None]:
    """Cancel `job` if the process ends within this block, as when CI stops it."""

    def end(number: int, _: object) -> None:
        try:
            _abandon(job, name)
        finally:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)

    with contextlib.ExitStack() as stack:
        stack.callback(atexit.unregister, atexit.register(lambda: _abandon(job, name)))
        if threading.current_thread() is threading.main_thread():
            for number in _ENDING_SIGNALS:
                if signal.getsignal(number) == signal.SIG_DFL:
                    stack.callback(signal.signal, number, signal.signal(number, end))
        yield
