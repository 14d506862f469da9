"""The tracer for Python 3.11."""

import contextlib
import sys
import threading
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from pytest_qomino._selection import unmocked
from pytest_qomino._selection.recording.tracers.base import Lines, Tracer
from pytest_qomino._selection.recording.tracers.coverage_internals import CTracers

_IMPORT_SYSTEM: Any = sys.modules["_frozen_importlib"]


class SlotTracer(Tracer):
    """On Python 3.11: coverage.py's C tracer in the one slot of ``sys.settrace``, writing to our own sets."""

    def __init__(self) -> None:
        self._source = CTracers()
        self._data = self._source.lines
        self._tracers: set[Any] = set()
        self._num_imports = 0
        self._thread = unmocked.threading.get_ident()
        self._main = self._start()
        threading.settrace(self._start_in_thread)
        self._find_and_load = _IMPORT_SYSTEM._find_and_load
        _IMPORT_SYSTEM._find_and_load = self._importer()

    def watch(self, code: CodeType) -> None:
        self._source.watch(code.co_filename)
        if unmocked.sys.gettrace() is None and self._num_imports:
            self._start()

    def drain(self) -> Lines:
        lines = {filename: numbers.copy() for filename, numbers in list(self._data.items()) if numbers}
        for filename, numbers in lines.items():
            self._data[filename] -= numbers  # In place: running frames hold these sets.
        return lines

    def recover(self) -> bool:
        if unmocked.sys.gettrace() is self._main:
            return False
        if unmocked.sys.gettrace() is None:
            self._main = self._start()
        return True

    def is_displaced(self, event: str) -> bool:
        is_traced = (
            event == "sys.settrace"
            and unmocked.threading.get_ident() == self._thread
            and not self._num_imports
        )
        return is_traced and unmocked.sys.gettrace() is not self._main

    def paused(self) -> contextlib.AbstractContextManager[None]:
        return (
            _Pause(tracer)
            if (tracer := unmocked.sys.gettrace()) in self._tracers
            else contextlib.nullcontext()
        )

    def stop(self) -> None:
        _IMPORT_SYSTEM._find_and_load = self._find_and_load
        threading.settrace(None)  # type: ignore[arg-type,unused-ignore]
        if unmocked.sys.gettrace() is self._main:
            unmocked.sys.settrace(None)
        for tracer in self._tracers:
            tracer.stop()

    def _importer(self) -> Callable[..., Any]:
        """Leave libraries untraced while they load, which for Qiskit is a large part of a short run.

        `watch` starts a further tracer as soon as a module of the project begins.
        """

        def find_and_load(*arguments: Any) -> Any:
            tracer: Any = unmocked.sys.gettrace()
            if tracer not in self._tracers:
                return self._find_and_load(*arguments)
            self._num_imports += 1
            unmocked.sys.settrace(None)
            try:
                return self._find_and_load(*arguments)
            finally:
                self._num_imports -= 1
                if unmocked.sys.gettrace() is None or unmocked.sys.gettrace() in self._tracers:
                    tracer.start()

        # Under this name, tracebacks and the stack levels of warnings pass over the frame.
        find_and_load.__code__ = find_and_load.__code__.replace(co_filename="<frozen importlib._bootstrap>")
        return find_and_load

    def _start(self) -> Any:
        self._tracers.add(tracer := self._source.start())
        return tracer

    def _start_in_thread(self, frame: FrameType, event: str, argument: Any) -> Any:
        unmocked.sys.settrace(None)
        return self._start()(frame, event, argument)


class _Pause:
    """The tracer sees the call of ``__enter__`` and the return of ``__exit__``, so its stack stays level."""

    def __init__(self, tracer: Any) -> None:
        self._tracer = tracer

    def __enter__(self) -> None:
        unmocked.sys.settrace(None)

    def __exit__(self, *_: object) -> None:
        self._tracer.start()
