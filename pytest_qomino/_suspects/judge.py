"""Put an edited circuit to the exact check. This alone can call a change a repair."""

import copy
import math
from typing import Protocol, Self

from pytest_qomino._assertions.assertion import Assertion
from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.program import Program, read_program
from pytest_qomino._diagnosis.outline import Outline
from pytest_qomino._oracles.result import Result
from pytest_qomino._questions.planner import at_most
from pytest_qomino._suspects.budget import Budget
from pytest_qomino._suspects.edits import Edits, merged, rewritten

_LEAST_CEILING, _CEILING_FACTOR = 100_000, 10


class Scorer(Protocol):
    """Tells how near a circuit comes to the expectation, from 0 to 1. `base` is its score with no edit."""

    base: float

    def score(self, edits: Edits) -> float: ...

    def after(self, edits: Edits) -> Self:
        """Return the scorer of the circuit with these edits made."""


class ExactCheck:
    """A `Scorer` for any kind of expectation. A check that has no fidelity scores 0 or 1."""

    def __init__(self, assertion: Assertion, outline: Outline, failure: Result, budget: Budget) -> None:
        self._assertion, self._outline, self._budget = assertion, outline, budget
        self._made: Edits = {}
        self.base = _score(failure)
        self.work = _work_of_editing(assertion.case.program) + failure.cost
        # One gate may make a check far dearer, as a T does that of a Clifford circuit.
        self._ceiling = max(_LEAST_CEILING, _CEILING_FACTOR * failure.cost)

    def result(self, edits: Edits, *, at_any_cost: bool = False) -> Result | None:
        """Return what the exact check says, or None if the edits make no circuit that it takes."""
        if (both := merged(self._made, edits)) is None:
            return None
        self._budget.spend(self.work)
        try:
            circuit = rewritten(self._outline.top, both)
            program = read_program(
                circuit, Binding(), "The circuit", keeps_opaque=self._assertion.takes_opaque
            )
            with at_most(math.inf if at_any_cost else self._ceiling):
                return self._assertion.on(program).exact()
        except Exception:  # An edit may make anything: an endless loop, a gate that Qiskit refuses.
            return None

    def passes(self, edits: Edits, *, at_any_cost: bool = False) -> bool:
        """With `at_any_cost`, a check that is dearer than the whole budget is still made."""
        if at_any_cost:
            self._budget.grant(self.work)
        return (result := self.result(edits, at_any_cost=at_any_cost)) is not None and result.passed

    def score(self, edits: Edits) -> float:
        return _score(self.result(edits))

    def after(self, edits: Edits) -> Self:
        other = copy.copy(self)
        other.base, other._made = self.score(edits), merged(self._made, edits) or {}
        return other


def _score(result: Result | None) -> float:
    if result is None:
        return 0.0
    if result.passed:
        return 1.0 if result.fidelity is None else result.fidelity
    return min(result.fidelity or 0.0, 0.9999999)  # All but the global phase may be right.


def _work_of_editing(program: Program) -> float:
    """Estimate what it takes to edit and read the program, before any engine starts."""
    lowered = [one for _, one in program.block.located()]
    num_nested = sum(len(one.path) > 1 for one in lowered)
    return 350 + 8 * len(lowered) + 25 * num_nested + 200 * sum(bool(one.blocks) for one in lowered)
