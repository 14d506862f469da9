"""The rule of "Noise-Resilient Testing of Quantum Programs Based on Output Dominance", as published."""

import math

from pytest_qomino._core.settings import Settings
from pytest_qomino._devices.experiment import Z_BASIS, Request
from pytest_qomino._oracles.mirror import Oracle
from pytest_qomino._oracles.result import Decision, Result
from pytest_qomino._oracles.runner import Plan, Runner
from pytest_qomino._oracles.statistics import retry_batches
from pytest_qomino._states.parties import PAPER_TOLERANCE


def half_width(shots: int, delta: float) -> float:
    """Return Hoeffding's t = sqrt((2 / s) ln(2 / delta)) for a margin, which lies in [-1, 1]."""
    return math.sqrt(2 / shots * math.log(2 / delta))


def decide(margin: float, shots: int, *, gamma: float, delta: float) -> Decision:
    """Return the decision of one look, whose share of the error budget is `delta`."""
    width = half_width(shots, delta)
    return "pass" if margin - width > gamma else "fail" if margin + width < gamma else "inconclusive"


class Paper(Oracle):
    """Judges the merged counts after each batch, until a look decides or the budget ends."""

    has_exact_check = False

    @staticmethod
    def party_tolerance(settings: Settings, width: int) -> float:
        return PAPER_TOLERANCE

    def schedule(self, runner: Runner) -> list[tuple[int, float]]:
        batches = retry_batches(self.settings.shots, self.settings.retry_budget)
        return [(shots, self.settings.delta / len(batches)) for shots in batches]

    def draw(self, runner: Runner, shots: int) -> Plan[None]:
        self.counts += (yield [Request(self.compiled, (Z_BASIS,) * self.width, shots)])[0]
        self.shots += shots

    def judge(self, runner: Runner, level: float, *, is_last: bool) -> Result:
        margin, gamma = self.margin, self.settings.gamma
        decision = decide(margin, self.shots, gamma=gamma, delta=level)
        relation = {"pass": "lies above", "fail": "lies below"}.get(decision, "cannot be told from")
        reason = (
            f"by the paper's rule, the margin of {self.bits}, {margin:+.3f} +/-"
            f" {half_width(self.shots, level):.3f}, {relation} gamma = {gamma:g}."
        )
        if decision == "fail" and not runner.is_proven:
            notes = ("The paper's rule cannot tell a bug from noise.",)
            return Result("bug", reason, margin, needed_margin=gamma, notes=notes)
        return Result(decision, reason, margin, needed_margin=gamma)
