"""Decide which of the files, variables and processes that code touches are inputs, and whose."""

from types import FrameType
from typing import Any
from urllib.parse import unquote, urlsplit

from pytest_qomino._selection.inputs import MACHINE_VARIABLES, Inputs, matcher
from pytest_qomino._selection.packages import normal_name
from pytest_qomino._selection.parts import MISSING
from pytest_qomino._selection.recording import events
from pytest_qomino._selection.recording.callers import Caller, Place, find_caller
from pytest_qomino._selection.recording.outputs import Outputs
from pytest_qomino._selection.recording.places import Places, absolute
from pytest_qomino._selection.recording.trace import Trace
from pytest_qomino._selection.unmocked import os

_RUNNER_VARIABLES = matcher(["PYTEST_CURRENT_TEST", "PYTEST_XDIST_*", "PYTEST_VERSION", "COV_CORE_*"])
_ONLY_READ = events.LOOK_EVENTS | events.LISTING_EVENTS
_SIZE_EVENTS = frozenset({"os.stat", "os.lstat", "os.fstat"})
_GIVE_SIZE = frozenset({"", "stat", "lstat", "getsize"})
READ_LATER = ("env:", "import:", "option:", "ini:", "package:", "version:")
"""These inputs get their values as a test is recorded, from what the run knew at its start."""


class Reads:
    """`traces` is the live stack of what is under way, and `files` maps the project's modules to their paths.

    Attributes:
        plugins: The top-level packages of pytest's plugins.
        by_plugin: The inputs that each of those read, which it may have kept for later tests.
        of_workers: The path of the temporary folder that all xdist workers share in this run.
    """

    def __init__(self, places: Places, inputs: Inputs, traces: list[Trace], files: dict[str, str]) -> None:
        self.plugins: set[str] = set()
        self.by_plugin: dict[str, Trace] = {}
        self.of_workers: str | None = None
        self.has_started_pool = False
        self.outputs = Outputs(places)
        self._places, self._inputs, self._traces, self._files = places, inputs, traces, files
        self._run = traces[0]

    def add(self, trace: Trace, key: str, place: Place | None = None) -> None:
        if key not in trace.inputs:
            if self._inputs.is_ignored(key):
                return
            trace.inputs[key] = (MISSING if key.startswith(READ_LATER) else self._inputs.value(key)), set()
        if place is not None:
            trace.inputs[key][1].add(place)

    def on_variable(self, given: object, frame: FrameType) -> None:
        if not isinstance(given, str | bytes) or _RUNNER_VARIABLES.match(name := os.fsdecode(given)):
            return
        if f"env:{name}" in self._run.inputs:  # Every test depends on it already.
            return
        caller = find_caller(frame, self._files)
        if name == "*" and "unittest.mock" in caller.through:
            return  # patch.dict() copies the environment only to put it back.
        if caller.kind == "project" or (caller.kind == "library" and name == "*" and not caller.is_importing):
            self.add(self._traces[-1], f"env:{name}", caller.place)
        elif caller.kind == "library" and not MACHINE_VARIABLES.match(name):
            # A library reads its settings once and keeps them. One that scans on import looks for its prefix.
            self.add(self._run, f"env:{caller.package.upper()}_*" if name == "*" else f"env:{name}", None)

    def on_variable_set(self, given: str | bytes, frame: FrameType) -> None:
        name = os.fsdecode(given)
        if name in self._traces[-1].variables_set or _RUNNER_VARIABLES.match(name):
            return
        # What a library sets as it loads is the same whoever loads it.
        if not find_caller(frame, self._files).is_importing:
            self._traces[-1].variables_set.add(name)

    def on_metadata(self, name: str | None, frame: FrameType) -> None:
        """`name` is that of the package whose metadata is asked for, or None if all are listed."""
        while frame.f_back and str(frame.f_globals.get("__name__")).startswith("importlib.metadata"):
            if frame.f_code.co_name == "entry_points":  # The run's context holds those.
                return
            frame = frame.f_back
        caller = find_caller(frame, self._files)
        key = f"package:{normal_name(name) if name else '*'}"
        if caller.kind == "project":
            self.add(self._traces[-1], key, caller.place)
        elif caller.kind == "library" and name:
            self.add(self._run, key)

    def on_working_folder(self, frame: FrameType) -> None:
        if (caller := find_caller(frame, self._files)).kind == "project" and caller.place:
            self.add(self._traces[-1], "cwd:", caller.place)

    def on_unseen(self, event: str, arguments: tuple[Any, ...], frame: FrameType) -> None:
        caller = find_caller(frame, self._files)
        if caller.kind == "runner" or caller.is_importing or caller.is_probing_machine:
            return
        if event in events.NETWORK_EVENTS:
            key = "network:connection"
        elif "subprocess" in caller.through and event != "subprocess.Popen":
            return
        elif event == "multiprocessing" or "multiprocessing.process" in caller.through:
            key, self.has_started_pool = "process:multiprocessing", True
        else:
            named = event == "subprocess.Popen" and arguments[0]
            key = "process:" + (
                os.path.basename(os.fsdecode(arguments[0])) if named else event.removeprefix("os.")
            )
        self.add(self._traces[-1], key, caller.place)

    def on_path(self, event: str, arguments: tuple[Any, ...], frame: FrameType) -> None:
        if event == "os.chdir":
            self._traces[-1].changes_folder = True
        if event in ("os.rename", "os.link", "os.symlink"):
            self._on_new_name(event, arguments, frame)
        given = arguments[1] if event == "os.rename" else arguments[0]
        if given is None and event in events.LISTING_EVENTS:
            given = "."
        if not isinstance(given, str | bytes | os.PathLike | int) or event == "os.symlink":
            return
        flags = arguments[2] if event == "open" else 0
        only_reads = event in _ONLY_READ or (event == "open" and not flags & (os.O_WRONLY | os.O_RDWR))
        if type(given) is str and only_reads and not self._is_watched(given):
            return  # As for most, which are installed. This spares a walk up the stack.
        caller = find_caller(frame, self._files)
        if caller.kind == "runner" or (event in ("os.remove", "os.rmdir") and "shutil" in caller.through):
            return
        if isinstance(given, int):
            if event == "open" or caller.kind != "project" or not caller.through <= {"os"}:
                return
            if not os.path.isabs(given := os.readlink(f"/proc/self/fd/{given}")):  # Such as a pipe.
                return
        file = os.fsdecode(given)
        if event == "sqlite3.connect" and file.startswith("file:"):
            file = unquote(urlsplit(file).path)
        if file in ("", ":memory:"):
            return
        trace = self._run if caller.is_importing else self._traces[-1]
        if "tempfile" in caller.through and "shutil" not in caller.through:
            if caller.function == "mktemp":  # It raises no audit event.
                self._places.add_scratch(file)
            elif event == "open" and not self._places.is_scratch(absolute(file)):
                self._needs_folder(trace, file, caller)  # It opens a file under its folder's name.
                return
        if trace is not self._run:
            self._pass_on(trace, event, file, flags, caller)
        if writes := event in ("os.rename", "os.mkdir") or flags & (os.O_TRUNC | os.O_EXCL | os.O_WRONLY):
            self._needs_folder(trace, os.path.dirname(self._places.target(file)), caller)
        if (path := self._places.name(file)) is None:
            return
        if event == "os.remove":
            trace.removed.add(path)
        if event in ("open", "os.rename", "sqlite3.connect"):
            self.add(trace, f"opened:{path}")
        if self.of_workers and f"{path}/".startswith(f"{self.of_workers}/"):
            # Which worker makes a file, and which only finds it, changes from run to run.
            if path != self.of_workers or event in events.LISTING_EVENTS:
                self.add(trace, "worker:", caller.place)
        elif writes:
            fails_if_there = (flags & os.O_EXCL or event == "os.mkdir") and not caller.through
            asks_position = flags & os.O_APPEND and _asks_position(frame, self._files)
            if (fails_if_there or asks_position) and path not in trace.written:
                self.add(trace, f"file:{path}", caller.place)
            replaces = event == "os.rename" or bool(flags & (os.O_TRUNC | os.O_EXCL))
            self._on_write(trace, file, path, replaces=replaces)
        elif path in trace.written:
            if path in trace.begun and event not in events.LOOK_EVENTS and "shutil" not in caller.through:
                key = f"{'folder' if os.path.isdir(file) else 'file'}:{path}"
                if not self._inputs.is_ignored(key):
                    trace.inputs.setdefault(key, (MISSING, set()))  # As the test found it.
        elif self._counts(event, file, path, caller):
            traces = [self._run if caller.is_cached else trace]
            if caller.package in self.plugins:
                traces.append(self.by_plugin.setdefault(caller.package, Trace()))
            keys = self._keys(event, file, path, caller)
            if caller.place and not os.path.isabs(file):
                keys.append("cwd:")
            for key in keys:
                for reader in traces:
                    self.add(reader, key, caller.place if reader is trace else None)

    def _is_watched(self, file: str) -> bool:
        return self._places.name(file) is not None or self.outputs.knows(file)

    def _on_new_name(self, event: str, arguments: tuple[Any, ...], frame: FrameType) -> None:
        """What is done to a file under a new name in scratch must count for the old one."""
        old, new = map(os.fsdecode, arguments[:2])
        if event != "os.link":
            old = os.path.join(os.path.dirname(new), old) if event == "os.symlink" else old
            self.on_path("os.path", (old,), frame)
        if event == "os.rename":
            self._traces[-1].removed.update(filter(None, [self._places.name(old)]))
        if event == "os.rename" and self._places.name(new) is None and self._places.name(old) is not None:
            for folder, _, names in os.walk(old):
                self.on_path("os.listdir", (folder,), frame)
                for name in names:
                    self.on_path("os.path", (os.path.join(folder, name),), frame)
        if event != "os.symlink" and self._traces[-1] is not self._run:
            self.outputs.give_name(self._traces[-1], old, new)

    def _pass_on(self, trace: Trace, event: str, file: str, flags: int, caller: Caller) -> None:
        if event in _ONLY_READ:
            if "shutil" not in caller.through:  # It opens what it copies, and to remove is not to read.
                self.outputs.read(trace, file, lists=event in events.LISTING_EVENTS)
        elif event in ("open", "sqlite3.connect"):
            if not flags & (os.O_TRUNC | os.O_WRONLY):
                self.outputs.read(trace, file)
            if flags & (os.O_WRONLY | os.O_RDWR) or event == "sqlite3.connect":
                self.outputs.write(trace, file, replaces=bool(flags & os.O_TRUNC))

    def _needs_folder(self, trace: Trace, folder: str, caller: Caller) -> None:
        """What is written is no input, but its folder must be there."""
        path = self._places.name(folder)
        if path and path != "." and not path.startswith("..") and path not in trace.written and caller.place:
            self.add(trace, f"file:{path}", caller.place)

    def _on_write(self, trace: Trace, file: str, path: str, *, replaces: bool) -> None:
        if replaces:
            trace.begun.discard(path)
            trace.written.add(path)
        elif path not in trace.written and not os.path.exists(file):
            trace.begun.add(path)
            trace.written.add(path)

    def _keys(self, event: str, file: str, path: str, caller: Caller) -> list[str]:
        if event in events.LISTING_EVENTS:
            # An entry's os.stat() raises no event. The standard library's own walks only ask for its type.
            names = (
                os.listdir(file)
                if event == "os.scandir" and not caller.through and os.path.isdir(file)
                else []
            )
            entries = filter(None, (self._places.name(os.path.join(file, name)) for name in names))
            return [f"folder:{path}", *(f"{kind}:{entry}" for entry in entries for kind in ("file", "mode"))]
        if event == "open" and os.path.isdir(file) and "shutil" not in caller.through:
            return [f"folder:{path}"]  # What is then done through the descriptor has no path.
        is_look = event in events.LOOK_EVENTS
        # Path(__file__).resolve() says nothing of a module's content.
        sees_size = event in _SIZE_EVENTS and caller.kind == "project" and caller.function in _GIVE_SIZE
        sees_content = sees_size or event == "os.link" or "linecache" in caller.through
        is_module = is_look and not sees_content and path in self._files.values()
        may_ask_for_link = event == "os.lstat" and "glob" not in caller.through
        sees_mode = event in events.STATUS_EVENTS and (may_ask_for_link or not caller.only_tests_existence)
        keys = [] if is_module else [f"file:{path}"]
        if sees_mode:
            keys.append(f"mode:{path}")
        return keys

    def _counts(self, event: str, file: str, path: str, caller: Caller) -> bool:
        """Return whether a read is of data, rather than a tool's look at source code or at the machine."""
        is_look = event in events.LOOK_EVENTS
        if "shutil" in caller.through and not os.path.isabs(file) and not os.path.exists(file):
            return is_look  # rmtree() opens names relative to a descriptor.
        is_outside = path.startswith("..")
        if (
            is_outside and is_look and os.path.isdir(file)
        ):  # Resolving a path looks at every folder on the way.
            return caller.kind == "project" and event != "os.lstat" and not path.endswith("..")
        if caller.kind == "project":
            return True
        if path.endswith(".py") and (caller.package == "hypothesis" or "linecache" in caller.through):
            return False
        if is_outside and (caller.is_importing or caller.place is None):
            return not self._places.is_system(file) and not os.path.isdir(file)
        return True


def _asks_position(frame: FrameType | None, files: dict[str, str]) -> bool:
    """No event tells of ``tell()``. To count every file that is appended to would make each log an input."""
    while frame is not None and frame.f_globals.get("__file__") not in files:
        frame = frame.f_back
    return frame is not None and not {"tell", "seek", "lseek"}.isdisjoint(frame.f_code.co_names)
