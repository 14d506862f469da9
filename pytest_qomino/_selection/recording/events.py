"""Hooks into the interpreter that tell a listener what code reads, starts and imports.

Audit events report most of it. Python raises none for ``os.environ``, ``os.stat`` and its kin, the processes
of ``multiprocessing``, a package's metadata or the import of a module that is loaded. So those are wrapped.
"""

import builtins
import functools
import glob
import importlib.metadata
import importlib.util
import multiprocessing.process
import os
import sys
from collections.abc import Callable, Iterator
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from types import FrameType
from typing import Any, TypeVar

import pytest

from pytest_qomino._selection import unmocked

Listener = Callable[[str, tuple[Any, ...], FrameType], None]
"""Takes the name of an event, its arguments and the frame that caused it."""

PROCESS_EVENTS = frozenset(
    {"subprocess.Popen", "os.system", "os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn"}
    | {"os.startfile", "multiprocessing"}
)
NETWORK_EVENTS = frozenset({"socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"})
STATUS_EVENTS = frozenset({"os.stat", "os.lstat", "os.fstat", "os.access", "os.readlink"})
LOOK_EVENTS = STATUS_EVENTS | {"os.path", "os.chdir", "os.remove", "os.rmdir", "os.chmod", "os.link"}
LISTING_EVENTS = frozenset({"os.listdir", "os.scandir"})
TRACING_EVENTS = frozenset({"sys.settrace", "sys.setprofile"})
SETTING_EVENTS = frozenset({"os.putenv", "os.unsetenv"})
SCRATCH_EVENTS = frozenset({"tempfile.mkdtemp", "tempfile.mkstemp"})
_AUDITED = frozenset(
    {"exec", "pickle.find_class", "open", "sqlite3.connect", "ctypes.dlopen", "os.mkdir", "os.rename"}
    | {"os.chdir", "os.remove", "os.rmdir", "os.chmod", "os.link", "os.symlink"}
).union(SETTING_EVENTS, PROCESS_EVENTS, NETWORK_EVENTS, LISTING_EVENTS, TRACING_EVENTS, SCRATCH_EVENTS)
_PATH_TESTS = ("exists", "lexists", "isdir", "isfile", "islink", "isjunction")
_FINDS_FOR_OTHERS = ("importlib", "_frozen", "_pytest", "pytest_qomino")
_Function = TypeVar("_Function", bound=Callable[..., Any])

_listeners: list[Listener] = []


def install(listener: Listener, patch: pytest.MonkeyPatch) -> Callable[[], None]:
    """Start to report events, and return the function that stops it and undoes `patch`."""
    _add_audit_hook()
    environment_type = type(os.environ)
    environments: list[Any] = [os.environ, *([os.environb] if os.supports_bytes_environ else ())]
    for environment in environments:
        environment.__class__ = _watched_environment(environment_type, listener)
    for event in (*STATUS_EVENTS, "os.getcwd"):
        function = getattr(os, name := event.removeprefix("os."))
        patch.setattr(os, name, watched := _Watched(function, event, listener))
        for capability in (key for key in dir(os) if key.startswith("supports_")):
            if isinstance(functions := getattr(os, capability), set) and function in functions:
                patch.setattr(os, capability, functions | {watched})
    watch_path_tests(listener, patch)
    start = multiprocessing.process.BaseProcess.start

    def start_process(process: Any) -> None:
        listener("multiprocessing", ("multiprocessing",), unmocked.sys._getframe(1))
        start(process)

    patch.setattr(multiprocessing.process.BaseProcess, "start", start_process)
    discover = vars(importlib.metadata.Distribution)["discover"].__func__

    def discover_packages(cls: Any, /, **keywords: Any) -> Any:
        listener("metadata", (keywords.get("name"),), unmocked.sys._getframe(1))
        return discover(cls, **keywords)

    patch.setattr(importlib.metadata.Distribution, "discover", classmethod(discover_packages))
    _listeners.append(listener)

    def uninstall() -> None:
        _listeners.remove(listener)
        patch.undo()
        for environment in environments:
            environment.__class__ = environment_type

    return uninstall


def watch_path_tests(listener: Listener, patch: pytest.MonkeyPatch) -> None:
    """Wrap the tests for a file that go round ``os.stat``, as those of Windows do from Python 3.12."""
    for name in _PATH_TESTS:
        function = getattr(os.path, name, None)
        is_seen = getattr(function, "__module__", None) in ("genericpath", "posixpath")
        if function is not None and not is_seen and not isinstance(function, _Watched):
            patch.setattr(os.path, name, _Watched(function, "os.path", listener))
    # From Python 3.13, Path.glob() uses a class that took these functions before we could wrap them.
    globber = getattr(glob, "_StringGlobber", object)
    for name, function in (("lstat", os.lstat), ("lexists", os.path.lexists)):
        if name in vars(globber):
            patch.setattr(globber, name, staticmethod(function))


def watch_imports(
    listener: Callable[..., None], is_of_interest: Callable[[Any, Any, int], bool], patch: pytest.MonkeyPatch
) -> None:
    """Report each import when it has ended, well or not, also of a module that was loaded before.

    `listener` takes the name, the globals of an import statement or None, the names after ``import``, the
    level, and the frame that asked. `is_of_interest` filters statements by their name, globals and level.
    """
    bootstrap: Any = sys.modules["_frozen_importlib"]
    import_statement, import_module, find_spec = (
        builtins.__import__,
        bootstrap._gcd_import,
        importlib.util.find_spec,
    )

    def on_statement(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        try:
            return import_statement(name, globals, locals, fromlist, level)
        finally:
            if is_of_interest(name, globals, level):
                listener(name, globals, fromlist, level, unmocked.sys._getframe().f_back)

    def on_call(name: str, package: Any = None, level: int = 0) -> Any:
        try:
            return import_module(name, package, level)
        finally:
            listener(
                _absolute("." * level + str(name), package), None, (), 0, unmocked.sys._getframe().f_back
            )

    def on_search(name: str, package: Any = None) -> Any:
        try:
            return find_spec(name, package)
        finally:
            listener(_absolute(name, package), None, (), 0, unmocked.sys._getframe().f_back)

    def on_path_search(cls: Any, name: str, path: Any = None, target: Any = None) -> Any:
        if not str((asker := unmocked.sys._getframe(1)).f_globals.get("__name__")).startswith(
            _FINDS_FOR_OTHERS
        ):
            listener(name, None, (), 0, asker)
        return search_path(cls, name, path, target)

    search_path = vars(PathFinder)["find_spec"].__func__
    patch.setattr(PathFinder, "find_spec", classmethod(hidden(on_path_search)))
    patch.setattr(builtins, "__import__", hidden(on_statement))
    patch.setattr(bootstrap, "_gcd_import", hidden(on_call))
    patch.setattr(importlib.util, "find_spec", functools.wraps(find_spec)(hidden(on_search)))


def hidden(function: _Function) -> _Function:
    """Give a wrapper the file name under which tracebacks and the stack levels of warnings pass over it."""
    function.__code__ = function.__code__.replace(co_filename="<frozen importlib._bootstrap>")
    return function


def _absolute(name: str, package: Any) -> str:
    try:
        return resolve_name(name, package)
    except (ImportError, AttributeError, TypeError):  # The import itself has said so.
        return ""


@functools.cache
def _add_audit_hook() -> None:
    """An audit hook cannot be removed, so one serves all the recordings of a process."""

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _AUDITED or (event == "object.__getattr__" and arguments[1] == "__code__"):
            for listener in _listeners:
                if (caller := unmocked.sys._getframe().f_back) is not None:
                    listener(event, arguments, caller)

    sys.addaudithook(on_event)


class _Watched:
    """A function that reports its calls. Like a built-in, it does not become a method inside a class."""

    def __init__(self, function: Callable[..., Any], event: str, listener: Listener) -> None:
        self.__wrapped__, self._event, self._listener = function, event, listener
        self.__name__, self.__doc__ = getattr(function, "__name__", event), function.__doc__
        self.__module__ = "os.path" if event == "os.path" else "os"  # Where pickle finds it.

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        if keywords.get("dir_fd") is None:
            self._listener(self._event, arguments or (keywords.get("path"),), unmocked.sys._getframe(1))
        return self.__wrapped__(*arguments, **keywords)

    def __reduce__(self) -> str:
        return self.__name__


def _watched_environment(base: Any, listener: Listener) -> Any:
    listed: dict[int, str] = {}

    class WatchedEnvironment(base):
        def __getitem__(self, name: str) -> str:
            __tracebackhide__ = True
            if id(name) not in listed:  # A name that a listing gave out is read as part of that listing.
                listener("env", (name,), unmocked.sys._getframe(1))
            return super().__getitem__(name)

        def __iter__(self) -> Iterator[str]:
            listener("env", ("*",), unmocked.sys._getframe(1))
            names = list(super().__iter__())
            listed.clear()
            listed.update((id(name), name) for name in names if len(name) > 1)
            return iter(names)

        def __reduce__(self) -> Any:
            return object.__new__, (base,), vars(self)

    return WatchedEnvironment
