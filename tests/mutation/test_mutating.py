"""Each change, made to a running call, against the same change written into the source."""

import random

import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Operator

from pytest_qomino._gate_calls.listening import listening
from pytest_qomino._mutation import comparing, mutating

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
