"""What caught mutants add to a `qaoa` selection on the example library.

First, the mutants that the selected tests catch, in a run of their own. Then the share of planted source
faults that a selection catches under a budget. "Coverage alone" is the same history without its mutants.
"""

import argparse
import dataclasses
import functools
import gc
import importlib
import json
import random
import shutil
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest import mock

from benchmarks._runner import Row, run_tasks
from benchmarks.mutation._projects import FOLDER, LIBRARY, MUTATE, copied, mutants_of, mutated
from benchmarks.selection import _mutants
from benchmarks.selection._pytest_runs import cpu_seconds_of, run_forked, write_source
from pytest_qomino._plugin.selection import selector
from pytest_qomino._selection.choosing.choice import choose
from pytest_qomino._selection.options import Budget

BUDGETS = ("5%", "10%")
_NUM_DRAWS = 200


def _selections(project: Path, budgets: tuple[str | None, ...]) -> Row:
    """Return each test's seconds, those that may have changed, and each selection, from one collection."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "row.json")

        def choose_all(snapshot: Any, tests: list[str], **keywords: Any) -> Any:
            row: Row = {}
            bare = dataclasses.replace(snapshot, mutants={}, edited_mutants=[])
            for name, known in {"with mutants": snapshot, "coverage alone": bare}.items():
                for budget in budgets:
                    choice = choose(known, tests, **keywords | {"budget": budget and Budget.parse(budget)})
                    row[f"{name} {budget}"] = sorted(choice.selected)
            row["seconds"] = {test: facts.seconds for test, facts in choice.facts.items()}
            row["changed"] = [test for test, facts in choice.facts.items() if facts.reason]
            output.write_text(json.dumps(row), encoding="utf-8")
            return choice

        with mock.patch.object(selector, "choose", choose_all):
            run_forked(project, ["--qomino-explain", "--qomino-select=qaoa"])
        return json.loads(output.read_bytes())


class _Timer:
    """Reads the thread's clock: under a limit on CPU time, that of the process moves only in ticks."""

    def __init__(self, output: Path) -> None:
        self._output, self._seconds = output, dict[str, float]()

    def pytest_sessionstart(self) -> None:
        gc.disable()  # One full collection takes a fifth of the suite's time, in whichever test it falls.

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._seconds[nodeid] = -time.thread_time()

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._seconds[nodeid] += time.thread_time()

    def pytest_sessionfinish(self) -> None:
        self._output.write_text(json.dumps(self._seconds), encoding="utf-8")


def _cpu_seconds(project: Path) -> dict[str, float]:
    """Time each test apart from the recording, whose lucky readings a selection would favour."""
    runs = []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(3):
            run_forked(project, [], plugins=[_Timer(output := Path(folder, "seconds.json"))])
            runs.append(json.loads(output.read_bytes()))
    return {test: min(run[test] for run in runs) for test in runs[0]}


def _caught_by(tests: list[str]) -> Row:
    with copied(LIBRARY) as copy:
        cpu_seconds_of(copy, [*MUTATE, *tests])
        return {"caught": [mutant["id"] for mutant in mutants_of(copy) if mutant["killed_by"]]}


def _with_fault(project: Path, **fault: Any) -> Row:
    file = project / fault["path"]
    original = file.read_text(encoding="utf-8")
    write_source(file, _mutants.apply(original, fault))
    try:
        full = run_forked(project, [], max_cpu_seconds=20)
        failed = set(full["failed"])
        # A hang, or an error on import, has no list of the tests that would notice.
        if full["exit_code"] != 1:
            return {"exit_code": full["exit_code"]}
        chosen = _selections(project, BUDGETS)
    finally:
        write_source(file, original)
    row: Row = {"exit_code": 1}
    for budget in BUDGETS:
        room = sum(chosen["seconds"].values()) * float(budget[:-1]) / 100
        for name in ("with mutants", "coverage alone"):
            row[f"{name} {budget}"] = float(not failed.isdisjoint(chosen[f"{name} {budget}"]))
        for name, tests in {
            "at random": chosen["seconds"],
            "at random among changed": chosen["changed"],
        }.items():
            draws = (_draw(list(tests), chosen["seconds"], room, seed) for seed in range(_NUM_DRAWS))
            row[f"{name} {budget}"] = statistics.fmean(not failed.isdisjoint(draw) for draw in draws)
    return row


def _draw(tests: list[str], seconds: dict[str, float], room: float, seed: int) -> list[str]:
    drawn = []
    for test in random.Random(seed).sample(tests, len(tests)):
        if seconds[test] <= room:
            room -= seconds[test]
            drawn.append(test)
    return drawn


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--num-faults", type=int, default=30)
    options = parser.parse_args()
    with copied(LIBRARY) as project:
        _measure(project, options.num_faults)


def _measure(project: Path, num_faults: int) -> None:
    source = mutated(LIBRARY, [])
    caught = {mutant["id"] for mutant in mutants_of(source) if mutant["killed_by"]}
    for name in ("qiskit.quantum_info", "scipy.linalg", "scipy.stats", "qtcs", "pytest_qomino._check"):
        importlib.import_module(name)
    shutil.copytree(source / ".qomino", project / ".qomino")
    run_forked(project, ["--qomino-record"])  # So that nothing counts as changed in these forks.
    chosen, seconds = _selections(project, (None,)), _cpu_seconds(project)
    for name in ("with mutants", "coverage alone"):
        tests = chosen[f"{name} None"]
        share = sum(seconds[test] for test in tests) / sum(seconds.values())
        [row] = run_tasks(_caught_by, [{"tests": tests}], FOLDER / "selected.jsonl")
        num_caught = len(caught.intersection(row["caught"]))
        print(
            f"{name}: {len(tests)} tests, {share:.1%} of the time, {num_caught} of {len(caught)}", flush=True
        )
    faults = _mutants.generate(LIBRARY, "src", num_faults, 0)
    rows = run_tasks(functools.partial(_with_fault, project), faults, FOLDER / "faults.jsonl")
    failing = [row for row in rows if row["exit_code"] == 1]
    num_unseen = sum(row["exit_code"] == 0 for row in rows)
    print(
        f"{len(rows)} faults: {len(failing)} fail tests, {num_unseen} pass, the rest hang or break an import"
    )
    for name in ("with mutants", "coverage alone", "at random among changed", "at random"):
        shares = [statistics.fmean(row[f"{name} {budget}"] for row in failing) for budget in BUDGETS]
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |")


if __name__ == "__main__":
    main()
