"""The command's flags."""

import argparse
from pathlib import Path
from typing import Any

from isingcore.internal.packages import own_version
from qtcs._settings import METHODS

SETTINGS = ("method", "seed", "max_steps", "max_qubits", "num_layers", "shots", "num_clusters")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="qtcs",
        description="Select regression tests from their costs, coverage and past faults.",
        epilog="Try: qtcs select --example",
    )
    parser.add_argument("--version", action="version", version=f"qtcs {own_version()}")
    commands = parser.add_subparsers(dest="command", required=True)

    select = _command(
        commands, "select", "print the cheapest tests that lose nothing, or the best in a budget"
    )
    select.add_argument(
        "--budget", help="the most that the tests may cost: a number, or a share such as 25%%"
    )
    select.add_argument(
        "--fault-weight",
        type=int,
        default=1,
        metavar="N",
        help="under a budget, how many statements one past fault is worth (default: 1)",
    )
    select.add_argument("-o", "--output", type=Path, metavar="FILE", help="write the ids here, one to a line")

    front = _command(commands, "front", "show the trade-off between cost, statements and past faults")
    front.add_argument("--plot", type=Path, metavar="FILE", help="draw the front as .png, .svg or .pdf")
    front.add_argument(
        "--max-points", type=int, default=10_000, metavar="N", help="the most selections (default: 10000)"
    )
    return parser


def _command(commands: Any, name: str, summary: str) -> argparse.ArgumentParser:
    parser = commands.add_parser(
        name, help=summary, description=f"{summary.capitalize()}.", allow_abbrev=False
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "suite",
        nargs="?",
        type=Path,
        help="JSON (gzipped or not), a CSV coverage matrix, coverage.py data with contexts, or per-test LCOV",
    )
    source.add_argument("--example", action="store_true", help="use a small built-in suite")
    parser.add_argument(
        "--junit",
        type=Path,
        action="extend",
        nargs="+",
        default=[],
        metavar="XML",
        help="take durations and failures from these JUnit reports",
    )
    parser.add_argument(
        "--require", action="append", default=[], metavar="ID", help="always select this test"
    )
    parser.add_argument("--require-from", type=Path, metavar="FILE", help="the same, for one id on each line")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the full result as JSON")
    parser.add_argument("-q", "--quiet", action="store_true", help="show no summary and no progress")

    tuning = parser.add_argument_group("optimiser")
    tuning.add_argument("--method", choices=METHODS, default="qaoa", help="default: qaoa")
    tuning.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    for flag, meaning in [
        ("--max-steps", "a cap on the optimiser's effort"),
        ("--max-qubits", "the most tests in one sub-problem"),
        ("--num-layers", "QAOA's depth"),
        ("--shots", "measurements of each circuit"),
        ("--num-clusters", "K-means' k, for qaoa-paper"),
    ]:
        tuning.add_argument(flag, type=int, metavar="N", help=meaning)
    return parser
