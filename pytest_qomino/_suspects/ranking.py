"""Rank lines of source over many failed checks."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from pytest_qomino._core.suspect import Suspect

_RIVALS = 3
_UNKNOWN = 0.15  # The weight of a fault that the search does not know. Weak suspects leave it most of a vote.


class Vote(NamedTuple):
    """One check's case against one line. The shares of a check add up to at most 1."""

    place: str
    share: float
    is_repair: bool
    words: str


class RankedLine(NamedTuple):
    """`example` is its strongest suspect in words, and `test` the one that gave it."""

    place: str
    num_checks: int
    num_repaired: int
    test: str
    example: str


def votes_of(suspects: Sequence[Suspect]) -> list[Vote]:
    """Split one check's vote among its suspects, so that a check that leaves doubt says less of each."""
    total = _UNKNOWN + sum(suspect.weight for suspect in suspects)
    votes = []
    for one in suspects:
        if one.place is not None and one.weight:
            repairs_alone = one.is_repair and not one.needs_others
            votes.append(Vote(one.place, one.weight / total, repairs_alone, f"{one.gate}. {one.change}"))
    return votes


class Ranking:
    def __init__(self) -> None:
        self.num_checks = 0
        self._votes: dict[str, list[tuple[str, Vote]]] = defaultdict(list)
        self._checks: dict[str, set[int]] = defaultdict(set)

    def add(self, test: str, votes: Sequence[Vote]) -> None:
        """Count one failed check in."""
        self.num_checks += 1
        for vote in votes:
            self._votes[vote.place].append((test, vote))
            self._checks[vote.place].add(self.num_checks)

    def best(self) -> list[RankedLine]:
        """Return the lines, the most suspect first. The order of the checks plays no part."""
        totals = {place: round(sum(vote.share for _, vote in own), 9) for place, own in self._votes.items()}
        places = sorted(totals, key=lambda place: (-totals[place], place))
        lines = []
        for place in self._with_room_for_other_faults(places):
            own = self._votes[place]
            test, strongest = min(own, key=lambda pair: (not pair[1].is_repair, -pair[1].share, pair[0]))
            num_repaired = sum(vote.is_repair for _, vote in own)
            lines.append(RankedLine(place, len(own), num_repaired, test, example=strongest.words))
        return lines

    def _with_room_for_other_faults(self, places: list[str]) -> list[str]:
        """After the first few, put the lines first that explain a check that none before them does."""
        front, rest = places[:_RIVALS], list[str]()
        explained = set().union(*(self._checks[place] for place in front))
        for place in places[_RIVALS:]:
            if self._checks[place] <= explained:
                rest.append(place)
            else:
                front.append(place)
            explained |= self._checks[place]
        return front + rest
