"""Give a runner its own view of the files, in which every write is thrown away and no device opens.

The view is a mount namespace. In it each covered folder keeps its path, but lies under an overlay whose
changes go to memory. Nothing is ever put back, so the user's own edits are safe, and even SIGKILL leaves
nothing behind. One layer takes what the collection writes, and each job gets another on top.
"""

import contextlib
import functools
import os
import re
import stat
import sys
from collections.abc import Collection, Iterator
from os.path import realpath  # By name, since a test may be mocking it.
from pathlib import Path
from typing import NamedTuple

from pytest_qomino._plugin.mutation import linux

HARMLESS_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")


class _OpenFile(NamedTuple):
    number: int
    path: str
    flags: int
    position: int


class Sandbox:
    """Confines this process from its creation on, or raises ``OSError``. There must be no other thread."""

    def __init__(self, folders: Collection[str], *, temporary: str, mount_point: str) -> None:
        """All are real paths. `temporary` is covered too, and must stay writable. `mount_point` is empty."""
        if sys.platform != "linux":
            raise OSError("this system is not Linux")
        if "/" in folders:
            raise OSError("no mount can cover the root")
        self.original = functools.cache(realpath)
        self._mount_point = mount_point
        self._is_root = _enter_namespace()
        self._layers: dict[str, list[int]] = {}  # For each overlaid folder, from the top to the real one.
        self._open_files: list[_OpenFile] = []
        with self._allowed_to_mount():
            _forbid_devices()
            mounts = _mount_points()
            memory = self._mount_memory()
            for folder in sorted({*folders, temporary}):
                if not self._is_overlaid(folder):
                    self._cover(folder, memory, mounts)
            os.close(memory)
        if not self._is_overlaid(temporary):
            raise OSError("it cannot mount an overlay")
        os.chdir(Path.cwd())

    def prepare_forks(self) -> bool:
        """Note the files that are open, and tell whether each fork can be given its own.

        It cannot if one is open to read and write, as a database is, whose locks and maps would stay shared.
        """
        ours = {number for layers in self._layers.values() for number in layers}
        self._open_files = [
            file for file in _open_files() if file.number not in ours and self._is_overlaid(file.path)
        ]
        return not any(file.flags & os.O_RDWR for file in self._open_files)

    def before_job(self) -> None:
        """Call before a fork."""
        with self._allowed_to_mount():
            memory = self._mount_memory()
            for folder, layers in self._layers.items():
                os.close(self._overlay(folder, layers, memory))
            os.close(memory)

    def in_job(self) -> None:
        """Call in the fork, whose working folder and open files are still those of the layer below."""
        os.chdir(Path.cwd())
        for file in self._open_files:
            again = os.open(file.path, file.flags)
            if file.position:
                os.lseek(again, file.position, os.SEEK_SET)
            os.dup2(again, file.number, inheritable=False)
            os.close(again)

    def after_job(self) -> None:
        """Call once the fork has ended."""
        with self._allowed_to_mount():
            for folder in (*self._layers, self._mount_point):
                linux.unmount(folder)

    def _cover(self, folder: str, memory: int, mounts: list[Path]) -> None:
        """An overlay hides the mounts below it, and some file systems take none. Those become read-only."""
        if not any(Path(folder) in mount.parents for mount in mounts):
            real = os.open(folder, os.O_PATH)
            try:
                self._layers[folder] = [self._overlay(folder, [real], memory), real]
                return
            except OSError:
                os.close(real)
        linux.mount(folder, folder, flags=linux.BIND | linux.RECURSIVE)
        linux.set_mount_attributes(folder, add=linux.READ_ONLY)

    def _overlay(self, folder: str, layers: list[int], memory: int) -> int:
        """Mount a new layer over `layers`, and return it. Going by descriptors reaches what mounts hide."""
        upper, work = (f"{_path_of(memory)}/{name}{layers[-1]}" for name in ("upper", "work"))
        Path(upper).mkdir()
        Path(upper).chmod(stat.S_IMODE(os.fstat(layers[0]).st_mode))
        Path(work).mkdir()
        options = [
            f"lowerdir={':'.join(map(_path_of, layers))}",
            f"upperdir={upper}",
            f"workdir={work}",
            "index=off",
            "redirect_dir=on" if self._is_root else "userxattr",
        ]
        linux.mount("overlay", folder, "overlay", flags=linux.NO_DEVICES, options=",".join(options))
        return os.open(upper, os.O_PATH)

    def _mount_memory(self) -> int:
        linux.mount("tmpfs", self._mount_point, "tmpfs", flags=linux.NO_DEVICES, options="mode=700")
        return os.open(self._mount_point, os.O_PATH)

    def _is_overlaid(self, path: str) -> bool:
        return any(map(Path(path).is_relative_to, self._layers))

    def _allowed_to_mount(self) -> contextlib.AbstractContextManager[None]:
        """The tests must not keep what a user namespace grants, such as reading a file of mode 000."""
        return contextlib.nullcontext() if self._is_root else linux.capabilities()


def _enter_namespace() -> bool:
    """Tell whether this process could do so as it is. Any other first enters a user namespace, as itself."""
    user, group = os.geteuid(), os.getegid()
    try:
        linux.call("unshare", linux.NEW_MOUNTS)
        is_root = Path("/proc/self/uid_map").read_text(encoding="ascii").split() == ["0", "0", "4294967295"]
    except PermissionError:
        is_root = False
    if not is_root:
        linux.call("unshare", linux.NEW_USER | linux.NEW_MOUNTS)
        settings = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for name, text in settings.items():
            Path("/proc/self", name).write_text(text, encoding="ascii")
    linux.mount("none", "/", flags=linux.PRIVATE | linux.RECURSIVE)
    return is_root


def _forbid_devices() -> None:
    harmless = [device for device in HARMLESS_DEVICES if Path(device).exists()]
    for device in harmless:
        linux.mount(device, device, flags=linux.BIND)
    linux.set_mount_attributes("/", add=linux.NO_DEVICES)
    for device in harmless:
        linux.set_mount_attributes(device, remove=linux.NO_DEVICES)


def _mount_points() -> list[Path]:
    """The table writes a space or a backslash in a path as three octal digits."""
    paths = [line.split()[4] for line in Path("/proc/self/mountinfo").read_bytes().splitlines()]
    plain = [re.sub(rb"\\([0-7]{3})", lambda match: bytes([int(match[1], 8)]), path) for path in paths]
    return [Path(os.fsdecode(path)) for path in plain]


def _open_files() -> Iterator[_OpenFile]:
    """Yield the open files and folders that still have a name."""
    for entry in list(Path("/proc/self/fd").iterdir()):
        with contextlib.suppress(FileNotFoundError):  # The listing's own.
            if entry.stat().st_nlink and (entry.is_file() or entry.is_dir()):
                lines = Path("/proc/self/fdinfo", entry.name).read_text(encoding="ascii").splitlines()
                position, flags = (line.split()[1] for line in lines[:2])
                yield _OpenFile(int(entry.name), str(entry.readlink()), int(flags, 8), int(position))


def _path_of(descriptor: int) -> str:
    return f"/proc/self/fd/{descriptor}"
