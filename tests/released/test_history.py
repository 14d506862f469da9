"""A history of release 0.1.0 opens whole.

It was recorded three times, once with `perimeter` broken, and then told of a failure of `test_area`.
On another Python all its tests count as changed, so nothing here may rely on their being unchanged.
"""

import contextlib
import sqlite3
from pathlib import Path

import pytest

from tests.released.documents import assert_holds, read, report_of, run_pytest

EXPLAIN = ("--qomino-explain", "--qomino-history=history.sqlite")
ONLY_THE_PINNED_TEST_FITS = ("--qomino-select=greedy", "--qomino-budget=0.6s")


@pytest.fixture(autouse=True)
def _project(stored):
    stored("selection")


def by_name(selection):
    return {test["id"].partition("::")[2]: test for test in selection["tests"]}


def assert_whole(new):
    """Compare the durations, the coverage, the past faults and the last outcomes."""
    old = read("report.json")["selection"]
    assert (old["total_seconds"], old["coverage_kept"], old["num_faults"]) == (19.75, 1 / 6, 3)
    varying = ("tests", "summary", "notes", "num_changed", "num_changed_left_out", "reason", "group")
    assert_holds(new, old, varying=varying)
    assert_holds(by_name(new), by_name(old), varying=varying)
    assert [by_name(new)[name]["group"] for name in ("test_smoke", "test_square")] == [
        "pinned",
        "over-budget",
    ]
    assert "failed last time" in by_name(new)["test_square"]["reason"]


def test_the_history_opens_whole():
    assert_whole(report_of(*EXPLAIN, *ONLY_THE_PINNED_TEST_FITS)["selection"])


def test_the_history_can_be_merged_into_a_new_one_that_has_a_version():
    assert run_pytest("--qomino-merge", "history.sqlite") == 0
    assert_whole(report_of("--qomino-explain", *ONLY_THE_PINNED_TEST_FITS)["selection"])
    with contextlib.closing(sqlite3.connect(".qomino/history.sqlite")) as database:
        assert database.execute("PRAGMA user_version").fetchone()[0] >= 1


def test_recording_one_test_into_the_history_keeps_the_others():
    report_of("--qomino-record", "--qomino-history=history.sqlite", "test_shapes.py::test_circle")
    assert_whole(report_of(*EXPLAIN, *ONLY_THE_PINNED_TEST_FITS)["selection"])


@pytest.mark.parametrize(
    ("file", "old", "new", "test", "cause"),
    [
        ("shapes.py", "2 * half", "3 * half", "test_perimeter", "perimeter in shapes.py"),
        ("area.txt", "12", "13", "test_area", "area.txt"),
    ],
)
def test_the_history_still_knows_what_each_test_depends_on(file, old, new, test, cause):
    Path(file).write_bytes(Path(file).read_bytes().replace(old.encode(), new.encode()))
    entry = by_name(report_of(*EXPLAIN)["selection"])[test]
    assert entry["selected"]
    assert cause in entry["reason"]
