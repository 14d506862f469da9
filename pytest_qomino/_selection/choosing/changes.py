"""Judge the parts of the history against the project as it is now. Each part is judged once."""

import builtins
import json
import warnings
from pathlib import Path
from typing import Any, NamedTuple

from pytest_qomino._selection import parts
from pytest_qomino._selection.inputs import MISSING, UNKNOWN, UNSEEN, Inputs
from pytest_qomino._selection.parts import Part
from pytest_qomino._selection.source.outline import Outline
from pytest_qomino._selection.source.parsing import parse

FUNCTION, IMPORT, DATA, VARIABLE, CONTEXT, BLIND = range(6)
"""Kinds of cause, from the most telling to the least."""

_NOUNS = {"env": "environment variable", "ini": "setting", "option": "flag", "package": "package"}
_UNSEEN_REASONS = {
    "process": "it starts a process ({}), whose work cannot be seen",
    "network": "it uses the network, which cannot be seen",
    "tracer": "part of what it ran was not seen, as when it starts a tracer of its own",
}


class Cause(NamedTuple):
    """Why a test may have changed. `functions` holds ``path::key`` for each function that did."""

    kind: int
    text: str
    functions: frozenset[str] = frozenset()


class _Verdict(NamedTuple):
    """`definitions` holds the name and path of functions that came or went, which matter if mentioned."""

    cause: Cause | None = None
    definitions: frozenset[tuple[str, str]] = frozenset()


_SAME = _Verdict()
_INCOMPLETE = Cause(BLIND, "its record is incomplete")


class Changes:
    """Raises ``ValueError``, ``TypeError`` or ``LookupError`` if a stored part is malformed."""

    def __init__(self, stored: dict[str, Part], inputs: Inputs, context: dict[str, str]) -> None:
        self._parts, self._inputs, self._context = stored, inputs, context
        self._verdicts: dict[str, _Verdict] = {}
        self._unchanged: set[str] = set()
        self._files: dict[str, tuple[str, bytes]] = {}
        self._outlines: dict[str, Outline | None] = {}
        self._mentions: dict[tuple[str, str], bool] = {}
        self._sources = {(p.name, p.version): p for p in stored.values() if p.kind == parts.SOURCE}
        self._summaries: dict[tuple[str, str], dict[str, Any]] = {}

    def causes(self, ids: str, test: str = "") -> list[Cause]:
        """Return why what depends on these parts may have changed, the most telling cause first."""
        keys = ids.split()
        if not keys:
            return [_INCOMPLETE]
        verdicts = [v for key in keys if key not in self._unchanged and (v := self._judge(key)) is not _SAME]
        if not verdicts:
            return []
        if causes := [verdict.cause for verdict in verdicts if verdict.cause]:
            return sorted(causes)
        own_name = test.partition("[")[0].rpartition("::")[2]
        return [
            Cause(IMPORT, f"the function {name} was added to or removed from {path}")
            for name, path in sorted(frozenset().union(*(verdict.definitions for verdict in verdicts)))
            if name == own_name or any(self._is_mentioned(name, key) for key in keys)
        ]

    def edits(self, ids: str) -> list[str]:
        """Return the edits to code and data that reach these parts."""
        try:
            causes = [cause for cause in self.causes(ids) if cause.kind <= DATA]
        except (ValueError, TypeError, LookupError):
            return []
        return sorted({edit for cause in causes for edit in cause.functions or [cause.text]})

    def _judge(self, key: str) -> _Verdict:
        verdict = self._verdicts.get(key)
        if verdict is None:
            part = self._parts.get(key)
            verdict = self._verdicts[key] = _Verdict(_INCOMPLETE) if part is None else self._judge_part(part)
            if verdict is _SAME:
                self._unchanged.add(key)
        return verdict

    def _judge_part(self, part: Part) -> _Verdict:
        if part.kind == parts.GROUP:
            verdicts = [self._judge(key) for key in part.body.split() if key not in self._unchanged]
            cause = min((verdict.cause for verdict in verdicts if verdict.cause), default=None)
            definitions = frozenset().union(*(verdict.definitions for verdict in verdicts))
            return _Verdict(cause, definitions) if cause or definitions else _SAME
        if part.kind == parts.INPUT:
            cause = self._judge_input(part)
        elif part.kind == parts.CONTEXT:
            cause = self._judge_context(json.loads(part.body))
        elif part.kind == parts.SOURCE or self._file(part.name)[0] == part.version:
            return _SAME
        elif (outline := self._outline(part.name)) is None:
            state = "is gone" if self._file(part.name)[0] == MISSING else "changed and does not compile"
            cause = Cause(IMPORT, f"{part.name} {state}")
        elif part.kind in (parts.CODE, parts.COVERED):
            cause = _judge_functions(part, outline)
        else:
            return self._judge_import(part, outline)
        return _Verdict(cause) if cause else _SAME

    def _judge_import(self, part: Part, outline: Outline) -> _Verdict:
        old = self._summary(part.name, part.version)
        if old is None:
            return _Verdict(_INCOMPLETE)
        changed = _Verdict(Cause(IMPORT, f"code that runs when {part.name} is imported changed"))
        headers = old["headers"]
        if old["skeleton"] != outline.skeleton or any(
            outline.headers.get(key, header) != header for key, header in headers.items()
        ):
            return changed
        if part.kind == parts.OUTLINE and old["docs"] != outline.docs:
            return _Verdict(
                Cause(IMPORT, f"the functions or docstrings of {part.name}, which it may list, changed")
            )
        moved = outline.headers.keys() ^ headers.keys()
        # A second definition replaces the first, and a signature can fail on a name that is not there.
        if any("#" in key for key in moved) or not all(
            name in old["names"] or hasattr(builtins, name)
            for key in moved
            for name in outline.header_names.get(key, ())
        ):
            return changed
        definitions = frozenset((key.rpartition(".")[2], part.name) for key in moved)
        return _Verdict(None, definitions) if moved else _SAME

    def _judge_input(self, part: Part) -> Cause | None:
        kind, _, name = part.name.partition(":")
        if self._inputs.is_ignored(part.name):
            return None
        if kind in UNSEEN:
            return Cause(BLIND, _UNSEEN_REASONS[kind].format(name))
        value = self._inputs.value(part.name)
        if value == part.version != UNKNOWN:
            return None
        if kind == "env":
            subject = "the environment, which it lists," if name == "*" else f"environment variable {name}"
            return Cause(VARIABLE, f"{subject} changed")
        if kind == "folder":
            return Cause(DATA, f"the list of files in {name} changed")
        state = "is gone" if value == MISSING else "is new" if part.version == MISSING else "changed"
        return Cause(DATA, f"{name} {state}")

    def _judge_context(self, old: dict[str, str]) -> Cause | None:
        new = self._context
        keys = [k for k in sorted(old | new) if old.get(k) != new.get(k) and not self._inputs.is_ignored(k)]
        if not keys:
            return None
        kind, _, name = keys[0].partition(":")
        text = f"{_NOUNS.get(kind, '')} {name} changed".lstrip()
        if kind in ("package", "python"):
            text += f" from {old.get(keys[0], 'absent')} to {new.get(keys[0], 'absent')}"
        return Cause(CONTEXT, text + _and_more(keys))

    def _is_mentioned(self, name: str, key: str) -> bool:
        if (name, key) not in self._mentions:
            part = self._parts[key]
            if part.kind == parts.GROUP:
                found = any(self._is_mentioned(name, member) for member in part.body.split())
            else:
                summary = self._summary(part.name, part.version) if part.kind == parts.SOURCE else None
                found = summary is not None and name in summary["names"]
            self._mentions[name, key] = found
        return self._mentions[name, key]

    def _summary(self, path: str, version: str) -> dict[str, Any] | None:
        if (path, version) not in self._summaries and (path, version) in self._sources:
            summary = json.loads(self._sources[path, version].body)
            self._summaries[path, version] = summary | {"names": set(summary["names"])}
        return self._summaries.get((path, version))

    def _file(self, path: str) -> tuple[str, bytes]:
        if path not in self._files:
            try:
                content = Path(self._inputs.root, path).read_bytes()
                self._files[path] = parts.digest(content), content
            except OSError:
                self._files[path] = MISSING, b""
        return self._files[path]

    def _outline(self, path: str) -> Outline | None:
        if path not in self._outlines:
            version, content = self._file(path)
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    compile(content, path, "exec", dont_inherit=True)  # Some errors come after parsing.
                self._outlines[path] = None if version == MISSING else parse(path, content)
            except (SyntaxError, ValueError, RecursionError):
                self._outlines[path] = None
        return self._outlines[path]


def _judge_functions(part: Part, outline: Outline) -> Cause | None:
    keys = [
        key
        for key, (digest, _) in json.loads(part.body).items()
        if key not in outline.blocks or outline.blocks[key].digest != digest
    ]
    if not keys:
        return None
    text = f"{keys[0].partition('#')[0]} in {part.name} changed{_and_more(keys)}"
    return Cause(FUNCTION, text, frozenset(f"{part.name}::{key}" for key in keys))


def _and_more(keys: list[str]) -> str:
    return f", and {len(keys) - 1} more" if len(keys) > 1 else ""
