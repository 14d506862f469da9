"""The hooks of a process that runs tests. Each test's record leaves on its tear-down report."""

import multiprocessing
import time
from collections.abc import Generator, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

from pytest_qomino._plugin import pytest_internals
from pytest_qomino._plugin.selection.held import HeldByPytest
from pytest_qomino._selection import PIN_MARKER
from pytest_qomino._selection.parts import UNKNOWN
from pytest_qomino._selection.recording.dependencies import Dependencies, is_conftest
from pytest_qomino._selection.recording.nodes import Node
from pytest_qomino._selection.recording.observer import Observer
from pytest_qomino._selection.recording.trace import Trace
from pytest_qomino._selection.recording.tracers.base import first_line
from pytest_qomino._selection.recording.usage import Usage

Wrapper = Generator[None, Any, Any]


@dataclass(eq=False, slots=True)
class _SharedFixture:
    """One value of a fixture that serves several tests."""

    key: str
    name: str
    set_up: Trace = field(default_factory=Trace)
    tear_down: Trace = field(default_factory=Trace)
    seconds: float = 0
    usage: Usage = field(default_factory=Usage)
    inherited: dict[str, Usage] = field(default_factory=dict)
    root: Node | None = None
    asks_by_name: bool = False
    last_user: str | None = None
    torn_down_at: float = 0


@dataclass(slots=True)
class _File:
    """One file of tests, and what collecting it took."""

    trace: Trace = field(default_factory=Trace)
    tests: list[str] = field(default_factory=list)
    is_complete: bool = True
    is_listed: bool = False
    roots: frozenset[str] = frozenset()
    parts: str = ""


class Recorder:
    def __init__(self, config: pytest.Config, observer: Observer) -> None:
        self._config, self._observer = config, observer
        self._dependencies = Dependencies(observer)
        self._files: dict[Path, _File] = {}
        self._fixtures: dict[object, _SharedFixture] = {}
        self._ended: list[_SharedFixture] = []
        self._trace = Trace()
        self._used: set[_SharedFixture] = set()
        self._shared_seconds = 0.0
        self._run_part, self._run_size = "", tuple[int, ...]()
        self._held = HeldByPytest(config, observer, self._dependencies.state)
        observer.watch_path_tests()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        if not any(isinstance(node, pytest.File) for node in collector.listchain()):
            return (yield)
        file = self._files.setdefault(collector.path, _File())
        if type(collector).__name__ != "DoctestModule" and (path := self._name(collector.path)):
            self._dependencies.modules.test_paths.add(path)
        self._observer.open(file.trace, checks_heap=False)
        try:
            report = yield
        finally:
            self._observer.check_tracer()
            self._observer.close(file.trace)
        file.is_complete &= report.passed
        return report

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._files.setdefault(item.path, _File(is_complete=False)).tests.append(item.nodeid)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Wrapper:
        self._observer.close(self._trace)
        self._observer.check_tracer()
        with self._observer.tracer.paused():
            self._trace, self._used, self._shared_seconds = Trace(), set(), 0.0
            self._held.begin(item)
            self._observer.open(self._trace, checks_heap=False)
        with self._observer.tracer.in_test_phase():
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_call(self) -> Wrapper:
        with self._observer.tracer.in_test_phase():
            return (yield)

    pytest_runtest_teardown = pytest_runtest_call

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: pytest.FixtureRequest) -> Wrapper:
        if fixturedef.scope == "function":
            return (yield)
        key = f"{request.node.nodeid}::{fixturedef.argname}[{getattr(request, 'param_index', 0)}]"
        fixture = self._fixtures[fixturedef] = _SharedFixture(key, fixturedef.argname)
        started_at = time.perf_counter()
        self._observer.open(fixture.set_up)
        value = None
        try:
            value = yield
            return value
        finally:
            self._observer.close(fixture.set_up)
            fixture.seconds = time.perf_counter() - started_at
            with self._observer.tracer.paused():
                fixture.root = self._held.hold(value, f"the fixture {fixture.name}")
                self._refresh()
                fixture.usage = self._dependencies.modules.usage(fixture.set_up)
                held = [*self._held.parameters.values(), *_roots(self._fixtures.values())]
                fixture.inherited = self._dependencies.exchange(fixture.set_up, fixture.usage, held=held)
            fixture.asks_by_name = any("getfixturevalue" in block.names for block in fixture.usage.blocks)
            self._shared_seconds += time.perf_counter() - started_at
            self._used.add(fixture)
            fixturedef.addfinalizer(lambda: self._begin_tear_down(fixture))  # The last added runs first.

    def pytest_fixture_post_finalizer(self, fixturedef: object) -> None:
        if fixture := self._fixtures.pop(fixturedef, None):
            self._observer.close(fixture.tear_down)
            self._shared_seconds += time.perf_counter() - fixture.torn_down_at if fixture.torn_down_at else 0
            self._ended.append(fixture)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Wrapper:
        report = yield
        if call.when != "teardown":
            self._note_shared_fixtures(item)
            self._held.note_fixtures(item)
            if call.when == "call" and multiprocessing.active_children():  # Such as a pool that it reuses.
                self._trace.inputs["process:multiprocessing"] = UNKNOWN, set()
            return report
        self._observer.check_tracer()
        with self._observer.tracer.paused():
            self._observer.close(self._trace)
            report.qomino_record = self._record(item)
        return report

    def _begin_tear_down(self, fixture: _SharedFixture) -> None:
        fixture.torn_down_at = time.perf_counter()
        self._observer.open(fixture.tear_down)
        if fixture.root is not None:  # Its tear-down may count on the value's being freed.
            self._held.release(fixture.root)

    def _refresh(self) -> None:
        if self._dependencies.refresh():
            self._run_size = ()

    def _note_shared_fixtures(self, item: pytest.Item) -> None:
        if self._fixtures:
            names = pytest_internals.fixture_names(item)
            self._used.update(fixture for fixture in self._fixtures.values() if fixture.name in names)
            if any(fixture.asks_by_name for fixture in self._used):
                self._used.update(self._fixtures.values())

    def _record(self, item: pytest.Item) -> dict[str, Any]:
        """Return built-in values only, since xdist sends them to the controller."""
        dependencies = self._dependencies
        self._refresh()
        file = self._file(item)
        parts = [self._run(), file.parts, *self._parts(item, file)]
        record: dict[str, Any] = {
            "id": item.nodeid,
            "parts": parts,
            "fixtures": {fixture.key: round(fixture.seconds, 6) for fixture in self._used},
            "shared_seconds": self._shared_seconds,
            "pinned": item.get_closest_marker(PIN_MARKER) is not None,
        }
        if self._ended:
            record["tear_downs"] = self._tear_downs(item)
        if not file.is_listed:
            file.is_listed = True
            if file.is_complete and self._collects_whole_files():
                strict = dependencies.parts_of(
                    dependencies.modules.usage(file.trace), file.roots, strict=True
                )
                record["listing"] = [file.tests, [*strict, file.parts, self._run()]]
        record["new_parts"] = dependencies.maker.take_new()
        return record

    def _parts(self, item: pytest.Item, file: _File) -> list[str]:
        dependencies = self._dependencies
        self._add_own_code(item)
        usage, inherited = (
            dependencies.modules.usage(self._trace),
            self._held.read_by_plugins(item, self._files),
        )
        # A doctest's code is in no module, and its text is a docstring.
        parts = dependencies.parts_of(usage, file.roots, strict=not isinstance(item, pytest.Function))
        for fixture in self._used:
            fixture.last_user = item.nodeid
            fixture.usage.parts = fixture.usage.parts or dependencies.parts_of(fixture.usage)
            parts.append(dependencies.maker.through(f"the fixture {fixture.name}", fixture.usage.parts))
            inherited |= fixture.inherited
            usage.add(Usage(dict.fromkeys(fixture.usage.blocks, 0), modules=fixture.usage.modules))
        usage.names.add(getattr(item, "originalname", item.name))  # Its decorators may hold its data.
        held = self._held.reached_by(item) + _roots(self._used)
        inherited |= dependencies.exchange(self._trace, usage, roots=file.roots, held=held)
        inherited |= dependencies.state.through_unseen_objects(usage)
        return parts + dependencies.through(inherited)

    def _add_own_code(self, item: pytest.Item) -> None:
        """A test depends on its own function even if a mark kept that from running."""
        function = getattr(item, "function", None)
        code = getattr(getattr(function, "__wrapped__", function), "__code__", None)
        if code is not None and (path := self._observer.paths_by_filename.get(code.co_filename)):
            self._trace.needed.add((path, first_line(code)))

    def _tear_downs(self, item: pytest.Item) -> list[tuple[str, list[str]]]:
        """A fixture may be torn down after a test that never used it, so its last user gets the credit."""
        ended, self._ended = self._ended, []
        found = []
        for fixture in ended:
            usage = self._dependencies.modules.usage(fixture.tear_down)
            inherited = self._dependencies.exchange(fixture.tear_down, usage)
            parts = self._dependencies.parts_of(usage) + self._dependencies.through(inherited)
            found.append((fixture.last_user or item.nodeid, parts))
        return found

    def _file(self, item: pytest.Item) -> _File:
        file = self._files.setdefault(item.path, _File(is_complete=False))
        if not file.parts:
            observer, root = self._observer, self._config.rootpath
            folders = [folder for folder in item.path.parents if folder not in root.parents]
            conftests = {self._name(folder / "conftest.py") for folder in item.path.parents}
            watched = {self._name(f / name) for f in folders for name in ("conftest.py", "__init__.py")}
            file.roots = frozenset(observer.modules.keys() & {self._name(item.path), *conftests})
            usage = self._dependencies.modules.usage(file.trace)
            inherited = self._dependencies.exchange(file.trace, usage, roots=file.roots)
            # A new conftest or __init__ file matters, and so does the whole of a file that is not Python.
            for path in filter(None, {*watched, self._name(item.path)} - observer.modules.keys()):
                usage.inputs[f"file:{path}"] = observer.inputs.value(f"file:{path}"), frozenset()
            parts = self._dependencies.parts_of(usage, file.roots)
            file.parts = self._dependencies.maker.group(parts + self._dependencies.through(inherited))
        return file

    def _run(self) -> str:
        """Return the part for hooks, plugins and what libraries read once."""
        trace = self._observer.run
        size = (sum(map(len, trace.lines.values())), *map(len, (trace.inputs, trace.modules, trace.names)))
        if size != self._run_size:
            usage = self._dependencies.modules.usage(trace)
            # A conftest file concerns the tests below it, unless one of its hooks ran.
            usage.modules -= {path for path in trace.modules if is_conftest(path)} - trace.lines.keys()
            inherited = self._dependencies.exchange(trace, usage)
            parts = self._dependencies.parts_of(usage) + self._dependencies.through(inherited)
            self._run_part, self._run_size = self._dependencies.maker.group(parts), size
        return self._run_part

    def _collects_whole_files(self) -> bool:
        return not getattr(self._config.option, "lf", False) and not any("::" in a for a in self._config.args)

    def _name(self, path: Path) -> str | None:
        return self._observer.places.name(str(path))


def _roots(fixtures: Iterable[_SharedFixture]) -> list[Node]:
    return [fixture.root for fixture in fixtures if fixture.root]
