"""A finished check, as its scope hears of it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from pytest_qomino._core.settings import Settings

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

    from pytest_qomino._core.verdict import Verdict

WORST_FIRST = ("bug", "undecided", "noise", "pass")


@dataclass(frozen=True)
class Judged:
    """A finished check. `circuit` is None when counts took its place."""

    verdict: "Verdict"
    settings: Settings
    circuit: "QuantumCircuit | None"


def worst_first(judged: Judged) -> tuple[int, float, str]:
    """Order checks in a way that does not depend on the order of their devices."""
    verdict = judged.verdict
    return WORST_FIRST.index(verdict.outcome), -(verdict.device_error or 0.0), verdict.backend
