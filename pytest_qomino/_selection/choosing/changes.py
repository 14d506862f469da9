"""Judge the parts of the history against the project as it is now. Each part is judged once."""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

from pytest_qomino._selection import native_variables, parts
from pytest_qomino._selection.choosing.lookups import Definition, Lookups
from pytest_qomino._selection.choosing.sources import Sources
from pytest_qomino._selection.context import COLLECTION, PASSIVE_PACKAGE, RECORDER
from pytest_qomino._selection.data_files import DATA as DATA_FILE
from pytest_qomino._selection.data_files import MAX_FILES, TOO_MANY
from pytest_qomino._selection.inputs import UNSEEN, Inputs
from pytest_qomino._selection.parts import MISSING, UNKNOWN, Part
from pytest_qomino._selection.source.outline import Outline
from pytest_qomino._selection.source.syntax import VERSION
from pytest_qomino._selection.unmocked import json, os

FUNCTION, IMPORT, DATA, VARIABLE, CONTEXT, BLIND = range(6)
"""Kinds of cause, from the most telling to the least."""

_NOUNS = {"env": "environment variable", "ini": "setting", "option": "flag", "package": "package"}
_NOUNS |= {
    "plugins": "the list of entry points of",
    "hooks": "the list of hooks in",
    "hiding": "whether a library is hidden by",
}
_UNSEEN_REASONS = {
    "process": "it starts a process ({}), whose work cannot be seen",
    "network": "it uses the network, which cannot be seen",
    "tracer": "part of what it ran was not recorded, as when it starts a tracer of its own",
    "victim": "{} has changed state that it shares",
    "worker": "it uses the folder that xdist's workers share, where the others' work cannot be seen",
}


class Cause(NamedTuple):
    """Why a test may have changed.

    Attributes:
        through: What passed the dependency on, if the test did not meet it itself.
        functions: ``path::key`` for each function that changed.
    """

    kind: int
    text: str
    through: str = ""
    functions: frozenset[str] = frozenset()

    def __str__(self) -> str:
        return f"{self.text}, and reaches it through {self.through}" if self.through else self.text


def _rank(cause: Cause) -> tuple[int, str, str]:
    return cause.kind, cause.through, cause.text


class _Verdict(NamedTuple):
    """`definitions` holds the changes that matter only to those who look a name up."""

    cause: Cause | None = None
    definitions: frozenset[Definition] = frozenset()


_NEVER_CHANGED = (parts.SOURCE, parts.NAMES, parts.SHARING)
_SAME = _Verdict()
_OLD = Cause(BLIND, "an earlier release recorded it, which watched less")
_INCOMPLETE = Cause(BLIND, "its record is incomplete")


class Changes:
    """Raises ``ValueError``, ``TypeError`` or ``LookupError`` if a stored part is malformed."""

    def __init__(self, stored: dict[str, Part], inputs: Inputs, context: dict[str, str]) -> None:
        self._parts, self.inputs, self._context = stored, inputs, context
        self._verdicts: dict[str, _Verdict] = {}
        self._unchanged: set[str] = set()
        self._now = Sources(inputs.root)
        self._lookups = Lookups(stored, self._now)
        self._sources = {(p.name, p.version): p for p in stored.values() if p.kind == parts.SOURCE}
        self._read_natively: dict[str, bool] = {}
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
            return sorted(causes, key=_rank)
        for definition in sorted(frozenset().union(*(verdict.definitions for verdict in verdicts))):
            if self._lookups.can_notice(definition, keys, test):
                return [Cause(IMPORT, definition.change)]
        return []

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
        if part.kind in (parts.GROUP, parts.THROUGH):
            verdicts = [self._judge(key) for key in part.body.split() if key not in self._unchanged]
            cause = min((verdict.cause for verdict in verdicts if verdict.cause), key=_rank, default=None)
            if cause and part.name and not cause.through:
                cause = cause._replace(through=part.name)
            definitions = frozenset().union(*(verdict.definitions for verdict in verdicts))
            return _Verdict(cause, definitions) if cause or definitions else _SAME
        if part.kind == parts.CONTEXT:
            return self._judge_context(json.loads(part.body), is_listing=part.name == COLLECTION)
        if part.kind == parts.INPUT:
            cause = self._judge_input(part)
            if cause and part.name.startswith("version:"):
                return _Verdict(None, frozenset([Definition(VERSION, "", "", cause.text)]))
        elif part.kind in _NEVER_CHANGED or self._now.version(part.name) == part.version:
            return _SAME
        elif (outline := self._now.outline(part.name)) is None or self._now.num_warnings(part.name) is None:
            state = "is gone" if self._now.version(part.name) == MISSING else "changed and does not compile"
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
        if old["skeleton"] != outline.skeleton:
            return changed
        if (self._now.num_warnings(part.name) or 0) > old.get("warnings", 0):
            return _Verdict(Cause(IMPORT, f"compiling {part.name} gives a new warning"))
        if part.kind == parts.OUTLINE:
            listed = Cause(IMPORT, f"the functions or docstrings of {part.name}, which it may list, changed")
            return _SAME if old["docs"] == outline.docs else _Verdict(listed)
        before, now = old["headers"], outline.headers
        ordinary = {"", *json.loads(part.body or "{}").get("classes", ())}
        definitions = set()
        for key in (key for key in before.keys() | now.keys() if before.get(key) != now.get(key)):
            owner, _, name = key.partition("#")[0].rpartition(".")
            is_test = not before.get(key) and not now.get(key)
            # A metaclass may act on any method, and a signature can fail on an attribute that is not there.
            if not (is_test or owner in ordinary) or not old["names"] >= outline.header_names.get(key, set()):
                return changed
            change = "changed" if name == VERSION else "came, went or has a new signature"
            change = f"{key.partition('#')[0]} in {part.name} {change}"
            definitions.add(Definition(name, owner.rpartition(".")[2], part.name, change))
        return _Verdict(None, frozenset(definitions)) if definitions else _SAME

    def _judge_input(self, part: Part) -> Cause | None:
        kind, _, name = part.name.partition(":")
        if self.inputs.is_ignored(part.name):
            return None
        if kind in UNSEEN:
            return Cause(VARIABLE if kind == "victim" else BLIND, _UNSEEN_REASONS[kind].format(name))
        value = self.inputs.value(part.name)
        if value == part.version != UNKNOWN:
            return None
        if kind == "env":
            subject = "the environment, which it lists," if name == "*" else f"environment variable {name}"
            return Cause(VARIABLE, f"{subject} changed")
        if kind in ("option", "ini"):
            return Cause(VARIABLE, f"{_NOUNS[kind]} {name}, which it reads, changed")
        if kind in ("package", "version"):
            subject = "the list of packages" if name == "*" else f"the version of {name}"
            return Cause(VARIABLE, f"{subject}, which it reads, changed")
        if kind == "installed":
            return Cause(CONTEXT, f"the installed files of {name} changed")
        if kind == "cwd":
            return Cause(VARIABLE, "it depends on the working folder, and pytest was started in another")
        if kind == "folder":
            return Cause(DATA, f"the list of files in {name} changed")
        if kind == "import":
            again = "is the name of several modules" if value == UNKNOWN else "may be found elsewhere"
            return Cause(IMPORT, f"{name.rpartition('/')[2]}, which it imports, {again}")
        if kind == "mode" and MISSING not in (value, part.version):
            return Cause(DATA, f"the mode of {name} changed")
        state = "is gone" if value == MISSING else "is new" if part.version == MISSING else "changed"
        return Cause(DATA, f"{name} {state}")

    def _judge_context(self, old: dict[str, str], *, is_listing: bool) -> _Verdict:
        new = {
            key: value for key, value in self._context.items() if is_listing or not key.startswith(COLLECTION)
        }
        if old.get(RECORDER) != new.get(RECORDER):
            return _Verdict(_OLD)
        if TOO_MANY in new:
            text = f"the rootdir holds over {MAX_FILES:,} files, too many to watch (see qomino_ignore)"
            return _Verdict(Cause(CONTEXT, text))
        changed = [key for key in sorted(old | new) if old.get(key) != new.get(key)]
        settings = [key for key in changed if self._concerns_all(key, old)]
        if not settings:
            return self._judge_unseen(changed, old)
        kind, _, name = settings[0].partition(":")
        text = f"{_NOUNS.get(kind, '')} {name} changed".lstrip()
        if kind in ("package", "python"):
            text += f" from {old.get(settings[0], 'absent')} to {new.get(settings[0], 'absent')}"
        return _Verdict(Cause(CONTEXT, text + _and_more(settings)))

    def _concerns_all(self, key: str, old: dict[str, str]) -> bool:
        kind, _, name = key.partition(":")
        if key.startswith((DATA_FILE, PASSIVE_PACKAGE, native_variables.VARIABLE)):
            return False
        if kind == "package" and key not in old and PASSIVE_PACKAGE + name in self._context:
            return False  # Those who looked for it have a record of that.
        return not self.inputs.is_ignored(f"package:{name}" if kind == "plugins" else key)

    def _may_be_read_natively(self, name: str) -> bool:
        if name not in self._read_natively:
            is_seen = f"env:{name}" in self._input_keys  # Those who read it through Python have a record.
            if not is_seen and name in self.inputs.words:
                found = True
            else:
                files = sorted(_names(self._input_keys, native_variables.LOADED))
                found = native_variables.holds_name(files, name, self.inputs.root, whole=is_seen)
            self._read_natively[name] = found
        return self._read_natively[name]

    def _judge_unseen(self, changed: list[str], old: dict[str, str]) -> _Verdict:
        """Any test may have read natively what Python never read. Of the rest, it reads what it names."""
        known = set(_names(old, DATA_FILE))
        unread_kinds = set(map(_folder_and_suffix, known - self._opened))
        definitions = set()
        for name in _names(changed, native_variables.VARIABLE):
            if self.inputs.is_ignored(f"env:{name}"):
                continue
            text = f"environment variable {name}"
            if self._may_be_read_natively(name):
                return _Verdict(Cause(VARIABLE, f"{text} changed, which native code may read unseen"))
            if name in self.inputs.words:
                definitions.add(Definition(name, "", name, f"{text}, which it names, changed"))
        for path in _names(changed, DATA_FILE):
            if self.inputs.is_ignored(f"file:{path}"):
                continue
            # A new file counts beside others of its kind, since native code may list their folder.
            if path not in self._opened and _folder_and_suffix(path) in unread_kinds:
                state = "changed" if path in known else "is new"
                return _Verdict(Cause(DATA, f"{path} {state}, which native code may read unseen"))
            name = os.path.basename(path)
            if "." in name:  # Any word could be the name of a file without a suffix.
                definitions.add(Definition(name, "", path, f"{path}, which it names, changed"))
            if suffix := os.path.splitext(name)[1]:
                definitions.add(Definition(suffix, "", path, f"{path}, whose name it may compute, changed"))
        return _Verdict(None, frozenset(definitions)) if definitions else _SAME

    @functools.cached_property
    def _input_keys(self) -> set[str]:
        return {part.name for part in self._parts.values() if part.kind == parts.INPUT}

    @functools.cached_property
    def _opened(self) -> set[str]:
        return set(_names(self._input_keys, "opened:"))

    def is_recorded(self, path: str) -> bool:
        """Tell whether a run has imported this file as it is now."""
        return (path, self._now.version(path)) in self._sources

    def _summary(self, path: str, version: str) -> dict[str, Any] | None:
        if (path, version) not in self._summaries and (path, version) in self._sources:
            summary = json.loads(self._sources[path, version].body)
            self._summaries[path, version] = summary | {"names": set(summary["names"])}
        return self._summaries.get((path, version))


def _judge_functions(part: Part, outline: Outline) -> Cause | None:
    keys = [
        key
        for key, (digest, _) in json.loads(part.body).items()
        if key not in outline.blocks or outline.blocks[key].digest != digest
    ]
    if not keys:
        return None
    text = f"{keys[0].partition('#')[0]} in {part.name} changed{_and_more(keys)}"
    return Cause(FUNCTION, text, functions=frozenset(f"{part.name}::{key}" for key in keys))


def _names(keys: Iterable[str], prefix: str) -> list[str]:
    return [key.removeprefix(prefix) for key in keys if key.startswith(prefix)]


def _folder_and_suffix(path: str) -> tuple[str, str]:
    return os.path.dirname(path), os.path.splitext(path)[1]


def _and_more(keys: list[str]) -> str:
    return f", and {len(keys) - 1} more" if len(keys) > 1 else ""
