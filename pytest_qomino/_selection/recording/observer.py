"""Credit each line that runs and each input that is read to the test, fixture or import that is under way."""

import sys
import weakref
from collections.abc import Callable
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

import pytest

from pytest_qomino._selection.inputs import Inputs
from pytest_qomino._selection.parts import UNKNOWN
from pytest_qomino._selection.recording import events
from pytest_qomino._selection.recording.callers import Place, find_caller
from pytest_qomino._selection.recording.imports import ImportWatcher
from pytest_qomino._selection.recording.places import Places
from pytest_qomino._selection.recording.reads import Reads
from pytest_qomino._selection.recording.trace import Module, Trace
from pytest_qomino._selection.recording.tracers import start_tracer
from pytest_qomino._selection.recording.tracers.base import first_line, nested_code
from pytest_qomino._selection.search_path import is_library
from pytest_qomino._selection.source.syntax import LOOKUPS
from pytest_qomino._selection.unmocked import io, os, threading

_LOADERS = ("_call_with_frames_removed", "exec_module")
# These evaluate text that they wrote themselves, or read a function's code only to describe it.
_NOT_COMPILERS = frozenset({"pytest_qomino", "_pytest", "pluggy", "hypothesis"}) | sys.stdlib_module_names
_WRITE_THEIR_OWN_CODE = frozenset({"dataclasses", "collections", "attr._make"})


class _Sentinel:
    """Dies with the frame that runs a module, which is the only sign that an import has ended."""


class Observer:
    """Watches from its creation until `stop`.

    Attributes:
        run: The trace for all that belongs to no test, fixture or import; every test depends on it.
        modules: The project's modules, by path.
        paths: Their paths, by the names under which they were imported.
        files: The same by their ``__file__``.
        on_imported: Hears of each of those as its import ends, and gets the module itself if there is one.
        failure: The first error in our own work, if there was one.
        compiled: A place in each function whose code was read, as a compiler does.
    """

    def __init__(self, places: Places, inputs: Inputs, *, beside_coverage: bool) -> None:
        self.places, self.inputs = places, inputs
        self.run = Trace()
        self.modules: dict[str, Module] = {}
        self.on_imported: Callable[[Module, object], None] = lambda *_: None
        self.paths: dict[str, str] = {}
        self.paths_by_filename: dict[str, str] = {}
        self.compiled: list[Place] = []
        self.files: dict[str, str] = {}
        self.failure = ""
        self._traces = [self.run]
        self._busy_threads: set[int] = set()
        self._is_stopped = False
        self.reads = Reads(places, inputs, self._traces, self.files)
        self.imports = ImportWatcher(self.reads, places, inputs, self._traces, self.files, self.paths)
        self._note_loaded_modules()
        self._patch = pytest.MonkeyPatch()
        self._uninstall = events.install(self._on_event, self._patch)
        self.tracer = start_tracer(beside_coverage=beside_coverage)
        events.watch_imports(self._on_import, self._is_of_interest, self._patch)

    def stop(self) -> None:
        if not self._is_stopped:
            self._is_stopped = True
            self.tracer.stop()
            self._uninstall()

    def watch_path_tests(self) -> None:
        """Wrap those that a conftest file or a plugin has put in place."""
        events.watch_path_tests(self._on_event, self._patch)

    def on_setting(self, key: str, frame: FrameType) -> None:
        """Take note of a flag or an ini key, if `frame` is the project's."""
        if not self._is_stopped and (path := self.files.get(frame.f_globals.get("__file__", ""))):
            self.guarded(self.reads.add, self._traces[-1], key, (path, frame.f_lineno))

    def current_trace(self) -> Trace:
        return self._traces[-1]

    def open(self, trace: Trace) -> None:
        self.drain()
        self._traces.append(trace)

    def close(self, trace: Trace) -> None:
        """Close a trace, with any that was opened inside it and never closed."""
        if trace in self._traces:
            self.drain()
            del self._traces[self._traces.index(trace) :]

    def check_tracer(self) -> None:
        """If lines were missed, make the open trace count as changed for ever."""
        if not self._is_stopped and self.tracer.recover():
            self.reads.add(self._traces[-1], "tracer:")

    def drain(self) -> None:
        """Credit the open trace with the lines that have run."""
        if self._is_stopped:  # After Ctrl-C, fixtures are torn down when the run is over.
            return
        trace = self._traces[-1]
        try:
            for filename, numbers in self.tracer.drain().items():
                trace.lines.setdefault(self.paths_by_filename[filename], set()).update(numbers)
        except Exception as error:
            self._fail(error)

    def guarded(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """Do some of our own work. Return None if it fails."""
        thread = threading.get_ident()
        was_busy = thread in self._busy_threads
        self._busy_threads.add(thread)
        try:
            with self.tracer.paused():
                return work(*arguments)
        except Exception as error:
            self._fail(error)
        finally:
            if not was_busy:
                self._busy_threads.discard(thread)

    def _fail(self, error: Exception) -> None:
        """Watching must not break a test. That test, and each that follows, counts as not recorded."""
        self.failure = self.failure or f"{type(error).__name__}: {error}"
        self.run.inputs["tracer:"] = UNKNOWN, set()

    def _note_loaded_modules(self) -> None:
        """What was imported before watching began, such as a project's own plugin, counts as a whole."""
        for name, module in list(sys.modules.items()):
            file = vars(module).get("__file__") if type(module) is type(sys) else None
            if not isinstance(file, str) or is_library(file) or name.endswith("main__"):
                continue
            if path := self.places.name(file):
                self.reads.add(self.run, f"module:{name}" if path.startswith("..") else f"file:{path}")

    def _is_of_interest(self, name: Any, namespace: Any, level: int) -> bool:
        """Tell quickly whether an import statement is more than one library's finding another."""
        if type(namespace) is not dict or type(name) is not str:
            return True
        if type(file := namespace.get("__file__")) is not str:
            return namespace.get("__spec__") is None  # Text that is evaluated.
        if file in self.files or level:
            return file in self.files
        top = name.partition(".")[0]
        return top in self.imports.packages or (top not in sys.modules and top not in sys.stdlib_module_names)

    def _on_import(self, name: Any, namespace: Any, names: Any, level: int, frame: FrameType | None) -> None:
        if self._is_stopped or type(name) is not str or threading.get_ident() in self._busy_threads:
            return
        if frame is None or not (names is None or type(names) in (tuple, list)):
            return
        if self.imports.is_new(
            (name, level, frame.f_lineno, frame.f_globals.get("__name__"), *(names or ()))
        ):
            self.guarded(self.imports.note, name, namespace, names, level, frame)

    def _on_event(self, event: str, arguments: tuple[Any, ...], frame: FrameType) -> None:
        # pytest asks for these several times for each test.
        if event == "object.__getattr__":
            if str(frame.f_globals.get("__name__")).partition(".")[0] in _NOT_COMPILERS:
                return
        elif event == "os.fstat" and frame.f_globals.get("__file__") not in self.files:
            return
        if (thread := threading.get_ident()) in self._busy_threads or self._is_stopped:
            return
        self._busy_threads.add(thread)
        try:
            if event == "object.__getattr__":
                self._on_code_read(arguments[0])
            elif event == "exec":
                self._on_exec(arguments[0], frame)
            elif event == "env":
                self.reads.on_variable(arguments[0], frame)
            elif event in events.SETTING_EVENTS:
                self.reads.on_variable_set(arguments[0], frame)
            elif event == "metadata":
                self.reads.on_metadata(arguments[0], frame)
            elif event == "os.getcwd":
                self.reads.on_working_folder(frame)
            elif event == "pickle.find_class":
                self._traces[-1].modules.update(filter(None, [self.paths.get(arguments[0])]))
                self._traces[-1].names.update(arguments[1].split("."))
            elif event in events.SCRATCH_EVENTS:
                self.places.add_scratch(os.fsdecode(arguments[0]))
            elif event in events.TRACING_EVENTS:
                self._on_new_tracer(event, frame)
            elif event in events.PROCESS_EVENTS or event in events.NETWORK_EVENTS:
                self.reads.on_unseen(event, arguments, frame)
            else:
                self.reads.on_path(event, arguments, frame)
        except (OSError, ValueError):  # No such path or working folder: the call itself will say so.
            pass
        except Exception:  # As when a test has used up the stack. Nothing but this event is lost.
            self._traces[-1].inputs["tracer:"] = UNKNOWN, set()
        finally:
            self._busy_threads.discard(thread)

    def _on_exec(self, code: object, frame: FrameType) -> None:
        if not isinstance(code, CodeType):
            return
        namespace = _namespace(frame)
        # A moved folder's cached bytecode still names the old place.
        file = namespace.get("__file__") or code.co_filename
        is_module = code.co_name == "<module>" and (bool(namespace) or file.endswith(".py"))
        if is_module and (path := self.places.name(file)) is not None and os.path.isfile(file):
            self._on_module(code, namespace, file, path, frame)
        if not namespace and frame.f_globals.get("__name__") not in _WRITE_THEIR_OWN_CODE:
            self._on_text(code, frame)

    def _on_text(self, code: CodeType, frame: FrameType) -> None:
        if not find_caller(frame, self.files).is_importing:
            for inner in (code, *nested_code(code)):
                words = (text for text in inner.co_consts if type(text) is str and text.isidentifier())
                self._traces[-1].names.update(inner.co_names, words)
                if not LOOKUPS.keys().isdisjoint(inner.co_names):
                    self._traces[-1].names.add("*")

    def _on_module(
        self, code: CodeType, namespace: dict[str, Any], file: str, path: str, frame: FrameType
    ) -> None:
        with io.FileIO(file) as stream:
            content = stream.readall()
        caller = find_caller(frame, self.files, through_imports=True)
        new = Module(path=path, content=content, package=namespace.get("__package__") or "")
        module = self.modules.setdefault(path, new)
        if module.content != content:
            self._traces[-1].inputs[f"file:{path}"] = UNKNOWN, set()
        self.paths[name := namespace.get("__name__", path)] = self.files[file] = path
        self.imports.packages.add(name.partition(".")[0])
        self.paths_by_filename[code.co_filename] = path
        self.tracer.watch(code)
        self._traces[-1].modules.add(path)
        if caller.kind == "library":
            self.run.modules.add(path)  # As Django loads settings: it will serve them to later tests.
        # A reload is the doing of whoever asks for it, and so is a second import under the same path.
        loaded = _loaded_module(frame)
        if namespace and (module is new or (loaded is not None and loaded is not module.loaded())):
            if module is new:
                self.open(module.trace)
            sentinel = frame.f_locals["__qomino_import__"] = _Sentinel()
            weakref.finalize(sentinel, self._end_import, module, loaded).atexit = False

    def _end_import(self, module: Module, loaded: object) -> None:
        if not self._is_stopped:
            self.close(module.trace)
            if loaded is not None:
                module.loaded = weakref.ref(loaded)
            self.guarded(self.on_imported, module, loaded)

    def _on_code_read(self, function: object) -> None:
        if type(function) is FunctionType:
            code = function.__code__
            if path := self.paths_by_filename.get(code.co_filename):
                self.compiled.append((path, first_line(code)))

    def _on_new_tracer(self, event: str, frame: FrameType) -> None:
        """Notice a tracer that stood in for ours for a while, even if it then puts ours back."""
        is_ours = frame.f_globals.get("__name__", "").startswith(f"{__package__}.tracers")
        if not is_ours and self.tracer.is_displaced(event):
            self.reads.add(self._traces[-1], "tracer:")


def _loaded_module(frame: FrameType) -> ModuleType | None:
    """Return the module that a loader's frame is about to run."""
    loader = frame if frame.f_code.co_name == "exec_module" else frame.f_back
    module = loader.f_locals.get("module") if loader and loader.f_code.co_name == "exec_module" else None
    return module if isinstance(module, ModuleType) else None


def _namespace(frame: FrameType) -> dict[str, Any]:
    """Return the globals of the module that a loader's frame is about to run, or nothing for other frames."""
    if frame.f_code.co_name not in _LOADERS:
        return {}
    variables = frame.f_locals
    if frame.f_code.co_name == "exec_module":
        return getattr(variables.get("module"), "__dict__", {})
    return next((value for value in variables.get("args", ()) if type(value) is dict), {})
