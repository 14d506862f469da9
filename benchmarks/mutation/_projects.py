"""Mutate a copy of a project once, and keep the history and the report for every benchmark.

Copies run in temporary folders: below this repository, pytest could take our own configuration.
"""

import contextlib
import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks._runner import RESULTS, Row
from benchmarks.selection._pytest_runs import copy_project, cpu_seconds_of

LIBRARY = Path(__file__).parents[2] / "example_projects/library"
FOLDER = RESULTS / "mutation"
MUTATE = ["--qomino-mutate", "--qomino-report=.qomino/report.json"]


@contextlib.contextmanager
def copied(project: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield copy_project(project, Path(folder))


def keep(copy: Path) -> None:
    shutil.copytree(copy / ".qomino", FOLDER / copy.name / ".qomino", dirs_exist_ok=True)


def mutated(project: Path, arguments: list[str]) -> Path:
    """Return a folder that holds the project's ``.qomino``."""
    if not (FOLDER / project.name).exists():
        with copied(project) as copy:
            cpu_seconds_of(copy, [*MUTATE, *arguments])
            keep(copy)
    return FOLDER / project.name


def mutants_of(folder: Path) -> list[Row]:
    return json.loads((folder / ".qomino/report.json").read_bytes())["mutation"]["mutants"]
