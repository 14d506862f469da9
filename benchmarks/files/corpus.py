"""How many of the OpenQASM files under some folders are read, and why the others are not."""

import argparse
from collections import Counter
from pathlib import Path

from pytest_qomino import Resources, UsageError, check

_CAUSES = {"Qomino lacks": "a feature is lacking", "in two ways": "ambiguous"}


def main() -> None:
    """Print each refusal, and the counts. Files with the same bytes count once."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    paths = sorted(path for folder in parser.parse_args().folders for path in folder.rglob("*.qasm"))
    tally: Counter[str] = Counter()
    for path in {path.read_bytes(): path for path in paths}.values():
        try:
            check(path, Resources(max_depth=10**9))
        except UsageError as refusal:
            print(refusal)
            tally[next((cause for words, cause in _CAUSES.items() if words in str(refusal)), "invalid")] += 1
        else:
            tally["read"] += 1
    print(f"{tally.total()} files:", dict(tally))


if __name__ == "__main__":
    main()
