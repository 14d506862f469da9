"""Tell the project's files from those of Python, of installed packages and of the run itself."""

import os
import sysconfig
import tempfile
import time
from os import getcwd, stat  # By name, since a test may be mocking them.
from os.path import isabs, join, normpath, realpath, relpath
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
        self._started_at = time.time()
        libraries = [Path(sysconfig.get_path(name)) for name in ("stdlib", "platstdlib", "scripts")]
        own = [*_SELECTION, *(package for package in _OWN_PACKAGES if not package.is_relative_to(root))]
        self._excluded = ("/dev/", "/proc/", "/sys/", str(history), *map(_folder, libraries + own))
        self._names: dict[str, str | None] = {}

    def exclude(self, folder: Path) -> None:
        self._excluded += (_folder(folder),)

    def name(self, path: str) -> str | None:
        """Return the relative path of a file that may be an input, or None if it cannot be one."""
        if path in self._names:
            return self._names[path]
        path = absolute(path)
        if path not in self._names:
            self._names[path] = self._name(path)
        return self._names[path]

    @staticmethod
    def is_system(path: str) -> bool:
        return absolute(path).startswith(_SYSTEM)

    def _name(self, path: str) -> str | None:
        if not path.startswith(self._root) and not INSTALLED.isdisjoint(path.split(os.sep)):
            return None
        is_far = not path.startswith(self._root) or path.startswith(self._excluded)
        if is_far and path.startswith(self._temporary):  # A test may have linked to the project from there.
            path = realpath(path)
        folder = path + os.sep
        if folder.startswith(self._excluded):
            return None
        root = self._real_root if folder.startswith(self._real_root) else self._root
        if not folder.startswith(root) and folder.startswith(self._temporary) and self._is_new(path):
            return None
        try:
            parts = relpath(path, root).split(os.sep)
        except ValueError:  # On another drive.
            parts = path.split(os.sep)
        if any(part in INSTALLED or LITTER.match(part) for part in parts):
            return None
        return "/".join(parts)

    def _is_new(self, path: str) -> bool:
        try:
            # File times come from a clock that lags by up to a tick.
            return stat(path).st_ctime >= self._started_at - 0.01
        except (OSError, ValueError):
            return True


def _folder(path: str | Path) -> str:
    return join(path, "")


def absolute(path: str) -> str:
    return normpath(path if isabs(path) else join(getcwd(), path))
