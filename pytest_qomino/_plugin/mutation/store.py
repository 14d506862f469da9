"""The history, as mutation uses it. If it is damaged or cannot be written, mutants run all the same."""

import functools
from collections.abc import Mapping

import pytest

from pytest_qomino._mutation.memory import MutantMemory
from pytest_qomino._mutation.mutants import Mutant
from pytest_qomino._mutation.project import Project
from pytest_qomino._plugin.selection.sessions import Leader
from pytest_qomino._selection import history
from pytest_qomino._selection.choosing.choice import choose
from pytest_qomino._selection.choosing.snapshot import UNCHANGED, Snapshot
from pytest_qomino._selection.choosing.sources import Sources
from pytest_qomino._selection.mutants import Reach, version_of


class Store:
    """Made once the tests have run, so that it holds their new records."""

    def __init__(self, config: pytest.Config, project: Project) -> None:
        recording = config.pluginmanager.get_plugin("qomino-selection")
        assert isinstance(recording, Leader)
        self._path, self._project, self._error = recording.options.history, project, ""
        self._changes = recording.changes
        self._contents = recording.recorded()
        self.memory = MutantMemory(self._contents or history.Contents(), functools.cache(self._has_changed))
        self._reach: Reach | None = None

    def tests_that_can_notice(self, mutant: Mutant, tests: Mapping[str, float]) -> list[str]:
        """Return those of `tests` that run the mutant's call, or take something from code that did."""
        contents = self._contents or history.Contents()
        if self._reach is None:
            records = {test: contents.tests[test].parts if test in contents.tests else "" for test in tests}
            self._reach = Reach(contents.parts, records)
        direct = sorted(test for test in mutant.direct_tests if test in tests)
        return list(dict.fromkeys([*self._reach.tests(mutant.statement), *direct]))

    def costs(self, seconds: Mapping[str, float]) -> dict[str, float]:
        """Return the durations without the set-up that a test happened to do for others."""
        records = self._contents.tests if self._contents else {}
        return {test: records[test].seconds if test in records else seconds[test] for test in seconds}

    def covering_tests(self, tests: Mapping[str, float]) -> set[str]:
        """Return those of `tests` that a selection would keep if it knew of no mutant."""
        if self._contents is None or self._changes is None:
            return set()
        try:
            snapshot = Snapshot.take(self._contents, self._changes)
        except (ValueError, TypeError, LookupError):
            return set()
        known = {test: facts for test, facts in snapshot.tests.items() if test in tests}
        snapshot.tests = {test: facts._replace(risk=UNCHANGED, reason="") for test, facts in known.items()}
        snapshot.mutants = {}
        pinned = [test for test in known if self._contents.tests[test].pinned]
        return choose(
            snapshot, list(known), method="greedy", budget=None, pinned=pinned, asked_for={}
        ).selected

    def forget_gone(self) -> None:
        """Forget what was found of code that has changed since, among the files that this run looked at."""
        sources, is_asked_for = Sources(self._project.root), functools.cache(self._project.is_asked_for)
        self.memory.forget_gone(
            lambda row: (
                is_asked_for(row.path) and row.version != version_of(sources.outline(row.path), row.function)
            )
        )

    def save(self) -> None:
        try:
            if self._contents is not None:
                self.memory.save(functools.partial(history.add, self._path))
            self._error = ""
        except history.HistoryError as error:
            self._error = str(error)

    def notes(self) -> list[str]:
        is_lost = self._contents is None or self._error
        return [f"{self._error} These results were not stored.".strip()] if is_lost else []

    def _has_changed(self, parts: str) -> bool:
        try:
            return self._changes is None or bool(self._changes.causes(parts))
        except (ValueError, TypeError, LookupError):
            return True
