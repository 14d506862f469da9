import math

import pytest
from qiskit import QuantumCircuit

from pytest_qomino import Unitary, UsageError, check
from pytest_qomino._check import Check
from pytest_qomino._core.settings import Settings
from pytest_qomino._diagnosis.outline import Outline
from pytest_qomino._engines.cancellation import cancellation_of
from pytest_qomino._suspects.reference import left_over
from tests.equivalence.circuits import inserted, routed, scrambler
from tests.twins.engines import without_engines

SOURCE = scrambler()
BOTH_KINDS = pytest.mark.parametrize("kind", [Unitary, lambda circuit: circuit], ids=["unitary", "state"])


@BOTH_KINDS
def test_a_routed_and_measured_circuit_is_proved_equal_to_its_source(kind):
    verdict = check(routed(SOURCE.measure_all(inplace=False)), kind(SOURCE))
    assert (verdict.outcome, verdict.exact, verdict.fidelity) == ("pass", True, 1)


@BOTH_KINDS
def test_one_small_turn_is_a_bug_unless_min_fidelity_allows_it(kind):
    faulty = routed(inserted(SOURCE, 100, "rz", 0.05, 7))
    verdict = check(faulty, kind(SOURCE))
    assert verdict.outcome == "bug"
    assert "All gates cancel but" in str(verdict)
    assert math.cos(0.025) ** 2 - 1e-9 <= verdict.fidelity < 1 - 1e-5
    assert check(faulty, kind(SOURCE), min_fidelity=0.999)


@BOTH_KINDS
def test_the_global_phase_counts_only_when_asked_for(kind):
    circuit = routed(SOURCE)
    assert check(circuit, kind(SOURCE), global_phase="check")
    circuit.global_phase += 0.25
    assert check(circuit, kind(SOURCE))
    assert "off by +0.25 rad" in check(circuit, kind(SOURCE), global_phase="check").reason


def test_what_is_left_is_named_among_the_programs_instructions():
    padded = QuantumCircuit(30)
    padded.barrier()
    padded.delay(8, range(30))
    faulty = padded.compose(inserted(SOURCE, 100, "rzz", 0.3, 7, 20))
    made = Check.read(faulty, Unitary(SOURCE), None, None, None, Settings.from_values({}))
    left = left_over(cancellation_of(made.assertion.against_gates()), made.program, Outline(faulty))
    assert "rzz" in [node.instruction.name for node in left]
    assert len(left) < 8


def test_an_input_and_a_part_of_the_qubits_are_understood():
    circuit, expected = QuantumCircuit(33), QuantumCircuit(30)
    circuit.compose(SOURCE, range(32, 2, -1), inplace=True)
    circuit.cx(0, 1)
    expected.h(0)
    expected.compose(SOURCE, inplace=True)
    assert check(circuit, expected, initial="+" + "0" * 31 + "+", qubits=range(32, 2, -1))
    assert check(circuit, expected, initial="-" + "0" * 31 + "+", qubits=range(32, 2, -1)).outcome == "bug"


def test_a_first_reset_does_nothing_to_zeros_but_is_no_unitary(monkeypatch):
    circuit = inserted(SOURCE, 0, "reset", 3)
    assert check(circuit, SOURCE)
    assert check(circuit, Unitary(SOURCE)).outcome == "bug"
    without_engines(monkeypatch, "StabilizerProcessWithRotations", "PauliRotations")
    with pytest.raises(UsageError, match="it holds a reset"):
        check(circuit, Unitary(SOURCE))
    with pytest.raises(UsageError, match="it measures in mid-circuit"):
        check(inserted(SOURCE.measure_all(inplace=False), 100, "measure", 3, 3), Unitary(SOURCE))


def test_with_no_proof_the_refusal_says_how_far_the_two_agreed():
    first, second = (SOURCE.compose(scrambler(layers=20, seed=seed)) for seed in (1, 2))
    with pytest.raises(UsageError, match="neither equal nor different: it left 899 of the circuit's 1,170"):
        check(first, Unitary(second))
