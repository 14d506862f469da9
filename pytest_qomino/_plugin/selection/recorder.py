"""The hooks of a process that runs tests. Each test's record leaves on its tear-down report.

All the work is done under the observer's guard, so that an error in it changes no test's result.
"""

import functools
import multiprocessing
from collections import Counter
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

from pytest_qomino._plugin import pytest_internals
from pytest_qomino._plugin.selection.plugin_files import PluginFiles
from pytest_qomino._selection import PIN_MARKER, native_variables, parts
from pytest_qomino._selection.history import stored_id
from pytest_qomino._selection.recording.dependencies import Dependencies
from pytest_qomino._selection.recording.fingerprints import ATOMS, identity
from pytest_qomino._selection.recording.modules import is_conftest
from pytest_qomino._selection.recording.observer import Observer
from pytest_qomino._selection.recording.state import Exchange
from pytest_qomino._selection.recording.trace import Trace
from pytest_qomino._selection.recording.tracers.base import first_line
from pytest_qomino._selection.recording.usage import Read, Usage
from pytest_qomino._selection.recording.variables import Variable
from pytest_qomino._selection.sharing import FIXTURE, PARAMETER, Changes, Sharing
from pytest_qomino._selection.unmocked import os, sys, time

_CONFIG = "pytest's config"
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
    exchange: Exchange = field(default_factory=Exchange)
    variable: Variable | None = None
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


@dataclass(slots=True)
class _Test:
    """The test that is under way.

    Attributes:
        shared_seconds: The time that it spent on fixtures that serve other tests too.
        changes: What it and the set-up of those fixtures did to shared state.
        exchange: Known once its own fixtures are torn down.
        victims: The tests that those changes put at risk.
        tear_downs: For each shared fixture that ended with it, its last user and the parts of its tear-down.
    """

    item: pytest.Item
    started_at: float
    trace: Trace = field(default_factory=Trace)
    fixtures: set[_SharedFixture] = field(default_factory=set)
    parameters: list[Variable] = field(default_factory=list)
    shared_seconds: float = 0
    has_failed: bool = False
    changes: Changes = field(default_factory=dict)
    exchange: Exchange | None = None
    victims: list[str] = field(default_factory=list)
    tear_downs: list[tuple[str, list[str]]] = field(default_factory=list)


class Recorder:
    """`find_victims` hears what each test did to shared state, and returns the tests that are at risk."""

    def __init__(
        self,
        config: pytest.Config,
        observer: Observer,
        dependencies: Dependencies,
        find_victims: Callable[[pytest.Item, Changes], list[str]],
    ) -> None:
        self._config, self._observer, self._dependencies = config, observer, dependencies
        self._state, self._find_victims = dependencies.state, find_victims
        self._files: dict[Path, _File] = {}
        self._fixtures: dict[object, _SharedFixture] = {}
        self._ended: list[_SharedFixture] = []
        self._test: _Test | None = None
        self._num_takers: Counter[int] = Counter()  # Of each parameter, by its identity.
        self._parameter_names: dict[int, str] = {}
        self._run_part, self._run_size = "", tuple[int, ...]()
        self._loaded: set[str] = set()
        self._loaded_size: int | None = None
        self._plugin_files = PluginFiles(config, observer.reads)
        observer.watch_path_tests()
        observer.guarded(self._state.variables.add_namespace, config, "config", _CONFIG)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        if not any(isinstance(node, pytest.File) for node in collector.listchain()):
            return (yield)
        file = self._files.setdefault(collector.path, _File())
        if type(collector).__name__ != "DoctestModule" and (path := self._name(collector.path)):
            self._dependencies.modules.test_paths.add(path)
        self._observer.open(file.trace)
        try:
            report = yield
        finally:
            self._observer.check_tracer()
            self._observer.close(file.trace)
        file.is_complete &= report.passed
        return report

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._files.setdefault(item.path, _File(is_complete=False)).tests.append(item.nodeid)
        for key, (name, _) in _parameters(item).items():
            self._num_takers[key] += 1
            self._parameter_names.setdefault(key, f"{PARAMETER}{name} of {stored_id(item.nodeid)}")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Wrapper:
        if self._test is not None:
            self._observer.close(self._test.trace)
        self._observer.check_tracer()
        self._test = _Test(item, started_at=time.perf_counter())
        self._observer.guarded(self._begin_test, self._test)
        self._observer.open(self._test.trace)
        with self._observer.tracer.in_test_phase():
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_call(self) -> Wrapper:
        with self._observer.tracer.in_test_phase():
            return (yield)

    pytest_runtest_teardown = pytest_runtest_call

    def after_tear_down(self) -> None:
        """Call once the test's own fixtures are gone, and again once some that it shares may be."""
        if (test := self._test) is None:
            return
        if test.exchange is None:
            self._observer.drain()
            self._observer.guarded(self._settle_test, test)
        if self._ended:
            self._observer.guarded(self._settle_tear_downs, test)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: pytest.FixtureRequest) -> Wrapper:
        if fixturedef.scope == "function" or (test := self._test) is None:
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
            self._observer.guarded(self._settle_set_up, test, fixture, value)
            test.shared_seconds += time.perf_counter() - started_at
            test.fixtures.add(fixture)
            fixturedef.addfinalizer(lambda: self._begin_tear_down(fixture))  # The last added runs first.

    def pytest_fixture_post_finalizer(self, fixturedef: object) -> None:
        if fixture := self._fixtures.pop(fixturedef, None):
            self._observer.close(fixture.tear_down)
            if fixture.torn_down_at and self._test is not None:
                self._test.shared_seconds += time.perf_counter() - fixture.torn_down_at
            self._ended.append(fixture)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Wrapper:
        report = yield
        if (test := self._test) is None:
            return report
        test.has_failed |= report.failed
        if call.when != "teardown":
            self._observer.guarded(self._note_phase, test)
            return report
        self._observer.check_tracer()
        self.after_tear_down()
        self._observer.close(test.trace)
        unrecorded = {"id": report.nodeid}
        report.qomino_record = self._observer.guarded(self._record, test) or unrecorded
        if self._observer.failure:
            report.qomino_record["failure"] = self._observer.failure
        self._test = None
        return report

    def _begin_test(self, test: _Test) -> None:
        self._refresh()
        self._file(test.item)  # Later, the file's collection would take the blame for this test's changes.
        self._plugin_files.begin_test()
        for key, (_, value) in _parameters(test.item).items():
            if self._num_takers[key] > 1:
                test.parameters.append(self._state.variables.add_value(self._parameter_names[key], value))

    def _note_phase(self, test: _Test) -> None:
        self._plugin_files.note_fixtures(test.item)
        if self._fixtures:
            names = pytest_internals.fixture_names(test.item)
            test.fixtures.update(fixture for fixture in self._fixtures.values() if fixture.name in names)
            if any(fixture.asks_by_name for fixture in test.fixtures):
                test.fixtures.update(self._fixtures.values())
        if (
            self._observer.reads.has_started_pool and multiprocessing.active_children()
        ):  # Such as a pool that it reuses.
            test.trace.inputs["process:multiprocessing"] = parts.UNKNOWN, set()

    def _settle_set_up(self, test: _Test, fixture: _SharedFixture, value: object) -> None:
        self._refresh()
        fixture.usage = self._dependencies.modules.usage(fixture.set_up)
        fixture.asks_by_name = any("getfixturevalue" in block.names for block in fixture.usage.blocks)
        names = pytest_internals.fixture_names(test.item)
        others = (other for other in self._fixtures.values() if other.name in names)
        given = [*test.parameters, *(other.variable for other in others if other.variable)]
        paths = self._reachable(test.item, fixture.usage)
        fixture.exchange = self._state.exchange(fixture.set_up, fixture.usage, paths=paths, given=given)
        test.changes |= fixture.exchange.changes
        if type(value) is str or type(value) not in ATOMS:  # A string may name a folder.
            fixture.variable = self._state.variables.add_value(FIXTURE + fixture.key.lstrip(":"), value)

    def _begin_tear_down(self, fixture: _SharedFixture) -> None:
        fixture.torn_down_at = time.perf_counter()
        self._observer.open(fixture.tear_down)
        if fixture.variable is not None:  # Its tear-down may count on the value's being freed.
            self._state.variables.remove(fixture.variable)

    def _settle_test(self, test: _Test) -> None:
        self._refresh()
        item = test.item
        # A test depends on its own function even if a mark kept that from running.
        function = getattr(item, "function", None)
        code = getattr(getattr(function, "__wrapped__", function), "__code__", None)
        if code is not None and (path := self._observer.paths_by_filename.get(code.co_filename)):
            test.trace.needed.add((path, first_line(code)))
        usage = self._dependencies.modules.usage(test.trace)
        usage.names.add(getattr(item, "originalname", item.name))  # Its decorators may hold its data.
        usage.modules.update(*(fixture.usage.modules for fixture in test.fixtures))
        test.exchange = self._state.exchange(
            test.trace,
            usage,
            paths=self._reachable(item, usage),
            given=[*test.parameters, *(fixture.variable for fixture in test.fixtures if fixture.variable)],
            behind=[fixture.usage for fixture in test.fixtures],
            test=stored_id(item.nodeid),
        )
        test.changes |= test.exchange.changes
        for parameter in test.parameters:
            self._state.variables.remove(parameter)
        test.victims = self._find_victims(item, test.changes)

    def _reachable(self, item: pytest.Item, usage: Usage) -> frozenset[str]:
        """Return the modules whose variables a test can reach, with the config if it can get hold of that."""
        paths = self._dependencies.reachable(usage, self._file(item).roots)
        if "pytestconfig" in pytest_internals.fixture_names(item) or "config" in usage.mentions():
            return paths | {_CONFIG}
        return paths

    def _refresh(self) -> None:
        if self._dependencies.refresh():
            self._run_size = ()

    def _record(self, test: _Test) -> dict[str, Any]:
        """Return built-in values only, since xdist sends them to the controller."""
        dependencies, item = self._dependencies, test.item
        self._refresh()
        self._note_libraries()
        file = self._file(item)
        record: dict[str, Any] = {
            "id": item.nodeid,
            "parts": [self._run(), file.parts, *self._parts(test, file)],
            "fixtures": {fixture.key: round(fixture.seconds, 6) for fixture in test.fixtures},
            "seconds": time.perf_counter() - test.started_at,
            "shared_seconds": test.shared_seconds,
            "pinned": item.get_closest_marker(PIN_MARKER) is not None,
            "tear_downs": test.tear_downs,
            "victims": test.victims,
        }
        if not file.is_listed:
            file.is_listed = True
            if file.is_complete and self._collects_whole_files():
                strict = dependencies.parts_of(
                    dependencies.modules.usage(file.trace), file.roots, strict=True
                )
                record["listing"] = [file.tests, [*strict, file.parts, self._run()]]
        record["new_parts"] = dependencies.maker.take_new()
        return record

    def _parts(self, test: _Test, file: _File) -> list[str]:
        dependencies, item = self._dependencies, test.item
        # A doctest's code is in no module, and its text is a docstring.
        is_doctest = not isinstance(item, pytest.Function)
        ids = dependencies.parts_of(dependencies.modules.usage(test.trace), file.roots, strict=is_doctest)
        for fixture in test.fixtures:
            fixture.last_user = item.nodeid
            fixture.usage.parts = fixture.usage.parts or dependencies.parts_of(fixture.usage)
            ids.append(dependencies.maker.through(f"the fixture {fixture.name}", fixture.usage.parts))
        exchanges = [test.exchange or Exchange(), *(fixture.exchange for fixture in test.fixtures)]
        inherited = self._plugin_files.served_to(item, self._files)
        uses, follows, imports = set[str](), set[str](), set[str]()
        for exchange in exchanges:
            inherited |= exchange.inherited
            uses |= exchange.uses
            follows |= exchange.follows
            imports |= exchange.imports
            if test.has_failed:
                follows |= exchange.follows_loosely
        sharing = Sharing(
            uses=sorted(uses), changes=test.changes, follows=sorted(follows), imports=sorted(imports)
        )
        if any(sharing):
            ids.append(dependencies.maker.add(parts.SHARING, body=sharing._asdict()))
        return ids + dependencies.through(inherited)

    def _settle_tear_downs(self, test: _Test) -> None:
        """A fixture may be torn down after a test that never used it, so its last user gets the credit."""
        ended, self._ended = self._ended, []
        self._refresh()
        for fixture in ended:
            usage = self._usage(fixture.tear_down)
            # It may undo what its set-up did.
            ids, changes = self._settled(fixture.tear_down, usage, given=fixture.exchange.changed)
            user = test.item.nodeid if fixture in test.fixtures else fixture.last_user
            test.tear_downs.append((user or test.item.nodeid, ids))
            test.victims += self._find_victims(test.item, changes)
            for name, signatures in changes.items():
                test.changes[name] = [*test.changes.get(name, ()), *signatures]

    def _file(self, item: pytest.Item) -> _File:
        file = self._files.setdefault(item.path, _File(is_complete=False))
        if not file.parts:
            observer, root = self._observer, self._config.rootpath
            folders = [folder for folder in item.path.parents if folder not in root.parents]
            conftests = {self._name(folder, "conftest.py") for folder in item.path.parents}
            watched = {
                self._name(folder, name) for folder in folders for name in ("conftest.py", "__init__.py")
            }
            file.roots = frozenset(observer.modules.keys() & {self._name(item.path), *conftests, *watched})
            usage = self._usage(file.trace)
            # A new conftest or __init__ file matters, and so does the whole of a file that is not Python.
            for path in filter(None, {*watched, self._name(item.path)} - observer.modules.keys()):
                usage.inputs[f"file:{path}"] = Read(observer.inputs.value(f"file:{path}"))
            usage.inputs[f"opened:{self._name(item.path)}"] = Read("")
            ids, _ = self._settled(file.trace, usage, file.roots)
            file.parts = self._dependencies.maker.group(ids)
        return file

    def _run(self) -> str:
        """Return the part for hooks, plugins and what libraries read once."""
        trace = self._observer.run
        size = (sum(map(len, trace.lines.values())), *map(len, (trace.inputs, trace.modules, trace.names)))
        if size != self._run_size:
            usage = self._usage(trace)
            # A conftest file concerns the tests below it, unless one of its hooks ran.
            usage.modules -= {path for path in trace.modules if is_conftest(path)} - trace.lines.keys()
            ids, _ = self._settled(trace, usage)
            self._run_part = self._dependencies.maker.group(ids)
            self._run_size = size
        return self._run_part

    def _note_libraries(self) -> None:
        """Their code is not traced, so an edit to one concerns each test that ends after it was loaded."""
        observer = self._observer
        for name in sys.modules.keys() & self._unloaded_libraries:
            self._unloaded_libraries.remove(name)
            observer.reads.add(observer.run, f"installed:{name}")
        if (size := native_variables.loaded_size()) is None or size != self._loaded_size:
            self._loaded_size = size
            for path in native_variables.loaded_files() - self._loaded:
                self._loaded.add(path)
                name = native_variables.stored_name(path, observer.inputs)
                observer.reads.add(observer.run, native_variables.LOADED + name)

    @functools.cached_property
    def _unloaded_libraries(self) -> set[str]:
        return set(self._observer.inputs.search.installed_modules)

    def _usage(self, trace: Trace) -> Usage:
        return self._dependencies.modules.usage(trace)

    def _settled(
        self, trace: Trace, usage: Usage, roots: frozenset[str] = frozenset(), given: Iterable[Variable] = ()
    ) -> tuple[list[str], Changes]:
        """Return the parts for something other than a test, and what it did to shared state."""
        dependencies = self._dependencies
        exchange = self._state.exchange(trace, usage, paths=dependencies.reachable(usage, roots), given=given)
        return dependencies.parts_of(usage, roots) + dependencies.through(
            exchange.inherited
        ), exchange.changes

    def _collects_whole_files(self) -> bool:
        return not getattr(self._config.option, "lf", False) and not any("::" in a for a in self._config.args)

    def _name(self, *path: Path | str) -> str | None:
        return self._observer.places.name(os.path.join(*path))


def _parameters(item: pytest.Item) -> dict[int, tuple[str, object]]:
    """Return the name and value of each parameter that may hold state, by its identity."""
    given = getattr(getattr(item, "callspec", None), "params", {})
    return {identity(value): (name, value) for name, value in given.items() if type(value) not in ATOMS}
