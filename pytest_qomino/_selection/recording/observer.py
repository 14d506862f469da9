"""Credit each line that runs and each input that is read to the test, fixture or import that is under way.

This code runs inside tests, which may have mocked ``open`` or ``os.path``, so it imports those by name.
"""

import functools
import inspect
import os
import sys
import threading
import weakref
from dataclasses import dataclass, field
from io import FileIO
from os.path import exists, isdir, isfile
from types import CodeType, FrameType
from typing import Any

from pytest_qomino._selection.inputs import MACHINE_VARIABLES, MISSING, UNKNOWN, Inputs, matcher
from pytest_qomino._selection.recording import events
from pytest_qomino._selection.recording.callers import Caller, Place, find_caller
from pytest_qomino._selection.recording.places import Places
from pytest_qomino._selection.recording.tracers import start_tracer
from pytest_qomino._selection.recording.tracers.base import first_line

_RUNNER_VARIABLES = matcher(["PYTEST_CURRENT_TEST", "PYTEST_XDIST_*", "PYTEST_VERSION", "COV_CORE_*"])
_LOADERS = ("_call_with_frames_removed", "exec_module")
_CACHE_TYPE = type(functools.lru_cache(len))


@dataclass(eq=False, slots=True)
class Trace:
    """What happened while one thing was under way.

    Attributes:
        lines: The lines that ran, by path.
        inputs: The value of each input that was read, and the places in the project that read it.
        modules: The paths of the modules that were imported for the first time.
        cached: A place in each function whose ``functools`` cache answered for it.
        written: The files that were made, and so are not inputs.
    """

    lines: dict[str, set[int]] = field(default_factory=dict)
    inputs: dict[str, tuple[str, set[Place]]] = field(default_factory=dict)
    modules: set[str] = field(default_factory=set)
    cached: set[Place] = field(default_factory=set)
    written: set[str] = field(default_factory=set)


@dataclass(eq=False, slots=True, kw_only=True)
class Module:
    """A file of the project, as it was when it was imported."""

    path: str
    content: bytes
    package: str
    trace: Trace = field(default_factory=Trace)


class _Sentinel:
    """Dies with the frame that runs a module, which is the only sign that an import has ended."""


class Observer:
    """Watches from its creation until `stop`.

    Attributes:
        run: The trace for all that belongs to no test, fixture or import; every test depends on it.
        modules: The project's modules, by path.
        paths: Their paths, by the names under which they were imported.
        cached: A place in each function of the project that a ``functools`` cache wraps.
    """

    def __init__(self, places: Places, inputs: Inputs, *, beside_coverage: bool) -> None:
        self.places, self.inputs = places, inputs
        self.run = Trace()
        self.modules: dict[str, Module] = {}
        self.paths: dict[str, str] = {}
        self.cached: set[Place] = set()
        self._caches: weakref.WeakKeyDictionary[Any, tuple[Place, int]] = weakref.WeakKeyDictionary()
        self.paths_by_filename: dict[str, str] = {}
        self._files: dict[str, str] = {}
        self._traces = [self.run]
        self._busy_threads: set[int] = set()
        self._is_stopped = False
        self._note_loaded_modules()
        self._uninstall = events.install(self._on_event)
        self.tracer = start_tracer(beside_coverage=beside_coverage)

    def stop(self) -> None:
        if not self._is_stopped:
            self._is_stopped = True
            self.tracer.stop()
            self._uninstall()

    def open(self, trace: Trace) -> None:
        self.drain()
        self._traces.append(trace)

    def close(self, trace: Trace) -> None:
        """Close a trace, with any that was opened inside it and never closed."""
        if trace in self._traces:
            self.drain()
            del self._traces[self._traces.index(trace) :]

    def drain(self) -> None:
        if self._is_stopped:  # After Ctrl-C, fixtures are torn down when the run is over.
            return
        trace = self._traces[-1]
        for filename, numbers in self.tracer.drain().items():
            trace.lines.setdefault(self.paths_by_filename[filename], set()).update(numbers)
        for cache, (place, num_hits) in list(self._caches.items()) if self.cached else ():
            if (now := cache.cache_info().hits) != num_hits:
                self._caches[cache] = place, now
                if now:
                    trace.cached.add(place)

    def check_tracer(self) -> None:
        """If lines were missed, make the open trace count as changed for ever."""
        if not self._is_stopped and self.tracer.recover():
            self._add_input(self._traces[-1], "tracer:", None)

    def _note_loaded_modules(self) -> None:
        """What was imported before watching began, such as a project's own plugin, counts as a whole."""
        for name, module in list(sys.modules.items()):
            file = vars(module).get("__file__") if type(module) is type(sys) else None
            if isinstance(file, str) and not name.endswith("main__") and (path := self.places.name(file)):
                self._add_input(self.run, f"module:{name}" if path.startswith("..") else f"file:{path}", None)

    def _on_event(self, event: str, arguments: tuple[Any, ...], frame: FrameType) -> None:
        thread = threading.get_ident()
        if thread in self._busy_threads or self._is_stopped:
            return
        self._busy_threads.add(thread)
        try:
            if event == "exec":
                self._on_exec(arguments[0], frame)
            elif event == "env":
                self._on_variable(arguments[0], frame)
            elif event == "pickle.find_class":
                self._traces[-1].modules.update(filter(None, [self.paths.get(arguments[0])]))
            elif event in events.TRACING_EVENTS:
                self._on_new_tracer(event, frame)
            elif event == "wrapper":
                self._on_wrapper(*arguments[:2])
            elif event in events.PROCESS_EVENTS or event in events.NETWORK_EVENTS:
                self._on_unseen(event, arguments, frame)
            else:
                if event == "os.rename":
                    self._on_path("os.stat", arguments, frame)
                self._on_path(event, arguments, frame)
        except (OSError, ValueError):  # No such path or working folder: the call itself will say so.
            pass
        except Exception:  # Watching must not break the test, which instead counts as not seen.
            self._traces[-1].inputs["tracer:"] = UNKNOWN, set()
        finally:
            self._busy_threads.discard(thread)

    def _on_exec(self, code: object, frame: FrameType) -> None:
        if not isinstance(code, CodeType) or code.co_name != "<module>":
            return
        namespace = _namespace(frame)
        # A moved folder's cached bytecode still names the old place.
        file = namespace.get("__file__") or code.co_filename
        if not file.endswith(".py") or (path := self.places.name(file)) is None:
            return
        with FileIO(file) as stream:
            content = stream.readall()
        new = Module(path=path, content=content, package=namespace.get("__package__") or "")
        module = self.modules.setdefault(path, new)
        if module.content != content:
            self._traces[-1].inputs[f"file:{path}"] = UNKNOWN, set()
        self.paths[namespace.get("__name__", path)] = self._files[file] = path
        self.paths_by_filename[code.co_filename] = path
        self.tracer.watch(code)
        self._traces[-1].modules.add(path)
        if find_caller(frame, self._files, through_imports=True).kind == "library":
            self.run.modules.add(path)  # As Django loads settings: it will serve them to later tests.
        if namespace and module is new:  # A reload is the doing of whoever asks for it.
            self.open(module.trace)
            sentinel = frame.f_locals["__qomino_import__"] = _Sentinel()
            weakref.finalize(sentinel, self.close, module.trace).atexit = False

    def _on_new_tracer(self, event: str, frame: FrameType) -> None:
        """Notice a tracer that stood in for ours for a while, even if it then puts ours back."""
        is_ours = frame.f_globals.get("__name__", "").startswith(f"{__package__}.tracers")
        if not is_ours and self.tracer.is_displaced(event):
            self._add_input(self._traces[-1], "tracer:", None)

    def _on_wrapper(self, wrapper: object, wrapped: Any = None) -> None:
        if type(wrapper) is _CACHE_TYPE:
            code = getattr(inspect.unwrap(wrapped), "__code__", None)
            if isinstance(code, CodeType) and code.co_filename in self.paths_by_filename:
                place = self.paths_by_filename[code.co_filename], first_line(code)
                self.cached.add(place)
                self._caches[wrapper] = place, 0

    def _on_variable(self, name: object, frame: FrameType) -> None:
        if not isinstance(name, str) or _RUNNER_VARIABLES.match(name):
            return
        caller = find_caller(frame, self._files)
        if name == "*" and "unittest.mock" in caller.through:
            return  # patch.dict() copies the environment only to put it back.
        if caller.kind == "project" or (caller.kind == "library" and name == "*" and not caller.is_importing):
            self._add_input(self._traces[-1], f"env:{name}", caller.place)
        elif caller.kind == "library" and not MACHINE_VARIABLES.match(name):
            # A library reads its settings once and keeps them. One that scans on import looks for its prefix.
            self._add_input(
                self.run, f"env:{caller.package.upper()}_*" if name == "*" else f"env:{name}", None
            )

    def _on_unseen(self, event: str, arguments: tuple[Any, ...], frame: FrameType) -> None:
        caller = find_caller(frame, self._files)
        if caller.kind == "runner" or caller.is_importing or caller.is_probing_machine:
            return
        if event in events.NETWORK_EVENTS:
            key = "network:connection"
        elif "subprocess" in caller.through and event != "subprocess.Popen":
            return
        elif "multiprocessing.process" in caller.through:
            key = "process:multiprocessing"
        else:
            named = event in ("subprocess.Popen", "multiprocessing") and arguments[0]
            key = "process:" + (
                os.path.basename(os.fsdecode(arguments[0])) if named else event.removeprefix("os.")
            )
        self._add_input(self._traces[-1], key, caller.place)

    def _on_path(self, event: str, arguments: tuple[Any, ...], frame: FrameType) -> None:
        given = arguments[1] if event == "os.rename" else arguments[0]
        if given is None and event in events.LISTING_EVENTS:
            given = "."
        if not isinstance(given, str | bytes | os.PathLike):
            return
        caller = find_caller(frame, self._files)
        if caller.kind == "runner":
            return
        file = os.fsdecode(given)
        if event == "sqlite3.connect":
            file = file.removeprefix("file:").partition("?")[0]
        if file in ("", ":memory:") or (path := self.places.name(file)) is None:
            return
        trace = self.run if caller.is_importing else self._traces[-1]
        flags = arguments[2] if event == "open" else 0
        if event == "os.rename" or flags & (os.O_TRUNC | os.O_EXCL):
            trace.written.add(path)
        elif event == "os.mkdir":
            if not exists(file):
                trace.written.add(path)
        elif (
            not flags & os.O_WRONLY and path not in trace.written and self._counts(event, file, path, caller)
        ):
            kind = "folder" if event in events.LISTING_EVENTS else "file"
            self._add_input(trace, f"{kind}:{path}", caller.place)

    def _counts(self, event: str, file: str, path: str, caller: Caller) -> bool:
        """Return whether a read is of data, rather than a tool's look at source code or at the machine."""
        is_look = event in events.LOOK_EVENTS
        if "shutil" in caller.through and not os.path.isabs(file) and not exists(file):
            return is_look  # rmtree() opens names relative to a descriptor.
        if is_look and path in self.modules and "linecache" not in caller.through:
            return False  # As in Path(__file__).resolve().
        is_outside = path.startswith("..")
        if caller.kind == "project":
            return not (is_outside and is_look and isdir(file))
        if path.endswith(".py") and (caller.package == "hypothesis" or "linecache" in caller.through):
            return False
        if is_outside:
            return not self.places.is_system(file) and isfile(file)
        return True

    def _add_input(self, trace: Trace, key: str, place: Place | None) -> None:
        if key not in trace.inputs:
            if self.inputs.is_ignored(key):
                return
            # Variables get their values later, from the process that started the run.
            trace.inputs[key] = (MISSING if key.startswith("env:") else self.inputs.value(key)), set()
        if place is not None:
            trace.inputs[key][1].add(place)


def _namespace(frame: FrameType) -> dict[str, Any]:
    """Return the globals of the module that a loader's frame is about to run, or nothing for other frames."""
    if frame.f_code.co_name not in _LOADERS:
        return {}
    variables = frame.f_locals
    if frame.f_code.co_name == "exec_module":
        return getattr(variables.get("module"), "__dict__", {})
    return next((value for value in variables.get("args", ()) if type(value) is dict), {})
