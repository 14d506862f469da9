"""The CPU time of a mutant on any suite, beside that of other versions of the plugin."""

import argparse
import shlex
from pathlib import Path

from benchmarks.mutation._projects import MUTATE, copied, mutants_of
from benchmarks.selection._pytest_runs import cpu_seconds_of


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="a folder in which pytest passes")
    parser.add_argument("--arguments", type=shlex.split, default=[], help="for pytest, in one string")
    parser.add_argument("--against", type=Path, nargs="*", default=[], help="folders from `git archive`")
    options = parser.parse_args()
    for version in (Path(__file__).parents[2], *(folder.resolve() for folder in options.against)):
        with copied(options.project.resolve()) as copy:
            plain, _ = cpu_seconds_of(copy, options.arguments, version)
            whole, _ = cpu_seconds_of(copy, [*MUTATE, *options.arguments], version)
            num_mutants = len(mutants_of(copy))
        print(
            f"{version.name}: suite {plain:.1f} s; {num_mutants} mutants in {whole:.1f} s, "
            f"{1000 * whole / num_mutants:.0f} ms each",
            flush=True,
        )


if __name__ == "__main__":
    main()
