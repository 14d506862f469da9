"""Each kernel against dense matrices. `tests/engines` does the same for the engines."""

import itertools
from random import Random

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.converters import circuit_to_dag, dag_to_circuit
from qiskit.quantum_info import Operator, SparsePauliOp, random_unitary
from scipy.linalg import expm

from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.program import read_program
from pytest_qomino._exact.steps import Gate, as_one_sequence, steps_of
from pytest_qomino._hamiltonians import sums
from pytest_qomino._hamiltonians.carrying import Carried, Transfer, fused_transfers
from pytest_qomino._hamiltonians.conservation import commutator_bounds
from pytest_qomino._hamiltonians.excitations import least_change
from pytest_qomino._hamiltonians.letters import least_commutator
from pytest_qomino._hamiltonians.parts import parts_of
from pytest_qomino._hamiltonians.placement import Placement
from pytest_qomino._hamiltonians.probes import least_angle
from pytest_qomino._hamiltonians.pushed import Generated, Pushed
from pytest_qomino._hamiltonians.series import Commutators, most_from_dropped_terms
from pytest_qomino._hamiltonians.taylor import taylor_series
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


@pytest.mark.parametrize("is_right", [True, False])
def test_the_searches_for_a_bug_never_claim_more_than_the_commutator(is_right, monkeypatch):
    monkeypatch.setattr("pytest_qomino._hamiltonians.excitations._MAX_AMPLITUDES", 8)
    monkeypatch.setattr("pytest_qomino._hamiltonians.letters._ROUNDS", ((4, 24),))
    rng, found = Random(4), []
    for _ in range(12):
        circuit = dense.random_hopping(rng, 5, 8)
        if not is_right:
            circuit.rxx(rng.random(), *rng.sample(range(5), 2))
        circuit.compose(dense.random_hopping(rng, 5, 3), inplace=True)
        observable = dense.number(5)
        norm = dense.commutator_norm(Operator(circuit).data, observable)
        transfers = fused_transfers(as_one_sequence(steps_of(circuit)).gates)
        question = sums.sum_of(observable), Placement(range(5), range(5), 5, ()), 1e-9, np.inf
        lows = (
            least_change([one.gate for one in transfers], *question),
            least_commutator(transfers, *question),
        )
        assert max(lows) <= norm + 1e-9
        found.append(min(lows) > 0)
    assert sum(found) == 0 if is_right else sum(found) > 5


def test_the_searches_follow_qubits_that_end_on_other_wires():
    circuit = QuantumCircuit(3)
    circuit.swap(0, 1)
    circuit.swap(1, 2)
    transfers = fused_transfers(as_one_sequence(steps_of(circuit)).gates)
    terms = sums.sum_of(SparsePauliOp(["IIZ", "IZI", "ZII"], [1, 2, 4]))
    for ends, is_right in (([2, 0, 1], True), ([1, 2, 0], False)):
        question = terms, Placement(range(3), ends, 3, ()), 1e-9, np.inf
        assert (least_change([one.gate for one in transfers], *question) == 0) == is_right


def test_dropped_terms_change_no_power_by_more_than_their_bound():
    x, y, z = (sums.pauli_on(letter, [0]) for letter in "XYZ")
    error, commutators = 1e-3, Commutators([x, y, z])
    for _ in range(3):
        commutators.deepen()
    others = [Generated({z: 1.0}, (0.7, 0.2, 0.0, 0.0), 0)]
    kept = Generated({x: 1.0}, (1.5, 0.0, 0.0, 0.0), 0, error)
    true = kept._replace(generator={x: np.cos(error), y: np.sin(error)})
    values = [commutators.expand([*others, one, *others]).values for one in (kept, true)]
    changes = np.linalg.norm(values[0] - values[1], axis=0)
    bounds = most_from_dropped_terms([*others, kept, *others])
    assert all(changes <= bounds)
    assert changes[0] == pytest.approx(bounds[0])
    assert changes[3] > bounds[3] / 100


@pytest.mark.parametrize(
    "function",
    [
        lambda t, f: 3 - t * t / 7 + t**3,
        lambda t, f: 2 / (1 + t * t) - (1 - t) / (3 - t),
        lambda t, f: 2**t - (1.5 + t) ** t + (4 + t) ** 0.5,
        lambda t, f: f("sin", 1 + t) * f("cos", t * t - 0.2) - f("tan", 0.3 + t),
        lambda t, f: f("arcsin", 0.2 + t) / f("arccos", 0.1 - t) + f("arctan", 0.5 + t),
        lambda t, f: 1 - f("exp", -t) / f("log", 3 + t),
    ],
)
def test_a_power_series_is_that_of_cauchys_integral(function):
    radius, points = 0.25, np.exp(2j * np.pi * np.arange(64) / 64)
    values = function(radius * points, lambda name, inner: getattr(np, name)(inner))
    expected = np.fft.fft(values)[:5].real / 64 / radius ** np.arange(5)
    angle = function(dense.TIME, lambda name, inner: getattr(inner, name)())
    assert taylor_series(angle, dense.TIME) == pytest.approx(expected, abs=1e-10)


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
