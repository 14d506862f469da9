"""What is seen while a test, a fixture or an import is under way, before any source is read."""

from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

from pytest_qomino._selection.recording.callers import Place
from pytest_qomino._selection.recording.nodes import Change, Node
from pytest_qomino._selection.recording.usage import Usage

Built = WeakValueDictionary[int, Any]
"""Definitions of gates by their ids. Each leaves as it dies, since another may then get its id."""


@dataclass(eq=False, slots=True)
class Trace:
    """What happened while one thing was under way.

    Attributes:
        lines: The lines that ran, by path.
        inputs: The value of each input that was read, and the places in the project that read it.
        modules: The paths of the modules that were imported for the first time.
        listed: The modules that a library imported by name, and may search in ways that we cannot see.
        names: The names in text that was evaluated.
        needed: A place in each function on which it depends though the function may not have run.
        written: The files that were made, and so are not inputs.
        begun: Of those, the folders and the files opened to append, whose content another run may find there.
        output: What went into the files that it wrote, which is known once it has ended.
        fed_by: The same for the files that it read, and that another wrote.
        changes: What it changed in objects that were there before it.
        hits: The ``functools`` caches that answered for it.
        built: What ran to build the definitions of gates, by their class.
        reused: The classes of the gates whose definitions it found built by another.
        definitions: The definitions that it built or copied from those.
    """

    lines: dict[str, set[int]] = field(default_factory=dict)
    inputs: dict[str, tuple[str, set[Place]]] = field(default_factory=dict)
    modules: set[str] = field(default_factory=set)
    listed: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)
    needed: set[Place] = field(default_factory=set)
    written: set[str] = field(default_factory=set)
    begun: set[str] = field(default_factory=set)
    output: Usage | None = None
    fed_by: set[Usage] = field(default_factory=set)
    changes: list[Change] = field(default_factory=list)
    hits: set[Node] = field(default_factory=set)
    built: dict[str, "Trace"] = field(default_factory=dict)
    reused: set[str] = field(default_factory=set)
    definitions: Built = field(default_factory=WeakValueDictionary)

    def with_built(self) -> list["Trace"]:
        """Return itself and the traces of the definitions that were built inside it."""
        return [self, *(trace for built in list(self.built.values()) for trace in built.with_built())]


@dataclass(eq=False, slots=True, kw_only=True)
class Module:
    """A file of the project, as it was when it was imported.

    Attributes:
        about: Its ordinary classes, and the libraries of their bases, once its import has ended.
    """

    path: str
    content: bytes
    package: str
    trace: Trace = field(default_factory=Trace)
    about: dict[str, Any] = field(default_factory=dict)
