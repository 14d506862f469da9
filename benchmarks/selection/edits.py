"""Make structural edits to generated projects, and check that ``affected`` fails wherever the full run does.

An edit that breaks nothing stays, with the history that its run left, so later edits meet records of mixed
ages. If a failure is missed, the project is kept beside the results, and the exit code is 1.
"""

import argparse
import contextlib
import copy
import functools
import gc
import io
import os
import platform
import random
import re
import shutil
import sys
import tempfile
import warnings
from pathlib import Path

import pytest

from benchmarks._runner import RESULTS, Row, run_tasks
from benchmarks.selection import _projects
from benchmarks.selection._edits import Editor, State
from benchmarks.selection._pytest_runs import QUIET, run_forked

_EDITS_PER_PROJECT = 20
_WARM_UP = "import doctest, pandas, stim\ndef test(): assert pandas.DataFrame({'a': [0]})['a'][0]"
_UNUSED = ("unraisableexception", "threadexception", "faulthandler", "pastebin", "legacypath", "junitxml")
_UNUSED += ("stepwise", "setuponly", "setupplan", "subtests", "recwarn", "unittest", "terminalprogress")
_ARGUMENTS = ["--assert=plain", "-ppytest_qomino._plugin", *(f"-pno:{name}" for name in _UNUSED)]


class _Folder:
    """A project on disk."""

    def __init__(self, base: Path) -> None:
        self._base, self._root, self._state = base, base / "project", State({})
        self.history = self._root / ".qomino" / "history.sqlite"

    def write(self, state: State) -> None:
        for path in self._state.files.keys() - state.files.keys():
            (file := self._root / path).unlink()
            while not any((file := file.parent).iterdir()):
                file.rmdir()
        self._root.mkdir(exist_ok=True)
        for path, text in state.files.items():
            if self._state.files.get(path) != text or path in self._state.executable ^ state.executable:
                (file := self._root / path).parent.mkdir(parents=True, exist_ok=True)
                file.write_text(text, encoding="utf-8")
                file.chmod(0o755 if path in state.executable else 0o644)
        self._state = copy.deepcopy(state)

    def run(self, *arguments: str) -> Row:
        return run_forked(
            self._root, [*_ARGUMENTS, *arguments], environment=self._state.environment, max_cpu_seconds=20
        )


def _passing_project(rng: random.Random, folder: _Folder, notes: Path) -> State:
    """Run the tests once to learn their values, and write those into them."""
    files = _projects.generate(rng)
    note = rf"(lambda v: [print(\1, ascii(v), file=open({str(notes)!r}, 'a', buffering=1))])"
    folder.write(State({path: re.sub(r"SAME\((\d+)\)", note, text) for path, text in files.items()}))
    folder.run()
    values = dict(line.split(" ", 1) for line in notes.read_text(encoding="utf-8").splitlines())
    return State({p: re.sub(r"SAME\((\d+)\)", lambda m: f"{values[m[1]]} == ", t) for p, t in files.items()})


def measure(seed: int, *, keep: Path | None = None) -> Row:
    rng, rows = random.Random(seed), []
    with tempfile.TemporaryDirectory() as name:
        folder = _Folder(Path(name))
        folder.write(state := _passing_project(rng, folder, Path(name, "values")))
        if (first := folder.run("--qomino-record"))["exit_code"]:
            raise SystemExit(f"The project of seed {seed} fails before any edit: {first['failed']}")
        while len(rows) < _EDITS_PER_PROJECT:
            kind, done = Editor(edited := copy.deepcopy(state), rng).edit()
            if edited == state:
                continue
            folder.write(edited)
            history = folder.history.read_bytes()
            full, chosen = folder.run(), folder.run("--qomino-select=affected")
            missed = sorted(set(full["failed"]) - set(chosen["failed"]))
            if full["exit_code"] not in (0, 5) and chosen["exit_code"] == 0:
                missed = missed or ["the exit code"]
            share = len(chosen["selected"]) / max(1, len(full["selected"]))
            rows.append({"kind": kind, "edit": done, "breaks": bool(full["exit_code"]), "missed": missed})
            rows[-1] |= {"share": share, "fails_alone": bool(chosen["exit_code"] and not full["exit_code"])}
            if full["exit_code"] or chosen["exit_code"]:
                folder.history.write_bytes(history)
                if missed and keep:
                    shutil.copytree(name, keep / f"{seed}-{len(rows)}", dirs_exist_ok=True)
            else:
                state = edited
    return {"edits": rows}


def _warm_up() -> None:
    """Run pytest once in this process, so that no fork has to import or compile any of it."""
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"], path = "1", list(sys.path)
    with tempfile.TemporaryDirectory() as name, contextlib.redirect_stdout(io.StringIO()):
        Path(name, "test_warm.py").write_text(_WARM_UP, encoding="utf-8")
        for _ in range(2):
            pytest.main([*QUIET, *_ARGUMENTS, "--qomino-select=affected", f"--rootdir={name}", name])
    sys.path[:] = path
    del sys.modules["test_warm"]
    gc.disable()
    gc.freeze()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--num-projects", type=int, default=100, help=f"each gets {_EDITS_PER_PROJECT} edits")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--results", type=Path, default=RESULTS / "selection")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", ".*invalid escape sequence")
    _warm_up()
    seeds = range(options.first_seed, options.first_seed + options.num_projects)
    store = options.results / f"edits-{platform.python_version()}.jsonl"
    projects = run_tasks(
        functools.partial(measure, keep=options.results), [{"seed": s} for s in seeds], store
    )
    rows = [row | {"seed": project["seed"]} for project in projects for row in project["edits"]]
    print("| edit to | edits | full run fails | missed | selection alone fails | tests run if none fails |")
    print("|---|---|---|---|---|---|")
    for kind in (*sorted({row["kind"] for row in rows}), "all"):
        some = [row for row in rows if kind in (row["kind"], "all")]
        counts = [sum(bool(row[key]) for row in some) for key in ("breaks", "missed", "fails_alone")]
        shares = [row["share"] for row in some if not row["breaks"]] or [0]
        print(f"| {kind} | {len(some)} | {' | '.join(map(str, counts))} | {sum(shares) / len(shares):.0%} |")
    for row in (row for row in rows if row["missed"]):
        print(f"seed {row['seed']}: {row['edit']} missed {' '.join(row['missed'][:3])}")
    return int(any(row["missed"] for row in rows))


if __name__ == "__main__":
    raise SystemExit(main())
