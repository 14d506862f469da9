"""One changed gate among over 100 qubits, against the reference: `python -m benchmarks.locate.wide`."""

import argparse
import random
from pathlib import Path

from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction
from qiskit.circuit.library import CYGate, TGate

from benchmarks._runner import RESULTS, cpu_seconds, run_tasks
from benchmarks.locate.applying import failed_repairs, findings_kept
from pytest_qomino import Unitary, UsageError, check

FAULTS = ("angle", "gate", "qubit", "missing", "extra")


def ising(_):
    circuit = QuantumCircuit(120)
    for _ in range(3):
        circuit.rx(0.3, range(120))
        for first in (*range(0, 119, 2), *range(1, 119, 2)):
            circuit.rzz(0.4, first, first + 1)
    return circuit


def qaoa(rng):
    circuit, order = QuantumCircuit(104), rng.sample(range(104), 104)
    edges = [(i, (i + 1) % 104) for i in range(104)] + list(zip(order[::2], order[1::2], strict=True))
    circuit.h(range(104))
    for first, second in edges:
        circuit.rzz(0.7, first, second)
    circuit.rx(0.5, range(104))
    return circuit


def ansatz(rng):
    circuit = QuantumCircuit(110)
    for _ in range(2):
        for qubit in range(110):
            circuit.ry(rng.uniform(0.3, 2.8), qubit)
            circuit.rz(rng.uniform(0.3, 2.8), qubit)
        circuit.cx(range(109), range(1, 110))
    return circuit


CIRCUITS = {make.__name__: make for make in (ising, qaoa, ansatz)}


def _with_fault(reference, fault, rng):
    circuit = reference.copy()
    fitting = [
        i for i, one in enumerate(circuit.data) if (one.params if fault == "angle" else len(one.qubits) == 2)
    ]
    old = circuit.data[index := rng.choice(fitting)]
    if fault == "angle":
        circuit.data[index] = old.replace(
            operation=old.operation.base_class(old.params[0] + rng.uniform(0.1, 1))
        )
    elif fault == "gate":
        circuit.data[index] = old.replace(operation=CYGate())
    elif fault == "qubit":
        other = circuit.qubits[circuit.find_bit(old.qubits[0]).index - 1]
        circuit.data[index] = old.replace(qubits=(other, old.qubits[1]))
    elif fault == "missing":
        del circuit.data[index]
    else:
        circuit.data.insert(index, CircuitInstruction(TGate(), old.qubits[:1]))
    return circuit, {index - 1, index} if fault == "missing" else {index}


def measure(name, fault, kind):
    rng = random.Random(f"{name}/{fault}/{kind}")
    reference = CIRCUITS[name](rng)
    (circuit, right), expected = (
        _with_fault(reference, fault, rng),
        Unitary(reference) if kind == "unitary" else reference,
    )
    try:
        seconds, verdict = cpu_seconds(lambda: check(circuit, expected))
    except UsageError:
        return {"outcome": "refused"}
    with findings_kept() as kept:
        more, suspects = cpu_seconds(lambda: verdict.suspects)
    return {
        "outcome": verdict.outcome,
        "is_first": bool(suspects) and suspects[0].path[0] in right,
        "is_repair": bool(suspects) and suspects[0].is_repair,
        "failed_repairs": failed_repairs(kept[0], expected, {}) if kept else 0,
        "check_seconds": seconds,
        "search_seconds": more,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, default=RESULTS, help="the folder for stored rows")
    tasks = [
        {"name": n, "fault": f, "kind": k} for n in CIRCUITS for f in FAULTS for k in ("unitary", "state")
    ]
    rows = run_tasks(measure, tasks, parser.parse_args().results / "locate-wide.jsonl")
    bugs = [row for row in rows if row["outcome"] == "bug"]
    print(f"Of {len(rows)} changed circuits, {len(bugs)} are proved wrong.")
    for key in ("is_first", "is_repair", "failed_repairs"):
        print(f"{key}: {sum(row[key] for row in bugs)}")
    for key in ("check_seconds", "search_seconds"):
        values = sorted(row[key] for row in bugs)
        print(f"{key}: median {values[len(values) // 2]:.2f}, most {values[-1]:.2f}")


if __name__ == "__main__":
    main()
