import numpy as np
import pytest
from hydrogen import HAMILTONIAN, solve, with_readout_corrected

ENERGIES, STATES = np.linalg.eigh(HAMILTONIAN.to_matrix())
GROUND_ENERGY, GROUND_STATE = ENERGIES[0], STATES[:, 0]
on_devices = pytest.mark.noisy("fake_manila,fake_fez")


@pytest.mark.ideal
def test_it_finds_the_ground_state(qomino_estimator, qomino_assert):
    solution = solve(qomino_estimator)
    assert solution.energy == pytest.approx(GROUND_ENERGY, abs=5 * solution.standard_error)
    (last_circuit,) = qomino_estimator.calls[-1].bound_circuits
    qomino_assert(last_circuit, GROUND_STATE)


@on_devices
def test_noise_raises_the_energy(qomino_estimator):
    solution = solve(qomino_estimator)
    assert GROUND_ENERGY + 5 * solution.standard_error < solution.energy < GROUND_ENERGY + 0.1


@pytest.mark.noisy("fake_manila")
def test_mitigation_removes_most_of_the_error(qomino_estimator):
    raw = solve(qomino_estimator)
    mitigated = solve(qomino_estimator, with_readout_corrected(HAMILTONIAN, qomino_estimator))
    assert abs(mitigated.energy - GROUND_ENERGY) < 0.5 * (raw.energy - GROUND_ENERGY)


@pytest.mark.noisy("fake_fez")
def test_it_keeps_to_its_shots(qomino_estimator):
    solve(qomino_estimator)
    assert sum(call.total_shots for call in qomino_estimator.calls) < 600_000
