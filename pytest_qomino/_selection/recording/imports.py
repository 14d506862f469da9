"""Note each import that is made, whether or not it is the first of its module, and where it looked."""

import sys
from collections.abc import Callable, Iterator, Sequence
from importlib.util import resolve_name
from types import FrameType
from typing import Any

from pytest_qomino._selection.inputs import Inputs
from pytest_qomino._selection.parts import MISSING
from pytest_qomino._selection.recording.callers import find_caller
from pytest_qomino._selection.recording.fingerprints import attributes as attributes_of
from pytest_qomino._selection.recording.places import Places
from pytest_qomino._selection.recording.reads import Reads
from pytest_qomino._selection.recording.trace import Trace
from pytest_qomino._selection.unmocked import os

IMPORTED = "imported:"
"""Marks, among a trace's inputs, the path of a module of the project. It is a dependency of another kind."""

_READ_METADATA = ("pkg_resources", "importlib_metadata")  # In ways that are not watched.
_LOADS_TESTS = ("_pytest.pathlib", "_pytest.config")


class ImportWatcher:
    """`files` and `paths` give the path of each module of the project, by its ``__file__`` and by its name.

    Attributes:
        packages: The top-level names of the project's modules.
        on_library: Hears of any other module that the project imports: its name, the names taken from
            it, and the importer's path.
    """

    def __init__(
        self,
        reads: Reads,
        places: Places,
        inputs: Inputs,
        traces: list[Trace],
        files: dict[str, str],
        paths: dict[str, str],
    ) -> None:
        self.packages: set[str] = set()
        self.on_library: Callable[[str, Sequence[str], str], None] = lambda *_: None
        self._reads, self._places, self._inputs = reads, places, inputs
        self._traces, self._files, self._paths = traces, files, paths
        self._noted: set[tuple[object, ...]] = set()
        self._noted_in: Trace | None = None
        self._known_folders: set[str] | None = None

    def is_new(self, key: tuple[object, ...]) -> bool:
        """Tell whether the open trace has yet to meet this import. Native code repeats some very often."""
        if self._traces[-1] is not self._noted_in:
            self._noted_in, self._noted = self._traces[-1], set()
        is_new = key not in self._noted
        self._noted.add(key)
        return is_new

    def note(self, name: str, namespace: Any, names: Any, level: int, frame: FrameType) -> None:
        """`namespace` is None where a function was called, as ``importlib.import_module``."""
        trace = self._traces[-1]
        if level:
            package = namespace.get("__package__") if isinstance(namespace, dict) else None
            if not package or package.count(".") < level - 1:
                return
            name = resolve_name("." * level + name, package)
        asker = _asker(frame)
        is_projects = asker.get("__file__") in self._files
        top = name.partition(".")[0]
        if not name or name.endswith("conftest") or top == "__main__":
            return
        if str(asker.get("__name__")).startswith("coverage."):  # It looks for what --cov names.
            return
        if is_projects and top in _READ_METADATA:
            self._reads.add(trace, "package:*")
        if is_projects and top not in self.packages and top not in sys.stdlib_module_names:
            self.on_library(name, names or (), self._files[asker["__file__"]])
        is_among_libraries = not is_projects and top not in self.packages
        if is_among_libraries and top in sys.modules:
            return
        caller = find_caller(frame, self._files, through_imports=True)
        is_probe = caller.is_importing or caller.kind == "library"
        if is_among_libraries and is_probe:  # It will remember that an optional module is missing.
            self._reads.add(self._traces[0], f"import:{top}")
            return
        if namespace is None and not is_projects and not str(asker.get("__name__")).startswith(_LOADS_TESTS):
            trace.listed.update(filter(None, [self._paths.get(name)]))
        for full_name in _with_submodules(name, names):
            file = attributes_of(sys.modules.get(full_name)).get("__file__")
            if type(file) is str and trace is not self._traces[0]:  # An earlier test may have written it.
                self._reads.outputs.read(trace, file)
            for input_key in self._keys(full_name):
                if input_key.startswith(IMPORTED):
                    places = trace.inputs.setdefault(input_key, ("", set()))[1]
                    places.update(filter(None, [caller.place]))
                else:
                    self._reads.add(trace, input_key, caller.place)

    def _keys(self, name: str) -> Iterator[str]:
        parent, _, child = name.rpartition(".")
        if parent:
            folders = [
                f for f in attributes_of(sys.modules.get(parent)).get("__path__", ()) if type(f) is str
            ]
        elif name in sys.builtin_module_names:
            return
        else:
            yield f"import:{name}"
            folders = self._added_folders()
        file = attributes_of(sys.modules.get(name)).get("__file__")
        for folder in folders:
            if (path := self._places.name(folder)) is not None:
                yield f"import:{path}/{child}"
                if not parent and os.path.isfile(folder):  # An archive.
                    yield f"file:{path}"
        if name in self._paths:
            yield IMPORTED + self._paths[name]
        elif name not in sys.modules:  # It may be there, and not compile.
            search = self._inputs.search
            folders += [] if parent else [*search.entries, *search.test_folders]
            found = (search.find_in(f, child) for f in folders if self._places.name(f) is not None)
            file = next(
                (os.path.join(self._inputs.root, f) for f in found if f != MISSING and f[-1] != "/"), None
            )
        if name not in self._paths and isinstance(file, str) and (path := self._places.name(file)):
            yield f"file:{path}"

    def _added_folders(self) -> list[str]:
        """Return the entries of ``sys.path`` that the project's own code added."""
        if self._known_folders is None:
            self._known_folders = {*self._inputs.search.entries, *self._inputs.search.test_folders}
        entries = (entry for entry in sys.path if type(entry) is str and entry not in self._known_folders)
        return [folder for folder in map(os.path.abspath, entries) if folder not in self._known_folders]


def _asker(frame: FrameType) -> dict[str, Any]:
    """Return the globals of the code that asked for an import."""
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith(
        ("importlib", "_frozen", __package__)
    ):
        frame = frame.f_back
    return frame.f_globals


def _with_submodules(name: str, names: Any) -> list[str]:
    """Return the module's packages, itself, and those of the names after ``import`` that may be modules."""
    words = name.split(".")
    found = [".".join(words[: count + 1]) for count in range(len(words))]
    attributes = attributes_of(sys.modules.get(name))
    if "__path__" in attributes:
        wanted = attributes.get("__all__", ()) if names and "*" in names else names or ()
        found += [f"{name}.{n}" for n in wanted if f"{name}.{n}" in sys.modules or n not in attributes]
    return found
