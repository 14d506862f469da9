"""A backend whose gates are Clifford+T."""

import pytest
import qiskit
from qiskit import QuantumCircuit
from qiskit.providers.fake_provider import GenericBackendV2

from pytest_qomino import Expectation, Unitary, check

BASIS = ["h", "s", "sdg", "t", "tdg", "cx", "x"]


def bell(angle):
    circuit = QuantumCircuit(2)
    circuit.h(0)
    circuit.cx(0, 1)
    circuit.t(1)
    if angle:
        circuit.rz(angle, 1)
    return circuit


@pytest.mark.parametrize("angle", [0, 0.3])
@pytest.mark.parametrize("kind", [lambda circuit: circuit, Unitary, lambda _: Expectation("ZZ", 1)])
def test_a_right_circuit_passes_on_shots(kind, angle):
    if angle and qiskit.__version__.startswith("2.3."):
        pytest.skip("Qiskit 2.3 spends 22,000 gates on this rotation, so noise rightly wins.")
    backend = GenericBackendV2(2, basis_gates=BASIS, seed=1)
    verdict = check(bell(angle), kind(bell(angle)), backend=backend)
    assert verdict.passed
    assert verdict.shots


def test_counts_alone_do_not_pass_a_wrong_phase():
    backend = GenericBackendV2(2, basis_gates=BASIS, seed=1)
    assert not check(bell(3.0), bell(0), backend=backend, exact=False)
