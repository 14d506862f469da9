"""Ask about each row of a truth table by itself."""

from pytest_qomino._core.errors import Unfit
from pytest_qomino._core.limits import MAX_ROW_STEPS, NARROW_WIRES
from pytest_qomino._core.progress import progress
from pytest_qomino._exact.dense import gate_cost
from pytest_qomino._exact.steps import count_branches
from pytest_qomino._questions.bits import MapsBits
from pytest_qomino._questions.contract import Answer, Engine
from pytest_qomino._questions.planner import ask
from pytest_qomino._questions.states import Probabilities


class RowByRow(Engine[MapsBits], answers=(MapsBits,)):
    def cost(self, question: MapsBits) -> float:
        num_rows, num_gates, num_wires = len(question.rows), question.num_gates, len(question.wires)
        if num_rows * num_gates > MAX_ROW_STEPS:
            raise Unfit(f"row by row, its rows times its {num_gates:,} instructions pass {MAX_ROW_STEPS:,}")
        # Past a narrow statevector, other engines take over at about its cost.
        each_gate = gate_cost(min(num_wires, NARROW_WIRES + 2)) * count_branches(question.steps)
        return num_rows * (200 + (num_gates + num_wires) * each_gate)

    def answer(self, question: MapsBits, budget: float) -> Answer[list[float]]:
        chances: list[float] = []
        methods = set()
        for value, output in question.rows.items():
            progress(len(chances), len(question.rows), "rows")
            answer = ask(Probabilities(question.run_of(value), question.readout, [output]))
            chances.append(answer.value[output])
            methods.add(answer.method)
        return Answer(chances, " and ".join(sorted(methods)))
