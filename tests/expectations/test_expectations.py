"""`Unitary`, `TruthTable`, `Distribution`, `MostLikely`, `Expectation` and `Resources`."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.classical import expr
from qiskit.circuit.library import (
    CCXGate,
    CCZGate,
    CXGate,
    CZGate,
    HGate,
    MCPhaseGate,
    RZGate,
    quantum_volume,
)
from qiskit.circuit.random import random_circuit
from qiskit.primitives import StatevectorSampler
from qiskit.quantum_info import Operator, Pauli, SparseObservable, SparsePauliOp, random_clifford

from pytest_qomino import (
    Distribution,
    Expectation,
    MostLikely,
    Resources,
    TruthTable,
    Unitary,
    UsageError,
    _check,
    check,
)
from pytest_qomino._diagnosis.clues import lines_of
from tests.twins.circuits import build, drowned, ghz, teleportation
from tests.twins.fakes import fake_backend

EVEN = Distribution({"00": 0.5, "11": 0.5})
GROVER = build(
    2,
    ("h", [0, 1]),
    ("x", 1),
    ("cz", 0, 1),
    ("x", 1),
    ("h", [0, 1]),
    ("z", [0, 1]),
    ("cz", 0, 1),
    ("h", [0, 1]),
)
AND_BY_ANCILLA = build(4, ("ccx", 0, 1, 3), ("cx", 3, 2), ("ccx", 0, 1, 3))
COIN_TWICE = build(1, ("h", 0), ("measure", 0, 0), ("x", 0), ("measure", 0, 1), clbits=2)
RIGHT_AND_WRONG = [
    (Unitary(CZGate()), build(2, ("h", 1), ("cx", 0, 1), ("h", 1)), build(2)),
    (Unitary(np.diag([1, 1, 1, np.exp(0.5j)])), build(2, ("cp", 0.5, 0, 1)), build(2)),
    (Unitary(Operator(CCZGate())), CCZGate(), build(3)),
    (Unitary([[0.707, 0.707], [0.707, -0.707]]), HGate(), build(1, ("ry", np.pi / 2, 0))),
    (Unitary(Pauli("XZ")), build(2, ("z", 0), ("x", 1)), build(2, ("x", 1))),
    (
        Unitary(CXGate(), clean_ancillas=[1]),
        build(3, ("cx", 0, 1), ("cx", 1, 2), ("cx", 0, 1)),
        build(3, ("cx", 0, 1), ("cx", 1, 2)),
    ),
    (TruthTable(lambda x: x == 3, inputs=[0, 1], outputs=[2]), CCXGate(), build(3, ("cx", 0, 2))),
    (TruthTable({"01": "11", 2: 2}), CXGate(), build(2, ("cx", 1, 0))),
    (EVEN, ghz(2), build(2, ("ry", np.pi / 2 + 0.5, 0), ("cx", 0, 1))),
    (EVEN, ghz(2, ("measure_all",)), build(2, ("h", [0, 1]))),
    (
        Distribution({1: 0.5, 2: 0.5}),
        COIN_TWICE,
        build(1, ("h", 0), ("measure", 0, 0), ("measure", 0, 1), clbits=2),
    ),
    (MostLikely("01"), GROVER, GROVER.reverse_bits()),
    (MostLikely("000", "111"), ghz(3), ghz(3, ("x", 0))),
    (Expectation({"ZZ": 1, "XX": 0.5, "II": 2}, 3.5), ghz(2), ghz(2, ("z", 0))),
    (Expectation("Y", np.sin(0.7)), build(1, ("rx", -0.7, 0)), build(1, ("rx", 0.7, 0))),
]


@pytest.mark.parametrize(("expected", "right", "wrong"), RIGHT_AND_WRONG)
@pytest.mark.parametrize(
    "settings", [{}, {"backend": "fake_cairo"}, {"backend": "fake_cairo", "exact": False}]
)
def test_the_right_circuit_passes_and_the_wrong_one_is_a_bug(expected, right, wrong, settings):
    verdict = check(right, expected, **settings)
    assert (verdict.outcome, verdict.shots > 0) == ("pass", bool(settings))
    assert check(wrong, expected, **settings).outcome == "bug"


@pytest.mark.parametrize(
    "expected",
    [Distribution({"1111": 1}), MostLikely("1111"), Expectation("IZII", -1), TruthTable({0: 15})],
)
def test_a_drowned_circuit_is_never_a_bug(expected):
    outcomes = [
        check(drowned(300), expected, backend="fake_almaden", exact=exact).outcome for exact in (True, False)
    ]
    assert outcomes == ["noise", "undecided"]


class TestUnitary:
    def test_it_names_an_input_on_which_the_two_differ(self):
        assert "the input (|00> + |11>)/sqrt(2)." in check(build(2), Unitary(CZGate())).reason
        assert "the input |011>." in check(build(3), Unitary(CCXGate())).reason
        assert (
            "on the input |1+>"
            in check(build(2), Unitary(CZGate()), backend="fake_cairo", exact=False).reason
        )

    @pytest.mark.parametrize("seed", range(12))
    @pytest.mark.parametrize("width", [3, 8])
    def test_the_verdict_follows_the_fidelity_on_the_worst_input(self, width, seed):
        """A rotation by t anywhere gives cos(t / 2)^2 on the worst input, which is 1 - 1e-6 at 0.002."""
        angle, (before, after) = (
            [0, 0.0019, 0.0021, 0.3][seed % 4],
            (random_circuit(width, 2, seed=seed + s) for s in (0, 50)),
        )
        circuit = before.compose(build(width, ("rx", angle, seed % width))).compose(after)
        assert check(circuit, Unitary(before.compose(after))).passed == (angle < 0.002)

    def test_a_small_phase_on_one_basis_state_of_many_is_found(self):
        verdict = check(MCPhaseGate(0.01, 12), Unitary(build(13)))
        assert (verdict.outcome, "1" * 13 in verdict.reason) == ("bug", True)

    @pytest.mark.parametrize("width", [2, 9])
    def test_rounding_hides_no_difference_when_the_fidelity_must_be_1(self, width):
        circuit = random_circuit(width, 3, seed=4)
        assert check(circuit, Unitary(circuit), min_fidelity=1)
        assert not check(build(width, ("cp", 1e-4, 0, 1)).compose(circuit), Unitary(circuit), min_fidelity=1)

    def test_wide_cliffords(self):
        circuit = random_clifford(40, seed=2).to_circuit()
        assert check(circuit.compose(build(40, ("s", 3), ("s", 3), ("z", 3))), Unitary(circuit))
        assert not check(build(40, ("cz", 5, 30)).compose(circuit), Unitary(circuit))

    def test_qubits_places_the_operator_and_the_others_must_be_untouched(self):
        assert check(
            build(3, ("cx", 2, 0)), Unitary(CXGate()), qubits=[2, 0], backend="fake_cairo", exact=False
        )
        assert not check(build(3, ("cx", 2, 0), ("z", 1)), Unitary(CXGate()), qubits=[2, 0])
        assert check(AND_BY_ANCILLA, Unitary(CCXGate(), clean_ancillas=[3]))
        assert not check(AND_BY_ANCILLA, Unitary(CCXGate()), qubits=[0, 1, 2])

    def test_measurement_based_uncomputation(self):
        circuit = build(3, ("ccx", 0, 1, 2), ("s", 2), ("h", 2), ("measure", 2, 0), clbits=1)
        unfixed = circuit.copy()
        unfixed.reset(2)
        with circuit.if_test((0, 1)):
            circuit.cz(0, 1)
            circuit.x(2)
        expected = Unitary(np.diag([1, 1, 1, 1j]), clean_ancillas=[2])
        assert [check(given, expected).outcome for given in (circuit, unfixed)] == ["pass", "bug"]

    def test_layouts_on_either_side(self):
        circuit = build(5, ("h", 0), *[("cp", 0.3 * q, 0, q) for q in range(1, 5)], ("swap", 1, 3))
        transpiled = transpile(circuit, fake_backend("fake_manila"), seed_transpiler=1)
        assert check(transpiled, Unitary(circuit))
        assert check(circuit, Unitary(transpiled))
        assert not check(transpiled, Unitary(circuit.reverse_bits()))

    def test_the_global_phase(self):
        assert check(RZGate(0.4), Unitary(build(1, ("p", 0.4, 0))))
        assert "-0.2 rad" in check(RZGate(0.4), Unitary(build(1, ("p", 0.4, 0))), global_phase="check").reason

    def test_counts_from_a_sample_of_the_inputs_never_pass(self):
        assert check(build(9), Unitary(build(9)), backend="fake_cairo", exact=False).outcome == "undecided"


def test_a_truth_table_on_many_qubits_and_rows_names_the_wrong_ones():
    copy = build(40, *[("cx", qubit, qubit + 28) for qubit in range(12)])
    table = TruthTable(lambda x: x, inputs=range(12), outputs=range(28, 40))
    assert check(copy, table)
    verdict = check(copy.compose(build(40, ("mcx", list(range(12)), 28))), table)
    assert "1 of 4,096 rows" in verdict.reason
    assert "Input 4095 (111111111111): expected 4095 (111111111111), got 4094" in verdict.diagnosis[0]


def test_a_truth_table_of_a_dynamic_circuit():
    table = TruthTable({0: 0, 1: 1}, inputs=[0], outputs=[2])
    assert [check(teleportation(crossed=crossed), table).outcome for crossed in (False, True)] == [
        "pass",
        "bug",
    ]


def test_outcomes_are_the_clbits_as_wired():
    circuit = build(2, ("x", 0), ("measure", [0, 1], [2, 0]), clbits=3)
    assert check(circuit, Distribution({"100": 1}), backend="fake_cairo", exact=False)
    assert check(circuit, Distribution({"10": 1}))
    assert check(circuit, Distribution({"01": 1}), qubits=[0, 1])
    assert check(build(2, ("x", 0), ("measure_all",), clbits=2), MostLikely("01 00"))


@pytest.mark.parametrize("backend", ["ideal", "fake_cairo"])
def test_outcomes_that_are_all_written_inside_control_flow(backend):
    circuit = build(2, ("x", 1), clbits=3)
    with circuit.if_test(expr.logic_not(circuit.clbits[2])):
        circuit.measure(1, 1)
    assert check(circuit, Distribution({"010": 1}), backend=backend, exact=False)


def test_a_tie_is_not_most_likely():
    assert check(ghz(2), MostLikely("00")).outcome == "bug"
    assert check(ghz(2), MostLikely("00"), backend="fake_cairo", exact=False).outcome == "undecided"


def test_wide_outcomes_and_means():
    zeros, ones = "0" * 80, "1" * 80
    assert check(ghz(80), Distribution({zeros: 0.5, ones: 0.5}))
    assert not check(ghz(80), MostLikely(zeros))
    assert check(build(80, ("ry", 0.1, range(80))), MostLikely(zeros))
    assert not check(build(80, ("h", range(80))), Distribution({zeros: 1}))
    assert not check(build(80, ("h", range(80))), MostLikely(zeros))
    assert check(ghz(80, ("p", 1, 7)), Expectation("X" * 80, np.cos(1)))


@pytest.mark.parametrize(
    ("counts", "expected", "outcome"),
    [
        ({"00": 480, "11": 470, "01": 30, "10": 20}, EVEN, "undecided"),
        ({"0x0": 500, "0x3": 524}, EVEN, "pass"),
        ({"0 0": 700, "1 1": 300}, EVEN, "bug"),
        ({"01": 500, "10": 500}, EVEN, "bug"),
        ({"00": 250, "01": 250, "10": 250, "11": 250}, EVEN, "undecided"),
        ({"00": 3, "11": 2}, EVEN, "undecided"),
        ({"101": 400, "001": 200, "000": 100}, MostLikely("101"), "pass"),
        ({5: 50, 2: 900, 0: 50}, MostLikely("101"), "bug"),
        ({"1111": 80, "0011": 140, "0000": 130, "0001": 130, "0010": 120}, MostLikely("1111"), "undecided"),
    ],
)
def test_counts_in_place_of_a_circuit(counts, expected, outcome):
    verdict = check(counts, expected)
    assert (verdict.outcome, verdict.shots) == (outcome, sum(counts.values()))


def test_a_samplers_bit_array_serves_as_counts():
    assert check(StatevectorSampler(seed=1).run([ghz(2, ("measure_all",))]).result()[0].data.meas, EVEN)


@pytest.mark.parametrize(
    "observable",
    [
        "IZ",
        Pauli("IZ"),
        {"IZ": 1},
        [("IZ", 1)],
        SparsePauliOp("IZ"),
        SparseObservable("IZ"),
        np.diag([1, -1, 1, -1]),
        Operator(Pauli("IZ")),
    ],
)
def test_each_form_of_an_observable(observable):
    assert [bool(check(build(2, ("x", 0)), Expectation(observable, value))) for value in (-1, 1)] == [
        True,
        False,
    ]


def test_atol_and_laid_out_observables():
    circuit = build(2, ("ry", 0.5, 0))
    assert [bool(check(circuit, Expectation("IZ", 0.9, atol=atol))) for atol in (None, 0.01, 0.03)] == [
        False,
        False,
        True,
    ]
    transpiled = transpile(circuit, fake_backend("fake_manila"), initial_layout=[3, 1])
    for observable in (SparsePauliOp("IZ"), SparsePauliOp("IZ").apply_layout(transpiled.layout)):
        assert check(transpiled, Expectation(observable, np.cos(0.5)), backend="fake_manila")
    assert check(circuit, Expectation("IZ", np.cos(0.5), atol=1e-4), exact=False).outcome == "undecided"


def test_resources_count_narrow_gates_and_with_a_backend_the_routed_ones():
    assert [bool(check(CCXGate(), Resources(max_two_qubit_gates=limit))) for limit in (5, 6)] == [False, True]
    assert not check(CCXGate(), Resources(max_two_qubit_gates=6), backend="fake_cairo")
    measured = ghz(4, ("swap", 2, 3), ("measure_all",))
    assert [bool(check(measured, Resources(max_depth=limit, max_two_qubit_gates=4))) for limit in (4, 5)] == [
        False,
        True,
    ]
    assert check(teleportation(), Resources(max_depth=7, max_two_qubit_gates=2))


BAD_INPUTS = [
    (lambda: check(ghz(2), Unitary(np.ones((4, 4)))), "not unitary"),
    (lambda: check(ghz(2), Unitary(np.eye(3))), "shape"),
    (lambda: check(ghz(2), Unitary(np.full((4, 4), np.nan))), "NaN"),
    (lambda: check(ghz(2), Unitary(None)), "shape|Give a matrix"),
    (lambda: check(ghz(3), Unitary(CXGate())), "clean_ancillas"),
    (lambda: check(ghz(2), Unitary(CXGate()), initial=1), "chooses the inputs"),
    (lambda: check(ghz(3), Unitary(teleportation())), "gates alone"),
    (
        lambda: check(quantum_volume(30, seed=1).compose(build(30, ("reset", 0))), Unitary(build(30))),
        "too large to compare",
    ),
    (lambda: TruthTable({}), "at least one row"),
    (lambda: check(ghz(2), TruthTable(lambda x: x + 1)), "modulo 4"),
    (lambda: check(ghz(2), TruthTable({"1": 0})), "does not fit 2 qubits"),
    (lambda: check(ghz(2), TruthTable({"01": 0, 1: 0})), "twice"),
    (lambda: check(QuantumCircuit(40), TruthTable(abs)), "limit is 65,536"),
    (lambda: Distribution({"00": 512, "11": 512}), "sum to 1024"),
    (lambda: Distribution({"00": 1.5, "11": -0.5}), "-0.5"),
    (lambda: Distribution({"00": 0.5, 3: 0.5}), "one length"),
    (lambda: Distribution([0.5, 0.25, 0.25]), "Give a dict"),
    (lambda: check(ghz(3), EVEN), "the circuit has 3"),
    (lambda: check(ghz(2), Distribution({4: 1})), "does not fit"),
    (lambda: MostLikely(), "at least one"),
    (lambda: MostLikely(["00", "11"]), "each outcome by itself"),
    (lambda: TruthTable(lambda a, b: a + b), "must take one integer"),
    (lambda: check(ghz(2), Operator(ghz(2))), "wrap it"),
    (lambda: check(StatevectorSampler().run([ghz(2, ("measure_all",))]).result(), EVEN), "the BitArray"),
    (lambda: check(HGate(), MostLikely("0", "1")), "could not fail"),
    (lambda: check({"00": 0.5, "11": 0.5}, EVEN), "whole numbers"),
    (lambda: check({"000": 5}, EVEN), "differ in width"),
    (lambda: check({"00": 0}, EVEN), "no shots"),
    (lambda: check({"00": 5}, "00"), "give the circuit"),
    (lambda: Expectation("Z", np.nan), "finite"),
    (lambda: Expectation("Z", 1, atol=-1), "atol=-1"),
    (lambda: check(HGate(), Expectation("Q", 0)), "letters"),
    (lambda: check(HGate(), Expectation({"X": 1j}, 0)), "Hermitian"),
    (lambda: check(HGate(), Expectation("I", 1)), "says nothing"),
    (lambda: check(ghz(2), Expectation("Z", 0)), "qubits="),
    (lambda: Resources(), "no limit"),
    (lambda: Resources(max_depth=-1), "max_depth=-1"),
]


@pytest.mark.parametrize(("attempt", "message"), BAD_INPUTS, ids=[row[1] for row in BAD_INPUTS])
def test_bad_input(attempt, message):
    with pytest.raises(UsageError, match=message):
        attempt()


def test_the_likeliest_outcome_of_a_wide_circuit_may_be_very_rare():
    assert check(build(120, ("h", range(120)), ("x", 0)), MostLikely("0" * 120)).outcome == "bug"
    wide = build(200, ("ry", 0.9, range(200)))
    assert check(wide, MostLikely("0" * 195 + "1" * 5)).outcome == "bug"
    assert check(build(2), MostLikely("00", "01")).outcome == "bug"


def test_qubits_names_qubits_under_crossed_measurements():
    crossed = build(2, ("x", 0), ("measure", [0, 1], [1, 0]), clbits=2)
    assert [bool(check(crossed, Unitary(Pauli("X")), qubits=[qubit])) for qubit in (0, 1)] == [True, False]
    assert check(crossed, Unitary(crossed), qubits=[0, 1])
    with pytest.raises(UsageError, match="another qubit's clbit"):
        check(crossed, Unitary(Pauli("X"), clean_ancillas=[1]))


@pytest.mark.parametrize("size", [1e-20, 1e20])
def test_the_size_of_a_matrix_does_not_matter(size):
    matrix = np.diag([size, -size])
    assert [bool(check(build(1), Expectation(matrix, value))) for value in (size, 0)] == [True, False]


@pytest.mark.parametrize(
    ("observable", "message"),
    [
        (np.diag([np.nan, 1]), "NaN"),
        (np.diag([np.inf, 1]), "NaN"),
        ({"X": 1e308, "Z": 1e308}, "past 1e"),
        (SparseObservable("0" * 40), "1,099,511,627,776 Pauli terms"),
    ],
)
def test_an_observable_that_cannot_be_summed_is_refused(observable, message):
    with pytest.raises(UsageError, match=message):
        check(build(1), Expectation(observable, 0))


@pytest.mark.parametrize("expected", ["01", Unitary(CXGate()), TruthTable({0: 1}), EVEN, MostLikely("01")])
def test_a_diagnosis_that_fails_costs_no_verdict(expected, monkeypatch):
    def failing(explain):
        yield from explain()
        raise MemoryError("out of memory")

    monkeypatch.setattr(_check, "lines_of", lambda explain: lines_of(lambda: failing(explain)))
    verdict = check(build(2), expected)
    assert (verdict.outcome, verdict.diagnosis[-1]) == ("bug", "The diagnosis stopped here. out of memory")
