"""A pytest plugin that writes what a mutation run's forks cost, by their purpose. It needs Linux."""

import json
import sys
import traceback
from collections import Counter
from pathlib import Path
from typing import Any

import psutil
import pytest

FILE = ".qomino/shares.json"
# By a function that asks for the fork. The first that fits counts.
_PURPOSES = {
    "confirm": "trial runs",
    "_control": "trial runs",
    "_replace_test": "other catchers",
    "examine": "comparing circuits",
}


def _seconds_below(worker: Any) -> float:
    """Return the CPU time of the worker's runners, with that of their forks."""
    keepers = [process._process.pid for process in worker._processes.values()]
    runners = [pid for one in keepers for pid in Path(f"/proc/{one}/task/{one}/children").read_text().split()]
    return sum(sum(psutil.Process(int(pid)).cpu_times()[:4]) for pid in runners)


def pytest_configure(config: pytest.Config) -> None:
    if not config.option.qomino_mutate:
        return
    from pytest_qomino._plugin.mutation.processes import Worker

    seconds, original = Counter[str](), Worker.run

    def run(worker: Any, job: Any) -> Any:
        before, result = _seconds_below(worker), original(worker, job)
        callers = {frame.f_code.co_name for frame, _ in traceback.walk_stack(sys._getframe())}
        purpose = "catches" if "caught" in dict(result.outcomes) else "no catch"
        purpose = next((words for name, words in _PURPOSES.items() if name in callers), purpose)
        if before:  # The first job starts the runner.
            seconds[purpose] += _seconds_below(worker) - before
        return result

    Worker.run = run
    config.add_cleanup(lambda: Path(FILE).write_text(json.dumps(seconds), encoding="utf-8"))
