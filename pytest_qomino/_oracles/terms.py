"""How the terms of an observable are measured: together where their axes agree, or each in its light cone."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy  # It loads `special` on first use, which an exact check never comes to.

from pytest_qomino._core.errors import LimitError
from pytest_qomino._core.limits import MAX_CONES, MAX_GROUPS
from pytest_qomino._core.progress import progress
from pytest_qomino._devices.cones import RoutedCones
from pytest_qomino._devices.experiment import AXES, Compiled, Counts, Experiment
from pytest_qomino._exact import cones
from pytest_qomino._oracles.noise import MIN_MEMORY, Noise
from pytest_qomino._oracles.runner import Measurement, Runner
from pytest_qomino._oracles.statistics import bernstein_radius

_TOO_MANY_CONES = (
    f"the mean agrees, but past {MAX_CONES:,} terms each is excused by the errors of the whole circuit, so a"
    " wrong one could agree too. Check the observable in parts, or let the exact check run."
)


class Term(NamedTuple):
    """A Pauli string other than the identity, as letters by place, and its coefficient."""

    paulis: dict[int, str]
    coefficient: float

    @property
    def mask(self) -> int:
        """The bits of an outcome whose parity is its value."""
        return sum(1 << place for place in self.paulis)

    @property
    def axes(self) -> dict[int, cones.Axes]:
        return {place: cones.AXES[letter] for place, letter in self.paulis.items()}

    def moved(self, places: Sequence[int] | Mapping[int, int]) -> "Term":
        """Return this term with place i replaced by `places[i]`."""
        return Term({places[place]: letter for place, letter in self.paulis.items()}, self.coefficient)


class Group:
    """Terms that one choice of axes measures together in `compiled`, and their sums over its shots.

    `noises` has what is known of each term's noise, with the places of the term's qubits in that forecast.
    """

    def __init__(self, compiled: Compiled | None) -> None:
        self.compiled = compiled
        self.axes: dict[int, str] = {}
        self.terms: list[Term] = []
        self.noises: list[tuple[Noise, Sequence[int]]] = []
        self.scale = self.squares = 0.0
        self.sums = np.zeros(1)
        self.shots = 0

    def add(self, term: Term, noise: Noise, places: Sequence[int]) -> None:
        self.axes |= term.paulis
        self.terms.append(term)
        self.noises.append((noise, places))
        self.scale += abs(term.coefficient)

    def measurement(self, shots: int) -> Measurement:
        assert self.compiled is not None
        bases = tuple(AXES[self.axes.get(place, "Z")] for place in range(len(self.compiled.measured)))
        return Measurement(self.compiled, shots, bases, num_masks=2)

    def count(self, counts: Counts) -> None:
        masks = [(term.mask, term.coefficient) for term in self.terms]
        values = np.array(
            [[-c if (bits & mask).bit_count() & 1 else c for mask, c in masks] for bits in counts]
        )
        shots = np.array(list(counts.values()))
        self.shots += counts.total()
        self.sums = self.sums + shots @ values
        self.squares += float(shots @ values.sum(axis=1) ** 2)

    @property
    def mean(self) -> float:
        return float(self.sums.sum()) / self.shots

    def refutes(self, value: float, atol: float, level: float) -> bool:
        """Tell whether the true mean is further than `atol` from `value`, at `level` on each side.

        This is Chernoff's bound. It gains where `value` is near the scale, so that shots could hardly vary.
        """
        nearest = min(max(self.mean, value - atol), value + atol)
        seen, share = (min(max((1 + x / self.scale) / 2, 1e-12), 1 - 1e-12) for x in (self.mean, nearest))
        return bool(
            self.shots * (scipy.special.rel_entr(seen, share) + scipy.special.rel_entr(1 - seen, 1 - share))
            > -math.log(level)
        )


def hoeffding_of(groups: Sequence[Group], level: float) -> float:
    """Return how far chance may move the sum of the groups' means to one side, except at `level`."""
    return math.sqrt(2 * math.log(1 / level) * sum(g.scale**2 / g.shots for g in groups))


def radius_of(groups: Sequence[Group], level: float) -> float:
    """Return the tighter of that and Bernstein's bound, which gains where the shots vary little."""
    variance = sum(max(0.0, g.squares / g.shots - g.mean**2) / (g.shots - 1) for g in groups)
    step = max(2 * group.scale / (group.shots - 1) for group in groups)
    return min(hoeffding_of(groups, level / 2), bernstein_radius(variance, step, level / 2))


def groups_of(runner: Runner, experiment: Experiment, terms: Sequence[Term]) -> tuple[list[Group], Compiled]:
    """Compile `experiment`, and return the groups of its terms and the noisiest circuit behind them."""
    whole = runner.compile_whole(experiment)
    terms, is_quick = sorted(terms, key=lambda term: -len(term.paulis)), runner.is_quick(whole)
    is_local = any(len(term.paulis) < experiment.circuit.num_qubits for term in terms)
    # A proven circuit needs a forecast only to say why it fails, and then that of a few terms will do.
    needs_all = not is_quick or not runner.is_proven
    if not is_local or len(terms) > MAX_CONES:
        runner.admit([whole])
        noise = runner.noise(whole)
        if is_local and noise.forecast is not None and noise.forecast.error_free < MIN_MEMORY:
            noise = replace(noise, doubt=_TOO_MANY_CONES)
        return _together(runner, whole, [(term, noise, [*term.paulis]) for term in terms]), whole
    routed = RoutedCones(whole, runner.device)
    views: list[Compiled] = []
    for term in terms if needs_all or runner.is_lost(whole) else terms[:4]:
        progress(len(views), len(terms), "light cones")
        view = routed.seen_by(term.axes)
        views.append(view if is_quick else routed.cut(view, term.axes))
    worst = min(views, key=lambda view: view.forecast.error_free if view.forecast else 1.0)
    runner.admit([whole] if is_quick else views, seen=views)
    noises = [runner.noise(view, whole if is_quick else view) for view in views]
    if len(views) < len(terms):
        noises += [runner.noise(whole)] * (len(terms) - len(views))
    noisy = [(term, noise, range(len(term.paulis))) for term, noise in zip(terms, noises, strict=True)]
    if is_quick:
        return _together(runner, whole, noisy), worst
    groups = [Group(view) for view in views]
    for group, (term, noise, places) in zip(groups, noisy, strict=True):
        group.add(term.moved(dict(zip(term.paulis, places, strict=True))), noise, places)
    _refuse_many(runner, len(groups), "light cones", MAX_CONES)
    return groups, worst


def _together(
    runner: Runner, whole: Compiled, terms: Sequence[tuple[Term, Noise, Sequence[int]]]
) -> list[Group]:
    groups: list[Group] = []
    for term, noise, places in terms:
        fitting = (g for g in groups if all(g.axes.get(p, axis) == axis for p, axis in term.paulis.items()))
        if (group := next(fitting, None)) is None:
            groups.append(group := Group(whole))
            _refuse_many(runner, len(groups), "choices of axes", MAX_GROUPS)
        group.add(term, noise, places)
    return groups


def _refuse_many(runner: Runner, count: int, what: str, limit: int) -> None:
    if count > min(limit, runner.budget // 2):
        raise LimitError(
            f"The observable needs at least {count:,} {what}; under noise the limit is {limit:,}, and two"
            " shots for each. Check its parts one by one, raise retry_budget, or use no backend."
        )


def shares_of(groups: Sequence[Group], shots: int) -> list[int]:
    """Share out shots by each group's scale, in pairs for the twirl. Every group gets some at first."""
    parts = [0 if group.shots else 2 for group in groups]
    pairs, scale = (shots - sum(parts)) // 2, sum(group.scale for group in groups)
    return [
        part + 2 * int(pairs * group.scale / scale + 1e-9) for part, group in zip(parts, groups, strict=True)
    ]
