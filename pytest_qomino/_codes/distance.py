"""The fewest faults that flip an observable and no detector.

To ignore detectors only lets more faults go unseen, so it gives a lower bound. For a surface code, the
detectors of one basis leave each fault with at most two, and the bound is then a shortest cycle in a graph.
To ignore faults gives an upper bound. Where the two do not settle it, a search tries every set in between.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

import stim

from pytest_qomino._codes.faults import FaultModel
from pytest_qomino._core.bits import ones_of
from pytest_qomino._core.errors import OverBudget, Unfit
from pytest_qomino._core.limits import MAX_DISTANCE_STEPS
from pytest_qomino._core.progress import progress

_MAX_REMEMBERED = 1_000_000


class _TooLong(Unfit):
    """The search has passed its limit."""


class Unseen(NamedTuple):
    """The symptoms of faults that flip this `observable` and no detector, and whether no fewer do."""

    observable: int
    symptoms: list[int]
    is_fewest: bool


def fewer_than(distance: int, model: FaultModel, max_steps: float = math.inf) -> Unseen | None:
    """Return fewer than `distance` faults that go unseen, or None if it is proved that there are none.

    Raise `Unfit`, with the bounds, if neither can be shown; or `OverBudget` if it takes over `max_steps`.
    """
    found, doubts = [], []
    for index in range(model.num_observables):
        try:
            if (unseen := _of_observable(index, distance, model, max_steps)) is not None:
                found.append(unseen)
        except _TooLong as doubt:
            doubts.append(doubt)
    if doubts and not found:
        raise doubts[0]
    fewest = min(found, key=lambda one: len(one.symptoms), default=None)
    return fewest and fewest._replace(is_fewest=not doubts and all(one.is_fewest for one in found))


def _of_observable(index: int, distance: int, model: FaultModel, max_steps: float) -> Unseen | None:
    observable = model.observable(index)
    guarded = _restricted(model.rates, model.guarding(observable) | observable)
    is_graph = all((symptom & ~observable).bit_count() <= 2 for symptom in guarded)
    lower: float = 1
    if is_graph:
        lower = len(_shortest_cycle(guarded, observable)) or math.inf
    if lower >= distance:
        return None
    whole = _restricted(model.rates, model.detectors | observable)
    cycle = _shortest_cycle(whole, observable)
    if 0 < len(cycle) < distance:
        return Unseen(index, [whole[symptom] for symptom in cycle], len(cycle) == lower)
    size = int(lower)
    try:
        # With fewer detectors there are fewer symptoms, and so the search is much shorter.
        if not is_graph and len(guarded) < len(whole):
            search = _Search(guarded, observable, max_steps)
            while size < distance and not search.run(size):
                size += 1
        if size < distance:
            search = _Search(whole, observable, max_steps)
        while size < distance:
            if symptoms := search.run(size):
                return Unseen(index, [whole[symptom] for symptom in symptoms], is_fewest=True)
            size += 1
    except _TooLong:
        most = f" and at most {len(cycle)}" if cycle else ""
        raise _TooLong(
            f"for observable {index} it is proved to be at least {size}{most}, but some faults flip more than"
            f" two detectors, and to try all sets of {size} takes over {MAX_DISTANCE_STEPS:,} steps"
        ) from None
    return None


def _restricted(symptoms: Iterable[int], mask: int) -> dict[int, int]:
    """Return what each symptom is within `mask`, with one of the symptoms that give it."""
    within = {symptom & mask: symptom for symptom in symptoms}
    within.pop(0, None)
    return within


def _shortest_cycle(symptoms: Iterable[int], observable: int) -> list[int]:
    """Among the symptoms of at most two detectors, return the fewest that sum to `observable`, or none."""
    lines = []
    for symptom in symptoms:
        if (detectors := symptom & ~observable).bit_count() <= 2:
            targets = [f"D{index}" for index in ones_of(detectors)]
            if symptom & observable:
                targets.append("L0")
            lines.append(f"error(0.1) {' '.join(targets)}")
    try:
        errors = stim.DetectorErrorModel("\n".join(lines)).shortest_graphlike_error()
    except ValueError:  # There is no such cycle.
        return []
    return [
        sum(observable if one.is_logical_observable_id() else 1 << one.val for one in error.targets_copy())
        for error in errors
    ]


class _Search:
    """Tries every smallest set of symptoms that sums to the observable.

    Such a set holds a symptom with the observable. No part of it flips no detector, or a smaller set would
    do. So whatever part is chosen flips a detector, and another symptom in the set flips that back.
    """

    def __init__(self, symptoms: Collection[int], observable: int, max_steps: float) -> None:
        # Number the detectors anew: then the lowest one that is flipped has the fewest symptoms to try.
        counts = Counter(index for symptom in symptoms for index in ones_of(symptom & ~observable))
        bit_of = {index: 2 << rank for rank, index in enumerate(sorted(counts, key=counts.__getitem__))}
        bit_of[observable.bit_length() - 1] = 1
        self._given = {sum(bit_of[index] for index in ones_of(symptom)): symptom for symptom in symptoms}
        self._heaviest = max(((symptom >> 1).bit_count() for symptom in self._given), default=0)
        self._steps, self._max_steps = 0, max_steps

    def run(self, size: int) -> list[int]:
        """Return `size` such symptoms, or none. There must be no smaller set."""
        self._flipping: dict[int, set[int]] = defaultdict(set)
        self._left = set(self._given)
        self._in_vain: set[tuple[int, int]] = set()  # Many sets have the same sum.
        for symptom in self._left:
            for index in ones_of(symptom >> 1):
                self._flipping[2 << index].add(symptom)
        for first in sorted(symptom for symptom in self._given if symptom & 1):
            progress(self._steps, MAX_DISTANCE_STEPS, "steps that the search for a distance may take")
            if (rest := self._completed(first ^ 1, size - 1)) is not None:
                return [self._given[symptom] for symptom in (first, *rest)]
            self._left.remove(first)  # Every set that holds it has now been tried.
            for index in ones_of(first >> 1):
                self._flipping[2 << index].remove(first)
        return []

    def _completed(self, missing: int, size: int) -> list[int] | None:
        """Return `size` symptoms that sum to `missing`."""
        if size == 0:
            return None if missing else []
        if size == 1:
            return [missing] if missing in self._left else None
        flipped = missing & ~1
        if not 0 < flipped.bit_count() <= size * self._heaviest:
            return None
        if (missing, size) in self._in_vain:
            return None
        if len(self._in_vain) < _MAX_REMEMBERED:
            self._in_vain.add((missing, size))
        choices = self._flipping[flipped & -flipped]
        self._steps += 10 + len(choices) * (1 if size == 2 else 5)
        if self._steps > MAX_DISTANCE_STEPS:
            raise _TooLong
        if self._steps > self._max_steps:
            raise OverBudget
        if size == 2:
            last = self._left.intersection([missing ^ symptom for symptom in choices])
            return [missing ^ min(last), min(last)] if last else None
        for symptom in choices:
            if (rest := self._completed(missing ^ symptom, size - 1)) is not None:
                return [symptom, *rest]
        return None
