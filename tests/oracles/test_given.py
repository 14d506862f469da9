"""Counts and means in place of a circuit get no tolerance that nobody asked for."""

import math
import re

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.primitives import BackendEstimatorV2, BitArray, DataBin, PubResult, StatevectorEstimator
from qiskit.quantum_info import SparsePauliOp
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import EstimatorV2 as AerEstimator
from qiskit_ibm_runtime import EstimatorV2
from scipy.stats import binom

from pytest_qomino import Distribution, Expectation, check
from tests.twins.circuits import build, ghz

COIN = Distribution({"0": 0.5, "1": 0.5})
CHAIN = SparsePauliOp.from_sparse_list([(p * 2, [i, i + 1], 1) for i in range(11) for p in "XYZ"], 12)
MAGNET = SparsePauliOp.from_sparse_list([("Z", [i], 1) for i in range(12)], 12)
ONE_MISSING = dict.fromkeys(range(15), 1000)
RUNS = 200
WITHIN_DELTA = binom.isf(1e-6, RUNS, 0.05)  # A rule that keeps delta passes this for one seed in a million.


@pytest.mark.parametrize(
    ("counts", "expected", "settings", "outcome"),
    [
        ({"0": 5040, "1": 4960}, COIN, {}, "pass"),
        ({"0": 5300, "1": 4700}, COIN, {}, "undecided"),
        ({"0": 11, "1": 9}, COIN, {}, "undecided"),
        ({"0": 11, "1": 9}, COIN, {"max_device_error": 0}, "undecided"),
        (ONE_MISSING, Distribution([1 / 16] * 16), {}, "undecided"),
        (ONE_MISSING, Distribution([1 / 16] * 16), {"max_device_error": 0}, "bug"),
        (BitArray.from_counts(ONE_MISSING, 4), Distribution([1 / 16] * 16), {}, "undecided"),
        ({"0": 999, "1": 1}, Distribution({"0": 1}), {}, "undecided"),
        ({"0": 999, "1": 1}, Distribution({"0": 1}), {"atol": 0.01}, "pass"),
        ({"0": 999, "1": 1}, Distribution({"0": 1}), {"min_fidelity": 0.99}, "pass"),
        ({"0": 520_000, "1": 480_000}, COIN, {"atol": 0.001}, "undecided"),
        ({"0": 520_000, "1": 480_000}, COIN, {"atol": 0.001, "max_device_error": 0}, "bug"),
        ({"0": 520_000, "1": 480_000}, COIN, {"atol": 0.03, "max_device_error": 0}, "pass"),
        ({"0": 520_000, "1": 480_000}, COIN, {"atol": 0.03, "max_device_error": 0.01}, "undecided"),
        ({"0": 610_000, "1": 390_000}, COIN, {"atol": 0.2}, "pass"),
        ({"0": 610_000, "1": 390_000}, COIN, {"max_device_error": 0.2}, "pass"),
        ({"0": 500, "1": 500}, COIN, {"atol": 0.01}, "undecided"),
        ({"0": 1000}, COIN, {"atol": 0.01}, "bug"),
        ({"0": 1000}, COIN, {"max_device_error": 0.01}, "bug"),
        ({"0": 9900, "1": 100}, Expectation("Z", 1), {}, "undecided"),
        ({"0": 9900, "1": 100}, Expectation("Z", 1, atol=0.05), {}, "pass"),
        ({"0": 9000, "1": 1000}, Expectation("Z", 1), {"max_device_error": 0.3}, "pass"),
        ((-9.0, 0), Expectation(CHAIN, -11), {}, "undecided"),
        ((-9.0, 0.7), Expectation(CHAIN, -11), {}, "undecided"),
        ((-11.0, 3), Expectation(CHAIN, -11), {}, "undecided"),
        ((-11.1, 0.7), Expectation(CHAIN, -11), {"max_device_error": 0}, "pass"),
        ((-10.9, 0.05), Expectation(CHAIN, -11), {}, "pass"),
        ((-6.0, 0.05), Expectation(CHAIN, -11), {"max_device_error": 6}, "pass"),
        ((0.5, 0), Expectation("Z", 0.5, atol=0), {}, "pass"),
    ],
)
def test_only_chance_and_the_users_tolerances_excuse_a_miss(counts, expected, settings, outcome):
    verdict = check(counts, expected, **settings)
    assert verdict.outcome == outcome
    assert not any("no effect" in note for note in verdict.notes)


@pytest.mark.parametrize("settings", [{}, {"max_device_error": 0.001}, {"atol": 0.001}])
def test_the_setting_that_the_message_gives_passes_the_counts(settings):
    counts, even = {"00": 480, "11": 470, "01": 30, "10": 20}, Distribution({"00": 0.5, "11": 0.5})
    advised = re.findall(r"(atol|max_device_error)=([\d.]*\d)", str(check(counts, even, **settings)))
    assert advised
    for name, value in advised:
        assert check(counts, even, **{name: float(value)})
        assert not check(counts, even, **{name: 0.8 * float(value)})


@pytest.mark.parametrize("given", [(0.9, 0), (0.9, 0.3), {"0": 950, "1": 50}])
def test_the_atol_that_the_message_gives_passes_the_mean(given):
    atol = re.search(r"Expectation\(\.\.\., atol=([\d.]+)\)", str(check(given, Expectation("Z", 1))))[1]
    assert check(given, Expectation("Z", 1, atol=float(atol)))


def passes(draw, expected, **settings):
    random = np.random.default_rng(7)
    return sum(check(draw(random), expected, **settings).passed for _ in range(RUNS))


def counts_of(chances, shots):
    return lambda random: dict(enumerate(random.multinomial(shots, chances).tolist()))


@pytest.mark.parametrize(
    ("right", "wrong", "expected", "settings"),
    [
        (counts_of([0.5, 0.5], 1024), counts_of([0.6, 0.4], 300), COIN, {}),
        (counts_of([0.51, 0.49], 4096), counts_of([0.55, 0.45], 4096), COIN, {"atol": 0.05}),
        (counts_of([0.51, 0.49], 4096), counts_of([0.55, 0.45], 4096), COIN, {"max_device_error": 0.05}),
        (counts_of([0.5, 0.5], 8192), counts_of([0.55, 0.45], 2000), Expectation("Z", 0), {}),
        (lambda r: (r.normal(0, 0.01), 0.01), lambda r: (r.normal(0.1, 0.03), 0.03), Expectation("Z", 0), {}),
    ],
)
def test_right_sources_pass_and_those_at_the_limit_keep_delta(right, wrong, expected, settings):
    assert passes(right, expected, **settings) == RUNS
    assert passes(wrong, expected, **settings) <= WITHIN_DELTA


def result_of(estimator, circuit, observable):
    return estimator.run([(circuit, observable)]).result()[0]


@pytest.mark.parametrize("make", [StatevectorEstimator, AerEstimator])
def test_a_mean_that_was_worked_out_passes_only_its_own_value(make):
    result = result_of(make(), build(1, ("ry", 1.0, 0)), "Z")
    assert check(result, Expectation("Z", math.cos(1)))
    assert check(result, Expectation("Z", math.cos(1), atol=1e-6))
    assert check(result, Expectation("Z", math.cos(1) + 0.01)).outcome == "undecided"


def test_a_mean_that_aer_sampled_is_not_taken_as_exact():
    circuit = QuantumCircuit(1, 1)
    circuit.ry(math.acos(0.87), 0)
    circuit.measure(0, 0)
    result = result_of(AerEstimator(options={"run_options": {"seed_simulator": 1}}), circuit, "Z")
    verdict = check(result, Expectation("Z", 0.87), max_device_error=0)
    assert verdict.outcome == "undecided"
    assert verdict.device_error_interval[0] == 0 < verdict.device_error
    assert "(mean, standard_error)" in verdict.notes[0]
    assert check(result, Expectation("Z", 0.87, atol=0.1))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "make",
    [
        lambda: EstimatorV2(AerSimulator(), options={"resilience_level": 0}),
        lambda: BackendEstimatorV2(backend=AerSimulator()),
    ],
    ids=["runtime", "backend"],
)
def test_the_interval_allows_for_terms_that_always_agree(make):
    """One shot of the magnet is 12 or -12, so its standard error is 12 over the root of the shots."""
    expected = Expectation(MAGNET, 0.0)
    given = check(result_of(make(), ghz(12), MAGNET), expected)
    run = check(ghz(12), expected, backend=make(), max_device_error=0)
    for verdict, shots in [(given, 4096), (run, run.shots)]:
        radius = verdict.device_error_interval[1] - verdict.device_error
        assert 1 <= radius / (1.96 * 12 / math.sqrt(shots)) < 1.1


def test_an_unknown_source_that_states_no_error_is_not_believed():
    result = PubResult(DataBin(evs=np.array(0.9), stds=np.array(0.0)), {"shots": 20})
    assert check(result, Expectation("Z", 1, atol=0.12)).outcome == "undecided"


def test_an_estimator_without_the_exact_check_is_excused_only_by_its_stated_errors():
    neel_less_one = build(12, ("x", range(2, 12, 2)))
    settings = {"backend": StatevectorEstimator(), "exact": False}
    assert check(neel_less_one, Expectation(CHAIN, -11), **settings).outcome == "undecided"
    assert check(neel_less_one, Expectation(CHAIN, -9), **settings)
