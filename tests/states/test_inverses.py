"""Parties, and the circuits that undo them."""

import itertools

import numpy as np
import pytest
from qiskit.quantum_info import (
    Clifford,
    StabilizerState,
    Statevector,
    partial_trace,
    random_clifford,
    random_statevector,
)

from pytest_qomino._circuits.lowering import lower
from pytest_qomino._circuits.program import count_two_qubit_gates
from pytest_qomino._circuits.wiring import links_of
from pytest_qomino._exact.dense import Dense
from pytest_qomino._states.inverses import invert
from pytest_qomino._states.parties import PAPER_TOLERANCE, find_parties
from pytest_qomino._states.sparse_inverse import sparse_inverse
from pytest_qomino._states.state import State
from tests.twins.circuits import BELL, build, ghz, ghz_amplitudes

FIVE_QUBIT_CODE = StabilizerState.from_stabilizer_list(["XZZXI", "IXZZX", "XIXZZ", "ZXIXZ", "ZZZZZ"])


def parties_by_purity(vector):
    """The paper's definition: a qubit's party is the smallest pure subset that holds it."""
    qubits = range(len(vector).bit_length() - 1)
    subsets = [part for size in range(1, len(qubits) + 1) for part in itertools.combinations(qubits, size)]
    pure = [
        p
        for p in subsets
        if abs(partial_trace(vector, [q for q in qubits if q not in p]).purity() - 1) <= 1e-10
    ]
    return sorted({next(part for part in pure if qubit in part) for qubit in qubits})


def undone(vector, inverse):
    return Statevector(vector).evolve(inverse.circuit).probabilities()[inverse.bits]


@pytest.mark.parametrize("seed", range(25))
def test_parties_are_those_of_the_papers_bipartition_search(seed):
    random = np.random.default_rng(seed)
    code = Statevector(FIVE_QUBIT_CODE.clifford.to_circuit()).data
    kinds = [
        code,
        ghz_amplitudes(3),
        np.array(BELL),
        np.array([0, 1]),
        *(random_statevector(2**n, seed=seed).data for n in (1, 2, 3)),
    ]
    state, places = Dense(), random.permutation(6).tolist()
    while places:
        part = kinds[random.integers(len(kinds))]
        if (size := len(part).bit_length() - 1) <= len(places):
            state.prepare(part, [places.pop() for _ in range(size)])
    vector = state.rows(range(6))[:, 0]
    parties = find_parties(vector, PAPER_TOLERANCE)
    assert [party.places for party in parties] == parties_by_purity(vector)
    assert abs(np.vdot(State(6, tuple(parties)).as_vector(), vector)) == pytest.approx(1)
    assert undone(vector, invert(State.from_vector(vector), PAPER_TOLERANCE)) == pytest.approx(1)


def test_the_papers_example_keeps_the_deterministic_party_and_zeroes_the_rest():
    inverse = invert(State.from_vector(np.kron(BELL, [0, 0, 1, 0]).astype(complex)), PAPER_TOLERANCE)
    assert (inverse.bits, inverse.deterministic) == (0b0010, 0b0011)
    assert all(
        inverse.circuit.find_bit(qubit).index > 1 for gate in inverse.circuit.data for qubit in gate.qubits
    )


def test_a_product_typed_to_four_digits_splits_only_at_the_default_tolerance():
    typed = np.round(Statevector(build(2, ("ry", 1.3, 0), ("ry", 2.1, 1))).data, 4)
    typed /= np.linalg.norm(typed)
    assert [len(find_parties(typed, tolerance)) for tolerance in (PAPER_TOLERANCE, 2.5e-7)] == [1, 2]


def test_a_lone_qubit_takes_one_gate():
    vector = random_statevector(2, seed=1).data
    inverse = invert(State.from_vector(vector), 1e-9)
    assert (len(inverse.circuit), undone(vector, inverse)) == (1, pytest.approx(1))


def test_ghz_amplitudes_are_undone_along_the_programs_own_links():
    links = [(3, 0), (0, 5), (5, 1), (5, 6), (6, 2), (2, 4)]
    inverse = invert(State.from_vector(ghz_amplitudes(7).astype(complex)), 1e-9, links)
    assert {frozenset(link) for link in links_of(inverse.circuit)} == {frozenset(link) for link in links}
    assert count_two_qubit_gates(inverse.circuit) == 6


@pytest.mark.parametrize("seed", range(10))
def test_stabilizer_amplitudes_get_a_short_clifford(seed):
    vector = Statevector(random_clifford(6, seed=seed).to_circuit()).data
    inverse = invert(State.from_vector(vector), 1e-9)
    assert set(inverse.circuit.count_ops()) <= {"h", "s", "x", "cx", "u"}
    assert count_two_qubit_gates(inverse.circuit) <= 9
    assert undone(vector, inverse) == pytest.approx(1)


def test_a_wide_clifford_reference_is_resynthesised_only_when_that_is_shorter():
    padded = ghz(30, *[("cz", qubit, qubit + 2) for qubit in range(28)])
    inverse = invert(State.from_circuit(padded), 1e-9)
    assert count_two_qubit_gates(inverse.circuit) == 29
    assert StabilizerState(Clifford(padded.compose(inverse.circuit))).probabilities_dict() == {"0" * 30: 1}


def test_the_reference_is_used_when_it_beats_generic_preparation():
    layer = [("ry", 0.3 + qubit, qubit) for qubit in range(5)] + [
        ("cx", qubit, qubit + 1) for qubit in range(4)
    ]
    reference = build(6, *layer, *layer, ("x", 5), ("cz", 5, 0))
    vector = Statevector(reference).data
    inverses = [
        invert(state, 1e-9) for state in (State.from_circuit(lower(reference)), State.from_vector(vector))
    ]
    assert [count_two_qubit_gates(inverse.circuit) for inverse in inverses] == [9, 26]
    assert [(inverse.bits, undone(vector, inverse)) for inverse in inverses] == [(32, pytest.approx(1))] * 2


@pytest.mark.parametrize("seed", range(20))
def test_the_sparse_inverse_is_exact_with_its_global_phase(seed):
    random = np.random.default_rng(seed)
    indices = random.choice(64, size=1 + seed % 10, replace=False).tolist()
    vector = np.zeros(64, dtype=complex)
    vector[indices] = random.normal(size=len(indices)) + 1j * random.normal(size=len(indices))
    vector /= np.linalg.norm(vector)
    circuit = sparse_inverse({index: vector[index] for index in indices}, 6)
    assert Statevector(vector).evolve(circuit).data[0] == pytest.approx(1)
