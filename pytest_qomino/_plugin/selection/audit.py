"""In a full run, tell which failures a selection would have missed."""

import pytest

from pytest_qomino._core.message import plural
from pytest_qomino._selection.choosing.snapshot import Snapshot
from pytest_qomino._selection.history import Contents, file_of, stored_id


class Audit:
    """`snapshot` is the history as it was judged before any test ran."""

    def __init__(self, past: Contents, snapshot: Snapshot) -> None:
        self._snapshot, self._pinned = snapshot, {test for test, row in past.tests.items() if row.pinned}
        self._is_missed: dict[str, bool] = {}

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._is_missed[report.nodeid] = file_of(report.nodeid) in self._snapshot.quiet_files

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            facts = self._snapshot.tests.get(test := stored_id(report.nodeid))
            is_omitted = facts is not None and not facts.reason and test not in self._pinned
            self._is_missed[test] = is_omitted or file_of(test) in self._snapshot.quiet_files

    def lines(self) -> list[tuple[str, bool]]:
        """Return the lines for the summary, and whether each is a warning."""
        if not self._is_missed:
            return []
        missed = sorted(test for test, is_missed in self._is_missed.items() if is_missed)
        failures = plural(len(self._is_missed), "failure")
        head = f"qomino: --qomino-select affected would have missed {len(missed):,} of {failures}"
        lines = [f"{head}:" if missed else head, *(f"  {test}" for test in missed)]
        return [(line, bool(missed)) for line in lines]
