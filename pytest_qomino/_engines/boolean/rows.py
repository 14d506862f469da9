"""All rows of a truth table at once."""

from pytest_qomino._questions.bits import MapsBits
from pytest_qomino._questions.contract import Answer, Engine

_GATE_COST = 8
_BIT_COST = 0.01


class AllRowsAtOnce(Engine[MapsBits], answers=(MapsBits,)):
    def cost(self, question: MapsBits) -> float:
        return 100 + _GATE_COST * question.num_gates + _BIT_COST * len(question.rows) * len(question.wires)

    def answer(self, question: MapsBits, budget: float) -> Answer[list[float]]:
        from pytest_qomino._boolean.tables import chances_of_rows

        chances = chances_of_rows(question.steps, question.starts, question.readout, question.rows)
        return Answer(chances, "every input")
