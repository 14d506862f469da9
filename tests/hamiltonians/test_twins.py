"""Each kernel against dense matrices. `tests/engines` does the same for the engines."""

import itertools
from random import Random

import numpy as np
import pytest
from qiskit.converters import circuit_to_dag, dag_to_circuit
from qiskit.quantum_info import Operator, SparsePauliOp, random_unitary
from scipy.linalg import expm

from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.program import read_program
from pytest_qomino._exact.steps import Gate, as_one_sequence, steps_of
from pytest_qomino._hamiltonians import sums
from pytest_qomino._hamiltonians.carrying import Carried, Transfer, fused_transfers
from pytest_qomino._hamiltonians.conservation import commutator_bounds
from pytest_qomino._hamiltonians.parts import parts_of
from pytest_qomino._hamiltonians.placement import Placement
from pytest_qomino._hamiltonians.probes import least_angle
from pytest_qomino._hamiltonians.pushed import Pushed
from pytest_qomino._hamiltonians.trotter_error import angle_bounds
from tests.laws.circuits import slipped
from tests.twins import hamiltonians as dense


def matrix_of(terms, width):
    return sums.operator_of(terms, width).to_matrix()


def program_of(circuit):
    return read_program(circuit, Binding(), "The circuit")


def test_every_commutator_and_rotation_of_two_qubits_has_the_right_sign():
    for first, second in itertools.product(range(1, 16), repeat=2):
        a, b = matrix_of({first: 1}, 2), matrix_of({second: 1}, 2)
        assert np.allclose(matrix_of(sums.commutator({first: 1}, {second: 1}), 2), -1j * (a @ b - b @ a))
        terms = {second: 1.0}
        sums.rotate(terms, first, 0.3)
        assert np.allclose(matrix_of(terms, 2), expm(-0.3j * a) @ b @ expm(0.3j * a))


def test_a_sum_on_zeros_acts_as_the_sum_does_there():
    terms = sums.sum_of(dense.random_sum(Random(0), 3, 40))
    reduced = sums.on_zeros(terms, sums.bits_on([1, 2]))
    assert len(reduced) < len(terms)
    assert np.allclose(matrix_of(reduced, 3)[:, :2], matrix_of(terms, 3)[:, :2])


@pytest.mark.parametrize("wires", [(2,), (3, 0), (1, 3, 0)])
def test_a_transfer_conjugates_by_its_gate(wires):
    observable, gate = dense.random_sum(Random(1), 4, 10), random_unitary(2 ** len(wires), seed=1)
    whole = Operator(np.eye(16)).compose(gate, list(wires)).data
    carried = Carried(sums.sum_of(observable), cutoff=0)
    carried.through(Transfer(Gate(gate.data, wires)))
    assert np.allclose(matrix_of(carried.terms, 4), whole @ observable.to_matrix() @ whole.conj().T)


@pytest.mark.parametrize("zeros", [(), (4,)])
def test_the_bounds_on_a_commutator_hold_however_much_is_dropped(zeros):
    rng, observable, num_useful = Random(2), dense.number(5), 0
    for _ in range(40):
        circuit = slipped(dense.random_hopping(rng, 5, 12), rng)
        circuit.rx(0.05, 0)
        circuit.compose(dense.random_hopping(rng, 5, 6), inplace=True)
        matrix, ones = Operator(circuit).data, observable.to_matrix()
        norm = np.linalg.norm((matrix @ ones - ones @ matrix)[:, : 32 >> len(zeros)], 2)
        transfers = fused_transfers(as_one_sequence(steps_of(circuit)).gates)
        forward, backward = (Carried(sums.sum_of(observable), 0.01, max_terms=12) for _ in range(2))
        low, high = commutator_bounds(transfers, forward, backward, zeros, max_work=np.inf)
        assert low - 1e-9 <= norm <= high + 1e-9
        num_useful += low > 0 and forward.dropped_two_norm + backward.dropped_two_norm > 0.01
    assert num_useful > 3


@pytest.mark.parametrize(("order", "steps"), [(1, 1), (1, 6), (2, 1), (2, 5), (4, 2)])
@pytest.mark.parametrize("wrong_by", [0, 0.2])
def test_the_bounds_on_the_angle_hold(order, steps, wrong_by, monkeypatch):
    monkeypatch.setattr("pytest_qomino._hamiltonians.probes._SIZES", (16, 60))
    hamiltonian, time = dense.heisenberg(4), 0.1
    circuit = dense.formula(hamiltonian, time * (1 + wrong_by), order, steps)
    angle = dense.worst_angle(circuit, hamiltonian, time)
    pushed, placement = Pushed(parts_of(program_of(circuit)), 4), Placement(range(4), range(4), 4, ())
    exponent = sums.sum_of(time * hamiltonian)
    for allowed in (angle / 10, angle):
        low, high = angle_bounds(pushed, exponent, placement, allowed, rounding=0)
        assert low <= angle <= high
    probed = least_angle(pushed, exponent, placement, enough=angle)
    assert probed <= angle
    if wrong_by:
        assert probed > angle / 20
    elif order < 4:
        assert high < 5 * angle


def test_steps_are_found_again_after_a_transpiler_has_shuffled_them():
    hamiltonian, placement = dense.heisenberg(8), Placement(range(8), range(8), 8, ())
    written = dense.formula(hamiltonian, 0.5, order=2, reps=10)
    shuffled = dag_to_circuit(circuit_to_dag(written))
    assert list(shuffled.data) != list(written.data)
    highs = [
        angle_bounds(
            Pushed(parts_of(program_of(one)), 8), sums.sum_of(0.5 * hamiltonian), placement, 1e-3, 0
        ).high
        for one in (written, shuffled)
    ]
    assert highs[1] == pytest.approx(highs[0])
    assert highs[0] < 0.1


def test_qiskits_sums_come_back_as_they_went():
    operator = dense.random_sum(Random(3), 70, 10)
    assert sums.operator_of(sums.sum_of(operator), 70).equiv(operator)
    assert sums.sum_of(SparsePauliOp(["II", "XY"], [3, 2])) == {sums.pauli_on("YX", [0, 1]): 2}
