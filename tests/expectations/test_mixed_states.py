"""A `DensityMatrix` as the expected state, and a `Distribution` from an array or a circuit."""

import numpy as np
import pytest
from qiskit.circuit import Parameter
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import (
    DensityMatrix,
    Statevector,
    partial_trace,
    random_density_matrix,
    state_fidelity,
)

from pytest_qomino import Distribution, UsageError, check
from tests.twins.circuits import BELL, build, ghz, teleportation

CLASSICAL = DensityMatrix(np.diag([0.5, 0, 0, 0.5]))


@pytest.mark.parametrize("seed", range(8))
def test_fidelity_and_entries_agree_with_qiskit(seed):
    circuit = random_circuit(4, 4, seed=seed)
    circuit.reset(seed % 4)
    circuit.cx((seed + 1) % 4, seed % 4)
    own, other = (
        partial_trace(DensityMatrix(circuit), [1, 3]),
        random_density_matrix(4, 1 + seed % 4, seed=seed),
    )
    assert check(circuit, own, qubits=[0, 2], atol=1e-10)
    assert check(circuit, own.reverse_qargs(), qubits=[2, 0], min_fidelity=1)
    assert check(circuit, other, qubits=[0, 2]).fidelity == pytest.approx(
        state_fidelity(own, other), abs=1e-6
    )
    size = np.abs(own.data - other.data).max()
    assert [bool(check(circuit, other, qubits=[0, 2], atol=size * f)) for f in (0.999, 1.001)] == [
        False,
        True,
    ]


def test_part_of_a_wide_circuit():
    assert check(ghz(60), CLASSICAL, qubits=[3, 59])
    tilted = ghz(30, ("sx", 29), ("x", 3))
    expected = partial_trace(Statevector(ghz(3, ("sx", 2), ("x", 1))), [0])
    assert [bool(check(tilted, expected, qubits=q)) for q in ([3, 29], [29, 3])] == [True, False]
    assert "<00|rho|11>  expected +0.0000, got +0.5000" in str(check(ghz(2), CLASSICAL))


def test_counts_tell_a_mixture_from_a_superposition():
    verdict = check(ghz(3), CLASSICAL, qubits=[0, 1], backend="fake_manila")
    assert verdict.passed
    assert 0 < verdict.device_error < 0.3
    alone = {"backend": "fake_manila", "exact": False}
    assert check(ghz(3), CLASSICAL, qubits=[0, 1], **alone)
    assert check(ghz(2), CLASSICAL, **alone).outcome == "bug"
    assert check(ghz(2), DensityMatrix(Statevector(BELL)), **alone).expected_bits == "00"
    leaning = DensityMatrix(0.9 * DensityMatrix.from_label("r").data + 0.05 * np.eye(2))
    for gate, outcome in [("s", "pass"), ("sdg", "bug")]:
        circuit = build(2, ("h", 0), (gate, 0), ("ry", 2 * np.arcsin(0.05**0.5), 1), ("cz", 1, 0))
        assert check(circuit, leaning, qubits=[0], **alone).outcome == outcome


@pytest.mark.parametrize("seed", range(4))
def test_an_array_and_a_circuit_give_qiskits_probabilities(seed):
    circuit, other = (random_circuit(3, 4, seed=seed + more) for more in (0, 9))
    own, chances = Statevector(circuit).probabilities(), Statevector(other).probabilities()
    for given in (chances, chances.tolist(), other):
        fidelity = check(circuit, Distribution(given)).fidelity
        assert fidelity == pytest.approx(np.sqrt(own * chances).sum() ** 2, abs=1e-7)
    assert check(circuit.compose(build(3, ("t", range(3)), ("h", 1))), Distribution(circuit), qubits=[2, 0])


def test_a_reference_is_read_as_the_circuit_is():
    crossed = build(2, ("x", 0), ("measure", [0, 1], [1, 0]), clbits=2)
    assert [bool(check(build(2, ("x", q)), Distribution(crossed))) for q in (0, 1)] == [False, True]
    assert check(build(2, ("h", [0, 1])), Distribution(teleportation()))
    angle = Parameter("a")
    assert check(build(1, ("rx", angle, 0)), Distribution(build(1, ("ry", angle, 0))), parameters={"a": 1})
    assert check(ghz(70, ("z", 0)), Distribution(ghz(70)))
    assert not check(ghz(70, ("x", 0)), Distribution(ghz(70)))
    assert check(ghz(2), Distribution(ghz(2)), backend="fake_manila").device_error > 0
    assert check({"00": 510, "11": 490}, Distribution(ghz(2)))
    assert not check({"00": 510, "01": 490}, Distribution(ghz(2)))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: check(ghz(2), DensityMatrix(np.eye(4))), "trace 4"),
        (lambda: check(ghz(2), DensityMatrix(np.diag([1.5, -0.5, 0, 0]))), "eigenvalue -0.5"),
        (lambda: check(ghz(1), DensityMatrix([[0.5, 0.5], [0, 0.5]])), "not Hermitian"),
        (lambda: check(ghz(1), DensityMatrix([[np.nan, 0], [0, 0.5]])), "NaN"),
        (lambda: check(ghz(2), DensityMatrix(np.eye(3) / 3)), "state of qubits"),
        (lambda: check(ghz(3), CLASSICAL), "qubits="),
        (lambda: check(ghz(2), CLASSICAL, initial=CLASSICAL), "whole of expected"),
        (lambda: Distribution(np.array(BELL)), "sum to 1.41"),
        (lambda: Distribution([0.5j, 0.5]), "real number"),
        (lambda: Distribution(Statevector(BELL)), r"probabilities\(\)"),
        (lambda: Distribution(np.eye(2) / 2), "array of 2"),
        (lambda: check(ghz(3), Distribution([0.5, 0.5])), "the circuit has 3"),
        (lambda: check(ghz(17), Distribution(build(17, ("h", range(17))))), "over 65,536 outcomes"),
    ],
)
def test_bad_input(attempt, message):
    with pytest.raises(UsageError, match=message):
        attempt()
