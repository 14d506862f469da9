"""mqt.bench's algorithms against their transpiled forms, with and without a fault, beside MQT QCEC.

python -m benchmarks.equivalence [--peer N]
"""

import argparse
import statistics
from collections import Counter

from qiskit import QuantumCircuit

from benchmarks._runner import RESULTS, Row, cpu_seconds, run_tasks
from benchmarks.equivalence.cases import UNEQUAL, cases, circuits, random_for
from benchmarks.equivalence.faults import KINDS, with_fault
from pytest_qomino import Unitary, UsageError, check

LOOSE_FIDELITY = 0.9999
LEAST_FAULT = 0.01
"""A smaller fault, such as a move past a gate that commutes, is drawn again."""


def pair(fault: str, case: Row) -> tuple[QuantumCircuit, QuantumCircuit]:
    """Return the source, and the transpiled circuit with its `fault`."""
    source, compiled = circuits(case)
    random = random_for(case, fault)
    while fault != "none":
        faulty, size = with_fault(compiled, fault, random)
        if size >= LEAST_FAULT:
            return source, faulty
    return source, compiled


def tasks() -> list[Row]:
    """Each case without a fault and with one. The kinds of fault rotate."""
    return [
        {"fault": fault, **case}
        for index, case in enumerate(cases())
        for fault in ("none", KINDS[(index // 4 + 2 * case["level"]) % 3])
        if fault == "none" or case["algorithm"] not in UNEQUAL
    ]


def peer_tasks(count: int) -> list[Row]:
    """The first `count` algorithms of one half, each at one level. The levels rotate."""
    names = sorted({case["algorithm"] for case in cases() if case["half"] == "held out"} - {*UNEQUAL})
    chosen = {(name, index % 4) for index, name in enumerate(names[:count])}
    return [task for task in tasks() if (task["algorithm"], task["level"]) in chosen]


def measure(fault: str, **case: object) -> Row:
    source, compiled = pair(fault, case)

    def outcome(**settings: float) -> str:
        try:
            return check(compiled, Unitary(source), **settings).outcome
        except UsageError as error:
            if "neither equal nor different" not in str(error):
                raise
            return "undecided"

    seconds, found = cpu_seconds(outcome)
    return {
        "outcome": found,
        "loose": outcome(min_fidelity=LOOSE_FIDELITY) if found == "undecided" else found,
        "seconds": seconds,
        "gates": compiled.size(),
        "qubits": source.num_qubits,
    }


def measure_peer(fault: str, **case: object) -> Row:
    from benchmarks.equivalence import peer

    return peer.decide(*pair(fault, case), is_faulty=fault != "none")


def tally(title: str, rows: list[Row], key: str = "outcome") -> None:
    print(f"  {title:<32}{len(rows):>4}: {dict(Counter(row[key] for row in rows))}")


def report(rows: list[Row]) -> None:
    tally("unequal as transpiled", [row for row in rows if row["algorithm"] in UNEQUAL])
    rows = [row for row in rows if row["algorithm"] not in UNEQUAL]
    equal = [row for row in rows if row["fault"] == "none"]
    tally("no fault", equal)
    tally(f"  at min_fidelity={LOOSE_FIDELITY}", equal, "loose")
    for kind in KINDS:
        tally(kind, [row for row in rows if row["fault"] == kind])
    for row in rows:
        if row["outcome"] != ("pass" if row["fault"] == "none" else "bug"):
            print("{outcome}: {algorithm} on {qubits} qubits, level {level}, fault: {fault}".format(**row))
    rates = [10_000 * row["seconds"] / row["gates"] for row in rows if row["gates"] >= 5000]
    print(f"CPU seconds for 10,000 gates: median {statistics.median(rates):.2f}, most {max(rates):.2f}")
    for key in ("qubits", "gates", "seconds"):
        values = sorted(row[key] for row in rows)
        print(f"{key}: least {values[0]:g}, median {statistics.median(values):g}, most {values[-1]:g}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=int, default=14, help="how many algorithms MQT QCEC gets")
    arguments, store = parser.parse_args(), RESULTS / "equivalence.jsonl"
    report(run_tasks(measure, tasks(), store))
    if shared := peer_tasks(arguments.peer):
        peer_rows = run_tasks(measure_peer, shared, RESULTS / "equivalence-peer.jsonl")
        for name, rows in (("Qomino", run_tasks(measure, shared, store)), ("MQT QCEC", peer_rows)):
            print(name)
            tally("no fault", [row for row in rows if row["fault"] == "none"])
            tally("one fault", [row for row in rows if row["fault"] != "none"])


if __name__ == "__main__":
    main()
