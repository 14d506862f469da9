"""Each kind of exact check beside its fastest peer: `python -m benchmarks.speed [WORD ...]`.

The two sides take turns, and the least CPU time of each counts. Above 1, the check is faster.
"""

import argparse
import math
from collections.abc import Callable
from functools import partial

from benchmarks._runner import cpu_seconds
from benchmarks.speed import table
from benchmarks.speed.circuits import spoiled
from benchmarks.speed.races import Race

_MAX_ROUNDS = 10
_TURN_SECONDS = 0.004  # A quick side runs several times a turn, as the other has just emptied the caches.


def least_seconds(runners: dict[str, Callable[[], object]], patience: float) -> dict[str, float]:
    """Run each in turn, at least twice and until it has had `patience` seconds."""
    least, spent = dict.fromkeys(runners, math.inf), dict.fromkeys(runners, 0.0)
    for done in range(_MAX_ROUNDS):
        for name, runner in runners.items():
            if done >= 2 and spent[name] > patience:
                continue
            turn_ends = spent[name] + _TURN_SECONDS
            while spent[name] < turn_ends:
                seconds, _ = cpu_seconds(runner)
                least[name] = min(least[name], seconds)
                spent[name] += seconds
    return least


def measure(race: Race, *, is_right: bool, patience: float) -> str:
    """Return the cells of one row."""
    circuit = race.circuit if is_right else spoiled(race.circuit)
    runners = {name: partial(peer, circuit) for name, peer in {"Qomino": race.check, **race.peers}.items()}
    answers = {bool(runner()) for runner in runners.values()}
    if answers != {is_right}:
        if is_right or len(answers) > 1:
            raise SystemExit("The check, its peers and the label do not all agree.")
        return "the fault does not show | | |"
    seconds = least_seconds(runners, patience)
    ours, peer = seconds["Qomino"], min(race.peers, key=seconds.__getitem__)
    return f"{ours * 1e3:.2f} | {peer} | {seconds[peer] * 1e3:.2f} | {seconds[peer] / ours:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the rows whose names hold one of these")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--failing", action="store_true", help="put a fault into each circuit")
    parser.add_argument("--patience", type=float, default=0.03, help="seconds for each side of a row")
    options = parser.parse_args()
    print("| check | qubits | Qomino, ms | fastest peer | its ms | ratio |\n|---|---|---|---|---|---|")
    for row in table.chosen(options.words):
        if options.failing and row.form:
            continue
        for width in row.widths:
            race = row.race(width, options.seed)
            cells = measure(race, is_right=not options.failing, patience=options.patience)
            print(f"| {row.name} | {width} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
