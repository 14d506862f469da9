"""Count the tests that use Qiskit's or Aer's own primitives, and so miss the device that the run names.

Nothing is patched for that. Each of those primitives runs its job in a new thread, and Python shows a
profiler the first few calls of every thread.
"""

import sys
import threading
import traceback
from collections.abc import Generator
from types import FrameType
from typing import Any

import pytest

from pytest_qomino._core.errors import UsageError
from pytest_qomino._core.message import plural
from pytest_qomino._core.scope import Scope
from pytest_qomino._core.settings import IDEAL, devices_of

_THEIR_MODULES = ("qiskit.primitives.", "qiskit_aer.primitives.")
_CALLS_BEFORE_A_JOB = 20  # A thread of a pool makes about seven.
_MAX_LISTED = 5


class ForeignPrimitives:
    """The finding travels on the tests' reports, since under xdist the workers run them."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._has_seen_any = False
        self._tests: dict[str, set[str]] = {}
        self._thread = threading.local()
        self._outer: Any = None  # Another profiler of new threads, which goes on to hear of everything.

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_protocol(self) -> Generator[None]:
        self._outer = threading.getprofile()
        threading.setprofile(self._on_event)
        yield
        if threading.getprofile() == self._on_event:
            threading.setprofile(self._outer)

    def _on_event(self, frame: FrameType, event: Any, argument: object) -> None:
        if self._outer is not None:
            self._outer(frame, event, argument)
        if event != "call":
            return
        self._thread.num_calls = getattr(self._thread, "num_calls", 0) + 1
        is_their_job = _module_of(frame).startswith(_THEIR_MODULES) and "self" in frame.f_locals
        if is_their_job or self._thread.num_calls > _CALLS_BEFORE_A_JOB:
            sys.setprofile(self._outer)
        if is_their_job and not is_a_device_at_work():
            self._on_job(frame.f_locals["self"])

    def _on_job(self, primitive: Any) -> None:
        try:
            devices = devices_of(self._scope.inherited().get("backend", IDEAL))
        except UsageError:  # A bad marker is reported by itself.
            return
        if devices != (IDEAL,) and not _runs_on(primitive, devices):
            turn = self._scope.turns()[-1]
            (turn.outer or turn).kept.setdefault(self, set()).add(type(primitive).__name__)
            self._has_seen_any = True

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, Any]:
        report = yield
        turns = self._scope.turns() if self._has_seen_any else []  # Those of its shared fixtures too.
        if used := {name for turn in turns for name in turn.kept.get(self, ())}:
            report.qomino_foreign_primitives = sorted(used)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if names := getattr(report, "qomino_foreign_primitives", None):
            self._tests.setdefault(report.nodeid, set()).update(names)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if not self._tests:
            return
        terminalreporter.section("qomino: tests that missed the device")
        terminalreporter.line(
            f"{plural(len(self._tests), 'test')} used Qiskit's or Aer's own primitives, and so met none of"
            " the device's noise there. Use the fixtures qomino_sampler and qomino_estimator.",
            yellow=True,
        )
        tests = sorted(self._tests)
        listed = tests if terminalreporter.verbosity > 0 else tests[:_MAX_LISTED]
        for test in listed:
            terminalreporter.line(f"  {test}: {', '.join(sorted(self._tests[test]))}")
        if len(listed) < len(tests):
            terminalreporter.line(f"  and {len(tests) - len(listed):,} more, which -v lists")


def is_a_device_at_work() -> bool:
    """Tell whether some thread is in one of our devices, which may wait for the user's own simulator."""
    stacks = map(traceback.walk_stack, sys._current_frames().values())
    return any(
        _module_of(frame).startswith("pytest_qomino._devices.") for stack in stacks for frame, _ in stack
    )


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def _runs_on(primitive: Any, devices: tuple[Any, ...]) -> bool:
    """Tell whether a primitive wraps one of these devices, or our backend, which stands for them."""
    from pytest_qomino._devices.providers import local
    from pytest_qomino._devices.providers.sampler_options import backend_of

    backend = backend_of(primitive)
    if local.is_a(backend, local.OWN) or any(one is primitive or one is backend for one in devices):
        return True
    names = [one for one in devices if isinstance(one, str)]
    return backend is not None and any(
        backend.name in (name, f"aer_simulator_from({name})") for name in names
    )
