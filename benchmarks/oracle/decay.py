"""Deep circuits that decay towards zeros, from counts alone: `python -m benchmarks.oracle.decay`."""

import argparse
import itertools
import random

import pandas as pd
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector

from benchmarks._runner import RESULTS, Row, run_tasks
from benchmarks.oracle.cases import DEVICES
from pytest_qomino import check

STARTS = ("ones", "bits", "rotated", "ghz")
FILLERS = ("cx", "delay")


def deep_circuit(start: str, filler: str, seed: int) -> tuple[QuantumCircuit, QuantumCircuit]:
    """Return a state followed by CX pairs that cancel or by a wait, and the circuit of the state alone."""
    choose = random.Random(f"{start}/{filler}/{seed}")
    width = choose.randint(2, 5)
    state = QuantumCircuit(width)
    for qubit in range(width):
        if start == "rotated":
            state.u(*(choose.uniform(0, 3.14) for _ in range(3)), qubit)
        elif start == "ghz":
            state.cx(qubit - 1, qubit) if qubit else state.h(0)
        elif start == "ones" or choose.random() < 0.6:
            state.x(qubit)
    circuit = state.copy()
    if filler == "delay":
        circuit.delay(choose.choice([5, 10, 20, 40, 80, 160, 640]), unit="us")
    for _ in range(choose.choice([5, 15, 40, 120, 300]) if filler == "cx" else 0):
        first = choose.randrange(width - 1)
        for _ in range(2):
            circuit.cx(first, first + 1)
            circuit.barrier()
    return circuit, state


def measure(start: str, filler: str, seed: int, device: str, readout: str) -> Row:
    """Judge one circuit against its state; and against zeros, if its fidelity with them is at most a half."""
    circuit, state = deep_circuit(start, filler, seed)
    settings = {"backend": device, "readout": readout, "exact": False, "seed": seed}
    verdict = check(circuit, state, **settings)
    row = {"outcome": verdict.outcome, "has_lost": (verdict.margin or 0) < 0}
    if Statevector(state).probabilities()[0] <= 0.5:
        wrong = check(circuit, "0" * circuit.num_qubits, **settings)
        row |= {"as_zeros": wrong.outcome, "zeros_lead": (wrong.margin or 0) > 0}
    return row


def main() -> None:
    """Print the outcomes. No right circuit should be a "bug", and no wrong one should pass."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    names = ("start", "filler", "seed", "device", "readout")
    grid = itertools.product(STARTS, FILLERS, range(options.seeds), DEVICES, ("symmetric", "calibrated"))
    tasks = [dict(zip(names, values, strict=True)) for values in grid]
    rows = pd.DataFrame(run_tasks(measure, tasks, RESULTS / "oracle-decay.jsonl", jobs=options.jobs))
    print(pd.crosstab([rows["readout"], rows["filler"]], rows["outcome"], margins=True))
    print(
        f"A rival led in {rows['has_lost'].sum():,} of {len(rows):,}; {(rows['outcome'] == 'bug').sum()} were"
        " called a bug."
    )
    wrong = rows.dropna(subset="as_zeros")
    print(
        f"Expected to be zeros, which led in {wrong['zeros_lead'].sum():,} of {len(wrong):,},"
        f" {(wrong['as_zeros'] == 'pass').sum()} passed."
    )


if __name__ == "__main__":
    main()
