"""What choosing costs on a fresh machine, beside what it saves: `python -m benchmarks.selection.choosing`.

A made-up project has tests that each call a few functions at random, so that reduction leaves work for the
optimiser. Its tests only claim their durations. The cost of a method is the CPU time of `--qomino-explain`
with it, less that with `affected`, which optimises nothing and so does not even load NumPy.
A cold run has an empty Numba cache. Each time is the least of several, since other work only adds to it.
"""

import argparse
import json
import os
import random
import tempfile
from pathlib import Path
from unittest import mock

from tqdm import tqdm

from benchmarks.qaoa.tables import print_table
from benchmarks.selection._pytest_runs import cpu_seconds_of

METHODS = ("greedy", "qaoa", "cim", "exact")
SUITES = ((60, 2), (200, 60))  # Tests, and their seconds in all.
CONFTEST = """
import pytest

@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    report.duration = item.function.__defaults__[0] * (call.when == "call")
    return report
"""


def write_project(folder: Path, num_tests: int, seconds: float) -> None:
    rng = random.Random(0)
    functions = range(num_tests // 2)
    weights = [rng.lognormvariate(0, 0.5) for _ in range(num_tests)]
    tests = [
        f"def test_{test}(seconds={seconds * weight / sum(weights)}):\n"
        + "".join(f"    assert library.f{f}() == {f}\n" for f in rng.sample(functions, 6))
        for test, weight in enumerate(weights)
    ]
    (folder / "pytest.ini").write_text("[pytest]\npythonpath = .\n")
    (folder / "conftest.py").write_text(CONFTEST)
    (folder / "library.py").write_text("".join(f"def f{f}():\n    return {f}\n" for f in functions))
    (folder / "test_library.py").write_text("import library\n" + "".join(tests))


def choose(project: Path, method: str, cache: str) -> tuple[float, dict]:
    """Return the CPU time of one choice, and the report's selection."""
    flags = ["--qomino-explain", f"--qomino-select={method}", "--qomino-report=../report.json"]
    with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        seconds, _ = cpu_seconds_of(project, ["-pqomino", *flags])
    return seconds, json.loads((project.parent / "report.json").read_bytes())["selection"]


def measure(project: Path, method: str, num_repeats: int) -> list[str]:
    base, cold, warm, answers = [], [], [], []
    for _ in range(num_repeats):
        with tempfile.TemporaryDirectory() as cache:
            base.append(cpu_seconds_of(project, ["-pqomino", "--qomino-explain"])[0])
            for times in cold, warm:
                seconds, selection = choose(project, method, cache)
                times.append(seconds)
                answers.append([test["id"] for test in selection["tests"] if test["selected"]])
    saved = selection["total_seconds"] - selection["selected_seconds"]
    first, later = min(cold) - min(base), min(warm) - min(base)
    is_same = all(answer == answers[0] for answer in answers)
    return [
        f"{saved:.2f}",
        f"{first:.2f}",
        f"{later:.2f}",
        f"{first / saved:.0%}",
        "yes" if is_same else "NO",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    num_repeats = parser.parse_args().repeats
    os.environ |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "OPENBLAS_NUM_THREADS": "1"}
    rows = []
    for num_tests, seconds in SUITES:
        with tempfile.TemporaryDirectory() as folder:
            (project := Path(folder, "project")).mkdir()
            write_project(project, num_tests, seconds)
            cpu_seconds_of(project, ["-pqomino", "--qomino-record"])
            for method in tqdm(METHODS, desc=f"{num_tests} tests", leave=False):
                rows.append(
                    [f"{num_tests} tests, {seconds} s", method, *measure(project, method, num_repeats)]
                )
    header = ["suite", "method", "saves, s", "cold, s", "warm, s", "cold / saved", "same tests"]
    print_table("The CPU time of choosing", header, rows)


if __name__ == "__main__":
    main()
