"""Generated circuits of each SDK, as objects and as its exports, against that SDK's own simulator."""

import argparse
import importlib.util
import logging
import warnings
from collections import Counter

from benchmarks._runner import RESULTS, Row, run_tasks
from tests.circuits import sdks

GENERATORS = [
    f"{sdk}_{kind}" for sdk in ("cirq", "pennylane", "pytket") for kind in ("gates", "feed_forward")
]


def measure(generator: str, seed: int) -> Row:
    """Return what became of each form of one circuit."""
    return {"forms": dict(sdks.outcomes(getattr(sdks, generator)(seed)))}


def main() -> None:
    """Print how many agreed. Any that is wrong or refused is a failure."""
    parser = argparse.ArgumentParser(description=__doc__, epilog="An SDK that is not installed is left out.")
    parser.add_argument("--circuits", type=int, default=100, help="for each generator")
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # Cirq and Braket remark on many of their own exports.
    logging.disable(logging.WARNING)
    names = [name for name in [*GENERATORS, "braket_gates"] if importlib.util.find_spec(name.split("_")[0])]
    tasks = [{"generator": name, "seed": seed} for name in names for seed in range(options.circuits)]
    rows = run_tasks(measure, tasks, RESULTS / "sdks.jsonl")
    tally = Counter((row["generator"], *pair) for row in rows for pair in row["forms"].items())
    for (generator, form, result), count in sorted(tally.items()):
        print(f"{generator:24}{form:12}{count:5} {result}")
    raise SystemExit(any(result not in ("agreed", "not exported") for *_, result in tally))


if __name__ == "__main__":
    main()
