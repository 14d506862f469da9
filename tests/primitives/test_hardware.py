"""What a real device is sent. The device is a mock."""

import numpy as np
import pytest
from qiskit import transpile
from qiskit.circuit import Parameter
from qiskit.primitives import BaseEstimatorV2, BaseSamplerV2, StatevectorEstimator
from qiskit_aer.primitives import SamplerV2

from pytest_qomino import UsageError
from pytest_qomino._core.hardware import HardwareAllowance
from pytest_qomino._core.scope import Scope, entered
from pytest_qomino.primitives import Estimator, Sampler
from tests.twins.circuits import build
from tests.twins.fakes import fake_backend


class Mock(BaseSamplerV2):
    def __init__(self):
        self.backend, self.jobs = fake_backend("fake_manila"), []

    def run(self, pubs, *, shots=None):
        self.jobs.append(pubs)
        return SamplerV2(seed=1).run(pubs, shots=shots)


@pytest.fixture
def allowed():
    scope = Scope()
    scope.hardware = HardwareAllowance(1000, "")
    with entered(scope):
        yield scope.hardware


def turned(*more):
    circuit = build(2, ("rx", Parameter("angle"), 0), ("cx", 0, 1), *more)
    return transpile(
        circuit, Mock().backend, initial_layout=[3, 4], scheduling_method="asap", seed_transpiler=1
    )


def test_a_sweep_goes_bound_and_as_given_in_one_job(allowed):
    device, circuit = Mock(), turned(("measure_all",))
    bits = Sampler(device).run([(circuit, [[0], [np.pi]])], shots=10).result()[0].data.meas
    assert [bits[index].get_counts() for index in range(2)] == [{"00": 10}, {"11": 10}]
    ((first, _),) = device.jobs
    assert first.count_ops()["delay"] == circuit.count_ops()["delay"]
    assert allowed.used == 20


def test_an_estimator_measures_its_bound_circuit(allowed):
    circuit = turned()
    result = Estimator(Mock()).run([(circuit, "IZIII", [[0], [np.pi]])], precision=0.1).result()
    assert result[0].data.evs.tolist() == [1, -1]


def test_the_cap_refuses_the_whole_of_a_call(allowed):
    sampler = Sampler(device := Mock())
    with pytest.raises(UsageError, match="would pass the cap"):
        sampler.run([(turned(("measure_all",)), [0])] * 2, shots=600)
    assert device.jobs == sampler.calls == []


class MockEstimator(BaseEstimatorV2):
    def __init__(self):
        self.shots = []

    def run(self, pubs, *, precision=None):
        self.shots += [round(precision**-2)] * len(pubs)
        return StatevectorEstimator().run(pubs)


def test_each_pub_costs_a_real_estimator_its_own_precision(allowed):
    estimator, one = Estimator(device := MockEstimator()), build(2, ("x", 0))
    pubs = [(one, "IZ", None, 0.5), (one, "ZI", None, 0.04), (one, {"ZZ": 2}, None, 0.5)]
    assert [result.data.evs for result in estimator.run(pubs).result()] == pytest.approx([-1, 1, -2])
    assert sorted(device.shots) == sorted(call.total_shots for call in estimator.calls) == [4, 4, 625]
    with pytest.raises(UsageError, match="would pass the cap"):
        estimator.run(pubs)
    assert allowed.used == sum(device.shots) == 633
