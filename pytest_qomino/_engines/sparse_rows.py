"""All rows of a truth table at once, for gates that keep a basis state nearly classical."""

from pytest_qomino._exact.sparse import SparseRows
from pytest_qomino._exact.steps import as_one_sequence
from pytest_qomino._questions.bits import MapsBits
from pytest_qomino._questions.contract import Answer, Engine

_GATE_COST = 20
_AMPLITUDE_COST = 0.02  # For each gate.


class Sparse(Engine[MapsBits], answers=(MapsBits,)):
    def cost(self, question: MapsBits) -> float | None:
        if question.readout.clbits or as_one_sequence(question.steps) is None:
            return None
        passes = question.num_gates + len(question.wires) / 2
        return passes * (_GATE_COST + _AMPLITUDE_COST * len(question.rows))

    def answer(self, question: MapsBits, budget: float) -> Answer[list[float]]:
        sequence = as_one_sequence(question.steps)
        assert sequence is not None
        allowed = budget / (1 + question.num_gates) / _AMPLITUDE_COST
        states = SparseRows(list(question.rows), question.starts, sorted(question.wires), allowed)
        states.run(sequence)
        chances = states.probabilities(list(question.rows.values()), list(question.readout.wires.values()))
        return Answer(chances.tolist(), "sparse states")
