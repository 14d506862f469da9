"""Tell the project's files from those of Python, of installed packages and of the run itself."""

import os
import sysconfig
import tempfile
from os import getcwd  # By name, since a test may be mocking them.
from os.path import dirname, isabs, join, normpath, realpath, relpath
from pathlib import Path

from pytest_qomino._core.installed import INSTALLED
from pytest_qomino._selection.inputs import LITTER

_OWN_PACKAGES = [Path(__file__).parents[3] / name for name in ("pytest_qomino", "qtcs", "isingcore")]
_SELECTION = [_OWN_PACKAGES[0] / name for name in ("_selection", "_plugin/selection")]
_SYSTEM = ("/etc/", "/usr/", "/var/", "/lib/", "/System/", "/Library/", os.path.expanduser("~/.cache/"))


class Places:
    """Names files relative to the rootdir. The project reaches beyond it, to a sibling's editable install."""

    def __init__(self, root: Path, history: Path) -> None:
        self._root = _folder(root)
        self._real_root = _folder(root.resolve())
        self._temporary = (_folder(tempfile.gettempdir()), _folder(realpath(tempfile.gettempdir())))
        libraries = [Path(sysconfig.get_path(name)) for name in ("stdlib", "platstdlib", "scripts")]
        own = [*_SELECTION, *(package for package in _OWN_PACKAGES if not package.is_relative_to(root))]
        self._excluded = ("/dev/", "/proc/", "/sys/", str(history), *map(_folder, libraries + own))
        self._names: dict[str, str | None] = {}
        self._scratch: set[str] = set()

    def add_scratch(self, path: str) -> None:
        """Take note of a file or folder that each run makes anew, so that nothing in it is an input."""
        self._scratch.update((absolute(path), realpath(path)))

    def name(self, path: str) -> str | None:
        """Return the relative path of a file that may be an input, or None if it cannot be one."""
        if path in self._names:
            return self._names[path]
        path = absolute(path)
        if path in self._names:
            return self._names[path]
        if not path.startswith(self._root) and not INSTALLED.isdisjoint(path.split(os.sep)):
            self._names[path] = None
            return None
        is_far = not path.startswith(self._root) or path.startswith(self._excluded)
        if self._is_scratch(path) or (is_far and path.startswith(self._temporary)):
            path = realpath(path)  # At any time, a test may link to the project from there.
            return None if self._is_scratch(path) else self._name(path)
        name = self._names[path] = self._name(path)
        return name

    @staticmethod
    def is_system(path: str) -> bool:
        return absolute(path).startswith(_SYSTEM)

    def _name(self, path: str) -> str | None:
        folder = path + os.sep
        if folder.startswith(self._excluded):
            return None
        root = self._real_root if folder.startswith(self._real_root) else self._root
        try:
            parts = relpath(path, root).split(os.sep)
        except ValueError:  # On another drive.
            parts = path.split(os.sep)
        if any(part in INSTALLED or LITTER.match(part) for part in parts):
            return None
        return "/".join(parts)

    def _is_scratch(self, path: str) -> bool:
        while path not in self._scratch:
            if (parent := dirname(path)) == path:
                return False
            path = parent
        return True


def _folder(path: str | Path) -> str:
    return join(path, "")


def absolute(path: str) -> str:
    return normpath(path if isabs(path) else join(getcwd(), path))
