"""Counts alone may not blame a correct circuit for noise, nor pass a wrong one that noise disguises."""

import math

import numpy as np
import pytest
from qiskit.circuit.library import CXGate, RXGate, RYGate, XGate
from qiskit_aer.noise import (
    LocalNoisePass,
    NoiseModel,
    amplitude_damping_error,
    coherent_unitary_error,
    depolarizing_error,
    pauli_error,
    phase_damping_error,
)

from benchmarks.oracle.noise_models import MODELS
from benchmarks.oracle.random_checks import KINDS, random_check
from pytest_qomino import Distribution, Expectation, MostLikely, TruthTable, Unitary, check
from tests.twins.circuits import build, ghz
from tests.twins.fakes import fake_backend

EVEN = Distribution({"00": 0.5, "11": 0.5})


def model_with(error, gates):
    model = NoiseModel()
    model.add_all_qubit_quantum_error(error, gates)
    return model


def outcome(circuit, expected, backend, **more):
    return check(circuit, expected, backend=backend, exact=False, **more).outcome


@pytest.mark.parametrize(
    ("circuit", "expected"),
    [
        (CXGate(), Unitary(CXGate())),
        (build(4, ("cx", 0, 1)), "0000"),
        (build(2, ("cx", 0, 1)), Distribution({"00": 1})),
        (build(2, ("cx", 0, 1)), Expectation("ZZ", 1)),
    ],
)
def test_noise_in_our_own_masks_and_bases_is_no_bug(circuit, expected):
    assert outcome(circuit, expected, model_with(depolarizing_error(0.02, 1), ["x", "sx"])) == "pass"


@pytest.mark.parametrize(
    ("circuit", "expected"),
    [
        (ghz(2), ghz(2)),
        (build(1, ("h", 0)), Distribution({0: 0.5, 1: 0.5})),
        (build(1, ("h", 0)), Expectation("Z", 0)),
        (build(1, ("ry", 1.4, 0)), MostLikely("0")),
    ],
)
@pytest.mark.parametrize(("gate", "rotation"), [("measure", RYGate(0.4)), ("sx", RXGate(0.3))])
def test_a_coherent_error_is_no_bug_though_its_effect_is_of_first_order(circuit, expected, gate, rotation):
    model = model_with(coherent_unitary_error(rotation.to_matrix()), [gate])
    assert outcome(circuit, expected, model) != "bug"


def test_an_error_under_a_gates_label_is_no_bug():
    circuit = build(1, ("append", XGate(label="faulty"), [0]))
    model = model_with(pauli_error([("X", 0.4), ("I", 0.6)]), ["faulty"])
    model.add_all_qubit_quantum_error(depolarizing_error(1e-4, 1), ["x"])
    verdict = check(circuit, "1", backend=model, exact=False)
    assert (verdict.outcome != "bug", verdict.device_error) == (True, pytest.approx(0.4, abs=0.06))


def test_noise_that_an_unknown_pass_adds_is_no_bug():
    model = model_with(depolarizing_error(1e-4, 1), ["x", "sx"])
    flip = coherent_unitary_error(RXGate(1.0).to_matrix())
    model._custom_noise_passes.append(LocalNoisePass(lambda gate, qubits: flip, op_types=XGate))
    verdict = check(after_waiting(1), "1", backend=model, exact=False)
    assert (verdict.outcome != "bug", verdict.device_error > 0.1) == (True, True)


def after_waiting(microseconds, *gates):
    return build(1, ("x", 0), ("delay", microseconds, 0, "us"), *gates)


@pytest.mark.parametrize(
    ("circuit", "expected"),
    [
        (after_waiting(500), "0"),
        (after_waiting(500), TruthTable({0: 0})),
        (after_waiting(2000), [0.995, 0.0998]),
        (after_waiting(2000), MostLikely("0")),
        (after_waiting(2000), Distribution({"0": 1})),
        (after_waiting(2000), Expectation("Z", 1)),
        (after_waiting(100), Distribution({"0": 0.5, "1": 0.5})),
        (after_waiting(100), Expectation("Z", 0)),
        (after_waiting(2000, ("x", 0)), "1"),
        (after_waiting(2000, ("h", 0)), "+"),
        (build(2, ("x", 0), ("delay", 900, 0, "us"), ("swap", 0, 1)), "00"),
    ],
)
def test_decay_makes_no_wrong_circuit_pass(circuit, expected):
    assert check(circuit, expected).outcome == "bug"
    assert outcome(circuit, expected, "fake_manila") == "undecided"


@pytest.mark.parametrize(("last", "expected"), [("id", MostLikely("0")), ("id", "0"), ("h", "+")])
def test_nor_does_decay_during_gates(last, expected):
    circuit = build(2, ("x", 0), *[("cx", 0, 1), ("barrier",)] * 60, (last, 0))
    model = model_with(amplitude_damping_error(0.05).tensor(amplitude_damping_error(0.05)), ["cx"])
    assert outcome(circuit, expected, model, qubits=[0], retry_budget=1000) == "undecided"


def test_nor_does_decay_in_a_loop():
    circuit = build(2, ("x", 0), clbits=1)
    with circuit.for_loop(range(40)):
        circuit.delay(1, 0, "us")
        circuit.measure(1, 0)
        with circuit.if_test((0, 1)):
            circuit.x(1)
    model = model_with(amplitude_damping_error(0.08), ["delay"])
    assert outcome(circuit, "00", model, retry_budget=448) == "undecided"


def test_a_noise_model_from_a_backend_states_its_relaxation_in_delays():
    model = NoiseModel.from_backend(fake_backend("fake_manila"))
    assert outcome(after_waiting(1), "1", model) == "pass"
    assert outcome(after_waiting(1), "0", model) == "bug"
    assert outcome(after_waiting(900), "0", model) == "undecided"


@pytest.mark.parametrize("expected", [Distribution({0: 0.5, 1: 0.5}), Expectation("Z", 0)])
def test_noise_that_evens_out_everything_makes_no_wrong_circuit_pass(expected):
    circuit = build(1, ("h", 0), ("delay", 1, 0, "us"), ("h", 0))
    assert outcome(circuit, expected, model_with(phase_damping_error(1), ["delay"])) == "undecided"


@pytest.mark.parametrize(
    "counts",
    [
        {"00": 57000, "11": 43000},
        {"00": 85000, "11": 15000},
        {"00": 7000, "01": 1000, "10": 1000, "11": 1000},
    ],
)
def test_impossible_outcomes_count_against_given_counts(counts):
    verdict = check(counts, Distribution({"00": 1}))
    assert verdict.outcome == "undecided"
    assert verdict.device_error == pytest.approx(1 - counts["00"] / sum(counts.values()))


def test_impossible_outcomes_count_against_a_circuit():
    leaking = ghz(2, ("ry", 2 * math.asin(0.15**0.5), 0))
    assert outcome(leaking, EVEN, "fake_almaden") != "pass"
    assert outcome(ghz(2), EVEN, "fake_almaden") == "pass"


def test_a_mixture_that_no_probe_sees_is_no_pass():
    mixed = build(2, ("ry", 2 * math.asin(0.2**0.5), 1), ("cx", 1, 0))
    model = model_with(depolarizing_error(0.15, 2), ["cx"])
    assert outcome(mixed, "0", model, qubits=[0]) != "pass"
    assert outcome(build(2, ("cx", 1, 0)), "0", model, qubits=[0]) == "pass"


def test_a_proven_distribution_still_passes_among_many_impossible_outcomes():
    verdict = check(ghz(9), Distribution({0: 0.5, 511: 0.5}), backend="fake_johannesburg")
    assert (verdict.outcome, verdict.device_error > 0.4) == ("pass", True)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "trace" not in kind])
def test_random_circuits_pass_and_those_wrong_by_a_fifth_do_not(kind):
    models = np.random.default_rng(list(KINDS).index(kind)).choice(list(MODELS), 2, replace=False)
    for backend in ("fake_auckland", *(MODELS[name](0.002) for name in models)):
        assert outcome(*random_check(kind, 0, "test"), backend) == "pass"
        assert outcome(*random_check(kind, 0.2, "test"), backend) != "pass"


@pytest.mark.parametrize("expected", ["0000", MostLikely("0000")])
def test_a_tie_whose_rival_decays_into_many_bitstrings_is_no_win(expected):
    tie, zeros = ghz(4), build(4)
    for circuit, outcome in ((tie, "undecided"), (zeros, "pass")):
        circuit.delay(40, unit="us")
        assert check(circuit, expected, backend="fake_cairo", exact=False).outcome == outcome
