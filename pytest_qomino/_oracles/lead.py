"""The lead of an expected outcome over its strongest rival: what a pass needs, and how it falls short."""

from typing import NamedTuple

from pytest_qomino._core.message import plural
from pytest_qomino._oracles.statistics import WINNING_SHARE


class Lead(NamedTuple):
    """Of all `shots`, `expected` gave the expected outcome and `rival` its strongest rival."""

    expected: int
    rival: int
    shots: int

    def needed_margin(self, gamma: float, pull: float = 0.0) -> float:
        """Return the margin that `leads` and `outlasts` would ask for, if these shares were certain."""
        least = 2 * WINNING_SHARE - 1
        both = (self.expected + self.rival) / self.shots
        return max(gamma or least * both, pull * both if pull > least else 0.0)

    def shortfall(self, bits: str, rival_bits: str, gamma: float, *, has_lost: bool) -> str:
        """Return why this is no win. An outcome with the longer bar is never said to be beaten."""
        if gamma or self.expected <= self.rival:
            verb = "does not beat" if has_lost else "was not shown to beat"
            by_margin = f" by the margin gamma = {gamma:g}" if gamma else ""
            return f"{bits} {verb} {rival_bits}{by_margin}."
        both = self.expected + self.rival
        share = f"{self.expected / both:.1%} of their {plural(both, 'shot')}"
        if has_lost or self.expected <= WINNING_SHARE * both:
            return (
                f"{bits} leads {rival_bits} too narrowly: it has {share}, and a pass needs clearly over"
                f" {WINNING_SHARE:.0%}."
            )
        return (
            f"{bits} leads {rival_bits} with {share}, which are too few to prove the {WINNING_SHARE:.0%} that"
            " a pass needs."
        )
