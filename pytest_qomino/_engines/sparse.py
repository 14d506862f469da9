"""A list of amplitudes, for circuits that stay close to a basis state however far their gates reach."""

from typing import Any

from pytest_qomino._exact.sparse import Sparse
from pytest_qomino._questions.contract import Answer, Engine
from pytest_qomino._questions.runs import AboutTheEnd

_START_COST, _GATE_COST = 600, 40  # Just over a matrix product state's, which thus has the first try.
_PASS_COST = 70


class SparseStatevector(Engine[AboutTheEnd[Any]], answers=(AboutTheEnd,)):
    """Most circuits have too many after their first few gates, so declining costs little."""

    def cost(self, question: AboutTheEnd[Any]) -> float | None:
        if question.needs_amplitudes or not question.wires:
            return None
        passes = question.count_passes(has_amplitudes=False) + len(question.axes)
        work = _START_COST + _GATE_COST * question.num_gates + _PASS_COST * passes + question.num_amplitudes
        return question.num_branches * work

    def answer(self, question: AboutTheEnd[Any], budget: float) -> Answer[Any]:
        branches = question.run.branches(Sparse(), question.clbits)
        return Answer(question.read(branches, budget / _PASS_COST), "sparse statevector")
