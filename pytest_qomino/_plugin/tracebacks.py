"""Read the exception that ended a test, and keep our frames out of it."""

import traceback
from collections.abc import Iterator
from pathlib import Path
from types import FrameType

from pytest_qomino._core.errors import UsageError
from pytest_qomino._core.installed import is_installed
from pytest_qomino._core.verdict import Verdict


def verdicts_in(error: BaseException | None) -> list[Verdict]:
    """Return the verdicts that `error` was raised for. A group, as Hypothesis raises, can have several."""
    found = (getattr(part, "verdict", None) for part in _parts(error, ("__cause__",), set()))
    return [verdict for verdict in found if isinstance(verdict, Verdict)]


def errors_beside_verdicts(error: BaseException) -> list[BaseException]:
    """Return the members of a group, at any depth, that no verdict raised."""
    parts = _parts(error, (), set())
    return [part for part in parts if not isinstance(part, BaseExceptionGroup) and not verdicts_in(part)]


def place_of(error: BaseException, root: Path, test_file: Path) -> tuple[Path, int] | None:
    """Return the last line of the project's own code on the way to `error`, or else to what caused it."""
    for part in _parts(error, ("__cause__",), set()):
        frames = traceback.walk_tb(part.__traceback__)
        places = [(frame.f_code.co_filename, line) for frame, line in frames if not _is_hidden(frame)]
        if isinstance(part, SyntaxError) and part.filename and part.lineno:
            places.append((part.filename, part.lineno))
        for name, line in reversed(places):
            file = Path(name)
            if file == test_file or (file.is_relative_to(root) and not is_installed(file)):
                return file, line
    return None


def drop_our_frames(error: BaseException) -> None:
    """End the tracebacks of verdicts and usage errors at the user's line. A crash of ours keeps its frames.

    `__tracebackhide__` is not enough: `--tb=native` and the members of exception groups ignore it.
    """
    for part in _parts(error, ("__cause__", "__context__"), set()):
        if isinstance(part, UsageError) or isinstance(getattr(part, "verdict", None), Verdict):
            entry, last_of_theirs = part.__traceback__, None
            while entry is not None:
                last_of_theirs = last_of_theirs if _is_ours(entry.tb_frame) else entry
                entry = entry.tb_next
            if last_of_theirs is not None:
                last_of_theirs.tb_next = None


def _is_ours(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith("pytest_qomino.")


def _is_hidden(frame: FrameType) -> bool:
    scopes = (frame.f_locals, frame.f_globals)
    return _is_ours(frame) or any(scope.get("__tracebackhide__") is True for scope in scopes)


def _parts(error: BaseException | None, links: tuple[str, ...], seen: set[int]) -> Iterator[BaseException]:
    if error is None or id(error) in seen:
        return
    seen.add(id(error))
    yield error
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    for other in (*members, *(getattr(error, link) for link in links)):
        yield from _parts(other, links, seen)
