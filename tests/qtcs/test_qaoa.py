import sys
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from qiskit.primitives import BackendSamplerV2, StatevectorSampler
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import Statevector
from qiskit.transpiler import generate_preset_pass_manager
from qiskit_aer.noise import NoiseModel, depolarizing_error
from qiskit_aer.primitives import SamplerV2
from scipy import sparse

import isingcore
from qtcs import UsageError, select
from qtcs._cover.cim import second_order
from qtcs._qaoa import statevector
from qtcs._qaoa.circuits import SamplerDevice, circuit_of
from qtcs._qaoa.hamiltonian import Hamiltonian, Qubo
from qtcs._qaoa.proposers import RampQaoa, VariationalQaoa
from tests.qtcs.suites import trap


def covering(size, *, budget=False, seed=0):
    rng = np.random.default_rng(seed)
    masks = rng.integers(1, 2**size, 6) & rng.integers(1, 2**size, 6) | 1 << rng.integers(size, size=6)
    load = {"load": rng.random(size), "target": 1.0} if budget else {}
    return Hamiltonian(linear=rng.random(size), masks=masks, penalties=1 + rng.random(6), **load)


def qubo(size):
    return Qubo(np.random.default_rng(size).normal(size=(size, size)))


def states(size):
    return [np.array(bits[::-1]) for bits in product((0, 1), repeat=size)]


@pytest.mark.parametrize(("size", "budget"), [(1, False), (5, False), (6, True)])
def test_the_table_equals_the_formula(size, budget):
    problem = covering(size, budget=budget)
    expected = [
        problem.linear @ x
        + sum(
            penalty * np.prod([1 - x[i] for i in range(size) if mask >> i & 1])
            for mask, penalty in zip(problem.masks, problem.penalties, strict=True)
        )
        + ((problem.load @ x - problem.target) ** 2 if budget else 0)
        for x in states(size)
    ]
    np.testing.assert_allclose(problem.table(), expected)
    np.testing.assert_allclose(problem.energies(np.arange(2**size)), expected)
    np.testing.assert_allclose(qubo(size).table(), [x @ qubo(size).matrix @ x for x in states(size)])


def test_the_qubo_for_the_cim_is_exact_up_to_two_tests_and_never_too_low():
    problem = replace(covering(6, budget=True), masks=np.array([1, 3, 7, 30, 44, 63]))
    excess = Qubo(second_order(problem)).table() + problem.table()[0] - problem.table()
    few = np.bitwise_count(np.arange(64)[:, None] & problem.masks).max(axis=1) <= 2
    np.testing.assert_allclose(excess[few], 0, atol=1e-12)
    assert excess[~few].min() > 0.5


@pytest.mark.parametrize("problem", [covering(1), covering(5), covering(6, budget=True), qubo(2), qubo(9)])
def test_the_simulator_equals_the_qiskit_circuit(problem):
    gammas, betas, table = [0.4, -1.3, 2.0], [0.7, 0.2, -0.5], problem.table()
    expected = Statevector(circuit_of(problem, gammas, betas)).probabilities()
    for precision in (np.float32, np.float64):
        found = statevector.probabilities(table.astype(precision), gammas, betas)
        assert np.abs(found - expected).sum() < 2e-5
    assert statevector.expectation(table, gammas, betas) == pytest.approx(expected @ table, abs=1e-4)


@pytest.mark.parametrize("size", [6, 15, 16])
def test_both_kernels_equal_the_obvious_one_even_at_large_angles(size):
    table, gammas, betas = 1e4 * qubo(size).table(), [5.1, -2.2], [0.7, -0.4]
    state = np.full(2**size, 2 ** (-size / 2), complex)
    for gamma, beta in zip(gammas, betas, strict=True):
        state *= np.exp(-1j * gamma * table)
        for qubit in range(size):
            state = np.cos(beta) * state - 1j * np.sin(beta) * state[np.arange(2**size) ^ 1 << qubit]
    assert np.abs(statevector.probabilities(table, gammas, betas) - abs(state) ** 2).sum() < 2e-5


def test_the_ramp_finds_the_optimum_far_more_often_than_chance():
    shares = []
    for seed in range(9):
        problem = covering(10, seed=seed)
        shots = RampQaoa(num_layers=4, shots=2000)(problem, np.random.default_rng(0))
        shares.append(np.mean(shots == problem.table().argmin()))
    assert np.median(shares) > 10 / 2**10


def test_cobyla_lowers_the_mean_energy():
    problem = qubo(4)
    before, after = (
        problem.energies(VariationalQaoa(num_layers=1, shots=4000, max_evaluations=n)(problem, rng)).mean()
        for n, rng in [(0, np.random.default_rng(1)), (40, np.random.default_rng(1))]
    )
    assert after < before - 0.3


def noisy_sampler(error):
    noise = NoiseModel()
    noise.add_all_qubit_quantum_error(depolarizing_error(error, 2), ["cx"])
    return SamplerV2(seed=1, options={"backend_options": {"noise_model": noise, "max_parallel_threads": 1}})


def test_an_ideal_sampler_follows_the_simulator_and_a_noisy_one_feels_the_noise():
    problem = covering(4)

    def shares(sampler):
        qaoa = RampQaoa(num_layers=4, shots=4000, device=sampler and SamplerDevice(sampler))
        return np.bincount(qaoa(problem, np.random.default_rng(0)), minlength=16) / 4000

    # Two samples of 4,000 shots over 16 states differ by about 0.05 in total.
    assert np.abs(shares(SamplerV2(seed=1)) - shares(None)).sum() < 0.1
    assert np.abs(shares(noisy_sampler(0.1)) - shares(None)).sum() > 0.5


def test_selection_runs_on_ideal_noisy_and_device_samplers():
    backend = GenericBackendV2(5, coupling_map=[[0, 1], [1, 2], [2, 3], [3, 4]], seed=1)
    device = BackendSamplerV2(backend=backend, options={"seed_simulator": 1})
    for sampler in (StatevectorSampler(seed=1), noisy_sampler(0.02), device):
        assert select(trap(), sampler=sampler, max_steps=4, num_layers=1).selected == (0, 1)
    paper = select(trap(), method="qaoa-paper", sampler=StatevectorSampler(seed=1), max_steps=4, shots=20)
    assert not paper.lost_statements


def test_the_given_pass_manager_prepares_every_circuit():
    seen = []

    class Recorder(StatevectorSampler):
        def run(self, pubs, *, shots=None):
            seen.extend(pubs[0].count_ops())
            return super().run(pubs, shots=shots)

    manager = generate_preset_pass_manager(0, basis_gates=["u", "cz"])
    select(trap(), sampler=Recorder(seed=1), pass_manager=manager, max_steps=2, num_layers=1)
    assert set(seen) - {"barrier"} == {"u", "cz", "measure"}


def test_a_backend_is_not_a_sampler_and_a_narrow_one_is_named():
    backend = GenericBackendV2(2, noise_info=False)
    with pytest.raises(UsageError, match="BackendSamplerV2"):
        select(trap(), sampler=backend)
    with pytest.raises(UsageError, match="Pass max_qubits=2"):
        select(trap(), sampler=BackendSamplerV2(backend=backend))


def test_the_published_cap_is_refused_where_memory_is_short(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=4 * 2**30))
    with pytest.raises(UsageError, match=r"4\.0 GiB are free.*max_qubits=26 or fewer"):
        select(trap(), method="qaoa-paper", max_qubits=30)


def test_qaoa_is_an_isingcore_solver():
    isingcore.check_solver(isingcore.get_solver("QAOA"), max_steps=5)


@pytest.mark.parametrize("kind", ["dense", "sparse", "low-rank"])
def test_the_solver_decomposes_a_model_wider_than_its_register(kind):
    rng = np.random.default_rng(2)
    model = isingcore.IsingModel.from_least_squares(rng.random((2, 13)) * [[1], [-1]], [4, 0])
    optimum = model.value(np.array(states(13))).min()
    if kind != "low-rank":
        couplings = sparse.csr_array(model.couplings) if kind == "sparse" else model.couplings
        model = isingcore.IsingModel(couplings, model.fields, offset=model.offset)
    result = isingcore.get_solver("QAOA")(model, max_qubits=6).run(seed=0, record=["fitness_value"])
    assert result.fitness == pytest.approx(optimum)
    _, values = result.curves[0]["fitness_value"]
    assert (np.diff(values) < 0).all()
    assert values[-1] == pytest.approx(optimum)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has these limits.")
@pytest.mark.parametrize("cap", ["RLIMIT_AS", "RLIMIT_DATA", "container"])
def test_a_cap_on_the_process_counts_as_short_memory(monkeypatch, tmp_path, cap):
    used = psutil.Process().memory_info()
    limits = {psutil.RLIMIT_AS: psutil.RLIM_INFINITY, psutil.RLIMIT_DATA: psutil.RLIM_INFINITY}
    file = tmp_path / "memory.max"
    file.write_text(f"{used.rss + 2**30}\n" if cap == "container" else "max\n")
    if cap != "container":
        limits[getattr(psutil, cap)] = (used.vms if cap == "RLIMIT_AS" else used.data) + 3 * 2**29
    monkeypatch.setattr("qtcs._qaoa.memory.CGROUP_LIMITS", [tmp_path / "missing", file])
    monkeypatch.setattr(psutil.Process, "rlimit", lambda _, resource: (limits[resource], -1))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=2**40))
    with pytest.raises(UsageError, match="max_qubits=24 or fewer"):
        select(trap(), max_qubits=25)
