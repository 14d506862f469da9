"""Which of the project's files a piece of code imports, whether or not it was the first to do so."""

import contextlib
import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Iterable
from typing import Any

from pytest_qomino._selection.recording.observer import Observer
from pytest_qomino._selection.source.outline import COMPUTED_IMPORT, Block


class Imports:
    """Resolves the names in import statements. `test_paths` is the live set of the files that hold tests."""

    def __init__(self, observer: Observer, test_paths: set[str]) -> None:
        self._observer, self._test_paths = observer, test_paths
        self._children: dict[str, dict[str, str]] = {}
        self._resolved: dict[Block, tuple[set[str], set[str]]] = {}

    def refresh(self) -> None:
        """Take account of modules that have been imported since the last call."""
        self._resolved.clear()
        self._children.clear()
        for name in list(self._observer.paths):
            parent, _, child = name.rpartition(".")
            self._children.setdefault(parent, {})[child] = name

    def all_modules(self) -> set[str]:
        return self._observer.modules.keys() - self._test_paths

    def of(self, block: Block) -> tuple[set[str], set[str]]:
        """Return the modules that a block imports, and the other files that decide what it imports."""
        if block not in self._resolved:
            self._resolved[block] = self._resolve(block)
        return self._resolved[block]

    def submodules(self, modules: Iterable[str], mentions: set[str] | None) -> set[str]:
        """Return what can be reached from these packages as attributes, since someone else imported it."""
        paths = self._observer.paths
        pending = [self._observer.modules[path].package for path in modules if path.endswith("__init__.py")]
        found = set()
        while pending:
            for child, name in self._children.get(pending.pop() or "?", {}).items():
                if mentions is None or child in mentions:
                    found.add(paths[name])
                    pending.append(name)
        return found

    def _resolve(self, block: Block) -> tuple[set[str], set[str]]:
        paths = self._observer.paths
        package = self._observer.modules[block.path].package
        names = set() if block.key else {package}
        for name in block.imports:
            with contextlib.suppress(ImportError):
                names.add(importlib.util.resolve_name(name, package))
        modules = {paths[prefix] for name in block.dotted for prefix in _prefixes(name) if prefix in paths}
        files: set[str] = set()
        for name in {prefix for full in names if full for prefix in _prefixes(full)}:
            if name in paths:
                modules.add(paths[name])
            else:
                files.update(filter(None, map(self._observer.places.name, self._files(name))))
        if COMPUTED_IMPORT in block.names or {"sys", "modules"} <= block.names:
            modules |= self.all_modules()
        return modules | (files & self._observer.modules.keys()), files - self._observer.modules.keys()

    def _files(self, name: str) -> list[str]:
        """Return the file of a module that was not traced, or those that would make a missing one appear."""
        if name in sys.modules:
            file = _attributes(name).get("__file__")
            return [file] if isinstance(file, str) else []
        parent, _, child = name.rpartition(".")
        if parent:
            attributes = _attributes(parent)
            folders = [] if child in attributes else list(attributes.get("__path__", ()))
        elif name in sys.stdlib_module_names:
            folders = []
        else:
            folders = [self._observer.inputs.root, os.path.join(self._observer.inputs.root, "src")]
            folders += [entry for entry in sys.path if entry.startswith(self._observer.inputs.root)]
        suffixes = (".py", "/__init__.py", importlib.machinery.EXTENSION_SUFFIXES[0])
        return [os.path.join(folder, child + suffix) for folder in folders for suffix in suffixes]


def _attributes(name: str) -> dict[str, Any]:
    """Read a module's globals without waking one that loads lazily."""
    try:
        return object.__getattribute__(sys.modules[name], "__dict__")
    except (KeyError, AttributeError):
        return {}


def _prefixes(name: str) -> list[str]:
    words = name.split(".")
    return [".".join(words[: count + 1]) for count in range(len(words))]
