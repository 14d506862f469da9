"""How much of a failure one slip in a line of source explains, in circuits too long to check again and again.

A gate is only a kind and some numbers here, so thousands of changes can be tried. A line in a loop has a
*column* of numbers for each operand, and a slip in an index changes the whole column.
"""

import bisect
import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

_REACH = 3
_MAX_OTHER_LINES = 24
_STEPS = (1, -1, 2, -2, 3, -3)
_LATER_FAMILY = 0.98  # Of two changes that mend as much, the rarer slip weighs less.

Call = tuple[Any, tuple[int, ...]]
"""A kind of gate, and its operands. Clbits are numbered on from the last wire."""

Line = Sequence[int]
"""The places of its calls, in order."""

Column = tuple[int, ...]
Change = Mapping[int, Sequence[Call]]
"""What stands in the place of some calls."""


class Gain(NamedTuple):
    """The `share` of the errors that one change to a line mends, that change in `words`, and its `weight`."""

    weight: float = 0.0
    share: float = 0.0
    words: str = ""


class Rewiring(NamedTuple):
    """A circuit, and what may have slipped in it.

    Attributes:
        lost: The kinds of gate that a lost line may have added, each with its number of wires.
        strides: Steps between the wires of two registers.
    """

    calls: Sequence[Call]
    lines: Sequence[Line]
    num_wires: int
    num_clbits: int
    lost: Mapping[Any, int]
    strides: Sequence[int] = ()

    def gains(self, count_errors: Callable[[Sequence[Call]], float], max_calls: int) -> list[Gain]:
        """Try likelier slips first, on the lines in order, until `max_calls` have been run in all."""
        own = count_errors(self.calls)
        base = min(own, count_errors([]) or own)  # To wreck a circuit that is worse than none is no gain.
        gains, tries_left = [Gain()] * len(self.lines), max_calls // (len(self.calls) + self.num_wires)
        families: dict[str, Callable[[Line], Iterable[Change]]] = {
            "Other bounds for this line's loop": self._bounds,
            "Other operands in this line": self._operands,
            "The gates of another line, beside this one or in its place,": self._repeats,
            "Other indices in this line": self._indices,
            "One more gate beside each of this line's": self._additions,
            "To leave this line out": lambda line: [dict.fromkeys(line, ())],
        }
        for rank, (words, family) in enumerate(families.items()):
            if not base or any(gain.share == 1 for gain in gains):
                break
            for numbers in self._suspects():
                line = sorted(place for number in numbers for place in self.lines[number])
                for change in itertools.islice(family(line), tries_left):
                    tries_left -= 1
                    share = 1 - count_errors(self._changed(change)) / base
                    for number in numbers:
                        gains[number] = max(gains[number], Gain(share * _LATER_FAMILY**rank, share, words))
                    if share == 1:
                        break
                if not tries_left:
                    return gains
        return gains

    def _suspects(self) -> list[list[int]]:
        """Return each line alone, and then those together that make the same calls: they share a list."""
        alike = defaultdict(list)
        for number, line in enumerate(self.lines):
            alike[tuple(self.calls[place] for place in line)].append(number)
        alone = [[number] for number in range(len(self.lines))]
        return alone + [numbers for numbers in alike.values() if len(numbers) > 1]

    def _changed(self, change: Change) -> list[Call]:
        calls = list(self.calls)
        for place in sorted(change, reverse=True):
            calls[place : place + 1] = change[place]
        return calls

    def _bounds(self, line: Line) -> Iterator[Change]:
        """Yield the loop that starts here a round shorter, longer, as long as another, and in reverse."""
        period, runs = _runs(line)
        rounds = [[range(at, min(at + period, len(self.calls))) for at in run] for run in runs]
        lengths = Counter(len(run) for other in self._near(line) for run in _runs(other)[1])
        for is_after in (True, False):
            outwards = [run if is_after else run[::-1] for run in rounds]
            yield {place: () for run in outwards for place in run[-1]}
            longest = max(outwards, key=len)
            for length in [None, *(one for one, _ in lengths.most_common(_REACH))] if longest[1:] else ():
                change = {}
                for run in outwards:
                    steps = range(1, 2 if length is None else 1 + length - len(run))
                    more = [self._round(run[-1], step, *(run if run[1:] else longest)[-2:]) for step in steps]
                    end = run[-1][-1] if is_after else run[-1][0]
                    parts = [[self.calls[end]], *more]
                    change[end] = [call for part in (parts if is_after else parts[::-1]) for call in part]
                yield change
        yield {
            place: [self.calls[other]]
            for run in rounds
            for one, mirror in zip(run, run[::-1], strict=True)
            for place, other in zip(one, mirror, strict=False)
        }

    def _round(self, last: range, step: int, earlier: range, later: range) -> list[Call]:
        """Return the round that is `step` after `last`. Each differs as `later` does from `earlier`."""
        more = []
        for places in zip(last, earlier, later, strict=False):
            kinds, operands = zip(*(self.calls[place] for place in places), strict=True)
            if len(set(map(len, operands))) == 1:
                moved = tuple([own + step * (new - old) for own, old, new in zip(*operands, strict=True)])
                if self._fits(moved, operands[0]):
                    more.append((kinds[0], moved))
        return more

    def _operands(self, line: Line) -> Iterator[Change]:
        """Yield the operands in another order, and each moved a little or taken from another gate."""
        own = self._columns(line)
        for columns in itertools.islice(itertools.permutations(own), 1, 6):
            yield self._with_columns(line, columns)
        steps = [1, -1, *self.strides, *(-stride for stride in self.strides)]
        if len(own) > 1:
            for step in steps[:2]:
                yield self._with_columns(line, [_shifted(column, step) for column in own])
        models = self._models(line)
        for place, column in enumerate(own):
            other_rounds = column[1:] + column[-1:], column[:1] + column[:-1], column[::-1]
            others = [*models, *(_shifted(column, step) for step in steps), *other_rounds]
            yield from self._with_each(line, own, place, others)

    def _indices(self, line: Line) -> Iterator[Change]:
        """Yield each operand a few wires beside another, or going through its loop by another's steps."""
        own, models = self._columns(line), self._models(line)
        counters = [counter for run in _runs(line)[1] for counter in range(len(run))]
        strides = Counter(
            one[1] - one[0] for other in self._near(line) for one in self._columns(other[:2]) if one[1:]
        )
        for place, column in enumerate(own):
            others = [_shifted(model, step) for step in _STEPS for model in models]
            for start, (stride, _) in itertools.product({0, column[0]}, strides.most_common(_REACH)):
                others.append(tuple([start + stride * counter for counter in counters]))
            yield from self._with_each(line, own, place, others)

    def _repeats(self, line: Line) -> Iterator[Change]:
        """Yield the latest stretch of each other line beside each of this one's, or in its place."""
        for other in self._near(line):
            stretches = _stretches(other)
            before, after, instead = (dict[int, list[Call]]() for _ in range(3))
            for own in _stretches(line) if other != line else ():
                nearest = stretches[max(0, bisect.bisect(stretches, own) - 1)]
                more = [self.calls[place] for place in nearest]
                before[own[0]] = [*more, self.calls[own[0]]]
                after[own[-1]] = [self.calls[own[-1]], *more]
                instead |= {place: [] for place in own} | {own[0]: more}
            yield from filter(None, (after, before, instead))

    def _additions(self, line: Line) -> Iterator[Change]:
        near = [column for column in self._around(line, 1) if max(column) < self.num_wires]
        for kind, width in self.lost.items():
            for controls in itertools.combinations(near, width - 1):
                for target in (column for column in near if column not in controls):
                    rows = zip(line, zip(*controls, target, strict=True), strict=True)
                    added = {place: (kind, row) for place, row in rows if len(set(row)) == width}
                    yield {place: [self.calls[place], new] for place, new in added.items()}
                    yield {place: [new, self.calls[place]] for place, new in added.items()}

    def _near(self, line: Line) -> list[Line]:
        return heapq.nsmallest(_MAX_OTHER_LINES, self.lines, key=lambda other: abs(other[0] - line[0]))

    def _columns(self, line: Iterable[int]) -> list[Column]:
        return list(zip(*(self.calls[place][1] for place in line), strict=False))

    def _around(self, line: Line, reach: int) -> list[Column]:
        """Return the operands of the gates around each of the line's. They move along with its loop."""
        middle, found = len(line) // 2, dict[int, Column]()  # The ends of a loop have other neighbours.
        for offset in sorted(range(-reach, reach + 1), key=abs):
            rows = [self.calls[(place + offset) % len(self.calls)][1] for place in line]
            for place in range(-len(rows[middle]), 0):
                column = tuple([row[max(place, -len(row))] for row in rows])
                found.setdefault(column[middle], column)
        return list(found.values())

    def _models(self, line: Line) -> list[Column]:
        """Return those around it, and the operands of each line that ran as often."""
        alike = [
            column for other in self._near(line) if len(other) == len(line) for column in self._columns(other)
        ]
        return list(dict.fromkeys([*self._around(line, _REACH), *alike]))

    def _with_each(self, line: Line, own: list[Column], place: int, others: list[Column]) -> Iterator[Change]:
        for other in dict.fromkeys(others):
            if other not in own and (
                change := self._with_columns(line, [*own[:place], other, *own[place + 1 :]])
            ):
                yield change

    def _with_columns(self, line: Line, columns: Sequence[Column]) -> Change:
        """A call stays as it is where the new operands do not fit."""
        change = {}
        for place, row in zip(line, zip(*columns, strict=True), strict=True):
            kind, old = self.calls[place]
            if self._fits(row, old):
                change[place] = [(kind, row)]
        return change

    def _fits(self, new: Sequence[int], old: Sequence[int]) -> bool:
        wires, size = self.num_wires, self.num_wires + self.num_clbits
        return len(set(new)) == len(old) and all(
            0 <= one < size and (one < wires) == (other < wires) for one, other in zip(new, old, strict=True)
        )


def _shifted(column: Column, step: int) -> Column:
    return tuple([number + step for number in column])


def _runs(line: Line) -> tuple[int, list[list[int]]]:
    """Return how many calls a round of the line's loop has, and the line's places in each run of it."""
    gaps = Counter(later - earlier for earlier, later in itertools.pairwise(line))
    period = max(gaps, key=gaps.__getitem__, default=1)
    return period, _stretches(line, period)


def _stretches(line: Line, period: int = 1) -> list[list[int]]:
    stretches: list[list[int]] = []
    for place in line:
        if stretches and stretches[-1][-1] + period == place:
            stretches[-1].append(place)
        else:
            stretches.append([place])
    return stretches
