"""Realistic noise: its schedule against Qiskit's, its shots against Aer's, and its verdicts."""

import copy
import math
import pickle
import random
from collections import Counter

import numpy as np
import pytest
import qiskit
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import BreakLoopOp, CircuitInstruction, Parameter
from qiskit.circuit.library import CXGate, RXGate, SXGate
from qiskit.circuit.random import random_circuit
from qiskit.primitives import BackendSamplerV2
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import Operator, average_gate_fidelity
from qiskit.transpiler import InstructionProperties, PassManager, Target
from qiskit.transpiler.passes import ALAPScheduleAnalysis
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error

from benchmarks.devices.mock_hardware import mock_hardware
from pytest_qomino import Distribution, Expectation, MostLikely, Resources, UsageError, check
from pytest_qomino._devices.experiment import AXES, Z_BASIS, Request, basis_towards
from pytest_qomino._devices.finding import find_device
from pytest_qomino._devices.noise import sizes
from pytest_qomino._devices.noise.realistic import RealisticErrors
from pytest_qomino._devices.noise.schedule import Schedule
from pytest_qomino._devices.noise.stated_errors import TargetErrors
from pytest_qomino._devices.providers.fakes import calibration_of
from pytest_qomino._devices.sampling.realistic_device import realistic
from pytest_qomino.primitives import Backend, Estimator, Sampler
from tests.twins.circuits import build, ghz
from tests.twins.fakes import fake_backend
from tests.twins.noisy_twin import (
    aers_probabilities,
    agreement,
    compiled_for,
    fit,
    harsh_device,
    random_dynamic,
)

MANILA = calibration_of("fake_manila")
REALISTIC = {"backend": "fake_manila", "noise": "realistic"}


def waiting_plus(microseconds):
    """Qubit 0 waits in |+> for qubit 1."""
    circuit = build(2, ("h", 0), ("x", 1), ("barrier",))
    circuit.delay(microseconds, 1, unit="us")
    circuit.barrier()
    return circuit


def on_manila(circuit):
    return transpile(circuit, target=MANILA.target, initial_layout=list(range(circuit.num_qubits)))


def waits_of(circuit):
    seconds = Counter()
    for one in circuit.data:
        if one.name == "delay":
            seconds[circuit.find_bit(one.qubits[0]).index] += one.operation.duration
    return seconds


@pytest.mark.parametrize("seed", range(4))
def test_waits_and_zz_follow_qiskits_own_schedule(seed):
    target, circuit = MANILA.target, random_circuit(5, 3, max_operands=2, seed=seed)
    circuit.barrier(1, 2)
    circuit.compose(random_circuit(5, 1, max_operands=2, seed=9 + seed), inplace=True)
    circuit = transpile(circuit, target=target, seed_transpiler=0)
    manager = PassManager([ALAPScheduleAnalysis(target=target)])
    manager.run(circuit)
    spans = [
        (circuit.find_bit(qubit).index, start, start + target.durations().get(node.name, qubits))
        for node, start in manager.property_set["node_start_time"].items()
        if node.name != "barrier"
        for qubits in [[circuit.find_bit(qubit).index for qubit in node.qargs]]
        for qubit in node.qargs
    ]
    is_waiting = np.zeros((5, max(end for *_, end in spans)), bool)  # By qubit and by dt.
    for qubit, start, _ in spans:
        is_waiting[qubit, start:] = True
    for qubit, start, end in spans:
        is_waiting[qubit, start:end] = False

    schedule = Schedule(circuit, TargetErrors(target).seconds, sizes.couplings_of(target, MANILA.zz))
    assert is_waiting.any()
    assert [waits_of(schedule.circuit)[q] for q in range(5)] == pytest.approx(is_waiting.sum(1) * target.dt)
    for link in [(q, q + 1) for q in range(4)]:
        together = is_waiting[list(link)].all(axis=0).sum() * target.dt
        assert schedule.turned[link] == pytest.approx(2 * math.pi * abs(MANILA.zz[link]) * together)


def test_zz_shifts_a_qubits_frequency_by_its_neighbours_one():
    quarter_turn = 1 / abs(MANILA.zz[0, 1]) / 4
    means = []
    for neighbour in ("id", "x"):
        circuit = build(2, ("h", 0), (neighbour, 1), ("barrier",))
        circuit.delay(16 * round(quarter_turn / MANILA.target.dt / 16), [0, 1])
        circuit = on_manila(circuit)
        pub = (circuit, ["IIIIX", "IIIIY"])
        means.append(Estimator(**REALISTIC).run([pub]).result()[0].data.evs)
    assert means[0] == pytest.approx([0.9, 0], abs=0.12)
    assert means[1] == pytest.approx([0, 0.9], abs=0.15)  # Its frequency is lower, so it runs ahead.


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["harsh", "fake_almaden", "fake_sherbrooke"])
def test_counts_follow_aers_density_matrix(name, seed):
    device = realistic(harsh_device(4) if name == "harsh" else find_device(name, "calibrated"), seed)
    circuit = random_circuit(4, 2, max_operands=2, seed=seed)
    circuit.delay(2, 1, unit="us")
    compiled = compiled_for(device, circuit, (3, 0, 2, 1))
    request = Request(compiled, (AXES["X"], Z_BASIS, basis_towards(0.7, 2.0), AXES["Y"]), 30_000)
    (counts,) = device.sample(device.samplers(compiled).direct, [request], seed)
    assert fit(counts, aers_probabilities(device, request)) > 1e-4
    other_day = realistic(harsh_device(4) if name == "harsh" else find_device(name, "calibrated"), 7)
    assert fit(counts, aers_probabilities(other_day, request)) < 1e-4


@pytest.mark.parametrize("seed", range(3))
def test_dynamic_circuits_agree_with_aer(seed):
    draw, device = random.Random(seed), realistic(harsh_device(3), seed)

    def gates(circuit, _):
        circuit.ry(draw.uniform(0, 3), qubit := draw.randrange(3))
        circuit.cx(qubit, 1 if qubit != 1 else 0)

    circuit = random_dynamic(draw, 3, 8, gates)
    circuit.measure(2, 0)
    with circuit.while_loop((0, 1)):
        circuit.h(2)
        circuit.measure(2, 0)
    request = Request(compiled_for(device, circuit, (0, 1), keeps_clbits=True), (AXES["X"], Z_BASIS), 1500)
    direct = device.sample(device.samplers(request.compiled).direct, [request._replace(shots=20_000)], 0)
    assert agreement(*direct, *device.sample(None, [request], 0)) > 1e-4


def test_a_qubit_waits_for_the_measurement_that_its_gate_depends_on_and_in_each_round_of_a_loop():
    errors = TargetErrors(MANILA.target)
    circuit = build(2, ("sx", 0), ("sx", 1), ("barrier",), ("measure", 1, 0), clbits=1)
    with circuit.if_test((0, 1)):
        circuit.x(0)
    readout, x = (MANILA.target[name][(q,)].duration for name, q in (("measure", 1), ("x", 0)))
    assert waits_of(Schedule(circuit, errors.seconds, {}).circuit) == pytest.approx({0: readout, 1: x})

    circuit = build(2, ("sx", 0), ("measure", 1, 0), clbits=1)
    with circuit.for_loop(range(5)):
        circuit.measure(1, 0)
        with circuit.if_test((0, 1)):
            circuit.break_loop()
    (body,) = Schedule(circuit, errors.seconds, {}).circuit.data[-1].operation.blocks
    assert waits_of(body) == pytest.approx({1: readout})  # The loop's qubit 1 is the circuit's qubit 0.


@pytest.mark.skipif(qiskit.__version__.startswith("2.3."), reason="Its transpiler fails on this break.")
def test_a_qubit_outside_a_loop_with_a_break_decays_in_each_round():
    target = copy.deepcopy(MANILA.target)
    target.add_instruction(BreakLoopOp, name="break_loop")
    errors = []
    for first in ("x", "id"):  # It ends in the first round, or mostly in the last.
        circuit = build(2, ("x", 0), (first, 1), clbits=1)
        with circuit.for_loop(range(12)):
            circuit.measure(1, 0)
            with circuit.if_test((0, 1)):
                circuit.break_loop()
        errors.append(
            check(circuit, "1", qubits=[0], backend=target, noise="realistic", shots=300).device_error
        )
    assert errors[0] < 0.1 < 0.15 < errors[1]


def test_drift_and_wrong_angles_have_their_sizes():
    target = Target(num_qubits=2)
    target.add_instruction(CXGate(), {(0, 1): InstructionProperties(1e-7, 0.01)})
    for gate in (SXGate(), RXGate(Parameter("a"))):
        target.add_instruction(gate, {(0,): InstructionProperties(1e-8, 0.001)})
    days = [RealisticErrors(TargetErrors(target), seed) for seed in range(400)]
    for gate, qubits, stated in ((CXGate(), (0, 1), 0.01), (SXGate(), (0,), 0.001)):
        incoherent = np.array([day.properties(gate.name, qubits).error for day in days])
        turned = [Operator(day.matrix(CircuitInstruction(gate), qubits)) for day in days]
        coherent = np.array([1 - average_gate_fidelity(one, gate) for one in turned])
        assert np.median(incoherent) == pytest.approx((1 - sizes.COHERENT_SHARE) * stated, rel=0.1)
        assert np.log(incoherent).std() == pytest.approx(sizes.DRIFT, rel=0.15)
        assert coherent.sum() / (coherent + incoherent).sum() == pytest.approx(sizes.COHERENT_SHARE, rel=0.25)
    small, large = (days[0].matrix(CircuitInstruction(RXGate(angle)), (0,)) for angle in (0.5, 2.0))
    assert Operator(np.linalg.matrix_power(small, 4)).equiv(Operator(large))
    assert not Operator(large).equiv(RXGate(2.0))


def test_a_dead_link_stays_dead():
    target = calibration_of("fake_cambridge").target
    link = next(link for link, stated in target["cx"].items() if stated.error == 1)
    assert {
        RealisticErrors(TargetErrors(target), seed).properties("cx", link).error for seed in range(9)
    } == {1}


def test_the_seed_picks_the_day_and_the_default_stays_as_it_is():
    def error(**settings):
        return check(ghz(4), ghz(4), backend="fake_manila", shots=20_000, **settings).device_error

    days = [error(noise="realistic", seed=seed) for seed in range(6)]
    assert error(noise="realistic", seed=0) == days[0]
    assert np.ptp(days) > 0.04 > 2 * np.ptp([error(seed=seed) for seed in range(6)])
    assert error(noise="stated") == error()


def test_the_stated_errors_stay_the_calibrations_and_are_not_trusted():
    first, second = (check(ghz(3), ghz(3), **REALISTIC, seed=s, error_budget="always") for s in (1, 2))
    assert first.error_budget == second.error_budget
    assert any("realistic" in note and "seed 1" in note for note in first.notes)
    assert find_device("fake_manila", "symmetric").is_trusted
    assert not find_device("fake_manila", "symmetric", realistic_seed=0).is_trusted
    assert not find_device(BackendSamplerV2(backend=Backend(**REALISTIC)), "symmetric").is_trusted


def echoed_by_nothing():
    """ZZ turns |++> into something else while both qubits wait."""
    circuit = build(2, ("h", 0), ("h", 1), ("cz", 0, 1), ("barrier",))
    circuit.delay(10, unit="us")
    circuit.cz(0, 1)
    return circuit, "++"


def same_gate_again_and_again():
    circuit = QuantumCircuit(1)
    for _ in range(100):
        circuit.x(0)
        circuit.barrier()
    return circuit, "0"


@pytest.mark.parametrize("make", [echoed_by_nothing])
def test_coherent_errors_that_add_up_are_not_blamed_on_the_circuit(make):
    verdicts = [check(*make(), **REALISTIC, exact=False, seed=seed) for seed in range(8)]
    assert max(verdict.device_error for verdict in verdicts) > 0.6
    assert "bug" not in {verdict.outcome for verdict in verdicts}


def test_a_plain_bug_is_still_one():
    wrong = build(3, ("h", 0), ("cx", 0, 1), ("cx", 1, 2), ("z", 0))
    assert check(wrong, ghz(3), **REALISTIC, exact=False).outcome == "bug"


def test_a_wide_circuit_takes_no_stand_in():
    wide = {"backend": "fake_fez", "noise": "realistic"}
    with pytest.raises(UsageError, match=r"at most 22 qubits at once.*noise='stated'"):
        check(ghz(40), ghz(40), **wide)
    local = check(ghz(60), Expectation("I" * 58 + "ZZ", 1), **wide)
    assert local.passed
    assert not any("light cones" in note for note in local.notes)


def test_only_a_calibration_can_be_made_realistic():
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(0.01, 2), "cx")
    with pytest.raises(UsageError, match="noise model of its own"):
        check(ghz(2), ghz(2), backend=model, noise="realistic")
    for backend in ("ideal", AerSimulator()):
        assert not check(ghz(2), ghz(2), backend=backend, noise="realistic").device_error


@pytest.mark.filterwarnings("ignore:.*has no QubitProperties")
def test_a_target_without_noise_is_given_none():
    narrow_lead, plain = build(1, ("ry", 1.6, 0)), GenericBackendV2(2, noise_info=False)
    for backend in (plain, plain.target):
        assert check(narrow_lead, MostLikely("1"), backend=backend, noise="realistic").passed


def test_the_primitives_of_one_seed_meet_one_day():
    angle, measured = Parameter("a"), build(1, ("x", 0), ("measure", 0, 0), clbits=1)
    turned = QuantumCircuit(1)
    turned.rx(angle, 0)
    measured, turned = on_manila(measured), on_manila(turned)

    def zeros(sampler):
        return sampler.run([measured], shots=100_000).result()[0].data.c.get_counts()["0"] / 100_000

    days = []
    for seed in (0, 1):
        sampler = Sampler(**REALISTIC, seed=seed)
        days.append(share := zeros(sampler))
        counts = Backend(**REALISTIC, seed=seed).run(measured, shots=100_000).result().get_counts()
        pub = (turned, "IIIIZ", [math.pi])
        mean = Estimator(**REALISTIC, seed=seed).run([pub], precision=0.003).result()[0].data.evs
        others = [
            zeros(sampler),
            zeros(pickle.loads(pickle.dumps(sampler))),
            counts["0"] / 1e5,
            (1 + mean) / 2,
        ]
        assert others == pytest.approx([share] * 4, abs=0.0025)
    assert abs(days[0] - days[1]) > 0.005


def test_a_transpiled_circuit_keeps_its_own_timing():
    early = build(2, ("x", 0), ("measure", 0, 0), ("barrier",), *[("reset", 1)] * 20, clbits=1)
    late = build(2, ("x", 0), ("barrier",), *[("reset", 1)] * 20, ("barrier",), ("measure", 0, 0), clbits=1)
    results = Sampler(**REALISTIC, seed=0).run([on_manila(early), on_manila(late)], shots=1000).result()
    assert [one.data.c.get_counts()["0"] > 250 for one in results] == [False, True]


def test_mock_hardware_has_the_noise_of_the_realistic_device():
    circuit, mock = on_manila(ghz(4)), mock_hardware("fake_manila", 1, 3)
    circuit.measure_all()
    theirs = mock.run(circuit, shots=30_000).result().get_counts(0)
    sampler = Sampler(**REALISTIC, readout="calibrated", seed=3)
    ours = sampler.run([circuit], shots=30_000).result()[0].data.meas.get_int_counts()
    assert agreement(Counter({int(key, 16): n for key, n in theirs.items()}), Counter(ours)) > 1e-4
    with pytest.raises(UsageError, match="real device"):
        check(ghz(2), ghz(2), backend=mock)
    assert (mock.jobs, mock.circuits, mock.shots) == (1, 1, 30_000)


@pytest.mark.parametrize(
    ("source", "expected"),
    [("name", "+"), ("name", Expectation("X", 1)), ("simulator", "+")],
)
def test_a_limit_on_the_error_counts_the_waiting(source, expected):
    backend = "fake_manila" if source == "name" else AerSimulator.from_backend(fake_backend("fake_manila"))
    settings = {"qubits": [0], "backend": backend, "shots": 256}
    assert check(waiting_plus(60), expected, **settings).device_error < 0.1
    assert check(waiting_plus(60), expected, **settings, max_device_error=0.15).outcome == "noise"


def test_waiting_costs_only_what_it_does_to_the_state():
    asleep = build(2, ("barrier",), *[("reset", 1)] * 40, ("barrier",), ("h", 0))
    assert check(asleep, "+", qubits=[0], backend="fake_fez", max_device_error=0.05).passed


def test_waits_are_no_resource():
    plain, limited = (
        check(ghz(4), Resources(max_depth=1), backend="fake_fez", max_device_error=limit)
        for limit in (None, 0.1)
    )
    assert plain.reason == limited.reason


def test_waiting_that_cannot_be_counted_is_named():
    circuit = build(2, ("h", 0), ("barrier",), ("measure", 1, 0), ("x", 1), ("barrier",), ("h", 0), clbits=1)
    for settings in ({"max_device_error": 0.5}, {"noise": "realistic"}):
        verdict = check(circuit, "0", qubits=[0], backend="fake_almaden", **settings)
        assert any("no duration for 'measure'" in note for note in verdict.notes)


def test_a_wide_clifford_circuit_waits_too():
    coin = Distribution({"0" * 40: 0.5, "1" * 40: 0.5})
    without, counted = (
        check(ghz(40), coin, backend="fake_boston", shots=4000, max_device_error=limit)
        for limit in (None, 0.9)
    )
    assert counted.device_error > without.device_error + 0.03


def test_only_decay_that_is_twirled_blurs_the_error():
    device, mirror = find_device("fake_boston", "symmetric", counts_waiting=True), ghz(30)
    mirror.barrier()
    mirror.delay(5, unit="us")
    mirror.compose(ghz(30).inverse(), inplace=True)
    compiled = compiled_for(device, mirror, range(30))
    in_gates = sum(sum(one.error.decay) for one in compiled.forecast.errors if one.kind != "wait")
    assert in_gates < device.twirled_decay(compiled) < 0.4 * 2 * compiled.forecast.lopsidedness
