"""The line of source behind each gate. Each test's gates say their own line, with `here()` as the angle."""

import copy
import pickle
import sys

import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import ForLoopOp, Instruction, Parameter

from pytest_qomino import Unitary, check
from pytest_qomino._diagnosis.outline import Outline
from pytest_qomino._gate_calls.recording import recording


@pytest.fixture
def _recording():
    with recording(lambda file: "" if file == __file__ else None):
        yield


def here():
    return sys._getframe(1).f_lineno


def pair():
    circuit = QuantumCircuit(2)
    circuit.rx(here(), 0)
    for qubit in range(2):
        circuit.ry(here(), qubit)
    circuit.rx(here(), 0)
    return circuit


def holding(operation):
    circuit = QuantumCircuit(operation.num_qubits)
    circuit.append(operation, reversed(circuit.qubits))
    return circuit


def composed():
    circuit = QuantumCircuit(3)
    circuit.rz(here(), range(3))
    circuit.compose(pair(), [2, 1], inplace=True)
    circuit.compose(pair().inverse(), front=True, inplace=True)
    circuit = circuit.compose(pair(), wrap=True)
    circuit.rz(here(), 0)
    return circuit & circuit


def copied():
    first = pair()
    second = first.copy()
    first.rz(here(), 0)
    second.rz(here(), 0)
    third = second.copy_empty_like()
    third.rx(here(), 0)
    return first.compose(copy.deepcopy(second)).compose(third)


def edited():
    circuit = pair()
    circuit.data.pop()
    circuit.rx(here(), 0)
    del circuit.data[1]
    return circuit


def dynamic():
    circuit = QuantumCircuit(2, 2)
    circuit.measure(0, 0)
    with circuit.if_test((0, 1)) as otherwise:
        circuit.rx(here(), 1)
        with circuit.for_loop(range(2)):
            circuit.compose(pair(), inplace=True)
    with otherwise:
        circuit.rx(here(), 1)
    with circuit.switch(circuit.cregs[0]) as case:
        with case(0):
            circuit.rx(here(), 1)
        with case(1):
            circuit.rx(here(), 1)
    circuit.if_test((1, 1), pair(), [1, 0], [])
    with circuit.while_loop((1, 1)):
        circuit.append(pair().to_gate(), [0, 1])
    circuit.rx(here(), 1)
    return QuantumCircuit(2, 2).compose(circuit)


def popped():
    circuit = QuantumCircuit(2)
    circuit.rx(here(), 0)
    circuit.compose(pair(), inplace=True)
    circuit.data.pop(0)
    circuit.compose(circuit, inplace=True)
    return circuit


def unmeasured():
    circuit = QuantumCircuit(3)
    for qubit in (2, 0, 1):
        circuit.rx(here(), qubit)
        circuit.ry(here(), qubit)
    circuit.measure_all()
    return circuit.remove_final_measurements(inplace=False)


def given_blocks():
    circuit, other = QuantumCircuit(2, 1), QuantumCircuit(2)
    other.rz(here(), 1)
    circuit.if_else((0, 1), false_body=other, true_body=pair(), qubits=[0, 1], clbits=[])
    circuit.switch(0, [(0, other), (1, pair())], [0, 1], [])
    circuit.append(ForLoopOp(range(2), None, pair()), [0, 1])
    return circuit


def bound():
    inner, angle = pair(), Parameter("angle")
    inner.p(angle, 0)
    return holding(inner.to_gate()).compose(inner).assign_parameters([0.5])


@pytest.mark.usefixtures("_recording")
@pytest.mark.parametrize(
    "make",
    [
        composed,
        copied,
        edited,
        dynamic,
        bound,
        popped,
        unmeasured,
        given_blocks,
        lambda: holding(pair().to_gate()).reverse_ops(),
        lambda: pair().reverse_ops().reverse_bits(),
        lambda: pair().tensor(pair().inverse()),
        lambda: pair().repeat(2).inverse(),
        lambda: pair().control(1, annotated=False),
        lambda: pair().control(2, annotated=True).inverse(),
        lambda: holding(pair()),
        lambda: transpile(pair(), optimization_level=0),
        lambda: holding(pair().to_gate().inverse().repeat(2)),
        lambda: holding(holding(pair().to_gate()).to_gate().control(1, annotated=False).inverse()),
    ],
)
def test_each_gate_keeps_its_line(make):
    gates = [node for node in Outline(make()).nodes if node.instruction.name in ("rx", "ry", "rz")]
    assert len(gates) >= 3
    assert [node.place for node in gates] == [f":{abs(node.instruction.params[0]):.0f}" for node in gates]


@pytest.mark.usefixtures("_recording")
def test_a_lost_line_is_none_rather_than_wrong():
    translated = transpile(pair(), basis_gates=["u", "cz"], optimization_level=0)
    for circuit in (translated, pickle.loads(pickle.dumps(pair()))):
        assert {node.place for node in Outline(circuit).nodes} == {None}
    assert b"pytest_qomino" not in pickle.dumps(pair())


@pytest.mark.usefixtures("_recording")
def test_gates_that_a_library_adds_in_between_cost_no_new_look_at_all(monkeypatch):
    circuit, library = pair(), compile("circuit.rx(0, 0)", "<library>", "exec")
    with monkeypatch.context() as patch:
        patch.setattr("pytest_qomino._gate_calls.recording.origins_of", None)
        for _ in range(2):
            exec(library, {"circuit": circuit})
            circuit.rx(line := here(), 0)
    assert [node.place for node in Outline(circuit).nodes[4:]] == [None, f":{line}"] * 2


def test_qiskit_is_as_it_was_afterwards():
    before = dict(vars(QuantumCircuit)), dict(vars(Instruction))
    with recording(lambda _: ""):
        assert QuantumCircuit.h is not before[0]["h"]
    assert (dict(vars(QuantumCircuit)), dict(vars(Instruction))) == before


@pytest.mark.parametrize(
    "text",
    [
        'OPENQASM 2.0;\ninclude "qelib1.inc"; /* a;\n b */ qreg q[2]; creg c[2];\ngate flip a, b {\n'
        "  h a; // ;\n  rx(0.3)\n b;\n}\nh q; if (c == 1) x q;\nflip q[0], q[1];\nh q[1];",
        'OPENQASM 3.0;\ninclude "stdgates.inc";\nqubit[2] q;\ngate flip a, b {\n  h a;\n'
        "  rx(0.3) b;\n\n}\nh q;\nflip q[0], q[1];\nh q[1];",
    ],
)
def test_openqasm_has_its_lines_with_no_flag(text, tmp_path):
    (path := tmp_path / "flip.qasm").write_text(text)
    expected = text.replace("0.3", "0.6").replace("creg c[2];", "").replace("if (c == 1) x q;", "")

    assert check(text, Unitary(expected)).suspects[0].place == "<OpenQASM>:6"
    assert check(path, Unitary(expected)).suspects[0].place == f"{path}:6"
    assert (
        check(text, Unitary(text.replace("h q[1];", "").replace("if (c == 1) x q;", ""))).suspects[0].place
        == "<OpenQASM>:11"
    )
