"""Every kind of backend: routing, noise, fresh shots, and real hardware."""

import subprocess
import sys
from collections import Counter

import pytest
from qiskit import transpile
from qiskit.circuit.random import random_circuit
from qiskit.primitives import BackendSamplerV2, StatevectorSampler
from qiskit.providers.basic_provider import BasicSimulator
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import Statevector
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_aer.primitives import SamplerV2 as AerSampler
from qiskit_ibm_runtime import SamplerV2 as RuntimeSampler
from qiskit_ibm_runtime import fake_provider
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

from pytest_qomino import Distribution, UsageError, check
from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.lowering import lower
from pytest_qomino._circuits.program import read_program, walk
from pytest_qomino._circuits.wiring import busy_wires, on_wires
from pytest_qomino._devices.experiment import AXES, Z_BASIS, Experiment, Request
from pytest_qomino._devices.finding import find_device
from pytest_qomino._devices.providers import fakes
from pytest_qomino._devices.targets import fingerprint
from tests.twins.circuits import BELL, PAPER_DEVICES, build, depolarising, ghz, teleportation
from tests.twins.fakes import fake_backend


def seeded_runtime_sampler():
    sampler = RuntimeSampler(mode=AerSimulator(noise_model=depolarising()))
    sampler.options.simulator.seed_simulator = 5
    return sampler


NOISY = {
    "fake instance": FakeManilaV2,
    "generic": lambda: GenericBackendV2(4, seed=3),
    "aer from backend": lambda: AerSimulator.from_backend(FakeManilaV2()),
    "aer with model": lambda: AerSimulator(noise_model=depolarising()),
    "model": depolarising,
    "model on other gates": lambda: depolarising("h", "cz"),
    "model from backend": lambda: NoiseModel.from_backend(FakeManilaV2()),
    "aer sampler": lambda: AerSampler(seed=1, options={"backend_options": {"noise_model": depolarising()}}),
    "aer sampler, model at run": lambda: AerSampler(options={"run_options": {"noise_model": depolarising()}}),
    "backend sampler": lambda: BackendSamplerV2(
        backend=GenericBackendV2(4, seed=3), options={"seed_simulator": 1}
    ),
    "runtime sampler": seeded_runtime_sampler,
}
NOISELESS = {
    "aer": AerSimulator,
    "basic": BasicSimulator,
    "statevector sampler": lambda: StatevectorSampler(seed=1),
}


@pytest.mark.parametrize("kind", NOISY | NOISELESS)
def test_each_kind_of_backend_judges_and_has_its_noise(kind):
    backend = (NOISY | NOISELESS)[kind]()
    triangle = ghz(3, ("cx", 0, 2), ("x", 1))
    verdict = check(triangle, triangle, backend=backend, shots=1024)
    assert verdict.passed
    assert (len(verdict.counts) > 1) == (kind in NOISY)
    assert check(triangle, ghz(3), backend=backend, exact=False).outcome == "bug"


@pytest.mark.parametrize(
    "kind", ["model", "aer sampler", "backend sampler", "runtime sampler", "statevector sampler"]
)
def test_shots_are_fresh_between_circuits_and_jobs_and_repeat_with_the_seed(kind):
    backend = (NOISY | NOISELESS)[kind]()
    device = find_device(backend, "symmetric")
    compiled = device.compiler.compile(
        Experiment(circuit=build(4, ("h", range(4))), measured=(0, 1, 2, 3)), 1
    )
    requests = [Request(compiled, (Z_BASIS,) * 4, 200)] * 2
    first, second, again = (device.submit(requests, seed, None) for seed in (1, 2, 1))
    assert first == again
    # Shifted copies of one stream would differ in a shot or two.
    assert min((a - b).total() for a, b in [first, (first[0], second[0]), (first[1], second[0])]) > 10
    assert getattr(backend, "seed", 1) == 1


@pytest.mark.parametrize("name", [*PAPER_DEVICES, "fake_torino", "fake_sherbrooke", "fake_fractional"])
def test_compiled_circuits_use_only_the_devices_live_gates_and_keep_their_meaning(name):
    device, target = find_device(name, "symmetric"), fake_backend(name).target
    for level in range(4):
        circuit = lower(random_circuit(5, 4, max_operands=3, seed=level))
        compiled = device.compiler.compile(Experiment(circuit=circuit, measured=tuple(range(5))), level)
        whole = device.compiler.measuring(Request(compiled, (AXES["Y"],) + (Z_BASIS,) * 4, 1))
        for instruction, qubits in walk(whole):
            assert instruction.name == "barrier" or (target[instruction.name][qubits].error or 0) < 0.75
        bare = whole.remove_final_measurements(inplace=False)
        wires = sorted(busy_wires(whole))
        chances = Statevector(on_wires(bare, wires)).probabilities(
            [wires.index(wire) for wire in compiled.measured]
        )
        assert chances == pytest.approx(
            Statevector(circuit.compose(build(5, ("sdg", 0), ("h", 0)))).probabilities(), abs=1e-4
        )


@pytest.mark.parametrize("level", range(4))
def test_the_program_is_never_cancelled_against_its_inverse(level):
    experiment = Experiment.around(read_program(ghz(4), Binding(), ""), None, ghz(4).inverse(), range(4))
    assert find_device("fake_cairo", "symmetric").compiler.compile(experiment, level).num_two_qubit_gates == 6


def test_the_layout_has_less_error_than_the_first_qubits_and_the_users_own_is_kept():
    compiler, backend = find_device("fake_almaden", "symmetric").compiler, fake_backend("fake_almaden")
    placed = transpile(ghz(4), backend, initial_layout=[0, 1, 2, 3])
    chosen, kept = (
        compiler.compile(Experiment.around(read_program(circuit, Binding(), ""), None, None, range(4)), 1)
        for circuit in (ghz(4), placed)
    )
    assert kept.measured == (0, 1, 2, 3)
    assert chosen.forecast.error_free > kept.forecast.error_free


def test_every_fake_device_is_known_by_name_and_read_as_the_runtime_reads_it():
    names = {getattr(kind, "backend_name", None) for kind in vars(fake_provider).values()}
    assert set(fakes.fake_folders()) == {name for name in names if isinstance(name, str)}
    for name in fakes.fake_folders():
        ours, theirs = fakes.calibration_of(name).target, fake_backend(name).target
        assert (ours.num_qubits, ours.dt) == (theirs.num_qubits, theirs.dt), name
        assert vars(ours.timing_constraints()) == vars(theirs.timing_constraints()), name
        (instructions, qubits), (same, same_qubits) = fingerprint(ours), fingerprint(theirs)
        assert (set(instructions), qubits) == (set(same), same_qubits), name
    assert fakes.calibration_of("fake_manila").misreads == fakes.calibration_in(FakeManilaV2()).misreads != {}
    assert check(build(1, ("x", 0)), "1", backend="Fake_Armonk")


def test_a_changed_target_is_noticed():
    backend = FakeManilaV2()
    assert check(ghz(2), BELL, backend=backend)
    for properties in backend.target["measure"].values():
        properties.error = 0.5
    assert check(ghz(2), BELL, backend=backend).outcome == "noise"


def test_a_sampler_that_cannot_run_the_circuit_gives_no_verdict():
    with pytest.raises(UsageError, match="StatevectorSampler could not run"):
        check(teleportation(), "0", qubits=[2], backend=StatevectorSampler())


def test_the_runtimes_local_mode_gets_one_job_for_a_look_and_reports_clbits(monkeypatch):
    sampler, jobs = RuntimeSampler(mode=FakeManilaV2()), Counter()
    run = sampler.run
    monkeypatch.setattr(
        RuntimeSampler, "run", lambda _, pubs, shots: (jobs.update([len(pubs)]), run(pubs, shots=shots))[1]
    )
    circuit = build(1, ("x", 0), ("measure", 0, 1), ("reset", 0), ("measure", 0, 0), clbits=2)
    assert check(circuit, Distribution({"10": 1}), backend=sampler)
    assert jobs == {2: 1}


def test_a_script_needs_no_pytest_and_a_check_on_a_fake_device_no_slow_library():
    program = (
        "import sys, qiskit, pytest_qomino as q; c = qiskit.QuantumCircuit(2); c.cx(0, 1); "
        "q.qomino_assert(c, '00'); q.qomino_assert(c, '00', backend='fake_manila'); "
        "c.prepare_state([0.6, 0, 0.8j, 0]); c.cp(0.3, 0, 1); q.qomino_assert(c, c, backend='fake_manila'); "
        "print({'pytest', 'numba', 'qiskit_aer', 'qiskit_ibm_runtime', 'sklearn'} & set(sys.modules))"
    )
    assert (
        subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
        == "set()\n"
    )
