"""Where an import statement would find a module, without importing anything."""

import functools
import glob
import itertools
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import machinery
from typing import Any

from pytest_qomino._core.installed import INSTALLED, is_installed
from pytest_qomino._selection.parts import MISSING, UNKNOWN, digest
from pytest_qomino._selection.unmocked import fnmatch, os

_MAX_FOLDERS = 20_000
_STANDARD_LIBRARY = (sysconfig.get_path("stdlib"), sysconfig.get_path("platstdlib"))
_LOADERS: Any = (
    (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
    (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
    (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
)


@dataclass(frozen=True, kw_only=True)
class TestLayout:
    """pytest's ini keys of these names."""

    testpaths: list[str]
    python_files: list[str]
    norecursedirs: list[str]


class SearchPath:
    """`entries` is ``sys.path`` as the run began. pytest and the project add to it later."""

    def __init__(self, root: str, entries: list[str], layout: TestLayout) -> None:
        self.entries = [os.path.abspath(entry) for entry in entries]
        self._root, self._layout = root, layout
        self._finders: dict[str, machinery.FileFinder] = {}
        # As of an editable install. pytest's own finder only wraps what the others find.
        others = (
            f for f in sys.meta_path if f is not machinery.PathFinder and not hasattr(f, "mark_rewrite")
        )
        self._other_finders = [finder for finder in others if hasattr(finder, "find_spec")]

    def find(self, name: str) -> str:
        """Return a value that changes when the top-level module `name` may be found elsewhere."""
        beside_tests = [found for f in self.test_folders if (found := self.find_in(f, name)) != MISSING]
        if sum(not found.endswith("/") for found in beside_tests) > 1 and not self._is_test_file(
            name + ".py"
        ):
            return UNKNOWN  # Whichever test imports it first decides for all.
        at_start = (self.find_in(entry, name) for entry in self.entries)
        places = [*self._ask_other_finders(name), *(found for found in at_start if found != MISSING)]
        # Folders without an __init__ file add up, and give way to any real module.
        places = [place for place in places if not place.endswith("/")][:1] or places
        return digest(" ".join(sorted({*places, *beside_tests})))

    def find_in(self, folder: str, name: str) -> str:
        """Return the file, or the folder with a final slash, that `name` stands for in one folder."""
        if folder not in self._finders:
            self._finders[folder] = machinery.FileFinder(folder, *_LOADERS)
        spec = self._finders[folder].find_spec(name)
        if spec is None:
            return MISSING
        return self.name(spec.origin) if spec.origin else self.name(os.path.join(folder, name)) + "/"

    def hiding_modules(self) -> Iterator[tuple[str, str]]:
        """Yield the name and file of each module that may take the place of Python's or an installed one."""
        libraries = [entry for entry in self.entries if is_library(entry)]
        taken = {*sys.stdlib_module_names, *(name for entry in libraries for name in _module_names(entry))}
        scripts = sysconfig.get_path("scripts")
        for folder in sorted({*self.entries, *self.test_folders} - {*libraries, scripts}):
            for name in sorted(_module_names(folder) & taken):
                if (found := self.find_in(folder, name)) != MISSING and not found.endswith("/"):
                    yield name, found

    def installed_sources(self, module: str) -> Iterator[str]:
        """Yield the Python files of a top-level module in ``site-packages``."""
        for start in (os.path.join(entry, module) for entry in self.entries if is_installed(entry)):
            if os.path.isfile(f"{start}.py"):
                yield f"{start}.py"
            for folder, _, files in sorted(os.walk(start)):
                yield from (os.path.join(folder, name) for name in sorted(files) if name.endswith(".py"))

    @functools.cached_property
    def installed_modules(self) -> set[str]:
        """The top-level names in ``site-packages``."""
        return {name for entry in self.entries if is_installed(entry) for name in _module_names(entry)}

    @functools.cached_property
    def test_folders(self) -> list[str]:
        """The rootdir, and the folders that pytest puts on ``sys.path`` to import tests."""
        folders = {self._root}
        for folder in set(map(os.path.dirname, self.test_files)):
            while os.path.isfile(os.path.join(folder, "__init__.py")) and folder != os.path.dirname(folder):
                folder = os.path.dirname(folder)
            folders.add(folder)
        return sorted(folders)

    @functools.cached_property
    def test_files(self) -> list[str]:
        """The conftest files and files of tests that a plain ``pytest`` would find."""
        patterns = (os.path.join(glob.escape(self._root), pattern) for pattern in self._layout.testpaths)
        starts = [path for pattern in patterns for path in glob.glob(pattern, recursive=True)] or [self._root]
        walk = itertools.chain.from_iterable(os.walk(os.path.normpath(start)) for start in starts)
        found = {os.path.join(self._root, "conftest.py")}
        for folder, folders, files in itertools.islice(walk, _MAX_FOLDERS):
            if "pyvenv.cfg" in files or "conda-meta" in folders:
                folders.clear()
            skipped = ("__pycache__", *INSTALLED, *self._layout.norecursedirs)
            folders[:] = sorted(
                f for f in folders if not any(fnmatch.fnmatch(f, pattern) for pattern in skipped)
            )
            found.update(
                os.path.join(folder, f) for f in files if f.endswith(".py") and self._is_test_file(f)
            )
        return sorted(found)

    def _is_test_file(self, name: str) -> bool:
        return name == "conftest.py" or any(
            fnmatch.fnmatch(name, os.path.basename(p)) for p in self._layout.python_files
        )

    def _ask_other_finders(self, name: str) -> Iterator[str]:
        for finder in self._other_finders:
            try:
                spec = finder.find_spec(name, None)
            except Exception:  # The import itself will say so.
                continue
            if spec is not None and spec.has_location and spec.origin:
                yield self.name(spec.origin)

    def name(self, path: str) -> str:
        """Return a name for a path that is the same in every checkout and every environment."""
        if is_library(path) and path.startswith((sys.prefix, sys.base_prefix)):
            return "installed"
        try:
            return os.path.relpath(path, self._root).replace(os.sep, "/")
        except ValueError:  # On another drive.
            return path


def is_library(path: str) -> bool:
    return path.startswith(_STANDARD_LIBRARY) or not INSTALLED.isdisjoint(path.split(os.sep))


def _module_names(folder: str) -> set[str]:
    try:
        return {name.partition(".")[0] for name in os.listdir(folder)} - {"", "__pycache__", "conftest"}
    except OSError:
        return set()
