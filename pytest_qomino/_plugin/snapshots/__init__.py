"""Give each test its snapshots, and store them. This loads in every run, and the rest only when needed."""

from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_qomino._core.errors import UsageError

if TYPE_CHECKING:
    from pytest_qomino._core.snapshots import Shelf
    from pytest_qomino._plugin.checks import Checks
    from pytest_qomino._plugin.snapshots.ledger import Ledger

_FOLDER = "__qomino_snapshots__"


class Snapshots:
    """Under xdist each worker stores its own tests' snapshots, and hands its ledger over at its end."""

    def __init__(self, config: pytest.Config, scope: "Checks") -> None:
        self._config, self._scope = config, scope
        scope.shelf = self._current_shelf  # type: ignore[method-assign]
        self._shelf: Shelf | None = None
        self._ledger: Ledger | None = None
        self._settled: set[Path] = set()
        self._collectors: list[pytest.Collector] = []
        self._uncollected: set[str] = set()
        self._items: list[pytest.Item] = []
        self._is_whole: dict[str, bool] = {}  # By test: whether all of it ran and passed.
        self._has_failed, self._num_subtests = False, 0

    def ledger(self) -> "Ledger":
        """This is no property, since pytest 8.2 reads all those of a plugin in every run."""
        if self._ledger is None:
            from pytest_qomino._plugin.snapshots.ledger import Ledger

            self._ledger = Ledger(self._config)
        return self._ledger

    def _current_shelf(self) -> "Shelf":
        from pytest_qomino._core.snapshots import Shelf, subtest_of
        from pytest_qomino._plugin.snapshots.ledger import name_of

        if not isinstance(item := self._scope.node, pytest.Item):
            raise UsageError(
                "Snapshot is kept under the name of its test, and this check is in a shared fixture or"
                " outside any test. Move it into a test."
            )
        if self._shelf is None:
            updates = self._config.option.qomino_update_snapshots
            self._shelf = Shelf(item.path, name_of(item), updates, self._settled)
        if hasattr(case := getattr(item, "instance", None), "subTest"):
            self._shelf.subtest = subtest_of(case)
        elif self._num_subtests:  # The fixture does not tell which subtest is running.
            self._shelf.subtest = f"subtest_{self._num_subtests + 1}"
        return self._shelf

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        self._collectors.append(collector)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._uncollected.add(report.nodeid)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._items.append(item)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        self._shelf, self._has_failed, self._num_subtests = None, False, 0

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        report = yield
        self._num_subtests += self._scope.is_in_test_body
        # Under xfail the code is known to be wrong, and only the update makes its check pass.
        self._has_failed |= report.failed or hasattr(report, "wasxfail")
        if not report.passed:
            self._is_whole[item.nodeid] = False
        if report.when == "teardown":
            self._is_whole.setdefault(item.nodeid, True)
            if self._shelf is not None:
                shelf, self._shelf = self._shelf, None
                if error := self.ledger().store(shelf, has_failed=self._has_failed):
                    report.outcome, report.longrepr = "failed", error
                elif not self._has_failed:
                    self._settled.update(shelf.changes)
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for record in getattr(report, "qomino_checks", ()):
            if record["cost_change"] and record["outcome"] == "pass":
                test = record["compared"]["test"] if record["compared"] else report.nodeid
                self.ledger().cost_changes.add((test, record["cost_change"]))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if (facts := getattr(node, "workeroutput", {}).get("qomino_snapshots")) is not None:
            self.ledger().add(facts)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        flags = self._config.option
        if flags.collectonly or getattr(flags, "setuponly", False):
            return
        places = {
            one.path if isinstance(one, pytest.Directory) else one.path.parent for one in self._collectors
        }
        if folders := [place / _FOLDER for place in places if (place / _FOLDER).is_dir()]:
            whole = {test for test, is_whole in self._is_whole.items() if is_whole}
            self.ledger().survey(folders, self._collectors, self._uncollected, self._items, whole, session)
        if self._ledger is None:
            return
        if hasattr(self._config, "workeroutput"):
            self._config.workeroutput["qomino_snapshots"] = self._ledger.facts
        else:
            self._ledger.settle_unused(session)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._ledger is not None:
            self._ledger.write_summary(terminalreporter)
