"""The search, through `check`."""

import pickle
import re
from math import pi

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter
from qiskit.circuit.classical import expr
from qiskit.quantum_info import DensityMatrix, Operator, Statevector, partial_trace
from qiskit.transpiler import CouplingMap

from benchmarks.locate.algorithms.phase_estimation import estimate
from benchmarks.locate.algorithms.teleportation import teleport
from pytest_qomino import (
    BlockEncoding,
    Distribution,
    Equivalent,
    Expectation,
    MostLikely,
    PostSelected,
    Resources,
    TruthTable,
    Unitary,
    check,
)
from pytest_qomino._core.scope import Scope, entered
from pytest_qomino._suspects import search
from tests.twins.circuits import BELL, build

GATES = [
    ("ry", 0.3, 0),
    ("ry", 1.1, 1),
    ("cx", 0, 1),
    ("rx", 0.8, 2),
    ("cp", pi / 4, 1, 2),
    ("cx", 2, 0),
    ("h", 1),
]
RIGHT = build(3, *GATES)
STATE = Statevector(RIGHT)
QUBIT = np.array([0.6, 0.8j])


def faulty(index, *gates):
    return build(3, *GATES[:index], *gates, *GATES[index + 1 :])


def best(*arguments, **more):
    return check(*arguments, **more).suspects[0]


def chain(width, wrong=()):
    circuit = QuantumCircuit(width)
    for _ in range(2):
        circuit.rx(0.3, range(width))
        for qubit in range(width - 1):
            circuit.rzz(0.9 if len(circuit.data) in wrong else 0.4, qubit, qubit + 1)
    return circuit


@pytest.mark.parametrize(
    ("circuit", "path", "change"),
    [
        (faulty(4, ("cp", pi / 2, 1, 2)), (4,), "With the angle π/4"),
        (faulty(3, ("rx", 0.123, 2)), (3,), "With the angle 0.8"),
        (faulty(3, ("ry", 0.8, 2)), (3,), "With rx(0.8) on qubit 2 in its place"),
        (faulty(5, ("cx", 0, 2)), (5,), "With cx on qubits 2, 0 in its place"),
        (faulty(2, GATES[2], ("t", 0)), (3,), "Without it"),
        (faulty(3), (3,), "With rx(0.8) on qubit 2 added before it"),
    ],
)
def test_one_fault_gets_its_repair(circuit, path, change):
    suspect = best(circuit, Unitary(Operator(RIGHT)))
    assert (suspect.path, suspect.change, suspect.place) == (path, f"{change} the check passes.", None)
    assert suspect.is_repair


@pytest.mark.parametrize(
    ("expected", "more"),
    [
        (STATE, {}),
        (STATE, {"atol": 1e-6}),
        (STATE, {"global_phase": "check"}),
        (Unitary(RIGHT), {}),
        (Equivalent(RIGHT), {}),
        (Distribution(STATE.probabilities_dict()), {}),
        (Expectation("YZX", STATE.expectation_value(Operator.from_label("YZX")).real), {}),
        (DensityMatrix(partial_trace(STATE, [0])), {"qubits": [1, 2]}),
        (PostSelected(STATE.data[4:] / np.linalg.norm(STATE.data[4:]), {2: 1}), {}),
        (BlockEncoding(Operator(RIGHT).data[:4, :4], ancillas=[2]), {}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_every_kind_gets_suspects(expected, more):
    assert check(RIGHT, expected, **more)
    repairs = {(one.path, one.change) for one in check(faulty(1, ("ry", -1.1, 1)), expected, **more).suspects}
    assert any(
        path == (1,) and re.fullmatch(r"With the angle 1.1\b.* passes.", change) for path, change in repairs
    )


def test_a_change_that_was_tried_at_one_set_of_values_is_no_repair():
    angle = Parameter("angle")
    suspect = best(faulty(1, ("ry", 2 * angle, 1)), Equivalent(faulty(1, ("ry", angle, 1))))
    assert (suspect.path, suspect.is_repair) == ((1,), False)
    assert suspect.change.endswith("it is right at these values of the parameters.")


def test_a_table_and_a_likeliest_outcome():
    adder = build(3, ("cx", 0, 1), ("ccx", 0, 1, 2))
    table = TruthTable(lambda x: x % 2 + 2 * (x % 2 + x // 2), inputs=[0, 1])
    assert best(adder, table).change == "With cx on qubits 0, 2 added after it the check passes."
    assert best(build(2, ("ry", 2.5, 0), ("x", 1)), MostLikely("01")).change == "Without it the check passes."


def test_a_fault_in_a_sub_circuit_is_named_there():
    circuit = estimate(3 / 8, 3)
    inner = circuit.data[8].operation.definition
    inner.data[4] = inner.data[4].replace(params=[pi / 4])
    suspect = best(circuit, Distribution({3: 1}))
    assert suspect.path == (8, 4)
    assert (
        str(suspect)
        == "in iqft, instruction 4: cp(π/4) on qubits 0, 2. With the angle -π/4 the check passes."
    )


@pytest.mark.parametrize(
    "wrap",
    [
        lambda gate: gate.control(1, ctrl_state=0, annotated=False),
        lambda gate: gate.inverse(annotated=True).control(1, annotated=True).power(2, annotated=True),
    ],
)
def test_a_fault_under_a_control_is_named_in_the_base(wrap):
    wrong, right = (
        build(4, ("append", wrap(c.to_gate()), [2, 0, 3, 1])) for c in (faulty(3, ("rx", 0.4, 2)), RIGHT)
    )
    suspect = best(wrong, Unitary(Operator(right)))
    assert (suspect.path, suspect.change) == ((0, 3), "With the angle 0.8 the check passes.")


def test_the_gates_of_one_kind_are_changed_together():
    wrong, right = (build(3, ("h", [0, 1]), (name, 0.4, 0, 2), (name, 0.9, 1, 2)) for name in ("crz", "cry"))
    assert best(wrong, Statevector(right)).change == "With cry instead in all 2 crz gates the check passes."


def test_two_faults_are_repaired_together_though_each_hides_the_other():
    suspects = check(build(3, ("h", 0), ("cx", 0, 1), ("z", 1), ("y", 2)), {(0, 1): BELL, 2: "0"}).suspects
    assert suspects[0].is_repair
    assert ", and with" in suspects[0].change
    assert suspects[0].needs_others
    assert {(3,)} < {suspect.path for suspect in suspects}


def test_what_does_not_pass_is_no_repair():
    verdict = check(RIGHT, Unitary(Operator(RIGHT).power(0.37)))
    assert verdict.suspects
    assert not any(one.is_repair or "passes" in one.change for one in verdict.suspects)
    assert "Suspect: instruction" in str(verdict)
    assert {type(one.weight) for one in verdict.suspects} == {float}  # xdist cannot send NumPy's.


@pytest.mark.parametrize(("kind", "wrong"), [(Unitary, (150, 400)), (QuantumCircuit.copy, (350,))])
def test_a_wide_circuit_is_compared_with_its_reference(kind, wrong):
    suspects = check(chain(110, wrong), kind(chain(110))).suspects
    assert [suspect.path for suspect in suspects] == [(index,) for index in wrong]
    assert all(one.is_repair and one.change.startswith("With the angle 0.4, ") for one in suspects)


def test_one_slip_in_most_gates_of_a_wide_circuit_is_one_repair():
    (suspect,) = check(chain(16, range(1000)), Unitary(chain(16))).suspects
    assert suspect.change == "With the angle 0.4 in all 30 rzz gates the check passes."


def test_the_order_of_a_symmetric_gates_qubits_is_no_difference():
    wrong, right = (
        build(3, ("h", 0), ("x", 1), ("h", 2), ("cp", angle, *pair), ("cz", *other))
        for angle, pair, other in [(0.3, (1, 0), (1, 2)), (0.5, (0, 1), (2, 1))]
    )
    assert best(wrong, Unitary(right)).change == "With the angle 0.5, as in the reference, the check passes."


def test_a_factor_is_tried_as_it_is_printed():
    wrong, right = (build(2, ("rx", f * pi / 2, 0), ("rx", f * pi / 4, 1)) for f in (0.7, 1))
    assert "times 1.428571" in best(wrong, Unitary(right)).change
    suspects = check(wrong, Unitary(right), atol=1e-10).suspects
    assert not any(one.is_repair and "times" in one.change for one in suspects)


def test_a_gate_that_a_wide_circuit_lacks_is_added():
    circuit = chain(30)
    del circuit.data[100]
    suspect = best(circuit, Unitary(chain(30)))
    assert (suspect.path, suspect.is_repair) == ((99,), True)
    assert suspect.change.startswith("With rzz(0.4) on qubits 11, 12 added after it")


def test_a_transpiled_circuit_is_compared_by_what_does_not_cancel():
    circuit = transpile(
        chain(30),
        basis_gates=["rz", "sx", "cx"],
        coupling_map=CouplingMap.from_line(30),
        optimization_level=0,
    )
    index = next(i for i in range(300, 400) if circuit.data[i].params == [0.4])
    circuit.data[index] = circuit.data[index].replace(params=[-0.4])
    suspect = best(circuit, Unitary(chain(30)))
    listed = re.findall(r"\d+", suspect.change.partition("The two differ within instructions")[2])
    assert str(index) in listed
    assert len(listed) < 24


def test_a_dynamic_circuit_names_the_results_and_the_gate():
    circuit = teleport(1)
    del circuit.data[-1]
    with circuit.if_test((0, 1)):
        circuit.s(2)
    verdict = check(circuit, QUBIT, initial=np.kron([1, 0, 0, 0], QUBIT), qubits=[2])
    assert (
        "It goes wrong when clbit 0 is 1 (probability 0.5). With other results it is right."
        in verdict.diagnosis
    )
    assert verdict.suspects[0].path == (7, 0)
    assert str(verdict.suspects[0]) == (
        "in the if block at 7, instruction 0: s on qubit 2. With z on qubit 2 in its place the check passes."
    )


@pytest.mark.parametrize(
    ("expected", "more"),
    [(Unitary(np.eye(2)), {"qubits": [0]}), (TruthTable({0: 0, 1: 1}, inputs=[0], outputs=[0]), {})],
)
def test_other_kinds_name_the_results_too(expected, more):
    circuit = QuantumCircuit(2, 1)
    circuit.h(1)
    circuit.measure(1, 0)
    with circuit.if_test((0, 1)):
        circuit.x([0, 1])
    if more:
        expected = Unitary(np.eye(2), clean_ancillas=[1])
    assert any("when clbit 0 is 1 " in line for line in check(circuit, expected).diagnosis)


def test_a_circuit_with_variables_is_searched_too():
    circuit = QuantumCircuit(2, 1)
    circuit.h(0)
    circuit.measure(0, 0)
    with circuit.if_test(circuit.add_var("seen", expr.lift(circuit.clbits[0]))) as otherwise:
        circuit.x(0)
    with otherwise:
        circuit.x(1)
    repairs = [str(one) for one in check(circuit, "00").suspects]
    assert "in the else block at 3, instruction 0: x on qubit 1. Without it the check passes." in repairs


def test_the_rounds_of_a_for_loop_are_repaired_as_one():
    circuit = QuantumCircuit(1)
    with circuit.for_loop(range(3)):
        circuit.ry(pi / 6, 0)
    assert (best(circuit, "1").path, best(circuit, "1").change) == (
        (0, 0),
        "With the angle π/3 the check passes.",
    )


@pytest.mark.parametrize(
    ("expected", "more", "start"),
    [
        (
            Unitary(build(2, ("cz", 0, 1)), clean_ancillas=[2]),
            {},
            "Qubit 2 is an ancilla, and does not return to 0. The last gate on it",
        ),
        (
            TruthTable(lambda x: x, inputs=[0, 1]),
            {},
            "Qubit 2 is an ancilla, and does not return to 0. The last gate on it",
        ),
        ([0.5, 0.5, 0.5, -0.5], {"initial": "0++", "qubits": [0, 1]}, "The last gate on qubit 2"),
    ],
)
def test_a_dirty_ancilla_is_named_with_its_last_gate(expected, more, start):
    verdict = check(build(3, ("ccx", 0, 1, 2), ("z", 2), ("id", 0)), expected, **more)
    assert f"{start} is instruction 1: z on qubit 2." in verdict.diagnosis
    assert verdict.suspects[0].is_repair


def test_each_wrong_party_keeps_its_hint():
    diagnosis = check(
        build(3, ("h", 0), ("cx", 0, 1), ("x", 1), ("h", 2), ("t", 2)), {(0, 1): BELL, 2: "+"}
    ).diagnosis
    assert diagnosis[-2:] == (
        "Hint: a single X on any one of qubits 0, 1 explains the difference on qubits 0, 1.",
        "Hint: an extra phase of +0.7854 rad on qubit 2 explains the difference on qubit 2.",
    )


def test_only_a_bug_of_the_exact_check_has_suspects():
    assert check(RIGHT, STATE).suspects == ()
    assert check(RIGHT, Resources(max_depth=1)).suspects == ()
    assert check(build(1, ("x", 0)), "0", exact=False).suspects == ()
    assert check({"1": 100}, MostLikely("0")).suspects == ()
    assert check(QuantumCircuit(1), "1").suspects == ()
    scope = Scope()
    scope.finds_suspects = False
    with entered(scope):
        assert check(build(1, ("x", 0)), "0").suspects == ()


def test_the_search_runs_once_when_asked_on_the_circuit_as_it_was(monkeypatch):
    calls, original = [], search.search
    monkeypatch.setattr(search, "search", lambda *arguments: calls.append(1) or original(*arguments))
    circuit = faulty(4, ("cp", pi / 2, 1, 2))
    verdict = check(circuit, STATE)
    circuit.clear()
    assert not calls
    assert pickle.loads(pickle.dumps(verdict)).suspects == verdict.suspects != ()
    assert len(calls) == 1
    assert verdict == check(faulty(4, ("cp", pi / 2, 1, 2)), STATE)


def test_an_error_in_the_search_leaves_the_verdict(monkeypatch):
    monkeypatch.setattr(search, "HIDDEN_ERRORS", (Exception,))
    monkeypatch.setattr(search, "lines_of", lambda _: 1 / 0)
    verdict = check(RIGHT, "000")
    assert (verdict.outcome, verdict.suspects) == ("bug", ())


def test_under_hypothesis_only_the_final_example_has_suspects():
    found = []

    @settings(database=None, derandomize=True, deadline=None)
    @given(st.integers(0, 100))
    def run(number):
        verdict = check(build(1, ("ry", number / 100, 0)), "0")
        found.append(bool(verdict.suspects))
        assert verdict

    with pytest.raises(AssertionError):
        run()
    assert found[-1]
    assert sum(found) == 1 < len(found)
