"""A control measures the noise, so that a device that is worse than it says excuses no wrong circuit."""

import math

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import efficient_su2
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Operator
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error

from benchmarks.devices.mock_hardware import mock_hardware
from pytest_qomino import (
    Detectors,
    Distribution,
    Expectation,
    MostLikely,
    PostSelected,
    Stabilizers,
    TruthTable,
    UsageError,
    allow_hardware,
    check,
)
from pytest_qomino._core import scope as _scope
from pytest_qomino._devices.device import Device
from pytest_qomino._devices.experiment import Compiled
from pytest_qomino._devices.targets import open_target
from pytest_qomino._oracles.claims import of_parities
from pytest_qomino._oracles.extrapolation import Batch, unexplained
from pytest_qomino._oracles.folding import Folder
from tests.devices.providers.test_hardware_guard import RealBackend
from tests.twins.circuits import build, ghz

SLIP = 2 * math.asin(0.3**0.5)  # It spoils 30% of the shots.


@pytest.fixture(autouse=True)
def outside_pytest(monkeypatch):
    monkeypatch.setattr(_scope, "_scopes", [_scope.Scope()])


@pytest.fixture(scope="module")
def bad_day():
    return mock_hardware("fake_manila", 3, 0)


def on_hardware(circuit, expected, backend, **settings):
    with allow_hardware(max_shots=10**6):
        return check(circuit, expected, backend=backend, **{"exact": False, "seed": 1, **settings})


def stages(verdict):
    return {look.stage for look in verdict.looks}


def folder_of(circuit, gates, **fields):
    device = Device("open", open_target(gates), None)
    compiled = Compiled(
        circuit=circuit, measured=(0,), keeps_clbits=False, num_two_qubit_gates=0, forecast=None, **fields
    )
    return Folder(compiled, device, np.random.default_rng(0))


@pytest.mark.parametrize(
    "gates",
    [["rz", "sx", "x", "cz"], ["rz", "sx", "x", "ecr"], ["rz", "rx", "rzz"], ["r", "cz"], ["u", "cx"]],
)
def test_twirling_and_folding_change_nothing_but_triple_the_gates(gates):
    circuit = transpile(random_circuit(3, 4, seed=len(gates)), basis_gates=gates, optimization_level=1)
    folder = folder_of(circuit, gates)
    for _ in range(3):
        for variant, times in ((folder.once().circuit, 1), (folder.thrice().circuit, 3)):
            assert Operator(variant).equiv(Operator(circuit))
            assert variant.count_ops()[gates[-1]] == times * circuit.count_ops()[gates[-1]]
            assert set(variant.count_ops()) <= {*gates, "barrier"}


def test_a_circuit_that_runs_as_given_is_never_twirled():
    gates = ["rz", "sx", "x", "cz"]
    circuit = transpile(ghz(3), basis_gates=gates)
    assert folder_of(circuit, gates).once().circuit.count_ops() != circuit.count_ops()
    folder = folder_of(circuit, gates, is_as_given=True)
    assert folder.once().circuit is circuit
    assert list(folder.thrice().circuit.data[: len(circuit.data)]) == list(circuit.data)


@pytest.mark.parametrize(("read", "gates", "true"), [(0.9, 0.6, 1.0), (0.8, 0.7, 0.6), (1.0, 1.0, 0.5)])
def test_the_three_circuits_give_the_error_without_noise(read, gates, true):
    sums = 10**7 * np.array([[read], [true * read * gates], [true * read * gates**3]])
    found = unexplained(of_parities(None, [1], [0]), [Batch(sums, 10**7)] * 4)
    assert found.value == pytest.approx((1 - true) / 2, abs=1e-3)
    assert found.kept == pytest.approx(read * gates, abs=1e-3)


def leaking(angle):
    """A Bell pair, one of whose qubits a third flips. That mixes the state, so no probe sees a rotation."""
    return build(3, ("h", 0), ("cx", 0, 1), ("ry", angle, 2), ("barrier",), ("cx", 2, 1))


@pytest.mark.parametrize(
    ("expected", "qubits"),
    [
        (ghz(2), [0, 1]),
        (Distribution({"00": 0.5, "11": 0.5}), [0, 1]),
        (Expectation({"ZZ": 1, "XX": 1}, 2), [0, 1]),
        (Stabilizers(["ZZ", "XX"]), [0, 1]),
        (PostSelected("1", given={0: 1}, probability=0.5), [1]),
    ],
)
def test_on_a_bad_day_the_right_circuit_passes_and_the_wrong_one_does_not(bad_day, expected, qubits):
    right = on_hardware(leaking(0), expected, bad_day, qubits=qubits)
    assert right.passed, right
    assert "control" in stages(right)
    assert "a control measured" in right.notes[-1]
    wrong = on_hardware(leaking(SLIP), expected, bad_day, qubits=qubits)
    assert not wrong.passed
    assert max(look.shots for look in (*right.looks, *wrong.looks)) <= 8192


def test_a_truth_table_that_wins_in_seven_shots_of_ten_is_worse_than_its_control(bad_day):
    table = TruthTable({0: 0, 1: 1}, inputs=[0], outputs=[1])
    wrong = on_hardware(build(3, ("cx", 0, 1), ("ry", SLIP, 2), ("cx", 2, 1)), table, bad_day)
    assert wrong.outcome == "undecided"
    assert "worse than its control" in wrong.reason
    assert wrong.own_error is None


@pytest.mark.parametrize(("angle", "passes"), [(0, True), (SLIP, False)])
def test_a_dynamic_circuit_has_a_control_too(angle, passes):
    circuit = build(3, ("h", 0), ("cx", 0, 1), ("cx", 1, 2), ("measure", 0, 0), clbits=3)
    with circuit.if_test((0, 1)):
        circuit.x(1)
    circuit.rx(angle, 1)
    circuit.measure([1, 2], [1, 2])
    verdict = check(
        circuit, Detectors([[1], [0, 2]]), backend="fake_fez", noise="realistic", exact=False, seed=1
    )
    assert (verdict.passed, "control" in stages(verdict)) == (passes, True)


def test_a_ruined_device_blames_no_right_circuit():
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(0.95, 2), ["cx"])
    verdict = on_hardware(ghz(2), ghz(2), RealBackend(AerSimulator(noise_model=model)))
    assert verdict.outcome == "undecided"
    assert "worse than it states" in verdict.reason


def test_the_likeliest_outcome_is_the_one_that_leads_without_noise(bad_day):
    right = on_hardware(leaking(0), MostLikely("00", "11"), bad_day, qubits=[0, 1])
    assert (right.outcome, "control" in stages(right)) == ("pass", True)
    wrong = on_hardware(leaking(math.pi), MostLikely("00", "11"), bad_day, qubits=[0, 1])
    assert wrong.outcome == "bug"
    assert "A control bears that out" in wrong.reason


def test_a_proof_and_the_papers_oracle_run_no_control(bad_day):
    for settings in ({"exact": True}, {"oracle": "paper"}):
        verdict = on_hardware(ghz(2), ghz(2), bad_day, **settings)
        assert (verdict.passed, stages(verdict), verdict.shots) == (True, {"dominance"}, 1024)


def test_controls_count_in_the_budget_the_cap_and_the_dry_run(bad_day):
    circuit, expected, before = leaking(0.6), Stabilizers(["IZZ"]), (bad_day.shots, bad_day.jobs)
    verdict = on_hardware(circuit, expected, bad_day)
    assert verdict.looks[-1].stage == "control"
    assert 4096 < verdict.shots == verdict.looks[-1].shots == bad_day.shots - before[0] <= 8192
    with allow_hardware(max_shots=2000), pytest.raises(UsageError, match="cap of 2,000"):
        check(circuit, expected, backend=mock_hardware("fake_manila", 3, 0), exact=False)
    foreseen = []
    _scope._scopes[-1].foresee = lambda device, least, most: foreseen.append(most)
    check(circuit, expected, backend=bad_day, exact=False)
    assert foreseen[0].shots >= verdict.shots
    assert foreseen[0].jobs >= bad_day.jobs - before[1]


def test_too_few_shots_for_a_control_are_no_pass(bad_day):
    verdict = on_hardware(ghz(2), Stabilizers("ZZ"), bad_day, shots=64, retry_budget=0)
    assert verdict.outcome == "undecided"
    assert "Raise retry_budget" in verdict.reason


@pytest.mark.parametrize(("angle", "outcome"), [(0, "pass"), (2 * math.asin(0.2**0.5), "undecided")])
def test_a_control_settles_what_trusted_errors_leave_open(angle, outcome):
    circuit = ghz(5, ("rx", angle, 4))
    stabilizers = Stabilizers([f"Z{qubit}*Z{qubit + 1}" for qubit in range(4)])
    verdict = check(circuit, stabilizers, backend="fake_manila", exact=False, seed=1)
    assert (verdict.outcome, "control" in stages(verdict)) == (outcome, True)


def test_the_circuits_own_error_leaves_out_the_inverse():
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(0.02, 2), ["cx"])
    circuit = efficient_su2(4, reps=1).assign_parameters(np.arange(16.0))
    amplitudes = Operator(circuit).data[:, 0]
    noisy = QuantumCircuit(4).compose(transpile(circuit, basis_gates=["u", "cx"]))
    noisy.save_density_matrix()
    state = AerSimulator(noise_model=model).run(noisy).result().data()["density_matrix"].data
    true = 1 - (amplitudes.conj() @ state @ amplitudes).real
    verdict = check(circuit, amplitudes, backend=model, shots=4096, seed=1)
    assert verdict.device_error > 2 * true
    assert verdict.own_error == pytest.approx(true, rel=0.3)
    assert "from the circuit itself" in str(verdict)
    assert check(ghz(2), Distribution({0: 0.5, 3: 0.5}), backend=model).own_error is None
