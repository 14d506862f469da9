"""A CSV of tests, one to a row, with their ids and their columns of numbers."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from isingcore.internal.arrays import Array
from isingcore.internal.errors import UsageError
from isingcore.internal.files import PathLike
from isingcore.internal.grid import Grid, column_key, missing_columns, read_grid
from isingcore.internal.ids import find_ids, read_ids
from isingcore.internal.numbers import MARK_NAMES, parse_number, proven_mark

MAX_LISTED_FAULTS = 5

_PLAIN_NUMBERS = re.compile(r"[0-9.eE+-]*")


@dataclass(frozen=True, kw_only=True)
class Table:
    """The cells of a CSV file. Rows are numbered as a spreadsheet shows them.

    Attributes:
        path: The file.
        header: The column names as the file spells them, the id column first.
        ids: The id column: all ints if every id is a plain integer, otherwise all text.
        rows: The row number of each test in the file.

    Examples:
        >>> from pathlib import Path
        >>> from isingcore import read_table
        >>> _ = Path("tests.csv").write_text("test,time\\nlogin,1.5\\nsearch,4\\n")
        >>> table = read_table("tests.csv")
        >>> table.ids, table.has("rate")
        (('login', 'search'), False)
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
            raise missing_columns(self.path, [column], self.header)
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

    Titles above the header, empty rows and empty columns are skipped. The ids are in the first column or, if
    that holds numbers or repeats itself, in one named like "test" or "id", or in the only other one of names.

    Args:
        path: The file.
        columns: Names that the header must hold. The header is the first row that has them all or, if none
            are given, the first row that is as wide as the data.
        decimal: "." or ",", for a file in which nothing shows whether 1.234 is about one or over a thousand.

    Examples:
        >>> from pathlib import Path
        >>> from isingcore import read_table
        >>> _ = Path("tests.csv").write_text("Last night\\n\\nTest;Time\\nlogin;1,5\\nsearch;4\\n")
        >>> read_table("tests.csv", columns=["time"]).numbers("time").tolist()
        [1.5, 4.0]
    """
    if decimal not in (None, *MARK_NAMES):
        raise UsageError(f"decimal={decimal!r} must be '.' or ','.")
    grid = read_grid(Path(path), columns)
    used = [i for i, name in enumerate(grid.header) if name or any(grid.cells[i])]
    ids = find_ids(grid, used, columns)
    return table_of(grid, sorted(used, key=lambda at: at != ids), decimal=decimal)


def table_of(grid: Grid, used: list[int], *, has_ids: bool = True, decimal: str | None = None) -> Table:
    """Return the columns at the positions `used`. The first holds the ids, or else they count from 0."""
    return Table(
        path=grid.path,
        header=tuple(grid.header[at] for at in used),
        ids=read_ids(grid, used[0]) if has_ids else tuple(range(len(grid.rows))),
        rows=tuple(grid.rows),
        _cells=tuple(grid.cells[at] for at in used),
        _separator=grid.separator,
        _decimal=decimal,
    )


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
