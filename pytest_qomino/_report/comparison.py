"""Tests against devices: the outcome and the error of each, and which device did best."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from pytest_qomino._core.message import aligned, plural
from pytest_qomino._core.settings import IDEAL

Cell = dict[str, Any]
Row = dict[str, Cell]
_WORST_FIRST = ("bug", "failed", "undecided", "noise", "pass")
_ERROR = ("device_error", "device_error_low", "device_error_high")
_MAX_ROWS = 30


class DeviceComparison:
    """Gathers the records of checks, into one table for each list of devices."""

    def __init__(self) -> None:
        self._rows: dict[tuple[str, ...], dict[str, Row]] = {}

    def add(self, records: Sequence[Mapping[str, Any]], *, has_failed: bool) -> None:
        """Count in the checks of one test. A cell holds its test's worst outcome and largest error."""
        failed_otherwise = has_failed and not any(record["raised"] for record in records)
        for record in records:
            is_known_bug = record["outcome"] == "bug" and not has_failed
            if (place := record.get("compared")) is None or is_known_bug:
                continue
            rows = self._rows.setdefault(tuple(place["devices"]), {})
            cell = rows.setdefault(place["test"], {}).setdefault(
                place["device"], {"outcome": "pass", **dict.fromkeys(_ERROR)}
            )
            outcomes = (cell["outcome"], record["outcome"], "failed" if failed_otherwise else "pass")
            cell["outcome"] = min(outcomes, key=_WORST_FIRST.index)
            if record["device_error"] is not None and record["device_error"] >= (cell["device_error"] or 0):
                cell.update({name: record[name] for name in _ERROR})

    def add_failure(self, place: Mapping[str, Any]) -> None:
        """Count in a test that failed on a device with no verdict, as when its circuit does not fit."""
        row = self._rows.setdefault(tuple(place["devices"]), {}).setdefault(place["test"], {})
        cell = row.setdefault(place["device"], {"outcome": "failed", **dict.fromkeys(_ERROR)})
        cell["outcome"] = min(cell["outcome"], "failed", key=_WORST_FIRST.index)

    def tables(self) -> list[dict[str, Any]]:
        """Return the tables as the JSON report has them."""
        return [_table(devices, rows) for devices, rows in sorted(self._rows.items())]


def _table(devices: Sequence[str], rows: Mapping[str, Row]) -> dict[str, Any]:
    rivals = _rivals(devices, rows)
    tests = [
        {"test": test, "best": _ranked(rivals, [row])[0], "results": row}
        for test, row in sorted(rows.items())
    ]
    best, as_good = _ranked(rivals, rows.values())
    table = {"devices": list(devices), "tests": tests, "best": best, "as_good": as_good}
    return table | {"on_first_device_only": []}  # Version 1 of the report has this key.


def _rivals(devices: Sequence[str], rows: Mapping[str, Row]) -> list[str]:
    """Return the noisy devices that ran. One is not the best for being all that was left."""
    noisy = [device for device in devices if device != IDEAL]
    ran = [device for device in noisy if any(device in row for row in rows.values())]
    return ran if len(ran) > 1 or ran == noisy else []


def _ranked(noisy: Sequence[str], rows: Iterable[Row]) -> tuple[str | None, list[str]]:
    """Return the best device, and those that no test tells from it.

    The best passes the most tests, and then has the least error. Errors differ in size and unit from test to
    test, so each counts as a share of the largest in its test. Only tests that took shots count, and only
    those that ran on every device: a test that was deselected or skipped on one says nothing against it.
    """
    rows = [row for row in rows if any(cell["device_error"] is not None for cell in row.values())]
    rows = [row for row in rows if all(device in row for device in noisy) and not _is_wrong_everywhere(row)]
    if not noisy or not rows:
        return None, []

    def misses(device: str) -> int:
        return sum(row[device]["outcome"] != "pass" for row in rows)

    def share(device: str, row: Row) -> float:
        if (error := row[device]["device_error"]) is None:
            return 1.0
        return error / (max(cell["device_error"] or 0 for cell in row.values()) or 1)

    def is_beaten(device: str, row: Row) -> bool:
        high, low = row[best]["device_error_high"], row[device]["device_error_low"]
        return high is not None and low is not None and high < low

    best = min(noisy, key=lambda device: (misses(device), sum(share(device, row) for row in rows)))
    equals = (device for device in noisy if device != best and misses(device) == misses(best))
    return best, [device for device in equals if not any(is_beaten(device, row) for row in rows)]


def _is_wrong_everywhere(row: Row) -> bool:
    """The errors of a wrong circuit are its own, and say nothing about the devices."""
    outcomes = {cell["outcome"] for cell in row.values()}
    return "bug" in outcomes and "pass" not in outcomes


def lines_of(table: Mapping[str, Any]) -> Iterator[str]:
    """Yield a table as text."""
    devices, tests, best = table["devices"], table["tests"], table["best"]
    if tests:
        grid = [["outcome and device_error", *devices, "best"]]
        grid += [
            [row["test"], *(_text(row["results"].get(device)) for device in devices), row["best"] or "-"]
            for row in tests[:_MAX_ROWS]
        ]
        yield from aligned(grid)
    if len(tests) > _MAX_ROWS:
        yield f"and {len(tests) - _MAX_ROWS:,} more tests, which --qomino-report shows."
    if best:
        wins, measured = sum(row["best"] == best for row in tests), sum(bool(row["best"]) for row in tests)
        yield f"Best device: {best}, ahead in {wins:,} of {plural(measured, 'test')}."
    if partial := sum(not row["best"] and len(row["results"]) < len(devices) for row in tests):
        yield f"Not compared: {plural(partial, 'test')} that did not run on every device."
    if table["as_good"]:
        yield f"These shots cannot tell it from {' or '.join(table['as_good'])}. Raise --qomino-shots."


def _text(cell: Cell | None) -> str:
    if cell is None:
        return "no verdict"
    return cell["outcome"] + ("" if cell["device_error"] is None else f" {cell['device_error']:.3g}")
