"""Snapshots under test selection."""

import shutil


def test_a_pass_that_stored_a_snapshot_does_not_hold_once_that_is_gone(project):
    project.write("from pytest_qomino import Snapshot\ndef test_a(): qomino_assert(bell(), Snapshot())")
    assert project.run("--qomino-update-snapshots", "--qomino-record").ret == 0
    shutil.rmtree(project.path / "__qomino_snapshots__")
    assert project.run("--qomino-select=affected").ret == 1
