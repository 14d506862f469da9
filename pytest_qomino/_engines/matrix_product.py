"""A matrix product state, for wide circuits with little entanglement."""

from typing import Any

from pytest_qomino._core.errors import OverBudget
from pytest_qomino._core.limits import MAX_BOND
from pytest_qomino._exact.mps import MatrixProduct, count_splits
from pytest_qomino._questions.contract import Answer, Engine
from pytest_qomino._questions.runs import AboutTheEnd

_START_COST, _GATE_COST = 500, 40  # Most gates are on one wire, and are merged into others.
_PASS_COST = 60
_SPLIT_COST = 80
_SMALL_BOND = 8  # Up to this, a gate costs about `_GATE_COST`.
_COST_OF_A_CUBED_BOND = 0.1
_PASS_COST_OF_A_CUBED_BOND = 0.01


class MatrixProductState(Engine[AboutTheEnd[Any]], answers=(AboutTheEnd,)):
    """Its bonds may grow until a gate costs as much as it would cost the next engine."""

    def cost(self, question: AboutTheEnd[Any]) -> float | None:
        if question.needs_amplitudes or not question.wires:
            return None
        gates = _GATE_COST * question.num_gates + _PASS_COST * len(question.axes)
        passes = question.count_passes(has_amplitudes=False) * _pass_cost(question)
        return question.num_branches * (_START_COST + gates + passes + question.num_amplitudes)

    def answer(self, question: AboutTheEnd[Any], budget: float) -> Answer[Any]:
        if _SPLIT_COST * count_splits(question.run.all_steps, question.wires) > budget:
            raise OverBudget
        affordable = (budget / (1 + question.num_gates) / _COST_OF_A_CUBED_BOND) ** (1 / 3)
        max_bond = int(min(MAX_BOND, max(_SMALL_BOND, affordable)))
        branches = question.run.branches(MatrixProduct(sorted(question.wires), max_bond), question.clbits)
        bonds = [one.state.largest_bond for one in branches if isinstance(one.state, MatrixProduct)]
        pass_cost = sum(_pass_cost(question) + _PASS_COST_OF_A_CUBED_BOND * bond**3 for bond in bonds)
        return Answer(question.read(branches, budget / max(1, pass_cost)), "matrix product state")


def _pass_cost(question: AboutTheEnd[Any]) -> float:
    return _PASS_COST + 3 * len(question.wires)
