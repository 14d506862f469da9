"""A calibration's file in the flag and in the ini file."""

import shlex
import shutil

import pytest

from pytest_qomino._devices.providers.fakes import fake_folders

TESTS = """
    def test_elsewhere(qomino_assert, monkeypatch, tmp_path):
        monkeypatch.chdir(tmp_path)
        right()

    def test_plain(): pass
"""


@pytest.fixture
def monday(project):
    (project.path / "Days").mkdir()
    return shutil.copy(fake_folders()["fake_manila"] / "props_manila.json", project.path / "Days/Monday.json")


def test_a_file_is_one_of_several_devices_and_the_replay_finds_it(project, monday):
    project.write(TESTS + "\n    def test_bug(qomino_assert): bug()")
    result = project.run("--qomino-backend=Days/Monday.json, Fake_Manila", "--qomino-noise=realistic")
    (ours,), (theirs,) = (result.checks[f"test_elsewhere[{name}]"] for name in ("Monday.json", "fake_manila"))
    assert (ours["backend"], ours["device_error"]) == ("Monday.json", theirs["device_error"])
    replay = result.checks["test_bug[Monday.json]"][0]["replay"]
    assert "--qomino-backend=Days/Monday.json,fake_manila --qomino-noise realistic" in replay
    project.run(*shlex.split(replay.partition("pytest ")[2])).assert_outcomes(failed=1)


def test_the_ini_file_names_it_from_its_own_folder(project, monday, monkeypatch):
    project.write(TESTS, "deep/test_it.py")
    project.pytester.makeini("[pytest]\nqomino_backend = Days/Monday.json")
    monkeypatch.chdir(project.path / "deep")
    assert project.run().checks["test_elsewhere"][0]["backend"] == "Monday.json"
    result = project.run("--qomino-backend=Days/Monday.json")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert "there is no" in result.output


def test_a_new_calibration_selects_the_tests_that_met_the_old_one(project, monday):
    project.write(TESTS + "\n    def test_again(): right()")

    def ran():
        result = project.run("--qomino-backend=Days/Monday.json", "--qomino-select=affected")
        return result.parseoutcomes().get("passed", 0)

    assert ran() == 3
    shutil.copy(fake_folders()["fake_perth"] / "props_perth.json", monday)
    assert ran() == 2
