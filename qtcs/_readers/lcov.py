"""LCOV tracefiles in which each test has its own `TN:` name, or its own file."""

import sys
from collections.abc import Sequence
from pathlib import Path

from isingcore import UsageError
from isingcore.internal.files import read_text
from qtcs._readers.records import Records

_SUFFIXES = (".info", ".lcov", ".dat")


def read_lcov_folder(folder: Path) -> Records:
    files = sorted(file for file in folder.rglob("*") if file.suffix.lower() in _SUFFIXES and file.is_file())
    if not files:
        raise UsageError(
            f"{folder} is a folder without LCOV files ({', '.join(_SUFFIXES)}). Name a file instead."
        )
    return read_lcov(files, folder)


def read_lcov(files: Sequence[Path], folder: Path | None = None) -> Records:
    """Sections with one name add up. In a `folder`, a section without a name is named after its file."""
    covers: dict[str, set[str]] = {}
    for file in files:
        _read_into(
            covers, file, "" if folder is None else file.relative_to(folder).with_suffix("").as_posix()
        )
    if len(files) > 1 and len(covers) == 1:
        raise UsageError(
            f"All {len(files)} files in {folder} name the same test, TN:{next(iter(covers))}. "
            "Give each its own name (lcov --test-name), or none."
        )
    return Records(path=folder or files[0], ids=list(covers), covers=list(covers.values()))


def _read_into(covers: dict[str, set[str]], path: Path, default_name: str) -> None:
    test, source = default_name, None
    for number, line in enumerate(read_text(path).split("\n"), 1):
        tag, colon, value = line.strip().partition(":")
        if tag == "DA" and source is not None:
            fields = value.split(",")
            try:
                statement, hits = f"{source}:{int(fields[0])}", float(fields[1])
            except (ValueError, IndexError):
                raise _error(path, number, f"{line[:60]!r} is not DA:<line>,<hits>") from None
            if hits:  # gcov's counters can overflow to below 0; the line still ran.
                covers[test].add(sys.intern(statement))
        elif tag in ("TN", "SF") and source is not None:
            raise _error(path, number, f"the section for {source} has no end_of_record")
        elif tag == "TN":
            test = value.strip() or default_name
        elif tag == "SF":
            if not test:
                raise UsageError(
                    f"{path}, line {number}: no TN: line names the test, so this is not per-test coverage. "
                    "Record each test with lcov --test-name, or pass a folder with one file for each test."
                )
            source = value.strip()
            covers.setdefault(test, set())
        elif tag == "end_of_record":
            source = None
        elif tag == "DA":
            raise _error(path, number, "DA: stands outside a section that SF: opens")
        elif tag and not tag.startswith("#") and not (colon and tag.isupper() and tag.isalpha()):
            raise _error(path, number, f"{line[:60]!r} is not an LCOV record")
    if source is not None:
        raise UsageError(f"{path} ends inside the section for {source}. It was cut short; write it again.")


def _error(path: Path, number: int, cause: str) -> UsageError:
    return UsageError(f"{path}, line {number}: {cause}. Correct it, or write the file again.")
