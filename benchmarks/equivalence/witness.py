"""How far the transpiled Fourier transforms that stay undecided are from their sources, at least.

python -m benchmarks.equivalence.witness

An input that is a basis state half way through the transform stays a product state, to first order in the
dropped rotations. It only gains a phase. The sum of two such inputs is turned by half the difference.
"""

import itertools

import numpy as np

from benchmarks.equivalence.cases import cases, circuits
from benchmarks.equivalence.narrow import side_of
from pytest_qomino._boolean.circuits.machine import Machine
from pytest_qomino._boolean.circuits.running import run
from pytest_qomino._boolean.functions.angles import radians_of
from pytest_qomino._boolean.functions.columns import Columns, columns_of
from pytest_qomino._exact.steps import GateSequence

ALGORITHMS = ("qft", "qpeexact", "qpeinexact")
_HADAMARD = np.array([[1, 1], [1, -1]]) / 2**0.5


def least_angle(source: object, compiled: object) -> float:
    """Return the largest angle found on a sum of two inputs."""
    reference, (own, starts, ends), size = side_of(source).sequence, side_of(compiled), source.num_qubits
    turns = [
        i
        for i, gate in enumerate(reference.gates)
        if np.array_equal(gate.matrix.round(9), _HADAMARD.round(9))
    ]
    cut = turns[-size // 2]
    before, after = GateSequence(reference.gates[:cut]), GateSequence(reference.gates[cut:])
    whole = GateSequence(
        [*before.inverse().moved(starts).gates, *own.gates, *after.inverse().moved(ends).gates]
    )

    def phases(inputs: np.ndarray) -> np.ndarray:
        rows = [sum(bit << place for place, bit in enumerate(row)) for row in inputs.tolist()]
        algebra = Columns(columns_of(rows, size), len(rows))
        machine = Machine(algebra, dict(zip(starts, algebra.inputs, strict=True)), algebra.true, 1e-2)
        run(machine, [whole])
        machine.drop_angles(list(machine.clusters))
        for cluster in set(machine.clusters.values()):
            machine.make_classical(cluster, cluster.wires)
        assert [machine.bit(wire) for wire in ends] == algebra.inputs
        ticks = columns_of(machine.phase.word(), len(rows))
        return np.array([radians_of(one - ticks[0]) for one in ticks])

    # The phase is nearly quadratic in the bits. Fit that, and climb to its two extremes.
    eye, pairs = np.eye(size, dtype=int), list(itertools.combinations(range(size), 2))
    found = phases(np.array([0 * eye[0], *eye, *(eye[a] + eye[b] for a, b in pairs)]))
    form = np.diag(found[1 : size + 1])
    for (a, b), phase in zip(pairs, found[size + 1 :], strict=True):
        form[a, b] = form[b, a] = (phase - form[a, a] - form[b, b]) / 2
    inputs = np.random.default_rng(0).integers(2, size=(256, size))
    signs = np.resize([1, -1], len(inputs))
    for qubit in [*range(size)] * 10:
        inputs[:, qubit] = 0
        inputs[:, qubit] = signs * (form[qubit, qubit] + 2 * inputs @ form[qubit]) > 0
    return float(np.ptp(phases(inputs))) / 2


def main() -> None:
    for case in cases():
        if case["algorithm"] in ALGORITHMS and case["level"] >= 2:
            source, compiled = circuits(case)
            if source.num_qubits >= 40:
                print(f"{case['algorithm']}, level {case['level']}: {least_angle(source, compiled):.5f} rad")


if __name__ == "__main__":
    main()
