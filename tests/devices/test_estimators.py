"""Estimators as backends, and means and counts in place of a circuit."""

import itertools
import math
import os
from types import SimpleNamespace

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.primitives import (
    BackendEstimatorV2,
    BaseEstimatorV2,
    DataBin,
    PrimitiveResult,
    PubResult,
    StatevectorEstimator,
    StatevectorSampler,
)
from qiskit.quantum_info import SparsePauliOp, Statevector
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error
from qiskit_aer.primitives import EstimatorV2 as AerEstimator
from qiskit_ibm_runtime import EstimatorV2, SamplerV2
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

from pytest_qomino import Distribution, Expectation, UsageError, check
from pytest_qomino._core.hardware import HardwareAllowance
from pytest_qomino._core.scope import Scope, entered
from pytest_qomino._devices.providers import mitigation
from tests.devices.providers.test_hardware_guard import RealBackend

OBSERVABLE = SparsePauliOp(["III", "IIZ", "ZZI", "XIY"], [2, 1, 0.5, 0.25])


def lopsided():
    circuit = QuantumCircuit(3)
    circuit.ry(0.4, 0)
    circuit.x(2)
    circuit.cx(0, 2)
    circuit.cx(2, 1)
    circuit.cx(0, 1)
    return circuit


MEAN = Statevector(lopsided()).expectation_value(OBSERVABLE).real
RIGHT = Expectation(OBSERVABLE, MEAN)


class Remote(BaseEstimatorV2):
    """Adds `bias` to the first pub's mean."""

    def __init__(self, bias=0.0, surplus=0):
        self.bias, self.surplus, self.shots = bias, surplus, []

    def run(self, pubs, *, precision=None):
        shots = math.ceil(1 / precision**2) + self.surplus
        self.shots.append(shots * len(pubs))
        means = [Statevector(circuit).expectation_value(observable).real for circuit, observable in pubs]
        means[0] += self.bias
        bins = [DataBin(evs=np.array(mean), stds=np.array(precision)) for mean in means]
        result = PrimitiveResult([PubResult(data, {"shots": shots}) for data in bins])
        return SimpleNamespace(result=lambda: result, job_id=lambda: "j1")


@pytest.fixture
def allowance():
    scope = Scope()
    scope.hardware, scope.say = HardwareAllowance(10_000, ""), lambda _: None
    with entered(scope):
        yield scope.hardware


@pytest.mark.parametrize(
    ("make", "shots", "error"),
    [
        (StatevectorEstimator, 0, 1e-12),
        (AerEstimator, 0, 1e-12),
        (lambda: AerEstimator.from_backend(FakeManilaV2()), 1024, 0.2),
        (lambda: BackendEstimatorV2(backend=FakeManilaV2()), 1024, 0.4),
    ],
)
def test_local_estimators_need_no_opt_in_and_follow_the_layout(make, shots, error):
    verdict = check(lopsided(), RIGHT, backend=make())
    assert (verdict.outcome, verdict.shots) == ("pass", shots)
    assert verdict.device_error < error
    assert check(lopsided(), RIGHT, backend=make()).device_error == verdict.device_error


@pytest.mark.parametrize("seed", range(3))
def test_the_random_runs_that_aer_averages_count_as_shots(seed):
    circuit = QuantumCircuit(2)
    circuit.ry(1.2, 0)
    circuit.cx(0, 1)
    circuit.reset(0)
    settings = {"backend": (estimator := AerEstimator()), "seed": seed, "exact": False}
    verdict = check(circuit, Expectation("ZI", math.cos(1.2)), max_device_error=0, **settings)
    assert (verdict.outcome, verdict.shots) == ("pass", 8192)
    assert verdict.device_error_interval[0] == 0 < verdict.device_error
    assert not check(circuit, Expectation("ZI", math.cos(1.2) + 0.03, atol=0.015), **settings)
    assert estimator.options.run_options == {}


def test_aer_works_a_density_matrix_out_and_its_budget_has_no_readout():
    simulator = AerSimulator.from_backend(FakeManilaV2(), method="density_matrix")
    verdict = check(lopsided(), RIGHT, backend=AerEstimator.from_backend(simulator), error_budget="always")
    assert (verdict.shots, verdict.device_error_interval) == (0, (verdict.device_error,) * 2)
    assert (verdict.error_budget.kinds["readout"], verdict.error_budget.largest) == (0, "two_qubit_gates")


@pytest.mark.parametrize(
    "make", [StatevectorEstimator, lambda **options: AerEstimator(options=options)], ids=["qiskit", "aer"]
)
def test_the_pubs_of_a_simulator_have_independent_errors(make):
    expected = Expectation(dict.fromkeys(map("".join, itertools.product("XYZ", repeat=3)), 1), 1)
    settings = {"backend": make(default_precision=0.01), "max_device_error": 0}
    verdicts = [check(QuantumCircuit(3), expected, seed=seed, **settings) for seed in (0, 1, 2, 3, 0)]
    assert all(verdicts)
    assert verdicts[0].device_error == verdicts[-1].device_error


def test_the_cap_counts_a_circuit_for_each_term_that_is_not_grouped(allowance):
    backend = RealBackend()
    estimator = BackendEstimatorV2(backend=backend, options={"abelian_grouping": False})
    check(QuantumCircuit(2), Expectation({"ZI": 1, "IZ": 1, "ZZ": 1}, 3), backend=estimator)
    assert allowance.used == sum(backend.jobs) == 3 * 1024


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Only a fork inherits the opt-in.")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_what_a_forked_process_spends_counts_for_the_cap(allowance):
    if not (child := os.fork()):
        try:
            allowance.spend(9500, "remote")
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    with pytest.raises(UsageError, match="of which 9,500 are used"):
        check(lopsided(), RIGHT, backend=Remote())


@pytest.mark.filterwarnings("ignore")
def test_the_runtimes_local_mode_runs_with_the_users_mitigation():
    circuit = QuantumCircuit(1)
    circuit.x(0)
    circuit.measure_all()
    assert check(circuit, Expectation("Z", -1), backend=EstimatorV2(mode=FakeManilaV2())).device_error < 0.1


@pytest.mark.filterwarnings("ignore")
def test_the_runtime_gets_gates_that_it_can_twirl_on_a_plain_simulator():
    circuit = QuantumCircuit(2)
    circuit.ry(1, 0)
    circuit.ry(2, 1)
    options = {"twirling": {"enable_measure": True}, "simulator": {"seed_simulator": 1}}
    mean = Expectation("ZZ", math.cos(1) * math.cos(2))
    for kind, expected in [(EstimatorV2, mean), (SamplerV2, Distribution(circuit))]:
        assert check(circuit, expected, backend=kind(AerSimulator(), options), max_device_error=0)


def test_a_noise_model_on_gates_that_the_runtime_cannot_twirl_is_refused():
    sampler = pytest.importorskip("qiskit_ibm_runtime.executor_sampler").SamplerV2
    model = NoiseModel(basis_gates=["u", "cx"])
    model.add_all_qubit_quantum_error(depolarizing_error(0.001, 1), "u")
    twirled = sampler(AerSimulator(noise_model=model), {"twirling": {"enable_measure": True}})
    with pytest.raises(UsageError, match="cannot twirl the gate 'u'"):
        check(lopsided(), lopsided(), backend=twirled)


@pytest.mark.filterwarnings("ignore")
def test_twirling_of_a_fixed_size_is_no_more_evidence_than_its_shots():
    twirling = {"enable_measure": True, "num_randomizations": 2, "shots_per_randomization": 4}
    estimator = EstimatorV2(AerSimulator(), {"resilience_level": 0, "twirling": twirling})
    verdict = check(QuantumCircuit(1), Expectation("Z", 1, atol=0.05), backend=estimator, exact=False)
    assert (verdict.outcome, verdict.shots) == ("undecided", 16)


def test_shots_without_noise_cannot_miss_a_mean_that_leaves_them_no_choice():
    for counts, outcome in [({"1": 5}, "bug"), ({"0": 990, "1": 10}, "bug"), ({"0": 1000}, "pass")]:
        verdict = check(counts, Expectation("Z", 1), max_device_error=0)
        assert verdict.outcome == outcome
    assert "error of up to 0.02" in verdict.notes[-1]
    circuit = QuantumCircuit(1)
    circuit.ry(0.06, 0)
    settings = {"backend": StatevectorSampler(), "exact": False, "max_device_error": 0}
    assert check(circuit, Expectation("Z", 1), **settings).outcome == "bug"
    assert check(circuit, Expectation("Z", math.cos(0.06)), **settings)


def test_an_unknown_estimator_needs_the_opt_in():
    class Wrapped(StatevectorEstimator):
        def run(self, pubs, *, precision=None):
            raise AssertionError

    for estimator in (Remote(), Wrapped()):
        with entered(Scope()), pytest.raises(UsageError, match="not known to be a local simulator"):
            check(lopsided(), RIGHT, backend=estimator)


def test_the_cap_counts_what_is_sent_and_what_is_reported_beyond_it(allowance):
    verdict = check(lopsided(), RIGHT, backend=(estimator := Remote(surplus=10)))
    assert (verdict.shots, verdict.job_ids, allowance.used, estimator.shots) == (1024, ("j1",), 1044, [1044])
    with pytest.raises(UsageError, match="would pass the cap"):
        check(lopsided(), RIGHT, backend=estimator, shots=9000)
    assert estimator.shots == [1044]


@pytest.mark.parametrize(
    ("bias", "settings", "outcome"),
    [
        (0.0, {"exact": False}, "pass"),
        (0.3, {}, "pass"),
        (0.3, {"max_device_error": 0.1}, "noise"),
        (0.3, {"exact": False}, "undecided"),
        (5.0, {}, "noise"),
        (5.0, {"exact": False}, "undecided"),
        (math.nan, {}, "noise"),
        (math.inf, {"max_device_error": 0}, "undecided"),
        (0.3, {"max_device_error": 0}, "bug"),
    ],
)
def test_a_biased_mean_is_no_bug_unless_it_is_said_to_have_no_noise(allowance, bias, settings, outcome):
    verdict = check(lopsided(), RIGHT, backend=Remote(bias), **settings)
    assert verdict.outcome == outcome
    assert verdict.device_error == (pytest.approx(bias) if math.isfinite(bias) else None)


def test_what_an_estimator_cannot_judge_is_refused():
    with pytest.raises(UsageError, match="can judge only an Expectation"):
        check(lopsided(), lopsided(), backend=StatevectorEstimator())
    circuit = lopsided()
    circuit.reset(0)
    with pytest.raises(UsageError, match="one random branch"):
        check(circuit, Expectation("IIZ", 1), backend=StatevectorEstimator())


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"resilience_level": 0},
        {"resilience_level": 2, "resilience": {"zne": {"noise_factors": [1, 2, 3, 4]}}},
        {"resilience": {"zne_mitigation": True, "measure_noise_learning": {"num_randomizations": 50}}},
        {"resilience_level": 0, "twirling": {"enable_gates": True, "num_randomizations": 7}},
        {"twirling": {"num_randomizations": 100, "shots_per_randomization": 90}},
    ],
)
def test_executions_are_those_of_the_program_that_the_runtime_prepares(options):
    if "executor_estimator" not in EstimatorV2.__module__:
        pytest.skip("this runtime mitigates on the server")
    from qiskit_ibm_runtime.executor_estimator.prepare import prepare

    estimator, circuit = EstimatorV2(mode=FakeManilaV2(), options=options), QuantumCircuit(2)
    circuit.cx(0, 1)
    program, _ = prepare([(circuit, ["ZI", "ZZ"]), (circuit, "XX")], estimator.options, 999.9**-0.5)
    assert mitigation.executions(estimator, 1000, 2) == program.shots * sum(i.size() for i in program.items)


def test_mitigation_whose_shots_have_no_bound_is_refused():
    estimator = EstimatorV2(mode=FakeManilaV2(), options={"resilience": {"pec_mitigation": True}})
    with pytest.raises(UsageError, match="must learn the noise first"):
        mitigation.executions(estimator, 64, 1)
    vars(estimator.options.resilience)["layer_noise_model"] = ["learned"]
    assert mitigation.executions(estimator, 64, 1) >= 100 * 64
    estimator.options.resilience.pec.max_overhead = None
    with pytest.raises(UsageError, match="no cap can hold"):
        mitigation.executions(estimator, 64, 1)


@pytest.mark.parametrize(
    ("given", "settings", "outcome"),
    [
        ((-1.13, 0.005), {}, "pass"),
        ((-1.13, 0.05), {}, "undecided"),
        ((-0.9, 0.005), {}, "undecided"),
        ((-0.9, 0.005), {"max_device_error": 0}, "bug"),
        ((-1.0, 0.1), {"max_device_error": 0}, "undecided"),
        ((-1.13, 0.005), {"max_device_error": 0.01}, "undecided"),
        ((np.array(-1.137), 0), {}, "pass"),
        ((math.nan, 0.0), {"max_device_error": 0}, "undecided"),
        ((-1.137, math.nan), {}, "undecided"),
    ],
)
def test_a_given_mean_must_be_shown_within_atol(given, settings, outcome):
    verdict = check(given, Expectation("ZZ", -1.137, atol=0.02), **settings)
    assert (verdict.outcome, verdict.backend) == (outcome, "a given mean")


def test_a_result_counts_with_the_noise_that_it_was_asked_for():
    result = StatevectorEstimator(seed=1).run([(lopsided(), OBSERVABLE)], precision=0.01).result()
    for given in (result, result[0]):
        verdict = check(given, RIGHT, max_device_error=0)
        assert verdict.passed
        assert verdict.device_error == pytest.approx(abs(result[0].data.evs - MEAN))


def test_counts_give_the_mean_of_a_diagonal_observable_with_qubit_0_rightmost():
    counts, observable = {"01": 9000, "00": 1000}, {"II": 3, "IZ": 1, "ZI": 0.5}
    verdict = check(counts, Expectation(observable, 2.7))
    assert (verdict.outcome, verdict.shots, verdict.device_error) == ("pass", 10_000, pytest.approx(0))
    assert check(counts, Expectation(observable, 3.6)).outcome == "undecided"
    assert check(counts, Expectation(observable, 3.6), max_device_error=0).outcome == "bug"
    assert check({"01": 1}, Expectation(observable, 2.5)).outcome == "undecided"


def sampled():
    circuit = QuantumCircuit(1)
    circuit.measure_all()
    return StatevectorSampler().run([circuit], shots=1).result()


@pytest.mark.parametrize(
    ("given", "expected", "message"),
    [
        (lambda: {"0": 5}, Expectation("X", 1), "has X or Y"),
        (lambda: {"00": 5}, Expectation("Z", 1), "acts on 1 qubit, but the counts have 2 bits"),
        (lambda: {2: 5}, Expectation("Z", 1), "acts on 1 qubit, but the counts have 2 bits"),
        (lambda: 0.5, Expectation("Z", 1), "does not say how sure it is"),
        (lambda: (0.5, -1), Expectation("Z", 1), "is negative"),
        (lambda: (np.ones(2), np.ones(2)), Expectation("Z", 1), "is not one real number"),
        (lambda: ("0.5", 1), Expectation("Z", 1), "is not one real number"),
        (lambda: (0.5, 0.1), Distribution({"0": 1}), "A mean can be checked against Expectation"),
        (sampled, Expectation("Z", 1), "From a Sampler"),
    ],
)
def test_bad_input_is_refused(given, expected, message):
    with pytest.raises(UsageError, match=message):
        check(given(), expected)
