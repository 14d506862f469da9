"""Merged gates, shared means and outcomes in arrays, each against the slow and obvious way."""

import itertools
import random

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Operator, Pauli, SparsePauliOp, Statevector, random_pauli_list, random_unitary

from pytest_qomino import Distribution, UsageError, check
from pytest_qomino._assertions.observables import letters_by_place
from pytest_qomino._circuits.lowering import lower
from pytest_qomino._exact.chances import Chances, as_outcomes
from pytest_qomino._exact.dense import Dense, matrix_of
from pytest_qomino._exact.merging import in_groups, in_pairs, narrow_first
from pytest_qomino._exact.mps import MatrixProduct, count_splits
from pytest_qomino._exact.steps import Gate, GateSequence, as_one_sequence, steps_of
from pytest_qomino._expectations.distribution import _reversed
from tests.twins.circuits import build


def gates_of(circuit):
    return as_one_sequence(steps_of(lower(circuit)))


def mixed_circuit(width, seed):
    """Runs on one and two wires in either order, between wider gates and gates with many controls."""
    draw, circuit = random.Random(seed), QuantumCircuit(width, global_phase=0.3)
    for number in range(4 * width):
        wires = draw.sample(range(width), draw.choice([1, 1, 2, 2, 3, min(width, 6)]))
        if len(wires) > 3:
            circuit.mcx(wires[1:], wires[0])
            continue
        for repeat in range(draw.randint(1, 3)):
            own = draw.sample(wires, draw.randint(1, len(wires)))
            circuit.unitary(random_unitary(2 ** len(own), seed=3 * number + repeat), own)
    return circuit


def product_of(gates, width):
    circuit = QuantumCircuit(width)
    for matrix, wires, controls in gates:
        if controls:
            circuit.mcx(list(controls), wires[0])
        else:
            circuit.unitary(matrix, wires)
    return Operator(circuit).data


@pytest.mark.parametrize("seed", range(4))
def test_merging_and_reordering_keep_the_matrix(seed):
    sequence = gates_of(mixed_circuit(5, seed))
    pairs = in_pairs(sequence)
    groups = list(in_groups(narrow_first(pairs, in_use=[seed]), max_wires=3))
    assert len(groups) < len(pairs) < len(sequence.gates)
    assert all(len(wires) <= 3 or len(group) == 1 for group, wires in groups)
    regrouped = [gate for group, _ in groups for gate in group]
    assert np.allclose(product_of(regrouped, 5), product_of(sequence.gates, 5), rtol=0, atol=1e-12)


def test_a_new_wire_is_taken_into_use_only_when_nothing_else_can_run():
    circuit = build(4, ("cx", 0, 1), ("cx", 2, 3), ("ccx", 0, 1, 2), ("cx", 1, 0))
    later = build(4, ("cx", 0, 1), ("cx", 2, 3), ("cx", 1, 0))
    for given, order in [(circuit, [0, 1, 2, 3]), (later, [0, 2, 1])]:
        gates = gates_of(given).gates
        assert [gate.wires for gate in narrow_first(gates, ())] == [gates[index].wires for index in order]


@pytest.mark.parametrize("circuit", [mixed_circuit(14, 0), random_circuit(15, 40, max_operands=2, seed=1)])
def test_a_statevector_that_is_wide_enough_for_groups(circuit):
    state = Dense()
    state.run(gates_of(circuit))
    assert np.allclose(state.rows(range(circuit.num_qubits))[:, 0], Statevector(circuit), rtol=0, atol=1e-12)


@pytest.mark.parametrize("is_dense", [True, False])
@pytest.mark.parametrize("width", [0, 1, 4])
def test_the_mean_of_every_string_with_a_wire_that_no_gate_touches(width, is_dense):
    circuit = QuantumCircuit(width + 1)
    if width:
        circuit.compose(random_circuit(width, 5, seed=width), range(1, width + 1), inplace=True)
    state = Dense() if is_dense else MatrixProduct(range(width + 1))
    state.run(gates_of(circuit))
    state.scale(0.5)
    labels = ["".join(letters) for letters in itertools.product("IXYZ", repeat=width + 1)]
    twin = Statevector(circuit)
    means = state.pauli_means(letters_by_place(SparsePauliOp(labels)))
    assert means == pytest.approx([twin.expectation_value(Pauli(label)).real / 4 for label in labels])


def test_wide_branches_are_merged_only_if_they_depend_on_each_other():
    first, second = np.random.default_rng(0).normal(size=(2, 2**15)) / 2**8 + 0j
    for vectors, count in [([first, second], 2), ([first, second, first - 1j * second], 2), ([first] * 2, 1)]:
        assert len(Dense.fewest([Dense.from_vector(vector, range(15)) for vector in vectors])) == count


def test_letters_are_those_of_qiskits_sparse_list():
    observable = SparsePauliOp(random_pauli_list(3, 100, seed=0)) + SparsePauliOp("III")
    twin = [list(zip(places, letters, strict=True)) for letters, places, _ in observable.to_sparse_list()]
    assert [list(letters.items()) for letters in letters_by_place(observable)] == twin


def test_splits_count_the_swaps_and_wires_then_stay_together():
    circuit = build(5, ("h", 0), ("cx", 0, 4), ("cx", 1, 2), ("cx", 4, 1))
    assert count_splits(steps_of(circuit), range(5)) == 4 + 1 + 1


@pytest.mark.parametrize("scale", [1, 2**70])
def test_chances_are_looked_up_in_any_order(scale):
    given = {5 * scale: 0.5, 0: 0.2, 3 * scale: 0.3}
    chances = Chances.from_dict(given)
    asked = Chances.from_dict(dict.fromkeys([3 * scale, 9 * scale, 1, 5 * scale, 0], 0.0)).outcomes
    assert list(chances.items()) == list(given.items())
    assert chances.of(asked).tolist() == [0.3, 0, 0, 0.5, 0.2]


@pytest.mark.parametrize("num_outcomes", [1, 5, 33, 64])
def test_chances_that_fill_a_table_are_looked_up_as_in_a_dict(num_outcomes):
    draw = random.Random(num_outcomes)
    outcomes = draw.sample(range(num_outcomes * 3 // 2), num_outcomes)
    given = {outcome: draw.random() for outcome in outcomes}
    asked = [*draw.sample(range(200), 200), 2**61]
    found = Chances.from_dict(given).of(np.array(asked))
    assert found.tolist() == [given.get(outcome, 0) for outcome in asked]


@pytest.mark.parametrize("width", [1, 7, 8, 9, 16, 24, 62, 63, 64, 130])
def test_outcomes_are_reversed_as_their_bitstrings_are(width):
    draw = random.Random(width)
    outcomes = [0, 1, 2**width - 1, *[draw.getrandbits(width) for _ in range(20)]]
    backwards = _reversed(as_outcomes(outcomes, width), width)
    assert backwards.tolist() == [int(f"{outcome:0{width}b}"[::-1], 2) for outcome in outcomes]


@pytest.mark.parametrize("width", [62, 63, 64, 65])
def test_outcomes_around_the_size_of_a_machine_integer(width):
    circuit, top = build(width, ("ry", 1.0, width - 1)), 2 ** (width - 1)
    chance = np.sin(0.5) ** 2
    assert check(circuit, Distribution({0: 1 - chance, top: chance})).passed
    assert not check(circuit, Distribution({0: 1})).passed
    assert "reverse" in str(check(circuit, Distribution({0: 1 - chance, 1: chance})))


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (np.array([0.5, np.nan]), "of 1 is nan"),
        (np.array([1.5, -0.5]), "of 1 is -0.5"),
        (np.array([True, False]), "of 0 is True"),
        (np.array([0.5, 0.5j]), "of 0 is"),
        ([0.5, "0.5"], "of 1 is '0.5'"),
        ({"0": 1.0, "1": -1e-16}, "of '1' is -1e-16"),
        ({"0": 0.5, "2": 0.5}, "bitstrings of one length"),
        ({"0": 0.5, 1: 0.5}, "bitstrings of one length"),
        ({-1: 0.5, 1: 0.5}, "bitstrings of one length"),
    ],
)
def test_the_first_bad_probability_is_named(given, words):
    with pytest.raises(UsageError, match=words):
        Distribution(given)


def test_a_matrix_may_act_on_the_wires_that_number_columns():
    matrix = random_unitary(4, seed=1).data
    assert np.allclose(matrix_of(GateSequence([Gate(matrix, (-1, 3))]), (-1, 3)), matrix)
