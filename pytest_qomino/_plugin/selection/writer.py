"""Fold the reports of each test into a record. Only the process that started the run writes the history."""

import uuid
from dataclasses import dataclass, field
from typing import Any

import pytest

from pytest_qomino._selection import history, parts
from pytest_qomino._selection.choosing.changes import Changes
from pytest_qomino._selection.context import COLLECTION
from pytest_qomino._selection.history import Contents, Listing, Record, file_of, stored_id
from pytest_qomino._selection.options import Options
from pytest_qomino._selection.unmocked import json, os, time

_SECONDS_BETWEEN_WRITES = 5
_MAX_CLOCK_ERROR = 3600
_FAILURES = ("failed", "noise", "undecided")


@dataclass(slots=True)
class _Run:
    """The reports of one test so far. Subtests add further reports of the call."""

    seconds: dict[str, float] = field(default_factory=dict)
    outcomes: set[str] = field(default_factory=set)
    features: set[str] = field(default_factory=set)


class Writer:
    """Adds to the history every few seconds, so that a run that is killed loses little.

    Attributes:
        error: Why the history cannot be written, if it cannot.
        failure: The first error in the recorder's own work, if there was one.
    """

    def __init__(self, options: Options, past: Contents, changes: Changes, context: dict[str, str]) -> None:
        self.num_recorded = 0
        self.error: str | None = None
        self.failure = ""
        self._options, self._past, self._changes = options, past, changes
        maker = self._maker = parts.PartMaker()
        shared = {key: value for key, value in context.items() if not key.startswith(COLLECTION)}
        self._context = maker.add(parts.CONTEXT, body=shared)
        self._listing_context = maker.add(parts.CONTEXT, COLLECTION, body=context)
        self._pending = Contents(outputs=set(changes.inputs.outputs))
        self._add_parts(maker.take_new())
        self._id = uuid.uuid4().hex
        self._running: dict[tuple[object, str], _Run] = {}
        self._latest: dict[str, Record] = {}
        self._gone: list[str] = []
        self._tests_by_file: dict[str, list[str]] | None = None
        self._written_at = time.monotonic()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        try:
            self._add_report(report)
        except Exception as error:  # The test's result stands, and its old record lapses.
            self.failure = self.failure or f"{type(error).__name__}: {error}"
            self._forget_parts(stored_id(report.nodeid))

    def _add_report(self, report: pytest.TestReport) -> None:
        key = getattr(report, "node", None), report.nodeid
        if report.when == "setup" or key not in self._running:
            self._running[key] = _Run()
        run = self._running[key]
        run.seconds[report.when] = max(run.seconds.get(report.when, 0.0), report.duration)
        checks = getattr(report, "qomino_checks", ())
        for check in checks:
            run.features.update(check["features"])
        if outcome := _outcome(report, checks):
            run.outcomes.add(outcome)
            if outcome in _FAILURES:
                self._note_failure(report, outcome)
        if trace := vars(report).pop("qomino_record", None):
            self._record(trace, self._running.pop(key))
        if time.monotonic() - self._written_at > _SECONDS_BETWEEN_WRITES:
            self.write()

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        self.write()
        if not self.num_recorded or self.error:
            return
        missing = [
            name for name in self._file_index() if not os.path.exists(os.path.join(self._options.root, name))
        ]
        tests = self._gone + [test for name in missing for test in self._file_index()[name]]
        try:
            history.tidy(
                self._options.history, tests=[t for t in tests if t not in self._latest], files=missing
            )
        except history.HistoryError as error:
            self.error = str(error)

    def _note_failure(self, report: pytest.TestReport, outcome: str) -> None:
        """Store a failure at once: the test may never reach its tear-down."""
        test = stored_id(report.nodeid)
        previous = self._past.tests.get(test)
        blank = Record(outcome, float(report.duration), "", "", False, "", 0)
        self._put(test, (previous or blank)._replace(outcome=outcome))
        if outcome == "failed" and (previous is None or previous.outcome != "failed"):
            self._pending.faults.add((parts.digest(self._id + self._cause(report, previous)), test))

    def _cause(self, report: pytest.TestReport, previous: Record | None) -> str:
        """Tests that the same edits broke share a fault; without an edit, those that failed on one line."""
        if previous is not None and (edits := self._changes.edits(previous.parts)):
            return json.dumps(edits)
        crash = getattr(report.longrepr, "reprcrash", None)
        return f"{crash.path}:{crash.lineno}" if crash else report.nodeid

    def _record(self, trace: dict[str, Any], run: _Run) -> None:
        test = stored_id(trace["id"])
        self.failure = self.failure or trace.get("failure", "")
        if "parts" not in trace:
            self._forget_parts(test)
            return
        self._add_parts(trace["new_parts"])
        # A test can freeze pytest's clock, which then jumps by years.
        is_sane = all(0 <= seconds < trace["seconds"] + _MAX_CLOCK_ERROR for seconds in run.seconds.values())
        seconds = sum(run.seconds.values()) if is_sane else trace["seconds"]
        ranking = (*_FAILURES, "passed", "xfailed", "skipped")
        # With --setup-only, or after Ctrl-C, there is no outcome and so no record.
        if outcome := next((outcome for outcome in ranking if outcome in run.outcomes), None):
            record = Record(
                outcome=outcome,
                seconds=round(max(0.0, seconds - trace["shared_seconds"]), 6),
                fixtures=history.encode(trace["fixtures"]),
                features=history.encode(sorted(run.features)),
                pinned=trace["pinned"],
                parts=" ".join([*trace["parts"], self._context]),
                recorded_at=0,
            )
            self._put(test, record)
            self.num_recorded += 1
        for user, more in trace["tear_downs"]:
            self._depend_on(stored_id(user), more)
        for victim in trace["victims"]:  # Until it runs, after this test.
            self._depend_on(victim, [self._maker.add(parts.INPUT, f"victim:{test}", parts.UNKNOWN)])
        self._add_parts(self._maker.take_new())
        if "listing" in trace:
            name, (tests, ids) = file_of(test), trace["listing"]
            tests = sorted(set(map(stored_id, tests)))
            recorded_at = history.later_than(self._past.files.get(name))
            self._pending.files[name] = Listing(
                json.dumps(tests), " ".join([*ids, self._listing_context]), recorded_at
            )
            self._gone += set(self._file_index().get(name, ())).difference(tests)

    def _depend_on(self, test: str, ids: list[str]) -> None:
        known = self._latest.get(test) or self._past.tests.get(test)
        if ids and known and known.parts:
            self._put(test, known._replace(parts=" ".join([known.parts, *ids])))

    def _forget_parts(self, test: str) -> None:
        if known := self._latest.get(test) or self._past.tests.get(test):
            self._put(test, known._replace(parts=""))

    def _put(self, test: str, record: Record) -> None:
        recorded_at = history.later_than(self._latest.get(test) or self._past.tests.get(test))
        self._latest[test] = self._pending.tests[test] = Record(*record[:-1], recorded_at)

    def _add_parts(self, new: dict[str, Any]) -> None:
        self._pending.parts.update((key, parts.Part(*part)) for key, part in new.items())

    def _file_index(self) -> dict[str, list[str]]:
        if self._tests_by_file is None:
            self._tests_by_file = {}
            for test in self._past.tests:
                self._tests_by_file.setdefault(file_of(test), []).append(test)
        return self._tests_by_file

    def write(self) -> None:
        """What cannot be written now stays pending for the next try."""
        if self._pending.tests:
            try:
                history.add(self._options.history, self._pending)
            except Exception as error:
                self.error = str(error)
            else:
                self._pending, self.error = Contents(), None
        self._written_at = time.monotonic()


def _outcome(report: pytest.TestReport, checks: Any) -> str | None:
    raised = {check["outcome"] for check in checks if check["raised"]}
    is_noise = bool(raised) and raised <= {"noise", "undecided"}
    if report.failed:
        return min(raised) if is_noise else "failed"
    if report.skipped:
        return "xfailed" if is_noise or hasattr(report, "wasxfail") else "skipped"
    return "passed" if report.passed and report.when == "call" else None
