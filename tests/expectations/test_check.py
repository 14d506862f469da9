"""A check as a value: read once, then judged on other programs; and the contract of a kind."""

from dataclasses import FrozenInstanceError, dataclass, replace

import pytest
from qiskit.circuit import CircuitInstruction, Parameter
from qiskit.circuit.library import CXGate, ZGate

from pytest_qomino import (
    Distribution,
    Expectation,
    MostLikely,
    Resources,
    TruthTable,
    Unitary,
    UsageError,
    check,
)
from pytest_qomino._assertions import assertion
from pytest_qomino._check import Check
from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.program import read_program
from pytest_qomino._core.scope import Scope
from pytest_qomino._core.settings import Settings
from pytest_qomino._diagnosis import states
from pytest_qomino._diagnosis.clues import lines_of
from pytest_qomino._oracles.result import Result
from tests.twins.circuits import BELL, build, ghz


def read(circuit, expected, parameters=None, **settings):
    return Check.read(circuit, expected, None, None, parameters, Settings.from_values(settings))


@pytest.mark.parametrize(
    "expected",
    [
        "11",
        Unitary(build(2, ("x", 0), ("cx", 0, 1))),
        TruthTable({0: 3}),
        Distribution({"11": 1}),
        MostLikely("11"),
        Expectation("ZI", -1),
    ],
)
@pytest.mark.parametrize("settings", [{}, {"backend": "fake_manila"}])
def test_an_edited_program_gets_the_verdict_of_a_fresh_check(expected, settings):
    broken = read(build(2, ("x", 0), ("z", 1)), expected, **settings)
    cx = CircuitInstruction(CXGate(), broken.program.frame.qubits)
    mended = replace(broken, assertion=broken.assertion.on(broken.program.edited({(1,): [cx]})))
    assert mended.verdict(Scope()) == check(build(2, ("x", 0), ("cx", 0, 1)), expected, **settings)
    assert (mended.assertion.exact().decision, broken.assertion.exact().decision) == ("pass", "bug")


def passes_on(made, circuit):
    return made.assertion.on(read_program(circuit, Binding(), "The circuit")).exact().passed


def test_a_budget_is_judged_again_too():
    fitting = read(ghz(2), Resources(max_depth=2))
    assert [passes_on(fitting, circuit) for circuit in (ghz(2), ghz(3))] == [True, False]


def test_the_expectation_is_read_once():
    calls = []
    first = read(CXGate(), TruthTable(lambda x: calls.append(x) or x))
    assert [passes_on(first, circuit) for circuit in (build(2), ghz(2))] == [True, False]
    assert calls == [0, 1, 2, 3]


def test_other_measurements_move_the_expectation():
    straight = read(build(2, ("x", 0), ("measure", [0, 1], [0, 1]), clbits=2), "01")
    crossed = build(2, ("x", 0), ("measure", [0, 1], [1, 0]), clbits=2)
    assert (straight.assertion.exact().passed, passes_on(straight, crossed)) == (True, False)


def test_parameters_are_bound_for_each_run_in_a_reference_too():
    angle = Parameter("a")
    circuit, reference = build(1, ("rx", angle, 0)), build(1, ("rx", angle * angle, 0))
    assert [check(circuit, reference, parameters={"a": a}).passed for a in (0, 1, 2)] == [True, True, False]
    with pytest.raises(UsageError, match="names 'b'"):
        check(circuit, "0", parameters={"a": 0, "b": 1})


def test_a_diagnosis_is_data_and_waits_until_it_is_asked_for(monkeypatch):
    bell = read(ghz(2), BELL)
    z = CircuitInstruction(ZGate(), bell.program.frame.qubits[:1])
    with monkeypatch.context() as patch:
        patch.setattr(states.Mismatch, "__init__", None)
        result = bell.assertion.on(
            bell.program.edited({(1,): [bell.program.block.instructions[1].instruction, z]})
        )
        result = result.exact()
    assert [(clue.kind, clue.facts.get("qubits")) for clue in result.explain()][1] == ("pauli", [0, 1])
    assert "Hint: a single Z on any one of qubits 0, 1 explains the difference." in lines_of(result.explain)
    with pytest.raises(FrozenInstanceError):
        result.decision = "pass"


def test_a_new_kind_needs_no_change_elsewhere(monkeypatch):
    monkeypatch.setattr(assertion, "_KINDS", dict(assertion._KINDS))

    @dataclass(frozen=True)
    class Width:
        num_qubits: int

    class WidthAssertion(assertion.Assertion, kind=Width):
        idle_settings = ("shots",)

        def read(self, expected):
            self._wanted = expected.num_qubits

        def exact(self):
            return Result("pass" if self.case.program.num_qubits == self._wanted else "bug", "by its width.")

    assert [check(ghz(2), Width(n), backend="fake_manila").outcome for n in (2, 3)] == ["pass", "bug"]
