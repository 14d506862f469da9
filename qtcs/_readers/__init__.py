"""Readers of the files that describe a suite. The content tells the format, whatever the file's name."""

import re
from collections.abc import Sequence
from pathlib import Path

from isingcore import UsageError
from isingcore.internal.files import PathLike
from qtcs._readers.records import Records

_LCOV_RECORD = re.compile(rb"^(TN|SF):", re.MULTILINE)
_HEAD_BYTES = 4096


def read_records(path: PathLike, reports: Sequence[PathLike]) -> Records:
    """Read the suite in `path`, with durations and failures from the JUnit `reports`."""
    records = _read(Path(path))
    if reports:
        from qtcs._readers.history import add_history

        add_history(records, reports)
    return records


def _read(path: Path) -> Records:
    try:
        if path.is_dir():
            from qtcs._readers.lcov import read_lcov_folder

            return read_lcov_folder(path)
        if path.exists() and not path.is_file():
            raise UsageError(f"{path} is a pipe or a device. Save the suite to a file first.")
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    start = head.decode("utf-8-sig", "replace").lstrip()[:1]
    gzipped = head.startswith(b"\x1f\x8b")
    if head.startswith(b"SQLite format 3"):
        from qtcs._readers.coverage_data import read_coverage_data

        return read_coverage_data(path)
    if gzipped or start == "{" or path.suffix.lower() == ".json":
        from qtcs._readers.json_suite import read_json

        return read_json(path, gzipped=gzipped)
    if path.suffix.lower() in (".info", ".lcov") or _LCOV_RECORD.search(head):
        from qtcs._readers.lcov import read_lcov

        return read_lcov([path])
    if start == "<" or head.startswith(b"PK\x03\x04"):
        raise UsageError(
            f"{path} is {'XML' if start == '<' else 'a workbook or an archive'}. A suite is JSON, CSV, a "
            "coverage.py data file or per-test LCOV. A JUnit report goes beside one of those, with --junit."
        )
    from qtcs._readers.matrix import read_matrix

    return read_matrix(path)
