import tracemalloc
from itertools import product

import numpy as np
import pytest
from scipy import sparse

from isingcore import CIM, IsingModel, WAOd, WAOr, WAOrBudget
from isingcore._solvers import cim_equations, cim_kernels
from isingcore._solvers.cim_machine import MAX_PLAIN_SPINS
from isingcore._solvers.descent import descend

ROLES = {"effectiveness": "rate", "cost": "time"}


def suite(size, seed=0):
    rng = np.random.default_rng(seed)
    return {"time": rng.lognormal(0, 1.5, size), "rate": rng.beta(0.5, 8, size) * (rng.random(size) < 0.4)}


def published_amplitudes(J, h, noise, *, g2, j, beta, noise_scale, dt):
    """The slow twin: the equations as printed, in double precision."""
    mu, n, m, e = np.zeros(len(h)), np.zeros(len(h)), np.zeros(len(h)), np.ones(len(h))
    for step, W in enumerate(noise_scale * noise):
        p = 1 + np.tanh((step * dt + 2) / 10)
        tau = p - 0.5 + np.sqrt((p - 0.5) ** 2 + p * g2 / 2)
        seen = mu + W / np.sqrt(4 * j)
        d_mu = -(1 - p + j) * mu - g2 * (mu**2 + 2 * n + m) * mu + np.sqrt(j) * (m + n) * W
        d_mu += j * e * (J @ seen + h * np.sqrt(tau / g2))
        d_n = -2 * (1 + j) * n + 2 * p * m - 2 * g2 * mu**2 * (2 * n + m) - j * (m + n) ** 2
        d_m = (
            -2 * (1 + j) * m
            + 2 * p * n
            - 2 * g2 * mu**2 * (2 * m + n)
            + p
            - g2 * (mu**2 + m)
            - j * (m + n) ** 2
        )
        d_e = -beta * (g2 * seen**2 - tau) * e
        mu, n, m, e = mu + dt * d_mu, n + dt * d_n, m + dt * d_m, e + dt * d_e
        yield mu, n, m, e


@pytest.mark.parametrize(
    ("kind", "size"),
    [("low-rank", cim_kernels.BLOCK + 9), *product(["dense", "sparse"], [30, MAX_PLAIN_SPINS + 1])],
)
def test_the_published_mode_follows_the_published_equations(kind, size):
    steps = 120
    low_rank = IsingModel.from_least_squares(np.random.default_rng(0).random((2, size)) / size**0.5, [3, 0])
    J, h = low_rank.couplings, low_rank.fields
    model = low_rank if kind == "low-rank" else IsingModel(sparse.csr_array(J) if kind == "sparse" else J, h)
    params = {"g2": 0.02, "j": 1.5, "beta": 4.0, "noise_scale": 0.7, "dt": 0.005}
    keys = "spins_amplitude", "nr", "mr", "er"
    result = CIM(model, mode="published", steps=steps, **params).run(seed=5, record=keys, certify=False)
    noise = np.random.default_rng(5).spawn(1)[0].standard_normal((steps, size), dtype=np.float32)
    expected = np.array(list(published_amplitudes(J, h, noise, **params)))
    for row, key in enumerate(keys):
        sample = expected[:, row, :: -(-size // 200)]
        np.testing.assert_allclose(result.curves[0][key][1], sample, rtol=2e-3, atol=2e-4)
    seen = model.energy(np.where(expected[:, 0] > 0, 1, -1))
    assert result.energies[0] == pytest.approx(seen.min(), rel=1e-6)


@pytest.mark.parametrize(
    ("encoding", "params"),
    [(WAOr, {}), (WAOd, {}), (WAOrBudget, {"budget": 5}), (WAOrBudget, {"budget": 40, "exact_budget": True})],
)
def test_defaults_reach_the_proved_optimum_and_the_machine_alone_comes_near(encoding, params):
    problem = encoding(suite(1500), **ROLES, minimization=True, **params)
    result = CIM(problem).run(num_runs=2, seed=0)
    assert result.fitness_values == pytest.approx([result.lower_bound] * 2, rel=1e-11)
    assert result.gap == 0
    assert CIM(problem, descent=False).run(seed=0).gap < 0.05 * result.fitness


def test_the_recorded_spins_energy_and_fitness_describe_the_same_states():
    problem = WAOr(suite(40), **ROLES)
    curves = CIM(problem, steps=50).run(seed=0, record=["spins", "energy", "fitness_value"]).curves[0]
    spins, energies, fitness = (curves[key][1] for key in ("spins", "energy", "fitness_value"))
    assert energies == pytest.approx(problem.ising_model.energy(spins))
    assert fitness == pytest.approx(energies + problem.ising_model.offset)


def test_descent_can_be_switched_off_and_on_in_either_mode():
    problem = WAOr(suite(300), **ROLES, minimization=True)
    settings = {}, {"descent": False}, {"mode": "published"}, {"mode": "published", "descent": True}
    gaps = [CIM(problem, steps=1, **params).run(seed=0).gap for params in settings]
    assert [gap == 0 for gap in gaps] == [True, False, False, True]


def test_a_budget_that_does_not_bind_is_not_filled():
    free = CIM(WAOr(suite(200), **ROLES)).run(seed=0)
    assert CIM(WAOrBudget(suite(200), **ROLES, budget=90)).run(seed=0).selected == free.selected


def test_memory_stays_linear():
    CIM(WAOr(suite(10), **ROLES)).run()
    tracemalloc.start()
    try:
        result = CIM(WAOr(suite(50_000), **ROLES, minimization=True)).run(seed=0, record=["spins_amplitude"])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.gap == 0
    assert peak < 600 * 50_000


def test_equal_tests_and_long_runs_do_not_overflow():
    problem = WAOr({"time": np.ones(300), "rate": np.ones(300)}, **ROLES)
    result = CIM(problem, steps=6000).run(num_runs=3, seed=0)
    assert (result.notes, len(result.selected)) == ((), 150)


def test_an_overflow_is_reported_and_the_budget_still_kept():
    result = CIM(WAOrBudget(suite(4000), **ROLES, budget=10), mode="published").run(seed=0)
    assert "overflowed" in result.notes[0]
    assert len(result.selected) <= 400


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_matrix_descent_ends_where_no_one_or_two_flips_help(convert):
    rng = np.random.default_rng(4)
    model = IsingModel.from_qubo(convert(rng.normal(size=(20, 20))))
    single = 1 - 2 * np.eye(20)
    for _ in range(5):
        end = descend(model, rng.choice([-1, 1], size=20))
        flips = np.vstack([single, (single[:, None] * single).reshape(-1, 20)])
        assert model.energy(end * flips).min() >= model.energy(end) - 1e-9


@pytest.mark.parametrize("factor", [1e-9, 1e9])
def test_the_scale_of_a_model_does_not_change_the_answer(factor):
    qubo = np.random.default_rng(6).normal(size=(16, 16))
    answers = [CIM(IsingModel.from_qubo(qubo * f), descent=False).run(seed=0).selected for f in (1, factor)]
    assert answers[0] == answers[1]


def test_numpy_and_the_compiled_step_cap_alike_and_keep_a_nan():
    plain = np.array([[50, -50, 1, np.nan], [0] * 4, [0] * 4, [1, 1, 9, 1]], np.float32)
    compiled, zeros = plain.copy(), np.zeros(4, np.float32)
    constants = np.array([1e-3, 2, 10, 2e-3, 0.35, 40, 5], np.float32)
    for module, state in (cim_equations, plain), (cim_kernels, compiled):
        module.advance(*state, zeros, zeros, constants, np.float32(1.2), np.float32(1.4))
    assert (plain[0, 0], plain[0, 1], plain[3, 2]) == (40, -40, 5)
    assert np.isnan(plain[0, 3])
    np.testing.assert_allclose(plain, compiled, rtol=1e-5)
