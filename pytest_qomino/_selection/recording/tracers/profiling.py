"""The tracer for Python 3.11 beside pytest-cov or a debugger."""

import contextlib
import cProfile
import threading
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any

from pytest_qomino._selection import unmocked
from pytest_qomino._selection.recording.tracers.base import Lines, Tracer, first_line, nested_code
from pytest_qomino._selection.recording.tracers.coverage_internals import BorrowedLines


class ProfilingTracer(Tracer):
    """A profiler sees which functions run, and coverage.py, if it is there, which of their lines."""

    def __init__(self) -> None:
        self._watched: dict[int, tuple[CodeType, int]] = {}
        self._entered: set[int] = set()
        self._borrowed: list[Lines] = []
        self._lent: BorrowedLines | None = None
        self._thread = unmocked.threading.get_ident()
        self._outer: Callable[..., Any] | None = threading.getprofile()
        self._profiler = cProfile.Profile(builtins=False, subcalls=False)
        self._profiler.enable()
        threading.setprofile(self._on_event_in_thread)

    def watch(self, code: CodeType) -> None:
        for inner in nested_code(code):
            self._watched[id(inner)] = inner, first_line(inner)

    def drain(self) -> Lines:
        if unmocked.threading.get_ident() == self._thread and unmocked.sys.getprofile() is self._profiler:  # type: ignore[comparison-overlap]
            self._profiler.disable()
            self._entered.update(id(entry.code) for entry in self._profiler.getstats())
            self._profiler.clear()
            self._profiler.enable()
        self._borrowed += [self._lent.take()] if self._lent else []
        entered, self._entered, borrowed, self._borrowed = self._entered, set(), self._borrowed, []
        lines: Lines = {}
        for code, line in (self._watched[key] for key in list(entered) if key in self._watched):
            lines.setdefault(code.co_filename, set()).add(-line)
        for taken in borrowed:
            for filename in lines.keys() & taken.keys():
                lines[filename] |= taken[filename]
        return lines

    def recover(self) -> bool:
        if unmocked.sys.getprofile() is self._profiler:  # type: ignore[comparison-overlap]
            return False
        if unmocked.sys.getprofile() is None:
            self._profiler.enable()
        return True

    def is_displaced(self, event: str) -> bool:
        is_profiled = event == "sys.setprofile" and unmocked.threading.get_ident() == self._thread
        return is_profiled and unmocked.sys.getprofile() is not self._profiler  # type: ignore[comparison-overlap]

    @contextlib.contextmanager
    def in_test_phase(self) -> Iterator[None]:
        lent = self._lent = BorrowedLines()
        try:
            yield
        finally:
            self._borrowed.append(lent.take())
            lent.give_back()
            self._lent = None

    def stop(self) -> None:
        threading.setprofile(self._outer)
        self._profiler.disable()

    def _on_event_in_thread(self, frame: FrameType, event: str, _argument: object) -> None:
        if event == "call":
            self._entered.add(id(frame.f_code))
