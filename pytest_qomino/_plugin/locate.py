"""`--qomino-locate`: record the line that adds each gate, and rank the lines over all failed checks."""

import contextlib
import linecache
import os
import sysconfig
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest
import qiskit

from pytest_qomino._core.installed import is_installed
from pytest_qomino._core.message import plural
from pytest_qomino._core.scope import Scope
from pytest_qomino._gate_calls.recording import recording
from pytest_qomino._plugin.github import Annotation, annotate
from pytest_qomino._plugin.report_keys import ReportKey, add_to_report
from pytest_qomino._plugin.tracebacks import verdicts_in
from pytest_qomino._suspects.ranking import Ranking, Vote, votes_of

_MAX_LINES = 5
_MAX_REPORTED = 50
_NOT_THE_PROJECT = (
    Path(__file__).parents[1],
    Path(qiskit.__file__).parent,
    Path(sysconfig.get_path("stdlib")),
)


class LocatePlugin:
    """The suspects travel on each report as `qomino_votes`, which xdist sends to the controller."""

    def __init__(self, config: pytest.Config, scope: Scope) -> None:
        self._config, self._ranking = config, Ranking()
        scope.records_lines = True
        stack = contextlib.ExitStack()
        stack.enter_context(recording(self._name_of))
        config.add_cleanup(stack.close)
        add_to_report(config, ReportKey("suspect_lines", lambda _: self._described()))

    def _name_of(self, file: str) -> str | None:
        """The project reaches beyond the rootdir, to an editable install."""
        path = Path(os.path.abspath(file))
        if not path.is_file() or is_installed(path) or any(map(path.is_relative_to, _NOT_THE_PROJECT)):
            return None
        root = self._config.rootpath
        return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        report = yield
        if report.failed and call.excinfo:
            bugs = [verdict for verdict in verdicts_in(call.excinfo.value) if verdict.outcome == "bug"]
            report.qomino_votes = [[list(vote) for vote in votes_of(bug.suspects)] for bug in bugs]
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for votes in getattr(report, "qomino_votes", ()):
            self._ranking.add(report.nodeid, [Vote(*vote) for vote in votes])

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if not (lines := self._described()[:_MAX_LINES]):
            return
        terminalreporter.section("qomino: suspect lines")
        annotations = []
        for line in lines:
            total = f"of {plural(self._ranking.num_checks, 'failed check')}"
            mended, others = line["num_repaired"], line["num_checks"] - line["num_repaired"]
            tally = (
                f"a change here repairs {mended:,} {total}" if mended else f"a suspect in {others:,} {total}"
            )
            if mended and others:
                tally += f", and it is a suspect in {others:,} more"
            terminalreporter.line(f"{line['place']}: {tally}", bold=True)
            if line["source"]:
                terminalreporter.line(f"    {line['source']}")
            example = f"In {line['test']}: {line['example']}"
            terminalreporter.line(f"    {example}")
            file, _, number = line["place"].rpartition(":")
            message = f"{tally.capitalize()}.\n{example}"
            annotations.append(Annotation(self._config.rootpath / file, int(number), "Suspect line", message))
        annotate(terminalreporter, "error", annotations)

    def _described(self) -> list[dict[str, Any]]:
        described = []
        for line in self._ranking.best()[:_MAX_REPORTED]:
            file, _, number = line.place.rpartition(":")
            source = linecache.getline(str(self._config.rootpath / file), int(number)).strip()
            described.append(line._asdict() | {"source": source[:200] or None})
        return described
