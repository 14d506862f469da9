import contextlib
import io
import json
from pathlib import Path
from unittest import mock

import pytest

from qtcs import Suite, select
from qtcs.__main__ import main
from qtcs._command.run import EXAMPLE

CSV = "test,cost,fault:crash,a,b,c\nwide,5,0,1,1,1\nleft,1,0,1,1,0\nright,2,1,0,0,1\n"


@pytest.fixture
def qtcs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("suite.csv").write_text(CSV)
    return lambda *arguments: (main(arguments), *capsys.readouterr())


def test_ids_go_to_standard_output_and_the_summary_beside_it(qtcs):
    assert qtcs("select", "suite.csv", "--method", "exact") == (
        0,
        "left\nright\n",
        "Selected 2 of 3 tests (proved optimal).\n"
        "Cost: 3 of 8, which saves 62.5%.\n"
        "Statements: 3 of 3 kept, none lost.\n"
        "Past faults: 1 of 1 kept, none lost.\n",
    )


def test_a_budget_names_what_was_lost_in_text_and_json(qtcs):
    code, output, summary = qtcs(
        "select", "suite.csv", "--budget", "20%", "-o", "out/ids", "--json", "r.json"
    )
    assert (code, output, Path("out/ids").read_text()) == (0, "", "left\n")
    assert "Statements: 2 of 3 kept; 1 lost: c.\nPast faults: 0 of 1 kept; 1 lost: crash." in summary
    result = json.loads(Path("r.json").read_text())
    expected = {
        "format_version": 1,
        "selected": ["left"],
        "cost": 1,
        "lost_statements": ["c"],
        "lost_faults": ["crash"],
    }
    assert {key: result[key] for key in expected} == expected


def test_required_tests_come_from_flags_and_files_even_where_ids_are_numbers(qtcs):
    Path("suite.json").write_text(json.dumps({"covers": [["x"]] * 4}))
    Path("keep").write_text("3\r\n\n")
    _, output, summary = qtcs("select", "suite.json", "--require", "2", "--require-from", "keep")
    assert output == "2\n3\n"
    assert "each test costs 1" in summary


def test_an_empty_selection_is_flagged_even_when_quiet(qtcs):
    code, output, summary = qtcs("select", "suite.csv", "--budget", "0.25", "--quiet")
    assert (code, output) == (0, "")
    assert summary.startswith("qtcs: warning: No test is selected.")


def test_the_example_needs_the_optimiser(qtcs):
    suite = Suite.load(EXAMPLE)
    best = select(suite, method="exact")
    assert qtcs("select", "--example")[1].splitlines() == list(best.selected)
    assert best.cost < select(suite, method="greedy").cost


def test_the_front_is_a_table_json_and_a_picture(qtcs):
    Path("suite.csv").rename("$a^$.csv")  # Not mathematics to the plot's title.
    code, output, _ = qtcs("front", "$a^$.csv", "--json", "front.json", "--plot", "front.png")
    assert code == 0
    assert output.splitlines()[1].split() == ["1", "1", "87.5%", "2/3", "0/1", "0/1"]
    front = json.loads(Path("front.json").read_text())["front"]
    assert [point["selected"] for point in front] == [["left"], ["right"], ["left", "right"]]
    assert Path("front.png").read_bytes().startswith(b"\x89PNG")


def test_a_long_front_is_sampled_and_shows_full_coverage(qtcs):
    rows = qtcs("front", "--example", "--max-steps", "0")[1].splitlines()
    assert 5 < len(rows) <= 16
    assert "160/160" in rows[-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("select missing.csv", "Cannot read missing.csv"),
        ("select .", "folder without LCOV files"),
        ("select suite.csv -o suite.csv", "would overwrite"),
        ("select suite.csv -o same --json same", "would overwrite"),
        ("select suite.csv -o .", "not a regular file"),
        ("select suite.csv --require nobody", "'nobody' is not in the suite"),
        ("select suite.csv --budget 90s", "budget='90s'"),
        ("select suite.csv --junit missing.xml", "Cannot read missing.xml"),
        ("front suite.csv --plot front.gif --json front.json", "Use .png, .svg, .pdf"),
    ],
)
def test_bad_input_exits_with_2_and_changes_nothing(qtcs, arguments, message):
    code, output, error = qtcs(*arguments.split())
    assert (code, output) == (2, "")
    assert message in error
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"suite.csv": CSV}


def test_an_id_cannot_pass_for_two(qtcs):
    Path("suite.json").write_text(json.dumps({"covers": [["x"]], "ids": ["a\nb"]}))
    assert qtcs("select", "suite.json")[:2] == (2, "")


def test_from_a_real_pytest_run_to_a_smaller_one(pytester, capsys):
    pytester.makepyfile(
        sign="def sign(x):\n    if x < 0:\n        return -1\n    return 1\n",
        test_sign="""
        import pytest, sign

        @pytest.mark.parametrize("x", [1, 2, 3])
        def test_positive(x):
            assert sign.sign(x) == 1 and x != 2

        class TestNegative:
            def test_one(self):
                assert sign.sign(-1) == -1
        """,
    )
    pytester.makeini("[pytest]")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        patch.setenv("COVERAGE_CORE", "ctrace")
        pytester.runpytest_subprocess(
            "-p", "pytest_cov", "--cov=sign", "--cov-context=test", "--junitxml=r.xml"
        )
    capsys.readouterr()
    assert main(["select", ".coverage", "--junit", "r.xml"]) == 0
    chosen = capsys.readouterr().out.splitlines()
    assert chosen == ["test_sign.py::TestNegative::test_one", "test_sign.py::test_positive[2]"]


def wrapped(error):
    outer = OSError("Could not load the shared library.")
    outer.__context__ = error
    return outer


@pytest.mark.parametrize(
    "error",
    [MemoryError(), MemoryError("Unable to allocate 1 GiB"), wrapped(OSError("x.so: failed to map segment"))],
)
def test_running_out_of_memory_is_a_message_and_keeps_the_old_output(qtcs, monkeypatch, error):
    monkeypatch.setattr("qtcs._command.run.select", mock.Mock(side_effect=error))
    Path("old.txt").write_text("old")
    code, _, err = qtcs("select", "suite.csv", "-o", "old.txt")
    assert (code, Path("old.txt").read_text()) == (2, "old")
    assert "qtcs: error: Memory ran out" in err


def test_a_crash_that_is_not_about_memory_keeps_its_traceback(qtcs, monkeypatch):
    monkeypatch.setattr("qtcs._command.run.select", mock.Mock(side_effect=ImportError("broken")))
    with pytest.raises(ImportError, match="broken"):
        qtcs("select", "suite.csv")


def test_an_id_that_cannot_be_written_is_refused_rather_than_changed(qtcs):
    Path("suite.json").write_text(json.dumps({"ids": ["café"], "covers": [[1]]}))
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "ascii")):
        code, _, err = qtcs("select", "suite.json")
    assert (code, "to a file with -o" in err) == (2, True)
    Path("suite.json").write_text(json.dumps({"ids": ["\ud800"], "covers": [[1]]}))
    code, _, err = qtcs("select", "suite.json", "-o", "ids.txt")
    assert (code, "one line of text" in err) == (2, True)
