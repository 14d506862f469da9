"""Error rates from counts alone, for each kind of expectation: `python -m benchmarks.oracle.error_rates`."""

import argparse
import functools
import random
from pathlib import Path
from unittest import mock

import pandas as pd

from benchmarks._runner import RESULTS, Row, run_tasks
from benchmarks.oracle.noise_models import MODELS
from benchmarks.oracle.random_checks import KINDS, random_check
from pytest_qomino import check
from pytest_qomino._devices.compiling.compiler import Compiler

DISTANCE = 0.2
QUIET = 0.8
DEVICES = {
    "old device": ["fake_almaden", "fake_boeblingen", "fake_cairo", "fake_manila", "fake_singapore"],
    "modern device": ["fake_torino", "fake_fez", "fake_marrakesh", "fake_boston", "fake_sherbrooke"],
    "NoiseModel": list(MODELS),
}


@functools.cache
def _backend(device: str, strength: float) -> object:
    return MODELS[device](strength) if device in MODELS else device


def measure(kind: str, family: str, is_correct: bool, seed: str) -> Row:
    """Judge one random circuit, and note the share of shots that the stated errors leave untouched."""
    draw = random.Random(name := f"{kind}/{family}/{is_correct}/{seed}")
    device, strength = draw.choice(DEVICES[family]), draw.choice([0.003, 0.01, 0.02, 0.05])
    readout = draw.choice(["symmetric", "calibrated"]) if family == "old device" else "symmetric"
    circuit, expected = random_check(kind, 0 if is_correct else DISTANCE, name)
    shares, compile_ = [], Compiler.compile

    def watched(*arguments: object) -> object:
        compiled = compile_(*arguments)
        shares.append(compiled.forecast.error_free)
        return compiled

    with mock.patch.object(Compiler, "compile", watched):
        verdict = check(circuit, expected, backend=_backend(device, strength), readout=readout, exact=False)
    return {"device": device, "outcome": verdict.outcome, "error_free": min(shares), "reason": verdict.reason}


def main() -> None:
    """Print the rates."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--correct", type=int, default=280, help="for each kind and family of devices")
    parser.add_argument("--wrong", type=int, default=100, help="likewise")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--sample", default="1", help="any text; another gives other circuits")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--results", type=Path, default=RESULTS)
    options = parser.parse_args()
    tasks = [
        {"kind": kind, "family": family, "is_correct": is_correct, "seed": f"{options.sample}/{number}"}
        for number in range(max(options.correct, options.wrong))
        for kind in options.kinds
        for family in DEVICES
        for is_correct, count in ((True, options.correct * ("trace" not in kind)), (False, options.wrong))
        if number < count
    ]
    rows = pd.DataFrame(run_tasks(measure, tasks, options.results / "error-rates.jsonl", jobs=options.jobs))
    correct, quiet = rows[rows["is_correct"]], rows[rows["error_free"] >= QUIET]
    print(f"{(correct['outcome'] == 'bug').sum()} of {len(correct):,} correct circuits were called a bug.")
    print(f"Share that passes, where the stated errors leave {QUIET:.0%} of shots untouched:")
    quiet = quiet.assign(passes=quiet["outcome"] == "pass")
    by_family = quiet[~quiet["kind"].str.contains("trace")]
    for table, by in ((quiet, "kind"), (by_family, "family"), (by_family.assign(all="all"), "all")):
        print(table.pivot_table("passes", by, "is_correct", ["mean", "count"]).round(3))
    print("Outcomes at every level of noise:")
    print(pd.crosstab([rows["is_correct"], rows["kind"]], rows["outcome"]))


if __name__ == "__main__":
    main()
