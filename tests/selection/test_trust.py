"""What shows that selection loses nothing: the count in a full run, and a slice of the benchmark."""

import subprocess
import sys
from pathlib import Path

XDIST = ("-p", "xdist", "-n1")


def test_a_full_run_names_the_failures_that_a_selection_would_have_missed(arithmetic, monkeypatch):
    arithmetic.write({"test_clock.py": "import sys\ndef test_unseen(): assert not hasattr(sys, 'late')"})
    for _ in range(2):  # With no history, and then with no failure.
        assert "have missed" not in arithmetic.record().output
    arithmetic.edit("lib.py", "2 * a", "3 * a")
    monkeypatch.setattr(sys, "late", True, raising=False)
    run = arithmetic.run("--qomino-record")
    assert run.ran == {"test_add", "test_double", "test_negate", "test_unseen"}
    assert "affected would have missed 1 of 2 failures:\n  test_clock.py::test_unseen\n" in run.output


def test_under_xdist_a_full_run_runs_all_and_says_that_none_was_missed(arithmetic):
    arithmetic.record(*XDIST)
    arithmetic.edit("lib.py", "2 * a", "3 * a")
    output = arithmetic.run("--qomino-record", *XDIST).output
    assert "affected would have missed 0 of 1 failure\n" in output
    assert "1 failed, 2 passed" in output


def test_an_error_in_a_file_that_a_selection_would_not_import_counts_as_missed(project, monkeypatch):
    project.write({"test_a.py": "import sys\nassert not hasattr(sys, 'late')\ndef test_a(): pass"})
    project.record()
    monkeypatch.setattr(sys, "late", True, raising=False)
    assert "missed 1 of 1 failure:\n  test_a.py\n" in project.run("--qomino-record").output


def test_an_empty_selection_is_a_success_to_other_plugins_too(arithmetic):
    conftest = "def pytest_sessionfinish(session, exitstatus):\n    session.exitstatus |= exitstatus"
    arithmetic.write({"conftest.py": conftest})
    arithmetic.record()
    assert arithmetic.affected().exit_code == 0


def test_recording_and_selecting_need_nothing_but_pytest(arithmetic, monkeypatch):
    for name in [*sys.modules]:
        if name.partition(".")[0] in ("coverage", "psutil", "tqdm", "numpy", "qtcs"):
            monkeypatch.setitem(sys.modules, name, None)
    arithmetic.record()
    arithmetic.edit("lib.py", "2 * a", "3 * a")
    run = arithmetic.affected()
    assert run.ran == run.failed == {"test_double"}


def test_a_slice_of_the_structural_edits_loses_no_failure(tmp_path):
    command = [
        sys.executable,
        "-m",
        "benchmarks.selection.edits",
        "--num-projects=1",
        f"--results={tmp_path}",
    ]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr
    edits, breaking, missed = map(int, run.stdout.splitlines()[-1].split("|")[2:5])
    assert (edits, missed) == (20, 0)
    assert breaking >= 5
