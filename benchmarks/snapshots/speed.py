"""The time of a check, beside two ways to pin a circuit: `python -m benchmarks.snapshots.speed`."""

import functools
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

from qiskit import QuantumCircuit, qasm3, qpy
from qiskit.circuit.library import efficient_su2
from qiskit.circuit.random import random_circuit

from benchmarks._runner import cpu_seconds
from pytest_qomino import check
from tests.snapshots.stored import stored


def of_size(num_gates: int, width: int) -> QuantumCircuit:
    """Return so many random gates."""
    layers = random_circuit(width, 2 * num_gates // width + 1, max_operands=2, seed=0)
    return QuantumCircuit.from_instructions(layers.data[:num_gates], qubits=layers.qubits)


def median_seconds(work: Callable[[], object], rounds: int) -> float:
    """Return the time of `work`, which must give something true."""
    runs = [cpu_seconds(work) for _ in range(rounds)]
    assert all(result for _, result in runs)
    return statistics.median(seconds for seconds, _ in runs)


def measure(title: str, circuit: QuantumCircuit, folder: Path, rounds: int = 5) -> None:
    """Print one row."""
    snapshot, rewritten = stored(circuit, folder), circuit.copy()
    rewritten.h([0, 0])
    (folder / "qasm").write_text(qasm3.dumps(circuit), encoding="utf-8")
    with (folder / "qpy").open("wb") as file:
        qpy.dump(circuit, file)

    def by_qpy() -> bool:
        with (folder / "qpy").open("rb") as file:
            return bool(qpy.load(file)[0] == circuit)

    ways = {
        "unchanged": functools.partial(check, circuit, snapshot),
        "rewritten": functools.partial(check, rewritten, snapshot),
        "OpenQASM 3 as text": lambda: qasm3.dumps(circuit) == (folder / "qasm").read_text(encoding="utf-8"),
        "QPY and ==": by_qpy,
    }
    times = ", ".join(f"{name} {median_seconds(work, rounds):.4f} s" for name, work in ways.items())
    print(f"{title}: {times}")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        measure("100 gates", of_size(100, 5), Path(scratch, "small"))
        measure("10,000 gates", of_size(10_000, 100), Path(scratch, "large"))
        ansatz = efficient_su2(100, reps=33)
        title = f"{ansatz.size():,} gates with {ansatz.num_parameters:,} parameters"
        measure(title, ansatz, Path(scratch, "unbound"), rounds=1)


if __name__ == "__main__":
    main()
