"""The CPU time of a mutant on any suite, where it goes, and that of other versions of the plugin."""

import argparse
import json
import shlex
from pathlib import Path

from benchmarks.mutation import _shares
from benchmarks.mutation._projects import MUTATE, copied, keep, mutants_of
from benchmarks.selection._pytest_runs import cpu_seconds_of

ROOT = Path(__file__).parents[2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="a folder in which pytest passes")
    parser.add_argument("--arguments", type=shlex.split, default=[], help="for pytest, in one string")
    parser.add_argument("--against", type=Path, nargs="*", default=[], help="folders from `git archive`")
    options = parser.parse_args()
    for version in (ROOT, *(folder.resolve() for folder in options.against)):
        profile = ["-p", _shares.__name__] if version == ROOT else []
        with copied(options.project.resolve()) as copy:
            plain, _ = cpu_seconds_of(copy, options.arguments, version)
            whole, _ = cpu_seconds_of(copy, [*MUTATE, *profile, *options.arguments], version)
            num_mutants = len(mutants_of(copy))
            print(
                f"{version.name}: suite {plain:.1f} s; {num_mutants} mutants in {whole:.1f} s, "
                f"{1000 * whole / num_mutants:.0f} ms each",
                flush=True,
            )
            if profile:
                keep(copy)
                seconds = json.loads((copy / _shares.FILE).read_bytes())
                seconds["the rest"] = whole - sum(seconds.values())
                print(", ".join(f"{purpose} {part / whole:.0%}" for purpose, part in seconds.items()))


if __name__ == "__main__":
    main()
