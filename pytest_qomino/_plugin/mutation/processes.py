"""Start the processes that run mutants, give them jobs, and end those that hang.

A *late* runner collects the tests once and forks for each job. An *early* one forks before any of the project
is imported, for calls that run on import. One that cannot fork does a single job.
"""

import contextlib
import json
import math
import os
import queue
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_qomino._mutation.jobs import Job, JobResult
from pytest_qomino._mutation.project import Project

MIN_SECONDS = 5.0
_SLOWDOWN = 10
_PATIENCE = 6  # A test that ran out of time runs again, with this many times as long.
_STARTUP_SECONDS = 60
_SECONDS_BETWEEN_LOOKS = 0.25
_MAX_LOG_LENGTH = 2000
_BOOT = (
    "import json, sys; plan = json.loads(sys.stdin.buffer.readline()); sys.path[:] = plan['search_path']\n"
    "from pytest_qomino._plugin.mutation.keeper import main; main(plan)"
)
# A fork loses the threads of a pool, and then waits for them.
_NO_POOLS = {"QISKIT_PARALLEL": "FALSE", "QISKIT_FORCE_THREADS": "FALSE"} | {
    f"{library}_NUM_THREADS": "1" for library in ("RAYON", "OMP", "OPENBLAS", "MKL", "NUMBA")
}


class RunnerError(Exception):
    """No process can be had to run mutants. The message is for the user."""


@dataclass(kw_only=True)
class Launch:
    """All that a runner needs to be like the first run.

    Attributes:
        covered: The folders that no mutant may change.
        copied: The project's own among them.
        works_in_a_copy: Whether runners copy those, since one has found that it cannot mount an overlay.
        seconds: The duration of each test.
        options: Values for ``config.option`` that the first run drew.
    """

    arguments: list[str]
    folder: str
    environment: dict[str, str]
    search_path: list[str]
    project: Project
    covered: list[str] = field(default_factory=list)
    copied: list[str] = field(default_factory=list)
    works_in_a_copy: bool = False
    seconds: dict[str, float] = field(default_factory=dict)
    startup_seconds: float = 0
    late_imports: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)


class Worker:
    """Runs one job at a time. `close` may come from another thread."""

    def __init__(self, launch: Launch, number: int, count: int) -> None:
        self._launch = launch
        self._identity = {"workerid": f"gw{number}", "workercount": count} if count > 1 else None
        self._processes: dict[bool, _Process] = {}
        self._late: dict[str, Any] | None = None if hasattr(os, "fork") else {"can_fork": False}
        self._longest = max(launch.seconds.values(), default=0)
        self._is_closed = False
        self._lock = threading.Lock()

    @property
    def lacks_forks(self) -> bool:
        return self._late is not None and not self._late["can_fork"]

    def run(self, job: Job) -> JobResult:
        """A test has hung only if it runs out of time twice, the second time with far longer."""
        result = self._run(job, patience=1)
        if any(outcome == "timeout" for outcome, _ in result.outcomes):
            return self._run(job, patience=_PATIENCE)
        return result

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        for is_early in (False, True):
            self._end(is_early=is_early)

    def _run(self, job: Job, *, patience: int) -> JobResult:
        site = job.mutant.site
        if self._late is None:
            self._late = self._process(is_early=False).greeting
            if not self._late["can_fork"]:
                self._end(is_early=False)
        is_early = (
            not self._late["can_fork"] or [os.path.realpath(site.file), *site.end] in self._late["sites"]
        )
        process = self._process(is_early=is_early)
        change = {"site": site, "method": job.mutant.method, "change": job.mutant.change}
        process.send({name: value for name, value in job._asdict().items() if name != "mutant"} | change)
        result, is_usable = self._follow(process, job, is_early=is_early, patience=patience)
        result.saw_imports = is_early
        if not (is_usable and process.greeting["can_fork"]):
            self._end(is_early=is_early)
        return result

    def _follow(
        self, process: "_Process", job: Job, *, is_early: bool, patience: int
    ) -> tuple[JobResult, bool]:
        """Return the result, and whether the process can take another job."""
        result, is_complete = JobResult(), False
        extra = _SLOWDOWN * self._launch.startup_seconds if is_early else 0
        while True:
            test = job.tests[min(len(result.outcomes), len(job.tests) - 1)]
            # Any test may now be the first to need what the longest one set up for all.
            limit = patience * (
                MIN_SECONDS + _SLOWDOWN * self._launch.seconds[test] + 2 * self._longest + extra
            )
            message = process.receive(limit + (_STARTUP_SECONDS if job.is_watched else 0))
            if self._is_closed:
                raise RunnerError("The run has ended.")
            if message is not None and "outcome" in message:
                result.outcomes.append((message["outcome"], message["message"]))
                extra = 0
            elif message is not None and "result" in message:
                result, is_complete = JobResult(result.outcomes, **message["result"]), True
            else:
                has_ended = is_complete or len(result.outcomes) == len(job.tests)
                if not has_ended and "caught" not in dict(result.outcomes):
                    if message is None:
                        result.outcomes.append(("timeout", f"It did not end in {limit:.0f} s."))
                    else:
                        result.outcomes.append(("crashed", ""))
                return result, message is not None and "is_ready" in message

    def _process(self, *, is_early: bool) -> "_Process":
        with self._lock:
            if self._is_closed:
                raise RunnerError("The run has ended.")
            if is_new := is_early not in self._processes:
                self._processes[is_early] = _Process(self._launch, is_early, self._identity)
            process = self._processes[is_early]
        if is_new:
            process.await_greeting(
                _STARTUP_SECONDS + _SLOWDOWN * (self._launch.startup_seconds + self._longest)
            )
        if "cannot_mount" in process.greeting:
            self._end(is_early=is_early)
            self._launch.works_in_a_copy = True
            return self._process(is_early=is_early)
        return process

    def _end(self, *, is_early: bool) -> None:
        if process := self._processes.pop(is_early, None):
            process.kill()


class _Process:
    def __init__(self, launch: Launch, is_early: bool, identity: dict[str, Any] | None) -> None:
        self.greeting: dict[str, Any] = {}
        self._folder = tempfile.TemporaryDirectory(prefix="qomino-", ignore_cleanup_errors=True)
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  # It is open until `kill`.
        folder = Path(self._folder.name).resolve()
        paths = {"folder": folder, "temporary": folder / "tmp", "mount_point": folder / "layers"}
        for path in paths.values():
            path.mkdir(exist_ok=True)
        environment = launch.environment | _NO_POOLS | {"TMPDIR": str(paths["temporary"])}
        if identity:
            environment["PYTEST_XDIST_WORKER"] = identity["workerid"]
            environment["PYTEST_XDIST_WORKER_COUNT"] = str(identity["workercount"])
        self._process = subprocess.Popen(
            [sys.executable, f"-{'O' * sys.flags.optimize}P", "-c", _BOOT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            cwd=launch.folder,
            env=environment,
            start_new_session=True,  # Ctrl-C is for the leader, and must not look like a catch.
        )
        self._messages: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()
        names = ["arguments", "search_path", "project", "late_imports", "options"]
        names += ["covered", "copied", "works_in_a_copy"]
        plan = {name: getattr(launch, name) for name in names}
        plan |= {name: str(path) for name, path in paths.items()}
        self.send(plan | {"is_early": is_early, "identity": identity})

    def await_greeting(self, seconds: float) -> None:
        self.greeting = self.receive(seconds) or {}
        if not self.greeting.keys() & {"can_fork", "cannot_mount"}:
            self._log.seek(0)
            log = self._log.read().decode(errors="replace")
            raise RunnerError(
                "pytest did not start again to run the mutants. It does so with the same arguments, but"
                f" without the network or devices. Its last words:\n{log[-_MAX_LOG_LENGTH:].strip()}"
            )

    def send(self, message: dict[str, Any]) -> None:
        assert self._process.stdin is not None
        with contextlib.suppress(OSError, ValueError):  # It is gone, as the next message will say.
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()

    def receive(self, seconds: float) -> dict[str, Any] | None:
        """Return the next message: an empty one if the process is gone, and None if none comes in time.

        The time is counted in short waits, so a pause of any length, as after Ctrl-Z, costs only one of them.
        """
        for _ in range(math.ceil(seconds / _SECONDS_BETWEEN_LOOKS)):
            with contextlib.suppress(queue.Empty):
                return self._messages.get(timeout=_SECONDS_BETWEEN_LOOKS)
        return None

    def kill(self) -> None:
        self._process.terminate()  # The keeper ends all that is below it, and then itself.
        self._process.wait()
        assert self._process.stdin is not None
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        self._log.close()
        self._folder.cleanup()

    def _read(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as lines:
            for line in lines:
                with contextlib.suppress(ValueError):  # A crash cut the line short.
                    if isinstance(message := json.loads(line), dict):
                        self._messages.put(message)
        self._messages.put({})
