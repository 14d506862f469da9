"""A circuit that names a device's qubits runs on those, with its own gates. Every real device is a mock."""

import datetime
import inspect
from unittest import mock

import pytest
from qiskit import ClassicalRegister, QuantumCircuit, transpile
from qiskit.circuit import Instruction, Measure, Parameter, Reset
from qiskit.circuit.library import RZGate, SXGate
from qiskit.circuit.random import random_circuit
from qiskit.primitives import BaseSamplerV2, StatevectorSampler
from qiskit.quantum_info import Statevector
from qiskit.transpiler import Target
from qiskit_aer.noise import NoiseModel, ReadoutError
from qiskit_ibm_runtime import EstimatorV2, IBMBackend, SamplerV2
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from qiskit_ibm_runtime.models import BackendProperties

from pytest_qomino import Distribution, Resources, UsageError, check
from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.lowering import lower
from pytest_qomino._circuits.operations import with_device_names
from pytest_qomino._circuits.program import read_program, walk
from pytest_qomino._circuits.sources import as_circuit
from pytest_qomino._circuits.wiring import busy_wires, on_wires
from pytest_qomino._devices.compiling.as_given import foreign_instruction, runs_as_given
from pytest_qomino._devices.compiling.compiler import Compiler
from pytest_qomino._devices.experiment import AXES, Experiment, Request
from pytest_qomino._devices.finding import find_device
from pytest_qomino._devices.providers.fakes import calibration_of
from pytest_qomino._devices.providers.sampler_options import backend_of, option_of
from tests.twins.circuits import build, ghz

QASM = 'OPENQASM 3; include "stdgates.inc"; '


def transpiled(circuit, name, places, level=0):
    target = calibration_of(name).target
    return transpile(
        circuit, target=target, initial_layout=places, optimization_level=level, seed_transpiler=0
    )


def undone(pairs):
    return build(2, *[("cx", 0, 1)] * 2 * pairs)


def by_qubit(circuit):
    found = {}
    for instruction, qubits in walk(circuit):
        for qubit in qubits:
            if instruction.name != "barrier":
                found.setdefault(qubit, []).append((instruction.name, qubits, instruction.params))
    return found


@pytest.mark.parametrize(
    ("name", "places", "level"),
    [
        ("fake_manila", [4, 0, 2], 0),
        ("fake_manila", [1, 0, 3], 3),
        ("fake_sherbrooke", [3, 1, 14], 1),
        ("fake_fez", [3, 16, 1], 2),
    ],
)
def test_the_program_is_untouched_between_an_input_and_an_inverse_that_are_routed(name, places, level):
    source, before, after = (lower(random_circuit(3, 3, max_operands=3, seed=level + n)) for n in range(3))
    job = transpiled(source, name, places)
    program = read_program(job, Binding(), "")
    experiment = Experiment.around(program, before, after, program.outputs)
    compiled = find_device(name, "symmetric").compiler.compile(experiment, level)
    start, stop = (index for index, one in enumerate(compiled.circuit.data) if one.label)
    middle = compiled.circuit.copy_empty_like()
    for one in compiled.circuit.data[start:stop]:
        middle.append(one)
    assert by_qubit(middle) == by_qubit(job)
    assert foreign_instruction(compiled.circuit, calibration_of(name).target) is None
    wires = sorted(busy_wires(compiled.circuit).union(compiled.measured))
    chances = Statevector(on_wires(compiled.circuit, wires)).probabilities(
        [wires.index(wire) for wire in compiled.measured]
    )
    assert chances == pytest.approx(
        Statevector(before.compose(source).compose(after)).probabilities(), abs=1e-6
    )


def test_gates_that_would_cancel_are_run_and_counted():
    job = transpiled(undone(200), "fake_manila", [0, 1])
    verdict = check(job, "00", backend="fake_manila", max_device_error=0.2)
    assert (verdict.outcome, verdict.notes) == ("noise", ())
    assert verdict.error_budget.origins["routing"] == 0
    assert "two-qubit gates 400" in str(check(job, Resources(max_two_qubit_gates=9), backend="fake_manila"))
    assert check(undone(200), "00", backend="fake_manila", max_device_error=0.2)


@pytest.mark.parametrize("name", ["fake_fez", "fake_kyoto"])
def test_a_dead_link_is_not_avoided(name):
    target = calibration_of(name).target
    link = next(
        on for table in target.values() for on, one in table.items() if one and one.error == 1 and on[1:]
    )
    assert check(transpiled(ghz(2), name, list(link)), ghz(2), backend=name).outcome == "noise"


def test_a_layout_for_another_device_is_compiled_with_a_note():
    job = transpiled(ghz(3), "fake_manila", [2, 3, 4])
    assert runs_as_given(job, calibration_of("fake_manila").target)
    assert not runs_as_given(job, calibration_of("fake_fez").target)
    assert not runs_as_given(build(1, ("x", 0)), calibration_of("fake_manila").target)
    for expected in (ghz(3), Resources(max_two_qubit_gates=2)):
        verdict = check(job, expected, backend="fake_fez")
        assert verdict.passed
        assert "fake_fez has no 'cx' on [2, 3]. So it was compiled again" in verdict.notes[0]


def test_feed_forward_runs_as_given():
    circuit = QuantumCircuit(2, 1)
    circuit.h(0)
    circuit.measure(0, 0)
    with circuit.if_test((0, 1)):
        circuit.x([0, 1])
    circuit.cx(0, 1)
    verdict = check(
        transpiled(circuit, "fake_manila", [3, 4]), "0", qubits=[0], initial="0+", backend="fake_manila"
    )
    assert (verdict.outcome, verdict.notes) == ("pass", ())


def test_a_noise_model_strikes_the_qubits_of_the_layout_and_a_simulator_needs_no_others():
    noise = NoiseModel()
    noise.add_readout_error(ReadoutError([[0.5, 0.5], [0.5, 0.5]]), [100])
    for qubit, outcome in ((100, "noise"), (101, "pass")):
        job = transpiled(build(1, ("x", 0)), "fake_fez", [qubit])
        assert check(f"{QASM} x ${qubit};", "1", qubits=[qubit], backend=noise).outcome == outcome
        assert check(job, "1", backend=StatevectorSampler())
    assert check(f"{QASM} h $100; cx $100, $7;", ghz(2), qubits=[7, 100], backend=StatevectorSampler())


@pytest.mark.parametrize(
    ("name", "link"), [("fake_manila", (3, 4)), ("fake_cairo", (1, 2)), ("fake_cairo", (2, 1))]
)
def test_physical_qubits_are_translated_where_they_are(name, link):
    text = QASM + "h ${0}; cx ${0}, ${1}; cx ${0}, ${1}; cx ${0}, ${1};".format(*link)
    verdict = check(text, ghz(2), qubits=link, backend=name, error_budget="always", optimization_level=3)
    assert verdict.passed
    assert list(verdict.error_budget.links) == [tuple(sorted(link))]
    assert "two-qubit gates 3," in str(check(text, Resources(max_two_qubit_gates=1), backend=name))


@pytest.mark.parametrize(
    ("gates", "cause"),
    [("cx $0, $4;", r"\$0 and \$4"), ("ccx $0, $1, $2;", "does not link"), ("x $7;", r"\$7 does not exist")],
)
def test_physical_qubits_that_do_not_fit_are_refused(gates, cause):
    with pytest.raises(UsageError, match=cause):
        check(QASM + gates, Resources(max_depth=99), backend="fake_manila")


def test_measure_2_has_its_own_error():
    target, shots = calibration_of("fake_pittsburgh").target, 20_000
    device = find_device("fake_pittsburgh", "symmetric")
    for name in ("measure", "measure_2"):
        job = transpiled(QuantumCircuit(1, 1), "fake_pittsburgh", [0])
        job.append(target.operation_from_name(name), [0], [0])
        job.x(0)
        experiment = Experiment.around(read_program(job, Binding(), ""), None, None, [0], keeps_clbits=True)
        (counts,) = device.run([Request(device.compiler.compile(experiment, 1), (AXES["Z"],), shots)], 1)
        assert (counts[2] + counts[3]) / shots == pytest.approx(target[name][0,].error, rel=0.25)
    job = transpiled(QuantumCircuit(1, 1), "fake_manila", [0])
    job.append(Instruction("measure_2", 1, 1, []), [0], [0])
    assert not runs_as_given(lower(job), calibration_of("fake_manila").target)


def test_a_final_measure_2_has_its_own_error():
    target = calibration_of("fake_pittsburgh").target
    qubit = max(range(156), key=lambda q: target["measure_2"][q,].error - 3 * target["measure"][q,].error)
    job = transpiled(QuantumCircuit(1, 1), "fake_pittsburgh", [qubit])
    job.append(target.operation_from_name("measure_2"), [qubit], [0])
    verdict = check(job, "0", backend="fake_pittsburgh", shots=20_000, error_budget="always")
    assert verdict.device_error == pytest.approx(target["measure_2"][qubit,].error, rel=0.25)
    assert 1 - verdict.error_budget.error_free == pytest.approx(verdict.device_error, rel=0.25)


@pytest.mark.parametrize("is_laid_out", [False, True])
def test_a_wait_after_the_final_measurement_costs_nothing(is_laid_out):
    circuit = build(1, ("x", 0), ("measure", 0, 0), clbits=1)
    circuit.delay(4_000_000, 0)
    circuit = transpiled(circuit, "fake_manila", [0]) if is_laid_out else circuit
    for expected in ("1", Distribution({"1": 1})):
        assert check(circuit, expected, backend="fake_manila", max_device_error=0.1).passed


def sent_to_hardware(job, target, after=None):
    program, compiler = read_program(job, Binding(), ""), Compiler("real", target, None)
    compiled = compiler.compile(Experiment.around(program, None, after, program.outputs), 1)
    request = Request(compiled, (AXES["Z"],) * program.num_qubits, 1)
    return with_device_names(compiler.measuring(request, is_for_hardware=True), target)


@pytest.mark.parametrize("method", ["asap", "alap"])
def test_a_real_device_gets_a_schedule_whole(method):
    target, circuit = calibration_of("fake_manila").target, ghz(3)
    circuit.add_register(ClassicalRegister(3))
    circuit.measure(range(3), range(3))
    job = transpile(circuit, target=target, scheduling_method=method, seed_transpiler=0)
    assert by_qubit(sent_to_hardware(job, target)) == by_qubit(job)
    undone = by_qubit(sent_to_hardware(job, target, after=ghz(3).inverse()))
    for idle in set(range(5)) - set(job.layout.final_index_layout()):
        assert undone[idle] == by_qubit(job)[idle]


def test_a_real_device_gets_its_measure_reset_as_one_instruction():
    target, both = Target(num_qubits=1), Instruction("measure_reset", 1, 1, [])
    for operation in (both, Measure(), SXGate(), RZGate(Parameter("a"))):
        target.add_instruction(operation, {(0,): None})
    job = transpile(QuantumCircuit(1, 1), target=target, initial_layout=[0])
    job.append(both, [0], [0])
    target.add_instruction(Reset(), {(0,): None})
    assert [name for name, *_ in by_qubit(sent_to_hardware(job, target))[0]] == ["measure_reset", "measure"]


def test_a_box_on_physical_qubits_keeps_its_edges_and_may_not_be_timed():
    sent = sent_to_hardware(
        as_circuit(QASM + "x $0; box { x $0; x $1; }", ""), calibration_of("fake_manila").target
    )
    assert [one.name for one in sent.data[1:6]] == ["x", "barrier", "x", "x", "barrier"]
    with pytest.raises(UsageError, match="box with a duration"):
        check(QASM + "box[500us] { x $0; }", "1", backend="fake_manila")


def ibm_backend(faulty=(), **keywords):
    fake = FakeManilaV2()
    stated, now = fake.properties().to_dict(), datetime.datetime.now(datetime.UTC)
    for qubit in faulty:
        stated["qubits"][qubit].append({"name": "operational", "value": 0, "unit": "", "date": now})
    backend = IBMBackend(fake.configuration(), mock.Mock(is_local=False), mock.Mock(), **keywords)
    backend._properties = BackendProperties.from_dict(stated)
    backend.properties = lambda *_, **__: backend._properties
    return backend


@pytest.mark.parametrize("faulty", [1, 2, 4])
def test_a_qubit_that_is_out_of_service_is_never_used(faulty):
    backend = ibm_backend([faulty])
    compiler = find_device(backend, "symmetric").compiler
    circuits = [build(4, ("h", range(4))), build(4, ("h", 0), ("cx", 0, 1))]
    if faulty != 2:
        circuits.append(build(4, ("cx", 0, 1), ("cx", 1, 2), ("cx", 2, 0), ("h", 3)))
    for circuit in circuits:
        for level in (1, 3):
            compiled = compiler.compile(Experiment(circuit=circuit, measured=tuple(range(4))), level)
            whole = compiler.measuring(Request(compiled, (AXES["X"],) * 4, 1))
            assert foreign_instruction(whole, backend.target) is None
    with pytest.raises(UsageError, match="has 4 in service"):
        check(build(5, ("h", range(5))), Resources(max_depth=9), backend=backend)
    with pytest.raises(UsageError, match=rf"\${faulty} is out of service"):
        check(f"{QASM} x ${faulty};", Resources(max_depth=9), backend=backend)


def test_a_basis_is_measured_on_a_device_whose_first_qubit_is_out_of_service():
    target = Target(num_qubits=2)
    for operation in (RZGate(Parameter("t")), SXGate(), Measure()):
        target.add_instruction(operation, {(1,): None})
    assert "sx" in [one.name for one in Compiler("half", target, None).native(AXES["X"])]


@pytest.mark.skipif("is_mock" not in inspect.signature(IBMBackend).parameters, reason="an older runtime")
@pytest.mark.parametrize("wrapped", [lambda backend: backend, SamplerV2, EstimatorV2])
def test_a_mock_device_is_refused(wrapped):
    with pytest.raises(UsageError, match="mock devices, which return random data"):
        check(ghz(2), ghz(2), backend=wrapped(ibm_backend(is_mock=True)))


def test_a_wrapper_is_read_through_its_public_backend_and_its_options():
    inner = SamplerV2(ibm_backend(), options={"default_shots": 7, "experimental": {"default_shots": 9}})

    class Wrapper(BaseSamplerV2):
        backend, options, run = staticmethod(inner.backend), inner.options, None

    assert backend_of(Wrapper()) is inner.backend()
    works_on_the_client = "executor" in SamplerV2.__module__  # Only the server heeds `experimental`.
    shots = 7 if works_on_the_client else 9
    assert option_of(inner, "default_shots") == option_of(Wrapper(), "default_shots") == shots
