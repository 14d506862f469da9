"""What the history knows of mutants, and which tests can notice one."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from pytest_qomino._selection import parts
from pytest_qomino._selection.parts import Part
from pytest_qomino._selection.source.outline import Outline


class Statement(NamedTuple):
    """A statement of the project.

    Attributes:
        function: The key of its function; empty for code that runs on import.
        version: The digest of that code.
        mask: Its bit among the function's statements.
    """

    path: str
    function: str
    version: str
    mask: int

    @classmethod
    def at(cls, outline: Outline, line: int) -> "Statement":
        block, mask = outline.lines.get(line, (outline.top, 0))
        return cls(block.path, block.key, version_of(outline, block.key), mask)


def version_of(outline: Outline | None, function: str) -> str:
    """Return the digest of a function or of the top level, or nothing if it is gone."""
    if outline is None or (function and function not in outline.blocks):
        return ""
    return outline.blocks[function].digest if function else outline.skeleton


class Reach:
    """Tells which tests depend on a statement: they ran it, or took something from code that did."""

    def __init__(self, stored: Mapping[str, Part], parts_by_test: Mapping[str, str]) -> None:
        """A test whose parts are not known depends on every statement."""
        self._stored, self._tests = stored, parts_by_test
        self._functions: dict[str, dict[str, list[str]]] = {}
        self._found: dict[Statement, list[str]] = {}

    def tests(self, statement: Statement) -> list[str]:
        if statement not in self._found:
            known: dict[str, bool] = {}
            self._found[statement] = [
                test
                for test, ids in self._tests.items()
                if not ids or any(self._holds(key, statement, known) for key in ids.split())
            ]
        return self._found[statement]

    def _holds(self, key: str, statement: Statement, known: dict[str, bool]) -> bool:
        if key not in known:
            part = self._stored.get(key)
            if part is not None and part.kind in (parts.GROUP, parts.THROUGH):
                known[key] = any(self._holds(member, statement, known) for member in part.body.split())
            else:
                known[key] = part is None or self._is_in(key, part, statement)
        return known[key]

    def _is_in(self, key: str, part: Part, statement: Statement) -> bool:
        if part.kind == parts.INPUT:  # The tracer missed something, or the file could not be traced at all.
            is_unseen = part.name.startswith(("tracer:", "process:", "worker:"))
            return is_unseen or part.name == f"file:{statement.path}"
        if part.name != statement.path:
            return False
        if part.kind not in (parts.CODE, parts.COVERED):
            return part.kind == parts.MODULE and not statement.function
        if key not in self._functions:
            self._functions[key] = json.loads(part.body)
        if (entry := self._functions[key].get(statement.function)) is None:
            return False
        return part.kind == parts.CODE or bool(int(entry[1], 16) & statement.mask)
