import math

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import MCXGate, UnitaryGate
from qiskit.quantum_info import random_unitary
from qiskit.synthesis import synth_qft_full

from benchmarks.equivalence.narrow import measure, side_of
from pytest_qomino._core.errors import Unfit
from pytest_qomino._equivalence.cancellation import Cancellation
from pytest_qomino._equivalence.rotations import phase_of
from tests.equivalence.circuits import inserted, routed, scrambler

ALLOWED = 1e-3


def difference(circuit, reference, allowed=ALLOWED, **options):
    return Cancellation(side_of(circuit), side_of(reference), allowed, **options).in_full


def test_the_bounds_hold_the_dense_simulators_angle_on_generated_pairs():
    rows = [measure(seed) for seed in range(24)]
    assert [seed for seed, row in enumerate(rows) if not row["is_right"]] == []
    outcomes = [row["outcome"] for row in rows]
    assert min(outcomes.count("pass"), outcomes.count("bug")) > 4


@pytest.mark.parametrize("level", range(4))
def test_a_routed_circuit_equals_its_source_in_either_role_with_its_global_phase(level):
    source = scrambler()
    compiled = routed(source, level)
    compiled.global_phase += 0.3
    there, back = difference(compiled, source), difference(source, compiled)
    assert max(there.upper, back.upper) < 1e-7
    assert (there.phase, back.phase) == pytest.approx((0.3, -0.3))


def test_one_fault_is_measured_exactly_and_its_gates_are_named_on_both_sides():
    source = scrambler()
    place = next(i for i, gate in enumerate(source.data) if i > 120 and gate.name == "cx")
    faulty = source.copy()
    faulty.data[place] = faulty.data[place].replace(qubits=source.data[place].qubits[::-1])
    found = difference(faulty, source)
    assert found.lower == pytest.approx(math.pi / 2)
    assert found.num_wires == 2
    for gates in (found.circuit_gates, found.reference_gates):
        assert place in gates
        assert len(gates) <= 5


@pytest.mark.parametrize(("angle", "is_equal"), [(0.00199, True), (0.00201, False)])
def test_the_verdict_turns_at_the_allowed_angle(angle, is_equal):
    source = scrambler()
    found = difference(routed(inserted(source, 140, "rzz", angle, 3, 17)), source)
    assert found.is_decided(ALLOWED)
    assert (found.upper <= ALLOWED) == is_equal


def test_many_small_faults_add_up_and_never_pass_beyond_the_budget():
    source = faulty = scrambler()
    for qubit in range(10):
        faulty = inserted(faulty, 135, "rx", 3e-4, qubit)
    found = difference(faulty, source)
    assert found.lower <= 1.5e-3 + 1e-9 <= found.upper + 2e-9
    assert difference(faulty, source, allowed=5e-3).upper <= 5e-3


def test_an_approximate_fourier_transform_passes_only_where_the_budget_allows():
    exact, cut = synth_qft_full(30), synth_qft_full(30, approximation_degree=18)
    dropped = sum((30 - reach) * math.pi / 2**reach for reach in range(12, 30))
    assert difference(cut, exact).upper > ALLOWED
    assert difference(cut, exact, allowed=0.1).upper < dropped


def test_commuting_gates_may_come_in_any_order():
    pairs = [(a, b) for a in range(30) for b in range(a) if (a * b) % 3]

    def qaoa(seed):
        circuit = QuantumCircuit(30)
        for layer in (1, 2):
            for a, b in np.random.default_rng(seed + layer).permutation(pairs).tolist():
                circuit.rzz(0.1 * layer + a / 50, a, b)
            circuit.rx(0.7, range(30))
        return circuit

    assert difference(qaoa(0), qaoa(5)).upper < 1e-9


def test_parts_that_are_built_differently_are_crossed_and_a_fault_between_them_is_found():
    def build(is_refactored):
        circuit = QuantumCircuit(30)
        for seed in range(4):
            circuit.compose(scrambler(layers=2, seed=seed), inplace=True)
            circuit.ccx(*((1, 0, 2) if is_refactored else (0, 1, 2)))
            for pair in [(5, 6), (6, 7)] * 2 if is_refactored else [(5, 7)]:
                circuit.cx(*pair)
        return circuit

    assert difference(build(True), build(False)).upper < 1e-9
    assert difference(inserted(build(True), 230, "ry", 0.05, 9), build(False)).lower == pytest.approx(0.025)


def test_a_clean_ancilla_is_used_only_if_it_starts_in_zero():
    source, circuit = QuantumCircuit(31), QuantumCircuit(31)
    for seed in range(3):
        for each in (source, circuit):
            each.compose(scrambler(layers=2, seed=seed), range(30), inplace=True)
        source.mcx([0, 1, 2], 3)
        circuit.ccx(0, 1, 30)
        circuit.ccx(30, 2, 3)
        circuit.ccx(0, 1, 30)
    assert difference(circuit, source, zeros=[30]).upper < 1e-9
    assert difference(circuit, source).upper > ALLOWED
    del circuit.data[-1]
    assert difference(circuit, source, zeros=[30]).lower > 1


def test_wide_gates_cancel_whole_and_a_missing_control_is_a_bug():
    matrix = UnitaryGate(random_unitary(2**7, seed=0))

    def build(controls):
        circuit = scrambler(layers=3)
        circuit.append(MCXGate(len(controls)), [*controls, 29])
        circuit.append(matrix, range(7))
        return circuit.compose(scrambler(layers=3, seed=1))

    assert difference(build(range(29)[::-1]), build(range(29))).upper < 1e-9
    assert difference(build(range(28)), build(range(29))).lower > 0.1


def test_different_unitaries_that_prepare_one_state_are_no_bug_as_states():
    source = scrambler()
    circuit = inserted(source, 0, "cz", 4, 9)
    assert difference(circuit, source).lower > 1
    assert difference(circuit, source, zeros=range(30)).upper < 1e-6
    assert difference(inserted(source, 50, "ry", 0.3, 4), source, zeros=range(30)).lower > 0.01


def test_unrelated_circuits_are_left_undecided():
    found = difference(scrambler(layers=20), scrambler(layers=20, seed=1))
    assert (found.lower, found.upper) == (0, math.pi / 2)
    assert len(found.reference_gates) == 900


def test_a_reference_that_uses_a_qubit_that_is_not_looked_at_is_refused():
    with pytest.raises(Unfit):
        difference(scrambler(), scrambler(), zeros=[0], ignored=[0])


def test_a_phase_that_underflows_is_zero():
    assert phase_of(complex(4, 5e-324)) == 0
