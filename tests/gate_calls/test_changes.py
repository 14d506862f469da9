import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import RYGate, get_standard_gate_name_mapping
from qiskit.quantum_info import Operator

from pytest_qomino._gate_calls.changes import Change
from pytest_qomino._gate_calls.gates import KIN
from pytest_qomino._gate_calls.slips import usual_slips


def built(code):
    circuit = QuantumCircuit(4, 2)
    exec(code, {"c": circuit, "RYGate": RYGate})
    return circuit


def changed(circuit, change):
    new = change.apply(circuit.data[0], circuit.qubits, circuit.clbits)
    if new is None:
        return None
    result = circuit.copy_empty_like()
    for instruction in new:
        result.append(instruction)
    return result


@pytest.mark.parametrize(
    ("code", "change", "edited"),
    [
        ("c.h(0)", Change("drop"), ""),
        ("c.cp(0.3, 0, 1, ctrl_state=0)", Change("kin", gate="crz"), "c.crz(0.3, 0, 1, ctrl_state=0)"),
        ("c.u(1, 2, 3, 0)", Change("negate", 1), "c.u(1, -2, 3, 0)"),
        ("c.mcp(1, [0, 1], 2, ctrl_state=1)", Change("halve"), "c.mcp(0.5, [0, 1], 2, ctrl_state=1)"),
        (
            "c.append(RYGate(1).control(2, annotated=False), [0, 1, 2])",
            Change("double"),
            "c.mcry(2, [0, 1], 2)",
        ),
        ("c.ccx(0, 1, 2)", Change("exchange", -1), "c.ccx(0, 2, 1)"),
        ("c.cx(0, 1)", Change("qubit", -1, 1), "c.cx(0, 2)"),
        ("c.cx(0, 1)", Change("control"), "c.cx(0, 1, ctrl_state=0)"),
        ("c.mcx([0, 1, 2], 3)", Change("control", 1), "c.mcx([0, 1, 2], 3, ctrl_state=5)"),
        ("c.mcp(1, [0, 1], 2)", Change("control"), "c.mcp(1, [0, 1], 2, ctrl_state=2)"),
        ("c.cx(0, 1)", Change("phase", -1), "c.cx(0, 1); c.z(1)"),
        ("c.t(0)", Change("invert"), "c.tdg(0)"),
        ("c.ccx(0, 1, 2)", Change("reverse"), "c.ccx(2, 1, 0)"),
    ],
)
def test_a_change_does_what_the_edit_in_the_source_does(code, change, edited):
    circuit = built(code)
    assert change in usual_slips(circuit.data[0])
    assert Operator(changed(circuit, change)) == Operator(built(edited)) != Operator(circuit)
    assert circuit == built(code)


@pytest.mark.parametrize(
    ("change", "edited", "words"),
    [
        (Change("scale", factor=3), "c.crx(1.5, 0, 1)", "angle tripled"),
        (Change("far-qubit", 1, 2), "c.crx(0.5, 0, 3)", "second qubit two higher"),
        (Change("fixed-qubit", 0, 3), "c.crx(0.5, 3, 1)", "first qubit set to 3"),
        (Change("shift", step=1), "c.crx(0.5, 1, 2)", "every qubit one higher"),
        (Change("add", 1, gate="h"), "c.crx(0.5, 0, 1); c.h(1)", "followed by h"),
        (Change("repeat"), "c.crx(0.5, 0, 1); c.crx(0.5, 0, 1)", "added twice"),
    ],
)
def test_a_rarer_change_does_what_its_words_say(change, edited, words):
    assert (changed(built("c.crx(0.5, 0, 1)"), change), change.words) == (built(edited), words)


def test_a_measurement_and_a_condition_move_to_the_next_clbit():
    assert changed(built("c.measure(0, 0)"), Change("clbit", step=1)) == built("c.measure(0, 1)")
    circuit = built("with c.if_test((0, 1)): c.x(0)")
    assert changed(circuit, Change("condition-value")) == built("with c.if_test((0, 0)): c.x(0)")
    moved = changed(circuit, Change("condition-bit", step=1)).data[0]
    assert moved.operation.condition == (circuit.clbits[1], 1)
    assert circuit.clbits[1] in moved.clbits


@pytest.mark.parametrize("change", [Change("qubit", 0, -1), Change("qubit", 0, 1)])
def test_a_qubit_moves_neither_past_the_end_nor_onto_another_operand(change):
    assert changed(built("c.cx(0, 1)"), change) is None


@pytest.mark.parametrize("name", sorted(get_standard_gate_name_mapping().keys() - {"delay"}))
def test_every_change_of_every_standard_instruction_can_be_made_and_has_its_own_words(name):
    operation, circuit = get_standard_gate_name_mapping()[name], QuantumCircuit(6, 2)
    circuit.append(operation, range(1, 1 + operation.num_qubits), range(operation.num_clbits))
    changes = usual_slips(circuit.data[0])
    for change in changes:
        assert changed(circuit, change) is not None or change.step
    assert len({change.words for change in changes}) == len(changes)
    assert {change.gate for change in changes} - {""} == set(KIN.get(name, ()))
