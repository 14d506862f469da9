"""The files of snapshots: where each lies, what surrounds its circuit, and what a test leaves to store.

Each snapshot has a file of its own. So no two tests or workers share one, and a partial run touches no other.
"""

import ast
import hashlib
import inspect
import re
import sys
import weakref
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pytest_qomino._core.errors import UsageError
from pytest_qomino._core.examples import is_in_an_example

FOLDER, SUFFIX, FLAG = "__qomino_snapshots__", ".snap", "--qomino-update-snapshots"
FORMAT_VERSION = 1
_PLAIN = re.compile(r"[a-z_][a-z0-9_]{0,59}")


def folder_of(test_file: Path) -> Path:
    """Return the folder of a test file's snapshots."""
    return test_file.parent / FOLDER / test_file.name.removesuffix(".py")


def file_word(text: str) -> str:
    """Return a part of a file's name, with no dot, that stands for `text` alone where case is ignored too."""
    if _PLAIN.fullmatch(text):
        return text
    readable = re.sub(r"[^A-Za-z0-9_]+", "-", text)[:60].strip("-")
    return f"{readable}-{_digest(text)}".lstrip("-")


class SnapshotFile(NamedTuple):
    """The name of the test that stored a file, and the `lines` of its circuit, which are not indented."""

    test: str
    lines: list[str]


def read_file(path: Path) -> SnapshotFile | None:
    """Return None if there is no such file. Line ends, indentation and empty lines are of no account."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return None
    except UnicodeDecodeError:
        raise damaged(path, "it is not UTF-8 text") from None
    except OSError as error:
        raise UsageError(f"The snapshot {path} cannot be read: {error.strerror}. Check the path.") from None
    lines = [line for line in map(str.strip, text.split("\n")) if line]
    if any(line.startswith(("<<<<<<<", ">>>>>>>")) for line in lines):
        raise damaged(path, "it holds a merge conflict")
    if not lines or not (version := re.fullmatch(r"qomino snapshot (\d{1,9})", lines[0])):
        raise damaged(path, "it does not start with 'qomino snapshot' and a version")
    if int(version[1]) > FORMAT_VERSION:
        raise UsageError(
            f"The snapshot {path} has the format {version[1]}, and this pytest-qomino reads up to"
            f" {FORMAT_VERSION}. It was left as it is. Upgrade pytest-qomino."
        )
    if lines[-1] != _checksum(lines[:-1]):
        raise damaged(path, "it was cut short or edited, so that its checksum does not fit")
    try:
        return SnapshotFile(str(ast.literal_eval(lines[1].removeprefix("test "))), lines[2:-1])
    except (SyntaxError, ValueError):
        raise damaged(path, "its second line names no test") from None


def damaged(path: Path, cause: str) -> UsageError:
    """Return the refusal of a file."""
    return UsageError(
        f"The snapshot {path} is damaged: {cause}. It was left as it is. Restore it from version control, or"
        f" delete it and run {FLAG}."
    )


class Update(NamedTuple):
    """What is to be stored. `news` says how it differs from the file, and is empty if there is none."""

    lines: Sequence[str]
    news: str


@dataclass(eq=False)
class Shelf:
    """The snapshots of one run of one test.

    Attributes:
        test: Its name within its file.
        updates: Whether its checks store their circuits.
        settled: Files that this process has updated already. A rerun is checked against them.
        subtest: What sets the current subtest apart. Each counts its own snapshots, so none shifts another's.
        changes: The files that this run has decided on. None keeps one as it is.
        spared: For each that is kept, the lines of the circuit that could have replaced it.
    """

    test_file: Path
    test: str
    updates: bool = False
    settled: Collection[Path] = ()
    subtest: str = ""
    used: set[Path] = field(default_factory=set)
    changes: dict[Path, Update | None] = field(default_factory=dict)
    spared: dict[Path, Sequence[str]] = field(default_factory=dict)
    _counts: Counter[str] = field(default_factory=Counter)

    def slot(self, name: str | None) -> "Slot":
        """Return the place of the snapshot with this name, or of the next without one."""
        parts = [file_word(self.test)]
        if name is not None:
            parts.append(file_word(name))
        elif is_in_an_example():
            raise UsageError(
                "Snapshot() is in a Hypothesis test, whose examples differ from run to run. If every example"
                " must do the same, give Snapshot(name=...). Else use Equivalent, or pytest.mark.parametrize."
            )
        else:
            self._counts[self.subtest] += 1
            parts += [file_word(self.subtest)] if self.subtest else []
            parts.append(str(self._counts[self.subtest]))
        path = folder_of(self.test_file) / (".".join(parts) + SUFFIX)
        self.used.add(path)
        return Slot(self, path)

    def text_of(self, change: Update) -> str:
        """Return the whole file."""
        lines = [f"qomino snapshot {FORMAT_VERSION}", f"test {self.test!r}", *change.lines]
        return "\n".join([*lines, _checksum([line.strip() for line in lines]), ""])


class Slot(NamedTuple):
    """The place of one snapshot."""

    shelf: Shelf
    path: Path

    @property
    def is_open(self) -> bool:
        """Whether this check decides what is stored. Only the first in a run does."""
        return (
            self.shelf.updates and self.path not in self.shelf.changes and self.path not in self.shelf.settled
        )

    def read(self) -> list[str] | None:
        """Return the circuit's lines, not indented, or None if there are none yet."""
        if (change := self.shelf.changes.get(self.path)) is not None:
            return [line.strip() for line in change.lines]
        contents = read_file(self.path)
        return None if contents is None else contents.lines

    @property
    def spared(self) -> Sequence[str] | None:
        """The lines that an earlier check of this update saw no need to store."""
        return self.shelf.spared.get(self.path)

    def keep(self, lines: Sequence[str]) -> None:
        """Leave the file as it is, unless a later check of this name needs `lines` in its place."""
        self.shelf.changes[self.path], self.shelf.spared[self.path] = None, lines

    def replace(self, change: Update) -> None:
        """Have `change` stored when the test ends."""
        self.shelf.changes[self.path] = change
        self.shelf.spared.pop(self.path, None)


_SHELVES: dict[int, Shelf] = {}


def shelf_outside_pytest() -> Shelf:
    """Return that of the `unittest` test that is on the stack. It can only be read."""
    import unittest

    frame: Any = sys._getframe()
    while frame is not None:
        case = frame.f_locals.get("self") if frame.f_code is unittest.TestCase.run.__code__ else None
        if case is not None:
            if id(case) not in _SHELVES:  # Cases of one name are equal, so they are no keys.
                method = case.id().rpartition(f"{type(case).__qualname__}.")[2]
                _SHELVES[id(case)] = Shelf(
                    Path(inspect.getfile(type(case))), f"{type(case).__name__}::{method}"
                )
                weakref.finalize(case, _SHELVES.pop, id(case))
            _SHELVES[id(case)].subtest = subtest_of(case)
            return _SHELVES[id(case)]
        frame = frame.f_back
    raise UsageError(
        "Snapshot is kept under the name of its test, and this check is in no test of pytest or unittest."
        " Move it into one, or use Equivalent(reference)."
    )


def subtest_of(case: Any) -> str:
    """Return the description of the `subTest` that a `unittest` test is in. It shows that only in private."""
    subtest = getattr(case, "_subtest", None)
    description = "" if subtest is None else subtest.id().removeprefix(case.id()).strip()
    return re.sub(r" at 0x[0-9a-fA-F]+", "", description)


def _checksum(lines: Sequence[str]) -> str:
    return "checksum " + _digest("\n".join(lines))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:10]
