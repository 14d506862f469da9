"""Edit functions of a real project, and compare what each tool selects with the tests that really run them.

A profiler tells which those are. Each edit adds a statement that does nothing. Qomino's selection is then
really run, since it can add tests as it goes.
"""

import argparse
import ast
import cProfile
import importlib
import json
import platform
import random
import tempfile
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from benchmarks._runner import RESULTS, Row, run_tasks
from benchmarks.selection._pytest_runs import copy_project, forget, run_forked, write_source

_RECORD = {"qomino": "--qomino-record", "testmon": "--testmon"}
_TARGET = 1.25


class _Profiler:
    """Writes which tests run each function. Collection counts as a test without a name."""

    def __init__(self, source: Path, output: Path) -> None:
        self._source, self._output = source, output
        self._tests: dict[str, list[str]] = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item | None) -> Generator[None, Any, Any]:
        with cProfile.Profile(builtins=False, subcalls=False) as profile:
            result = yield
        for code in (entry.code for entry in profile.getstats()):
            if not isinstance(code, str) and code.co_filename.startswith(str(self._source)):
                place = f"{Path(code.co_filename).relative_to(self._source.parent)}:{code.co_firstlineno}"
                self._tests.setdefault(f"{place}:{code.co_name}", []).append(item.nodeid if item else "")
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, Any, Any]:
        return (yield from self.pytest_runtest_protocol(None))

    def pytest_sessionfinish(self) -> None:
        self._output.write_text(json.dumps(self._tests), encoding="utf-8")


class _Project:
    """A copy of the project, with the history of each tool from before any edit."""

    def __init__(self, folder: Path, source: str, arguments: list[str]) -> None:
        self._folder = folder
        output = folder.parent / "calls.json"
        first = run_forked(folder, arguments, plugins=[_Profiler(folder / source, output)])
        if failing := sorted(set(first["failed"])):
            print(f"Left out, as they fail before any edit: {' '.join(failing)}")
        self._arguments = [*arguments, *(f"--deselect={test}" for test in failing)]
        runs = [run_forked(folder, [*self._arguments, flag]) for flag in _RECORD.values()]
        if any(run["exit_code"] == pytest.ExitCode.USAGE_ERROR for run in runs):
            raise SystemExit("pytest refused a flag. Is pytest-testmon installed?")
        if failed := {test for run in runs for test in run["failed"]}:
            raise SystemExit(f"These fail only when they are recorded: {' '.join(sorted(failed))}")
        kept = {"", *runs[0]["selected"]}
        calls = json.loads(output.read_bytes()).items()
        self.tests_of = {function: ran for function, tests in calls if (ran := kept.intersection(tests))}
        self.seconds = {test: min(run["seconds"][test] for run in runs) for test in runs[0]["seconds"]}
        files = [*folder.glob(".qomino/*"), *folder.glob(".testmondata*")]
        self._histories = {file: file.read_bytes() for file in files}

    def measure(self, function: str) -> Row:
        path, line, name = function.split(":")
        original = (file := self._folder / path).read_text(encoding="utf-8")
        write_source(file, _edited(original, int(line), name))
        try:
            selected = {
                "qomino": set(self._run("--qomino-select=affected")["seconds"]),
                "testmon": set(self._run("--testmon", "--collect-only")["selected"]),
            }
        finally:
            write_source(file, original)
        needed = set(self.tests_of[function])
        row: Row = {tool: self._time(tests) for tool, tests in (selected | {"needed": needed}).items()}
        missed = {tool: sorted(needed - tests) for tool, tests in selected.items()}
        return row | {"missed": missed, "total": self._time(set(self.seconds))}

    def _run(self, *flags: str) -> Row:
        forget(self._folder)
        for file, content in self._histories.items():
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(content)
        return run_forked(self._folder, [*self._arguments, *flags])

    def _time(self, tests: set[str]) -> list[float]:
        return [len(tests), sum(self.seconds[test] for test in tests)]


def _definition(text: str, line: int, name: str) -> Any:
    """Return None for code that no ``def`` holds, such as the body of a class."""
    functions = (ast.FunctionDef, ast.AsyncFunctionDef)
    nodes = (node for node in ast.walk(ast.parse(text)) if isinstance(node, functions))
    return next((n for n in nodes if n.name == name and (n.decorator_list or [n])[0].lineno == line), None)


def _is_function(folder: Path, function: str) -> bool:
    path, line, name = function.split(":")
    return _definition((folder / path).read_text(encoding="utf-8"), int(line), name) is not None


def _edited(text: str, line: int, name: str) -> str:
    node = _definition(text, line, name)
    first = node.body[bool(ast.get_docstring(node)) and len(node.body) > 1]
    lines, start = text.split("\n"), (getattr(first, "decorator_list", None) or [first])[0].lineno
    lines.insert(start - 1, " " * first.col_offset + "_edited = True")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("source", help="the package in it whose functions are edited")
    parser.add_argument("arguments", nargs="*", help="for pytest, after --")
    parser.add_argument("--num-edits", type=int, default=40, help="besides one to each _define")
    parser.add_argument("--preload", nargs="*", default=[], help="slow libraries to import once for all runs")
    parser.add_argument("--results", type=Path, default=RESULTS / "selection")
    options = parser.parse_args()
    for name in options.preload:
        importlib.import_module(name)
    with tempfile.TemporaryDirectory() as name:
        folder = copy_project(options.project.resolve(), Path(name))
        project = _Project(folder, options.source, options.arguments)
        # What runs on import breaks the collection of every test, whoever calls it later.
        pool = sorted(f for f, tests in project.tests_of.items() if "<" not in f and "" not in tests)
        pool = [function for function in pool if not function.rpartition(":")[2][0].isupper()]  # Classes.
        defines = [function for function in pool if function.endswith(":_define")]
        others = random.Random(0).sample(sorted({*pool} - {*defines}), options.num_edits)
        tasks = [{"function": function} for function in defines + others if _is_function(folder, function)]
        store = options.results / f"precision-{folder.name}-{platform.python_version()}.jsonl"
        _print_table(run_tasks(project.measure, tasks, store))


def _cost(tests: list[float]) -> float:
    """The CPU clock may tick too slowly to time a short test, which takes pytest a millisecond."""
    num_tests, seconds = tests
    return max(seconds, num_tests / 1000)


def _print_table(rows: list[Row]) -> None:
    print(f"{rows[0]['total'][0]} tests, {rows[0]['total'][1]:.1f} s")
    print(f"| edits | tool | share of time | ratio | worst | edits above {_TARGET} | tests missed |")
    print("|---|---|---|---|---|---|---|")
    defines = [row for row in rows if row["function"].endswith(":_define")]
    for label, some in (("all", rows), ("`_define`", defines)):
        for tool in _RECORD if some else ():
            selected, needed, total = (
                sum(_cost(row[key]) for row in some) for key in (tool, "needed", "total")
            )
            ratios = [_cost(row[tool]) / _cost(row["needed"]) for row in some]
            cells = [f"{label} {len(some)}", tool, f"{selected / total:.1%}", f"{selected / needed:.2f}"]
            cells += [f"{max(ratios):.2f}", str(sum(ratio > _TARGET for ratio in ratios))]
            print(f"| {' | '.join(cells)} | {sum(len(row['missed'][tool]) for row in some)} |")
    for row in (row for row in rows if _cost(row["qomino"]) > _TARGET * _cost(row["needed"])):
        print(f"{row['function']}: {row['qomino'][0]} tests selected, {row['needed'][0]} run it")


if __name__ == "__main__":
    main()
