"""Read the exception that ended a test, and keep our frames out of it."""

from collections.abc import Iterator
from types import TracebackType

from pytest_qomino._core.errors import UsageError
from pytest_qomino._core.verdict import Verdict


def verdicts_in(error: BaseException | None) -> list[Verdict]:
    """Return the verdicts that `error` was raised for. A group, as Hypothesis raises, can have several."""
    found = (getattr(part, "verdict", None) for part in _parts(error, ("__cause__",), set()))
    return [verdict for verdict in found if isinstance(verdict, Verdict)]


def drop_our_frames(error: BaseException) -> None:
    """End the tracebacks of verdicts and usage errors at the user's line. A crash of ours keeps its frames.

    `__tracebackhide__` is not enough: `--tb=native` and the members of exception groups ignore it.
    """
    for part in _parts(error, ("__cause__", "__context__"), set()):
        if isinstance(part, UsageError) or isinstance(getattr(part, "verdict", None), Verdict):
            entry, last_of_theirs = part.__traceback__, None
            while entry is not None:
                last_of_theirs = last_of_theirs if _is_ours(entry) else entry
                entry = entry.tb_next
            if last_of_theirs is not None:
                last_of_theirs.tb_next = None


def _is_ours(entry: TracebackType) -> bool:
    return str(entry.tb_frame.f_globals.get("__name__")).startswith("pytest_qomino.")


def _parts(error: BaseException | None, links: tuple[str, ...], seen: set[int]) -> Iterator[BaseException]:
    if error is None or id(error) in seen:
        return
    seen.add(id(error))
    yield error
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    for other in (*members, *(getattr(error, link) for link in links)):
        yield from _parts(other, links, seen)
