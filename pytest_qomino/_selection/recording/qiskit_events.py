"""What Qiskit, rustworkx and Stim do unseen: read files in native code, and keep gates' definitions."""

import contextlib
import functools
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterator
from io import FileIO
from typing import Any, Protocol

import pytest

from pytest_qomino._selection.recording.events import Listener, hidden
from pytest_qomino._selection.recording.trace import Built

_INCLUDE = re.compile(r"""\binclude\s*["']([^"'\n]+)["']""")
_READERS = {"qiskit.qasm2": ("load", "loads"), "qiskit.qasm3": ("load_experimental", "loads_experimental")}
_FILE_READERS = {
    "stim": ("Circuit.from_file", "DetectorErrorModel.from_file", "read_shot_data_file"),
    "rustworkx": (
        *("PyGraph.read_edge_list", "PyDiGraph.read_edge_list"),
        *("from_node_link_json_file", "read_graphml", "read_matrix_market_file"),
    ),
}
WRAPPED = ("qiskit", *_FILE_READERS)
_GATES = "qiskit.circuit.instruction"


class Definitions(Protocol):
    """Hears of the definitions of gates whose class is the project's."""

    paths: dict[str, str]

    def building(self, gate: str) -> contextlib.AbstractContextManager[Built]: ...

    def own_definitions(self) -> Built: ...

    def reuse(self, gate: str) -> None: ...


class QiskitWatcher:
    def __init__(self, listener: Listener, definitions: Definitions, patch: pytest.MonkeyPatch) -> None:
        self._listener, self._definitions, self._patch = listener, definitions, patch
        self.pending = {*_READERS, *_FILE_READERS, _GATES}
        self.catch_up()

    def catch_up(self) -> None:
        """Wrap what has been imported by now."""
        for name in list(filter(self.is_ready, self.pending)):
            self.pending = self.pending - {name}
            module = sys.modules[name]
            if name == _GATES and hasattr(module, "Instruction"):
                self._watch_definitions(module.Instruction)
            for reader in _READERS.get(name, ()):
                if callable(function := getattr(module, reader, None)):
                    self._patch.setattr(module, reader, self._watched_reader(function, reader))
            for cls, _, reader in (dotted.rpartition(".") for dotted in _FILE_READERS.get(name, ())):
                owner = getattr(module, cls, None) if cls else module
                if callable(function := getattr(owner, reader, None)):
                    watched = self._watched_file_reader(function)
                    with contextlib.suppress(TypeError):  # A build in which the class cannot be changed.
                        self._patch.setattr(owner, reader, staticmethod(watched) if cls else watched)

    @staticmethod
    def is_ready(name: str) -> bool:
        spec = getattr(sys.modules.get(name), "__spec__", None)
        return spec is not None and not getattr(spec, "_initializing", False)

    def _watched_file_reader(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        @hidden
        def read(*arguments: Any, **keywords: Any) -> Any:
            file = arguments[0] if arguments else keywords.get("path", keywords.get("file"))
            self._listener("open", (file, "r", os.O_RDONLY), sys._getframe())
            return function(*arguments, **keywords)

        return read

    def _watched_reader(self, function: Callable[..., Any], name: str) -> Callable[..., Any]:
        parameters = inspect.signature(function, follow_wrapped=False).parameters
        first, default_path = next(iter(parameters)), getattr(parameters.get("include_path"), "default", None)

        @functools.wraps(function)
        @hidden
        def read(*arguments: Any, **keywords: Any) -> Any:
            if isinstance(keywords.get("include_path"), Iterator):
                keywords["include_path"] = list(keywords["include_path"])
            source = arguments[0] if arguments else keywords.get(first)
            with contextlib.suppress(TypeError, ValueError):  # The reader itself will say so.
                folders = [*map(os.fsdecode, keywords.get("include_path", default_path) or ())]
                for file in _files_read(source, folders, is_text=name.startswith("loads")):
                    self._listener("open", (file, "r", os.O_RDONLY), sys._getframe())
            return function(*arguments, **keywords)

        return read

    def _watch_definitions(self, instruction: Any) -> None:
        definitions, original, deep_copy = self._definitions, instruction.definition, instruction.__deepcopy__

        under_way: list[int] = []  # A gate's _define() often reads the definition that it has just set.

        @functools.lru_cache(maxsize=1024)
        def is_ours(cls: type) -> bool:
            return any(base.__module__ in definitions.paths for base in cls.__mro__)

        @hidden
        def definition(gate: Any) -> Any:
            cls: type = type(gate)
            if not is_ours(cls):
                return original.fget(gate)
            if (built := _definition(gate)) is None:
                with definitions.building(cls.__name__) as own:
                    under_way.append(id(gate))
                    try:
                        _add(own, built := original.fget(gate))
                    finally:
                        under_way.remove(id(gate))
                return built
            if id(built) not in definitions.own_definitions() and id(gate) not in under_way:
                definitions.reuse(cls.__name__)
            return original.fget(gate)

        @hidden
        def copy(gate: Any, memo: Any = None) -> Any:
            new = deep_copy(gate, memo)
            cls: type = type(gate)
            if is_ours(cls) and id(_definition(gate)) in (own := definitions.own_definitions()):
                _add(own, _definition(new))
            return new

        self._patch.setattr(
            instruction, "definition", property(definition, original.fset, doc=original.__doc__)
        )
        self._patch.setattr(instruction, "__deepcopy__", copy)


def _definition(gate: Any) -> Any:
    """Return the definition that a gate holds, without building it."""
    return getattr(gate, definition_attribute(), None)


@functools.cache
def definition_attribute() -> str:
    """Return the name under which a gate keeps its definition. Ask only once Qiskit is wholly imported."""
    from pytest_qomino._circuits.private import DEFINITION_ATTRIBUTE

    return DEFINITION_ATTRIBUTE


def _add(own: Built, definition: Any) -> None:
    with contextlib.suppress(TypeError):  # An opaque gate has none.
        own[id(definition)] = definition


def _files_read(source: Any, folders: list[str], *, is_text: bool) -> list[str]:
    """Return a program's file, and every place in which a file that it includes is looked for."""
    files = [] if is_text else [os.path.expanduser(os.fsdecode(source))]
    folders = folders + [os.path.dirname(file) for file in files]
    texts = [source] if is_text else [_text(files[0])]
    for text in texts:
        for file in (os.path.join(folder, name) for name in _INCLUDE.findall(text) for folder in folders):
            if file not in files:
                files.append(file)
                texts.append(_text(file))
    return files


def _text(file: str) -> str:
    try:
        with FileIO(file) as stream:
            return stream.readall().decode(errors="replace")
    except OSError:
        return ""
