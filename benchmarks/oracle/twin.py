"""Generated circuits in awkward forms, against a density-matrix twin that never reads a circuit."""

import argparse
from collections import Counter

from benchmarks._runner import RESULTS, Row, cpu_seconds, run_tasks
from tests.twins.awkward import trial

BATCH = 250


def measure(first: int) -> Row:
    """Return the results of the `BATCH` seeds from `first`."""
    seconds, trials = cpu_seconds(lambda: {seed: trial(seed) for seed in range(first, first + BATCH)})
    return {
        "seconds": seconds,
        "others": {str(seed): one.result for seed, one in trials.items() if one.result != "agreed"},
        "forms": Counter(form for one in trials.values() for form in one.forms),
    }


def main() -> None:
    """Print how many circuits agreed, were refused, or came out wrong. Any wrong one is a failure."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--circuits", type=int, default=100_000)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    tasks = [{"first": first} for first in range(0, options.circuits, BATCH)]
    rows = run_tasks(measure, tasks, RESULTS / "twin.jsonl", jobs=options.jobs)
    total = BATCH * len(rows)
    others = {seed: result for row in rows for seed, result in row["others"].items()}
    wrong = {seed: result for seed, result in others.items() if result.startswith("wrong")}
    print(f"{total:,} circuits, {1000 * sum(row['seconds'] for row in rows) / total:.1f} ms each")
    print(f"agreed {total - len(others):,}, refused {len(others) - len(wrong):,}, wrong {len(wrong):,}")
    for cause, count in Counter(others[seed] for seed in others.keys() - wrong.keys()).most_common():
        print(f"{count:7,} {cause}")
    print("Circuits with each form:", dict(sum((Counter(row["forms"]) for row in rows), Counter())))
    for seed, result in wrong.items():
        print(f"seed {seed}: {result}")
    raise SystemExit(bool(wrong))


if __name__ == "__main__":
    main()
