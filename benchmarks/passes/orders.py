"""Permute the outputs of right circuits, and see whether the diagnosis says that only the order is wrong.

python -m benchmarks.passes.orders
"""

from collections import Counter
from collections.abc import Iterator
from random import Random

from qiskit import QuantumCircuit
from qiskit.circuit.library import PermutationGate, efficient_su2, quantum_volume
from qiskit.synthesis import synth_qft_full

from pytest_qomino import Equivalent, UsageError, check

WIDTHS = (4, 9, 30, 60)


def right_circuits(width: int, rng: Random) -> Iterator[QuantumCircuit]:
    ansatz = efficient_su2(width, reps=2, entanglement="linear")
    yield ansatz.assign_parameters([rng.uniform(-3, 3) for _ in ansatz.parameters])
    yield quantum_volume(width, 3, seed=rng.randrange(1000)).decompose()
    yield synth_qft_full(width, approximation_degree=max(0, width - 5))


def measured(circuit: QuantumCircuit, clbits: list[int]) -> QuantumCircuit:
    result = QuantumCircuit(circuit.num_qubits, circuit.num_qubits).compose(circuit, inplace=False)
    result.measure(result.qubits, clbits)
    return result


def main() -> None:
    rng, counts = Random(0), Counter[tuple[str, str]]()
    for width in WIDTHS:
        for right in right_circuits(width, rng):
            in_turn = order = list(range(width))
            while order == in_turn:
                order = rng.sample(in_turn, width)
            for name, wrong, reference in (
                ("qubits at the end", right.compose(PermutationGate(order)), right),
                ("measured bits", measured(right, order), measured(right, in_turn)),
                ("qubits throughout", QuantumCircuit(width).compose(right, order), right),
            ):
                try:
                    words = " ".join(check(wrong, Equivalent(reference)).diagnosis)
                except UsageError as error:
                    words = str(error)
                    counts[name, "undecided"] += 1
                counts[name, "named" if "order" in words else f"missed at {width} qubits"] += 1
    for (name, outcome), count in sorted(counts.items()):
        print(f"{name}: {count} {outcome}")


if __name__ == "__main__":
    main()
