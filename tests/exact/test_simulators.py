"""Each exact simulator against Qiskit's `Statevector`."""

import numpy as np
import pytest
from qiskit.circuit.random import random_circuit, random_clifford_circuit
from qiskit.quantum_info import Pauli, Statevector, random_statevector

from pytest_qomino._circuits.lowering import lower
from pytest_qomino._core.errors import Unfit
from pytest_qomino._exact.dense import Dense
from pytest_qomino._exact.mps import MatrixProduct
from pytest_qomino._exact.sparse import Sparse
from pytest_qomino._exact.stabilizer import Stabilizer
from pytest_qomino._exact.steps import as_one_sequence, steps_of
from tests.twins.circuits import build


def gates_of(circuit):
    return as_one_sequence(steps_of(lower(circuit)))


def awkward_circuit(seed):
    circuit = random_circuit(6, 6, seed=seed)
    circuit.mcx([5, 0, 3, 1, 4], 2)
    circuit.global_phase = 0.4
    return circuit


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", ["dense", "mps", "sparse"])
def test_amplitudes_and_means(kind, seed):
    circuit, start, end = (
        awkward_circuit(seed),
        random_statevector(8, seed=seed),
        random_statevector(64, seed=seed),
    )
    state = {"dense": Dense(), "mps": MatrixProduct(range(6)), "sparse": Sparse()}[kind]
    state.prepare(start.data, [0, 1, 2])
    state.run(gates_of(circuit))
    twin = Statevector.from_label("000").tensor(start).evolve(circuit)
    assert state.pauli_mean({0: "X", 3: "Y", 4: "Z"}) == pytest.approx(
        twin.expectation_value(Pauli("IZYIIX")).real
    )
    assert state.measured(2, 1).weight() == pytest.approx(twin.probabilities([2])[1])
    state.project(end.reverse_qargs().data, [5, 4, 3, 2, 1, 0])
    assert state.zero_amplitude() == pytest.approx(end.inner(twin))


@pytest.mark.parametrize("seed", range(10))
def test_the_stabilizer_simulator(seed):
    circuit = random_clifford_circuit(4, 30, seed=seed).compose(
        build(4, ("rz", np.pi / 2, 0), ("rxx", -np.pi / 2, 1, 3))
    )
    other = Statevector(random_clifford_circuit(4, 30, seed=seed + 99))
    state = Stabilizer()
    state.run(gates_of(circuit))
    state.project(other.data, range(4))
    assert state.weight() == pytest.approx(abs(other.inner(Statevector(circuit))) ** 2, abs=1e-12)


@pytest.mark.parametrize("angle", [1e-6, 0.01, 0.3, np.pi / 2 + 1e-5])
def test_a_gate_or_a_state_that_is_only_nearly_clifford_is_not_rounded(angle):
    with pytest.raises(Unfit):
        Stabilizer().run(gates_of(build(1, ("ry", angle, 0))))
    with pytest.raises(Unfit):
        Stabilizer().project(np.array([1, np.exp(10j * angle)]) / 2**0.5, [0])
