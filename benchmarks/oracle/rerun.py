"""Judging a changed circuit again, against a whole failing check: `python -m benchmarks.oracle.rerun`."""

import argparse

import pandas as pd

from benchmarks._runner import Row, cpu_seconds
from benchmarks.oracle import cases
from benchmarks.oracle.programs import PROGRAMS
from pytest_qomino import check
from pytest_qomino._check import Check
from pytest_qomino._core.settings import Settings


def measure(data: str, name: str) -> Row:
    """Time one wrong case, and the same check with the circuit's middle gate dropped."""
    case = cases.build(data, name)
    whole, _ = cpu_seconds(lambda: check(case.circuit, case.expected, initial=case.initial))
    read = Check.read(case.circuit, case.expected, case.initial, None, None, Settings.from_values({}))
    middle = (len(read.program.block.instructions) // 2,)
    again, _ = cpu_seconds(lambda: read.assertion.on(read.program.edited({middle: []})).exact())
    return {"program": name.partition("/")[0], "whole_ms": 1000 * whole, "again_ms": 1000 * again}


def main() -> None:
    """Print the medians."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help=cases.DATA_HELP)
    data = parser.parse_args().data
    names = [name for program in PROGRAMS for name in cases.sample_names(data, program, 20, "rerun")]
    rows = pd.DataFrame([measure(data, name) for name in names if not cases.is_correct(data, name)])
    rows["ratio"] = rows["again_ms"] / rows["whole_ms"]
    print(pd.concat([rows, rows.assign(program="all")]).groupby("program").median().round(2))


if __name__ == "__main__":
    main()
