"""Keep hold of the processes below this one. Outside Linux these do nothing."""

import contextlib
import os
import signal
import sys
from collections.abc import Collection
from pathlib import Path

from pytest_qomino._plugin.mutation import linux

_SET_PARENT_DEATH_SIGNAL, _SET_CHILD_SUBREAPER = 1, 36


def tie_to_parent() -> None:
    if sys.platform == "linux":
        linux.call("prctl", _SET_PARENT_DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0)


def adopt_orphans() -> None:
    """Become the parent of each process below this one that loses its own, in whatever session it is."""
    if sys.platform == "linux":
        linux.call("prctl", _SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def children() -> set[int]:
    if sys.platform != "linux":
        return set()
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return set()
    found = set()
    for status in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            _state, parent, *_ = (status / "stat").read_bytes().rpartition(b")")[2].split()
            if int(parent) == os.getpid():
                found.add(int(status.name))
    return found


def end_children(*, but: Collection[int] = ()) -> None:
    """End them, and then the orphans that each leaves to this process."""
    while left := children().difference(but):
        for child in left:
            os.kill(child, signal.SIGKILL)
        for child in left:
            os.waitpid(child, 0)
