"""The project's Python files as they are now, each read at most once."""

import warnings

from pytest_qomino._selection import parts
from pytest_qomino._selection.source.outline import Outline
from pytest_qomino._selection.source.parsing import parse
from pytest_qomino._selection.unmocked import io, os


class Sources:
    def __init__(self, root: str) -> None:
        self._root = root
        self._files: dict[str, tuple[str, bytes]] = {}
        self._outlines: dict[str, Outline | None] = {}
        self._num_warnings: dict[str, int | None] = {}

    def version(self, path: str) -> str:
        return self._file(path)[0]

    def content(self, path: str) -> bytes:
        return self._file(path)[1]

    def outline(self, path: str) -> Outline | None:
        """Return None for a file that is gone or does not parse."""
        if path not in self._outlines:
            version, content = self._file(path)
            self._outlines[path] = None if version == parts.MISSING else parse(path, content)
        return self._outlines[path]

    def num_warnings(self, path: str) -> int | None:
        """Return how many the compiler gives, or None if it fails, which it can after parsing."""
        if path not in self._num_warnings:
            try:
                with warnings.catch_warnings(record=True, action="always") as given:
                    compile(self.content(path), path, "exec", dont_inherit=True)
                self._num_warnings[path] = len(given)
            except (SyntaxError, ValueError, RecursionError):
                self._num_warnings[path] = None
        return self._num_warnings[path]

    def _file(self, path: str) -> tuple[str, bytes]:
        if path not in self._files:
            try:
                with io.FileIO(os.path.join(self._root, path)) as file:
                    content = file.readall()
                self._files[path] = parts.digest(content), content
            except OSError:
                self._files[path] = parts.MISSING, b""
        return self._files[path]
