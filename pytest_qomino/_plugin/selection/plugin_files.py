"""The files that pytest's plugins read once, and then serve to many tests."""

from collections.abc import Iterable
from pathlib import Path

import pytest

from pytest_qomino._plugin import pytest_internals
from pytest_qomino._selection.recording.reads import Reads
from pytest_qomino._selection.recording.usage import Read, Usage


class PluginFiles:
    """A plugin's files count for each test that uses one of its fixtures.

    If it reads one for a test that uses none of them, they count for every later test.
    """

    def __init__(self, config: pytest.Config, reads: Reads) -> None:
        self._by_plugin = reads.by_plugin
        self._used_plugins: set[str] = set()
        self._num_read: dict[str, int] = {}
        self._serve_all: set[str] = set()
        plugins = (getattr(plugin, "__name__", "") for plugin in config.pluginmanager.get_plugins())
        reads.plugins = {str(name).partition(".")[0] for name in plugins} - {"", "pytest_qomino"}

    def begin_test(self) -> None:
        self._used_plugins = set()
        self._num_read = {name: len(trace.inputs) for name, trace in self._by_plugin.items()}

    def note_fixtures(self, item: pytest.Item) -> None:
        """Call this before the tear-down, after which pytest forgets those that were asked for by name."""
        if self._by_plugin:
            self._used_plugins |= pytest_internals.fixture_packages(item)

    def served_to(self, item: pytest.Item, test_files: Iterable[Path]) -> dict[str, Usage]:
        self.note_fixtures(item)
        for plugin in self._by_plugin.keys() - self._used_plugins:
            if len(self._by_plugin[plugin].inputs) > self._num_read.get(plugin, 0):
                self._serve_all.add(plugin)
        found = {}
        for plugin in self._by_plugin.keys() & (self._used_plugins | self._serve_all):
            # A file that is named after one file of tests serves that one, as a snapshot does.
            others = {path.stem for path in test_files} - {item.path.stem}
            inputs = {
                key: Read(value)
                for key, (value, _) in self._by_plugin[plugin].inputs.items()
                if others.isdisjoint(name.partition(".")[0] for name in key.partition(":")[2].split("/"))
            }
            found[f"the plugin {plugin}"] = Usage(inputs=inputs)
        return found
