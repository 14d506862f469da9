"""Paste every suggested check into the suite. The suite must pass, and catch each of those mutants."""

import argparse
import ast
import shlex
import textwrap
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.mutation._projects import MUTATE, copied, mutants_of, mutated
from benchmarks.selection._pytest_runs import cpu_seconds_of, run_forked, write_source


def _paste(file: Path, checks: set[tuple[str, str]]) -> None:
    """`checks` are pairs of a test's id within the file and a check. One of a call gets a test of its own."""
    source = file.read_text(encoding="utf-8")
    lines, tree, places = source.splitlines(), ast.parse(source), []
    for number, (test, check) in enumerate(sorted(checks)):
        if not check.startswith("# At the end"):
            lines += [f"def test_pasted_{number}():", textwrap.indent(check, "    ")]
            continue
        node = tree
        for name in test.split("::"):
            node = next(each for each in node.body if getattr(each, "name", None) == name)
        places.append((node.end_lineno, textwrap.indent(check, " " * node.body[0].col_offset)))
    for line, text in sorted(places, reverse=True):
        lines.insert(line, text)
    write_source(file, "\n".join(lines) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="a folder in which pytest passes")
    parser.add_argument("--arguments", type=shlex.split, default=[], help="for pytest, in one string")
    options = parser.parse_args()
    project = options.project.resolve()
    survivors = [m for m in mutants_of(mutated(project, options.arguments)) if m["status"] == "survived"]
    checked = {mutant["id"]: mutant for mutant in survivors if mutant["check"]}
    by_file = defaultdict(set)
    for mutant in checked.values():
        file, _, test = mutant["test"].partition("::")
        by_file[file].add((test, mutant["check"]))
    print(f"{len(checked)} of {len(survivors)} survivors have a check.")
    with copied(project) as copy:
        for file, checks in by_file.items():
            _paste(copy / file, checks)
        print("Tests that fail:", run_forked(copy, [*by_file, "--qomino-update-snapshots"])["failed"])
        cpu_seconds_of(copy, [*MUTATE, *by_file])
        status_of = {mutant["id"]: mutant["status"] for mutant in mutants_of(copy)}
    print("Their statuses now:", dict(Counter(map(status_of.get, checked))))
    for name, mutant in checked.items():
        if status_of.get(name) != "killed":
            print(f"{status_of.get(name)}: {mutant['path']}:{mutant['line']} {mutant['change']}")


if __name__ == "__main__":
    main()
