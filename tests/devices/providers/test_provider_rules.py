"""What a provider asks beyond its target: own stages, limits and stretches. Every device is a mock."""

import functools
import io
from unittest import mock

import pytest
from qiskit import ClassicalRegister, QuantumCircuit, qpy
from qiskit.circuit import Duration
from qiskit.circuit.classical import expr
from qiskit.providers import BackendV2, Options
from qiskit.providers.basic_provider import BasicSimulator
from qiskit.transpiler import InstructionProperties, PassManager, Target, TransformationPass
from qiskit.transpiler.preset_passmanagers.plugin import PassManagerStagePluginManager
from qiskit_ibm_runtime import IBMBackend, SamplerV2
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

from pytest_qomino import Distribution, UsageError, allow_hardware, check
from pytest_qomino._circuits.program import walk
from pytest_qomino._core import scope as _scope
from pytest_qomino._devices.finding import find_device
from tests.twins.circuits import BELL, build, ghz


@pytest.fixture(autouse=True)
def allowed(monkeypatch):
    monkeypatch.setattr(_scope, "_scopes", [_scope.Scope()])
    with allow_hardware(max_shots=10**5):
        yield


class Ions(BackendV2):
    """Has no coupling map and no error data. Its results leave out clbits that nothing measures."""

    max_circuits = None
    target = Target.from_configuration(["rz", "r", "rxx", "measure"], num_qubits=4)

    def __init__(self):
        super().__init__(name="ions")
        self.sent = []

    @classmethod
    def _default_options(cls):
        return Options()

    def run(self, circuits, *, shots):
        self.sent += [(circuit, shots) for circuit in circuits]
        job = BasicSimulator().run(circuits, shots=shots, seed_simulator=len(self.sent))
        for circuit, result in zip(circuits, job.result().results, strict=True):
            places = sorted({circuit.find_bit(c).index for one in circuit.data for c in one.clbits})[::-1]
            counts = result.data.counts.items()
            result.data.counts = {"".join(str(int(key, 16) >> p & 1) for p in places): n for key, n in counts}
        return job


def with_stage(monkeypatch, stage, change):
    """Return a backend whose own `stage` applies `change` to the DAG after Qiskit's."""

    class Own(TransformationPass):
        def run(self, dag):
            change(dag)
            return dag

    find = PassManagerStagePluginManager.get_passmanager_stage

    def found(manager, stage, name, *rest, **named):
        usual = find(manager, stage, "default" if name == "own" else name, *rest, **named)
        return usual + PassManager([Own()]) if name == "own" else usual

    monkeypatch.setattr(PassManagerStagePluginManager, "get_passmanager_stage", found)
    return type("Staged", (Ions,), {f"get_{stage}_stage_plugin": lambda _: "own"})()


@pytest.mark.parametrize("stage", ["translation", "scheduling"])
def test_a_backends_own_stage_is_applied(stage, monkeypatch):
    def label(dag):
        for node in dag.named_nodes("rxx"):
            dag.substitute_node(node, type(node.op)(*node.op.params, label="folded"))

    backend = with_stage(monkeypatch, stage, label)
    assert check(ghz(3), ghz(3), backend=backend)
    assert {one.label for circuit, _ in backend.sent for one in circuit.data if one.name == "rxx"} == {
        "folded"
    }


def test_a_stage_that_drops_a_measurement_is_refused(monkeypatch):
    backend = with_stage(
        monkeypatch, "scheduling", lambda dag: dag.remove_op_node(dag.named_nodes("measure")[0])
    )
    with pytest.raises(UsageError, match="drops or moves a measurement"):
        check(ghz(2), BELL, backend=backend)
    assert backend.sent == []


def test_a_register_that_nothing_uses_does_not_shift_the_bits():
    circuit = build(3, ("x", 0))
    circuit.measure_all()
    assert check(circuit, Distribution({"001": 1}), backend=Ions()).counts == {"001": 1024}


def test_a_result_that_leaves_out_clbits_is_refused():
    circuit = QuantumCircuit(2, 2)
    circuit.measure(0, 1)
    circuit.x(0)
    with pytest.raises(UsageError, match="leaves out some of the circuit's 4 clbits"):
        check(circuit, "01", backend=Ions())


def test_a_device_without_links_still_has_a_width():
    with pytest.raises(UsageError, match="uses 5 qubits, and ions has 4"):
        check(ghz(5), ghz(5), backend=Ions())


def test_no_circuit_gets_more_shots_than_the_backend_takes():
    backend = type("Limited", (Ions,), {"MAX_SHOTS": 100})()
    assert check(ghz(2), BELL, backend=backend).shots == 1024
    assert max(shots for _, shots in backend.sent) <= 100
    assert sum(shots for _, shots in backend.sent) == _scope.current_scope().hardware.used


def test_errors_that_are_stated_only_in_part_bound_nothing():
    target = Target.from_configuration(["rz", "r", "rxx"], num_qubits=4)
    target.add_instruction(
        Ions.target.operation_from_name("measure"),
        {(q,): InstructionProperties(error=0.001) for q in range(4)},
    )
    backend = type("Partly", (Ions,), {"target": target})()
    assert not find_device(backend, "symmetric").errors.is_bounded
    assert check(ghz(2), BELL, backend=backend)
    assert check(ghz(2, ("z", 0)), BELL, backend=backend, exact=False).outcome == "undecided"


class Sent(BaseException):
    pass


@functools.cache
def ibm():
    fake = FakeManilaV2()
    backend = IBMBackend(fake.configuration(), mock.Mock(is_local=False), mock.Mock())
    backend._properties = fake.properties()
    backend.properties = lambda *_, **__: backend._properties
    return backend


def sent_to_ibm(circuit, expected="0", **settings):
    """Return the first circuit that would be sent, as the service would decode it."""

    def encode(circuits, **_):
        qpy.dump(circuits[0], file := io.BytesIO())
        raise Sent(qpy.load(io.BytesIO(file.getvalue()))[0])

    with mock.patch.object(SamplerV2, "run", side_effect=encode), pytest.raises(Sent) as sent:
        check(circuit, expected, backend=ibm(), exact=False, **({"qubits": [0]} | settings))
    return sent.value.args[0]


def dynamic(width=2):
    circuit = QuantumCircuit(2, width)
    circuit.measure(1, 0)
    return circuit


def conditional(name, *arguments, condition=lambda circuit: (0, 1), width=2):
    circuit = dynamic(width)
    with circuit.if_test(condition(circuit)):
        getattr(circuit, name)(*arguments)
    return circuit


def reset_in_else():
    circuit = dynamic()
    with circuit.if_test((0, 1)) as otherwise:
        circuit.x(0)
    with otherwise:
        circuit.reset(0)
    return circuit


def stretched(*steps):
    circuit = QuantumCircuit(2)
    a, b = circuit.add_stretch("a"), circuit.add_stretch("b")
    for step in steps:
        circuit.barrier() if step == "|" else circuit.delay({"a": a, "b": b, "+": expr.add(a, b)}[step], 0)
    return circuit


def looping(name, *arguments):
    circuit = dynamic()
    getattr(circuit, name)(*arguments, [0], [0])
    return circuit


def body():
    return QuantumCircuit(1, 1).compose(build(1, ("x", 0)))


RULED_OUT = [
    ("a reset inside", lambda: conditional("reset", 0)),
    ("a reset inside", lambda: conditional("initialize", "1", 0)),
    ("a reset inside", reset_in_else),
    ("a measurement inside", lambda: conditional("measure", 0, 1)),
    ("a conditional inside", lambda: conditional("if_test", (1, 1), body(), [0], [0])),
    ("a condition on 33 bits", lambda: conditional("x", 0, condition=lambda c: (c.cregs[0], 1), width=33)),
    ("arithmetic", lambda: conditional("x", 0, condition=lambda c: expr.equal(expr.add(c.cregs[0], 1), 2))),
    ("a while loop", lambda: looping("while_loop", (0, 1), body())),
    ("a switch", lambda: looping("switch", 0, [(1, body())])),
    ("a delay with the stretches", lambda: stretched("+")),
    ("the stretches 'a' and 'b' on one", lambda: stretched(*"ab")),
    ("the stretch 'a' on both sides", lambda: stretched(*"a|a")),
]


@pytest.mark.parametrize(("said", "make"), RULED_OUT)
def test_what_ibm_rules_out_is_refused_before_anything_is_spent(said, make, monkeypatch):
    monkeypatch.setattr("pytest_qomino._devices.finding.way_out", lambda *_: "")
    with pytest.raises(UsageError, match=f"cannot run {said}"):
        sent_to_ibm(make())
    assert _scope.current_scope().hardware.used == 0


def test_ibm_does_not_return_what_a_store_writes():
    circuit = dynamic()
    circuit.store(circuit.clbits[1], expr.logic_not(circuit.clbits[0]))
    with pytest.raises(UsageError, match="clbits that a store writes"):
        sent_to_ibm(circuit, Distribution({"10": 1}), qubits=None)


def test_what_ibm_allows_is_sent():
    assert "if_else" in sent_to_ibm(conditional("x", 0, width=40)).count_ops()
    assert sent_to_ibm(conditional("x", 0, condition=lambda c: (c.cregs[0], 1), width=32))
    assert sent_to_ibm(stretched(*"aa|b")).num_stretches == 2


def durations(circuit):
    """Return each delay's length in dt if every stretch is 1,000."""

    def length(node):
        if isinstance(node, expr.Stretch):
            return 1000
        if isinstance(node, expr.Binary):
            left, right = length(node.left), length(node.right)
            return {"ADD": left + right, "SUB": left - right, "MUL": left * right, "DIV": left / right}[
                node.op.name
            ]
        value = node.value if isinstance(node, expr.Value) else node
        return value.value() if isinstance(value, Duration) else value

    return [length(one.operation.duration) for one, _ in walk(circuit) if one.name == "delay"]


@pytest.mark.parametrize("level", [0, 1, 3])
def test_stretches_reach_a_real_device_as_written(level):
    circuit = dynamic()
    circuit.add_register(ClassicalRegister(1, "unused"))
    stretch = circuit.add_stretch("s")
    for duration in (stretch, expr.add(expr.mul(stretch, 2), Duration.dt(160)), 320):
        circuit.delay(duration, 0)
        circuit.x(0)
    with circuit.if_test((0, 1)):
        circuit.delay(expr.sub(expr.div(stretch, 4.0), Duration.dt(16)), 0)
    sent = sent_to_ibm(circuit, "1", optimization_level=level)
    assert [one.name for one in sent.iter_declared_stretches()] == ["s"]
    assert durations(sent) == [1000, 2160, 320, 234]
    assert sent.count_ops()["x"] >= 3


def test_each_box_has_its_own_stretch_and_edges():
    circuit = QuantumCircuit(2)
    for _ in range(2):
        with circuit.box():
            circuit.sx(1)
            circuit.delay(circuit.add_stretch("pad"), 0)
    sent = sent_to_ibm(circuit)
    first, second = (index for index, one in enumerate(sent.data) if one.name == "delay")
    assert sent.num_stretches == 2
    assert "barrier" in [one.name for one in sent.data[first:second]]
