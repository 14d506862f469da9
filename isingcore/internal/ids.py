"""Find and check the column of a CSV that names the tests."""

import re
from collections.abc import Collection, Sequence

from isingcore.internal.errors import UsageError
from isingcore.internal.grid import Grid, column_key
from isingcore.internal.numbers import MARK_NAMES, parse_number

ID_NAME = re.compile(r"tests?( ?case)?( ?(id|name))?|(node ?)?id|name")
REMARK_NAME = re.compile(r"(remark|note|comment|description)s?")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|average|mean):?", re.IGNORECASE)


def find_ids(grid: Grid, used: Sequence[int], attributes: Collection[str]) -> int:
    """Return the position of the ids: the first column, unless it holds no names and another does."""
    keys, taken = list(map(column_key, grid.header)), set(map(column_key, attributes))
    free = [at for at in used if keys[at] not in taken or _is_text(grid.cells[at])]
    named = [at for at in free if ID_NAME.fullmatch(keys[at])]
    first, cells = used[0], grid.cells[used[0]]
    is_usable = first in free and _is_distinct(cells)
    if first in named or (is_usable and _is_text(cells)):
        return first
    for at in named:
        if _is_distinct(grid.cells[at]):
            return at
    if is_usable and all(map(_INTEGER.fullmatch, cells)):
        return first
    if named or _is_text(cells):  # These are the ids, so their fault is reported rather than passed over.
        return (named or used)[0]
    if (names := _only_names(grid, [at for at in free if not REMARK_NAME.fullmatch(keys[at])])) is not None:
        return names
    if first not in free and not _is_distinct(cells):
        raise no_ids(grid.path, grid.header[first])
    return first


def _only_names(grid: Grid, columns: Sequence[int]) -> int | None:
    found = [at for at in columns if _is_text(grid.cells[at]) and _is_distinct(grid.cells[at])]
    if len(found) > 1:
        names = " or ".join(repr(grid.header[at]) for at in found)
        raise UsageError(f"{grid.path}: {names} could hold the test ids. Move one to the front.")
    return found[0] if found else None


def no_ids(path: object, first: str) -> UsageError:
    return UsageError(
        f"{path}: no column holds the test ids; the first is the attribute {first!r}. "
        "Add a column named 'test' that names each test once."
    )


def _is_distinct(cells: Sequence[str]) -> bool:
    return len(set(cells) - {""}) == len(cells)


def _is_text(cells: Sequence[str]) -> bool:
    """Go by most of the first cells, so that a stray "n/a" does not make a column of numbers one of names."""
    sample = [cell for cell in cells[:100] if cell]
    num_texts = sum(all(parse_number(cell, mark) is None for mark in MARK_NAMES) for cell in sample)
    return num_texts > len(sample) / 2


def read_ids(grid: Grid, at: int) -> tuple[int | str, ...]:
    path, name, cells, rows = grid.path, grid.header[at], grid.cells[at], grid.rows
    column = f"column {name!r}" if name else "first column"
    seen: dict[str, int] = {}
    for row, cell in zip(rows, cells, strict=True):
        if not cell:
            raise UsageError(f"{path}, row {row}, {column}: the id is missing. Add one, or delete the row.")
        if seen.setdefault(cell, row) != row:
            raise UsageError(
                f"{path}, rows {seen[cell]} and {row}, {column}: duplicate id {cell!r}. "
                "Name each test once or, if another column holds the ids, call that one 'test'."
            )
    if _TOTAL.fullmatch(cells[-1]):
        raise UsageError(
            f"{path}, row {rows[-1]}, {column}: {cells[-1]!r} looks like a summary row, which would count as "
            "a test. Delete the row or, if it is a test, rename it."
        )
    return tuple(map(int, cells)) if all(map(_INTEGER.fullmatch, cells)) else tuple(cells)
