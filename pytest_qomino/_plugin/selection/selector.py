"""The hooks that deselect tests, and that bring one back when it turns out to be at risk."""

from collections.abc import Callable, Generator, Mapping
from pathlib import Path
from typing import Any

import pytest

from pytest_qomino._core.message import plural
from pytest_qomino._plugin.selection import REPORT
from pytest_qomino._plugin.selection.order import likely_failures_first
from pytest_qomino._selection import PIN_MARKER
from pytest_qomino._selection.choosing.choice import Choice, add_victims, choose
from pytest_qomino._selection.choosing.snapshot import REACHED, Snapshot
from pytest_qomino._selection.choosing.summary import describe
from pytest_qomino._selection.choosing.victims import Victims
from pytest_qomino._selection.history import stored_id
from pytest_qomino._selection.options import Options
from pytest_qomino._selection.recording.tracers.base import Tracer
from pytest_qomino._selection.sharing import Changes

_FILTERS = ("keyword", "markexpr", "deselect", "lf", "stepwise", "pyargs")
_ORDERINGS = ("failedfirst", "newfirst", "stepwise")


class Selector:
    """In a run that only records, it selects nothing and only names the victims of each test.

    Attributes:
        num_uncollected: The number of tests that were left out with their whole file, before pytest saw them.
        restored: The tests that were deselected, and then run after all.
    """

    def __init__(
        self,
        config: pytest.Config,
        options: Options,
        snapshot: Snapshot,
        tracer: Tracer,
        changed_by_imports: Callable[[], Mapping[str, set[str]]],
    ) -> None:
        self.num_uncollected = 0
        self.restored: set[pytest.Item] = set()
        self._config, self._options, self._snapshot, self._tracer = config, options, snapshot, tracer
        self._changed_by_imports = changed_by_imports
        self._victims = Victims(snapshot, [])
        self._choice: Choice | None = None
        self._dropped: dict[str, list[pytest.Item]] = {}
        self._num_left_for_later = 0
        self._has_new_plan = False
        self._is_worker = hasattr(config, "workerinput")
        self._waiting: list[pytest.Item] = []  # The victims that this worker has yet to run.
        self._uncollected: dict[Path, list[str]] = {}
        self._quiet: dict[Path, list[str]] = {}
        # A filter needs the tests themselves, and so does an optimiser, which may choose any of them.
        if options.method == "affected" and not options.explain and not self._has_any(_FILTERS):
            self._quiet = {options.root / name: tests for name, tests in snapshot.quiet_files.items()}
        self._folders = {(config.invocation_params.dir / argument).resolve() for argument in config.args}

    @pytest.hookimpl(wrapper=True)
    def pytest_ignore_collect(self, collection_path: Path) -> Generator[None, bool | None, bool | None]:
        is_ignored = yield
        is_named = self._folders.isdisjoint(collection_path.parents)
        if is_ignored or is_named or collection_path not in self._quiet:
            return is_ignored
        self._uncollected[collection_path] = self._quiet[collection_path]
        return True

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, Any, Any]:
        """Choose last of all, among the tests that -k, --lf and other plugins have left."""
        result = yield
        with self._tracer.paused():
            dropped = self._select(items)
        self._report(items)
        if dropped:
            self._config.hook.pytest_deselected(items=dropped)
        return result

    def find_victims(self, item: pytest.Item, changes: Changes) -> list[str]:
        """Return the tests that `item` has put at risk, and queue those of them that were deselected."""
        reasons = self._victims.of_test(stored_id(item.nodeid), changes) if changes else {}
        if not reasons or (choice := self._choice) is None:
            return list(reasons)
        left_out = sorted(reasons.keys() & self._dropped.keys())
        for test in reasons.keys() & choice.selected:
            if not choice.facts[test].reason:
                choice.facts[test] = choice.facts[test]._replace(risk=REACHED, reason=reasons[test])
        session = item.session
        if left_out and not (session.shouldfail or session.shouldstop) and item in session.items:
            self._restore(choice, left_out, after=item)
        for test in left_out:
            if test in choice.selected:
                choice.facts[test] = choice.facts[test]._replace(risk=REACHED, reason=reasons[test])
            else:
                self._num_left_for_later += 1
        return list(reasons)

    def _restore(self, choice: Choice, victims: list[str], *, after: pytest.Item) -> None:
        session = after.session
        start = session.items.index(after) + 1
        # A worker cannot give back a test, since xdist's controller hands them out.
        later = {} if self._is_worker else {item: stored_id(item.nodeid) for item in session.items[start:]}
        add_victims(choice, victims, yet_to_run=later.values())
        restored = [item for test in victims if test in choice.selected for item in self._dropped.pop(test)]
        displaced = [item for item, test in later.items() if test not in choice.selected]
        for item in displaced:
            self._dropped.setdefault(later.pop(item), []).append(item)
        if displaced:
            self._config.hook.pytest_deselected(items=displaced)
        if self._is_worker:
            self._waiting = sorted([*self._waiting, *restored], key=self._position)
        elif restored or displaced:
            session.items[start:] = sorted([*later, *restored], key=self._position)
        session.testscollected += len(restored) - len(displaced)
        self.restored.update(restored)
        self._has_new_plan |= bool(restored or displaced)

    def next_item(self, item: pytest.Item, planned: pytest.Item | None) -> pytest.Item | None:
        """Return the test that runs after `item`, which pytest had `planned` before any was restored."""
        session = item.session
        if not self._has_new_plan or session.shouldfail or session.shouldstop or item not in session.items:
            return planned
        if self._is_worker:
            return self._waiting[0] if self._waiting else planned
        following = session.items[session.items.index(item) + 1 :]
        return following[0] if following else None

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(
        self, item: pytest.Item, nextitem: pytest.Item | None
    ) -> Generator[None, Any, Any]:
        """xdist's controller knows tests by their place in a fixed list, so victims borrow that of `item`."""
        result = yield
        session = item.session
        if not self._waiting or item in self.restored:
            return result
        place = session.items.index(item)
        try:
            while self._waiting and not (session.shouldfail or session.shouldstop):
                victim = session.items[place] = self._waiting.pop(0)
                self._config.hook.pytest_runtest_protocol(item=victim, nextitem=nextitem)
        finally:
            session.items[place] = item
        return result

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, Any]:
        try:
            return (yield)
        finally:
            if self._choice is not None and self._num_left_for_later:
                tests = plural(self._num_left_for_later, "test")
                self._choice.notes.append(
                    f"Warning: edited code changed state that it shares with {tests} that did not run. "
                    "The next run will select what is left."
                )
            if self._has_new_plan or self._num_left_for_later:
                self._report(
                    list(dict.fromkeys([*session.items, *sorted(self.restored, key=self._position)]))
                )

    def _select(self, items: list[pytest.Item]) -> list[pytest.Item]:
        ids = {item: stored_id(item.nodeid) for item in items}
        self._victims = Victims(self._snapshot, list(ids.values()))
        if self._options.method is None:
            return []
        uncollected = [test for tests in self._uncollected.values() for test in tests]
        self.num_uncollected = len(uncollected)
        asked_for = self._asked_for(ids)
        choice = self._choice = choose(
            self._snapshot,
            [*ids.values(), *uncollected],
            method=self._options.method,
            budget=self._options.budget,
            pinned={ids[item] for item in items if item.get_closest_marker(PIN_MARKER)},
            asked_for=asked_for,
            linked=self._linked(set(ids.values()) - asked_for.keys()),
        )
        dropped = [item for item in items if ids[item] not in choice.selected]
        for item in dropped:
            self._dropped.setdefault(ids[item], []).append(item)
        items[:] = [item for item in items if ids[item] in choice.selected]
        if not self._has_any(_ORDERINGS) and not self._victims.share_state(choice.selected):
            items[:] = likely_failures_first(
                items, lambda item: (choice.facts[ids[item]].risk, -len(choice.faults.get(ids[item], ())))
            )
        return dropped

    def _linked(self, tests: set[str]) -> dict[str, str]:
        """Return a reason for each unchanged test among these that shared state ties to a changed one."""
        victims, known = self._victims, self._snapshot.tests
        reasons = victims.of_imports(self._changed_by_imports())
        changed = [test for test in victims.positions if test in reasons or victims.is_edited(test)]
        reasons = victims.predecessors(changed) | reasons
        return {test: reason for test, reason in reasons.items() if test in tests and not known[test].reason}

    def _report(self, items: list[pytest.Item]) -> None:
        if self._choice is not None and self._options.method is not None:
            order = [test for item in items if (test := stored_id(item.nodeid)) in self._choice.selected]
            with self._tracer.paused():
                self._config.stash[REPORT] = describe(
                    self._choice, self._snapshot, self._options.method, order
                )

    def _position(self, item: pytest.Item) -> int:
        return self._victims.positions.get(stored_id(item.nodeid), 0)

    def _asked_for(self, ids: dict[pytest.Item, str]) -> dict[str, str]:
        reasons = {}
        if self._has_any(["lf"]):
            failed = self._config.cache.get("cache/lastfailed", {})
            reasons = {test: "--lf asks for it" for item, test in ids.items() if item.nodeid in failed}
        outside = {path for path in {item.path for item in ids} if self._options.root not in path.parents}
        for item, test in ids.items() if outside else ():
            if item.path in outside:
                reasons[test] = "it lies outside the rootdir, where two tests can have one id"
        named = {
            ((self._config.invocation_params.dir / path).resolve(), name)
            for path, _, name in (argument.partition("::") for argument in self._config.args)
            if name
        }
        for item, test in ids.items() if named else ():
            name = test.partition("::")[2]
            if (item.path, name) in named or (item.path, name.partition("[")[0]) in named:
                reasons[test] = "the command line names it"
        return reasons

    def _has_any(self, options: Any) -> bool:
        return any(getattr(self._config.option, option, None) for option in options)
