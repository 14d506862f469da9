"""A source with no noise never yields "noise"."""

import math

import pytest
from qiskit.primitives import BackendEstimatorV2, StatevectorEstimator, StatevectorSampler
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel

from pytest_qomino import (
    BlockEncoding,
    Distribution,
    Equivalent,
    Expectation,
    MostLikely,
    PostSelected,
    TruthTable,
    Unitary,
    check,
)
from tests.twins.circuits import build, ghz

SOURCES = {
    "aer": AerSimulator,
    "sampler": StatevectorSampler,
    "empty model": NoiseModel,
    "generic": lambda: GenericBackendV2(8, noise_info=False, seed=1),
}
NARROW = build(1, ("ry", 2 * math.asin(0.48**0.5), 0))
RARE = build(2, ("ry", 0.02, 1), ("h", 0))
FLIP = build(1, ("x", 0))
FEW = {"shots": 2, "retry_budget": 2}
HARD_TO_SHOW = {
    "many outcomes": (build(8, ("h", range(8))), Distribution([2**-8] * 2**8), {"retry_budget": 200}),
    "narrow lead": (NARROW, MostLikely("0"), {}),
    "narrow lead, said to have no noise": (NARROW, MostLikely("0"), {"max_device_error": 0}),
    "rarely kept": (RARE, PostSelected("+", {1: "1"}), {}),
    "narrow lead among the kept": (
        build(2, ("ry", 1.53, 0), ("h", 1)),
        PostSelected(MostLikely(0), {1: 0}),
        {},
    ),
    "low fidelity": (NARROW, "1", {"min_fidelity": 0.4}),
    "state": (ghz(2), ghz(2), FEW),
    "mean": (ghz(2), Expectation({"ZI": 1, "XX": 0.1}, 0.1), FEW),
    "unitary": (ghz(2), Unitary(ghz(2)), FEW),
    "table": (FLIP, TruthTable({0: 1, 1: 0}), FEW),
    "equivalent": (ghz(2), Equivalent(ghz(2)), FEW),
    "block": (build(2, ("h", 1), ("x", 0)), BlockEncoding([[0, 1], [1, 0]], [1], 2**0.5), FEW),
}


@pytest.mark.filterwarnings("ignore:.*has no QubitProperties")
@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("name", HARD_TO_SHOW)
def test_a_proven_circuit_needs_no_margin(name, source):
    circuit, expected, settings = HARD_TO_SHOW[name]
    verdict = check(circuit, expected, backend=SOURCES[source](), **settings)
    assert (verdict.outcome, verdict.looks[-1].decision) == ("pass", "pass")


@pytest.mark.parametrize(
    "make",
    [lambda: StatevectorEstimator(default_precision=0.5), lambda: BackendEstimatorV2(backend=AerSimulator())],
)
def test_nor_does_it_on_an_estimator(make):
    assert check(ghz(2), Expectation("ZI", 0), backend=make(), shots=64, retry_budget=0)


@pytest.mark.parametrize(
    ("circuit", "expected", "settings"),
    [
        (NARROW, MostLikely("0"), {"gamma": 0.5}),
        (NARROW, MostLikely("0"), {"max_device_error": 0.1}),
        (ghz(2), Distribution(ghz(2)), {"max_device_error": 0.001}),
        (ghz(2), ghz(2), {"oracle": "paper", "exact": True, "gamma": 0.99}),
    ],
)
def test_a_demand_that_the_shots_do_not_meet_is_undecided(circuit, expected, settings):
    verdict = check(circuit, expected, backend=AerSimulator(), **settings)
    assert verdict.outcome == "undecided"
    assert "shorter" not in str(verdict)


def test_a_noisy_device_still_has_to_show_the_lead():
    assert check(NARROW, MostLikely("0"), backend="fake_manila").outcome == "noise"
