"""Each change, made to a running call, against the same change written into the source."""

import random

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector, library
from qiskit.circuit.random import random_circuit
from qiskit.converters import circuit_to_dag
from qiskit.primitives import StatevectorEstimator
from qiskit.quantum_info import Operator

from pytest_qomino._gate_calls.listening import listening
from pytest_qomino._mutation import comparing, mutating
from pytest_qomino.primitives import Sampler

STRAY_Z = "followed by a stray z on last qubit"
INVERTED = "inverted, as if an inverse were forgotten"
EXCHANGED = "last qubit exchanged with the one before"
IF = "with c.if_test((c.clbits[{}], {})):\n    c.y(1)"
EDITS = {
    "c.sdg(2)": {
        "dropped": "",
        "replaced by tdg": "c.tdg(2)",
        INVERTED: "c.s(2)",
        "last qubit one lower": "c.sdg(1)",
        STRAY_Z: "c.sdg(2); c.z(2)",
    },
    "c.crx(0.4, 0, target_qubit=1)": {
        "dropped": "",
        "replaced by cry": "c.cry(0.4, 0, 1)",
        "angle negated": "c.crx(-0.4, 0, 1)",
        "angle halved": "c.crx(0.2, 0, 1)",
        EXCHANGED: "c.crx(0.4, 1, 0)",
        "last qubit one higher": "c.crx(0.4, 0, 2)",
        "state of control 1 flipped": "c.crx(0.4, 0, 1, ctrl_state=0)",
        STRAY_Z: "c.crx(0.4, 0, 1); c.z(1)",
    },
    "c.compose(part, [0, 1], inplace=True)": {
        "dropped": "",
        INVERTED: "c.compose(part.inverse(), [0, 1], inplace=True)",
        "qubits reversed": "c.compose(part, [1, 0], inplace=True)",
        "last qubit one higher": "c.compose(part, [0, 2], inplace=True)",
        STRAY_Z: "c.compose(part, [0, 1], inplace=True); c.z(1)",
    },
    "c.mcry(0.4, [0, 1], 2)": {
        "dropped": "",
        "angle negated": "c.mcry(-0.4, [0, 1], 2)",
        "angle halved": "c.mcry(0.2, [0, 1], 2)",
        STRAY_Z: "c.mcry(0.4, [0, 1], 2); c.z(2)",
    },
    "c.measure([0, 1], [0, 1])": {
        "dropped": "",
        "qubits reversed": "c.measure([1, 0], [0, 1])",
        "last qubit one higher": "c.measure([1, 2], [0, 1])",
        "result stored one clbit higher": "c.measure([0, 1], [1, 2])",
    },
    IF.format(0, 1): {
        "condition's value flipped": IF.format(0, 0),
        "condition read one clbit higher": IF.format(1, 1),
    },
}


def built(source, on_call=lambda call: call.run()):
    circuit, part = QuantumCircuit(3, 3), QuantumCircuit(2, name="part")
    part.t(0)
    part.cx(0, 1)
    with listening(on_call, "own".__eq__, mutating.METHODS - {"y"}):
        exec(compile(source, "own", "exec"), {"c": circuit, "part": part})
    return circuit


@pytest.mark.parametrize("source", EDITS)
def test_a_mutant_builds_what_the_edited_source_builds(source):
    changes = []
    built(source, lambda call: (call.run(), changes.extend(mutating.chosen(mutating.effects(call)))))
    assert {change.words for change in changes} == EDITS[source].keys()
    for change in changes:
        mutant = built(source, lambda call, change=change: mutating.run_changed(call, change))
        assert mutant == built(EDITS[source][change.words]) != built(source), change.words


BACK, FRONT = "d.apply_operation_back({}, q[{}])", "d.apply_operation_front({}, iter(q[{}]))"
SUBSTITUTE = "d.substitute_node(first, {})"
MERGE = "d.replace_block_with_op([first], {}, {{q[0]: 0, q[1]: 1}})"
DAG_EDITS = {
    BACK.format("CRXGate(0.4)", ":2"): {
        "dropped": "",
        "replaced by cry": BACK.format("CRYGate(0.4)", ":2"),
        "angle negated": BACK.format("CRXGate(-0.4)", ":2"),
        "angle halved": BACK.format("CRXGate(0.2)", ":2"),
        EXCHANGED: BACK.format("CRXGate(0.4)", "1::-1"),
        "last qubit one higher": BACK.format("CRXGate(0.4)", "::2"),
        "state of control 1 flipped": BACK.format("CRXGate(0.4, ctrl_state=0)", ":2"),
        STRAY_Z: f"{BACK.format('CRXGate(0.4)', ':2')}; {BACK.format('ZGate()', '1:2')}",
    },
    FRONT.format("HGate()", ":1"): {
        "dropped": "",
        "replaced by x": FRONT.format("XGate()", ":1"),
        "last qubit one higher": FRONT.format("HGate()", "1:2"),
        STRAY_Z: f"{FRONT.format('ZGate()', ':1')}; {FRONT.format('HGate()', ':1')}",
    },
    BACK.format("Barrier(3)", ":"): {},
    **{
        call.format("RZXGate(0.4)"): {
            "dropped": "",
            "replaced by rzz": call.format("RZZGate(0.4)"),
            "angle negated": call.format("RZXGate(-0.4)"),
            "angle halved": call.format("RZXGate(0.2)"),
        }
        for call in (SUBSTITUTE, MERGE)
    },
    "d.substitute_node_with_dag(first, part)": {
        "dropped": "",
        "qubits reversed": "d.substitute_node_with_dag(first, part, part.qubits[::-1])",
    },
    "d.substitute_node_with_dag(first, part, dict(zip(part.qubits, q)))": {
        "dropped": "",
        "qubits reversed": "d.substitute_node_with_dag(first, part, part.qubits[::-1])",
    },
    "d = d.compose(part, inplace=False)": {"dropped": "", "qubits reversed": "d.compose(part, [1, 0])"},
    "d.remove_op_node(first)": {"dropped": ""},
    "d.global_phase += 1": {"dropped": ""},
}
VALUE_EDITS = {
    call.format("0.2, 0.6"): {
        "values in reverse order": call.format("0.6, 0.2"),
        "values negated": call.format("-0.2, -0.6"),
        "values halved": call.format("0.1, 0.3"),
    }
    for call in (
        "d = ansatz.assign_parameters(iter([{}]))",
        "d = ansatz; d.assign_parameters({{angles: np.array([{}])}}, inplace=True)",
        "d = ansatz.assign_parameters(dict(zip(['t[1]', 't[0]'], [{}])))",
        "d = StatevectorEstimator().run([(ansatz, ['ZI', 'IX'], [[[{}]]])]).result()[0].data.evs.tolist()",
        "ansatz.measure_all(); s = Sampler(seed=1); s.run([(ansatz, {{tuple(angles): [{}]}})])\n"
        "d = s.calls[0].values.tolist()",
    )
} | {"d = ansatz.assign_parameters({})": {}}


def edited(source, on_call=lambda call: call.run()):
    circuit, part, ansatz = QuantumCircuit(3), QuantumCircuit(2), QuantumCircuit(2)
    circuit.ecr(0, 1)
    part.ch(0, 1)
    for qubit, angle in enumerate(angles := ParameterVector("t", 2)):
        ansatz.ry(angle, qubit)
    dag = circuit_to_dag(circuit)
    names = {"d": dag, "q": dag.qubits, "first": dag.op_nodes()[0], "part": circuit_to_dag(part)}
    names |= vars(library) | {"ansatz": ansatz, "angles": angles, "np": np}
    names |= {"Sampler": Sampler, "StatevectorEstimator": StatevectorEstimator}
    with listening(on_call, "own".__eq__, mutating.METHODS - {"measure_all"}):
        exec(compile(source, "own", "exec"), names)
    return names["d"]


@pytest.mark.parametrize("source", DAG_EDITS | VALUE_EDITS)
def test_a_mutant_of_a_dag_edit_or_a_binding_does_what_the_edited_source_does(source):
    changes, edits = [], (DAG_EDITS | VALUE_EDITS)[source]
    edited(source, lambda call: (call.run(), changes.extend(mutating.chosen(mutating.effects(call)))))
    assert {change.words for change in changes} == edits.keys()
    for change in changes:
        mutant = edited(source, lambda call, change=change: mutating.run_changed(call, change))
        assert mutant == edited(edits[change.words]) != edited(source), change.words


@pytest.mark.parametrize("phase_counts", [False, True])
def test_circuits_act_alike_exactly_if_their_matrices_agree(phase_counts):
    rng, answers = random.Random(1), set()
    for seed in range(25):
        first = random_circuit(3, 3, seed=seed)
        second = first.copy()
        for name in rng.choice(["xx", "xzxz", "z", "hh", "t"]):
            getattr(second, name)(seed % 3)
        one, other = Operator(first), Operator(second)
        answers.add(expected := one == other if phase_counts else one.equiv(other))
        found = comparing.act_alike(*map(comparing.lowered, (first, second)), phase_counts=phase_counts)
        assert found == expected
    assert answers == {False, True}


@pytest.mark.parametrize(
    ("first", "second", "is_alike"),
    [
        ("c.h(0); c.measure(0, 0)", "c.h(0); c.z(0); c.measure(0, 0)", True),
        ("c.h(0); c.measure(0, 0)", "c.z(0); c.h(0); c.measure(0, 0)", False),
        ("c.measure(0, 0)", "c.measure(0, 1)", False),
        ("c.x(0); c.reset(0)", "c.reset(0)", True),
        ("c.measure(2, 0)\n" + IF.format(0, 1), "c.measure(2, 0)\n" + IF.format(0, 0), False),
    ],
)
def test_measurements_and_resets_count_in_a_comparison(first, second, is_alike):
    circuits = (comparing.lowered(built(source)) for source in (first, second))
    assert comparing.act_alike(*circuits, phase_counts=True) == is_alike


def test_an_edit_is_idle_only_if_it_is_so_in_every_call():
    def inverted(*angles):
        for angle in angles:
            circuit = QuantumCircuit(2)
            circuit.mcp(angle, [0], 1)
            yield circuit, circuit.inverse()

    assert comparing.are_idle(inverted(0, 0), phase_counts=True)
    assert not comparing.are_idle(inverted(0, 0.3), phase_counts=False)
