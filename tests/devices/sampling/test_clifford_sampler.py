"""Stim's shots against the direct sampler's. Without decay, the noise is its own twirl and the two agree."""

import random

import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.quantum_info import random_clifford

from pytest_qomino import Expectation, UsageError, check
from pytest_qomino._devices.experiment import AXES, Z_BASIS, Request, basis_towards, flipped
from pytest_qomino._devices.finding import find_device
from pytest_qomino._devices.sampling import clifford, fake_device
from pytest_qomino._devices.sampling.fake_device import TWIRLED_NOTE
from tests.twins.circuits import build, ghz
from tests.twins.fakes import fake_backend
from tests.twins.noisy_twin import agreement, compiled_for, harsh_device, random_dynamic

DEVICE = harsh_device(4, decays=False)
PAULI_BASES = [*AXES.values(), *map(flipped, AXES.values())]


def both_agree(compiled, bases):
    samplers, requests = DEVICE.samplers(compiled), [Request(compiled, tuple(bases), 6000)]
    twirled, exact = (DEVICE.sample(each, requests, 0)[0] for each in (samplers.clifford, samplers.direct))
    return samplers.clifford is not None and agreement(twirled, exact) > 1e-4


@pytest.mark.parametrize("level", range(4))
def test_a_clifford_circuit_is_known_at_each_level_and_one_qubit_may_be_read_along_any_axis(level):
    draw = random.Random(level)
    for seed in range(3):
        circuit = random_clifford(3, seed=10 * level + seed).to_circuit()
        circuit.barrier()
        undone = circuit.compose(circuit.inverse()) if seed else circuit
        undone.ry(0.8 * (seed == 1), 0)
        bases = [draw.choice(PAULI_BASES) if not seed else Z_BASIS for _ in range(3)]
        bases[2] = basis_towards(draw.uniform(0, 3), draw.uniform(0, 6))
        assert both_agree(compiled_for(DEVICE, undone, range(3), level=level), bases)


def test_rotations_that_cancel_across_a_gate_are_clifford_as_a_whole():
    circuit = build(3, ("h", 0), ("rz", 0.3, 0), ("cx", 0, 1), ("rz", -0.3, 0), ("h", 0), ("cx", 0, 2))
    assert both_agree(compiled_for(DEVICE, circuit, range(3)), [Z_BASIS, AXES["X"], Z_BASIS])


@pytest.mark.parametrize("seed", range(10))
def test_measurements_resets_and_pauli_feed_forward(seed):
    draw = random.Random(seed)

    def gates(circuit, is_conditional):
        qubit = draw.randrange(3)
        getattr(circuit, draw.choice("xyz" if is_conditional else ["h", "s", "x", "sx"]))(
            qubit + draw.randrange(2)
        )
        if not is_conditional and draw.random() < 0.5:
            circuit.cx(qubit, qubit + 1)

    compiled = compiled_for(DEVICE, random_dynamic(draw, 4, 25, gates), (3, 0, 1), keeps_clbits=True)
    assert both_agree(compiled, [Z_BASIS, Z_BASIS, draw.choice(PAULI_BASES)])


def conditional_h():
    circuit = QuantumCircuit(1, 1)
    circuit.h(0)
    circuit.measure(0, 0)
    with circuit.if_test((0, 1)):
        circuit.h(0)
    return circuit


@pytest.mark.parametrize(
    "circuit",
    [
        build(2, ("h", 0), ("t", 0), ("h", 0), ("cx", 0, 1)),
        build(2, ("h", 0), ("ry", 1e-4, 0), ("cx", 0, 1)),
        build(1, ("ry", 0.3, 0), ("measure", 0, 0), clbits=1),
        conditional_h(),
    ],
)
def test_what_is_not_clifford_is_left_to_others(circuit):
    assert DEVICE.samplers(compiled_for(DEVICE, circuit, [0])).clifford is None


def test_entangled_qubits_along_two_odd_axes_are_left_to_others():
    compiled = compiled_for(DEVICE, ghz(2), range(2))
    odd = [DEVICE._readouts.of(qubit, basis_towards(1.0, 0.5)) for qubit in compiled.measured]
    assert not DEVICE.samplers(compiled).clifford.can_read(odd)


def test_only_a_circuit_past_the_direct_samplers_reach_is_twirled():
    device = find_device("fake_boston", "symmetric")
    for width, notes in ((10, []), (50, [TWIRLED_NOTE])):
        assert (
            device.notes(
                compiled_for(
                    device,
                    ghz(width).compose(build(width, ("barrier",))).compose(ghz(width).inverse()),
                    range(width),
                )
            )
            == notes
        )


@pytest.mark.parametrize("microseconds", [3, 60, 700])
def test_a_qubit_that_waits_in_0_or_1_decays_as_under_the_direct_sampler(microseconds):
    circuit = QuantumCircuit(4, 1)
    circuit.x(1)
    circuit.h(3)
    circuit.measure(3, 0)
    for _ in range(2):
        circuit.delay(microseconds, unit="us")
        circuit.cx(1, 2)
    device = find_device("fake_boston", "symmetric")
    compiled = compiled_for(device, circuit, range(4))
    samplers, requests = device.samplers(compiled), [Request(compiled, (Z_BASIS,) * 4, 40_000)]
    (stim,), (direct,) = (device.sample(one, requests, 1) for one in (samplers.clifford, samplers.direct))
    assert (stim - direct).total() / 40_000 < 0.015


def quiet_but_for_waits():
    """The harsh device with gates that take no time, so that nothing of its noise needs a twirl."""
    device = harsh_device(4)
    for name in ("sx", "x", "cx"):
        for properties in device.errors.target[name].values():
            properties.duration = 0
    return device


def plan_of(device, request):
    sampler = device.samplers(request.compiled).clifford
    return sampler._plan(sampler._axes(device._readouts_of(request)))


def waiting_clifford(draw):
    circuit = QuantumCircuit(4, 1)
    entangling = ghz(4) if draw.random() < 0.5 else random_clifford(4, seed=draw.randrange(99)).to_circuit()
    circuit.compose(entangling, inplace=True)
    for _ in range(draw.randint(1, 5)):
        qubit = draw.randrange(4)
        circuit.delay(draw.choice([1.5, 3, 12]), qubit, unit="us")
        kind = draw.choice(["x", "s", "h", "id", "id", "measure", "reset"])
        if kind == "measure":
            circuit.measure(qubit, 0)
            with circuit.if_test((0, 1)):
                circuit.x(3 - qubit)
        else:
            getattr(circuit, kind)(qubit)
    circuit.barrier()
    return circuit.compose(entangling.inverse()) if draw.random() < 0.7 else circuit


def test_long_waits_of_entangled_qubits_are_drawn_exactly_or_not_at_all():
    device, num_with_coins = quiet_but_for_waits(), 0
    for seed in range(24):
        draw = random.Random(seed)
        compiled = compiled_for(device, waiting_clifford(draw), range(4), keeps_clbits=True)
        bases = [Z_BASIS] * 4
        bases[draw.randrange(4)] = draw.choice([*PAULI_BASES, basis_towards(1.0, 0.5)])
        samplers, request = device.samplers(compiled), Request(compiled, tuple(bases), 10_000)
        plan = plan_of(device, request)
        if plan is not None:
            num_with_coins += bool(plan.groups)
            stim, direct = (
                device.sample(one, [request], 1)[0] for one in (samplers.clifford, samplers.direct)
            )
            assert agreement(stim, direct) > 1e-5, seed
    assert num_with_coins >= 8


def test_a_scheduled_ghz_state_of_100_qubits_is_judged():
    scheduled = transpile(ghz(100), fake_backend("fake_boston"), scheduling_method="alap", seed_transpiler=1)
    verdict = check(scheduled, ghz(100), backend="fake_boston", retry_budget=0, shots=512)
    assert 0.85 < verdict.device_error < 0.99
    assert TWIRLED_NOTE in verdict.notes


def test_short_waits_add_up_over_the_qubits_of_a_ghz_state():
    circuit = ghz(30)
    circuit.delay(12, unit="us")
    circuit.compose(ghz(30).inverse(), inplace=True)
    device = find_device("fake_boston", "symmetric")
    (group,) = plan_of(device, Request(compiled_for(device, circuit, range(30)), (Z_BASIS,) * 30, 1)).groups
    assert len(group) == 30


def test_a_long_wait_that_only_aer_could_draw_is_refused():
    circuit = ghz(60)
    circuit.h(range(60))  # Each level is free, but their sum is fixed.
    circuit.delay(100, unit="us")
    expected = ghz(60)
    expected.h(range(60))
    with pytest.raises(UsageError, match="entangled qubits wait for so long"):
        check(circuit, expected, backend="fake_boston")


def test_a_wide_circuit_is_judged_from_counts_alone():
    assert check(ghz(30), ghz(30), backend="fake_boston", exact=False).passed
    assert check(ghz(30, ("z", 7)), ghz(30), backend="fake_boston", exact=False).outcome == "bug"


@pytest.mark.parametrize("expected", ["1111", Expectation({"ZIII": 1, "IZII": 1}, -2)])
def test_the_twirl_halves_the_decay_of_a_1_and_so_keeps_no_limit_near_it(expected, monkeypatch):
    circuit = QuantumCircuit(4)
    circuit.x(range(4))
    circuit.delay(8, unit="us")
    settings = {"backend": "fake_boston", "shots": 20_000, "retry_budget": 0}
    exact = check(circuit, expected, **settings)
    monkeypatch.setattr(fake_device._Samplers, "is_twirled", property(lambda _: True))
    monkeypatch.setattr(clifford, "_BRIEF_WAIT", 1.0)  # The wait stands for many gates.
    monkeypatch.setattr(clifford, "MAX_TWIRLED_WAIT", 1.0)
    twirled = check(circuit, expected, **settings)
    assert twirled.device_error < 0.7 * exact.device_error < twirled.device_error_interval[1]
    assert twirled.device_error_interval[1] > exact.device_error_interval[0]
    limited = check(circuit, expected, max_device_error=0.8 * exact.device_error, **settings)
    assert limited.outcome == "noise"
    assert "These shots are approximate" in str(limited)
