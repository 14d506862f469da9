"""The direct sampler against Aer, its twin."""

import random

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import PTM, random_statevector
from qiskit_aer.noise.device import basic_device_gate_errors, basic_device_readout_errors

from pytest_qomino import UsageError, check
from pytest_qomino._devices.experiment import AXES, Z_BASIS, Request, basis_towards, flipped
from pytest_qomino._devices.finding import find_device
from pytest_qomino._devices.noise.stated_errors import TargetErrors
from pytest_qomino._devices.sampling import direct
from pytest_qomino._devices.sampling.channels import transfers
from tests.twins.circuits import build, chain
from tests.twins.fakes import fake_backend
from tests.twins.noisy_twin import (
    aers_probabilities,
    agreement,
    compiled_for,
    fit,
    harsh_device,
    random_dynamic,
)

BASES = (Z_BASIS, flipped(Z_BASIS), AXES["Y"], AXES["X"], basis_towards(0.7, 2.0), Z_BASIS, Z_BASIS)


def directly(device, requests, seed=0):
    return device.sample(device.samplers(requests[0].compiled).direct, requests, seed)


@pytest.mark.parametrize("name", ["fake_cairo", "fake_johannesburg", "fake_lagos"])
def test_each_channel_equals_aers(name):
    target = fake_backend(name).target
    errors = TargetErrors(target)
    theirs = [row for row in basic_device_gate_errors(target=target) if max(row[1]) < 6]
    assert len(theirs) > 20
    for gate, qubits, error in theirs:
        channel = errors.channel(CircuitInstruction(target.operation_from_name(gate)), tuple(qubits))
        _, ours = transfers(np.eye(2 ** len(qubits), dtype=complex), channel)
        assert np.allclose(ours, PTM(error).data, atol=1e-9), (gate, qubits)
    for (qubit,), error in basic_device_readout_errors(target=target):
        assert errors.readout(qubit) == pytest.approx((error.probabilities[0][1], error.probabilities[1][0]))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", ["harsh", "fake_cairo", "fake_almaden"])
def test_counts_follow_aers_density_matrix(name, seed):
    width = 4 + seed
    device = harsh_device(width) if name == "harsh" else find_device(name, "calibrated")
    circuit = QuantumCircuit(width)
    circuit.compose(random_circuit(width - 1 + seed % 2, 2, max_operands=2, seed=seed), inplace=True)
    circuit.x(3)
    circuit.delay(2, 1, unit="us")
    compiled = compiled_for(device, circuit, (3, 0, 2, 1, *range(4, width - 2)))
    size = len(compiled.measured)
    requests = [Request(compiled, bases[:size], 8000) for bases in (BASES, BASES[::-1])]
    for request, counts in zip(requests, directly(device, requests, seed), strict=True):
        assert fit(counts, aers_probabilities(device, request)) > 1e-4


@pytest.mark.parametrize("microseconds", [1, 9, 30, 10**6])
def test_decay_of_any_length_acts_on_entangled_qubits_as_in_aer(microseconds):
    device, circuit = harsh_device(), build(3, ("h", 0), ("cx", 0, 1), ("cx", 1, 2), ("x", 2))
    for qubit in (1, 2, 1):
        circuit.delay(microseconds, qubit, unit="us")
        circuit.cx(1, 2)
    request = Request(compiled_for(device, circuit, range(3)), (AXES["X"], Z_BASIS, Z_BASIS), 4000)
    assert fit(directly(device, [request])[0], aers_probabilities(device, request)) > 1e-4


@pytest.mark.parametrize("seed", range(6))
def test_dynamic_circuits_give_aers_counts(seed):
    draw, device = random.Random(seed), harsh_device(3)

    def gates(circuit, is_conditional):
        qubit = draw.randrange(2)
        circuit.ry(draw.uniform(1, 3), qubit + draw.randrange(2))
        if draw.random() < 0.5:
            circuit.cx(qubit, qubit + 1)
        if is_conditional and draw.random() < 0.4:
            circuit.measure(qubit, draw.randrange(2)) if draw.random() < 0.5 else circuit.reset(qubit)

    compiled = compiled_for(device, random_dynamic(draw, 3, 16, gates), (2, 0), keeps_clbits=seed > 0)
    request = Request(compiled, BASES[seed:][:2], 1500)
    (ours,) = directly(device, [request._replace(shots=10_000)])
    assert agreement(ours, device.sample(None, [request], 1)[0]) > 1e-4


def test_a_loop_and_a_switch_give_aers_counts():
    device, circuit = harsh_device(2), QuantumCircuit(2, 2)
    with circuit.for_loop(range(2)):
        circuit.ry(1.2, [0, 1])
        circuit.measure([0, 1], [0, 1])
        with circuit.switch(circuit.cregs[0]) as case:
            with case(1, 2):
                circuit.cx(0, 1)
            with case(case.DEFAULT):
                circuit.reset(0)
    request = Request(compiled_for(device, circuit, (0, 1), keeps_clbits=True), (Z_BASIS,) * 2, 2000)
    assert agreement(directly(device, [request])[0], device.sample(None, [request], 1)[0]) > 1e-4


def test_a_while_loop_gives_aers_counts_or_is_stopped(monkeypatch):
    device, circuit = harsh_device(2), QuantumCircuit(2, 1)
    with circuit.while_loop((0, 0)):
        circuit.ry(1.2, [0, 1])
        circuit.cx(0, 1)
        circuit.measure(0, 0)
    request = Request(compiled_for(device, circuit, (0, 1), keeps_clbits=True), (Z_BASIS,) * 2, 2000)
    assert agreement(directly(device, [request])[0], device.sample(None, [request], 1)[0]) > 1e-4
    monkeypatch.setattr("pytest_qomino._devices.sampling.steps.MAX_NOISY_ROUNDS", 3)
    with pytest.raises(UsageError, match="had not ended after 3 rounds"):
        directly(device, [request])


def test_batches_that_are_split_give_the_same_chances_and_report_progress(monkeypatch):
    monkeypatch.setattr(direct, "_BATCH_AMPLITUDES", 2**13)
    device, heard = harsh_device(6), []
    compiled = compiled_for(device, chain(6, 2), range(6))
    requests = [Request(compiled, bases[:6], 3000) for bases in (BASES, BASES[::-1])]
    for request, counts in zip(requests, device.run(requests, 0, heard.append), strict=True):
        assert fit(counts, aers_probabilities(device, request)) > 1e-4
    assert len(heard) > 10
    assert sum(heard) == 6000


def test_few_qubits_of_a_long_shallow_chain_are_live_at_once():
    device = find_device("fake_boston", "symmetric")
    whole, middle = (compiled_for(device, chain(60, 3), measured) for measured in (range(60), [30]))
    assert device.samplers(whole).direct.width <= 8
    assert device.samplers(middle).direct.seconds(1024) < device.samplers(whole).direct.seconds(1024) / 5
    assert device.notes(whole) == []


def test_initialize_and_feed_forward_need_no_aer(monkeypatch):
    monkeypatch.setattr("pytest_qomino._devices.sampling.aer.run_on_aer", None)
    state, circuit = random_statevector(2, seed=1), QuantumCircuit(3, 2)
    circuit.initialize(state, 0)
    circuit.compose(build(3, ("h", 1), ("cx", 1, 2), ("cx", 0, 1), ("h", 0)), inplace=True)
    circuit.measure([0, 1], [0, 1])
    for clbit, gate in ((1, circuit.x), (0, circuit.z)):
        with circuit.if_test((clbit, 1)):
            gate(2)
    assert check(circuit, state, qubits=[2], backend="fake_fez", exact=False).passed
