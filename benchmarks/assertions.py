"""How many assertions of other projects' test suites can be said as checks, with nothing lost?

It shuffles the assertions in two unpacked source distributions, and takes from each the first 30 that are
about what a circuit does. `assertions.csv` holds the labels, which a model made, and none of that code:

- moves: one check catches all that the assertion did.
- differs: a check says nearly the same.
- stays: no check can say it.
- size, other: it is about a count of gates or a depth, or about no circuit, and is passed over.
"""

import argparse
import ast
import csv
import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

FOLDERS = {"qclib-0.1": "test", "ffsim-0.0.85": "tests/python/qiskit"}
SAMPLE = 30
LABELS = Path(__file__).with_suffix(".csv")


def assertions(root: Path, folder: str) -> Iterator[tuple[str, int]]:
    """Yield the file and line of each `assert`, and of each call of a function named `assert...`."""
    for path in sorted((root / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            name = getattr(getattr(getattr(node, "value", None), "func", None), "attr", "")
            if isinstance(node, ast.Assert) or (isinstance(node, ast.Expr) and name.startswith("assert")):
                yield path.relative_to(root).as_posix(), node.lineno


def shuffled(root: Path, folder: str) -> list[tuple[str, int]]:
    """Return every assertion, in the order of the draw."""
    found = sorted(assertions(root, folder))
    random.Random(0).shuffle(found)
    return found


def main() -> None:
    """Repeat the draw, and count its labels."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path, help=f"A folder that holds {' and '.join(FOLDERS)}, from PyPI.")
    sources = parser.parse_args().sources
    with LABELS.open(encoding="utf-8", newline="") as file:
        rows = {(row["project"], row["file"], int(row["line"])): row for row in csv.DictReader(file)}
    for project, folder in FOLDERS.items():
        if not (sources / project / folder).is_dir():
            parser.error(f"{sources / project / folder} is missing. Unpack that source distribution there.")
        labels: Counter[str] = Counter()
        draw = shuffled(sources / project, folder)
        for place in draw:
            labels[rows[project, *place]["label"]] += 1
            if labels.total() - labels["size"] - labels["other"] == SAMPLE:
                break
        print(f"{project}: {labels.total()} of {len(draw)} drawn: {dict(labels.most_common())}")


if __name__ == "__main__":
    main()
