"""The hooks that deselect tests, in the process that collects them."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from pytest_qomino._plugin.selection import REPORT
from pytest_qomino._plugin.selection.order import likely_failures_first
from pytest_qomino._selection import PIN_MARKER
from pytest_qomino._selection.choosing.choice import choose
from pytest_qomino._selection.choosing.snapshot import Snapshot
from pytest_qomino._selection.choosing.summary import describe
from pytest_qomino._selection.history import stored_id
from pytest_qomino._selection.options import Options
from pytest_qomino._selection.recording.tracers.base import Tracer

_FILTERS = ("keyword", "markexpr", "deselect", "lf", "stepwise", "pyargs")
_ORDERINGS = ("failedfirst", "newfirst", "stepwise")


class Selector:
    """`num_uncollected` counts the tests that were left out with their whole file, before pytest saw them."""

    def __init__(self, config: pytest.Config, options: Options, snapshot: Snapshot, tracer: Tracer) -> None:
        self.num_uncollected = 0
        self._config, self._options, self._snapshot, self._tracer = config, options, snapshot, tracer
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
        if dropped:
            self._config.hook.pytest_deselected(items=dropped)
        return result

    def _select(self, items: list[pytest.Item]) -> list[pytest.Item]:
        ids = {item: stored_id(item.nodeid) for item in items}
        uncollected = [test for tests in self._uncollected.values() for test in tests]
        self.num_uncollected = len(uncollected)
        method = self._options.method
        assert method is not None
        choice = choose(
            self._snapshot,
            [*ids.values(), *uncollected],
            method=method,
            budget=self._options.budget,
            pinned={ids[item] for item in items if item.get_closest_marker(PIN_MARKER)},
            asked_for=self._asked_for(ids),
        )
        dropped = [item for item in items if ids[item] not in choice.selected]
        items[:] = [item for item in items if ids[item] in choice.selected]
        if not self._has_any(_ORDERINGS):
            items[:] = likely_failures_first(
                items, lambda item: (choice.facts[ids[item]].risk, -len(choice.faults.get(ids[item], ())))
            )
        self._config.stash[REPORT] = describe(choice, self._snapshot, method, [ids[item] for item in items])
        return dropped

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
