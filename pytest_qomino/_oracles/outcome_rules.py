"""Rules for counts whose correct result is more than one bitstring."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal

from pytest_qomino._core.settings import Settings
from pytest_qomino._devices.experiment import Counts
from pytest_qomino._oracles.bench import DeviceError, Finding
from pytest_qomino._oracles.contest import bitstring
from pytest_qomino._oracles.noise import Noise

Status = Literal["pass", "bug", "lost", "inconclusive"]


class OutcomeRule(ABC):
    """Judges the counts of `width` bits."""

    stage: str

    def __init__(self, named: Sequence[int], width: int, settings: Settings) -> None:
        self.named, self.width, self._settings = named, width, settings
        self._named_set = frozenset(named)

    @abstractmethod
    def judge(
        self, counts: Counts, noise: Noise, level: float, *, is_last: bool, places: Sequence[int] = ()
    ) -> Finding:
        """Judge all the counts so far. A wrong pass at this look has a chance of at most `level`.

        `places` has the bit of an outcome that each of the forecast's measured wires gives.
        """

    @abstractmethod
    def error(self, counts: Counts, level: float) -> DeviceError:
        """Return how far the counts lie from what was expected."""

    def _finding(self, status: Status, reason: str, counts: Counts, margin: float) -> Finding:
        return Finding(status=status, reason=reason, counts=counts, width=self.width, margin=margin)

    def _text(self, outcome: int) -> str:
        return bitstring(outcome, self.width) if outcome >= 0 else "any other outcome"
