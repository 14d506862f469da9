"""A statevector, which holds any narrow circuit."""

from typing import Any

from pytest_qomino._exact.dense import Dense, gate_cost, refuse_too_large
from pytest_qomino._exact.mixture import Branch
from pytest_qomino._questions.contract import Answer, Engine
from pytest_qomino._questions.processes import Outputs, inputs_of
from pytest_qomino._questions.runs import AboutTheEnd

_METHOD = "statevector"


class Statevector(Engine[AboutTheEnd[Any]], answers=(AboutTheEnd,)):
    def cost(self, question: AboutTheEnd[Any]) -> float:
        num_wires = len(question.wires)
        refuse_too_large(question.num_gates, num_wires)
        passes = question.num_gates + 2 * question.count_passes(has_amplitudes=True)
        return passes * question.num_branches * gate_cost(num_wires)

    def answer(self, question: AboutTheEnd[Any], budget: float) -> Answer[Any]:
        branches = question.run.branches(Dense(), question.clbits)
        return Answer(question.read(branches, max_passes=1), _METHOD)


class StatevectorOfEveryInput(Engine[Outputs], answers=(Outputs,)):
    def cost(self, question: Outputs) -> float:
        return question.process.cost(len(question.process.starts) if question.initial is None else 0)

    def answer(self, question: Outputs, budget: float) -> Answer[list[Branch]]:
        return Answer(question.process.branches(inputs_of(question.process, question.initial)), "matrix")
