"""The fast scorer against the exact check, and every stated repair against Qiskit's own way to make it."""

import itertools

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import MCPhaseGate
from qiskit.quantum_info import random_statevector

from benchmarks.locate import runs
from benchmarks.locate.__main__ import _cases, _source
from benchmarks.locate.algorithms.repetition_code import protect
from benchmarks.locate.algorithms.teleportation import teleport
from benchmarks.locate.slips import right_lines, slips_in
from pytest_qomino import Distribution
from pytest_qomino._check import Check
from pytest_qomino._core.settings import Settings
from pytest_qomino._diagnosis.outline import Outline
from pytest_qomino._suspects import singles
from pytest_qomino._suspects.budget import Budget, Spent
from pytest_qomino._suspects.judge import ExactCheck
from pytest_qomino._suspects.model import UNKNOWN, Model
from pytest_qomino._suspects.ranking import Ranking, Vote
from tests.twins.circuits import build


def nested():
    inner = build(2, ("ry", 0.7, 0), ("cx", 0, 1), ("t", 1))
    inner.global_phase = 0.4
    gate = inner.to_gate()
    return build(
        3,
        ("h", range(3)),
        ("append", gate.control(1, ctrl_state=0, annotated=False), [1, 2, 0]),
        ("append", gate.power(-2, annotated=True).control(1, annotated=True), [0, 1, 2]),
        ("append", MCPhaseGate(0.5, 2, ctrl_state=1), [0, 1, 2]),
    )


def state(width, seed):
    return random_statevector(2**width, seed).data


@pytest.mark.parametrize(
    ("circuit", "expected", "initial", "qubits"),
    [
        (nested(), state(3, 0), state(3, 1), None),
        (nested(), state(2, 0), None, [2, 0]),
        (nested(), Distribution({0: 0.2, 1: 0.3, 3: 0.5}), None, [1, 2]),
        (teleport(1), state(1, 2), state(3, 3), [2]),
        (teleport(1), Distribution({0: 0.2, 1: 0.3, 3: 0.5}), state(3, 3), None),
        (protect(QuantumCircuit(3)), state(3, 4), state(5, 5), [0, 1, 2]),
    ],
)
def test_the_model_gives_the_fidelity_of_the_exact_check(circuit, expected, initial, qubits):
    assertion = Check.read(circuit, expected, initial, qubits, None, Settings.from_values({})).assertion
    outline, budget = Outline(circuit), Budget(np.inf)
    model = Model(outline, assertion.case.program, assertion.target_outputs(), budget)
    judge = ExactCheck(assertion, outline, assertion.exact(), budget)
    gates = [node for node in outline.nodes if not node.instruction.clbits]
    trials = [
        t for node in gates for t in (singles.dropped(node), *singles.slips(node), *singles.additions(node))
    ]
    first = singles.dropped(gates[1]).edits
    compared = 0
    for (fast, slow), trial in zip(
        itertools.cycle([(model, judge), (model.after(first), judge.after(first))]), trials[::7]
    ):
        assert fast.base == pytest.approx(slow.base)
        if (score := fast.score(trial.edits)) != UNKNOWN:
            assert score == pytest.approx(slow.score(trial.edits), abs=1e-7)
            compared += 1
    assert compared > 10


def test_one_fault_does_not_crowd_out_another():
    ranking = Ranking()
    for _ in range(20):
        ranking.add("first", [Vote(f"a.py:{line}", 0.2 / line, True, "") for line in range(1, 7)])
    ranking.add("second", [Vote("b.py:1", 0.1, True, "")])
    assert [line.place for line in ranking.best()][:5] == ["a.py:1", "a.py:2", "a.py:3", "b.py:1", "a.py:4"]


def test_a_stage_ends_at_its_share_and_leaves_the_rest():
    budget, done = Budget(100), 0
    with budget.stage(0.3):
        while True:
            budget.spend(10)
            done += 1
    assert (done, budget.left) == (3, 70)
    with pytest.raises(Spent):
        budget.spend(71)


@pytest.mark.parametrize(
    ("algorithm", "text"),
    [
        ("fourier", "angle = pi / 2 ** (target - control + 1)"),
        ("ripple_adder", "for i in reversed(range(1, n + 1)):"),
        ("teleportation", "circuit.z(source + 1)"),
        ("w_state", "for i in range(n - 2):"),
    ],
)
def test_a_slip_in_the_source_is_found_and_its_repairs_hold(algorithm, text):
    source = _source(algorithm)
    slips = slips_in(source)
    slip = next((one for one in slips if one.text == text), None) or slips[0]._replace(
        kind="index", line=11, source=source.replace("angle = pi / 2 ** (target - control)", text)
    )
    assert slip.source != source
    result = runs.ranked(_cases(algorithm, slip.source), right_lines(source, slip))
    assert (result["rank"], result["failed_repairs"]) == (1, 0)
    assert result["repairs"]
