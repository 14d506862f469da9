"""The outlines of the project's modules as they were imported, and traces translated into their functions."""

import contextlib
import functools
from collections.abc import Iterable
from importlib.util import resolve_name
from typing import Any

from pytest_qomino._selection import parts
from pytest_qomino._selection.recording.callers import Place
from pytest_qomino._selection.recording.imports import IMPORTED
from pytest_qomino._selection.recording.observer import Observer
from pytest_qomino._selection.recording.trace import Trace
from pytest_qomino._selection.recording.usage import Read, Usage
from pytest_qomino._selection.source.outline import CodeBlock, Outline
from pytest_qomino._selection.source.parsing import parse

_RUNS_NO_METHODS = frozenset({"builtins", "__future__", "typing", "pytest", "_pytest", "pytest_qomino", ""})


class Modules:
    """Reads each file when it is first needed.

    Attributes:
        test_paths: The files that hold tests. Like conftest files, they do not count as coverage.
        versions: The digest of each file that has been read.
        aliases: For each global or class in those, the names that its definition mentions.
    """

    def __init__(self, observer: Observer) -> None:
        self.test_paths: set[str] = set()
        self.versions: dict[str, str] = {}
        self.aliases: dict[str, set[str]] = {}
        self._observer = observer
        self._outlines: dict[str, Outline] = {}
        self._blocks = functools.lru_cache(maxsize=2048)(self._find_blocks)  # Tests take the same paths.
        self._children: dict[str, dict[str, str]] = {}

    def refresh(self) -> None:
        """Take account of modules that have been imported since the last call."""
        for name in list(self._observer.paths):
            while "." in name:
                parent, _, child = name.rpartition(".")
                self._children.setdefault(parent, {})[child], name = name, parent

    def is_test_code(self, path: str) -> bool:
        return path in self.test_paths or is_conftest(path)

    def under_test(self) -> set[str]:
        return self._observer.modules.keys() - self.test_paths

    def outline(self, path: str) -> Outline:
        if path not in self._outlines:
            content = self._observer.modules[path].content
            self.versions[path] = parts.digest(content)
            # Of a file that only an import hook can read, any edit counts as one to its top level.
            outline = parse(path, content) or Outline(CodeBlock(path, "", ""), skeleton=parts.UNKNOWN)
            self._outlines[path] = outline
            for name, mentions in outline.aliases.items():
                self.aliases.setdefault(name, set()).update(mentions)
        return self._outlines[path]

    def block_at(self, place: Place) -> CodeBlock:
        outline = self.outline(place[0])
        return outline.lines.get(place[1], (outline.top, 0))[0]

    def about(self, path: str) -> dict[str, Any]:
        """Return the module's ordinary classes, and the libraries that may call methods of the project."""
        module = self._observer.modules[path]
        imported = {
            key.removeprefix("import:")
            for key in module.trace.inputs
            if key.startswith("import:") and "/" not in key
        }
        libraries = imported.union(module.about.get("libraries", ())) - self._observer.imports.packages
        return {"classes": module.about.get("classes", []), "libraries": sorted(libraries - _RUNS_NO_METHODS)}

    def usage(self, trace: Trace) -> Usage:
        """Translate lines into functions."""
        found = Usage(
            modules=trace.modules | trace.lines.keys(), listed={*trace.listed}, names={*trace.names}
        )
        blocks = found.blocks
        for path, numbers in list(trace.lines.items()):
            blocks.update(self._blocks(path, frozenset(numbers)))
        for needed in trace.needed:
            blocks.setdefault(self.block_at(needed), 0)
        for key, (value, places) in list(trace.inputs.items()):
            if key.startswith("package:") and places and all(map(self._sets_version, list(places))):
                key = key.replace("package:", "version:")
            found.inputs[key] = Read(value, frozenset(map(self.block_at, list(places))))
        return found

    def _sets_version(self, place: Place) -> bool:
        path, line = place
        return line in self.outline(path).version_lines

    def _find_blocks(self, path: str, numbers: frozenset[int]) -> dict[CodeBlock, int]:
        lines, blocks, whole = self.outline(path).lines, dict[CodeBlock, int](), []
        for number in numbers:
            if place := lines.get(abs(number)):
                if number > 0:
                    blocks[place[0]] = blocks.get(place[0], 0) | place[1]
                else:
                    whole.append(place[0])
        return {block: (1 << block.num_statements) - 1 for block in whole} | blocks

    def import_usage(self, path: str) -> Usage:
        """The line of ``def f(): return 1`` runs on import whether or not anything calls ``f``."""
        usage = self.usage(self._observer.modules[path].trace)
        doubtful = {block for block in usage.blocks if block.shares_line and block.path == path}
        sure, names = usage.blocks.keys() - doubtful, self.outline(path).top.names | usage.names
        patterns = self.outline(path).top.patterns
        while doubtful:
            names = names.union(*(block.names for block in sure))
            is_any = bool(patterns) or any(block.patterns for block in sure)
            sure = {
                b for b in doubtful if is_any or b.name in names or b.is_decorated or b.name.startswith("__")
            }
            doubtful -= sure
            if not sure:
                break
        for block in doubtful:
            del usage.blocks[block]
        return usage

    def reached_from(self, path: str, usage: Usage) -> set[str]:
        """Return the modules that the code of one can use, beyond those that it was seen to import."""
        outline, package, paths = (
            self.outline(path),
            self._observer.modules[path].package,
            self._observer.paths,
        )
        names = {package}
        for name in outline.lazy_imports:
            with contextlib.suppress(ImportError):
                names.add(resolve_name(name, package))
        found = {paths[prefix] for name in names for prefix in _prefixes(name) if prefix in paths}
        mentions = outline.top.names.union(*(block.names for block in outline.blocks.values()))
        imported = {key.removeprefix(IMPORTED) for key in usage.inputs if key.startswith(IMPORTED)}
        found |= self.submodules(found | imported, mentions)
        if "__getattr__" in outline.blocks or "__getattr__" in outline.aliases:  # It loads them lazily.
            found |= self.submodules([path], None)
        if {"sys", "modules"} <= outline.top.names:
            found |= self.under_test()
        return found

    def submodules(self, modules: Iterable[str], mentions: set[str] | None) -> set[str]:
        """Return what can be reached from these packages as attributes, since someone else imported it."""
        known, paths = self._observer.modules, self._observer.paths
        pending = [known[path].package for path in modules if path.endswith("__init__.py")]
        # A folder without an __init__ file has no module to stand for it.
        pending += [name for name in self._children.keys() & (mentions or ()) if name not in paths]
        found: set[str] = set()
        while pending:
            for child, name in self._children.get(pending.pop(), {}).items():
                if mentions is None or child in mentions:
                    found.update(filter(None, [paths.get(name)]))
                    pending.append(name)
        return found


def is_conftest(path: str) -> bool:
    return path.rpartition("/")[2] == "conftest.py"


def _prefixes(name: str) -> list[str]:
    words = name.split(".")
    return [".".join(words[: count + 1]) for count in range(len(words))]
