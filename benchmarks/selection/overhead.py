"""The CPU time of a first recording, as a ratio to a plain run, beside pytest-testmon's in the same run.

It also checks that each test has the same result with and without recording.
"""

import argparse
import platform
import statistics
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from tqdm import trange

from benchmarks.selection._pytest_runs import copy_project, cpu_seconds_of, forget

_RUNS = {"plain": [], "qomino": ["--qomino-record"], "testmon": ["--testmon"]}


def _results(report: Path) -> dict[str, list[str]]:
    cases = ElementTree.parse(report).iter("testcase")
    return {f"{case.get('classname')}.{case.get('name')}": [child.tag for child in case] for case in cases}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path, help="a folder with tests")
    parser.add_argument("arguments", nargs="*", help="for pytest, after --")
    parser.add_argument("--num-rounds", type=int, default=5)
    parser.add_argument("--earlier", type=Path, help="a checkout of an earlier release, to record with too")
    options = parser.parse_args()
    runs = {name: (flags, None) for name, flags in _RUNS.items()}
    if options.earlier:  # Its checks may cost more or less, so it has a plain run of its own.
        runs |= {f"earlier {name}": (_RUNS[name], options.earlier.resolve()) for name in ("plain", "qomino")}
    seconds: dict[str, list[float]] = {name: [] for name in runs}
    results: dict[str, dict[str, list[str]]] = {}
    with tempfile.TemporaryDirectory() as folder:
        project, report = copy_project(options.project.resolve(), Path(folder)), Path(folder, "junit.xml")
        arguments = [*options.arguments, f"--junitxml={report}"]
        for flags, first_on_path in runs.values():  # Compiles the bytecode that all runs then use.
            cpu_seconds_of(project, [*arguments, *flags, "--collect-only"], first_on_path)
        for _ in trange(options.num_rounds):
            for name, (flags, first_on_path) in runs.items():
                forget(project)
                seconds[name].append(cpu_seconds_of(project, [*arguments, *flags], first_on_path)[0])
                results[name] = _results(report)
    plain, recorded = results["plain"], results["qomino"]
    different = sorted(test for test in plain | recorded if plain.get(test) != recorded.get(test))
    print(f"{len(plain)} tests, of which {len(different)} differ when recorded", *different)
    plain_seconds = statistics.median(seconds["plain"])
    print(f"{project.name}, Python {platform.python_version()}: plain {plain_seconds:.2f} s")
    for name in (name for name in runs if not name.endswith("plain")):
        plain_runs = seconds["earlier plain" if name.startswith("earlier") else "plain"]
        ratios = [run / plain for run, plain in zip(seconds[name], plain_runs, strict=True)]
        print(f"{name}: {statistics.median(ratios):.2f} times ({min(ratios):.2f} to {max(ratios):.2f})")


if __name__ == "__main__":
    main()
