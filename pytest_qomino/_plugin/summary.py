"""The lines at the end of a run."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from pytest_qomino._core.message import plural
from pytest_qomino._plugin.records import Record, is_expected_failure
from pytest_qomino._report.comparison import DeviceComparison, lines_of

_MAX_LISTED = 20
_FAINT_SHARE = 0.1
_OF_A_FAILURE = ("outcome", "reason", "raised", "excused")
_OF_A_CELL = (*_OF_A_FAILURE, "compared", "device_error", "device_error_low", "device_error_high")


class Summary:
    """Counts the records on reports, which under xdist arrive from the workers."""

    def __init__(self, random_seed: int) -> None:
        self._random_seed = random_seed
        self._backends: set[str] = set()
        self._num_passed = self._shots = 0
        self._num_inexact = self._num_unproved = self._num_random = self._num_faint = 0
        self._not_passed: list[Record] = []
        self._budgets: list[tuple[str, str]] = []
        self._compared: dict[str, list[Record]] = defaultdict(list)
        self._failed_places: list[dict[str, Any]] = []
        self._failed_tests: set[str] = set()
        self._xfailed_tests: set[str] = set()

    def add(self, report: Any) -> None:
        """Count in the outcome of `report`, and its checks."""
        if report.failed:
            self._failed_tests.add(report.nodeid)
        elif report.skipped and hasattr(report, "wasxfail"):
            self._xfailed_tests.add(report.nodeid)
        if hasattr(report, "qomino_failed_on"):
            self._failed_places.append(report.qomino_failed_on)
        for record in getattr(report, "qomino_checks", ()):
            if record["compared"]:
                self._compared[report.nodeid].append({key: record[key] for key in _OF_A_CELL})
            self._backends.add(record["backend"])
            self._shots += record["shots"]
            self._num_inexact += not record["exact"]
            self._num_random += record["seed"] == self._random_seed
            if record["outcome"] == "pass":
                self._add_pass(report.nodeid, record)
            else:
                self._not_passed.append({"test": report.nodeid} | {key: record[key] for key in _OF_A_FAILURE})

    def _add_pass(self, test: str, record: Record) -> None:
        self._num_passed += 1
        self._num_unproved += not record["proved"]
        self._num_faint += record["right_share"] is not None and record["right_share"] < _FAINT_SHARE
        if record["error_budget"]:
            self._budgets.append((test, record["error_budget"]["text"]))

    def device_tables(self) -> list[dict[str, Any]]:
        """Return the tables of devices. They go by each whole test, whichever phase or subtest failed."""
        comparison = DeviceComparison()
        for test, records in self._compared.items():
            is_let_off = any(record["excused"] for record in records)
            has_failed = test in self._failed_tests or (test in self._xfailed_tests and not is_let_off)
            comparison.add(records, has_failed=has_failed)
        for place in self._failed_places:
            comparison.add_failure(place)
        return comparison.tables()

    def write(self, terminal: Any) -> None:
        """Write the section."""
        if not self._num_passed and not self._not_passed:
            return
        failures = [
            record
            for record in self._not_passed
            if not is_expected_failure(record, test_failed=record["test"] in self._failed_tests)
        ]
        terminal.section("qomino")
        terminal.line(self._tally(failures))
        for line in self._remarks():
            terminal.line(line)
        raised = [record for record in failures if record["raised"]]
        raised.sort(key=lambda record: (record["outcome"] != "bug", record["test"], record["reason"]))
        for record in raised[:_MAX_LISTED]:
            is_bug = record["outcome"] == "bug"
            line = f"{record['outcome'].upper()} {record['test']}: {record['reason']}"
            terminal.line(line, red=is_bug, yellow=not is_bug)
        if len(raised) > _MAX_LISTED:
            terminal.line(f"and {len(raised) - _MAX_LISTED:,} more")

    def _tally(self, failures: list[Record]) -> str:
        outcomes = Counter(record["outcome"] for record in failures) + Counter({"pass": self._num_passed})
        counts = [
            f"{outcomes[name]:,} {name}" for name in ("pass", "bug", "noise", "undecided") if outcomes[name]
        ]
        if num_expected := len(self._not_passed) - len(failures):
            counts.append(plural(num_expected, "expected failure"))
        checks = plural(self._num_passed + len(self._not_passed), "check")
        backends = ", ".join(sorted(self._backends))
        return f"{checks} on {backends}: {', '.join(counts)}; {plural(self._shots, 'shot')}"

    def _remarks(self) -> Iterator[str]:
        if self._num_inexact:
            yield f"{plural(self._num_inexact, 'check')} had no exact stage and went by counts alone."
        if self._num_unproved:
            unproved = plural(self._num_unproved, "check")
            yield f"{unproved} passed on samples of inputs, parameters or shots (not proved)."
        if self._num_faint:
            yield (
                f"{plural(self._num_faint, 'check')} passed with the right result in under a tenth of the"
                " shots. --qomino-max-device-error asks for more."
            )
        if self._num_random:
            yield f"The random seed was {self._random_seed}: --qomino-seed {self._random_seed} repeats it."
        for test, budget in sorted(self._budgets)[:_MAX_LISTED]:
            yield f"PASS {test}\n{textwrap.indent(budget, '  ')}"
        if len(self._budgets) > _MAX_LISTED:
            yield f"and {len(self._budgets) - _MAX_LISTED:,} more budgets, in --qomino-report"
        for table in self.device_tables():
            yield from lines_of(table)
