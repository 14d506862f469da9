"""The CPU time of a mutant on the example library, beside that of mutmut."""

import json
import resource
import subprocess
import sys
from pathlib import Path

from benchmarks.mutation._projects import LIBRARY, MUTATE, copied, keep, mutants_of

_MUTMUT = (
    '\n[tool.mutmut]\nsource_paths = ["src/circuitbox"]\npytest_add_cli_args_test_selection = ["tests"]\n'
)


def _seconds(project: Path, *command: str) -> float:
    """Return the CPU time of a module's command and of every process below it."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, "-m", *command], cwd=project, stdout=subprocess.DEVNULL, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> None:
    pytest = ("pytest", "-pno:randomly")
    with copied(LIBRARY) as copy:
        suite = min(_seconds(copy, *pytest) for _ in range(2))
        ours = _seconds(copy, *pytest, *MUTATE)
        again = min(_seconds(copy, *pytest, *MUTATE) for _ in range(2))
        num_ours = len(mutants_of(copy))
        keep(copy)
    print(f"suite {suite:.1f} s; rerun without an edit {again:.1f} s, {again / suite:.2f} times that")
    print(f"qomino: {num_ours} mutants, {ours:.1f} s, {1000 * ours / num_ours:.0f} ms each", flush=True)
    with copied(LIBRARY) as copy:
        with (copy / "pyproject.toml").open("a", encoding="utf-8") as file:
            file.write(_MUTMUT)
        theirs = _seconds(copy, "mutmut", "run", "--max-children=1")
        results = [json.loads(file.read_bytes()) for file in copy.glob("mutants/**/*.meta")]
    num_theirs = sum(len(result["exit_code_by_key"]) for result in results)
    print(f"mutmut: {num_theirs} mutants, {theirs:.1f} s, {1000 * theirs / num_theirs:.0f} ms each")
    print(f"ratio for one mutant: {ours / num_ours / (theirs / num_theirs):.2f}")


if __name__ == "__main__":
    main()
