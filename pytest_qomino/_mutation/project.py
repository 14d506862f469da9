"""Tell the project's own code from its tests and from the libraries that it uses."""

from os.path import realpath, relpath  # By name, since a test may be mocking them.
from pathlib import Path, PurePath
from typing import NamedTuple

from pytest_qomino._core.installed import is_installed

_TEST_FOLDERS = frozenset({"test", "tests"})
_OURS = Path(realpath(__file__)).parents[1]


class Project(NamedTuple):
    """The code that may be mutated. It holds only text, so that another process can be told of it.

    Attributes:
        root: The real path of the rootdir.
        test_files: The patterns of pytest's ``python_files``.
        only: The real paths to which the run is narrowed, if it is. They may lie outside `root`.
    """

    root: str
    test_files: list[str]
    only: list[str]

    def is_own(self, file: str) -> bool:
        if not file.endswith(".py") or is_installed(file):
            return False
        path = PurePath(realpath(file))
        folder = next((each for each in (*self.only, self.root) if path.is_relative_to(each)), None)
        if folder is None or path.is_relative_to(_OURS):
            return False
        is_test = any(map(path.match, ("conftest.py", *self.test_files)))
        return not is_test and _TEST_FOLDERS.isdisjoint(path.relative_to(folder).parts)

    def is_asked_for(self, name: str) -> bool:
        path = PurePath(realpath(Path(self.root, name)))
        return not self.only or any(map(path.is_relative_to, self.only))

    def name(self, file: str) -> str:
        """Return the path from the rootdir."""
        return PurePath(relpath(realpath(file), self.root)).as_posix()
