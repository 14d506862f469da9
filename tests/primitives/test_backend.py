import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, transpile
from qiskit.circuit import Clbit, Parameter
from qiskit.primitives import BackendEstimatorV2, BackendSamplerV2
from qiskit.providers import BackendV2
from qiskit_aer import AerSimulator

from pytest_qomino import UsageError, check
from pytest_qomino.primitives import Backend
from tests.twins.circuits import build, depolarising, ghz
from tests.twins.fakes import fake_backend

COINS = build(4, ("h", range(4)), ("measure_all",))


def test_a_result_reads_like_aers():
    circuit = QuantumCircuit(
        QuantumRegister(3), ClassicalRegister(2, "a"), ClassicalRegister(1, "b"), name="it"
    )
    circuit.metadata = {"point": 3}
    circuit.x([0, 2])
    circuit.measure(range(3), range(3))
    backend = Backend()
    ours, theirs = (one.run([circuit], shots=3, memory=True).result() for one in (backend, AerSimulator()))
    assert isinstance(backend, BackendV2)
    assert ours.get_counts(circuit) == theirs.get_counts(circuit) == {"1 01": 3}
    assert ours.get_memory() == theirs.get_memory()
    assert ours.to_dict()["results"][0]["header"]["metadata"] == {"point": 3}
    assert [(call.circuit, call.shots) for call in backend.calls] == [(circuit, 3)]
    circuit.add_bits([Clbit()])
    assert backend.run(circuit, shots=3).result().get_counts() == {"0101": 3}


@pytest.mark.parametrize("device", ["ideal", "fake_manila", "fake_cairo", depolarising()])
@pytest.mark.parametrize("is_transpiled", [True, False])
def test_it_runs_what_was_transpiled_for_it_and_what_was_not(device, is_transpiled):
    backend, circuit = Backend(device, seed=1), ghz(4, ("ccx", 0, 1, 3), ("measure_all",))
    if is_transpiled:
        circuit = transpile(circuit, backend, seed_transpiler=1)
    result = backend.run(circuit).result()
    counts = result.get_counts()
    assert set(sorted(counts, key=counts.get)[-2:]) == {"0000", "0111"}
    assert (len(counts) == 2) == (device == "ideal")
    assert not hasattr(result.results[0], "notes")


def test_a_circuit_in_its_gates_runs_on_the_qubits_that_it_names():
    stated, backend = fake_backend("fake_manila").target["measure"], Backend("fake_manila", seed=1)
    for qubit in (1, 2):
        counts = backend.run(build(3, ("measure", qubit, 0), clbits=1), shots=20_000).result().get_counts()
        assert counts["1"] / 20_000 == pytest.approx(stated[qubit,].error, abs=0.008)


def test_its_target_is_a_copy():
    before = check(ghz(2), ghz(2), backend="fake_athens").counts
    target = Backend("fake_athens").target
    for properties in target["measure"].values():
        properties.error = 0.5
    assert check(ghz(2), ghz(2), backend="fake_athens").counts == before


def test_seed_simulator_repeats_a_call():
    backend = Backend()
    first, second, third, fourth = (
        backend.run(COINS, **options).result().get_counts()
        for options in [{"seed_simulator": 1}] * 2 + [{}] * 2
    )
    assert first == second != third != fourth
    backend.set_options(shots=7)
    assert sum(backend.run(COINS).result().get_counts().values()) == 7


def test_qiskits_primitives_wrap_it_and_a_check_takes_those():
    backend = Backend("fake_manila", seed=1)
    sampler = BackendSamplerV2(backend=backend)
    assert sampler.run([COINS], shots=9).result()[0].data.meas.num_shots == 9
    assert 0.7 < BackendEstimatorV2(backend=backend).run([(ghz(2), "XX")]).result()[0].data.evs < 0.99
    assert check(ghz(2), ghz(2), backend=sampler).backend == "fake_manila"


@pytest.mark.parametrize(
    ("given", "options", "cause"),
    [
        (COINS, {"meas_level": 1}, "meas_level=1"),
        (COINS, {"noise_model": depolarising()}, "cannot heed noise_model"),
        (COINS, {"shot": 1}, "mean 'shots'"),
        (COINS, {"shots": 0}, "shots=0"),
        (COINS, {"seed_simulator": "a"}, "seed_simulator='a'"),
        ("text", {}, "Give a QuantumCircuit"),
        (build(1, ("rx", Parameter("x"), 0)), {}, "unbound parameters"),
    ],
)
def test_what_it_cannot_heed_is_refused(given, options, cause):
    with pytest.raises(UsageError, match=cause):
        Backend().run(given, **options)
