"""Tell which tests can notice that a function or method came, went or got another signature."""

import collections
import io
import json
import os
import re
from collections.abc import Callable, Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from typing import NamedTuple

from pytest_qomino._selection import parts
from pytest_qomino._selection.choosing.sources import Sources
from pytest_qomino._selection.parts import Part
from pytest_qomino._selection.source.outline import CodeBlock, Outline, matches
from pytest_qomino._selection.source.syntax import LOOKUPS, PATCHES, VERSION

_COMPUTES_NAMES = re.compile("|".join([*LOOKUPS, *(rf"\.\s*{name}\b" for name in PATCHES)]).encode())
# Python's own native code calls these, as in dict(mapping) and print(file=stream).
_NATIVE_PROTOCOLS = frozenset({"send", "throw"}).union(*map(dir, (dict, collections.deque, io.TextIOWrapper)))


class Definition(NamedTuple):
    """What only code that names it can notice: a plain function, ``__version__`` a data file or its suffix.

    Attributes:
        owner: The name of its class, if it is a method.
        change: What happened to it, in words.
    """

    name: str
    owner: str
    path: str
    change: str


class Lookups:
    """Searches the code on which a test depends. It is asked only where none of that code has changed."""

    def __init__(self, stored: dict[str, Part], sources: Sources) -> None:
        self._parts, self._sources = stored, sources
        self._answers: dict[tuple[str, str, str], bool] = {}
        self._subclasses: dict[str, set[str]] = {}
        self._is_called_by_library: dict[str, bool] = {}

    def can_notice(self, definition: Definition, keys: list[str], test: str) -> bool:
        name, owner, path, _ = definition
        own_names = test.partition("[")[0].split("::")[1:]
        if name in own_names:
            return True
        if path.endswith(f"/{name}") or path == name:
            return self._any(self._names_file, name, keys)
        if name.startswith("."):  # A suffix. If Python opens such files for the test, it is known which.
            return self._any(self._names_file, name, keys) and not self._any(self._opens_kind, name, keys)
        if not owner:
            return self._any(self._mentions, name, keys)
        if (outline := self._sources.outline(path)) and outline.top.mentions(name):
            return True  # Perhaps in the body of its class.
        return any(
            cls in own_names or self._any(self._uses_class, cls, keys) for cls in self._family(owner)
        ) and (self._any(self._mentions, name, keys) or self._library_may_call(name))

    def _any(self, question: Callable[[str, Part], bool], name: str, keys: list[str]) -> bool:
        for key in keys:
            if (answer := self._answers.get((question.__name__, name, key))) is None:
                part = self._parts[key]
                if part.kind in (parts.GROUP, parts.THROUGH):
                    answer = self._any(question, name, part.body.split())
                elif part.kind == parts.NAMES:
                    answer = matches(name, json.loads(part.body))
                else:
                    answer = question(name, part)
                self._answers[question.__name__, name, key] = answer
            if answer:
                return True
        return False

    def _mentions(self, name: str, part: Part) -> bool:
        if part.kind == parts.MODULE:
            if (outline := self._outline(name, part.name)) is None:
                return False
            if name == VERSION:  # To import it and hand it on is no use of it.
                aliases = (names for alias, names in outline.aliases.items() if alias != "__all__")
                return name in outline.used or any(name in names for names in aliases)
            return outline.top.mentions(name)
        return any(block.mentions(name) or block.name == name for block in self._blocks(name, part))

    def _names_file(self, name: str, part: Part) -> bool:
        if part.kind == parts.MODULE:
            return (outline := self._outline(name, part.name)) is not None and name in outline.top.names
        return any(name in block.names for block in self._blocks(name, part))

    def _opens_kind(self, suffix: str, part: Part) -> bool:
        return part.kind == parts.INPUT and part.name.startswith("opened:") and part.name.endswith(suffix)

    def _uses_class(self, name: str, part: Part) -> bool:
        if part.kind == parts.MODULE:
            outline = self._outline(name, part.name)
            return outline is not None and (name in outline.used or matches(name, outline.top.patterns))
        return any(block.mentions(name) or block.owner == name for block in self._blocks(name, part))

    def _blocks(self, name: str, part: Part) -> list[CodeBlock]:
        if part.kind not in (parts.CODE, parts.COVERED) or not (outline := self._outline(name, part.name)):
            return []
        return [outline.blocks[key] for key in json.loads(part.body) if key in outline.blocks]

    def _outline(self, name: str, path: str) -> Outline | None:
        """Spare parsing a file that cannot look `name` up."""
        content = self._sources.content(path)
        may_mention = not name.isascii() or name.encode() in content or _COMPUTES_NAMES.search(content)
        return self._sources.outline(path) if may_mention else None

    def _family(self, cls: str) -> set[str]:
        """Return the names of a class, of its subclasses, and under which they are imported."""
        if cls not in self._subclasses:
            paths = {part.name for part in self._parts.values() if part.kind == parts.MODULE}
            found, pending = {cls}, [cls]
            while pending:
                name = pending.pop()
                for outline in filter(None, (self._outline(name, path) for path in paths)):
                    new = {alias for alias, names in outline.aliases.items() if name in names} - found
                    found |= new
                    pending += new
            self._subclasses[cls] = found
        return self._subclasses[cls]

    def _library_may_call(self, name: str) -> bool:
        """Search the libraries that the project imports, as for ``to_matrix`` or ``"visit_" + kind``."""
        if name.startswith("__") or name in _NATIVE_PROTOCOLS:
            return True
        if name not in self._is_called_by_library:
            stem, ending = re.match(r"_*[^_]*_?", name), name.rpartition("_")[2]
            assert stem is not None
            words = [text.encode() for text in (name, stem[0], f"_{ending}")]
            forms = [rf"""(?:[."']|def ){name}\b"""]
            if stem[0] != name:
                forms += [rf"""["']{stem[0]}(?:["']\s*\+|[{{%])""", rf"""(?:\+\s*["']|}}|%s)_{ending}["']"""]
            use = re.compile("|".join(forms).encode())
            self._is_called_by_library[name] = any(
                use.search(content, max(0, found.start() - 8), found.end() + 8)
                for content in map(Path.read_bytes, self._library_files())
                for word in words
                for found in re.finditer(word, content)
            )
        return self._is_called_by_library[name]

    def _library_files(self) -> Iterator[Path]:
        modules = (json.loads(p.body) for p in self._parts.values() if p.kind == parts.MODULE and p.body)
        for library in sorted({name for module in modules for name in module["libraries"]}):
            if (spec := PathFinder.find_spec(library)) is None:
                continue
            if not spec.submodule_search_locations and str(spec.origin).endswith(".py"):
                yield Path(str(spec.origin))
            for start in spec.submodule_search_locations or ():
                for folder, folders, files in os.walk(start):
                    folders[:] = [name for name in folders if name not in ("tests", "__pycache__")]
                    paths = (Path(folder, name) for name in files if name.endswith(".py"))
                    yield from (path for path in paths if os.access(path, os.R_OK))
