"""The time to read a file, beside its format's own parser in the same run.

For OpenQASM 3 that is the reference parser, which only makes a syntax tree. Version 0.2.0 gave it every
statement, so the ratio is the least by which reading has become faster since.
"""

import argparse
import io
import math
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import openqasm3
from qiskit import QuantumCircuit, qasm2, qasm3, qpy, transpile
from qiskit.circuit.library import efficient_su2
from qiskit.circuit.random import random_circuit
from qiskit.transpiler import CouplingMap

from pytest_qomino._circuits.sources import as_circuit

WIDTH = 10


def clifford_t(num_gates: int) -> QuantumCircuit:
    """Return gates without angles, which the reference parser reads fastest."""
    rng, circuit = np.random.default_rng(0), QuantumCircuit(WIDTH)
    for _ in range(num_gates // 3):
        first, second, third = rng.permutation(WIDTH)[:3].tolist()
        circuit.h(first)
        circuit.t(second)
        circuit.cx(second, third)
    return circuit


def routed(num_gates: int) -> QuantumCircuit:
    """Return a measured circuit on a device's gates and physical qubits."""
    logical = random_circuit(WIDTH, max(1, num_gates // 70), max_operands=2, measure=True, seed=1)
    return transpile(
        logical,
        basis_gates=["rz", "sx", "cz"],
        coupling_map=CouplingMap.from_ring(WIDTH),
        optimization_level=1,
        seed_transpiler=0,
    )


def library_gates(num_gates: int) -> QuantumCircuit:
    """Return any of Qiskit's standard gates, of which an export must define many."""
    return random_circuit(WIDTH, max(1, num_gates // 6), seed=2)


def ansatz(num_gates: int) -> QuantumCircuit:
    """Return a circuit whose every angle is an input."""
    return efficient_su2(WIDTH, reps=max(1, num_gates // (3 * WIDTH)))


def least_seconds(work: Callable[[], object], repeats: int) -> float:
    """Return the least CPU time of `work`, once it is warm."""
    work()
    least = math.inf
    for _ in range(repeats):
        start = time.process_time()
        work()
        least = min(least, time.process_time() - start)
    return least


def formats(circuit: QuantumCircuit) -> dict[str, tuple[str | bytes, Callable[[], object]]]:
    """Return the circuit in each format that can hold it, with the call of that format's own parser."""
    text, file = qasm3.dumps(circuit), io.BytesIO()
    qpy.dump(circuit, file)
    data = file.getvalue()
    saved = {
        "OpenQASM 3": (text, partial(openqasm3.parse, text)),
        "QPY": (data, lambda: qpy.load(io.BytesIO(data))),
    }
    if not circuit.parameters:
        text = qasm2.dumps(circuit)
        load = partial(qasm2.loads, text, custom_instructions=qasm2.LEGACY_CUSTOM_INSTRUCTIONS)
        saved["OpenQASM 2"] = (text, load)
    return saved


def main() -> None:
    """Print one row for each circuit and format."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gates", type=int, nargs="+", default=[100, 3000], help="about how many")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    print("| circuit | instructions | format | Qomino, ms | parser, ms | parser / Qomino |")
    print("|---|---|---|---|---|---|")
    for num_gates in arguments.gates:
        for family in (clifford_t, routed, library_gates, ansatz):
            circuit = family(num_gates)
            for name, (source, own_parser) in formats(circuit).items():
                ours = least_seconds(partial(as_circuit, source, "The file"), arguments.repeats)
                theirs = least_seconds(own_parser, arguments.repeats)
                print(
                    f"| {family.__name__} | {len(circuit)} | {name} | {ours * 1e3:.2f} | {theirs * 1e3:.2f}"
                    f" | {theirs / ours:.2f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
