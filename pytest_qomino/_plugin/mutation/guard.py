"""Keep a process that runs mutants off the network, and so off every real device, whatever its client."""

import ipaddress
import os
import socket
import sys
import weakref
from typing import Any

from pytest_qomino._plugin.mutation import linux

_PROGRAM_EVENTS = frozenset({"subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn"})
_PROGRAM_EVENTS |= {"_winapi.CreateProcess", "os.startfile"}
_SENDING_EVENTS = frozenset({"socket.connect", "socket.sendto", "socket.sendmsg"})


class Guard:
    """Refuses, from its creation on, every connection but to a server of this very process.

    Any other local port may be a proxy.

    Attributes:
        refused: What was refused last.
    """

    def __init__(self) -> None:
        self.refused = ""
        self._is_sealed = self._has_no_network = False
        self._servers: weakref.WeakSet[socket.socket] = weakref.WeakSet()
        sys.addaudithook(self._on_event)

    def seal(self) -> None:
        """Call before a mutant is made. It also stops programs and, on Linux, clients in native code."""
        if self._is_sealed:
            return
        self._has_no_network, self._is_sealed = linux.leave_the_network(), True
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
        elif event in _PROGRAM_EVENTS and self._is_sealed:
            self._refuse("another program")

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


def _is_this_machine(host: Any) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
