"""Read a CSV of tests as people really save it: one row a test, its id in the first column."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from isingcore.internal.arrays import Array
from isingcore.internal.errors import UsageError
from isingcore.internal.files import PathLike, read_text
from isingcore.internal.numbers import MARK_NAMES, parse_number, proven_mark

SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 50
MAX_LISTED_FAULTS = 5
MAX_CELL_CHARACTERS = 2**31 - 1

_PLAIN_NUMBERS = re.compile(r"[0-9.eE+-]*")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|average|mean):?", re.IGNORECASE)


def column_key(name: str) -> str:
    """Column names match whatever their case, and whether spaces, hyphens or underscores part the words."""
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()


@dataclass(frozen=True, kw_only=True)
class Table:
    """The cells of a CSV file. Rows are numbered as a spreadsheet shows them.

    Attributes:
        path: The file.
        header: The column names as the file spells them, the id column first.
        ids: The first column: all ints if every id is a plain integer, otherwise all text.
        rows: The row number of each test in the file.
    """

    path: Path
    header: tuple[str, ...]
    ids: tuple[int | str, ...] = field(repr=False)
    rows: tuple[int, ...] = field(repr=False)
    _cells: tuple[list[str], ...] = field(repr=False)
    _separator: str
    _decimal: str | None

    def has(self, column: str) -> bool:
        """Whether there is such a column."""
        return column_key(column) in map(column_key, self.header)

    def text(self, column: str) -> list[str]:
        """Return a column's cells, without the spaces around them."""
        matches = [i for i, name in enumerate(self.header) if column_key(name) == column_key(column)]
        if not matches:
            raise _missing_columns(self.path, [column], self.header)
        if len(matches) > 1:
            raise UsageError(f"{self.path} has {len(matches)} columns named {column!r}. Rename all but one.")
        return list(self._cells[matches[0]])

    def numbers(self, column: str, *, allow_all_zero: bool = False) -> Array:
        """Return a column as finite floats that are not negative; 5% is 0.05."""
        cells = self.text(column)
        mark = self._decimal_mark(column, cells)
        values = _parse_column(cells, mark)
        bad = np.flatnonzero(~np.isfinite(values) | (values < 0))
        if len(bad):
            faults = [f"{self.locate(i, column)}: {_fault(cells[i], mark)}" for i in bad[:MAX_LISTED_FAULTS]]
            if len(bad) > len(faults):
                faults.append(f"... and {len(bad) - len(faults)} more in this column")
            advice = "Each test needs a number of at least 0. Correct these cells, or delete their rows:"
            raise UsageError("\n  ".join([advice, *faults]))
        self._check_percentages(column, cells, values)
        if not allow_all_zero and not values.any():
            raise UsageError(
                f"{self.path}, rows {self.rows[0]} to {self.rows[-1]}, column {column!r}: every value is 0, "
                "so the column cannot tell tests apart. Fill it in or leave it out of the problem."
            )
        return values

    def locate(self, index: int, column: str) -> str:
        """Say where a test's cell is, for an error message."""
        return f"{self.path}, row {self.rows[index]} (test {self.ids[index]}), column {column!r}"

    def _decimal_mark(self, column: str, cells: list[str]) -> str:
        if mark := self._decimal or proven_mark(cells):
            return mark
        marked = [i for i, cell in enumerate(cells) if "." in cell or "," in cell]
        unclear = [i for i in marked if parse_number(cells[i], ".") is not None]
        if not unclear:
            return "."
        has_commas = any("," in cells[i] for i in unclear)
        if self._separator == "," and not has_commas:
            return "."
        others = {proven_mark(other) for other in self._cells[1:]} - {None}
        if len(others) == 1:
            return str(others.pop())
        if self._separator != ";" and not has_commas and not others:
            return "."
        cell = cells[unclear[0]]
        raise UsageError(
            f"{self.locate(unclear[0], column)}: {cell!r} is ambiguous. It is {parse_number(cell, '.'):g} "
            f"with a decimal point and {parse_number(cell, ','):g} with a decimal comma. Set decimal='.' or "
            "decimal=',' or save the file without thousands separators."
        )

    def _check_percentages(self, column: str, cells: list[str], values: Array) -> None:
        percent = np.array([cell.endswith("%") for cell in cells])
        bare = np.flatnonzero(~percent & (values > 1))
        if percent.any() and len(bare):
            raise UsageError(
                f"{self.locate(bare[0], column)}: {cells[bare[0]]!r} is ambiguous, because other cells of "
                "the column have a percent sign. Give the sign to all of them or to none."
            )


def read_table(path: PathLike, *, columns: Sequence[str] = (), decimal: str | None = None) -> Table:
    """Read a UTF-8 CSV separated by commas, semicolons, tabs or bars.

    Titles above the header, empty rows and empty columns are skipped.

    Args:
        path: The file.
        columns: Names that the header must hold. The header is the first row that has them all or, if none
            are given, the first row that is as wide as the data.
        decimal: "." or ",", for a file in which nothing shows whether 1.234 is about one or over a thousand.
    """
    if decimal not in (None, *MARK_NAMES):
        raise UsageError(f"decimal={decimal!r} must be '.' or ','.")
    grid = read_grid(Path(path), columns)
    used = [i for i, name in enumerate(grid.header) if name or any(grid.cells[i])]
    return grid.table(used, decimal=decimal)


class Grid(NamedTuple):
    """A CSV's cells, by column, before any column has a meaning. Rows are numbered as in the file."""

    path: Path
    separator: str
    header_row: int
    header: list[str]
    rows: list[int]
    cells: list[list[str]]

    def table(self, used: list[int], *, has_ids: bool = True, decimal: str | None = None) -> Table:
        """Return the columns at the positions `used`. The first holds the ids, or else they count from 0."""
        header, cells = tuple(self.header[i] for i in used), tuple(self.cells[i] for i in used)
        ids = _read_ids(self.path, header[0], cells[0], self.rows) if has_ids else range(len(self.rows))
        return Table(
            path=self.path,
            header=header,
            ids=tuple(ids),
            rows=tuple(self.rows),
            _cells=cells,
            _separator=self.separator,
            _decimal=decimal,
        )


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
        raise _missing_columns(path, missing, header)
    return separator, row, header


def _missing_columns(path: Path, missing: Sequence[str], header: Sequence[str]) -> UsageError:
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


def _read_ids(path: Path, name: str, cells: list[str], rows: list[int]) -> tuple[int | str, ...]:
    column = f"column {name!r}" if name else "first column"
    seen: dict[str, int] = {}
    for row, cell in zip(rows, cells, strict=True):
        if not cell:
            raise UsageError(f"{path}, row {row}, {column}: the id is missing. Add one, or delete the row.")
        if seen.setdefault(cell, row) != row:
            raise UsageError(
                f"{path}, rows {seen[cell]} and {row}, {column}: duplicate id {cell!r}. "
                "The first column must name each test once."
            )
    if _TOTAL.fullmatch(cells[-1]):
        raise UsageError(
            f"{path}, row {rows[-1]}, {column}: {cells[-1]!r} looks like a summary row, which would count as "
            "a test. Delete the row or, if it is a test, rename it."
        )
    return tuple(map(int, cells)) if all(map(_INTEGER.fullmatch, cells)) else tuple(cells)


def _parse_column(cells: list[str], mark: str) -> Array:
    """Return the values, with NaN for a cell that is no number."""
    if mark == "." and _PLAIN_NUMBERS.fullmatch("".join(cells)):
        with suppress(ValueError):
            return np.array(list(map(float, cells)))
    return np.array([parse_number(cell, mark) for cell in cells], dtype=np.float64)


def _fault(cell: str, mark: str) -> str:
    if not cell:
        return "the value is missing."
    value = parse_number(cell, mark)
    if value is not None:
        return f"{cell!r} is {'negative' if value < 0 else 'too large'}."
    if proven_mark([cell]):
        return f"{cell!r} does not fit the {MARK_NAMES[mark]} that the column is read with."
    return f"{cell[:40]!r} is not a number."
