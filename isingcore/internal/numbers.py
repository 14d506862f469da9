"""Numbers as spreadsheets spell them: decimal commas, grouped thousands and percent signs."""

import re
from collections.abc import Iterable

MARK_NAMES = {".": "decimal point", ",": "decimal comma"}


def _pattern(mark: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group}'\u2019\s]\d{{3}})+"
    return re.compile(
        rf"([+-]?(?:(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+))(?:[eE]([+-]?\d{{1,4}}))?\s*(%?)"
    )


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_GROUPING = {".": re.compile(r"[,'\u2019\s]"), ",": re.compile(r"[.'\u2019\s]")}


def parse_number(cell: str, mark: str) -> float | None:
    """Return the value of `cell` when `mark` is the decimal mark, or None if it is then no number."""
    match = _PATTERNS[mark].fullmatch(cell.replace("\u2212", "-"))
    if match is None:
        return None
    digits, exponent, percent = match.groups()
    digits = _GROUPING[mark].sub("", digits).replace(",", ".")
    # Shifting the exponent makes 12.3% the very same float as 0.123; dividing by 100 would not.
    return float(f"{digits}e{int(exponent or 0) - (2 if percent else 0)}")


def proven_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark of the first cell that is a number under only one of the two."""
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [mark for mark in MARK_NAMES if parse_number(cell, mark) is not None]
            if len(marks) == 1:
                return marks[0]
    return None
