"""`Verdict.device_error`, `max_device_error`, and the notes on what a check could not see."""

import re
from collections import Counter

import numpy as np
import pytest
from qiskit.circuit.library import CXGate
from qiskit.primitives import StatevectorSampler
from qiskit_aer.noise import NoiseModel
from scipy.stats import binom

from pytest_qomino import (
    Distribution,
    Expectation,
    MostLikely,
    Resources,
    TruthTable,
    Unitary,
    UsageError,
    check,
)
from pytest_qomino._oracles.device_error import total_variation
from pytest_qomino._oracles.statistics import misfit_chance
from tests.twins.circuits import build, ghz

EVEN = Distribution({"00": 0.5, "11": 0.5})
FLIPS = NoiseModel()
FLIPS.add_all_qubit_readout_error([[0.95, 0.05], [0.05, 0.95]])
# With each bit misread in 5% of shots, 90.25% of shots have no flip, and 9.5% have one.
KNOWN_ERRORS = [
    (ghz(2), ghz(2), 0.0975),
    (CXGate(), Unitary(CXGate()), 0.0975),
    (CXGate(), TruthTable({1: 3, 2: 2}), 0.0975),
    (ghz(2), MostLikely("00", "11"), 0.095),
    (ghz(2), EVEN, 0.095),
    (ghz(2), Expectation({"ZZ": 2, "XX": 1, "II": 5}, 8), 3 * 0.19),
]


@pytest.mark.parametrize(("circuit", "expected", "error"), KNOWN_ERRORS)
def test_the_device_error_of_each_kind(circuit, expected, error):
    verdict = check(circuit, expected, backend=FLIPS, shots=8000, delta=0.001)
    low, high = verdict.device_error_interval
    assert verdict.passed
    assert (
        0.6 * error
        < low
        < min(error, verdict.device_error)
        < max(error, verdict.device_error)
        < high
        < 1.4 * error
    )
    assert f"{verdict.device_error:.3g} on the device (between {low:.3g} and {high:.3g})" in str(verdict)


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize(("circuit", "expected", "error"), KNOWN_ERRORS)
def test_a_pass_must_show_that_it_keeps_the_limit(circuit, expected, error, exact):
    within, beyond = (
        check(circuit, expected, backend=FLIPS, exact=exact, max_device_error=factor * error)
        for factor in (1.5, 0.6)
    )
    assert (within.outcome, beyond.outcome) == ("pass", "noise" if exact else "undecided")
    assert within.device_error_interval[1] <= 1.5 * error
    assert "is above max_device_error" in beyond.reason
    assert "More shots will not help" in str(beyond)


def test_the_papers_oracle_keeps_the_limit_too():
    outcomes = [
        check(ghz(2), ghz(2), backend=FLIPS, oracle="paper", max_device_error=limit).outcome
        for limit in (0.2, 0.02)
    ]
    assert outcomes == ["pass", "undecided"]


def test_the_shots_that_are_said_to_settle_it_do():
    arguments = {"circuit": ghz(2), "expected": EVEN, "backend": FLIPS, "max_device_error": 0.12}
    first = check(**arguments, retry_budget=1000)
    assert first.outcome == "noise"
    assert check(**arguments, retry_budget=int(re.search(r"retry_budget=(\d+)", str(first))[1]))


def test_with_a_limit_every_input_runs():
    table, wide = TruthTable(lambda x: x), build(4)
    assert check(wide, table, backend="fake_auckland").shots == 8 * 64
    assert check(wide, table, backend="fake_auckland", max_device_error=0.5).shots == 16 * 64


def test_without_shots_there_is_no_device_error():
    verdict = check(ghz(2), EVEN, max_device_error=0.1)
    assert (verdict.passed, verdict.device_error, verdict.device_error_interval) == (True, None, None)


def test_the_limit_on_given_counts():
    counts = {"00": 3500, "11": 3500, "01": 1500, "10": 1500}
    outcomes = [check(counts, EVEN, max_device_error=limit).outcome for limit in (None, 0.25, 0.35)]
    assert outcomes == ["undecided", "undecided", "pass"]
    assert "shots would settle it" in str(check({"0": 90, "1": 10}, MostLikely("0"), max_device_error=0.12))


@pytest.mark.parametrize(("circuit", "expected", "error"), KNOWN_ERRORS)
def test_zero_tests_the_source_of_the_shots(circuit, expected, error):
    settings = {"max_device_error": 0, "retry_budget": 1000}
    assert check(circuit, expected, backend=StatevectorSampler(seed=1), **settings)
    noisy = check(circuit, expected, backend=FLIPS, **settings)
    assert noisy.outcome == ("pass" if isinstance(expected, MostLikely) else "bug")


@pytest.mark.parametrize(
    ("counts", "expected", "outcome"),
    [
        ({"00": 5050, "11": 4950}, EVEN, "pass"),
        ({"00": 5300, "11": 4700}, EVEN, "bug"),
        ({"00": 5000, "11": 4999, "01": 1}, EVEN, "bug"),
        ({"0": 9990, "1": 10}, Distribution({"0": 1 - 1e-5, "1": 1e-5}), "bug"),
        ({"0": 9999, "1": 1}, Distribution({"0": 1 - 1e-5, "1": 1e-5}), "pass"),
        ({"0": 4500, "1": 5500}, MostLikely("0"), "bug"),
        ({"0": 6500, "1": 3500}, MostLikely("0"), "pass"),
    ],
)
def test_zero_on_given_counts(counts, expected, outcome):
    assert check(counts, expected, max_device_error=0).outcome == outcome


@pytest.mark.parametrize("chances", [[0.5, 0.5], [0.97, 0.02, 0.009, 0.001], [1 / 300] * 300])
def test_the_test_of_fit_and_the_interval_of_a_distance_keep_their_levels(chances):
    random, allowed = np.random.default_rng(3), binom.isf(1e-6, 300, 0.1)
    assert (
        sum(misfit_chance(seen, chances) < 0.1 for seen in random.multinomial(600, chances, 300)) <= allowed
    )
    actual = 0.8 * np.array(chances) + 0.2 * (np.arange(len(chances)) == 1)
    distance, expected = np.abs(actual - chances).sum() / 2, dict(enumerate(chances))
    errors = [
        total_variation(Counter(dict(enumerate(seen))), expected, 0.1)
        for seen in random.multinomial(600, actual, 300)
    ]
    assert sum(not error.low <= distance <= error.high for error in errors) <= allowed


@pytest.mark.parametrize("limit", [-0.1, float("nan"), float("inf"), True, "small"])
def test_a_bad_limit(limit):
    with pytest.raises(UsageError, match=r"max_device_error=.* a finite number from 0"):
        check(ghz(2), EVEN, max_device_error=limit)


@pytest.mark.parametrize(("circuit", "expected", "error"), KNOWN_ERRORS)
def test_a_pass_from_counts_alone_says_what_it_could_have_missed(circuit, expected, error):
    verdict = check(circuit, expected, backend=FLIPS, exact=False)
    assert (
        error
        < float(re.search(r"could have missed an error of up to ([\d.]+\d)", str(verdict))[1])
        < 4 * error
    )
    assert "missed" not in str(check(circuit, expected, backend=FLIPS))


def test_so_do_given_counts():
    assert "nothing bounds that" in check({"00": 500, "11": 500}, EVEN).notes[0]


@pytest.mark.parametrize(
    ("circuit", "expected", "settings", "notes"),
    [
        (ghz(2), Expectation("ZZ", 1), {"gamma": 0.2, "delta": 0.1}, ["gamma has no effect on Expectation."]),
        (ghz(2), MostLikely(0, 3), {"min_fidelity": 0.9}, ["min_fidelity has no effect on MostLikely."]),
        (ghz(2), EVEN, {"global_phase": "check"}, ["global_phase has no effect on Distribution."]),
        (ghz(2), Resources(max_depth=2), {"shots": 9}, ["shots has no effect on Resources."]),
        ({"00": 9}, MostLikely("11"), {"backend": "ideal"}, ["backend has no effect on given counts."]),
        (ghz(2), ghz(2), {"gamma": 0.2, "global_phase": "check"}, []),
    ],
)
def test_a_setting_that_cannot_matter_is_noted(circuit, expected, settings, notes):
    assert list(check(circuit, expected, **settings).notes) == notes
