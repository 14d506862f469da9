"""The first process of a runner. It runs no test, so it can end every process below it, come what may."""

import contextlib
import json
import os
import shutil
import signal
import sys
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any, NoReturn

from pytest_qomino._plugin.mutation import linux
from pytest_qomino._plugin.mutation.sandbox import Sandbox

_SECONDS_BETWEEN_LOOKS = 0.05


def main(plan: dict[str, Any]) -> None:
    """Start the runner, in its sandbox. Both come before any import that could start a thread."""
    if hasattr(os, "fork"):
        _fork_runner(plan["folder"])
    sandbox = None
    if plan["covered"] is not None:
        try:
            sandbox = Sandbox(plan["covered"], temporary=plan["temporary"], mount_point=plan["mount_point"])
        except OSError as error:
            os.write(1, json.dumps({"no_sandbox": error.strerror or str(error)}).encode() + b"\n")
            return
    tie_to_parent()
    from pytest_qomino._plugin.mutation import runner

    runner.main(plan, sandbox)


def tie_to_parent() -> None:
    if sys.platform == "linux":
        linux.die_with_parent()


def adopt_orphans() -> None:
    if sys.platform == "linux":
        linux.adopt_orphans()


def children() -> set[int]:
    """Return this process's children. Only Linux tells."""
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


def _fork_runner(folder: str) -> None:
    """Return only in the runner."""
    leader = os.getppid()
    adopt_orphans()
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    if runner := os.fork():
        _keep(runner, leader, folder)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})


def _keep(runner: int, leader: int, folder: str) -> NoReturn:
    """Wait until the runner ends, or the leader asks for that or is gone. Then clear up."""
    try:
        while os.getppid() == leader and signal.SIGTERM not in signal.sigpending():
            if os.waitpid(runner, os.WNOHANG)[0]:
                break
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        end_children()
        shutil.rmtree(folder, ignore_errors=True)
    finally:
        os.killpg(0, signal.SIGKILL)  # It leads a group, which is all that other systems offer.
        os._exit(0)
