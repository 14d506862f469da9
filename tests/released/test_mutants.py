"""A history with mutants of release 0.2.0 opens whole, and the report's key `mutation` keeps its meaning.

The history and `report.json` are from one `--qomino-mutate`, and `selection.json` from a selection after it.
"""

import pytest

from tests.released.documents import assert_holds, read, report_of, run_pytest

HISTORY = "--qomino-history=mutants.sqlite"
SELECT = ("--qomino-explain", "--qomino-select=exact")


@pytest.fixture(autouse=True)
def _project(stored):
    stored("0.2.0/mutation")


def assert_whole(selection):
    """With other versions of packages every test counts as changed, which a budget overrules."""
    old = read("selection.json")["selection"]
    kept = ("total_seconds", "selected_seconds", "coverage_kept", "num_mutants", "num_mutants_kept")
    assert_holds(selection, {key: old[key] for key in kept})
    chosen = {test["id"]: (test["selected"], test["seconds"]) for test in selection["tests"]}
    assert chosen == {test["id"]: (test["selected"], test["seconds"]) for test in old["tests"]}


def test_the_history_knows_which_tests_catch_its_mutants():
    assert_whole(report_of(HISTORY, *SELECT, "--qomino-budget=0.315s")["selection"])


def test_the_history_can_be_merged_into_a_new_one():
    assert run_pytest("--qomino-merge", "mutants.sqlite") == 0
    assert_whole(report_of(*SELECT, "--qomino-budget=0.315s")["selection"])


def test_a_run_on_the_history_reports_the_same_mutants():
    new, old = report_of("--qomino-mutate", HISTORY), read("report.json")
    assert old.keys() <= new.keys()
    new, old = new["mutation"], old["mutation"]
    # A release may add mutants, which changes these.
    assert_holds(new, old, varying=("mutants", "score", "num_mutants", "num_from_history", "notes"))
    assert old["num_mutants"].keys() <= new["num_mutants"].keys()
    assert_holds(
        {mutant["id"]: mutant for mutant in new["mutants"]},
        {mutant["id"]: mutant for mutant in old["mutants"]},
        varying=("change", "note", "check"),
    )
