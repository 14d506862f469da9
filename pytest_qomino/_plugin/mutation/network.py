"""Have Linux take the network from this process and its children, which holds for native code too."""

import contextlib
import ctypes
import errno
import os
import socket
import stat
import struct
import sys

from pytest_qomino._plugin.mutation import linux

# For each machine: its AUDIT_ARCH value, and the numbers of the calls socket and seccomp.
_MACHINES = {"x86_64": (0xC000003E, 41, 317), "aarch64": (0xC00000B7, 198, 277)}
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16  # Offsets in struct seccomp_data.
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | errno.EACCES
_NO_NEW_PRIVILEGES, _SET_FILTER, _ALL_THREADS = 38, 1, 1


def leave_the_network() -> bool:
    """Close the network sockets that are open, and forbid new ones for good. Tell whether that was done."""
    if sys.platform != "linux" or sys.maxsize < 2**32 or os.uname().machine not in _MACHINES:
        return False
    architecture, socket_call, seccomp_call = _MACHINES[os.uname().machine]
    steps = [  # A jump says how many steps to skip if equal, and how many if not.
        (_LOAD, 0, 0, _ARCHITECTURE),
        (_JUMP_IF_EQUAL, 0, 4, architecture),
        (_LOAD, 0, 0, _NUMBER),
        (_JUMP_IF_EQUAL, 0, 3, socket_call),
        (_LOAD, 0, 0, _FIRST_ARGUMENT),
        (_JUMP_IF_EQUAL, 1, 0, socket.AF_UNIX),
        (_RETURN, 0, 0, _REFUSE),
        (_RETURN, 0, 0, _ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    try:
        linux.call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
        linux.call("syscall", seccomp_call, _SET_FILTER, _ALL_THREADS, program)
    except OSError:
        return False
    _close_network_sockets()
    return True


def _close_network_sockets() -> None:
    """Each keeps its number, so that its owner gets an error and not another file."""
    with contextlib.suppress(OSError), open(os.devnull, "rb") as nothing:
        for number in map(int, os.listdir("/proc/self/fd")):
            with contextlib.suppress(OSError):
                if stat.S_ISSOCK(os.fstat(number).st_mode):
                    with socket.socket(fileno=os.dup(number)) as copy:
                        if copy.family != socket.AF_UNIX:
                            os.dup2(nothing.fileno(), number)
