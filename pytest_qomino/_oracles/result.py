"""What a stage of a check found, exactly or from counts."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal, NamedTuple

from pytest_qomino._core.error_budget import ErrorBudget
from pytest_qomino._core.suspect import Blame
from pytest_qomino._core.verdict import Look
from pytest_qomino._devices.experiment import Compiled
from pytest_qomino._diagnosis.clues import Clue, Explanation
from pytest_qomino._questions.contract import Answer

Decision = Literal["pass", "bug", "fail", "inconclusive"]
"""Only "bug" blames the circuit. Of the other two that do not pass, more shots can help only the last."""


class DeviceError(NamedTuple):
    """How far shots lie from what was expected, with a confidence interval. It cannot pass `span`."""

    value: float
    low: float
    high: float
    span: float = 1.0


@dataclass(frozen=True)
class Result:
    """A decision and its evidence. Most attributes are those of `Verdict`.

    Attributes:
        own_error: Estimates the part of `error` that the circuit itself meets, where that can be told.
        missable: The largest error in the circuit that the counts and the noise leave room for.
        is_controlled: A control has measured the noise behind `missable`.
        needed_margin: What `margin` must clearly exceed for a pass.
        is_noiseless: The shots met no noise, so none can be blamed.
        advice: What would help against noise, in place of the usual.
        method, doubt, cost: As for the `Answer` on which an exact result rests. With none, it was read
            off the circuit.
        has_suspects: False for a bug whose `reason` is the whole cause, so that no gate is to blame.
        blamed: Finds the gates that the evidence itself points to. They come after any repair.
        tries_edits: False if a repair cannot be searched for, so that the `blamed` are the only suspects.
    """

    decision: Decision
    reason: str
    margin: float | None = None
    _: KW_ONLY
    fidelity: float | None = None
    explain: Explanation = tuple
    notes: tuple[str, ...] = ()
    compiled: Compiled | None = None
    counts: Mapping[str, int] = field(default_factory=dict)
    expected_bits: str | None = None
    expected_outcomes: tuple[str, ...] = ()
    undone: bool = False
    needed_margin: float = 0.0
    looks: tuple[Look, ...] = ()
    error: DeviceError | None = None
    own_error: Callable[[], float | None] = lambda: None
    missable: float | None = None
    is_controlled: bool = False
    budget: ErrorBudget | None = None
    is_noiseless: bool = False
    advice: Clue | None = None
    has_suspects: bool = True
    counterexample: Mapping[str, int] | None = None
    cost_change: str = ""
    blamed: Callable[[], Iterable[Blame]] = tuple
    tries_edits: bool = True
    method: str = "inspection"
    doubt: str = ""
    cost: float = 0.0

    @property
    def passed(self) -> bool:
        return self.decision == "pass"

    def with_notes(self, *notes: str) -> "Result":
        """Return this result with these notes after its own."""
        return replace(self, notes=(*self.notes, *notes))

    def resting_on(self, *answers: Answer[Any]) -> "Result":
        """Return this result as one that these answers decided, the first above all."""
        doubt = next((answer.doubt for answer in answers if answer.doubt), "")
        cost = sum(answer.cost for answer in answers)
        return replace(self, method=answers[0].method, doubt=doubt, cost=cost)
