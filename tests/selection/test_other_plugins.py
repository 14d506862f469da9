"""Selection beside pytest-cov, xdist, randomly and timeout."""

import json

import pytest

from pytest_qomino._selection import history

XDIST = ("-p", "xdist", "-n2")
COV = ("-p", "pytest_cov.plugin", "--cov=lib", "--cov-report=json")
LIB = "def sign(x):\n    if x > 0:\n        return 1\n    return -1\ndef unused():\n    return 0\n"
TESTS = "import lib\ndef test_up(): assert lib.sign(1) == 1\ndef test_down(): assert lib.sign(-1) == -1\n"


def statements(project):
    stored = history.read(project.history)
    return {
        test: [
            json.loads(part.body)
            for key in record.parts.split()
            if (part := stored.parts[key]).kind == "covered"
        ]
        for test, record in stored.tests.items()
    }


@pytest.mark.parametrize("arguments", [(), ("--cov-branch", "--cov-context=test")], ids=["lines", "branches"])
def test_neither_takes_lines_from_the_other_beside_pytest_cov(project, arguments, monkeypatch):
    if arguments:  # From Python 3.14, coverage's default core warns that it cannot keep contexts.
        monkeypatch.setenv("COVERAGE_CORE", "ctrace")
    project.write({"lib.py": LIB, "test_a.py": TESTS})
    project.record()
    alone = statements(project)
    project.history.unlink()
    project.record(*COV, *arguments, fresh_process=True)
    assert statements(project) == alone
    report = json.loads((project.path / "coverage.json").read_text())["files"]["lib.py"]
    assert report["missing_lines"] == [6]
    assert not report.get("missing_branches")


def test_all_four_plugins_at_once(project):
    many = "import pytest\n@pytest.mark.parametrize('n', range(6))\ndef test_n(n): assert lib.sign(n + 1)"
    project.write({"lib.py": LIB + "def zero():\n    return 0", "test_a.py": TESTS + many})
    project.write(
        {"test_b.py": "import lib\n" + "".join(f"def test_{c}(): assert lib.zero() == 0\n" for c in "xy")}
    )
    plugins = (*XDIST, *COV, "-p", "pytest_randomly", "-p", "pytest_timeout", "--timeout=60")
    project.record(*plugins, fresh_process=True)
    assert json.loads((project.path / "coverage.json").read_text())["files"]["lib.py"]["missing_lines"] == [6]
    project.edit("lib.py", "def zero():\n    return 0", "def zero():\n    return 7")
    run = project.run("--qomino-select=qaoa", *plugins, fresh_process=True)
    assert run.failed == {"test_x", "test_y"}
    assert "kept 4 of 10 tests (2 may have changed, 2 for coverage and past faults)" in run.output
    assert "2 failed, 2 passed, 6 deselected" in run.output


def test_under_xdist_a_crash_is_a_failure_and_an_empty_selection_is_success(project):
    tests = """
        import os, pytest
        @pytest.mark.xdist_group("one")
        def test_grouped(): pass
        def test_crash():
            if os.path.exists("crash"): os._exit(1)
    """
    project.write({"test_a.py": tests, "crash": ""})
    # Before 3.9, xdist itself hangs after a crash under loadgroup.
    project.run("--qomino-record", *XDIST, "-n1", "--dist=loadgroup", "-k", "grouped")
    project.run("--qomino-record", *XDIST, "-n1", "-k", "crash")
    stored = history.read(project.history).tests
    assert {test: record.outcome for test, record in stored.items()} == {
        "test_a.py::test_crash": "failed",
        "test_a.py::test_grouped": "passed",
    }
    run = project.affected(*XDIST, "-n1", "-k", "grouped")
    assert (run.exit_code, run.ran) == (0, set()), run.output
