"""A CSV coverage matrix: one row for each test, one column for each statement."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from isingcore import Table, UsageError
from isingcore.internal.grid import column_key, read_grid
from isingcore.internal.ids import ID_NAME, REMARK_NAME
from isingcore.internal.table import table_of
from qtcs._readers.records import Records, own_fault

_COST = re.compile(r"(costs?|(run ?|execution )?time|duration|seconds)( ?[(\[].*[)\]]| (m?s|secs?|seconds))?")
_FAULT = re.compile(r"(past )?(faults?|failures?|failed)|fault versions")
_NAMED_FAULT = re.compile(r"fault\s*:\s*(.+)", re.IGNORECASE)
_INDEX_NAMES = ("", "#", "no", "no.", "nr", "index", "row", "unnamed: 0")
_EXAMPLE = "test,cost,a.py:1,a.py:2"
_COUNT = re.compile(r"[0-9]+([.,]0+)?")
_MARKS = dict.fromkeys(["x", "true", "yes", "y", "✓"], True) | dict.fromkeys(
    ["", "-", "false", "no", "n"], False
)


def read_matrix(path: Path) -> Records:
    grid = read_grid(path)
    used = _columns_to_read(grid.header, grid.cells)
    _check_header(f"{path}, row {grid.header_row}", [grid.header[at] for at in used])
    has_ids = _holds_ids(grid.header[used[0]], grid.cells[used[0]])
    table = table_of(grid, used, has_ids=has_ids)
    columns = {grid.header[at]: grid.cells[at] for at in used[has_ids:]}
    covers: list[list[str]] = [[] for _ in table.ids]
    faults: list[list[str]] = [[] for _ in table.ids]
    cost_columns = [name for name in columns if _COST.fullmatch(column_key(name))]
    if len(cost_columns) > 1:
        raise UsageError(f"{path}: the columns {cost_columns} all look like the cost. Keep one of them.")
    for name, cells in columns.items():
        if named := _NAMED_FAULT.fullmatch(name):
            for test in _marked(table, name, cells):
                faults[test].append(named[1])
        elif _FAULT.fullmatch(column_key(name)):
            for test, found in enumerate(_fault_names(table, cells)):
                faults[test] += found
        elif name not in cost_columns:
            for test in _marked(table, name, cells):
                covers[test].append(name)
    if not any(covers):
        raise UsageError(
            f"{path}: no test covers any statement. A coverage matrix has one column for each statement, "
            "with 1 where the row's test covers it. For a table of costs and failure rates, use isingcore."
        )
    costs = table.numbers(cost_columns[0], allow_all_zero=True).tolist() if cost_columns else None
    return Records(path=path, ids=table.ids, covers=covers, costs=costs, faults=faults)


def _columns_to_read(header: Sequence[str], cells: Sequence[Sequence[str]]) -> list[int]:
    """Leave out empty columns and remarks. The ids go first, in place of any row index."""
    keys = list(map(column_key, header))
    used = [at for at, key in enumerate(keys) if (key or any(cells[at])) and not REMARK_NAME.fullmatch(key)]
    if not used:
        return [0]
    is_index = keys[used[0]] in _INDEX_NAMES
    found = [at for at in used if ID_NAME.fullmatch(keys[at])]
    if not found and (is_index or not _holds_ids(header[used[0]], cells[used[0]])):
        found = [at for at in used if not _is_special(header[at]) and _are_names(cells[at])]
    return [found[0], *(at for at in used[is_index:] if at != found[0])] if found else used


def _is_id_name(name: str) -> bool:
    return not name or bool(ID_NAME.fullmatch(column_key(name)))


def _is_special(name: str) -> bool:
    key = column_key(name)
    return bool(_COST.fullmatch(key) or _FAULT.fullmatch(key) or _NAMED_FAULT.fullmatch(name))


def _are_names(cells: Sequence[str]) -> bool:
    return all(_mark(cell) is None and re.search(r"[^\W\d]", cell) for cell in cells)


def _check_header(place: str, header: Sequence[str]) -> None:
    if not _is_id_name(header[0]) and header[1:] and set(header[1:]) <= {"0", "1"}:
        raise UsageError(f"{place} holds marks, not names. The matrix needs a header, such as {_EXAMPLE}")
    if "" in header[1:]:
        raise UsageError(f"{place}: column {header.index('', 1) + 1} of the header has no name. Give it one.")
    for name, times in Counter(header).items():
        if times > 1:
            raise UsageError(
                f"{place}: {times} columns are named {name!r}. The matrix needs a header that names each "
                f"statement once, such as {_EXAMPLE}"
            )


def _holds_ids(name: str, cells: Sequence[str]) -> bool:
    if _is_id_name(name):
        return True
    if _is_special(name):
        return False
    marks = [_mark(cell) for cell in cells]
    return None in marks or (len(set(cells)) == len(cells) > 2)


def _mark(cell: str) -> bool | None:
    """Whether a cell says yes; None if it is neither a mark nor a count of hits."""
    return bool(cell.strip("0.,")) if _COUNT.fullmatch(cell) else _MARKS.get(cell.lower())


def _marked(table: Table, column: str, cells: Sequence[str]) -> list[int]:
    marks = {cell: _mark(cell) for cell in set(cells)}
    if None in marks.values():
        test = next(test for test, cell in enumerate(cells) if marks[cell] is None)
        raise UsageError(
            f"{table.locate(test, column)}: {cells[test][:40]!r} is not 0, 1, x, empty or a count of hits. "
            'If the column is the cost, name it "cost"; if it is neither cost nor coverage, delete it.'
        )
    return [test for test, cell in enumerate(cells) if marks[cell]]


def _fault_names(table: Table, cells: Sequence[str]) -> list[list[str]]:
    """A flag or a number is a fault of the test's own; other text lists faults by name."""
    result = []
    for test, cell in zip(table.ids, cells, strict=True):
        mark = _mark(cell)
        if mark is None:
            result.append(re.findall(r"[^\s,;|]+", cell))
        else:
            result.append([own_fault(test)] if mark else [])
    return result
