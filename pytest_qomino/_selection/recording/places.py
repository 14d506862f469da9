"""Tell the project's files from those of Python, of installed packages and of the run itself."""

import sysconfig
import tempfile
from collections.abc import Callable
from pathlib import Path

from pytest_qomino._core.installed import INSTALLED
from pytest_qomino._selection.inputs import LITTER
from pytest_qomino._selection.unmocked import os

_OWN_PACKAGES = [Path(__file__).parents[3] / name for name in ("pytest_qomino", "qtcs", "isingcore")]
_SELECTION = [_OWN_PACKAGES[0] / name for name in ("_selection", "_plugin/selection")]
_MAX_LINKS = 40
_SYSTEM = ("/etc/", "/usr/", "/var/", "/lib/", "/System/", "/Library/", os.path.expanduser("~/.cache/"))


class Places:
    """Names files relative to the rootdir. The project reaches beyond it, to a sibling's editable install."""

    def __init__(self, root: Path, history: Path) -> None:
        self._root = _folder(root)
        self._real_root = _folder(root.resolve())
        libraries = [Path(sysconfig.get_path(name)) for name in ("stdlib", "platstdlib", "scripts")]
        own = [*_SELECTION, *(package for package in _OWN_PACKAGES if not package.is_relative_to(root))]
        self._excluded = ("/dev/", "/proc/", "/sys/", str(history), *map(_folder, libraries + own))
        self._names: dict[str, str | None] = {}
        self._scratch: set[str] = set()
        tempfile.gettempdir()  # Its first call writes and removes a file, which must count for no test.

    def add_scratch(self, path: str) -> None:
        """Take note of a file or folder that each run makes anew, so that nothing in it is an input."""
        self._scratch.update((absolute(path), _follow(path, lambda _: True)))
        self._names.pop(absolute(path), None)

    def is_scratch(self, path: str) -> bool:
        """`path` is absolute."""
        while self._scratch and path:
            if path in self._scratch:
                return True
            path = path.rpartition(os.sep)[0]
        return False

    def target(self, path: str) -> str:
        """Return the absolute path, after those links on its way that lie in scratch and go with the run."""
        whole = absolute(path)
        return _follow(path, self.is_scratch) if self.is_scratch(whole) else whole

    def name(self, path: str) -> str | None:
        """Return the relative path of a file that may be an input, or None if it cannot be one."""
        if path in self._names:
            return self._names[path]
        if (path := self.target(path)) not in self._names:
            if self.is_scratch(path):
                return None
            self._names[path] = self._name(path)
        return self._names[path]

    @staticmethod
    def is_system(path: str) -> bool:
        return absolute(path).startswith(_SYSTEM)

    def _name(self, path: str) -> str | None:
        if not path.startswith(self._root) and not INSTALLED.isdisjoint(path.split(os.sep)):
            return None
        folder = path + os.sep
        if folder.startswith(self._excluded):
            return None
        root = self._real_root if folder.startswith(self._real_root) else self._root
        try:
            parts = os.path.relpath(path, root).split(os.sep)
        except ValueError:  # On another drive.
            parts = path.split(os.sep)
        if any(part in INSTALLED or LITTER.match(part) for part in parts):
            return None
        return "/".join(parts)


def _follow(path: str, is_followed: Callable[[str], bool]) -> str:
    """Unlike ``realpath``, this can stop at a link."""
    done, num_links = "" if os.path.isabs(path) else os.getcwd(), 0
    pending = _steps_left(path)
    while pending:
        step = os.path.normpath(os.path.join(done, pending.pop()))
        try:
            link = os.readlink(step) if num_links < _MAX_LINKS and is_followed(step) else None
        except (OSError, ValueError):
            link = None
        if link is None:
            done = step
        else:
            pending += _steps_left(link)
            num_links += 1
    return done


def _steps_left(path: str) -> list[str]:
    """Return the parts of a path, the last first."""
    steps = []
    while (split := os.path.split(path))[0] != path:
        path = split[0]
        steps.append(split[1])
    return [*steps, path]


def _folder(path: str | Path) -> str:
    return os.path.join(path, "")


def absolute(path: str) -> str:
    return os.path.normpath(path if os.path.isabs(path) else os.path.join(os.getcwd(), path))
