"""Results as text and as JSON."""

import json
from collections.abc import Collection, Sequence
from typing import Any

from isingcore import UsageError
from qtcs._readers.records import some
from qtcs._selection import Selection
from qtcs._suite import Suite

FORMAT_VERSION = 1
_TABLE_SHARES = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1.0)
_MAX_ROWS = 15


def id_lines(selection: Selection) -> str:
    for test in map(str, selection.selected):
        if test.splitlines() != [test] or test.encode(errors="replace").decode() != test:
            raise UsageError(f"The test id {test!r} does not fill exactly one line of text. Rename it.")
    return "".join(f"{test}\n" for test in selection.selected)


def summary(selection: Selection) -> str:
    """Say what was saved and what was lost."""
    suite = selection.suite
    proof = " (proved optimal)" if selection.proved_optimal else ""
    lines = [
        f"Selected {len(selection.selected):,} of {suite.num_tests:,} tests{proof}.",
        f"Cost: {_number(selection.cost)} of {_number(suite.total_cost)}, "
        f"which saves {_percent(suite.total_cost - selection.cost, suite.total_cost)}.",
        _kept("Statements", suite.num_statements, selection.lost_statements),
        _kept("Past faults", suite.num_faults, selection.lost_faults),
    ]
    return "\n".join(lines)


def selection_json(selection: Selection, settings: dict[str, Any]) -> str:
    lost = {
        "proved_optimal": selection.proved_optimal,
        "lost_statements": _sorted(selection.lost_statements),
        "lost_faults": _sorted(selection.lost_faults),
    }
    return json.dumps(_head(selection.suite, settings) | _point(selection) | lost, indent=1) + "\n"


def front_json(suite: Suite, front: Sequence[Selection], settings: dict[str, Any]) -> str:
    return json.dumps(_head(suite, settings) | {"front": [_point(point) for point in front]}) + "\n"


def front_table(suite: Suite, front: Sequence[Selection]) -> str:
    """Show a short front whole; of a long one, the best coverage at each of a few budgets."""
    rows = [("tests", "cost", "saved", "statements", "past faults", "fault tests")]
    rows += [
        (
            f"{len(point.selected):,}",
            _number(point.cost),
            _percent(suite.total_cost - point.cost, suite.total_cost),
            f"{point.num_statements:,}/{suite.num_statements:,}",
            f"{point.num_faults:,}/{suite.num_faults:,}",
            f"{point.num_fault_tests:,}/{suite.num_fault_tests:,}",
        )
        for point in (front if len(front) <= _MAX_ROWS else _samples(suite, front))
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "".join("  ".join(map(str.rjust, row, widths)) + "\n" for row in rows)


def _samples(suite: Suite, front: Sequence[Selection]) -> list[Selection]:
    samples = [max(front, key=lambda point: point.num_statements)]
    for share in _TABLE_SHARES:
        if within := [point for point in front if point.cost <= share * suite.total_cost]:
            samples.append(max(within, key=lambda point: (point.num_statements, point.num_fault_tests)))
    return sorted(dict.fromkeys(samples), key=lambda point: point.cost)


def _head(suite: Suite, settings: dict[str, Any]) -> dict[str, Any]:
    names = ("num_tests", "total_cost", "num_statements", "num_faults", "num_fault_tests")
    totals = {name: getattr(suite, name) for name in names}
    return {"format_version": FORMAT_VERSION, "settings": settings, "suite": totals}


def _point(selection: Selection) -> dict[str, Any]:
    names = ("selected", "cost", "num_statements", "num_faults", "num_fault_tests")
    return {name: getattr(selection, name) for name in names}


def _kept(label: str, total: int, lost: Collection[Any]) -> str:
    if not total:
        return f"{label}: none on record."
    if not lost:
        return f"{label}: {total:,} of {total:,} kept, none lost."
    return f"{label}: {total - len(lost):,} of {total:,} kept; {len(lost):,} lost: {some(_sorted(lost))}."


def _sorted(names: Collection[Any]) -> list[Any]:
    return sorted(names, key=lambda name: (isinstance(name, str), name))


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= value < 1e15 else f"{value:,.5g}"


def _percent(part: float, whole: float) -> str:
    share = part / whole if whole else 0.0
    return f"{min(share, 0.999) if part < whole else share:.1%}"
