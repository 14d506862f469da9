import numpy as np
import pytest
from qiskit import transpile
from qiskit.circuit.library import efficient_su2
from qiskit.primitives import BackendEstimatorV2, BaseEstimatorV2, StatevectorEstimator
from qiskit.quantum_info import SparseObservable, SparsePauliOp, random_pauli_list
from qiskit_aer import AerSimulator

from pytest_qomino import Expectation, UsageError, check
from pytest_qomino._oracles import runner
from pytest_qomino.primitives import Estimator, Sampler
from tests.twins.circuits import build, chain, ghz, teleportation
from tests.twins.fakes import fake_backend


def data(estimator, *pub, precision=None):
    return estimator.run([pub], precision=precision).result()[0].data


def observables(width, count):
    coefficients = np.random.default_rng(0).normal(size=(count, 5))
    return [
        SparsePauliOp(random_pauli_list(width, 5, seed=seed, phase=False), coefficients[seed])
        for seed in range(count)
    ]


@pytest.mark.parametrize(
    ("of_values", "of_observables"), [((), ()), ((3,), (3,)), ((2, 1), (3,)), ((), (2, 2))]
)
def test_means_broadcast_as_qiskits_do(of_values, of_observables):
    circuit = efficient_su2(3, reps=1)
    values = np.random.default_rng(1).uniform(0, 3, (*of_values, circuit.num_parameters))
    listed = observables(3, int(np.prod(of_observables)))
    shaped = [listed[:2], listed[2:]] if len(of_observables) == 2 else listed if of_observables else listed[0]
    wanted = data(StatevectorEstimator(), circuit, shaped, values).evs
    exact, sampled = (data(Estimator(seed=1), circuit, shaped, values, precision=p) for p in (None, 0.01))
    assert isinstance(Estimator(), BaseEstimatorV2)
    assert exact.evs.shape == sampled.stds.shape == wanted.shape
    np.testing.assert_allclose(exact.evs, wanted, atol=1e-12)
    assert not exact.stds.any()
    assert (abs(sampled.evs - wanted) < 4.5 * sampled.stds).all()


def test_noisy_means_agree_with_qiskits_on_aer():
    backend, values = fake_backend("fake_manila"), np.linspace(0, 3, 12)
    circuit = transpile(efficient_su2(3, reps=1), backend, initial_layout=[4, 3, 2], seed_transpiler=1)
    placed = [one.apply_layout(circuit.layout) for one in observables(3, 2)]
    theirs = BackendEstimatorV2(backend=AerSimulator.from_backend(backend), options={"seed_simulator": 1})
    ours, wanted = (data(one, circuit, placed, values) for one in (Estimator("fake_manila", seed=1), theirs))
    assert (abs(ours.evs - wanted.evs) < 4 * np.hypot(ours.stds, wanted.stds)).all()


@pytest.mark.parametrize("device", ["ideal", "fake_manila"])
@pytest.mark.parametrize("sign", [1, -0.5])
def test_the_standard_error_is_the_scatter_of_the_means_though_terms_covary(device, sign):
    observable = {"ZII": 1, "IZI": sign, "IIZ": sign, "XII": 0.5, "III": 7}
    estimator, circuit = Estimator(device, seed=1), ghz(3)
    results = estimator.run([(circuit, observable)] * 200, precision=0.1).result()
    scatter = np.std([result.data.evs for result in results])
    assert np.mean([result.data.stds for result in results]) == pytest.approx(scatter, rel=0.2)  # 4 sigma


def test_one_shot_claims_no_certainty():
    assert data(Estimator(), ghz(1), {"Z": 3}, precision=1).stds == 3


def test_projectors_identities_and_idle_qubits():
    wanted = [SparseObservable("0+1"), SparseObservable("II1"), {"III": 2.5}, "ZII"]
    circuit = build(3, ("x", 0), ("h", 1))
    for precision in (0, 0.1):
        result = data(Estimator(), circuit, wanted, precision=precision)
        np.testing.assert_allclose(result.evs, [1, 1, 2.5, 1], atol=1e-12)
    assert data(Estimator("fake_manila"), circuit, {"III": 2.5}).evs == 2.5
    with pytest.raises(UsageError, match="projectors make"):
        data(Estimator(), build(20), SparseObservable("0" * 20))


@pytest.mark.parametrize(("device", "precision"), [("ideal", 0), ("ideal", 0.02), ("fake_fez", 0.02)])
def test_measurements_act_before_the_observable(device, precision):
    sent = build(3, ("h", 0), clbits=2).compose(teleportation())
    spoilt = build(1, ("h", 0), ("measure_all",))
    assert data(Estimator(device, seed=1), sent, "XII", precision=precision).evs > 0.85
    assert abs(data(Estimator(device, seed=1), spoilt, "X", precision=precision).evs) < 0.1


def test_wide_circuits_go_by_light_cones(monkeypatch):
    wide = [SparsePauliOp.from_sparse_list([("ZZ", [20, 21], 1), ("Y", [22], 1)], 40)]
    narrow = SparsePauliOp.from_sparse_list([("ZZ", [6, 7], 1), ("Y", [8], 1)], 14)
    wanted = data(StatevectorEstimator(), chain(14, 3), narrow).evs
    np.testing.assert_allclose(data(Estimator(), chain(40, 3), wide).evs, [wanted], atol=1e-9)
    monkeypatch.setattr(runner, "_QUICK_SECONDS", -1)
    estimator = Estimator("fake_boston", seed=1)
    assert data(estimator, chain(40, 3), wide[0]).evs == pytest.approx(float(wanted), abs=0.15)
    assert estimator.calls[0].total_shots == 2 * 4096


def test_precision_decides_the_shots():
    estimator, pub = Estimator("fake_manila"), (ghz(2), {"ZZ": 1, "ZI": 1, "XX": 1})
    results = [
        *estimator.run([pub, (*pub, None, 7**-0.5)]).result(),
        *estimator.run([pub], precision=0.1).result(),
    ]
    assert [result.metadata["shots"] for result in results] == [4096, 7, 100]
    assert [call.total_shots for call in estimator.calls] == [8192, 14, 200]
    assert estimator.calls[0].observables.tolist() == pub[1]
    assert (estimator.default_precision, Estimator().default_precision) == (1 / 64, 0)
    for precision in (0, 1e-9, np.nan, np.inf):
        with pytest.raises(UsageError, match="cannot be met"):
            estimator.run([pub], precision=precision)


def test_a_check_trusts_our_results():
    for result in (
        Estimator().run([(ghz(2), "XX")]),
        Estimator(seed=1).run([(ghz(2), "XI")], precision=0.01),
    ):
        mean = round(float(result.result()[0].data.evs))
        assert check(result.result(), Expectation("XX", mean)).passed
        assert not check(result.result(), Expectation("XX", mean - 0.5)).passed


def test_the_users_own_estimator_can_be_the_device():
    circuit, listed = build(3, ("ry", 1, 0), ("cx", 0, 2)), observables(3, 2)
    wanted = data(StatevectorEstimator(), circuit, listed).evs
    np.testing.assert_allclose(
        data(Estimator(StatevectorEstimator()), circuit, listed).evs, wanted, atol=1e-9
    )
    sampled = data(Estimator(BackendEstimatorV2(backend=AerSimulator()), seed=1), circuit, listed)
    assert (abs(sampled.evs - wanted) < 4 * sampled.stds).all()
    with pytest.raises(UsageError, match="has means and no shots"):
        Sampler(StatevectorEstimator()).run([build(1, ("measure_all",))])
