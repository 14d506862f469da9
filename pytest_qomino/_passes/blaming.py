"""Find the pass that broke a circuit, once the end is known to be wrong."""

from typing import NamedTuple

from pytest_qomino._core.progress import progress
from pytest_qomino._passes.comparing import PassComparison
from pytest_qomino._passes.running import Stage, Transpilation

_MAX_ONE_BY_ONE = 16


class Culprit(NamedTuple):
    """`stage` is wrong. The `undecided` ones lie between it and the last that is right."""

    stage: Stage
    undecided: list[Stage]

    @property
    def names(self) -> list[str]:
        return [stage.name for stage in (*self.undecided, self.stage)]


def find_culprit(run: Transpilation, comparison: PassComparison) -> Culprit:
    """Return the first pass after which the circuit stays wrong.

    The search goes back from the end, since one pass may leave work that a later one finishes.
    """
    stages = run.changes
    right, wrong = 0, len(stages) - 1
    while wrong - right > _MAX_ONE_BY_ONE:
        middle = (right + wrong) // 2
        if (holds := comparison.holds(stages[middle])) is None:
            break
        right, wrong = (middle, wrong) if holds else (right, middle)
    for index in range(wrong - 1, right, -1):
        progress(len(stages) - index, len(stages), "stages")
        if holds := comparison.holds(stages[index]):
            right = index
            break
        if holds is not None:
            wrong = index
    return Culprit(stages[wrong], stages[right + 1 : wrong])
