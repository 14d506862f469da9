"""What decides a check, whether that is a proof, and that no width is a cliff."""

import json
import random

import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.quantum_info import Operator, Statevector

from pytest_qomino import (
    Distribution,
    Equivalent,
    Expectation,
    MostLikely,
    PostSelected,
    Resources,
    TruthTable,
    Unitary,
    check,
)
from tests.twins.circuits import build, chain, drowned, ghz

TURN = build(1, ("rx", Parameter("a"), 0))


def rebuilt(width):
    """Two circuits that are equal, though their gates do not pair off."""
    first, second = chain(width, 3), chain(width, 3)
    for qubit in range(width - 2):
        a, b, c = qubit, qubit + 1, qubit + 2
        first.compose(
            build(width, ("t", b), ("cx", a, b), ("cx", b, c), ("cx", a, b), ("cx", b, c)), inplace=True
        )
        second.compose(build(width, ("t", b), ("cx", a, c)), inplace=True)
    return first, second


@pytest.mark.parametrize(
    ("circuit", "expected", "outcome", "method"),
    [
        (ghz(2), ghz(2), "pass", "statevector"),
        (ghz(2), "00", "bug", "statevector"),
        (ghz(40), Distribution({"0" * 40: 0.5, "1" * 40: 0.5}), "pass", "stabilizer"),
        (ghz(2), Unitary(Operator(ghz(2))), "pass", "matrix"),
        (chain(40, 2), Unitary(chain(40, 2)), "pass", "cancellation"),
        (chain(12, 1), Unitary(build(12)), "bug", "statevector"),
        (chain(40, 2), Expectation("I" * 39 + "Z", 5), "bug", "statevector in a light cone"),
        (build(2, ("cx", 0, 1)), TruthTable({0: 0, 1: 3, 2: 2, 3: 1}), "pass", "every input"),
        (build(1, ("x", 0)), MostLikely("1"), "pass", "statevector"),
        (ghz(2), PostSelected("1", {0: "1"}), "pass", "statevector"),
        (ghz(2), Resources(max_depth=2), "pass", "inspection"),
        (TURN, Equivalent(build(1)), "bug", "matrix"),
    ],
)
def test_a_proof_names_its_method(circuit, expected, outcome, method):
    verdict = check(circuit, expected)
    assert (verdict.outcome, verdict.method, verdict.proved) == (outcome, method, True)
    assert "not proved" not in str(verdict)


@pytest.mark.parametrize(
    ("circuit", "expected", "settings", "method"),
    [
        (rebuilt(12)[0], Unitary(rebuilt(12)[1]), {}, "random input"),
        (TURN, Equivalent(TURN), {}, "matrix"),
        (ghz(2), ghz(2), {"backend": "fake_manila", "exact": False}, "counts"),
        (ghz(2), ghz(2), {"oracle": "paper"}, "counts"),
        ({"00": 5000, "11": 5000}, Distribution({"00": 0.5, "11": 0.5}), {}, "counts"),
    ],
)
def test_a_pass_from_samples_says_that_it_is_not_proved(circuit, expected, settings, method):
    verdict = check(circuit, expected, **settings)
    assert (verdict.outcome, verdict.method, verdict.proved) == ("pass", method, False)
    assert f"{method} (not proved)" in str(verdict)


def test_exact_true_tries_every_proof_first():
    first, second = rebuilt(12)
    verdict = check(first, Unitary(second), exact=True)
    assert (verdict.outcome, verdict.proved) == ("pass", True)


def test_shots_after_a_proof_leave_it_a_proof():
    for circuit, outcome in [(ghz(2), "pass"), (drowned(400), "noise")]:
        verdict = check(circuit, Statevector(circuit), backend="fake_manila")
        assert (verdict.outcome, verdict.method == "counts", verdict.proved) == (outcome, False, True)


def test_the_summary_and_the_report_count_passes_that_are_not_proved(pytester):
    pytester.makepyfile(
        """
        from qiskit import QuantumCircuit
        from pytest_qomino import MostLikely

        def test_three(qomino_assert):
            qomino_assert(QuantumCircuit(1), "0")
            qomino_assert({"0": 1000}, MostLikely("0"))
            qomino_assert({"1": 1000}, MostLikely("1"))
        """
    )
    result = pytester.runpytest("--qomino-report=report.json")
    result.stdout.fnmatch_lines(["2 checks passed on samples * (not proved)."])
    report = json.loads((pytester.path / "report.json").read_text(encoding="utf-8"))
    assert report["num_unproved_passes"] == 2
    assert [(one["method"], one["proved"]) for one in report["checks"]] == [
        ("statevector", True),
        ("counts", False),
        ("counts", False),
    ]


@pytest.mark.parametrize("width", [62, 63, 64, 65, 127, 200])
def test_a_table_runs_all_its_rows_at_once_at_any_width(width):
    circuit, draw = QuantumCircuit(width), random.Random(width)
    circuit.h(width - 1)
    circuit.cz(0, width - 1)
    circuit.h(width - 1)
    circuit.ccx(width - 1, width - 2, 1)
    circuit.mcx([0, 1, 2, 3, width - 1], width - 3)

    def output(bits):
        bits ^= (bits & 1) << width - 1
        bits ^= (bits >> width - 2 == 3) << 1
        return bits ^ (bits & 15 == 15 and bits >> width - 1) << width - 3

    rows = {bits: output(bits) for bits in (draw.getrandbits(width) for _ in range(500))}
    verdict = check(circuit, TruthTable(rows))
    assert (verdict.outcome, verdict.method) == ("pass", "every input")
    rows[next(iter(rows))] ^= 1 << width - 1
    assert "gets 1 of 500 rows wrong" in check(circuit, TruthTable(rows)).reason


def test_many_outcomes_are_read_from_a_statevector_and_not_searched_for():
    circuit = chain(15, 1)
    expected = Statevector(circuit).probabilities()
    assert check(circuit, Distribution(expected)).method == "statevector"
    assert check(circuit, Distribution(circuit)).method == "statevector"


@pytest.mark.parametrize("width", [10, 14, 15, 30])
def test_many_resets_are_decided_on_few_qubits_as_on_many(width):
    circuit = QuantumCircuit(width + 1)
    for qubit in list(range(width)) * 2:
        circuit.h(width)
        circuit.cx(width, qubit)
        circuit.reset(width)
    assert check(circuit, Expectation("I" * (width - 1) + "ZZ", 0))


def test_a_stray_hadamard_in_wide_reversible_logic_is_followed_by_its_few_amplitudes():
    draw, circuit = random.Random(0), QuantumCircuit(80)
    circuit.h(0)
    circuit.cx(0, range(1, 40))
    for _ in range(200):
        circuit.ccx(*draw.sample(range(80), 3))
        circuit.cx(*draw.sample(range(80), 2))
    verdict = check(circuit, TruthTable({0: 0}))
    assert (verdict.outcome, verdict.method) == ("bug", "sparse statevector")
    assert verdict.fidelity == pytest.approx(0.5)
