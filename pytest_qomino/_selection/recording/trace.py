"""What is seen while a test, a fixture or an import is under way, before any source is read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pytest_qomino._selection.recording.callers import Place
from pytest_qomino._selection.recording.usage import Usage
from pytest_qomino._selection.recording.variables import Variable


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
        removed: The files that it deleted or renamed.
        output: What went into the files that it wrote, which is known once it has ended.
        fed_by: The same for the files that it read, and that another wrote.
        variables_set: The environment variables that it set or removed.
        changes_folder: Whether it changed the working folder.
        changed_by_imports: The shared variables that were found changed as an import inside it ended.
    """

    lines: dict[str, set[int]] = field(default_factory=dict)
    inputs: dict[str, tuple[str, set[Place]]] = field(default_factory=dict)
    modules: set[str] = field(default_factory=set)
    listed: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)
    needed: set[Place] = field(default_factory=set)
    written: set[str] = field(default_factory=set)
    begun: set[str] = field(default_factory=set)
    removed: set[str] = field(default_factory=set)
    output: Usage | None = None
    fed_by: set[Usage] = field(default_factory=set)
    variables_set: set[str] = field(default_factory=set)
    changes_folder: bool = False
    changed_by_imports: set[Variable] = field(default_factory=set)


@dataclass(eq=False, slots=True, kw_only=True)
class Module:
    """A file of the project, as it was when it was imported.

    Attributes:
        loaded: A weak reference to the module itself, once its import has ended.
        about: Its ordinary classes, and the libraries of their bases, once its import has ended.
    """

    path: str
    content: bytes
    package: str
    trace: Trace = field(default_factory=Trace)
    loaded: Callable[[], object] = lambda: None
    about: dict[str, Any] = field(default_factory=dict)
