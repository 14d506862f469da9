"""Snapshots in a run of pytest."""

import json
import runpy
import sys
import unittest

import pytest

from pytest_qomino import Snapshot, UsageError, check
from pytest_qomino._core.scope import Scope, entered
from pytest_qomino._core.snapshots import file_word
from tests.plugin.project import needs_subtests
from tests.twins.circuits import ghz

UPDATE = "--qomino-update-snapshots"
START = """
import os
from pytest_qomino import Snapshot

def turned(angle):
    circuit = bell()
    circuit.rz(angle, 1)
    for _ in range(int(os.environ.get("PAIRS", 0))):
        circuit.cx([0, 0], [1, 1])
    return circuit

def snap(angle, **arguments):
    qomino_assert(turned(angle + float(os.environ.get("SHIFT", 0))), Snapshot(**arguments))
"""
SUITE = """
def test_several():
    snap(1)
    snap(2, name="2")
    if os.environ.get("STOP") == "skip":
        pytest.skip()
    assert os.environ.get("STOP") != "fail"
    if os.environ.get("STOP") == "interrupt":
        raise KeyboardInterrupt
    snap(3)

@pytest.mark.parametrize("text", ["a", "../a b/é.*", "x" * 300, "A"])
def test_ids(text):
    snap(len(text) + text.isupper())

class TestIt(unittest.TestCase):
    def test_method(self):
        for angle in 1, 2:
            with self.subTest(angle=angle):
                snap(angle)
        snap(3)
"""


def files(project):
    return {path.name: path.read_bytes() for path in project.path.rglob("*.snap")}


def updated(project, source=SUITE, *arguments):
    project.write(START + source)
    result = project.run(UPDATE, *arguments)
    assert result.ret == 0, result.output
    return result


def test_a_change_in_cost_counts_once_on_several_devices(project, monkeypatch):
    project.write(START + "def test_it(qomino_assert): snap(1)")
    project.run(UPDATE)
    monkeypatch.setenv("PAIRS", "1")
    output = project.run("--qomino-backend=fake_manila,fake_lima").output
    assert "1 snapshot passed at another cost:\n  test_it.py::test_it: same behaviour" in output


def test_the_life_of_a_snapshot(project, monkeypatch):
    project.write(START + "def test_it(): snap(1)")
    missing = project.run()
    assert missing.ret == 1
    assert "is missing" in missing.output
    assert not files(project)
    assert "1 snapshot stored:\n  __qomino_snapshots__/test_it/test_it.1.snap" in project.run(UPDATE).output
    first = files(project)
    assert "qomino snapshots" not in project.run().output

    monkeypatch.setenv("PAIRS", "1")
    dearer = project.run("--qomino-report=report.json")
    assert dearer.ret == 0
    assert "test_it.py::test_it: same behaviour; two-qubit gates 1 to 3" in dearer.output
    (record,) = json.loads((project.path / "report.json").read_bytes())["checks"]
    assert record["cost_change"] == "two-qubit gates 1 to 3, gates 3 to 5, depth 3 to 5"
    assert files(project) == first
    assert "test_it.1.snap: same behaviour; two-qubit gates 1 to 3" in project.run(UPDATE).output
    second = files(project)

    monkeypatch.setenv("SHIFT", str(4 * 3.141592653589793))
    assert project.run(UPDATE).ret == 0
    assert files(project) == second != first

    monkeypatch.setenv("SHIFT", "0.5")
    assert "test_it.py:" in project.run("--qomino-locate").output.partition("suspect lines")[2]
    assert "test_it.1.snap: the behaviour changed" in project.run(UPDATE).output
    assert project.run().ret == 0


@needs_subtests
def test_names_stay_apart_and_unittest_reads_the_same_files(project):
    updated(project)
    assert len({name.lower() for name in files(project)}) == 10
    assert len(list(project.path.glob("__qomino_snapshots__/test_it/*"))) == 10
    assert max(map(len, files(project))) < 120
    assert project.run().ret == 0
    module = type(unittest)("in_unittest")
    module.__file__ = str(project.path / "test_it.py")
    vars(module).update(runpy.run_path(module.__file__, run_name="in_unittest"))
    with pytest.MonkeyPatch.context() as patch, entered(Scope()):
        patch.setitem(sys.modules, "in_unittest", module)
        assert module.TestIt("test_method").run().wasSuccessful()
        patch.setenv("SHIFT", "1")
        assert len(module.TestIt("test_method").run().failures) == 3
        with pytest.raises(UsageError, match="no test of pytest or unittest"):
            check(ghz(2), Snapshot())


def test_names_of_files():
    words = [file_word(text) for text in ("a", "A", "a.b", "a b", "a-b", "1", "é", "è", "\udc80", "..")]
    assert len({word.lower() for word in words}) == len(words)
    assert not any("." in word or word.isdecimal() or not word.isascii() for word in words)


def test_no_partial_run_loses_one(project, monkeypatch):
    def finds_none_unused(*arguments):
        result = project.run(UPDATE, *arguments)
        assert "unused" not in result.output
        return result.ret

    updated(project)
    before = files(project)
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p no:unraisableexception --tb=no")  # --lf needs the cache.
    for arguments in ("-k", "ids"), ("test_it.py::TestIt",), ("--collect-only",), ("--setup-only",):
        assert finds_none_unused(*arguments) == 0
    for stop, arguments in ("skip", ()), ("fail", ("-x",)), ("fail", ("--lf",)):
        monkeypatch.setenv("STOP", stop)
        assert finds_none_unused(*arguments) == (stop == "fail")
    monkeypatch.setenv("SHIFT", "1")
    assert "2 snapshots not replaced, since the test failed" in project.run(UPDATE, "-x").output
    monkeypatch.setenv("STOP", "interrupt")
    assert project.pytester.runpytest_inprocess(UPDATE, no_reraise_ctrlc=True).ret == 2
    for broken in "pytest.importorskip('absent')", "def (":
        project.write(START + broken)
        assert finds_none_unused() in (pytest.ExitCode.NO_TESTS_COLLECTED, pytest.ExitCode.INTERRUPTED)
    assert files(project) == before


@needs_subtests
def test_unused_ones_are_listed_and_removed_when_that_is_sure(project):
    project.write(START + "def test_elsewhere(): snap(1)", "deep/test_gone.py")
    updated(project)
    (project.path / "deep/test_gone.py").unlink()
    (project.path / "__qomino_snapshots__/test_it/damaged.snap").write_text("?")
    before = files(project)
    project.write(START + SUITE.partition("class")[0].replace("snap(3)", "").replace(', "A"', ""))
    listed = project.run()
    assert (listed.ret, files(project)) == (0, before)
    assert "5 snapshots unused. " in listed.output
    assert "2 snapshots unused in this run" in listed.output
    project.run(UPDATE, "-k", "several")
    assert files(project) == before
    assert "4 snapshots unused, and removed" in project.run(UPDATE, "test_it.py").output
    assert "1 snapshot unused, and removed" in project.run(UPDATE).output
    assert len(files(project)) == len(before) - 5
    assert not list((project.path / "deep").glob("__qomino*"))


def test_xdist(project):
    updated(project)
    alone = files(project)
    for path in project.path.rglob("test_ids*.snap"):
        path.unlink()
    project.write(START + SUITE.replace("    snap(3)\n\n@", "\n@"))
    result = project.run(UPDATE, "-p", "xdist", "-n", "2")
    assert result.ret == 0, result.output
    assert "4 snapshots stored" in result.output
    del alone["test_several.2.snap"]
    assert files(project) == alone


@needs_subtests
def test_a_skipped_subtest_shifts_no_other(project, monkeypatch):
    source = """
def test_it(subtests):
    for angle in 1, 2, 3:
        with subtests.test():
            if angle == 1 and os.environ.get("STOP"):
                pytest.skip()
            snap(angle)
"""
    updated(project, source)
    before = files(project)
    monkeypatch.setenv("STOP", "skip")
    assert project.run().ret == project.run(UPDATE).ret == 0
    assert files(project) == before


def test_devices_and_reseeding_share_a_tests_snapshots(project):
    source = """
@pytest.mark.parametrize("angle", [1, "a-b"])
def test_repeated(qomino_assert, qomino_sampler, angle):
    qomino_sampler.run([bell().measure_all(inplace=False)], shots=8).result()
    snap(1)
    snap(2)

def test_at_once():
    snap(1)
    snap(2)
"""
    devices = "--qomino-backend=ideal,fake_manila"
    updated(project, source, devices)
    assert len(before := files(project)) == 6
    for arguments in (), (devices,), ("--qomino-reseed=2",), (UPDATE, "--qomino-reseed=2"):
        result = project.run(*arguments)
        assert result.ret == 0
        assert "qomino snapshots" not in result.output
        assert "UNSTEADY" not in result.output
    assert files(project) == before


def test_where_a_snapshot_has_no_test_or_no_one_circuit(project):
    source = """
from hypothesis import given, settings, strategies

@pytest.fixture(scope="module")
def shared():
    snap(1)

def test_shared(shared):
    pass

@settings(max_examples=3, database=None)
@given(strategies.integers(0, 5))
def test_unnamed(turns):
    snap(turns)

@settings(max_examples=3, database=None)
@given(strategies.integers(0, 5))
def test_named(turns):
    snap(1 + 6.283185307179586 * turns, name="any")

def test_one_name_twice():
    snap(1, name="one")
    snap(2, name="one")
"""
    project.write(START + source)
    result = project.run(UPDATE)
    result.assert_outcomes(passed=1, failed=2, errors=1)
    for message in "in a shared fixture", "give Snapshot(name=...)", "the circuit and the snapshot differ":
        assert message in result.output
    assert sorted(files(project)) == ["test_named.any.snap", "test_one_name_twice.one.snap"]


def test_an_update_mends_every_check_of_one_name(project):
    source = """
def test_it():
    circuit = QuantumCircuit(2)
    circuit.GATE(0, 1)
    for initial in "00", "01":
        qomino_assert(circuit, Snapshot(name="gate"), initial=initial)
"""
    updated(project, source.replace("GATE", "cx"))
    assert "gate.snap: the behaviour changed" in updated(project, source.replace("GATE", "cz")).output
    assert b"cz 0 1" in files(project)["test_it.gate.snap"]


def test_a_known_bug_does_not_replace_the_right_circuit(project):
    updated(project, "def test_it(): snap(1)")
    before = files(project)
    assert "1 snapshot not replaced" in updated(project, "@pytest.mark.xfail\ndef test_it(): snap(2)").output
    assert files(project) == before


def test_a_file_that_cannot_be_written_fails_its_test(project):
    source = """
def test_it():
    snap(1)
    open("__qomino_snapshots__", "w").close()
"""
    project.write(START + source)
    result = project.run(UPDATE)
    assert result.ret == 1
    assert "The snapshot was not stored. Cannot write" in result.output


def test_selection_sees_the_file(project):
    updated(project, "def test_a(): snap(1)\ndef test_b(): snap(2)")
    project.run("--qomino-record")
    assert not project.run("--qomino-select=affected").checks
    first, second = sorted(project.path.rglob("*.snap"))
    second.write_bytes(first.read_bytes())
    assert list(project.run("--qomino-select=affected").checks) == ["test_b"]
    first.unlink()
    assert "test_a" in project.run("--qomino-select=affected").checks
