"""`python -m benchmarks.arithmetic PART`."""

import argparse
from pathlib import Path

from benchmarks.arithmetic import agreement, data, library, slips, speed

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "part",
    choices=["proofs", "tests", "hard", "library", "data", "circuits", "functions", "slips", "held-out"],
)
parser.add_argument("--data", type=Path, help="the folder that holds field-multipliers/ and optimised-pairs/")
parser.add_argument("--count", type=int, help="how many cases or slips")
parser.add_argument("--only", default="", help="part of the names of the library's cases")
arguments = parser.parse_args()
if arguments.part == "data" and arguments.data is None:
    parser.error("data needs --data")
{
    "proofs": speed.proofs,
    "tests": speed.throughput,
    "hard": speed.hard_cases,
    "library": lambda: library.run(arguments.only),
    "data": lambda: data.run(arguments.data),
    "circuits": lambda: agreement.circuits(range(1000, 1000 + (arguments.count or 10_000))),
    "functions": lambda: agreement.functions(range(1000, 1000 + (arguments.count or 10_000))),
    "slips": lambda: slips.run(slips.JOBS, arguments.count or 200),
    "held-out": lambda: slips.run(slips.HELD_OUT, arguments.count or 100),
}[arguments.part]()
