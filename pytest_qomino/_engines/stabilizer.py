"""Stim's tableau, for Clifford circuits of any width."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from pytest_qomino._core.errors import Unfit
from pytest_qomino._core.limits import MAX_DEFERRED, MAX_WIDE_BRANCHES
from pytest_qomino._engines._processes import agreed, on_product_input
from pytest_qomino._exact.deferred import deferred
from pytest_qomino._exact.mixture import run
from pytest_qomino._exact.stabilizer import Stabilizer
from pytest_qomino._exact.steps import Event, count_branches
from pytest_qomino._questions.agreement import Agreement, Witness
from pytest_qomino._questions.contract import Answer, Engine
from pytest_qomino._questions.processes import Process, SameProcess
from pytest_qomino._questions.runs import AboutTheEnd, Run
from pytest_qomino._states.state import fidelity_of

_METHOD = "stabilizer"
_START_COST, _GATE_COST, _PASS_COST = 300, 30, 30
_BELL = np.array([1, 0, 0, 1], dtype=complex) / 2**0.5
_ZERO = np.array([1, 0], dtype=complex)


class StabilizerState(Engine[AboutTheEnd[Any]], answers=(AboutTheEnd,)):
    def cost(self, question: AboutTheEnd[Any]) -> float | None:
        if question.needs_amplitudes:
            return None
        gates = _GATE_COST * (question.num_gates + len(question.axes))
        passes = _PASS_COST * question.count_passes(has_amplitudes=False)
        return _START_COST + question.num_branches * (gates + passes)

    def answer(self, question: AboutTheEnd[Any], budget: float) -> Answer[Any]:
        branches = _with_few_branches(question).branches(Stabilizer(), question.clbits)
        return Answer(question.read(branches, budget / _PASS_COST), _METHOD)


def _with_few_branches(question: AboutTheEnd[Any]) -> Run:
    """Each random outcome doubles the branches. If nothing reads it, it need cost only one more wire."""
    steps = question.run.steps
    names = [step.operation.name for step in steps if isinstance(step, Event)]
    are_many = MAX_WIDE_BRANCHES.bit_length() <= len(names) <= MAX_DEFERRED
    if question.clbits or not are_many or not {"measure", "reset"}.issuperset(names):
        return question.run
    return replace(question.run, steps=[deferred(steps, 1 + max(question.wires)).gates], program=None)


class StabilizerProcess(Engine[SameProcess], answers=(SameProcess,)):
    """A Clifford that is not the identity spoils Bell pairs with other qubits, and one of a few inputs."""

    def cost(self, question: SameProcess) -> float | None:
        actual, expected = question.actual, question.expected
        if question.initial is not None or not isinstance(expected, Process) or not expected.is_isometry:
            return None
        gates = _GATE_COST * (actual.num_gates + expected.num_gates)
        return count_branches(actual.steps) * (gates + 1000 * len(actual.ends))

    def answer(self, question: SameProcess, budget: float) -> Answer[Agreement]:
        assert question.undone is not None
        if _keeps_bell_pairs(question.undone):
            return Answer(agreed(question, 1.0), _METHOD)
        for label in _simple_labels(question.num_inputs):
            trial = on_product_input(question, label)
            states = [branch.state for branch in trial.run.branches(Stabilizer())]
            fidelity = fidelity_of(states, trial.expected)
            if not question.tolerance.accepts(fidelity):
                return Answer(Agreement(holds=False, fidelity=fidelity, witness=Witness({label: 1})), _METHOD)
        raise Unfit("no simple input tells the two apart")


def _keeps_bell_pairs(undone: Process) -> bool:
    first_spare = 1 + max(undone.wires, default=0)
    partners = range(first_spare, first_spare + len(undone.starts))
    start = Stabilizer()
    for wire, partner in zip(undone.starts, partners, strict=True):
        start.prepare(_BELL, (wire, partner))
    weight = 0.0
    for state, _, _ in run(undone.steps, start):
        for wire, partner in zip(undone.ends, partners, strict=False):
            state.project(_BELL, (wire, partner))
        for wire in undone.ends[len(partners) :]:
            state.project(_ZERO, (wire,))
        weight += state.weight()
    return weight > 1 - 1e-12


def _simple_labels(width: int) -> Iterator[str]:
    yield "0" * width
    yield "+" * width
    for letter in "1+":
        for place in range(width):
            yield ("0" * place + letter).ljust(width, "0")
