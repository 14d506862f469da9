"""Do `Stabilizers`, `Flows` and `Detectors` agree with density matrices, on generated narrow circuits?

python -m benchmarks.codes.matrices [--num-cases 10000]
"""

import argparse
from collections import Counter

from tqdm import tqdm

from pytest_qomino import UsageError, check
from tests.twins.parities import KINDS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--num-cases", type=int, default=10_000, help="of each kind")
    options = parser.parse_args()
    print("| kind | cases | right | wrong | too close to label | refused | disagree |\n" + "|---" * 7 + "|")
    for name, draw in KINDS.items():
        tally = Counter()
        for seed in tqdm(range(1000, 1000 + options.num_cases), desc=name, mininterval=10):
            circuit, expected, label = draw(seed)
            tally[label] += 1
            try:
                tally["disagree"] += label not in (None, check(circuit, expected).outcome)
            except UsageError:
                tally["refused"] += 1
        cells = [tally[key] for key in ("pass", "bug", None, "refused", "disagree")]
        print(f"| {name} | {options.num_cases} | {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main()
