"""The question of a code's distance."""

from dataclasses import dataclass

from pytest_qomino._codes.distance import Unseen
from pytest_qomino._codes.faults import FaultModel
from pytest_qomino._questions.contract import Question


@dataclass(frozen=True, eq=False)
class UnseenFaults(Question[Unseen | None]):
    """Do fewer faults than `distance` flip an observable and no detector? None says that they cannot."""

    model: FaultModel
    distance: int

    @property
    def refusal(self) -> str:
        return f"Whether the distance is {self.distance} cannot be settled"
