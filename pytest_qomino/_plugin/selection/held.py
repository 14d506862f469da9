"""What pytest and its plugins keep from one test to the next: fixtures, parameters, the config and files."""

import gc
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pytest

from pytest_qomino._plugin import pytest_internals
from pytest_qomino._selection.recording.nodes import Node
from pytest_qomino._selection.recording.observer import Observer
from pytest_qomino._selection.recording.state import SharedState
from pytest_qomino._selection.recording.usage import Usage


class HeldByPytest:
    """Has those objects watched. `parameters` holds the roots for the current test's, by their ids."""

    def __init__(self, config: pytest.Config, observer: Observer, state: SharedState) -> None:
        self.parameters: dict[int, Node] = {}
        self._config, self._observer, self._state = config, observer, state
        self._kept_parameters: dict[int, Node] = {}
        self._used_plugins: set[str] = set()
        self._num_read: dict[str, int] = {}
        self._serve_all: set[str] = set()
        self._in_config: list[Node] | None = None
        plugins = (getattr(plugin, "__name__", "") for plugin in config.pluginmanager.get_plugins())
        observer.reads.plugins = {str(name).partition(".")[0] for name in plugins} - {"", "pytest_qomino"}

    def hold(self, value: object, name: str, *, is_library: bool = False) -> Node | None:
        """`name` is for explanations."""
        root = self._observer.guarded(lambda: self._observer.heap.hold(value, is_library=is_library))
        if root is not None:
            self._state.held[root] = name
        return root

    def release(self, root: Node) -> None:
        self._observer.guarded(self._observer.heap.release, root)

    def begin(self, item: pytest.Item) -> None:
        """Watch this test's parameters, and let go of the last test's unless it left something in them."""
        if self._in_config is None:
            self._in_config = self._hold_config()
        self._num_read = {name: len(trace.inputs) for name, trace in self._observer.reads.by_plugin.items()}
        for key, root in self.parameters.items():
            if self._state.holds_state(root):
                self._kept_parameters[key] = root
            else:
                self.release(root)
                del self._state.held[root]
        self.parameters = {}
        for name, value in getattr(getattr(item, "callspec", None), "params", {}).items():
            known = self.parameters.get(id(value)) or self._kept_parameters.get(id(value))
            if held := known or self.hold(value, f"the parameter {name}"):
                self.parameters[id(value)] = held

    def reached_by(self, item: pytest.Item) -> list[Node]:
        sees_config = not {"request", "pytestconfig"}.isdisjoint(pytest_internals.fixture_names(item))
        return [*self.parameters.values(), *((self._in_config or ()) if sees_config else ())]

    def note_fixtures(self, item: pytest.Item) -> None:
        """Call this before the tear-down, after which pytest forgets those that were asked for by name."""
        if self._observer.reads.by_plugin:
            self._used_plugins |= pytest_internals.fixture_packages(item)

    def read_by_plugins(self, item: pytest.Item, files: Iterable[Path]) -> dict[str, Usage]:
        """A plugin may read a file once and serve it to each test that uses one of its fixtures.

        One that reads a file for a test that uses none of them may serve it to any test.
        """
        found = {}
        by_plugin = self._observer.reads.by_plugin
        self.note_fixtures(item)
        used, self._used_plugins = self._used_plugins, set()
        for plugin in by_plugin.keys() - used:
            if len(by_plugin[plugin].inputs) > self._num_read.get(plugin, 0):
                self._serve_all.add(plugin)
        for plugin in by_plugin.keys() & (used | self._serve_all):
            # A file that is named after one file of tests serves that one, as a snapshot does.
            others = {path.stem for path in files} - {item.path.stem}
            inputs = {
                key: (value, frozenset[Any]())
                for key, (value, _) in by_plugin[plugin].inputs.items()
                if others.isdisjoint(name.partition(".")[0] for name in key.partition(":")[2].split("/"))
            }
            found[f"the plugin {plugin}"] = Usage(inputs=inputs)
        return found

    def _hold_config(self) -> list[Node]:
        """pytest changes its stash with every test, so watch that only if the project may use it."""
        for cls in map(type, vars(self._config).values()):  # A plugin's own books change with every test too.
            package = cls.__module__.partition(".")[0]
            if package in self._observer.reads.plugins - self._observer.imports.packages:
                self._observer.heap.pass_over(cls)
        uses_stash = any(b"stash" in module.content for module in self._observer.modules.values())
        values = [vars(self._config), *(gc.get_referents(self._config.stash) if uses_stash else ())]
        return [root for value in values if (root := self.hold(value, "pytest's config", is_library=True))]
