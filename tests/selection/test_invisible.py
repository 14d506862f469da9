"""Recording changes no test's result."""

import functools
import itertools
import pathlib
import sys

import pandas
import pytest
import stim
from qiskit.circuit.library import efficient_su2
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit_aer import AerSimulator

from pytest_qomino._plugin.selection import recorder, writer
from pytest_qomino._selection import history
from pytest_qomino._selection.recording import fingerprints, state

MOCKED = """time.monotonic time.perf_counter time.time sqlite3.connect json.dumps json.loads hashlib.blake2b
    hashlib.sha1 hashlib.file_digest ast.parse ast.walk gc.get_referents os.stat os.lstat os.readlink
    os.listdir os.scandir os.makedirs os.path.abspath os.path.relpath os.path.exists os.path.isdir
    os.path.isfile io.FileIO os.path.normpath sys.settrace sys.gettrace threading.get_ident builtins.open
    fnmatch.fnmatchcase multiprocessing.active_children importlib.util.resolve_name"""
TESTS = """
import contextlib, pkgutil, re, sys, pytest
from pathlib import Path
from unittest import mock
CALLS = []
def spy(name):
    real = pkgutil.resolve_name(name)
    def call(*arguments, **keywords):
        frame = sys._getframe(1)
        while frame and frame.f_globals["__name__"].partition(".")[0] in sys.stdlib_module_names:
            frame = frame.f_back
        if frame and re.match("pytest_qomino.*selection", frame.f_globals["__name__"]):
            if frame.f_code.co_filename != "<frozen importlib._bootstrap>":  # It only hands an import on.
                CALLS.append((name, frame.f_code.co_name))
        return real(*arguments, **keywords)
    return mock.patch(name, call)
@pytest.fixture(scope="module", autouse=True)
def spies():
    with contextlib.ExitStack() as stack:
        for name in {names}:
            stack.enter_context(spy(name))
        yield
def test_reads(tmp_path):
    import lib
    (tmp_path / "a").write_text(Path("n.txt").read_text())
    assert lib.get() == "1"
def test_last():
    assert not CALLS
"""


def test_recording_calls_nothing_that_a_test_has_mocked(project, monkeypatch):
    monkeypatch.setattr(writer, "_SECONDS_BETWEEN_WRITES", 0)
    lib = "import pathlib\nKNOWN = []\ndef get():\n    KNOWN.append(pathlib.Path('n.txt').read_text())\n"
    project.write({"lib.py": lib + "    return KNOWN[0]", "n.txt": "1"})
    project.write({"test_a.py": TESTS.format(names=MOCKED.split())})
    project.record()
    project.write({"n.txt": "2"})
    assert project.affected().failed == {"test_reads"}


def test_a_jump_of_pytests_clock_is_no_duration(project):
    project.with_set_costs()
    project.write({"test_a.py": "import pytest\n@pytest.mark.takes(1e9)\ndef test_a(): pass"})
    project.record()
    assert history.read(project.history).tests["test_a.py::test_a"].seconds < 3600


@pytest.mark.parametrize(
    ("owner", "name"),
    [(state.SharedState, "exchange"), (recorder.Recorder, "_record"), (writer.Writer, "_record")],
)
def test_an_error_in_the_recorder_leaves_the_results_and_forgets_the_tests(
    arithmetic, monkeypatch, owner, name
):
    arithmetic.record()
    with monkeypatch.context() as patch:
        patch.setattr(owner, name, lambda *_, **__: 1 / 0)
        assert "Recording failed (ZeroDivisionError" in arithmetic.record().output
    assert len(arithmetic.affected().ran) == 3


def test_an_object_dies_as_soon_as_a_test_lets_go_of_it(project):
    tests = """
        import gc, sys, weakref, lib
        def test_fills(): lib.POOL.append(lib.Session())
        def test_object():
            reference = weakref.ref(lib.POOL.pop())
            assert reference() is None
        def test_loads(): import late
        def test_module():
            reference = weakref.ref(sys.modules.pop("late").Late)
            gc.collect()
            assert reference() is None
    """
    project.write(
        {"lib.py": "POOL = []\nclass Session: pass", "late.py": "class Late: pass", "test_a.py": tests}
    )
    project.record()


def test_data_that_no_test_names_is_looked_at_once(project, monkeypatch):
    sizes, digest = [], fingerprints._Walker.digest

    def counted(walker, value):
        sizes.append(len(value) if type(value) is list else 0)
        return digest(walker, value)

    monkeypatch.setattr(fingerprints._Walker, "digest", counted)
    tests = "import lib\n" + "".join(f"def test_{n}(): lib.SMALL.append(1)\n" for n in range(5))
    project.write({"lib.py": "BIG = [0] * 1000\nSMALL = []", "test_a.py": tests})
    project.record()
    assert sizes.count(1000) == 1


def test_a_fingerprint_runs_none_of_an_objects_own_code():
    class Loud(dict):
        def fail(self, *_):
            raise KeyboardInterrupt

        __reduce__ = __reduce_ex__ = __getstate__ = __getattribute__ = __iter__ = __eq__ = items = fail

    value = Loud(a=[1.5])
    before = fingerprints.fingerprint([value]).digests
    assert before is not None
    assert fingerprints.fingerprint([value]).digests == before
    value["a"][0] += 1
    assert fingerprints.fingerprint([value]).digests != before


def test_a_counter_has_a_fingerprint_that_follows_it():
    counter = itertools.count()
    before = fingerprints.fingerprint(counter).digests
    assert fingerprints.fingerprint(counter).digests == before
    next(counter)
    assert fingerprints.fingerprint(counter).digests not in (before, None)


def test_the_usual_shared_objects_have_a_fingerprint_that_holds_still():
    simulator, circuit = AerSimulator(), efficient_su2(3)
    values = [simulator, circuit, GenericBackendV2(3), stim.Circuit("H 0"), functools.partial(max, 1)]
    values += [pandas.DataFrame({"a": [1.0]}), pathlib.Path("a"), {1: 2}.keys(), ValueError("a")]
    before = [fingerprints.fingerprint(value).digests for value in values]
    assert None not in before
    assert [fingerprints.fingerprint(value).digests for value in values] == before


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="only the tracer of Python 3.11 slows each line")
def test_the_time_that_tracing_takes_does_not_count_against_hypothesis(project):
    tests = """
        import sys, time, pytest
        from hypothesis import Phase, given, settings, strategies
        LOST = [0]
        @pytest.fixture(autouse=True)
        def clock(monkeypatch):
            monkeypatch.setattr(time, "perf_counter", lambda: LOST[0])
        def example(test):
            chosen = settings(deadline=500, database=None, phases=[Phase.generate], max_examples=1)
            return chosen(given(strategies.none())(test))
        @example
        def test_quick(nothing): LOST[0] += sys.gettrace() is not None
        @example
        def test_slow(nothing): LOST[0] += 1
    """
    project.write({"test_a.py": tests})
    run = project.run("--qomino-record", fresh_process=True)
    assert (run.ran, run.failed) == ({"test_quick", "test_slow"}, {"test_slow"}), run.output
    assert "not recorded" in project.run("--qomino-explain", "-kquick", fresh_process=True).output
