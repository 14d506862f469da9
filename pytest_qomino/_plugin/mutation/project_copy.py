"""Give a runner a copy of the project to work in, where the system allows no overlay.

The copy lies at the project's own path below a temporary folder, among links to all that surrounds it, so
relative paths still lead where they did. Only the copy is put back after a job. So the user's own edits are
safe, and even SIGKILL leaves nothing in the project.
"""

import contextlib
import functools
import importlib.util
import re
import shutil
import stat
import sys
from collections.abc import Iterable
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

from pytest_qomino._plugin.mutation.folders import is_within
from pytest_qomino._selection.search_path import is_library
from pytest_qomino._selection.unmocked import os

_MAX_ENTRIES, _MAX_BYTES = 20_000, 256 << 20  # What is past these is linked, and so can only be read.
_LINKED = frozenset({".git", ".hg", ".tox", ".nox", ".qomino", "node_modules", "site-packages"})
_PATH_IN_TEXT = re.compile(rf"[^={os.pathsep}]+")


class ProjectCopy:
    """Moves this process into the copy: its working folder, its environment and its imports."""

    def __init__(self, folders: Iterable[str], *, own_folder: str, temporary: str) -> None:
        """All are real paths. `own_folder` gets the copy. It holds `temporary`, which is put back too."""
        self.folders = sorted(folders)
        self._own_folder = Path(own_folder)
        self._base = self._own_folder / "copy"
        self._saved = {
            self._base: self._own_folder / "saved copy",
            Path(temporary): self._own_folder / "saved temporary",
        }
        self._signatures: dict[Path, dict[str, tuple[object, ...]]] = {}
        self._working_folder = os.getcwd()
        self._copy()
        self.original = functools.cache(self._original)
        os.chdir(self._in_copy(self._working_folder))
        os.environ.update({name: self.moved(value) for name, value in os.environ.items()})
        sys.path[:] = [self.moved(entry) for entry in sys.path]
        sys.meta_path.insert(0, self)

    def moved(self, text: str) -> str:
        """Point the project's absolute paths in an argument or a variable's value at the copy."""
        return _PATH_IN_TEXT.sub(lambda match: self._moved_path(match[0]), text)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """The finder of an editable install knows the project by its real path."""
        others = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path, target) for finder in others if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec is None or spec.origin is None or not spec.origin.endswith(".py"):
            return spec
        if (moved := self._moved_path(spec.origin)) == spec.origin:
            return spec
        folders = spec.submodule_search_locations
        return importlib.util.spec_from_file_location(
            name, moved, submodule_search_locations=folders and list(map(self._moved_path, folders))
        )

    def prepare_forks(self) -> bool:
        """Save the files as the collection left them. Forks would share any that is open, so none may be."""
        if any(map(_holds_an_open_file, self._saved)):
            return False
        self._working_folder = os.getcwd()
        for folder, saved in self._saved.items():
            _duplicate(folder, saved)
            self._note_signatures(folder)
        return True

    def before_job(self) -> None:
        """The files are as they were saved."""

    def in_job(self) -> None:
        os.chdir(self._working_folder)  # It may have been made anew.

    def after_job(self) -> None:
        for folder, saved in self._saved.items():
            folder.mkdir(exist_ok=True)
            self._put_back(folder, saved)

    def _copy(self) -> None:
        """Go by depth, and copy small files first, so that the limits leave out only bulky data."""
        ways = {way for folder in (*self.folders, self._working_folder) for way in Path(folder).parents}
        ways.update(map(Path, (*self.folders, self._working_folder)))
        folders = sorted(ways)
        files: list[tuple[int, str]] = []
        for folder in folders:
            Path(self._in_copy(folder)).mkdir(parents=True, exist_ok=True)
            is_copied = is_within(str(folder), self.folders) and len(folders) + len(files) < _MAX_ENTRIES
            for name in _names_in(folder):
                path = folder / name
                if path in ways:
                    continue
                if not is_copied or os.path.islink(path) or self._is_foreign(path):
                    self._link(str(path))
                elif os.path.isfile(path):
                    files.append((path.stat().st_size, str(path)))
                elif name != "__pycache__":  # pytest's bytecode holds the real paths.
                    folders.append(path)
        room = _MAX_BYTES
        for size, file in sorted(files):
            room -= size
            if room < 0 or not _could_copy(file, self._in_copy(file)):
                self._link(file)

    def _is_foreign(self, path: Path) -> bool:
        """Tell environments, tools' folders, special files and the runners' own folders from the project."""
        if not os.path.isdir(path):
            return not os.path.isfile(path)
        is_environment = os.path.exists(path / "pyvenv.cfg") or os.path.exists(path / "conda-meta")
        is_of_a_runner = path.parent == self._own_folder.parent and path.name.startswith("qomino-")
        is_of_the_system = str(path) in ("/dev", "/proc", "/sys", "/usr")
        return path.name in _LINKED or is_environment or is_of_a_runner or is_of_the_system

    def _link(self, path: str) -> None:
        with contextlib.suppress(OSError):  # Windows may forbid links.
            target = os.readlink(path) if os.path.islink(path) else path
            if target != path:
                target = self._moved_path(target)
            os.symlink(target, self._in_copy(path), target_is_directory=os.path.isdir(path))

    def _in_copy(self, path: str | Path) -> str:
        return str(self._base.joinpath(*Path(path).parts[1:]))

    def _moved_path(self, path: str) -> str:
        if not os.path.isabs(path) or is_library(path):
            return path
        real = os.path.realpath(path)
        is_moved = is_within(real, self.folders) and not is_within(real, [str(self._own_folder)])
        return self._in_copy(real) if is_moved else path

    def _original(self, file: str) -> str:
        """Return the real path of the file that this one is, or is a copy of."""
        real = Path(os.path.realpath(file))
        if real.is_relative_to(self._base):
            return str(Path(self.folders[0]).anchor / real.relative_to(self._base))
        return str(real)

    def _note_signatures(self, folder: Path) -> None:
        self._signatures[folder] = _signatures_in(folder)
        for name, (kind, *_) in self._signatures[folder].items():
            if kind == "folder":
                self._note_signatures(folder / name)

    def _put_back(self, folder: Path, saved: Path) -> None:
        before, now = self._signatures[folder], _signatures_in(folder)
        for name in before.keys() | now.keys():
            if now.get(name) == before.get(name):
                if now[name][0] == "folder":
                    self._put_back(folder / name, saved / name)
                continue
            if name in now:
                _remove(folder / name)
            if name in before:
                _duplicate(saved / name, folder / name)


def _names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _holds_an_open_file(folder: Path) -> bool:
    opened = set()
    for number in os.listdir("/dev/fd"):
        with contextlib.suppress(OSError):  # The listing's own.
            status = os.fstat(int(number))
            opened.add((status.st_dev, status.st_ino))
    statuses = (os.lstat(os.path.join(inner, name)) for inner, _, names in os.walk(folder) for name in names)
    return any((status.st_dev, status.st_ino) in opened for status in statuses)


def _could_copy(file: str, copy: str) -> bool:
    try:
        shutil.copy2(file, copy)
    except OSError:
        return False
    return True


def _signatures_in(folder: Path) -> dict[str, tuple[object, ...]]:
    """Bytecode is left as it is: no mutant changes the source, and each job would compile it again."""
    signatures: dict[str, tuple[object, ...]] = {}
    for entry in list(os.scandir(folder)):
        if entry.is_symlink():
            signatures[entry.name] = "link", os.readlink(entry)
        elif not entry.is_dir():
            status = entry.stat()
            signatures[entry.name] = "file", status.st_mode, status.st_size, status.st_mtime_ns
        elif entry.name != "__pycache__":
            signatures[entry.name] = "folder", entry.stat().st_mode
    return signatures


def _duplicate(path: Path, copy: Path) -> None:
    """``shutil.copytree`` would set the times of links, which the guard takes for a write through them."""
    if path.is_symlink():
        copy.symlink_to(path.readlink())
    elif path.is_dir():
        copy.mkdir()
        for inner in path.iterdir():
            _duplicate(inner, copy / inner.name)
        shutil.copymode(path, copy)
    else:
        shutil.copy2(path, copy)


def _remove(path: Path) -> None:
    """A test may have taken away the rights that ``shutil.rmtree`` needs."""
    if path.is_symlink() or not path.is_dir():
        if sys.platform == "win32" and not path.is_symlink():
            path.chmod(stat.S_IWRITE)
        path.unlink()
        return
    path.chmod(stat.S_IRWXU)
    for inner in list(path.iterdir()):
        _remove(inner)
    path.rmdir()
