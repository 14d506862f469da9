"""All that we use of coverage.py's C tracer, which has no public interface."""

from types import MemberDescriptorType
from typing import Any

from pytest_qomino._selection.recording.tracers.base import Lines
from pytest_qomino._selection.unmocked import sys


class CTracers:
    """Starts C tracers that write the lines of the watched files to `lines`. Raises ``ImportError``."""

    def __init__(self) -> None:
        from coverage.tracer import CFileDisposition, CTracer

        self.lines: Lines = {}
        self._types: Any = CTracer, CFileDisposition
        self._files: dict[str, Any] = {}

    def watch(self, filename: str) -> None:
        self._files[filename] = self._disposition(filename, trace=True)

    def start(self) -> Any:
        tracer = self._types[0]()
        for name, attribute in vars(self._types[0]).items():
            if isinstance(attribute, MemberDescriptorType):  # The C code takes for granted that each is set.
                setattr(tracer, name, None)
        tracer.data, tracer.trace_arcs, tracer.file_tracers = self.lines, False, {}
        tracer.should_trace, tracer.should_trace_cache = self._disposition, self._files
        tracer.lock_data = tracer.unlock_data = tuple  # Any call without effect: the GIL is lock enough.
        tracer.start()
        return tracer

    def _disposition(self, filename: str, _frame: object = None, *, trace: bool = False) -> Any:
        disposition = self._types[1]()
        disposition.trace, disposition.source_filename = trace, filename
        disposition.file_tracer, disposition.has_dynamic_filename = None, False
        return disposition


class BorrowedLines:
    """Has the running tracer of coverage.py, if there is one, write to our sets. It gets every line back."""

    def __init__(self) -> None:
        tracer: Any = sys.gettrace()
        self._tracer = None
        if type(tracer).__name__ == "CTracer" and tracer.should_start_context is None:
            self._tracer, self._theirs, tracer.data = tracer, tracer.data, {}

    def take(self) -> Lines:
        taken: Lines = {}
        for filename, entries in list(self._tracer.data.items()) if self._tracer else ():
            if entries:
                self._theirs.setdefault(filename, set()).update(entries)
                # With branch coverage an entry is an arc, whose low bits hold the line that it leaves.
                taken[filename] = {entry & 0xFFFFF for entry in entries}
                entries.clear()
        return taken

    def give_back(self) -> None:
        if self._tracer:
            self._tracer.data = self._theirs
