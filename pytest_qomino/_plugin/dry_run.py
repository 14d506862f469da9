"""`--qomino-dry-run`: add up what the checks would spend on hardware, and let no such test look passed."""

import dataclasses
from collections import defaultdict
from collections.abc import Generator, Sequence
from typing import Any

import pytest

from pytest_qomino._core.hardware import Spending
from pytest_qomino._core.message import aligned
from pytest_qomino._core.scope import Scope
from pytest_qomino._plugin.item_checks import let_off
from pytest_qomino._plugin.options import max_hardware_shots


class DryRun:
    """The figures travel on the tests' reports, since under xdist the workers make the checks."""

    def __init__(self, config: pytest.Config, scope: Scope) -> None:
        self._cap, scope.foresee = max_hardware_shots(config), self._foresee
        self._num_workers = 1
        self._unreported: list[tuple[str, tuple[int, ...], tuple[int, ...]]] = []
        self._is_foreseen = False
        self._checks: dict[str, list[tuple[Spending, Spending]]] = defaultdict(list)
        self._has_failures = False

    def _foresee(self, device: str, least: Spending, most: Spending) -> None:
        self._unreported.append((device, dataclasses.astuple(least), dataclasses.astuple(most)))
        self._is_foreseen = True

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        report = yield
        report.qomino_dry_run, self._unreported = self._unreported, []
        if self._is_foreseen and report.when == "call" and report.passed:
            let_off(item, report, "skip", "a dry run sends no shots")
        self._is_foreseen &= report.when != "teardown"
        return report

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, specs: Sequence[object]) -> None:
        self._num_workers = len(specs)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._has_failures |= report.failed
        for device, least, most in getattr(report, "qomino_dry_run", ()):
            self._checks[device].append((Spending(*least), Spending(*most)))

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        write = terminalreporter.line
        terminalreporter.section("qomino dry run: nothing was sent")
        if not self._checks:
            write("No check would take shots. Name a device with --qomino-backend or the noisy marker.")
            return
        grid, total = [["", "checks", "jobs", "circuits", "shots"]], Spending()
        for device, checks in sorted(self._checks.items()):
            least, most = (sum(column, Spending()) for column in zip(*checks, strict=True))
            total += most
            bounds = zip(dataclasses.astuple(least), dataclasses.astuple(most), strict=True)
            grid.append([device, f"{len(checks):,}", *(f"{low:,} to {high:,}" for low, high in bounds)])
        for line in aligned(grid):
            write(line)
        if total.shots > self._cap:
            write(
                f"The cap of {self._cap:,} shots may stop the run before its end. Lower"
                " --qomino-retry-budget, or raise --qomino-max-hardware-shots."
            )
        elif total.shots > self._cap // self._num_workers:
            write(
                f"That fits the cap of {self._cap:,} shots without xdist. Each of {self._num_workers} workers"
                " has only an equal part of it, which may stop the run before its end."
            )
        else:
            write(f"That fits the cap of {self._cap:,} shots.")
        if self._has_failures:
            write("Some tests failed. Once they are mended, their checks will add to these figures.")
