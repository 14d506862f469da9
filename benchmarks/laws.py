"""Do the laws hold? Take generated checks through changes that must not alter their outcome.

python -m benchmarks.laws --num-cases 20000
python -m benchmarks.laws --num-cases 4000 --save before.jsonl   # And after a redesign:
python -m benchmarks.laws --compare before.jsonl

It resumes for as long as the code stays the same. It exits with 1 if a law breaks, if 2% of the cases are
refused, or if an outcome differs from the saved one.
"""

import argparse
import hashlib
import json
import os
import warnings
from collections import Counter
from pathlib import Path

from benchmarks._runner import FORMAT_VERSION, RESULTS, Row, run_tasks
from tests.laws import cases

MAX_REFUSED_SHARE = 0.02
MAX_SHOWN = 20
CASE_KEYS = ("kind", "seed", "is_right", "changes", "width")


def measure(**case: object) -> Row:
    start = sum(os.times()[:4])  # With the CPU time of the processes that a case starts.
    with warnings.catch_warnings(action="ignore"):
        result = cases.judge(**case)
    return result | {"seconds": sum(os.times()[:4]) - start}


def case_of(row: Row) -> Row:
    return {key: row[key] for key in CASE_KEYS}


def store_of_this_code() -> Path:
    """Name the store after the source, so that no result of other code is resumed."""
    digest = hashlib.sha256()
    for folder in ("pytest_qomino", "tests/laws"):
        for file in sorted((cases.ROOT / folder).rglob("*.py")):
            digest.update(file.read_bytes())
    return RESULTS / f"laws-{digest.hexdigest()[:8]}.jsonl"


def save(rows: list[Row], path: Path) -> None:
    lines = [json.dumps({"format_version": FORMAT_VERSION} | row) + "\n" for row in rows]
    path.write_text("".join(lines), encoding="utf-8")


def load(path: Path) -> list[Row]:
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    if not rows or any(row.get("format_version") != FORMAT_VERSION or "outcome" not in row for row in rows):
        raise SystemExit(f"{path} is no run in format version {FORMAT_VERSION}. Write one with --save.")
    return rows


def print_table(title: str, groups: dict[str, list[Row]]) -> None:
    print(f"\n| {title} | cases | refused | broken | CPU seconds |\n|---|---|---|---|---|")
    for name, rows in groups.items():
        num_refused = sum(row["outcome"] == "refused" for row in rows)
        num_broken = sum(not row["holds"] for row in rows)
        seconds = sum(row["seconds"] for row in rows)
        print(f"| {name} | {len(rows)} | {num_refused} | {num_broken} | {seconds:.0f} |")


def report(rows: list[Row]) -> bool:
    """Print the figures and the broken cases, and return whether the laws hold."""
    by_kind = {kind: [row for row in rows if row["kind"] == kind] for kind in cases.KINDS}
    print_table("kind", by_kind | {"all": rows})
    print_table("change", {name: [row for row in rows if name in row["made"]] for name in cases.CHANGES})
    refused = [row for row in rows if row["outcome"] == "refused"]
    print(f"\n{len(refused) / len(rows):.2%} were refused. The commonest reasons:")
    for (kind, start), number in Counter((row["kind"], _gist(row["message"])) for row in refused).most_common(
        MAX_SHOWN
    ):
        print(f"{number:5} {kind}: {start}")
    broken = [row for row in rows if not row["holds"]]
    print(f"\n{len(broken)} of {len(rows)} cases break a law.")
    for row in broken[:MAX_SHOWN]:
        print(f"cases.judge(**{cases.shrunk(case_of(row))})\n    {row['outcome']}: {row['message']}")
    return not broken and len(refused) < MAX_REFUSED_SHARE * len(rows)


def _gist(message: str) -> str:
    return "".join(letter for letter in message if not letter.isdigit())[:90]


def compare(saved: list[Row], rows: list[Row]) -> bool:
    """Print each outcome that has changed, and return whether none has."""
    changed = [(old, new) for old, new in zip(saved, rows, strict=True) if old["outcome"] != new["outcome"]]
    ratio = sum(row["seconds"] for row in rows) / sum(row["seconds"] for row in saved)
    print(f"\n{len(changed)} of {len(rows)} outcomes differ. CPU time: {ratio:.2f} of the saved run's.")
    for old, new in changed:
        print(f"{old['outcome']} -> {new['outcome']}: cases.judge(**{case_of(new)}) {new['message']}")
    return not changed


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--num-cases", type=int, default=20_000, help="with --compare, at most so many")
    parser.add_argument("--kind", default="", help="only the cases whose kind starts with this")
    parser.add_argument("--save", type=Path, help="write each case and its outcome to this file")
    parser.add_argument(
        "--compare", type=Path, help="run the cases of a saved file, and compare their outcomes"
    )
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()

    if arguments.compare:
        chosen = load(arguments.compare)[: arguments.num_cases]
    else:
        chosen = [cases.draw(number) for number in range(arguments.num_cases)]
    chosen = [row for row in chosen if row["kind"].startswith(arguments.kind)]
    if not chosen:
        parser.error(f"No case is left. The kinds are: {'; '.join(cases.KINDS)}.")
    rows = run_tasks(measure, map(case_of, chosen), store_of_this_code(), jobs=arguments.jobs)
    if arguments.save:
        save(rows, arguments.save)
    holds = report(rows)
    is_same = compare(chosen, rows) if arguments.compare else True
    return 0 if holds and is_same else 1


if __name__ == "__main__":
    raise SystemExit(main())
