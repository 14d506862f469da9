"""Find the cells of a CSV as people really save it: any separator, titles above the header, empty rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from isingcore.internal.errors import UsageError
from isingcore.internal.files import read_text

SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 50
MAX_CELL_CHARACTERS = 2**31 - 1


def column_key(name: str) -> str:
    """Column names match whatever their case, and whether spaces, hyphens or underscores part the words."""
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()


class Grid(NamedTuple):
    """A CSV's cells, by column, before any column has a meaning. Rows are numbered as in the file."""

    path: Path
    separator: str
    header_row: int
    header: list[str]
    rows: list[int]
    cells: list[list[str]]


def read_grid(path: Path, columns: Sequence[str] = ()) -> Grid:
    """Find the separator and the header, which holds `columns`, and read what is below."""
    text = read_text(path)
    if "\0" in text:
        raise UsageError(f'{path} is not UTF-8 text: it holds zero bytes. Save it as "CSV UTF-8".')
    limit = csv.field_size_limit(MAX_CELL_CHARACTERS)
    try:
        separator, header_row, header = _find_header(path, text, columns)
        body = _read_body(path, text, separator, header_row, len(header))
        return Grid(path, separator, header_row, header, *body)
    finally:
        csv.field_size_limit(limit)


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and cells of each row that is not empty, less its empty cells at the end."""
    # An open quote swallows every later row in silence, so a marker at the end must come back as a row.
    reader = csv.reader(io.StringIO(f"{text}\n\0"), delimiter=separator, skipinitialspace=True)
    for row, record in enumerate(reader, start=1):
        if record == ["\0"]:
            return
        cells = [cell.strip() for cell in record]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield row, cells


def _find_header(path: Path, text: str, columns: Sequence[str]) -> tuple[str, int, list[str]]:
    wanted = {column_key(name) for name in columns}
    guesses = []
    for separator in SEPARATORS:
        top = list(islice(_records(text, separator), 2 * MAX_TITLE_ROWS))
        if not top:
            raise UsageError(f"{path} is empty. It needs a header and one row for each test.")
        for row, cells in top:
            if wanted and len(cells) > 1 and wanted <= set(map(column_key, cells)):
                return separator, row, cells
        width, count = max(Counter(len(cells) for _, cells in top).items(), key=lambda item: item[::-1])
        row, cells = next((row, cells) for row, cells in top if len(cells) >= width)
        guesses.append(((width > 1, count, width), separator, row, cells))
    _, separator, row, header = max(guesses, key=lambda guess: guess[0])
    if missing := [name for name in columns if column_key(name) not in map(column_key, header)]:
        raise missing_columns(path, missing, header)
    return separator, row, header


def missing_columns(path: Path, missing: Sequence[str], header: Sequence[str]) -> UsageError:
    return UsageError(
        f"{path} has no column {' or '.join(map(repr, missing))}. Its header reads: "
        f"{', '.join(repr(name[:40]) for name in header[:30])}. Use those names, or correct the header."
    )


def _read_body(
    path: Path, text: str, separator: str, header_row: int, width: int
) -> tuple[list[int], list[list[str]]]:
    rows: list[int] = []
    flat: list[str] = []
    for row, cells in _records(text, separator):
        if row <= header_row:
            continue
        if cells[-1].endswith("\0"):
            raise UsageError(f"{path}, row {row}: a quote is opened and never closed. Close or remove it.")
        if len(cells) > width:
            raise UsageError(
                f"{path}, row {row}: {len(cells)} cells, but the header in row {header_row} has {width}. "
                f"Name every column, and put quotes around a cell that holds {separator!r}."
            )
        rows.append(row)
        flat += cells + [""] * (width - len(cells))
    if not rows:
        raise UsageError(f"{path} has no tests below its header in row {header_row}. Add one row a test.")
    return rows, [flat[i::width] for i in range(width)]
