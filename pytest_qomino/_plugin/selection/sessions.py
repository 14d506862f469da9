"""The two roles in a run: the leader holds the history, and xdist workers take what they need from it."""

import json
from types import SimpleNamespace
from typing import Any

import pytest

from pytest_qomino._core.message import plural
from pytest_qomino._plugin import pytest_internals
from pytest_qomino._plugin.selection import REPORT
from pytest_qomino._plugin.selection.audit import Audit
from pytest_qomino._plugin.selection.deadlines import Deadlines
from pytest_qomino._plugin.selection.recorder import Recorder
from pytest_qomino._plugin.selection.run_settings import harmless_settings, run_settings
from pytest_qomino._plugin.selection.scratch import Scratch
from pytest_qomino._plugin.selection.selector import Selector
from pytest_qomino._plugin.selection.writer import Writer
from pytest_qomino._selection import history
from pytest_qomino._selection.choosing.changes import Changes
from pytest_qomino._selection.choosing.snapshot import UNCHANGED, Snapshot
from pytest_qomino._selection.choosing.summary import explanation
from pytest_qomino._selection.context import hash_settings, run_context
from pytest_qomino._selection.options import Options
from pytest_qomino._selection.recording.dependencies import Dependencies
from pytest_qomino._selection.recording.observer import Observer

_CHANNEL = "qomino_selection"


class _Role:
    def __init__(
        self, config: pytest.Config, options: Options, observer: Observer, dependencies: Dependencies
    ) -> None:
        self.config, self.options, self.observer = config, options, observer
        self.selector: Selector | None = None
        self._dependencies = dependencies
        self._recorder: Recorder | None = None

    def run_tests_here(self, snapshot: Snapshot, *, recording: bool) -> None:
        config, observer, plugins = self.config, self.observer, self.config.pluginmanager
        changed_by_imports = self._dependencies.state.changed_by_imports
        selector = self.selector = Selector(
            config, self.options, snapshot, observer.tracer, changed_by_imports
        )
        plugins.register(selector, "qomino-selector")
        if not recording:
            if not snapshot.tests:  # Otherwise the imports show what a selection would have to add.
                observer.stop()
            return
        recorder = Recorder(config, observer, self._dependencies, selector.find_victims)
        plugins.register(Scratch(config, observer), "qomino-scratch")
        plugins.register(Deadlines(observer), "qomino-deadlines")
        plugins.register(recorder, "qomino-recorder")
        self._recorder = recorder

    def _between_tear_downs(self, item: pytest.Item, planned: pytest.Item | None) -> pytest.Item | None:
        assert self._recorder is not None
        assert self.selector is not None
        self._recorder.after_tear_down()
        return self.selector.next_item(item, planned)

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Any:
        if self.config.pluginmanager.has_plugin("qomino-recorder"):
            pytest_internals.split_tear_downs(session, self._between_tear_downs)
        try:
            return (yield)
        finally:
            self.observer.stop()
            # Tests were found, so the run is not an empty one, neither for pytest nor for any other plugin.
            if not session.testscollected and REPORT in self.config.stash:
                session.testscollected = self.config.stash[REPORT]["num_tests"]


class Worker(_Role):
    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        given = self.config.workerinput[_CHANNEL]  # type: ignore[attr-defined]
        self.observer.inputs.environment = given["environment"]
        self.observer.inputs.settings = given["settings"]
        self.observer.inputs.search.entries = given["search_path"]
        self.observer.inputs.outputs.update(given["outputs"])
        with self.observer.tracer.paused():
            snapshot = Snapshot.from_json(given["snapshot"])
        self.run_tests_here(snapshot, recording=given["recording"])

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        if REPORT in self.config.stash:
            output = json.dumps(self.config.stash[REPORT])
            self.config.workeroutput[_CHANNEL] = output  # type: ignore[attr-defined]


class Leader(_Role):
    """The only process of a plain run, or the controller under xdist."""

    def __init__(
        self, config: pytest.Config, options: Options, observer: Observer, dependencies: Dependencies
    ) -> None:
        super().__init__(config, options, observer, dependencies)
        self._snapshot = Snapshot()
        self._writer: Writer | None = None
        self.changes: Changes | None = None
        self._keeps_records = False
        self._audit: Audit | None = None
        self._for_workers: dict[str, Any] | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        is_controller = self.config.pluginmanager.has_plugin("dsession")
        if is_controller:
            self.observer.stop()
        with self.observer.tracer.paused():
            self._open_history()
        if self._writer is not None:
            self.config.pluginmanager.register(self._writer, "qomino-writer")
        if not is_controller:
            self.run_tests_here(self._snapshot, recording=self._writer is not None)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        if self._for_workers is None:
            self._for_workers = {
                "snapshot": self._snapshot.to_json(),
                "environment": self.observer.inputs.environment,
                "settings": self.observer.inputs.settings,
                "search_path": self.observer.inputs.search.entries,
                "outputs": sorted(self.observer.inputs.outputs),
                "recording": self._writer is not None,
            }
        node.workerinput[_CHANNEL] = self._for_workers

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        output = getattr(node, "workeroutput", {}).get(_CHANNEL)
        if not output:
            return
        # The workers' reports differ only by the victims that each has added.
        report, earlier = json.loads(output), self.config.stash.get(REPORT, None)
        if earlier is None or report["num_selected"] > earlier["num_selected"]:
            self.config.stash[REPORT] = report

    @pytest.hookimpl(tryfirst=True, specname="pytest_runtestloop")
    def pytest_runtestloop_unless_explaining(self, session: pytest.Session) -> bool | None:
        return True if self.options.explain and not session.testsfailed else None

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        report = self.config.stash.get(REPORT, None)
        notes = list(report["notes"] if report else filter(None, [self._snapshot.note]))
        if report is not None:
            for line in explanation(report) if self.options.explain else ():
                terminalreporter.write_line(line)
            terminalreporter.write_line(f"qomino {report['method']}: {report['summary']}", bold=True)
            self._count_unseen_as_deselected(terminalreporter, report)
        if self._writer is not None and self._writer.error:
            notes.append(f"{self._writer.error} Tests that were not recorded will run again.")
        elif self._writer is not None and report is None and not self._keeps_records:
            recorded = plural(self._writer.num_recorded, "test")
            terminalreporter.write_line(f"qomino: recorded {recorded} in {self._history_name()}")
        if self._writer is not None and self._writer.failure:
            notes.append(
                f"Recording failed ({self._writer.failure}). Tests that were not recorded will run again."
            )
        for line, is_warning in self._audit.lines() if self._audit else ():
            terminalreporter.write_line(line, red=is_warning)
        for note in notes:
            terminalreporter.write_line(f"qomino: {note}", yellow=True)

    def keep_records_if_unchanged(self, tests: list[str]) -> None:
        """Spare these tests the cost of being recorded again, if the record of every one still holds."""
        known, plugins = self._snapshot.tests, self.config.pluginmanager
        is_unchanged = all(test in known and known[test].risk == UNCHANGED for test in tests)
        if is_unchanged and plugins.has_plugin("qomino-recorder"):
            plugins.unregister(name="qomino-recorder")
            self.observer.stop()
            self._keeps_records = True

    def recorded(self) -> history.Contents | None:
        """Return the history with this run's tests in it, or None if they could not be stored."""
        if self._writer is None:
            return None
        self._writer.write()
        try:
            return None if self._writer.error else history.read(self.options.history) or history.Contents()
        except history.HistoryError:
            return None

    def _count_unseen_as_deselected(self, terminalreporter: Any, report: dict[str, Any]) -> None:
        """pytest's last line knows nothing of files that were not collected, nor of what workers deselect."""
        num_left_out = report["num_tests"] - report["num_selected"]
        if self.selector and self.selector.restored:
            deselected = terminalreporter.stats.pop("deselected", [])
            if still_out := [item for item in deselected if item not in self.selector.restored]:
                terminalreporter.stats["deselected"] = still_out
        if number := self.selector.num_uncollected if self.selector else num_left_out:
            terminalreporter.stats.setdefault("deselected", []).extend([SimpleNamespace(nodeid="")] * number)

    def _open_history(self) -> None:
        options, inputs = self.options, self.observer.inputs
        inputs.settings = hash_settings(harmless_settings(self.config), inputs.root)
        try:
            past = history.read(options.history)
            inputs.outputs |= past.outputs if past else set()
            context = run_context(inputs, run_settings(self.config, inputs.environment), options.watch)
            changes = self.changes = Changes(past.parts if past else {}, inputs, context)
            if options.method is not None or past is not None:
                self._snapshot = self._judge(past, changes)
        except history.HistoryError as error:
            self._snapshot = Snapshot(note=f"{error} Every test runs, and the file is left as it is.")
            return
        if not (options.explain or self.config.option.collectonly):
            self._writer = Writer(options, past or history.Contents(), changes, context)
            if options.method is None and past is not None and past.tests:
                self._audit = Audit(past, self._snapshot)
                self.config.pluginmanager.register(self._audit, "qomino-audit")

    def _judge(self, past: history.Contents | None, changes: Changes) -> Snapshot:
        if past is None:
            return Snapshot(note=f"There is no history at {self._history_name()} yet, so every test runs.")
        try:
            return Snapshot.take(past, changes)
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            raise history.damage(self.options.history, f"a record is malformed: {error}") from None

    def _history_name(self) -> str:
        path, folder = self.options.history, self.config.invocation_params.dir
        return str(path.relative_to(folder) if path.is_relative_to(folder) else path)
