"""``--qomino-merge`` and ``--qomino-import-junit``, which add to the history and run no test."""

import glob
from pathlib import Path

import pytest

from pytest_qomino._core.message import plural
from pytest_qomino._plugin.selection.options import read_options
from pytest_qomino._selection import history
from pytest_qomino._selection.parts import digest


def add_to_history(config: pytest.Config) -> int:
    """Read every file before writing, so that one bad file changes nothing."""
    target = read_options(config, config.option).history
    folder = config.invocation_params.dir
    total, lines = history.Contents(), []
    try:
        for path in _files(folder, config.option.qomino_merge, "--qomino-merge"):
            shard = history.read(path) or history.Contents()
            total.update(shard)
            lines.append(f"merged {plural(len(shard.tests), 'test')} from {path}")
        for path in _files(folder, config.option.qomino_import_junit, "--qomino-import-junit"):
            faults = _faults(path)
            total.faults |= faults
            lines.append(f"imported {plural(len(faults), 'failure')} from {path}")
        history.add(target, total)
    except history.HistoryError as error:
        raise pytest.UsageError(f"{error} Nothing was added.") from None
    for line in (*lines, f"wrote {target}"):
        print(f"qomino: {line}")
    return pytest.ExitCode.OK


def _files(folder: Path, patterns: list[str] | None, flag: str) -> list[Path]:
    paths = []
    for pattern in patterns or ():
        names = glob.glob(pattern, root_dir=folder, recursive=True, include_hidden=True)
        found = [folder / name for name in ([pattern] if (folder / pattern).exists() else sorted(names))]
        if not found or not all(path.is_file() for path in found):
            raise pytest.UsageError(f"{flag} needs files, but {pattern!r} names none. Nothing was added.")
        paths += found
    return paths


def _faults(path: Path) -> set[tuple[str, str]]:
    """The cases of one test function that failed in one report count as one fault."""
    from qtcs import UsageError
    from qtcs.internal.junit import read_junit

    try:
        cases = read_junit(path)
    except UsageError as error:
        raise pytest.UsageError(f"{error} Nothing was added.") from None
    report = digest(path.read_bytes())
    return {
        (digest(report + case.key.partition("[")[0]), history.JUNIT_PREFIX + case.key)
        for case in cases
        if case.failed and dict(case.properties).get("qomino_outcome") not in ("noise", "undecided")
    }
