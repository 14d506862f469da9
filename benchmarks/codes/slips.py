"""Are one-line slips in circuits of error correction proved a bug, and is the line named? Stim labels each.

python -m benchmarks.codes.slips [--per-family 23] [--part tuning]
"""

import argparse
import inspect
import random
from collections import Counter

from benchmarks._runner import RESULTS, cpu_seconds, run_tasks
from benchmarks.codes import families
from benchmarks.codes.specifications import SPECIFICATIONS
from benchmarks.locate.runs import FILE, loaded
from benchmarks.locate.slips import right_lines, slips_in
from pytest_qomino import UsageError, check
from pytest_qomino._gate_calls.recording import recording
from tests.twins.stim_judge import meets

SOURCE = inspect.getsource(families)
SLIPS = {(slip.line, slip.text): slip for slip in slips_in(SOURCE)}


def built(family, slip):
    with recording(lambda name: "" if name == FILE else None):
        return getattr(loaded(slip.source), family)(*SPECIFICATIONS[family].arguments)


def drawn(family, count):
    """Return slips at random, among those that raise nothing and change the circuit."""
    lines, first = inspect.getsourcelines(getattr(families, family))
    slips = [slip for slip in SLIPS.values() if first <= slip.line < first + len(lines)]
    random.Random(family).shuffle(slips)
    right, chosen = getattr(families, family)(*SPECIFICATIONS[family].arguments), []
    for slip in slips:
        try:
            circuit = getattr(loaded(slip.source), family)(*SPECIFICATIONS[family].arguments)
        except Exception:  # Its traceback names the line.
            continue
        if circuit != right:
            chosen.append(slip)
        if len(chosen) == count:
            break
    return chosen


def measure(family, line, text):
    slip, expected = SLIPS[line, text], SPECIFICATIONS[family].expected
    circuit = built(family, slip)
    row = {"is_wrong": not meets(circuit, expected), "outcome": "refused", "rank": 0, "seconds": 0.0}
    try:
        verdict = check(circuit, expected)
    except UsageError as error:
        return row | {"outcome": "unwritten" if "never writes clbit" in str(error) else "refused"}
    seconds, suspects = cpu_seconds(lambda: verdict.suspects)
    right = {f":{number}" for number in right_lines(SOURCE, slip)}
    rank = next((rank for rank, suspect in enumerate(suspects, 1) if suspect.place in right), 0)
    return row | {"outcome": verdict.outcome, "rank": rank, "seconds": seconds}


def print_row(name, rows):
    wrong = [row for row in rows if row["is_wrong"]]
    outcomes = Counter(row["outcome"] for row in wrong)
    alarms = sum(row["outcome"] == "bug" for row in rows if not row["is_wrong"])
    first, three = (sum(0 < row["rank"] <= top for row in wrong) / max(1, len(wrong)) for top in (1, 3))
    cells = (len(rows), len(wrong), outcomes["bug"], outcomes["pass"], alarms, f"{first:.0%}", f"{three:.0%}")
    print(f"| {name} | {' | '.join(map(str, cells))} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--per-family", type=int, default=23)
    parser.add_argument("--part", choices=("tuning", "all"), default="all")
    options = parser.parse_args()
    names = [name for name, one in SPECIFICATIONS.items() if options.part == "all" or not one.is_held_out]
    tasks = [
        {"family": name, "line": slip.line, "text": slip.text}
        for name in names
        for slip in drawn(name, options.per_family)
    ]
    rows = run_tasks(measure, tasks, RESULTS / "codes-slips.jsonl")
    print(
        "| family | slips | wrong | proved a bug | passed | false alarms | line first | in the first three |"
    )
    print("|---" * 8 + "|")
    for name in names:
        print_row(name, [row for row in rows if row["family"] == name])
    print_row("for tuning", [row for row in rows if not SPECIFICATIONS[row["family"]].is_held_out])
    print_row("held out", [row for row in rows if SPECIFICATIONS[row["family"]].is_held_out])
    print_row("all", rows)
    others = Counter(row["outcome"] for row in rows if not row["is_wrong"])
    print(f"Of the slips that Stim accepts, which reads a clbit that is never written as 0: {dict(others)}")
    print(f"The longest search for suspects took {max(row['seconds'] for row in rows):.1f} CPU seconds.")


if __name__ == "__main__":
    main()
