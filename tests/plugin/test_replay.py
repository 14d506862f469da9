"""A replay command fails as the run did."""

import json
import shlex
import sys

import pytest

CONFTEST = """
def pytest_addoption(parser):
    parser.addoption("--plant-bug", action="store_true")
    parser.addoption("--angles", type=lambda text: [float(part) for part in text.split(",")])
    parser.addoption("--pair", nargs=2)
    parser.addoption("--tag", "-T", action="append")
    parser.addoption("--ibm-token")
    parser.addini("depth", "")
"""
SEEN = """
    @pytest.mark.slow
    def test_it(pytestconfig):
        options = [pytestconfig.getoption(name) for name in ("plant_bug", "angles", "pair", "tag")]
        raise ValueError(options, pytestconfig.getini("depth"))

    def test_other():
        bug()
"""


def failure_of(project, *arguments):
    project.run(*arguments, "--qomino-report=report.json")
    report = json.loads((project.path / "report.json").read_text(encoding="utf-8"))
    (project.path / "report.json").unlink()
    return report["other_failures"][0], report


def assert_replays(project, failure):
    again, report = failure_of(project, *shlex.split(failure["replay"])[1:])
    assert (again["message"], again["place"]) == (failure["message"], failure["place"])
    assert sum(report["num_tests"].values()) == 1


@pytest.fixture
def flagged(project):
    project.pytester.makeini("[pytest]\nmarkers = slow")
    project.pytester.makeconftest(CONFTEST)
    project.write(SEEN)
    return project


def test_the_projects_flags_are_kept_and_those_that_choose_or_report_are_not(flagged):
    (flagged.path / "more.txt").write_text("--tag\nfrom a file")
    own = ["--plant-bug", "--angles", "0.5,1", "--pair", "a b", "$c", "-Tx", "--tag=-y", "@more.txt"]
    failure, report = failure_of(flagged, "-qk", "test", *own, "-o", "depth=3", "--maxfail=5", "test_it.py")
    assert "[True, [0.5, 1.0], ['a b', '$c'], ['x', '-y', 'from a file']], '3'" in failure["message"]
    assert_replays(flagged, failure)
    carried = "--plant-bug --angles=0.5,1 --pair 'a b' '$c' -T x --tag=-y '--tag=from a file' -o depth=3"
    assert failure["replay"] == f"pytest test_it.py::test_it -W error {carried}"
    assert report["checks"][0]["replay"].endswith(f"--qomino-seed 0 -W error {carried}")


def test_flags_from_the_environment_are_kept(flagged, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PYTEST_ADDOPTS", "--plant-bug", prepend=" ")
        failure, _ = failure_of(flagged)
    assert "[True, " in failure["message"]
    assert_replays(flagged, failure)


@pytest.mark.parametrize("flag", ["-m", "-k"])
def test_a_filter_that_overrides_the_ini_files_is_kept(flagged, flag):
    flagged.pytester.makeini(f"[pytest]\nmarkers = slow\naddopts = {flag} 'not slow' --tag=once")
    assert_replays(flagged, failure_of(flagged, flag, "slow")[0])


def test_a_flag_from_another_folder_and_the_runs_ini_file_are_found_again(project):
    project.pytester.makeini("[pytest]\nmarkers = slow\ndepth = 7")
    project.write(SEEN, "tests/test_it.py")
    project.write("def test_elsewhere(): pass", "test_flags/test_elsewhere.py")
    (project.path / "test_flags/conftest.py").write_text(CONFTEST)
    (project.path / "tests/pytest.ini").write_text("[pytest]")
    failure, _ = failure_of(project, "--plant-bug")
    assert "[True, None, None, None], '7'" in failure["message"]
    assert_replays(project, failure)


def test_a_secret_is_not_printed(flagged):
    failure, report = failure_of(flagged, "--ibm-token", "s3cr3t", "-o", "api_key=s3cr3t", "-Wignore")
    assert "--ibm-token=HIDDEN -o api_key=HIDDEN" in failure["replay"]
    assert "s3cr3t" not in json.dumps(report)


@pytest.mark.parametrize(("call", "arguments"), [("", ["--qomino-seed=random"]), ("seed='random'", [])])
def test_a_random_seed_is_fixed_for_a_plain_failure_too(project, call, arguments):
    project.write(f"def test_it(): raise ValueError(right({call}).seed)")
    assert_replays(project, failure_of(project, *arguments)[0])


def test_a_run_through_python_m_is_replayed_so(project, monkeypatch):
    project.write("def test_it(): assert False", "tests/test_it.py")
    monkeypatch.setattr(sys, "argv", [pytest.__file__.replace("__init__", "__main__")])
    monkeypatch.syspath_prepend(project.path)
    assert failure_of(project)[0]["replay"].startswith("python -m pytest tests/test_it.py::test_it")
