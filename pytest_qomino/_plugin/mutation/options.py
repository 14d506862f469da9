"""Read the flags of mutation."""

import os
from typing import Any, NamedTuple

import pytest

from pytest_qomino._core.errors import UsageError
from pytest_qomino._mutation.changed_lines import ChangedLines
from pytest_qomino._mutation.project import Project


class Options(NamedTuple):
    """`mutant` is the id of the only mutant to run, and `changed` has the only lines to mutate."""

    min_score: float | None
    mutant: str | None
    changed: ChangedLines | None


def read_project(config: pytest.Config, flags: Any) -> Project:
    """`flags` holds those that are known so far."""
    only = [config.invocation_params.dir / os.path.expanduser(n) for n in flags.qomino_mutate_only or ()]
    for name, path in zip(flags.qomino_mutate_only or (), only, strict=True):
        if not name or not path.exists():
            raise pytest.UsageError(f"--qomino-mutate-only={name!r} does not exist. Name a file or a folder.")
    patterns = list(config.getini("python_files"))
    return Project(os.path.realpath(config.rootpath), patterns, list(map(os.path.realpath, only)))


def read_options(config: pytest.Config) -> Options:
    given = config.option.qomino_min_score
    try:
        min_score = None if given is None else float(given.strip().removesuffix("%"))
    except ValueError:
        min_score = -1
    if min_score is not None and not 0 <= min_score <= 100:
        raise pytest.UsageError(
            f"--qomino-min-score={given!r} is not allowed. Give a percentage from 0 to 100."
        )
    mutant = config.option.qomino_mutant
    revision = config.option.qomino_mutate_changed
    try:
        changed = None if revision is None else ChangedLines(revision, str(config.rootpath))
    except UsageError as error:
        raise pytest.UsageError(str(error)) from None
    return Options(
        changed=changed,
        min_score=min_score,
        mutant=None if mutant is None else mutant.strip("[] ").lower(),
    )
