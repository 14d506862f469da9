"""Work is estimated before it starts, and advice has been tried."""

import re

import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import quantum_volume
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2 as AerSampler

from pytest_qomino import UsageError, check
from pytest_qomino._devices.advice import better_fake
from pytest_qomino._devices.device import TooCostly
from pytest_qomino._devices.experiment import Z_BASIS, Experiment, Request
from pytest_qomino._devices.finding import find_device
from tests.twins.circuits import build, chain, depolarising, drowned, ghz
from tests.twins.noisy_twin import compiled_for


def request_for(device, circuit, shots):
    width = circuit.num_qubits
    return Request(compiled_for(device, circuit, range(width)), (Z_BASIS,) * width, shots)


@pytest.mark.parametrize(
    ("backend", "width", "why"),
    [
        ("fake_boston", 18, "would take about .* minutes"),
        ("fake_boston", 26, "cannot be simulated"),
        (depolarising(), 18, "would take about .* minutes"),
    ],
)
def test_too_much_work_is_refused_before_any_is_done(backend, width, why):
    device, heard = find_device(backend, "symmetric"), []
    request = request_for(device, quantum_volume(width, 10, seed=1), 10**5)
    with pytest.raises(
        TooCostly, match=f"{why}.*After routing it has .* gates.*% of shots meet none"
    ) as refusal:
        device.submit([request], 0, None, heard.append)
    assert (heard, refusal.value.compiled) == ([], request.compiled)
    if advised := re.search(r"retry_budget to ([\d,]+)", str(refusal.value)):
        assert device.estimate([request._replace(shots=int(advised[1].replace(",", "")))]) <= 300


@pytest.mark.parametrize("backend", ["fake_boston", depolarising()])
def test_the_estimate_grows_with_width_and_shots(backend):
    device = find_device(backend, "symmetric")
    small, large = (request_for(device, quantum_volume(width, 6, seed=1), 1000) for width in (10, 14))
    assert 3 * device.estimate([small]) < device.estimate([large]) < device.estimate([large] * 10) / 5


@pytest.mark.parametrize(
    ("backend", "width"), [("fake_boston", 3), ("fake_boston", 40), ("ideal", 3), (AerSampler(), 3)]
)
def test_progress_adds_up_to_the_shots(backend, width):
    device, heard = find_device(backend, "symmetric"), []
    circuit = ghz(width, ("barrier",)).compose(ghz(width).inverse())
    device.submit([request_for(device, circuit, 50)] * 3, 0, None, heard.append)
    assert sum(heard) == 150


def test_aer_reports_progress_with_fresh_shots(monkeypatch):
    monkeypatch.setattr("pytest_qomino._devices.sampling.aer._SECONDS_BETWEEN_NEWS", 0.02)
    device, heard = find_device(depolarising(), "symmetric"), []
    (counts,) = device.submit([request_for(device, build(12, ("h", range(12))), 60)], 0, None, heard.append)
    assert len(heard) > 2
    assert counts.total() == sum(heard) == 60
    assert len(counts) > 55


def offer_for(circuit, name):
    device = find_device(name, "symmetric")
    experiment = Experiment(circuit=circuit, measured=tuple(range(circuit.num_qubits)))
    return better_fake(experiment, 1, device, device.compiler.compile(experiment, 1).forecast.error_free)


def test_a_better_device_is_named_only_if_there_is_one():
    assert offer_for(chain(10, 4), "fake_almaden").error_free > 0.5
    assert offer_for(chain(10, 4), "fake_boston") is None
    assert offer_for(drowned(2500), "fake_almaden") is None


def with_switch():
    circuit = QuantumCircuit(8, 1)
    circuit.x(range(8))
    circuit.measure(0, 0)
    with circuit.switch(circuit.clbits[0]) as case, case(1):
        circuit.x(range(8))
    return circuit


@pytest.mark.parametrize(
    ("circuit", "backend"), [(ghz(30), "fake_cairo"), (ghz(8), "fake_kyoto"), (with_switch(), "fake_almaden")]
)
def test_the_device_that_a_refusal_names_gives_a_verdict(circuit, backend):
    expected = 0 if circuit.clbits else circuit
    with pytest.raises(UsageError, match="such as") as refusal:
        check(circuit, expected, backend=backend)
    assert check(circuit, expected, backend=re.search(r"such as (\w+)", str(refusal.value))[1]).passed


def test_no_device_is_named_that_would_refuse_too():
    with pytest.raises(UsageError, match="No fake device"):
        check(ghz(160), ghz(160), backend="fake_cairo")


@pytest.mark.parametrize("as_sampler", [False, True])
def test_an_approximate_simulator_never_blames_the_circuit(as_sampler):
    options = {"method": "matrix_product_state", "matrix_product_state_max_bond_dimension": 1}
    backend = AerSampler(options={"run_options": options}) if as_sampler else AerSimulator(**options)
    assert check(chain(4, 8), chain(4, 8), backend=backend, exact=False).outcome == "undecided"
