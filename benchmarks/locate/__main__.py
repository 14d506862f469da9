"""Slips in a dozen algorithms: `python -m benchmarks.locate`. Run it again to resume."""

import argparse
import functools
import itertools
import random
from pathlib import Path

from benchmarks._runner import RESULTS, run_tasks
from benchmarks.locate import runs
from benchmarks.locate.slips import right_lines, slips_in
from benchmarks.locate.suites import HELD_OUT, SUITES

KINDS = ("bound", "index", "operator", "constant", "deleted")


@functools.cache
def _source(algorithm):
    return (Path(__file__).parent / "algorithms" / f"{algorithm}.py").read_text(encoding="utf-8")


def _cases(algorithm, source):
    return list(SUITES[algorithm](runs.loaded(source)))


def sample(algorithm, count, seed):
    """Return slips that make a check fail: of each kind in turn, and at random within a kind."""
    if not all(
        runs.check(c, e, **s) for c, e, s in (case() for case in _cases(algorithm, _source(algorithm)))
    ):
        raise SystemExit(f"{algorithm} fails its checks with no slip in it. Mend it, or its suite.")
    slips = slips_in(_source(algorithm))
    random.Random(f"{seed}/{algorithm}").shuffle(slips)

    def failing(kind):
        return (s for s in slips if s.kind == kind and runs.fails_by_verdict(_cases(algorithm, s.source)))

    in_turn = itertools.chain.from_iterable(itertools.zip_longest(*map(failing, KINDS)))
    return list(itertools.islice(filter(None, in_turn), count))


def measure(algorithm, kind, line, text):
    slip = next(one for one in slips_in(_source(algorithm)) if (one.line, one.text) == (line, text))
    right = right_lines(_source(algorithm), slip)
    return runs.ranked(_cases(algorithm, slip.source), right) | {"num_right": len(right)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--algorithms", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--slips", type=int, default=20, help="for each algorithm (default: 20)")
    parser.add_argument("--sample", default="1", help="any text; another gives another sample of the slips")
    parser.add_argument("--results", type=Path, default=RESULTS, help="the folder for stored rows")
    options = parser.parse_args()
    tasks = [
        {"algorithm": algorithm, "kind": slip.kind, "line": slip.line, "text": slip.text}
        for algorithm in options.algorithms
        for slip in sample(algorithm, options.slips, options.sample)
    ]
    rows = run_tasks(measure, tasks, options.results / "locate.jsonl")
    held_out = {suite.__name__ for suite in HELD_OUT}
    groups = {
        "all": rows,
        "tuned on": [row for row in rows if row["algorithm"] not in held_out],
        "held out": [row for row in rows if row["algorithm"] in held_out],
        **{kind: [row for row in rows if row["kind"] == kind] for kind in KINDS},
        **{name: [row for row in rows if row["algorithm"] == name] for name in options.algorithms},
    }
    print(runs.table(groups), runs.totals(rows), sep="\n")
    print(f"Lines that count as right, on average: {sum(row['num_right'] for row in rows) / len(rows):.1f}.")


if __name__ == "__main__":
    main()
