"""Caught mutants as requirements of a selection, and their table in the history."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import pytest

import qtcs
from pytest_qomino._selection import history
from pytest_qomino._selection.choosing.sources import Sources
from pytest_qomino._selection.findings import Finding
from pytest_qomino._selection.mutants import version_of

METHODS = ["qaoa", "greedy", "exact", "cim"]
DETAILS = json.dumps({"note": "", "evidence": None, "left_out": {}, "is_confined": True})


@pytest.fixture(scope="module", autouse=True)
def _libraries():
    for method in METHODS:
        qtcs.select(qtcs.Suite(costs=[1, 1, 1], covers=[[0, 1], [1, 2], [2, 0]]), method=method, max_steps=1)


def suite(project, seconds, catches, details=DETAILS):
    """Every test covers all. `catches` has the function and the catching test of each mutant."""
    project.with_set_costs()
    template = "@pytest.mark.takes({1})\ndef test_{0}():\n    assert lib.a() and lib.b()\n"
    tests = "import lib, pytest\n" + "".join(template.format(*pair) for pair in seconds.items())
    project.write({"lib.py": "def a():\n    return 1\ndef b():\n    return 2\n", "test_a.py": tests})
    project.record()
    outline, found = Sources(str(project.path)).outline("lib.py"), {}
    for number, (function, test) in enumerate(catches):
        place = str(number), "lib.py", function, version_of(outline, function)
        found[str(number)] = Finding(*place, "killed", f'["test_a.py::test_{test}"]', "", "", details, 1.0)
    history.add(project.history, history.Contents(mutants=found))


@pytest.mark.parametrize("method", METHODS)
def test_each_method_keeps_every_caught_mutant_and_says_so(project, method):
    suite(project, {"weak": 1, "sharp": 3, "slow": 6}, [("a", "sharp"), ("b", "sharp")])
    run = project.run(f"--qomino-select={method}")
    assert run.ran == {"test_sharp"}
    assert "(1 for coverage, mutants and past faults)" in run.output
    assert "with 100% of the coverage and 2 of 2 caught mutants" in run.output


@pytest.mark.parametrize(("edit", "kept"), [("return 1", "test_of_a"), ("return 2", "test_of_b")])
def test_under_a_budget_the_mutants_of_the_edited_function_weigh_most(project, edit, kept):
    suite(project, {"weak": 2, "of_a": 3, "of_b": 3}, [("a", "of_a"), *[("b", "of_b")] * 20])
    project.edit("lib.py", edit, "return 3")
    assert project.run("--qomino-budget=4s").ran == {kept}


def test_the_mutants_of_a_function_that_is_gone_are_no_requirement(project):
    suite(project, {"weak": 1, "sharp": 3}, [("gone", "sharp")])
    assert project.run("--qomino-select=greedy").ran == {"test_weak"}


def test_a_released_history_takes_mutants_and_loses_nothing(tmp_path):
    [released] = (Path(__file__).parents[1] / "released/stored").rglob("history.sqlite")
    path = Path(shutil.copy(released, tmp_path))
    with contextlib.closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (1,)
    before = history.read(path)
    assert before.tests
    found = {"key": Finding("id", "lib.py", "a", "version", "killed", '["test"]', "", "", DETAILS, 1.0)}
    history.add(path, history.Contents(mutants=found))
    assert vars(history.read(path)) == vars(before) | {"mutants": found}


def test_a_malformed_result_is_told_as_damage(tmp_path):
    found = {"key": Finding("id", "lib.py", "a", "version", "killed", "[1]", "", "", DETAILS, 1.0)}
    history.add(tmp_path / "history", history.Contents(mutants=found))
    with pytest.raises(history.HistoryError, match="a mutant's result is not valid"):
        history.read(tmp_path / "history")
