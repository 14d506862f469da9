"""Hand what went into a file, such as a cache in a shared temporary folder, to its later readers."""

from pytest_qomino._selection.recording.places import Places
from pytest_qomino._selection.recording.trace import Trace
from pytest_qomino._selection.recording.usage import Usage
from pytest_qomino._selection.unmocked import os

_MAX_FILES = 2000


class Outputs:
    """A folder's list of files is kept under its path and a separator."""

    def __init__(self, places: Places) -> None:
        self._places = places
        self._writers: dict[str, set[Usage]] = {}

    def knows(self, file: str) -> bool:
        if not self._writers:
            return False
        path = self._places.target(file)
        return path in self._writers or path + os.sep in self._writers

    def read(self, trace: Trace, file: str, *, lists: bool = False) -> None:
        if not self._writers:
            return
        path = self._places.target(file)
        writers = self._writers.get(path + os.sep if lists else path, ())
        trace.fed_by.update(output for output in writers if output is not trace.output)

    def write(self, trace: Trace, file: str, *, replaces: bool) -> None:
        trace.output = trace.output or Usage()
        path = self._places.target(file)
        if replaces:
            self._writers.pop(path, None)
        self._add(path, {trace.output})
        if self._places.is_scratch(folder := os.path.dirname(path)):  # Any other folder's list is an input.
            self._add(folder + os.sep, {trace.output})

    def give_name(self, trace: Trace, old: str, new: str) -> None:
        """Take note of a move or a hard link."""
        self.read(trace, old)
        self.write(trace, new, replaces=True)
        if os.path.isdir(old):
            old, new = (self._places.target(folder) + os.sep for folder in (old, new))
            for path in [path for path in self._writers if path.startswith(old)]:
                self._add(new + path.removeprefix(old), self._writers.pop(path, set()))

    def _add(self, path: str, outputs: set[Usage]) -> None:
        self._writers[path] = writers = self._writers.pop(path, set())
        writers |= outputs
        if len(self._writers) > _MAX_FILES:
            del self._writers[next(iter(self._writers))]
