"""Each tracer, by name, whichever the interpreter would choose."""

import contextlib
import sys
import threading

import coverage
import pytest

from pytest_qomino._selection.recording.tracers import MonitoringTracer, ProfilingTracer, SlotTracer

SOURCE = "def sign(x):\n    if x > 0:\n        return 1\n    return -1\ndef unused():\n    return 0\n"
UP, DOWN, WHOLE = {2, 3}, {2, 4}, {-2}
TRACERS = {
    "monitoring": (lambda: MonitoringTracer(4), UP, DOWN),
    "slot": (SlotTracer, UP, DOWN),
    "profiling": (ProfilingTracer, WHOLE, WHOLE),
}


@contextlib.contextmanager
def tracing(name, filename="lib.py"):
    if name == "monitoring" and sys.version_info < (3, 12):
        pytest.skip("sys.monitoring came with Python 3.12")
    if name == "profiling" and sys.version_info >= (3, 12):
        pytest.skip("from Python 3.12, cProfile is built on sys.monitoring")
    tracer, code, module = TRACERS[name][0](), compile(SOURCE, filename, "exec"), {}
    try:
        tracer.watch(code)
        exec(code, module)
        tracer.drain()
        yield tracer, module["sign"]
    finally:
        tracer.stop()


@pytest.mark.parametrize("name", TRACERS)
def test_a_tracer_reports_what_ran_since_it_was_last_asked_in_any_thread(name):
    _, up, down = TRACERS[name]
    with tracing(name) as (tracer, sign):
        for _ in range(2):
            sign(1)
            assert tracer.drain() == {"lib.py": up}
        assert tracer.drain() == {}
        thread = threading.Thread(target=sign, args=[-1])
        thread.start()
        thread.join()
        assert tracer.drain() == {"lib.py": down}


@pytest.mark.parametrize(("name", "displace"), [("slot", sys.settrace), ("profiling", sys.setprofile)])
def test_a_tracer_that_was_displaced_says_so_and_comes_back(name, displace):
    with tracing(name) as (tracer, sign):
        assert not tracer.recover()
        displace(None)
        assert tracer.recover()
        sign(1)
        assert tracer.drain() == {"lib.py": TRACERS[name][1]}


@pytest.mark.parametrize("branch", [False, True])
def test_the_profiling_tracer_borrows_lines_from_coverage_and_gives_them_back(tmp_path, branch):
    file = tmp_path / "lib.py"
    file.write_text(SOURCE)
    theirs = coverage.Coverage(data_file=None, branch=branch, include=[str(file)], config_file=False)
    with tracing("profiling", str(file)) as (tracer, sign):
        with theirs.collect(), tracer.in_test_phase():
            sign(1)
        assert tracer.drain()[str(file)] >= UP | WHOLE
    assert set(theirs.get_data().lines(str(file))) == UP
