"""What folding cannot show: decay that has run its course, and errors too thin for the shots."""

import math
import re

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.classical import expr

from benchmarks.devices.mock_hardware import mock_hardware
from pytest_qomino import BlockEncoding, Distribution, MostLikely, allow_hardware, check
from pytest_qomino._core import scope as _scope
from pytest_qomino._devices.experiment import Compiled, Experiment
from pytest_qomino._devices.finding import find_device
from pytest_qomino._oracles.folding import Folder
from pytest_qomino._oracles.survival import waiting_ones
from tests.devices.providers.test_hardware_guard import UnknownSampler
from tests.twins.circuits import build, ghz


@pytest.fixture(autouse=True)
def outside_pytest(monkeypatch):
    monkeypatch.setattr(_scope, "_scopes", [_scope.Scope()])


def from_counts(circuit, expected, backend, **settings):
    with allow_hardware(max_shots=10**6):
        return check(circuit, expected, backend=backend, exact=False, **settings)


def waiting_one(microseconds):
    circuit = build(1, ("x", 0))
    circuit.delay(microseconds, unit="us")
    return circuit


def missable(verdict):
    return float(re.search(r"error of up to ([\d.]*\d)", verdict.notes[-1])[1])


@pytest.mark.parametrize(("microseconds", "expected"), [(200, "0"), (200, MostLikely("0")), (30, "0")])
def test_a_wrong_one_that_has_decayed_does_not_pass(microseconds, expected):
    backend = mock_hardware("fake_manila", 3 if microseconds == 200 else 15, 2)
    verdict = from_counts(waiting_one(microseconds), expected, backend)
    assert verdict.outcome == "undecided"
    assert "decay could give that" in verdict.reason
    assert verdict.shots == verdict.looks[-1].shots == backend.shots


@pytest.mark.parametrize("expected", ["1", Distribution({"1": 1}), MostLikely("1")])
def test_a_right_one_that_has_decayed_is_no_bug(expected):
    verdict = from_counts(waiting_one(10), expected, mock_hardware("fake_fez", 60, 2))
    assert verdict.outcome == "undecided"
    assert "decay could give that" in verdict.reason


def test_a_wait_that_the_qubit_survives_still_passes():
    assert from_counts(waiting_one(20), "1", mock_hardware("fake_manila", 1, 1)).passed


def test_each_qubit_waits_from_its_first_gate_to_its_last_use():
    circuit = QuantumCircuit(4)
    circuit.x([0, 1, 2, 3])
    circuit.delay(90, unit="us")
    circuit.reset(2)
    circuit.x(2)
    with circuit.for_loop(range(3)):
        circuit.delay(10, [0, 1, 2], unit="us")
    circuit.cx(0, 1)
    circuit.delay(40, unit="us")
    compiled = Compiled(
        circuit=circuit, measured=(1, 2), keeps_clbits=False, num_two_qubit_gates=1, forecast=None
    )
    device = find_device("fake_manila", "symmetric")
    waiting = waiting_ones([compiled], device, 0.01).circuit
    delays = {waiting.find_bit(one.qubits[0]).index: one.params[0] for one in waiting if one.name == "delay"}
    seconds = {qubit: ticks * device.compiler.target.dt for qubit, ticks in delays.items()}
    assert seconds == pytest.approx({0: 120e-6, 1: 160e-6, 2: 70e-6}, abs=1e-6)
    assert waiting_ones([compiled], device, 10) is None


@pytest.mark.parametrize("seed", [None, 1])
def test_the_way_back_waits_only_where_the_way_there_does(seed):
    device = find_device("fake_manila", "symmetric", realistic_seed=seed)
    compiled = device.compiler.compile(Experiment(circuit=ghz(4), measured=(0, 1, 2, 3)), 1)
    folded = Folder(compiled, device, np.random.default_rng(0)).thrice().circuit
    assert ("delay" in folded.count_ops()) == (seed is not None)


def test_no_stretch_of_a_folded_circuit_stands_on_both_sides_of_a_barrier():
    circuit = build(2, ("sx", 0))
    stretch = circuit.add_stretch("s")
    for duration in (stretch, expr.mul(stretch, 2)):
        circuit.delay(duration, 1)
        circuit.x(1)
    circuit.cz(0, 1)
    device = find_device(mock_hardware("fake_fez", 1, 0), "symmetric")
    compiled = device.compiler.compile(Experiment(circuit=circuit, measured=(0, 1)), 1)
    folded, regions = Folder(compiled, device, np.random.default_rng(0)).thrice().circuit, [[]]
    for one in folded:
        if one.name == "barrier":
            regions.append([])
        elif one.name == "delay":
            regions[-1] += expr.iter_identifiers(one.operation.duration)
    regions = [region for region in regions if region]
    assert [(len(region), len(set(region))) for region in regions] == [(2, 1)] * 3
    assert sorted(region[0].name for region in regions) == sorted(s.name for s in folded.iter_stretches())


def test_what_a_pass_could_have_missed_covers_an_error_that_is_spread_thin():
    circuit = QuantumCircuit(7)
    circuit.ry(2 * math.asin(0.6**0.5), 0)
    circuit.h(range(1, 7))
    even = Distribution(dict.fromkeys(range(128), 1 / 128))
    verdicts = [from_counts(circuit, even, "fake_fez", noise="realistic", seed=seed) for seed in range(3)]
    assert min(missable(verdict) for verdict in verdicts if verdict.passed) > 0.1


@pytest.mark.parametrize(("chance", "budget"), [(0.7, 8128), (0.7, 40_000), (0.5, 40_000)])
def test_an_error_of_a_fifth_does_not_hide_among_many_outcomes(chance, budget):
    circuit = QuantumCircuit(8)
    circuit.ry(2 * math.asin(chance**0.5), 0)
    circuit.h(range(1, 8))
    even, backend = Distribution(dict.fromkeys(range(256), 1 / 256)), mock_hardware("fake_fez", 2, 0)
    for seed in range(3):
        assert from_counts(circuit, even, backend, seed=seed, retry_budget=budget).passed == (chance == 0.5)


def test_shots_that_all_agree_do_not_rule_out_every_error():
    assert missable(from_counts(build(1, ("x", 0)), Distribution({"1": 1}), UnknownSampler())) > 0.002


def test_one_input_that_nothing_bounds_leaves_the_check_unbounded():
    block = BlockEncoding(np.diag([1, 0]), ancillas=[1])
    verdict = from_counts(build(2, ("cx", 0, 1)), block, UnknownSampler())
    assert verdict.passed
    assert "stated errors" not in verdict.notes[-1]
    assert missable(verdict) > 0
