"""How far the transpiled Fourier transforms are from their sources, at least.

python -m benchmarks.equivalence.witness

An input that is a basis state half way through the transform stays a product state, to first order in the
dropped rotations. It only gains a phase. The sum of two such inputs is turned by half the difference.
"""

import itertools

import numpy as np

from benchmarks.equivalence.cases import circuits
from benchmarks.equivalence.narrow import side_of
from pytest_qomino._equivalence.fusion import fuse
from pytest_qomino._exact.steps import GateSequence

ALGORITHMS = ("qft", "qpeexact")
_HADAMARD = np.array([[1, 1], [1, -1]]) / 2**0.5
_MOST_DROPPED = 1e-2
"""The largest amplitude that one gate may lose where its result is taken for a product state."""


def product_states_after(sequence: GateSequence, bits: np.ndarray) -> np.ndarray:
    """Return amplitudes by wire, input and value, given `bits` by wire and input.

    The product's own engines would not do: they round tiny rotations, which are what is measured here.
    """
    states = np.eye(2, dtype=complex)[bits]
    for stretch in fuse(sequence.gates):
        if len(stretch.wires) == 1:
            states[stretch.wires[0]] = states[stretch.wires[0]] @ stretch.matrix.T
            continue
        high, low = stretch.wires
        pairs = np.einsum("abcd,ic,id->iab", stretch.matrix.reshape(2, 2, 2, 2), states[high], states[low])
        left, sizes, right = np.linalg.svd(pairs)
        assert sizes[:, 1].max() < _MOST_DROPPED
        states[high], states[low] = left[:, :, 0], right[:, 0]
    return states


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
        bits, due = np.zeros((2, compiled.num_qubits, len(inputs)), dtype=int)
        bits[starts] = due[ends] = inputs.T
        states = product_states_after(whole, bits)
        amplitudes = np.where(due, states[:, :, 1], states[:, :, 0]).prod(axis=0)
        assert np.allclose(abs(amplitudes), 1)
        return np.angle(amplitudes / amplitudes[0])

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
    for algorithm in ALGORITHMS:
        source, compiled = circuits({"algorithm": algorithm, "width": 90, "device": "Heron", "level": 2})
        print(f"{algorithm} on {source.num_qubits} qubits: {least_angle(source, compiled):.5f} rad")


if __name__ == "__main__":
    main()
