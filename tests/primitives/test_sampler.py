import copy
import pickle
import random
from collections import Counter

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, transpile
from qiskit.circuit import Gate, Parameter
from qiskit.circuit.library import HamiltonianGate, PauliEvolutionGate, UnitaryGate, efficient_su2
from qiskit.primitives import BaseSamplerV2, StatevectorSampler
from qiskit.quantum_info import SparsePauliOp, Statevector, random_unitary
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, pauli_error, thermal_relaxation_error

from pytest_qomino import UsageError, check
from pytest_qomino._core.scope import Scope, entered
from pytest_qomino._devices.compiling.compiler import Compiler
from pytest_qomino.primitives import Backend, Sampler
from tests.twins.circuits import build, chain, depolarising, ghz, teleportation
from tests.twins.fakes import fake_backend
from tests.twins.noisy_twin import agreement, fit, random_dynamic

DEVICES = ["ideal", "fake_manila"]


def measured(circuit):
    return circuit.measure_all(inplace=False)


def counts(sampler, *pub, shots=2000):
    return Counter(sampler.run([pub], shots=shots).result()[0].join_data().get_int_counts())


def likeliest(sampler, *pub):
    return counts(sampler, *pub, shots=200).most_common(1)[0][0]


def on_aer(backend, circuit, shots=4000):
    result = AerSimulator.from_backend(backend).run(circuit, shots=shots, seed_simulator=1).result()
    return Counter({int(key, 16): count for key, count in result.data()["counts"].items()})


@pytest.fixture
def compilations(monkeypatch):
    made, original = [], Compiler.compile
    monkeypatch.setattr(Compiler, "compile", lambda *arguments: made.append(original(*arguments)) or made[-1])
    return made


def test_without_noise_the_shots_follow_the_statevector():
    circuit = efficient_su2(4, reps=1)
    values = np.random.default_rng(0).uniform(0, 3, circuit.num_parameters)
    chances = Statevector(circuit.assign_parameters(values)).probabilities()
    assert isinstance(Sampler(), BaseSamplerV2)
    assert fit(counts(Sampler(seed=1), measured(circuit), values, shots=20_000), chances) > 1e-4


def test_a_laid_out_circuit_meets_the_noise_that_aer_gives_it():
    backend, values = fake_backend("fake_manila"), np.linspace(0, 3, 12)
    circuit = transpile(
        measured(efficient_su2(3, reps=1)), backend, initial_layout=[2, 3, 4], seed_transpiler=1
    )
    ours = counts(Sampler("fake_manila", seed=1), circuit, values, shots=20_000)
    assert agreement(ours, on_aer(backend, circuit.assign_parameters(values), 20_000)) > 1e-4


@pytest.mark.parametrize("seed", range(6))
def test_dynamic_circuits_agree_with_aer(seed):
    draw = random.Random(seed)

    def gates(circuit, _):
        circuit.ry(draw.uniform(0, 3), draw.randrange(3))
        circuit.cx(*draw.sample(range(3), 2))

    circuit = measured(random_dynamic(draw, 3, 12, gates))
    result = AerSimulator().run(circuit, shots=2000, seed_simulator=1).result()
    theirs = Counter({int(key, 16): count for key, count in result.data()["counts"].items()})
    assert agreement(counts(Sampler(seed=1), circuit), theirs) > 1e-4


@pytest.mark.parametrize("device", DEVICES)
def test_registers_and_values_keep_their_places_and_their_shots(device):
    angle, first, second = Parameter("angle"), ClassicalRegister(9, "first"), ClassicalRegister(1, "second")
    circuit = QuantumCircuit(QuantumRegister(3), first, second, ClassicalRegister(2, "unused"))
    circuit.rx(angle, 0)
    circuit.h(1)
    circuit.cx(1, 2)
    circuit.measure([0, 1, 2], [first[8], first[0], second[0]])
    values = np.array([[0, np.pi, 0], [np.pi, np.pi, 0]])[..., None]
    data = Sampler(device, seed=1).run([(circuit, values, 500)]).result()[0].data
    assert data.first.array.shape == (2, 3, 500, 2)
    assert ((data.first.array[..., 0].mean(axis=-1) > 0.5) == (values[..., 0] > 0)).all()
    assert (data.first.array[..., 1] == data.second.array[..., 0]).mean() > 0.85
    assert not data.unused.array.any()
    assert 0.4 < (np.diff(data.second.array[0, 0, :, 0]) != 0).mean() < 0.6  # Shots do not come sorted.


@pytest.mark.parametrize("device", [*DEVICES, depolarising(), AerSimulator(), StatevectorSampler(seed=3)])
def test_calls_differ_and_repeat_under_a_seed(device):
    circuit = measured(build(3, ("h", range(3))))

    def shots(seed):
        sampler = Sampler(device, seed=seed)
        results = [*sampler.run([circuit] * 2, shots=40).result(), *sampler.run([circuit], shots=40).result()]
        return [tuple(result.data.meas.get_bitstrings()) for result in results]

    assert shots(1) == shots(1)
    assert len({*shots(1), *shots(2)}) == 6


def test_samplers_without_a_seed_and_copies_draw_other_shots():
    circuit = measured(build(4, ("h", range(4))))
    seeded = Sampler(seed=1)
    assert counts(Sampler(), circuit) != counts(Sampler(), circuit)
    assert counts(copy.deepcopy(seeded), circuit) != counts(copy.deepcopy(seeded), circuit)
    with entered(Scope()):
        assert counts(Sampler(), circuit) != counts(Sampler(), circuit)


@pytest.mark.noisy("fake_manila")
def test_a_pickle_takes_the_tests_device_along_and_draws_other_shots(qomino_sampler):
    pickles = [pickle.dumps(qomino_sampler) for _ in range(2)]
    with entered(Scope()):
        first, second = (counts(pickle.loads(one), measured(ghz(2))) for one in pickles)
    assert first[1]
    assert first != second


def test_one_circuit_is_compiled_once(compilations):
    circuit, sampler = measured(efficient_su2(3, reps=1)), Sampler("fake_manila")
    wrapped = build(3, ("append", efficient_su2(3, reps=2).to_gate(), range(3)), ("measure_all",))
    for step in range(3):
        sampler.run([(circuit.copy(), np.full((2, 12), step)), (wrapped, np.full(18, step))], shots=10)
    assert len(compilations) == 2


@pytest.mark.parametrize("device", DEVICES)
def test_a_circuit_that_is_changed_in_place_is_read_again(device):
    sampler, inner = Sampler(device), Gate("inner", 1, [])
    circuit = build(2, ("rx", 0.0, 0), ("id", 1), ("measure", [0, 1], [0, 1]), clbits=2)
    assert likeliest(sampler, circuit) == 0
    circuit.data[0] = circuit.data[0].replace(params=[np.pi])
    assert likeliest(sampler, circuit) == 1
    inner.definition = build(1, ("z", 0))
    circuit.data[1] = circuit.data[1].replace(operation=inner)
    assert likeliest(sampler, circuit) == 1
    circuit.data[1].operation.definition.x(0)
    assert likeliest(sampler, circuit) == 3
    circuit.data[1] = circuit.data[1].replace(operation=UnitaryGate(np.eye(2)))
    assert likeliest(sampler, circuit) == 1
    circuit.data[1] = circuit.data[1].replace(operation=UnitaryGate(np.eye(2)[::-1]))
    assert likeliest(sampler, circuit) == 3
    assert [likeliest(sampler, call.circuit) for call in sampler.calls] == [0, 1, 1, 3, 1, 3]


def test_circuits_that_differ_only_in_a_condition_are_not_taken_for_one():
    for value in (0, 1):
        circuit = build(2, ("measure", 0, 0), clbits=2)
        with circuit.if_test((0, value)):
            circuit.x(1)
        circuit.measure(1, 1)
        assert counts(Sampler(), circuit, shots=5) == {2 - 2 * value: 5}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "gate",
    [
        lambda time: HamiltonianGate(SparsePauliOp("X").to_matrix(), time),
        lambda time: PauliEvolutionGate(SparsePauliOp("X"), time),
        lambda time: build(1, ("rx", 2 * time, 0), ("rz", time**2, 0)).to_gate(),
    ],
)
def test_any_gate_may_hold_a_parameter(device, gate):
    circuit = measured(build(1, ("append", gate(Parameter("time")), [0])))
    assert [likeliest(Sampler(device), circuit, [time]) for time in (0, np.pi / 2, np.pi)] == [0, 1, 0]


def test_a_delay_decays_a_qubit_before_its_measurement_but_not_after():
    wait, sampler = Parameter("wait"), Sampler("fake_manila", seed=1)
    before = build(1, ("x", 0), ("delay", wait, 0, "us"), ("measure", 0, 0), clbits=1)
    after = build(1, ("x", 0), ("measure", 0, 0), ("delay", 2000, 0, "us"), clbits=1)
    assert [likeliest(sampler, before, [time]) for time in (1, 2000)] == [1, 0]
    assert likeliest(sampler, after) == 1


def test_a_circuit_as_wide_as_the_device_stays_on_its_qubits():
    target = fake_backend("fake_manila").target
    worst = max(range(5), key=lambda qubit: target["measure"][qubit,].error)
    circuit = build(5, ("measure", worst, 0), clbits=1)
    share = counts(Sampler("fake_manila", seed=1), circuit, shots=20_000)[1] / 20_000
    assert share == pytest.approx(target["measure"][worst,].error, abs=0.01)


def test_a_layout_for_another_device_is_compiled_again_with_a_note():
    circuit = transpile(measured(ghz(2)), fake_backend("fake_manila"), seed_transpiler=1)
    (note,) = Sampler("fake_fez").run([circuit]).result()[0].metadata["notes"]
    assert "compiled again" in note


@pytest.mark.parametrize(("device", "least"), [("ideal", 1), ("fake_boston", 0.1)])
def test_wide_circuits_take_the_samplers_of_checks(device, least):
    seen = counts(Sampler(device, seed=1), measured(ghz(64)), shots=400)
    assert min(seen[0], seen[2**64 - 1]) > 400 * least / 3
    assert counts(Sampler(device, seed=1), measured(chain(30, 2)), shots=20).total() == 20


def test_what_is_too_large_is_refused():
    circuit = QuantumCircuit(40)
    for shift in range(1, 14):
        circuit.ry(0.3 * shift, range(40))
        circuit.cz(range(40), np.roll(range(40), shift).tolist())
    with pytest.raises(UsageError, match="cannot be simulated"):
        Sampler().run([measured(circuit)])
    with pytest.raises(UsageError, match="10,000,001 shots"):
        Sampler().run([measured(ghz(1))], shots=10**7 + 1)
    with pytest.raises(UsageError, match="uses 6 qubits, and fake_manila has 5"):
        Sampler("fake_manila").run([measured(ghz(6))])


def test_a_wide_matrix_needs_no_compiling_without_noise():
    circuit = build(16, ("unitary", random_unitary(2**9, seed=1), range(9)), ("x", range(9, 16)))
    assert {outcome >> 9 for outcome in counts(Sampler(), measured(circuit), shots=10)} == {127}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "'x' has the value nan"), (-1, "no real number at")])
def test_values_must_give_real_angles(device, value, cause):
    circuit = measured(build(1, ("rx", Parameter("x").log(), 0)))
    with pytest.raises(UsageError, match=cause):
        Sampler(device).run([(circuit, [value])])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"backend": "fake_manilla"}, "mean 'fake_manila'"),
        ({"backend": "fake_manila,fake_fez"}, "several devices"),
        ({"backend": 3}, "backend=3"),
        ({"seed": -1}, "seed=-1"),
        ({"shots": 10}, "Give shots to run"),
        ({"default_shots": 0}, "default_shots=0"),
    ],
)
def test_bad_arguments_are_refused_at_once(arguments, cause):
    with pytest.raises(UsageError, match=cause):
        Sampler(**arguments)


def test_a_circuit_without_registers_warns_and_gives_nothing():
    with pytest.warns(UserWarning, match="no classical register"):
        assert not len(Sampler("fake_manila").run([ghz(2)]).result()[0].data)


def test_calls_hold_what_was_submitted():
    sampler, values = Sampler(), np.zeros((3, 1))
    circuit = measured(build(1, ("rx", Parameter("x"), 0)))
    sampler.run([(circuit, values, 7), teleportation()], shots=5)
    values += 1
    circuit.x(0)
    first, second = sampler.calls
    assert (first.shots, first.total_shots, second.total_shots, first.observables) == (7, 21, 5, None)
    assert [check(bound, "0").passed for bound in first.bound_circuits] == [True] * 3
    assert second.bound_circuits == [teleportation()]


def test_our_own_sampler_stands_for_its_device():
    inner = Sampler("fake_manila", readout="calibrated")
    direct = check(ghz(2), ghz(2), backend="fake_manila", readout="calibrated")
    assert check(ghz(2), ghz(2), backend=inner).counts == direct.counts
    assert check(ghz(2), ghz(2), backend=Sampler()).passed
    twin = Sampler("fake_manila", seed=1, readout="calibrated")
    assert counts(Sampler(inner, seed=1), measured(ghz(2))) == counts(twin, measured(ghz(2)))
    assert not inner.calls
    assert inner._backend.target.num_qubits == 5  # qiskit-experiments reads it.


def test_stores_that_differ_only_in_the_bits_of_a_blocks_register_are_not_taken_for_one():
    block = QuantumCircuit(QuantumRegister(1), register := ClassicalRegister(2))
    block.store(register, 2)
    for high in (1, 2):
        circuit = QuantumCircuit(1, 3)
        circuit.box(block, [0], [0, high])
        assert counts(Sampler(), circuit, shots=5) == {2**high: 5}


def test_a_noise_model_that_is_changed_in_place_is_read_again():
    model, circuit = NoiseModel(), measured(build(1, ("x", 0)))
    model.add_all_qubit_quantum_error(pauli_error([("Z", 1)]), "x")
    sampler = Sampler(model)
    assert counts(sampler, circuit, shots=5) == {1: 5}
    model.add_quantum_error(pauli_error([("X", 1)]), "x", [0], warnings=False)
    assert counts(sampler, circuit, shots=5) == {0: 5}
    model.add_all_qubit_readout_error([[0, 1], [1, 0]])
    assert counts(sampler, circuit, shots=5) == {1: 5}


def test_a_seeded_backend_lends_its_seed():
    circuit = measured(build(4, ("h", range(4))))
    one, same, other = (counts(Sampler(Backend(seed=1), seed=seed), circuit) for seed in (None, None, 2))
    assert one == same != other


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "first",
    [build(1, ("measure", 0, 0), ("x", 0), clbits=1), build(11, ("x", range(11)))],
    ids=["dynamic", "wide"],
)
def test_an_earlier_pub_does_not_change_the_noise_in_the_runtimes_local_mode(first):
    runtime = pytest.importorskip("qiskit_ibm_runtime.server_side.sampler")
    model = NoiseModel()
    model.add_all_qubit_quantum_error(thermal_relaxation_error(1, 1.5, np.log(2)), "x")
    sampler = Sampler(runtime.SamplerV2(mode=AerSimulator(noise_model=model)), seed=1)
    results = sampler.run([measured(first), measured(build(1, ("x", 0)))], shots=400).result()
    assert 150 < results[1].data.meas.get_counts()["1"] < 250
