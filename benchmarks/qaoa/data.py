"""The four SIR programs, their optima and the published fronts, read from a folder that the user names.

- `sir/PROGRAM.json.gz`: a suite in the JSON format of `qtcs`.
- `sir/published_fronts.json.gz`: `{program: {method: [run, ...]}}`, where a run is a list of
  `[cost, statements, fault tests]`.
- `ceilings.json`, under `sir.PROGRAM`: `cheapest_suite.coverage_and_each_faulty_version.cost`;
  `most_statements_within_budget`, with a `cost_cap` and `statements` for each budget; and
  `hypervolume.best_known`.
"""

import argparse
import gzip
import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import qtcs

PROGRAMS = ("flex", "grep", "gzip", "sed")


def parser(description: str | None, methods: Sequence[str]) -> argparse.ArgumentParser:
    result = argparse.ArgumentParser(description=description)
    result.add_argument(
        "--data",
        required=True,
        type=_folder,
        help="a folder with ceilings.json, sir/PROGRAM.json.gz and sir/published_fronts.json.gz",
    )
    result.add_argument("--programs", nargs="+", choices=PROGRAMS, default=PROGRAMS)
    result.add_argument("--methods", nargs="+", choices=methods, default=methods)
    result.add_argument("--runs", type=int, default=10, help="seeds for each method (default: 10)")
    result.add_argument("--jobs", type=int, default=1, help="processes (default: 1)")
    return result


@cache
def suite(data: str, program: str) -> qtcs.Suite:
    return qtcs.Suite.load(Path(data, "sir", f"{program}.json.gz"))


def ceilings(data: str) -> dict[str, Any]:
    return json.loads(Path(data, "ceilings.json").read_bytes())["sir"]


def published_fronts(data: str) -> dict[str, dict[str, list[list[list[float]]]]]:
    """Program, method, run, point; a point is cost, statements and tests that exposed a fault."""
    return json.loads(gzip.decompress(Path(data, "sir", "published_fronts.json.gz").read_bytes()))


def _folder(text: str) -> str:
    names = ["ceilings.json", *(f"sir/{name}.json.gz" for name in (*PROGRAMS, "published_fronts"))]
    if missing := [name for name in names if not Path(text, name).is_file()]:
        raise argparse.ArgumentTypeError(f"{text} lacks {', '.join(missing)}; see benchmarks/qaoa/data.py")
    return str(Path(text).resolve())
