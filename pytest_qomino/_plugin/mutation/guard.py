"""Keep a process that runs mutants off the network, off device files, and out of the user's files."""

import errno
import ipaddress
import socket
import stat
import sys
import weakref
from collections.abc import Iterator
from os import PathLike
from typing import Any

from pytest_qomino._plugin.mutation import network
from pytest_qomino._plugin.mutation.folders import is_within
from pytest_qomino._plugin.mutation.sandbox import HARMLESS_DEVICES
from pytest_qomino._selection.unmocked import os

_PROGRAM_EVENTS = frozenset({"subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn"})
_PROGRAM_EVENTS |= {"_winapi.CreateProcess", "os.startfile"}
_SENDING_EVENTS = frozenset({"socket.connect", "socket.sendto", "socket.sendmsg"})
# The first change a name, and the others the file that a link leads to.
_NAMING_EVENTS = frozenset({"os.mkdir", "os.remove", "os.rmdir", "os.rename", "os.symlink", "shutil.rmtree"})
_CHANGING_EVENTS = frozenset(
    {"os.chmod", "os.chown", "os.link", "os.truncate", "os.utime", "sqlite3.connect"}
)
_WRITING_EVENTS = _NAMING_EVENTS | _CHANGING_EVENTS | {"open"}
_WRITING_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_EVENTS = _PROGRAM_EVENTS | _SENDING_EVENTS | _WRITING_EVENTS | {"socket.bind", "socket.__new__"}
_HARMLESS_FILES = (os.devnull, *HARMLESS_DEVICES, "/dev/stdin", "/dev/stdout", "/dev/stderr")


class Guard:
    """Refuses, from its creation on, every connection but to a server of this very process.

    Any other local port may be a proxy. What Python asks for is refused here, so that the reason is known.
    The kernel refuses native code.

    Attributes:
        refused: What was refused last.
    """

    def __init__(self) -> None:
        self.refused = ""
        self._is_sealed = self._has_no_network = False
        self._servers: weakref.WeakSet[socket.socket] = weakref.WeakSet()
        self._read_only: list[str] = []
        self._read_only_once_sealed: list[str] = []
        self._writable = ""

        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            """Python calls this even for each `id()`, and a function takes it far less time than a method."""
            if event in _EVENTS:
                self._on_event(event, arguments)

        sys.addaudithook(hook)

    def refuse_writes(self, folders: list[str], *, once_sealed: list[str], but: str) -> None:
        """Make real paths read-only for Python, where no overlay covers them."""
        self._read_only, self._read_only_once_sealed, self._writable = folders, once_sealed, but

    def seal(self) -> None:
        """Call before a mutant is made. It also stops programs and, on Linux, clients in native code."""
        if self._is_sealed:
            return
        self._has_no_network, self._is_sealed = network.leave_the_network(), True
        # multiprocessing starts a new interpreter, which has no guard, without an audit event.
        from multiprocessing import util

        util.spawnv_passfds = lambda *_: self._refuse("another program")  # type: ignore[assignment]

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _SENDING_EVENTS:
            if arguments[1] is not None and not self._is_own(arguments[1]):
                self._refuse(f"a connection to {arguments[1]!r}")
        elif event == "socket.bind" and isinstance(arguments[0], socket.socket):
            self._servers.add(arguments[0])
        elif event == "socket.__new__" and self._has_no_network:
            if arguments[1] in (socket.AF_INET, socket.AF_INET6):
                self._refuse("the network")
        elif event == "open" and _is_a_device(arguments[0]):
            self._refuse(f"the device {os.fsdecode(arguments[0])}")
        elif event in _PROGRAM_EVENTS and self._is_sealed:
            self._refuse("another program")
        elif event in _WRITING_EVENTS and self._read_only:
            self._on_write(event, arguments)

    def _on_write(self, event: str, arguments: tuple[Any, ...]) -> None:
        """This is not noted in `refused`: libraries do without their caches, and the test goes on."""
        folders = self._read_only_once_sealed if self._is_sealed else self._read_only
        for path in _paths_written(event, arguments):
            if is_within(path, folders) and not is_within(path, [self._writable]):
                raise OSError(errno.EROFS, "qomino lets no mutant change this", path)

    def _is_own(self, address: Any) -> bool:
        try:
            names = [server.getsockname() for server in list(self._servers) if server.fileno() >= 0]
        except OSError:
            return False
        if not isinstance(address, tuple):
            return isinstance(address, str | bytes) and os.fsdecode(address) in names
        return _is_this_machine(address[0]) and any(name[1:2] == address[1:2] for name in names)

    def _refuse(self, what: str) -> None:
        self.refused = what
        raise PermissionError(f"qomino refuses {what} while it runs mutants, so that none reaches hardware.")


def _paths_written(event: str, arguments: tuple[Any, ...]) -> Iterator[str]:
    if event == "open" and not arguments[2] & _WRITING_FLAGS:
        return
    given = arguments[:1]
    if event in ("os.rename", "os.link"):
        given = arguments[:2]
    elif event == "os.symlink":
        given = arguments[1:2]
    for path in (os.fsdecode(each) for each in given if not isinstance(each, int)):
        if event in _NAMING_EVENTS:
            yield os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        elif path != ":memory:":
            yield os.path.realpath(path)


def _is_a_device(file: int | str | bytes | PathLike[str]) -> bool:
    """A named pipe counts, since it leads to another process."""
    if isinstance(file, int):
        return False
    try:
        mode = os.stat(file).st_mode
    except (OSError, ValueError):
        return False
    is_special = stat.S_ISCHR(mode) or stat.S_ISBLK(mode) or stat.S_ISFIFO(mode)
    return is_special and os.fsdecode(file) not in _HARMLESS_FILES


def _is_this_machine(host: Any) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
