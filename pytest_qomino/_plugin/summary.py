"""The lines at the end of a run."""

import textwrap
from collections import Counter
from typing import Any

from pytest_qomino._core.message import plural
from pytest_qomino._report.comparison import Comparison, lines_of

_MAX_LISTED = 20
_FAINT_SHARE = 0.1


class Summary:
    """Counts the records on reports, which under xdist arrive from the workers."""

    def __init__(self, random_seed: int) -> None:
        self._random_seed = random_seed
        self._outcomes: Counter[str] = Counter()
        self._backends: set[str] = set()
        self._shots = self._num_inexact = self._num_unproved = self._num_random = self._num_faint = 0
        self._failures: list[tuple[str, str, str]] = []
        self._budgets: list[tuple[str, str]] = []
        self.comparison = Comparison()

    def add(self, report: Any) -> None:
        """Count the checks of `report` in."""
        if hasattr(report, "qomino_failed_on"):
            return self.comparison.add_failure(report.qomino_failed_on)
        self.comparison.add(report.qomino_checks, has_failed=report.failed)
        for record in report.qomino_checks:
            self._outcomes[record["outcome"]] += 1
            self._backends.add(record["backend"])
            self._shots += record["shots"]
            self._num_inexact += not record["exact"]
            self._num_unproved += record["outcome"] == "pass" and not record["proved"]
            is_faint = record["right_share"] is not None and record["right_share"] < _FAINT_SHARE
            self._num_faint += is_faint and record["outcome"] == "pass"
            self._num_random += record["seed"] == self._random_seed
            if record["outcome"] == "pass" and record["error_budget"]:
                self._budgets.append((report.nodeid, record["error_budget"]["text"]))
            is_known_bug = record["outcome"] == "bug" and not report.failed
            if record["raised"] and not is_known_bug:
                self._failures.append((report.nodeid, record["outcome"], record["reason"]))

    def write(self, terminal: Any) -> None:
        """Write the section."""
        if not self._outcomes:
            return
        names = [name for name in ("pass", "bug", "noise", "undecided") if self._outcomes[name]]
        tally = ", ".join(f"{self._outcomes[name]:,} {name}" for name in names)
        checks, backends = plural(self._outcomes.total(), "check"), ", ".join(sorted(self._backends))
        terminal.section("qomino")
        terminal.line(f"{checks} on {backends}: {tally}; {plural(self._shots, 'shot')}")
        if self._num_inexact:
            terminal.line(
                f"{plural(self._num_inexact, 'check')} had no exact stage and went by counts alone."
            )
        if self._num_unproved:
            unproved = plural(self._num_unproved, "check")
            terminal.line(f"{unproved} passed on samples of inputs, parameters or shots (not proved).")
        if self._num_faint:
            terminal.line(
                f"{plural(self._num_faint, 'check')} passed with the right result in under a tenth of the"
                " shots. --qomino-max-device-error asks for more."
            )
        if self._num_random:
            terminal.line(
                f"The random seed was {self._random_seed}: --qomino-seed {self._random_seed} repeats it."
            )
        for test, budget in sorted(self._budgets)[:_MAX_LISTED]:
            terminal.line(f"PASS {test}\n{textwrap.indent(budget, '  ')}")
        if len(self._budgets) > _MAX_LISTED:
            terminal.line(f"and {len(self._budgets) - _MAX_LISTED:,} more budgets, in --qomino-report")
        for table in self.comparison.tables():
            for line in lines_of(table):
                terminal.line(line)
        bugs_first = sorted(self._failures, key=lambda failure: (failure[1] != "bug", failure))
        for test, outcome, reason in bugs_first[:_MAX_LISTED]:
            terminal.line(
                f"{outcome.upper()} {test}: {reason}", red=outcome == "bug", yellow=outcome != "bug"
            )
        if len(bugs_first) > _MAX_LISTED:
            terminal.line(f"and {len(bugs_first) - _MAX_LISTED:,} more")
