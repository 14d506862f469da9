"""Gather a run's reports into one document, and write it at the end."""

import importlib.metadata
import json
import time
from collections import Counter
from datetime import UTC, datetime
from typing import Any

import pytest

from isingcore import UsageError
from isingcore.internal.files import write_atomically
from isingcore.internal.packages import own_version
from pytest_qomino._core.judged import WORST_FIRST
from pytest_qomino._plugin.checks import Checks
from pytest_qomino._plugin.failures import failures_on
from pytest_qomino._plugin.options import flag_settings, ini_settings
from pytest_qomino._plugin.records import is_expected_failure
from pytest_qomino._plugin.report_keys import KEYS
from pytest_qomino._plugin.selection import REPORT
from pytest_qomino._report import files
from pytest_qomino._report.names import as_typed
from pytest_qomino._report.page import render_page
from pytest_qomino._report.warnings import warnings_of

FORMAT_VERSION = 1
_EXITS_BEFORE_THE_END = (pytest.ExitCode.INTERRUPTED, pytest.ExitCode.INTERNAL_ERROR)
_STATUSES_WORST_FIRST = ("failed", "error", "xfailed", "skipped", "xpassed", "passed")


class Reporter:
    """Runs in the process that sees all reports: under xdist, the controller."""

    def __init__(self, config: pytest.Config, scope: Checks) -> None:
        self._config, self._scope = config, scope
        folder = config.invocation_params.dir
        self._paths = [files.usable_path(given, folder) for given in config.getoption("qomino_report")]
        self._started_at, self._clock = datetime.now(UTC), time.monotonic()
        self._checks: list[dict[str, Any]] = []
        self._other_failures: list[dict[str, Any]] = []
        self._with_bytes: set[str] = set()
        self._statuses: dict[str, str] = {}
        self._num_failed_subtests = 0
        self._messages: list[tuple[str, bool]] = []

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed and report.nodeid not in self._statuses:  # Each xdist worker meets the same error.
            self._statuses[report.nodeid] = "error"
            self._note_failures(report)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        test, records = report.nodeid, getattr(report, "qomino_checks", ())
        is_subtest = hasattr(report, "context")
        self._num_failed_subtests += is_subtest and report.failed
        for record in records:
            subtest = _subtest(report) if is_subtest and record["raised"] else None
            fields = {name: value for name, value in record.items() if name != "features"}
            self._checks.append({"test": test, "subtest": subtest, **fields})
        self._note_failures(report, _subtest(report) if is_subtest else None)
        if getattr(report, "qomino_has_bytes", False):
            self._with_bytes.add(test)
        if (status := _status(report)) and (report.failed or not is_subtest):
            known = self._statuses.get(test, status)
            self._statuses[test] = min(known, status, key=_STATUSES_WORST_FIRST.index)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        ran_nothing = self._config.getoption("collectonly") and REPORT not in self._config.stash
        if ran_nothing or session.exitstatus == pytest.ExitCode.USAGE_ERROR:
            return  # The last real run's report is worth more than an empty one.
        data = self._document(session)
        for path in self._paths:
            is_json = path.suffix.lower() == ".json"
            text = json.dumps(data, ensure_ascii=False, indent=1) + "\n" if is_json else render_page(data)
            try:
                # A lone surrogate, as in a file name that is not UTF-8, becomes its JSON escape.
                write_atomically({path.resolve(): text.encode(errors="backslashreplace")})
                self._messages.append((f"qomino report: {path}", False))
            except UsageError as error:
                message = f"qomino could not write {path}, and left it as it was: {error}"
                self._messages.append((message, True))
                session.exitstatus = session.exitstatus or pytest.ExitCode.INTERNAL_ERROR

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        for message, is_error in self._messages:
            terminalreporter.write_line(message, red=is_error)

    def _note_failures(self, report: Any, subtest: str | None = None) -> None:
        when = "call" if report.when == "???" else report.when  # xdist cannot tell when a worker crashed.
        origin = {"test": report.nodeid, "subtest": subtest, "when": when}
        self._other_failures += [origin | found for found in failures_on(report, self._config, self._scope)]

    def _typed_names(self, selection: dict[str, Any] | None) -> dict[str, str]:
        if self._config.getini("disable_test_id_escaping_and_forfeit_all_rights_to_community_support"):
            return {}
        tests = {*self._statuses, *(test["id"] for test in (selection or {}).get("tests", ()))}
        tests |= {  # A row of the table of devices has its test's id without the device.
            row
            for check in self._checks
            if check["test"] not in self._with_bytes and (row := (check.get("compared") or {}).get("test"))
        }
        return {test: typed for test in sorted(tests - self._with_bytes) if (typed := as_typed(test)) != test}

    def _with_its_test(self, check: dict[str, Any]) -> dict[str, Any]:
        status = self._statuses.get(check["test"])
        is_expected = is_expected_failure(check, test_failed=status in ("failed", "error", None))
        return check | {"test_status": status, "expected": is_expected}

    def _pytest_totals(self) -> dict[str, int]:
        """Return the counts in pytest's last line, which counts subtests and failed phases too."""
        terminal = self._config.pluginmanager.get_plugin("terminalreporter")
        totals = {
            kind: sum(getattr(report, "count_towards_summary", True) for report in reports)
            for kind, reports in getattr(terminal, "stats", {}).items()
            if kind not in ("", "warnings")
        }
        return dict(sorted(totals.items(), key=lambda total: (total[0] != "failed", total[0])))

    def _document(self, session: pytest.Session) -> dict[str, Any]:
        config, outcomes = self._config, Counter(check["outcome"] for check in self._checks)
        statuses = Counter(self._statuses.values())
        checks = [self._with_its_test(check) for check in self._checks]
        document: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "project": config.rootpath.name,
            "started_at": self._started_at.isoformat(timespec="seconds"),
            "duration_seconds": round(time.monotonic() - self._clock, 3),
            "exit_code": int(session.exitstatus),
            "cut_short": bool(session.shouldfail) or session.exitstatus in _EXITS_BEFORE_THE_END,
            "versions": {"pytest-qomino": own_version(), "qiskit": importlib.metadata.version("qiskit")},
            "settings": ini_settings(config) | flag_settings(config),
            "num_tests": {status: statuses[status] for status in _STATUSES_WORST_FIRST},
            "num_failed_subtests": self._num_failed_subtests,
            "pytest_totals": self._pytest_totals(),
            "num_checks": {outcome: outcomes[outcome] for outcome in WORST_FIRST},
            "num_unproved_passes": sum(
                check["outcome"] == "pass" and not check["proved"] for check in checks
            ),
            # In an order that does not depend on which worker was first.
            "checks": sorted(checks, key=lambda check: (WORST_FIRST.index(check["outcome"]), check["test"])),
            "other_failures": sorted(self._other_failures, key=lambda failure: failure["test"]),
            "selection": config.stash.get(REPORT, None),
        }
        document["typed_names"] = self._typed_names(document["selection"])
        other_warnings: list[str] = []
        for key in config.stash.get(KEYS, []):
            value = document[key.name] = key.value(document)
            if value is not None:
                other_warnings += key.warnings(value)
        document["warnings"] = warnings_of(document) + other_warnings
        return document


def _status(report: pytest.TestReport) -> str | None:
    if report.failed:
        return "error" if report.when in ("setup", "teardown") else "failed"
    if report.skipped:
        return "xfailed" if hasattr(report, "wasxfail") else "skipped"
    if report.passed and report.when == "call":
        return "xpassed" if hasattr(report, "wasxfail") else "passed"
    return None


def _subtest(report: pytest.TestReport) -> str:
    return str(report.head_line).removeprefix(report.location[2]).strip()
