"""One test's checks, from when they are made until they are on its reports."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pytest

from pytest_qomino._core.judged import Judged
from pytest_qomino._core.verdict import Verdict
from pytest_qomino._plugin.records import Record, Totals, record_of
from pytest_qomino._plugin.tracebacks import verdicts_in


@dataclass(eq=False)
class _Entry:
    """`verdict` is kept only if it did not pass. `excuse` is why `on_noise` lets the test off."""

    record: Record
    verdict: Verdict | None = None
    details: Callable[[], dict[str, Any]] | None = None
    excuse: str | None = None
    on_noise: str = "fail"


class ItemChecks:
    """Puts the records of a test's checks on its reports, as `qomino_checks`, each on exactly one."""

    def __init__(self, item: pytest.Item) -> None:
        self._item = item
        self._entries: list[_Entry] = []
        self._totals = Totals()

    def add(self, judged: Judged, replay: str | None, compared: dict[str, Any] | None) -> None:
        """Hear of a finished check. In a run on several devices, `compared` is its place in their table."""
        entry = _Entry(record_of(judged, replay), None if judged.verdict.passed else judged.verdict)
        entry.record["compared"] = compared
        if entry.verdict is not None and self._item.config.getoption("qomino_report"):
            from pytest_qomino._report.details import gather_details

            entry.details = gather_details(judged, self._item.config.rootpath)
        self._entries.append(entry)

    def excuse(self, judged: Judged, message: str) -> None:
        """Mark the test as skipped or xfailed at its end, unless something else fails it."""
        entry = next(entry for entry in reversed(self._entries) if entry.verdict is judged.verdict)
        entry.excuse, entry.on_noise = message.partition("\n")[0], judged.settings.on_noise

    def settle(self, report: Any, call: pytest.CallInfo[None], *, is_subtest: bool, has_failed: bool) -> None:
        """Complete `report`. `has_failed` tells whether the test or one of its subtests has failed."""
        entries, self._entries = self._entries, []
        if is_subtest or call.when == "setup":  # Excuses wait for the test's own outcome.
            self._entries = [entry for entry in entries if entry.excuse]
            entries = [entry for entry in entries if not entry.excuse]
        raised = {id(verdict) for verdict in verdicts_in(call.excinfo.value if call.excinfo else None)}
        excused = next((entry for entry in entries if entry.excuse), None)
        if excused and call.when == "call" and report.passed and not has_failed:
            let_off(self._item, report, excused.on_noise, str(excused.excuse))
            raised = {id(entry.verdict) for entry in entries if entry.excuse}
        for entry in entries:
            entry.record["raised"] = id(entry.verdict) in raised
            entry.record["excused"] = entry.excuse is not None
        if hasattr(getattr(self._item, "function", None), "is_hypothesis_test"):
            entries = _without_shrinking(entries)
        if not entries:
            return
        report.qomino_checks = [e.record | {"details": e.details and e.details()} for e in entries]
        self._totals.add(report.qomino_checks)
        properties = self._totals.junit_properties()
        others = [pair for pair in self._item.user_properties if pair[0] not in Totals.PROPERTY_NAMES]
        self._item.user_properties[:] = report.user_properties = others + properties


def let_off(item: pytest.Item, report: Any, on_noise: str, reason: str) -> None:
    """Turn the report of a passed test into that of a skipped or an xfailed one."""
    report.outcome = "skipped"
    if on_noise == "xfail":
        report.wasxfail = report.longrepr = reason
    else:
        report.longrepr = (str(item.path), (item.location[1] or 0) + 1, f"Skipped: {reason}")


def _without_shrinking(entries: list[_Entry]) -> list[_Entry]:
    """Hypothesis fails many times on its way to the smallest example, and only what it raises matters."""
    raised = {entry.record["outcome"] for entry in entries if entry.record["raised"]}
    return [
        entry
        for entry in entries
        if entry.record["raised"] or entry.excuse or entry.record["outcome"] not in raised
    ]
