"""A code's distance, by shortest cycles and by a search."""

from pytest_qomino._codes.distance import Unseen, fewer_than
from pytest_qomino._questions.codes import UnseenFaults
from pytest_qomino._questions.contract import Answer, Engine

_SITE_COST = 60
_STEPS_A_MICROSECOND = 5


class FaultSearch(Engine[UnseenFaults], answers=(UnseenFaults,)):
    def cost(self, question: UnseenFaults) -> float:
        return _SITE_COST * len(question.model.sites) * question.model.num_observables

    def answer(self, question: UnseenFaults, budget: float) -> Answer[Unseen | None]:
        return Answer(
            fewer_than(question.distance, question.model, budget * _STEPS_A_MICROSECOND), "fault search"
        )
