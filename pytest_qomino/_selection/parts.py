"""The parts of which a test's dependencies are made.

A part is named by the digest of its content. Tests therefore share the parts that they have in common, a
selection judges each part once, and two histories merge by union.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from pytest_qomino._selection.unmocked import hashlib, json

CODE = "code"
"""Functions of one file. The body maps each to its digest and a mask of 0."""
COVERED = "covered"
"""The same for code under test that ran. Each mask has a bit for each statement that did."""
MODULE = "module"
"""What importing one file does. The body names its ordinary classes and the libraries that it imports."""
OUTLINE = "outline"
"""The same, and also which functions the file holds and their docstrings, for code that looks at those."""
INPUT = "input"
"""A file, variable, process or connection. The name is its key; the version, the digest of its value."""
CONTEXT = "context"
"""What all tests of a run share. The body maps keys to values."""
NAMES = "names"
"""The names that evaluated text, such as a doctest, mentions. The body lists them."""
SHARING = "sharing"
"""How a test stands to the state that it shares with others. It never counts as changed."""
THROUGH = "through"
"""A group that the test did not run itself. The name says what passed it on."""
GROUP = "group"
"""The body lists other parts."""
SOURCE = "source"
"""What one version of a file defines, against which its module and outline parts are judged."""

MISSING = "missing"
UNKNOWN = "unknown"
"""The values of an input that is not there, and of one that always counts as changed."""


class Part(NamedTuple):
    """For the kinds that describe a file, `name` is its path and `version` the digest of its bytes."""

    kind: str
    name: str
    version: str
    body: str

    def id(self) -> str:
        return digest("\0".join(self))


def digest(content: str | bytes) -> str:
    """Return a 64-bit hash that is the same in every process."""
    if isinstance(content, str):
        content = content.encode("utf-8", "backslashreplace")
    return hashlib.blake2b(content, digest_size=8).hexdigest()


def storable(text: str) -> str:
    """Return `text` without the lone surrogates that odd file names bring and SQLite refuses."""
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


class PartMaker:
    """Names parts, and hands each out once to be stored."""

    def __init__(self) -> None:
        self._ids: dict[Part, str] = {}
        self._new: dict[str, tuple[str, ...]] = {}

    def add(self, kind: str, name: str = "", version: str = "", body: Any = None) -> str:
        return self._id(Part(kind, storable(name), version, "" if body is None else _encode(body)))

    def group(self, ids: Iterable[str]) -> str:
        members = sorted(set(ids))
        return members[0] if len(members) == 1 else self._id(Part(GROUP, "", "", " ".join(members)))

    def through(self, source: str, ids: Iterable[str]) -> str:
        return self._id(Part(THROUGH, storable(source), "", " ".join(sorted(set(ids)))))

    def take_new(self) -> dict[str, tuple[str, ...]]:
        new, self._new = self._new, {}
        return new

    def _id(self, part: Part) -> str:
        if (known := self._ids.get(part)) is None:
            known = self._ids[part] = part.id()
            self._new[known] = tuple(part)
        return known


_encode = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode
