"""Write a sample of mutants into the source, run the suite on each, and compare with the plugin's status."""

import argparse
import importlib
import random
import shlex
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from benchmarks._runner import Row, run_tasks
from benchmarks.mutation._edits import edited
from benchmarks.mutation._projects import FOLDER, copied, mutants_of, mutated
from benchmarks.selection._pytest_runs import run_forked, write_source


class _FileFirst:
    """Every test still runs unless one fails, but a failure comes sooner."""

    def __init__(self, tests: list[str]) -> None:
        self._files = tuple(test.partition("::")[0] for test in tests)

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items.sort(key=lambda item: not item.nodeid.startswith(self._files))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="a folder in which pytest passes")
    parser.add_argument("--arguments", type=shlex.split, default=[], help="for pytest, in one string")
    parser.add_argument("--sample", type=int, default=100)
    parser.add_argument("--preload", nargs="*", default=[], help="slow libraries to import once for all runs")
    options = parser.parse_args()
    project = options.project.resolve()
    mutants = mutants_of(mutated(project, options.arguments))
    print(dict(Counter(mutant["status"] for mutant in mutants)))
    for name in options.preload:
        importlib.import_module(name)
    counted = [mutant for mutant in mutants if mutant["status"] in ("killed", "survived")]
    random.Random(0).shuffle(counted)
    with copied(project) as copy:
        if run_forked(copy, options.arguments)["exit_code"]:
            raise SystemExit("The suite fails before any edit.")
        texts, num_passed_over = {}, 0
        for mutant in counted:
            try:
                if len(texts) < options.sample:
                    texts[mutant["id"]] = edited((copy / mutant["path"]).read_text(encoding="utf-8"), mutant)
            except NotImplementedError:
                num_passed_over += 1
        by_id = {mutant["id"]: mutant for mutant in mutants}

        def measure(mutant: str) -> Row:
            file, first = copy / by_id[mutant]["path"], _FileFirst(by_id[mutant]["killed_by"])
            original = file.read_text(encoding="utf-8")
            write_source(file, texts[mutant])
            row = run_forked(copy, [*options.arguments, "-x"], plugins=[first, errors := _Errors()])
            write_source(file, original)
            return {"exit_code": row["exit_code"], "failed": row["failed"], "error": errors.read()}

        tasks = [{"mutant": mutant} for mutant in texts]
        rows = run_tasks(measure, tasks, FOLDER / f"{project.name}-edits.jsonl")
    print(f"{num_passed_over} could not be written as an edit, and others were drawn instead.")
    print("status, and the edited suite's exit code and error:")
    for key, count in Counter(
        (by_id[r["mutant"]]["status"], r["exit_code"], r["error"]) for r in rows
    ).items():
        print(f"  {count} {key}")
    for row in rows:
        mutant = by_id[row["mutant"]]
        if (mutant["status"] == "killed") != bool(row["exit_code"]):
            print(f"disagrees: {mutant['status']} {mutant['path']}:{mutant['line']} {mutant['change']}", row)


class _Errors:
    """Keeps the type of the failure, which shows an edit that only broke the code."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115

    def pytest_exception_interact(self, call: Any) -> None:
        self._file.write(call.excinfo.typename.encode() + b" ")

    def read(self) -> str:
        with self._file:
            self._file.seek(0)
            return self._file.read().decode().partition(" ")[0]


if __name__ == "__main__":
    main()
