"""The run without mutants: which tests pass, how long each takes, and which gate calls it makes."""

import contextlib
import sys
import time
from collections import defaultdict
from collections.abc import Generator, Sequence
from typing import Any

import pytest

from pytest_qomino._core.installed import is_installed
from pytest_qomino._gate_calls.call import Site
from pytest_qomino._mutation.sites import SiteFinder, SiteUsage, add_taken
from pytest_qomino._selection.history import stored_id


class Gatherer:
    """In a process that runs tests. What it hears leaves on each tear-down report."""

    def __init__(self, finder: SiteFinder, listening: contextlib.ExitStack) -> None:
        self._finder, self._listening = finder, listening
        self._before: list[Any] = []
        self._modules: set[str] = set()
        self._num_modules = 0

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logstart(self) -> None:
        self._before += self._finder.take()
        if not self._modules:
            self._new_modules()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        report = yield
        if call.when == "teardown":
            report.qomino_gate_calls = self._before, self._finder.take(), self._new_modules()
            self._before = []
        return report

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self) -> Generator[None, Any, Any]:
        with self._listening:
            return (yield)

    def _new_modules(self) -> list[str]:
        """Return the libraries' and our own modules that were imported since last asked."""
        if len(sys.modules) == self._num_modules:
            return []
        new = [name for name in list(sys.modules) if name not in self._modules]
        self._modules.update(new)
        self._num_modules = len(sys.modules)
        return [name for name in new if _is_of_a_library(name)]


class FirstRun:
    """In the process that sees all reports.

    Attributes:
        failed: The tests that failed.
        late_imports: The modules of libraries that were imported only once tests ran, in that order.
        startup_seconds: The time until the first test began.
    """

    def __init__(self) -> None:
        self.sites: dict[Site, SiteUsage] = {}
        self.failed: set[str] = set()
        self.late_imports: dict[str, None] = {}
        self.startup_seconds = 0.0
        self._started_at = time.monotonic()
        self._order: list[str] = []
        self._passed: set[str] = set()
        self._seconds: dict[str, float] = defaultdict(float)

    def passing(self) -> dict[str, float]:
        """Return the duration of each test that passed, in the order of the suite."""
        passed = self._passed - self.failed
        return {test: self._seconds[test] for test in self._order if test in passed}

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._order = [stored_id(item.nodeid) for item in session.items]

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        self._order = list(map(stored_id, ids))

    def pytest_runtest_logstart(self) -> None:
        self.startup_seconds = self.startup_seconds or time.monotonic() - self._started_at

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        test, is_subtest = stored_id(report.nodeid), hasattr(report, "context")
        if not is_subtest:
            self._seconds[test] += report.duration
        if report.failed or report.outcome == "rerun":  # type: ignore[comparison-overlap]
            self.failed.add(test)
        elif report.passed and report.when == "call" and not is_subtest and not hasattr(report, "wasxfail"):
            self._passed.add(test)
        if heard := vars(report).pop("qomino_gate_calls", None):
            before, during, modules = heard
            add_taken(self.sites, before, None)
            add_taken(self.sites, during, test)
            self.late_imports.update(dict.fromkeys(modules))


def _is_of_a_library(name: str) -> bool:
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    is_foreign = isinstance(file, str) and is_installed(file)
    package = name.partition(".")[0]
    return is_foreign or package == "pytest_qomino" or package in sys.stdlib_module_names
