"""The calls to Linux for which Python has no function. Each raises ``OSError`` if it fails."""

import contextlib
import ctypes
import functools
import os
import struct
from collections.abc import Iterator

NEW_MOUNTS, NEW_USER = 0x00020000, 0x10000000  # For unshare.
NO_DEVICES, BIND, RECURSIVE, PRIVATE = 0x4, 0x1000, 0x4000, 0x40000  # For mount.
READ_ONLY = 0x1  # For set_mount_attributes, which takes NO_DEVICES too.

_DETACH = 2
_MOUNT_SETATTR, _AT_FDCWD, _AT_RECURSIVE = 442, -100, 0x8000
_CAPABILITY_HEADER = struct.pack("Ii", 0x20080522, 0)  # Version 3, and this process.


def call(name: str, *arguments: int | str | bytes | ctypes.Array[ctypes.c_char] | None) -> None:
    """Call a function of the C library that returns 0 if it succeeds."""
    if getattr(_library(), name)(*map(_for_c, arguments)):
        number = ctypes.get_errno()
        raise OSError(number, f"{name}: {os.strerror(number)}")


def mount(source: str, target: str, kind: str | None = None, *, flags: int, options: str = "") -> None:
    call("mount", source, target, kind, flags, options)


def unmount(target: str) -> None:
    call("umount2", target, _DETACH)


def set_mount_attributes(target: str, *, add: int = 0, remove: int = 0) -> None:
    """Change a mount, and all those below it."""
    attributes = struct.pack("4Q", add, remove, 0, 0)
    call("syscall", _MOUNT_SETATTR, _AT_FDCWD, target, _AT_RECURSIVE, attributes, len(attributes))


def use_capabilities(*, are_used: bool) -> None:
    """Put all of this process's capabilities in effect, or none. It keeps them either way."""
    sets = ctypes.create_string_buffer(24)  # Effective, permitted and inheritable, for each half of the bits.
    call("capget", _CAPABILITY_HEADER, sets)
    for half in (0, 12):
        [permitted] = struct.unpack_from("I", sets, half + 4)
        struct.pack_into("I", sets, half, permitted if are_used else 0)
    call("capset", _CAPABILITY_HEADER, sets)


@contextlib.contextmanager
def capabilities() -> Iterator[None]:
    use_capabilities(are_used=True)
    try:
        yield
    finally:
        use_capabilities(are_used=False)


def _for_c(argument: object) -> object:
    if isinstance(argument, int):
        return ctypes.c_long(argument)
    return os.fsencode(argument) if isinstance(argument, str) else argument


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)
