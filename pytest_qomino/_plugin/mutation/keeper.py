"""The first process of a runner. It runs no test, so it can end every process below it, come what may."""

import json
import os
import shutil
import signal
import time
from typing import Any, NoReturn

from pytest_qomino._plugin.mutation import family
from pytest_qomino._plugin.mutation.project_copy import ProjectCopy
from pytest_qomino._plugin.mutation.sandbox import Sandbox

_SECONDS_BETWEEN_LOOKS = 0.05


def main(plan: dict[str, Any]) -> None:
    """Start the runner, in its sandbox. Both come before any import that could start a thread."""
    if hasattr(os, "fork"):
        _fork_runner(plan["folder"])
    sandbox: Sandbox | ProjectCopy
    if plan["works_in_a_copy"]:
        sandbox = ProjectCopy(plan["copied"], own_folder=plan["folder"], temporary=plan["temporary"])
        plan["arguments"] = list(map(sandbox.moved, plan["arguments"]))
    else:
        try:
            sandbox = Sandbox(plan["covered"], temporary=plan["temporary"], mount_point=plan["mount_point"])
        except OSError:  # It may be half way into a namespace, which it cannot leave.
            os.write(1, json.dumps({"cannot_mount": True}).encode() + b"\n")
            return
    family.tie_to_parent()
    from pytest_qomino._plugin.mutation import runner

    runner.main(plan, sandbox)


def _fork_runner(folder: str) -> None:
    """Return only in the runner."""
    leader = os.getppid()
    family.adopt_orphans()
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
        family.end_children()
        shutil.rmtree(folder, ignore_errors=True)
    finally:
        os.killpg(0, signal.SIGKILL)  # It leads a group, which is all that other systems offer.
        os._exit(0)
