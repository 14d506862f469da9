"""Hooks into the interpreter that tell a listener what code reads, starts and imports.

Audit events report most of it. Python raises none for ``os.environ``, ``os.stat`` and its kin, the processes
of ``multiprocessing`` or the making of a cache, so those are wrapped for as long as the recording lasts.
"""

import functools
import multiprocessing.process
import os
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

import pytest

Listener = Callable[[str, tuple[Any, ...], FrameType], None]
"""Takes the name of an event, its arguments and the frame that caused it."""

PROCESS_EVENTS = frozenset(
    {"subprocess.Popen", "os.system", "os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn"}
    | {"os.startfile", "multiprocessing"}
)
NETWORK_EVENTS = frozenset({"socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"})
LOOK_EVENTS = frozenset({"os.stat", "os.lstat", "os.access"})
LISTING_EVENTS = frozenset({"os.listdir", "os.scandir"})
TRACING_EVENTS = frozenset({"sys.settrace", "sys.setprofile"})
_AUDITED = frozenset(
    {"exec", "pickle.find_class", "open", "sqlite3.connect", "ctypes.dlopen", "os.mkdir", "os.rename"}
).union(PROCESS_EVENTS, NETWORK_EVENTS, LISTING_EVENTS, TRACING_EVENTS)

_listeners: list[Listener] = []


def install(listener: Listener) -> Callable[[], None]:
    """Start to report events, and return the function that stops it."""
    _add_audit_hook()
    patch = pytest.MonkeyPatch()
    environment_type = type(os.environ)
    os.environ.__class__ = _watched_environment(environment_type, listener)
    for event in LOOK_EVENTS:
        function = getattr(os, name := event.removeprefix("os."))
        patch.setattr(os, name, watched := _Watched(function, event, listener))
        for capability in (key for key in dir(os) if key.startswith("supports_")):
            if isinstance(functions := getattr(os, capability), set) and function in functions:
                patch.setattr(os, capability, functions | {watched})
    patch.setattr(functools, "update_wrapper", _Watched(functools.update_wrapper, "wrapper", listener))
    start = multiprocessing.process.BaseProcess.start

    def start_process(process: Any) -> None:
        listener("multiprocessing", ("multiprocessing",), sys._getframe(1))
        start(process)

    patch.setattr(multiprocessing.process.BaseProcess, "start", start_process)
    _listeners.append(listener)

    def uninstall() -> None:
        _listeners.remove(listener)
        patch.undo()
        os.environ.__class__ = environment_type

    return uninstall


@functools.cache
def _add_audit_hook() -> None:
    """An audit hook cannot be removed, so one serves all the recordings of a process."""

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _AUDITED:
            for listener in _listeners:
                if (caller := sys._getframe().f_back) is not None:
                    listener(event, arguments, caller)

    sys.addaudithook(on_event)


class _Watched:
    """A function that reports its calls. Like a built-in, it does not become a method inside a class."""

    def __init__(self, function: Callable[..., Any], event: str, listener: Listener) -> None:
        self.__wrapped__, self._event, self._listener = function, event, listener
        self.__name__, self.__doc__ = function.__name__, function.__doc__
        self.__module__ = "os" if event in LOOK_EVENTS else function.__module__  # Where pickle finds it.

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        if arguments and keywords.get("dir_fd") is None:
            self._listener(self._event, arguments, sys._getframe(1))
        return self.__wrapped__(*arguments, **keywords)

    def __reduce__(self) -> str:
        return self.__name__


def _watched_environment(base: Any, listener: Listener) -> Any:
    listed: dict[int, str] = {}

    class WatchedEnvironment(base):
        def __getitem__(self, name: str) -> str:
            __tracebackhide__ = True
            if id(name) not in listed:  # A name that a listing gave out is read as part of that listing.
                listener("env", (name,), sys._getframe(1))
            return super().__getitem__(name)

        def __iter__(self) -> Iterator[str]:
            listener("env", ("*",), sys._getframe(1))
            names = list(super().__iter__())
            listed.clear()
            listed.update((id(name), name) for name in names if len(name) > 1)
            return iter(names)

        def __reduce__(self) -> Any:
            return object.__new__, (base,), vars(self)

    return WatchedEnvironment
