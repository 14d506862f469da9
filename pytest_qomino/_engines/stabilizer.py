"""Stabilizer states, for circuits of any width that are Clifford but for a few gates."""

import math
from dataclasses import replace
from typing import Any

from pytest_qomino._engines._stabilizers import CliffordsAlone, WithRotations, breaking, exposing
from pytest_qomino._exact.mixture import Branch, settled
from pytest_qomino._exact.outcomes import Readout
from pytest_qomino._exact.stabilizer import Stabilizer
from pytest_qomino._questions.contract import Answer, Engine
from pytest_qomino._questions.parities import OddParities
from pytest_qomino._questions.runs import AboutTheEnd
from pytest_qomino._questions.states import Probabilities

_PASS_COST = 30


class StabilizerState(CliffordsAlone, Engine[AboutTheEnd[Any]], answers=(AboutTheEnd,)):
    def cost(self, question: AboutTheEnd[Any]) -> float | None:
        if question.needs_amplitudes:
            return None
        passes = len(question.axes) + question.count_passes(has_amplitudes=False)
        return (
            self.start_cost
            + self.gate_cost * question.num_gates
            + _PASS_COST * passes
            + question.num_amplitudes
        )

    def answer(self, question: AboutTheEnd[Any], budget: float) -> Answer[Any]:
        start = Stabilizer(1 + max(question.wires, default=0), self.work(budget))
        value = _read(question, question.run.branches(start, question.clbits), budget / _PASS_COST)
        start.histories.work.budget = math.inf  # A diagnosis may go on with the states.
        return Answer(value, self.method)


class StabilizerStateWithRotations(WithRotations, StabilizerState, answers=(AboutTheEnd,)):
    pass


def _read(question: AboutTheEnd[Any], branches: list[Branch], max_passes: float) -> Any:
    """A branch for each value of the clbits would be too many. So, where it can, read them in the states."""
    if isinstance(question, OddParities):
        states = exposing(branches, question.clbits)
        return [breaking(parity, states, {}).average for parity in question.parities]
    if isinstance(question, Probabilities):
        readout, states = question.readout, exposing(branches, question.clbits)
        wires = readout.wires | {place: ~clbit for place, clbit in readout.clbits.items()}
        return replace(question, readout=Readout(wires, {})).read([*map(Branch, states)], max_passes)
    return question.read(settled(branches, question.clbits), max_passes)
