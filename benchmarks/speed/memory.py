"""The peak memory of checks at their limits, each in a new process: `python -m benchmarks.speed.memory`.

The peak includes Python, Qiskit and what the test itself holds, such as the expected array.
"""

import argparse
import multiprocessing
import resource
from collections.abc import Callable

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix, SparsePauliOp, random_pauli_list

import pytest_qomino as qomino
from benchmarks._runner import cpu_seconds
from benchmarks.speed.families import Example
from pytest_qomino._core import limits

_WIDTH = limits.MAX_STATEVECTOR_WIRES


def _tangle(width: int) -> QuantumCircuit:
    """Return a short circuit that only a statevector can hold. All its outcomes are equally likely."""
    circuit, half = QuantumCircuit(width), width // 2
    circuit.h(range(width))
    for qubit in range(half):
        circuit.cp(1.0, qubit, qubit + half)
        circuit.cp(0.7, qubit, (5 * qubit + 3) % half + half)
    for qubit in range(half - 1):
        circuit.cp(0.4, qubit, qubit + 1)
    return circuit


def wrong_amplitudes() -> Example:
    return Example(_tangle(_WIDTH), np.full(2**_WIDTH, 2 ** (-_WIDTH / 2), dtype=complex))


def every_probability() -> Example:
    return Example(_tangle(_WIDTH), qomino.Distribution(np.full(2**_WIDTH, 0.5**_WIDTH)))


def wrong_probabilities() -> Example:
    return Example(_tangle(_WIDTH), qomino.Distribution(np.linspace(0, 2 * 0.5**_WIDTH, 2**_WIDTH)))


def wrong_mean() -> Example:
    observable = SparsePauliOp(random_pauli_list(_WIDTH, 3, seed=0, phase=False))
    return Example(_tangle(_WIDTH), qomino.Expectation(observable, 1))


def wrong_matrix() -> Example:
    width = limits.MAX_MATRIX_QUBITS
    return Example(_tangle(width), qomino.Unitary(np.eye(2**width, dtype=complex)))


def wrong_block() -> Example:
    width = _WIDTH // 2
    return Example(_tangle(width), qomino.BlockEncoding(np.eye(2 ** (width - 1)), [0]))


def wrong_density_matrix() -> Example:
    size = 2 ** (limits.MAX_DENSITY_QUBITS - 1)
    return Example(_tangle(_WIDTH - 2), DensityMatrix(np.eye(size) / size), {"qubits": range(10)})


def measurements() -> Example:
    """Each measurement doubles the branches, until the statevectors fill their limit."""
    width, count = _WIDTH - 2, 3
    circuit = QuantumCircuit(width, count).compose(_tangle(width))
    circuit.measure(range(count), range(count))
    circuit.rx(1.0, range(width))
    return Example(circuit, qomino.MostLikely(0), {"qubits": range(width)})


def most_instructions() -> Example:
    layer = QuantumCircuit(2)
    layer.rx(0.3, 0)
    layer.cx(0, 1)
    circuit = layer.copy()
    while 2 * len(circuit) <= limits.MAX_INSTRUCTIONS:
        circuit.compose(circuit.copy(), inplace=True)
    return Example(circuit, qomino.Expectation("ZZ", 0, atol=1))


EXAMPLES = [
    wrong_amplitudes,
    every_probability,
    wrong_probabilities,
    wrong_mean,
    wrong_matrix,
    wrong_block,
    wrong_density_matrix,
    measurements,
    most_instructions,
]


def measure(make: Callable[[], Example]) -> None:
    """Print one row."""
    circuit, expected, arguments = make()

    def outcome() -> str:
        try:
            return qomino.check(circuit, expected, **arguments).outcome
        except qomino.UsageError:
            return "refused"

    seconds, found = cpu_seconds(outcome)
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9  # Linux counts in KiB.
    print(
        f"| {make.__name__} | {circuit.num_qubits} | {found} | {seconds:.1f} | {gigabytes:.2f} |", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the checks whose names hold one of these")
    words = parser.parse_args().words
    print("| check | qubits | outcome | seconds | peak, GB |\n|---|---|---|---|---|", flush=True)
    for make in EXAMPLES:
        if not words or any(word in make.__name__ for word in words):
            process = multiprocessing.get_context("fork").Process(target=measure, args=(make,))
            process.start()
            process.join()


if __name__ == "__main__":
    main()
