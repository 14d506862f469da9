"""When only the order of qubits or of measured bits is wrong, the diagnosis gives the permutation."""

import random
import re

import numpy as np
import pytest
from qiskit import QuantumCircuit, QuantumRegister, transpile
from qiskit.circuit import Parameter
from qiskit.circuit.library import PauliEvolutionGate, PermutationGate
from qiskit.quantum_info import (
    Clifford,
    DensityMatrix,
    Operator,
    Pauli,
    SparsePauliOp,
    Statevector,
    partial_trace,
)
from qiskit.transpiler import CouplingMap

import pytest_qomino as qomino
from pytest_qomino import Equivalent, check
from pytest_qomino._check import Check
from pytest_qomino._core.settings import Settings
from pytest_qomino._suspects.order import search
from pytest_qomino._suspects.order.matching import matches
from pytest_qomino._suspects.order.reordering import Reordering

CYCLE = {0: 1, 1: 2, 2: 0}


@pytest.fixture(autouse=True)
def errors_show(monkeypatch):
    monkeypatch.setattr(search, "HIDDEN_ERRORS", ())


def generic(width, layers=2):
    """With partners far apart, a few layers are too much for light cones."""
    rng, circuit = random.Random(width), QuantumCircuit(width)
    for _ in range(layers):
        for qubit in range(width):
            circuit.u(*(rng.uniform(0.3, 2.8) for _ in range(3)), qubit)
        order = rng.sample(range(width), width)
        for first, second in zip(order[::2], order[1::2], strict=False):
            circuit.rzz(rng.uniform(0.3, 1.2), first, second)
    circuit.rx(0.4, range(width))
    return circuit


def moved(circuit, moves=CYCLE):
    """What was on each key ends on its value."""
    source = {found: wanted for wanted, found in moves.items()}
    return circuit.compose(PermutationGate([source.get(q, q) for q in range(circuit.num_qubits)]))


def measured(circuit, moves=None):
    width = circuit.num_qubits
    result = QuantumCircuit(width, width).compose(circuit)
    result.measure(range(width), [(moves or {}).get(qubit, qubit) for qubit in range(width)])
    return result


def order_in(verdict):
    """Return what the hint is about, and its permutation."""
    assert verdict.outcome == "bug"
    for line in verdict.diagnosis:
        if found := re.search(r"only the order of (.*?)\. .* (\[.*?\]) .* (\[.*?\])", line):
            return found[1], dict(zip(eval(found[2]), eval(found[3]), strict=True))
    return None


AT_THE_END, OF_CLBITS = "the qubits is wrong, at the end", "the measured bits is wrong"


@pytest.mark.parametrize(("width", "layers"), [(3, 2), (7, 2), (30, 8)])
def test_against_a_reference_at_any_width(width, layers):
    right = generic(width, layers)
    assert order_in(check(moved(right), Equivalent(right))) == (AT_THE_END, CYCLE)
    assert order_in(check(measured(right, CYCLE), Equivalent(measured(right)))) == (OF_CLBITS, CYCLE)


@pytest.mark.parametrize("width", [5, 30])
def test_a_whole_circuit_on_other_qubits(width):
    right = generic(width)
    other = QuantumCircuit(width).compose(right, [CYCLE.get(qubit, qubit) for qubit in range(width)])
    assert order_in(check(other, Equivalent(right))) == ("the qubits is wrong, throughout", CYCLE)
    other = transpile(other, basis_gates=["rz", "sx", "cz"], optimization_level=1)
    assert order_in(check(other, Equivalent(right))) == ("the qubits is wrong, throughout", CYCLE)


@pytest.mark.parametrize("width", [6, 30])
def test_inputs_in_another_order(width):
    right = generic(width)
    other = moved(QuantumCircuit(width), {found: wanted for wanted, found in CYCLE.items()}).compose(right)
    assert order_in(check(other, Equivalent(right))) == ("the qubits is wrong, at the start", CYCLE)


def test_measurements_are_blamed_and_no_rotation():
    right = generic(5)
    verdict = check(measured(right, CYCLE), Equivalent(measured(right)))
    assert [one.gate.partition(": ")[2] for one in verdict.suspects] == [
        f"measure on qubit {qubit} into clbit {clbit}" for qubit, clbit in CYCLE.items()
    ]
    assert all(one.is_repair for one in check(moved(right), Equivalent(right)).suspects)


def test_a_routed_circuit_whose_layout_is_lost():
    right = generic(6)
    routed = transpile(
        right,
        coupling_map=CouplingMap.from_line(6),
        initial_layout=range(6),
        basis_gates=["cz", "u"],
        seed_transpiler=1,
    )
    ends = {qubit: end for qubit, end in enumerate(routed.layout.final_index_layout()) if qubit != end}
    assert order_in(check(QuantumCircuit(6).compose(routed), Equivalent(right))) == (AT_THE_END, ends)


def test_with_unbound_parameters_and_in_mid_circuit():
    right = generic(5)
    right.ry(Parameter("a"), 0)
    assert order_in(check(moved(right), Equivalent(right))) == (AT_THE_END, CYCLE)
    wrong, right = measured(generic(3), CYCLE), measured(generic(3))
    for circuit in (wrong, right):
        circuit.h(range(3))
    assert order_in(check(wrong, Equivalent(right))) == (OF_CLBITS, CYCLE)
    assert order_in(check(wrong, qomino.Distribution(right))) == (OF_CLBITS, CYCLE)


def kinds():
    right, clifford = generic(4), QuantumCircuit(4)
    clifford.h(0), clifford.cx(0, 1), clifford.x(2), clifford.s(1), clifford.cx(1, 3), clifford.h(3)
    state, matrix = Statevector(right), Operator(right).data
    kept = state.data[:8]
    observable = SparsePauliOp(["IIIZ", "IIXI", "IYII"], [1, 2, 3])
    images = [Pauli(label).evolve(clifford, frame="s") for label in ("IIIX", "IIXI", "IZII", "IIZI")]
    yield right, state, {}
    yield right, right, {}
    yield right, partial_trace(DensityMatrix(state), [3]), {"qubits": [0, 1, 2]}
    yield right, qomino.Unitary(matrix), {}
    yield right, Equivalent(matrix), {}
    yield right, qomino.Distribution(state.probabilities()), {}
    yield right, qomino.Expectation(observable, state.expectation_value(observable).real), {}
    yield right, qomino.PostSelected(kept / np.linalg.norm(kept), given={3: 0}), {}
    yield right, qomino.BlockEncoding(matrix[:8, :8], [3], 1), {}
    yield clifford, qomino.Stabilizers(Clifford(clifford).to_labels(mode="S")), {}
    sparse = [
        "*".join(f"{p}{k}" for k, p in enumerate(one.to_label().lstrip("-")[::-1]) if p != "I")
        for one in images
    ]
    signs = ["-" * bool(one.phase) for one in images]
    yield clifford, qomino.Flows(*map("{} -> {}{}".format, ["X0", "X1", "Z2", "Z1"], signs, sparse)), {}
    terms = SparsePauliOp(["IIZZ", "IZII", "ZIIZ"], [1, 2, 3])
    yield (
        QuantumCircuit(4).compose(PauliEvolutionGate(terms, 0.2)).decompose(),
        qomino.Evolves(terms, 0.2),
        {},
    )


@pytest.mark.parametrize(("right", "expected", "named"), list(kinds()), ids=lambda one: type(one).__name__)
def test_each_kind(right, expected, named):
    assert check(right, expected, **named)
    assert order_in(check(moved(right), expected, **named)) == (AT_THE_END, CYCLE)
    spoilt = moved(right)
    spoilt.ry(0.7, 1)
    assert order_in(check(spoilt, expected, **named)) is None


def test_bits_that_differ_only_in_their_partners():
    """Three Bell pairs, of which each has a parity of its own."""
    right = QuantumCircuit(40)
    for first in range(0, 6, 2):
        right.h(first)
        right.cx(first, first + 1)
    right.x(3)
    verdict = check(measured(right, {1: 2, 2: 1}), qomino.Distribution(measured(right)))
    words, moves = order_in(verdict)
    assert words == OF_CLBITS
    undone = {found: wanted for wanted, found in moves.items()}
    mended = {
        qubit: undone.get(clbit, clbit)
        for qubit, clbit in (dict(enumerate(range(40))) | {1: 2, 2: 1}).items()
    }
    assert check(measured(right, mended), qomino.Distribution(measured(right)))


def test_functions_of_many_bits():
    right = QuantumCircuit(QuantumRegister(20, "a"), QuantumRegister(20, "b"))
    right.cx(range(20), range(20, 40))
    moves = {20: 27, 27: 33, 33: 20}
    assert order_in(check(moved(right, moves), qomino.Computes(lambda a, b: {"b": a ^ b}))) == (
        AT_THE_END,
        moves,
    )
    rows = {a: a << 20 | a for a in random.Random(1).sample(range(2**20), 30)}
    assert order_in(check(moved(right, moves), qomino.TruthTable(rows))) == (AT_THE_END, moves)


def test_a_measurement_map_at_any_width_for_any_kind():
    right = QuantumCircuit(30)
    right.x([0, 7])
    right.h(1)
    right.cx(1, 20)
    wrong = measured(right, CYCLE)
    detectors = qomino.Detectors([qomino.Detectors.odd([0]), [1, 20], [2]])
    assert order_in(check(wrong, detectors)) == (OF_CLBITS, CYCLE)
    assert order_in(check(wrong, qomino.MostLikely(129, 129 + 2 + 2**20))) == (OF_CLBITS, CYCLE)


def test_one_bitstring_with_as_many_ones_says_little():
    circuit = QuantumCircuit(8)
    circuit.x([0, 1, 3])
    verdict = check(circuit, "01110000")
    assert order_in(verdict) is None
    assert verdict.suspects


def test_a_result_that_changes_places_with_its_copy_is_no_bug():
    right, copying = measured(generic(2)), QuantumCircuit(3, 3).compose(generic(2))
    copying.cx(1, 2)
    copying.measure(range(3), range(3))
    arguments = (Equivalent(right), None, [0, 1], None, Settings.from_values({}))
    made = Check.read(copying, *arguments, clbits=[0, 1])
    assert made.exact.passed
    assert search.proves_a_bug(Reordering(clbits={0: 1, 1: 0}), made.assertion)
    assert not search.proves_a_bug(Reordering(clbits={1: 2, 2: 1}), made.assertion)
    assert not search.proves_a_bug(Reordering(ends={1: 2, 2: 1}), made.assertion)


def test_matches_find_a_permutation_that_only_pairs_show():
    rng = np.random.default_rng(3)
    for _ in range(20):
        graph = np.triu(rng.random((9, 9)) < 0.4, 1).astype(float)
        graph += graph.T
        order = rng.permutation(9)
        other, alike = graph[np.ix_(order, order)], np.zeros((9, 1))
        found = matches(alike, alike, lambda a=graph, b=other: (a[..., None], b[..., None]), 1e-9)
        assert any(np.array_equal(other[np.ix_(places, places)], graph) for places in found)
