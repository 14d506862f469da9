"""Run pytest in a child process and report what it chose, what failed and what it cost."""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest

QUIET = ["-q", "--tb=no", "-p", "no:randomly", "-p", "no:cacheprovider"]


class _Reporter:
    def __init__(self, output: Path) -> None:
        self._output = output
        self.row: dict[str, Any] = {"selected": [], "failed": [], "seconds": {}}

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.row["selected"] = [item.nodeid for item in session.items]
        self.save()  # The tests may hang.

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.row["seconds"][nodeid] = -time.process_time()

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self.row["seconds"][nodeid] += time.process_time()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self.row["failed"].append(report.nodeid)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.row["failed"].append(report.nodeid)

    def save(self) -> None:
        self._output.write_text(json.dumps(self.row), encoding="utf-8")


def run_forked(
    project: Path,
    arguments: list[str],
    *,
    max_cpu_seconds: int = 600,
    environment: dict[str, str] | None = None,
    plugins: Sequence[object] = (),
) -> dict[str, Any]:
    """Fork rather than start afresh, so that what this process has imported costs nothing.

    `exit_code` is negative if the run hung or crashed.
    """
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "row.json")
        reporter = _Reporter(output)
        reporter.save()
        if (child := os.fork()) == 0:
            exit_code = 3
            try:
                resource.setrlimit(resource.RLIMIT_CPU, (max_cpu_seconds, max_cpu_seconds))
                resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
                os.chdir(project)
                if environment is None:  # As under ``python -m pytest``.
                    sys.dont_write_bytecode = False
                    sys.path.insert(0, str(project))
                else:
                    _start_afresh(environment)
                for stream in (1, 2):
                    os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
                exit_code = int(pytest.main([*QUIET, *arguments], plugins=[reporter, *plugins]))
                reporter.save()
            finally:
                os._exit(exit_code)
        status = os.waitpid(child, 0)[1]
        return json.loads(output.read_bytes()) | {"exit_code": os.waitstatus_to_exitcode(status)}


def _start_afresh(environment: dict[str, str]) -> None:
    """Do what a new interpreter would with these variables, and write no bytecode."""
    os.environ.update(environment)
    sys.path[:1] = [os.path.abspath(entry) for entry in environment["PYTHONPATH"].split(":") if entry]
    sys.dont_write_bytecode = True


def cpu_seconds_of(
    project: Path, arguments: list[str], first_on_path: Path | None = None
) -> tuple[float, float]:
    """Return the CPU seconds and the peak megabytes of a fresh ``python -m pytest``."""
    command = [sys.executable, "-m", "pytest", *QUIET, *arguments]
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPATH": str(first_on_path or "")}
    with subprocess.Popen(command, cwd=project, env=environment, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1, 5):
        raise SystemExit(f"{' '.join(command)} fails in {project}.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def copy_project(project: Path, folder: Path) -> Path:
    litter = shutil.ignore_patterns(".qomino", ".testmondata*", "__pycache__", ".git", ".venv")
    return Path(shutil.copytree(project, folder / project.name, ignore=litter))


def forget(project: Path) -> None:
    """Delete the histories of both tools."""
    shutil.rmtree(project / ".qomino", ignore_errors=True)
    for file in project.glob(".testmondata*"):
        file.unlink()


def write_source(file: Path, text: str) -> None:
    """Python trusts bytecode whose source has the same size and second, so move the file's time on."""
    later = max(time.time(), file.stat().st_mtime + 2)
    file.write_text(text, encoding="utf-8")
    os.utime(file, (later, later))
