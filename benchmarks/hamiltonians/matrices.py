"""Do `Evolves` and `Conserves` agree with dense matrices, on generated circuits of two to four qubits?

python -m benchmarks.hamiltonians.matrices [--num-cases 10000]
"""

import argparse
from collections import Counter

from benchmarks._runner import RESULTS, Row, run_tasks
from tests.twins import hamiltonian_cases as cases

# With each one's share of the cases of its kind.
DRAWS = {
    "Evolves, to an order": (cases.order_case, 0.5),
    "Evolves, at one time": (cases.distance_case, 0.5),
    "Conserves": (cases.conservation_case, 1),
}


def measure(kind: str, seed: int) -> Row:
    case = cases.drawn(DRAWS[kind][0], seed)
    return {"due": "pass" if case.is_right else "bug", "outcome": case.outcome()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--num-cases", type=int, default=10_000, help="for each of the two kinds")
    num_cases, num_wrong = parser.parse_args().num_cases, 0
    print("| check | right, and pass | wrong, and bug | refused | disagree |\n|---|---|---|---|---|")
    for kind, (_, share) in DRAWS.items():
        tasks = [{"kind": kind, "seed": seed} for seed in range(int(share * num_cases))]
        rows = run_tasks(measure, tasks, RESULTS / "hamiltonian-matrices.jsonl")
        counts = Counter(
            row["outcome"] if row["outcome"] in (row["due"], "refused") else "wrong" for row in rows
        )
        print(
            f"| {kind} | "
            + " | ".join(f"{counts[key]:,}" for key in ("pass", "bug", "refused", "wrong"))
            + " |"
        )
        num_wrong += counts["wrong"]
    raise SystemExit(int(num_wrong > 0))


if __name__ == "__main__":
    main()
