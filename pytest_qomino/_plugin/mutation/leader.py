"""Once the tests have run, have the mutants judged, keep the results and tell of them."""

import contextlib
import dataclasses
import time
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import Any

import pytest

from pytest_qomino._core.errors import UsageError
from pytest_qomino._core.message import plural
from pytest_qomino._mutation import summary
from pytest_qomino._mutation.campaign import Campaign
from pytest_qomino._mutation.changed_lines import ChangedLines
from pytest_qomino._mutation.circuit_files import circuit_files
from pytest_qomino._mutation.judging import MutantJudge
from pytest_qomino._mutation.mutants import Mutant, list_mutants
from pytest_qomino._plugin.github import Annotation, annotate
from pytest_qomino._plugin.mutation.first_run import FirstRun
from pytest_qomino._plugin.mutation.folders import folder_of, folders_to_cover
from pytest_qomino._plugin.mutation.options import Options
from pytest_qomino._plugin.mutation.processes import Launch, RunnerError, Worker
from pytest_qomino._plugin.mutation.progress import Progress
from pytest_qomino._plugin.mutation.store import Store
from pytest_qomino._plugin.report_keys import ReportKey, add_to_report
from pytest_qomino._plugin.selection import REPORT
from pytest_qomino._selection.history import stored_id

_SECONDS_BETWEEN_WRITES = 2
_NOTHING_FOUND = (
    "No passing test runs a call that adds to a circuit in the project's own code. That is the code below the"
    " rootdir, outside tests and site-packages. Name other code with --qomino-mutate-only."
)
_NOTHING_CHANGED = "No passing test runs a changed line that adds to a circuit, so there is nothing to score."
_NO_FORKS = (
    "Each mutant needed a new process, which is slow: this system has no fork, or a thread was running"
    " or a file was open once the tests were collected."
)
_FLAGS_THAT_NARROW = ("keyword", "markexpr", "deselect", "ignore", "ignore_glob", "lf", "stepwise", "splits")


class Leader:
    """The only process of a plain run, or the controller under xdist."""

    def __init__(self, config: pytest.Config, options: Options, launch: Launch, first_run: FirstRun) -> None:
        self._config, self._options, self._launch, self._first_run = config, options, launch, first_run
        self._errors: list[str] = []
        self._notes: list[str] = []
        self._report: summary.Report | None = None
        add_to_report(config, ReportKey("mutation", lambda _: self._report, lambda _: self._errors))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, Any]:
        flags, recording = self._config.option, self._config.pluginmanager.get_plugin("qomino-selection")
        if recording is not None and not flags.qomino_record:
            recording.keep_records_if_unchanged([stored_id(item.nodeid) for item in session.items])
        result = yield
        if not (flags.collectonly or flags.qomino_explain or getattr(flags, "setuponly", False)):
            self._mutate()
        return result

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        report, least = self._report, self._options.min_score
        if self._options.changed and not (report and report["score"] is not None):
            least = None  # Most changes touch no circuit.
        if report and report["is_complete"] and least and (report["score"] or 0) < least:
            score = report["score"]
            said = "no mutant counts" if score is None else f"the score is {summary.percent(score)}"
            self._errors.append(f"--qomino-min-score asks for {least:g}%, but {said}.")
        if self._errors and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any, exitstatus: int) -> None:
        report = self._report
        if report is None:
            if exitstatus in (pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.INTERRUPTED):
                terminalreporter.write_line(
                    "qomino: No mutant ran, since the tests stopped early.", yellow=True
                )
            return
        terminalreporter.section("qomino mutants")
        if self._options.mutant is not None and report["mutants"]:
            lines = summary.lines_for_one(report["mutants"][0])
        else:
            lines = summary.lines(report, lists_all=self._config.get_verbosity() > 0)
        for line in lines:
            terminalreporter.write_line(line, red=line.startswith("SURVIVED"))
        for note in report["notes"]:
            terminalreporter.write_line(note, yellow=True)
        for error in self._errors:
            terminalreporter.write_line(error, red=True, bold=True)
        annotations = [
            Annotation(Path(self._launch.project.root, path), line, title, message)
            for path, line, title, message in summary.survivors_by_line(report)
        ]
        annotate(terminalreporter, "warning", annotations)

    def _mutate(self) -> None:
        seconds = self._first_run.passing()
        store = Store(self._config, self._launch.project)
        mutants, sources = list_mutants(self._launch.project, self._first_run.sites)
        if (only := self._options.mutant) is not None:
            mutants = [mutant for mutant in mutants if mutant.id == only]
            if not mutants:
                raise pytest.UsageError(
                    f"These tests reach no mutant with the id {only!r}. An edit to a function can change"
                    " the ids in it: --qomino-mutate lists them anew."
                )
            store.memory.forget(mutants[0])
        elif changed := self._options.changed:
            mutants = [
                m for m in mutants if self._has_changed(changed, m.site.file, m.site.line, m.site.end[0])
            ]
        tests = {m: found for m in mutants if (found := store.tests_that_can_notice(m, seconds))}
        campaign = Campaign(tests, MutantJudge(store.costs(seconds)), store.memory)
        try:
            self._run(campaign, store, seconds)
            store.forget_gone()
        except RunnerError as error:
            self._errors.append(str(error))
        finally:
            store.save()
            self._report = self._describe(campaign, list(tests), sources, store.notes())

    def _has_changed(self, changed: ChangedLines, file: str, first: int = 1, last: int | None = None) -> bool:
        try:
            return changed.has_changed(file, first, last)
        except (UsageError, OSError) as error:
            raise pytest.UsageError(str(error)) from None

    def _files_without(self, mutants: Iterable[Mutant]) -> list[str]:
        if self._options.mutant is not None:
            return []
        project, changed = self._launch.project, self._options.changed
        paths = sorted(set(circuit_files(project)).difference(mutant.statement.path for mutant in mutants))
        return [p for p in paths if not changed or self._has_changed(changed, str(Path(project.root, p)))]

    def _run(self, campaign: Campaign, store: Store, seconds: dict[str, float]) -> None:
        flags, first_run = self._config.option, self._first_run
        paths = [Path(self._launch.project.root), *map(Path, self._launch.project.only)]
        launch = dataclasses.replace(
            self._launch,
            covered=folders_to_cover(paths, working_folder=Path(self._launch.folder)),
            copied=[str(folder_of(path)) for path in paths],
            seconds=seconds,
            startup_seconds=first_run.startup_seconds,
            late_imports=list(first_run.late_imports),
            options={name: getattr(flags, name) for name in ["randomly_seed"] if hasattr(flags, name)},
        )
        count = len(flags.tx) if self._config.pluginmanager.has_plugin("dsession") else 1
        progress, saved_at = Progress(self._config, campaign), time.monotonic()

        def on_tick() -> None:
            nonlocal saved_at
            progress.show()
            if time.monotonic() - saved_at > _SECONDS_BETWEEN_WRITES:
                store.save()
                saved_at = time.monotonic()

        with contextlib.ExitStack() as stack:
            workers = [
                stack.enter_context(contextlib.closing(Worker(launch, n, count))) for n in range(count)
            ]
            campaign.run([worker.run for worker in workers], on_tick, lambda: store.covering_tests(seconds))
        if any(worker.lacks_forks for worker in workers):
            self._notes.append(_NO_FORKS)

    def _scope(self) -> Iterator[str]:
        """Yield each way in which the run looked at less than the whole project."""
        project, flags = self._launch.project, self._config.option
        if self._options.mutant is not None:
            yield f"the mutant {self._options.mutant}"
        elif self._options.changed:
            yield f"the lines that changed since {self._options.changed.revision}"
        if project.only:
            yield f"the code in {', '.join(map(project.name, project.only))}"
        selection = self._config.stash.get(REPORT, None)
        if selection and selection["num_selected"] < selection["num_tests"]:
            yield "the tests that --qomino-select kept"
        names_tests = self._config.args_source == pytest.Config.ArgsSource.ARGS and any(
            Path(self._launch.folder, name).resolve() != Path(project.root) for name in self._config.args
        )
        if names_tests or any(getattr(flags, name, None) for name in _FLAGS_THAT_NARROW):
            yield "the tests that the command names"

    def _describe(
        self, campaign: Campaign, mutants: list[Mutant], sources: dict[str, str], notes: list[str]
    ) -> dict[str, Any]:
        results = {mutant: result for mutant in mutants if (result := campaign.results.get(mutant))}
        left_out = campaign.left_out | dict.fromkeys(self._first_run.failed, "failed")
        unmutated = self._files_without(m for m in mutants if m in results or m not in campaign.results)
        report = summary.describe(results, sources, left_out, unmutated)
        notes += self._notes
        if not mutants:
            notes.append(_NOTHING_CHANGED if self._options.changed else _NOTHING_FOUND)
        if scope := list(self._scope()):
            notes.append(f"This is no score of the whole project. It is only of {', and of '.join(scope)}.")
        if num_untested := len(campaign.results) - len(results):
            notes.append(f"Left out {plural(num_untested, 'mutant')} that only such tests run.")
        if campaign.num_recalled:
            notes.append(
                f"{campaign.num_recalled:,} of {plural(len(mutants), 'result')} came from the history."
            )
        num_left = len(mutants) - len(campaign.results)
        if num_left and not self._errors:
            notes.append(f"{plural(num_left, 'mutant')} did not run. The same command goes on from here.")
        report["notes"] += notes
        return report | {
            "is_complete": not num_left,
            "narrowed_to": scope,
            "num_from_history": campaign.num_recalled,
            "min_score": self._options.min_score,
        }
