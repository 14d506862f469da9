"""What a walk proves about its two circuits."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from pytest_qomino._equivalence.core import Core
from pytest_qomino._equivalence.distance import (
    RIGHT_ANGLE,
    Distance,
    angle_of_norm,
    distance_of,
    side_by_side,
)
from pytest_qomino._equivalence.marginals import Marginals
from pytest_qomino._equivalence.problem import Problem
from pytest_qomino._equivalence.tiny_rotations import TINY
from pytest_qomino._equivalence.walk import Walk
from pytest_qomino._equivalence.witness import (
    basis_inputs,
    firing_inputs,
    from_zeros,
    past_of,
    prepared,
    random_input,
)
from pytest_qomino._exact.steps import Gate, GateSequence

_SAME = 1e-7
"""A piece of the core that is this near the identity only adds to the loss."""


@dataclass(frozen=True, kw_only=True)
class Difference:
    """What is proved about two circuits. Angles are arccos sqrt(fidelity), on the worst input.

    Attributes:
        lower, upper: Bounds on the angle. They hold whatever was asked for.
        tiny_part: The part of `upper` that comes of tiny rotations between gates that cancelled.
        phase: On every input, the circuit's output is within `upper` of the reference's times exp(i `phase`).
            None if no such phase is known.
        circuit_gates, reference_gates: The indices of the gates that did not cancel, on each side.
        num_wires: The number of qubits on which those act.
    """

    lower: float
    upper: float
    tiny_part: float
    phase: float | None
    circuit_gates: tuple[int, ...]
    reference_gates: tuple[int, ...]
    num_wires: int

    def is_decided(self, allowed: float) -> bool:
        """Tell whether the angle is known to be within `allowed`, or known not to be."""
        return self.upper <= allowed or self.lower > allowed


class CoreBounds:
    """Bounds the angle from the core of a walk, which must go no further."""

    def __init__(self, problem: Problem, walk: Walk, allowed: float) -> None:
        self.walk, self._problem, self._allowed = walk, problem, allowed
        self._core = Core(problem, walk)
        slack = angle_of_norm(walk.loss)
        distances = [(piece, distance_of(piece, allowed + slack)) for piece in self._core.pieces]
        self._same = side_by_side([distance for _, distance in distances if distance.upper <= _SAME])
        self._others = [(piece, distance) for piece, distance in distances if distance.upper > _SAME]
        self._slack = slack + self._same.upper
        self._enough = allowed + self._slack
        self._worst = side_by_side([distance for _, distance in self._others])

    def quickly(self) -> Difference:
        """Judge from the worst input of the core; and from a given input too, if the core is small."""
        if self._problem.reaches_all or self._worst.lower <= self._enough:
            return self._difference(self._on_any_input)
        return self._from_witnesses

    def by_witnesses(self) -> Difference:
        """Also try single inputs."""
        return self._from_witnesses

    @property
    def _on_any_input(self) -> Distance:
        return self._worst if self._problem.reaches_all else self._worst._replace(lower=0.0)

    @cached_property
    def _from_witnesses(self) -> Difference:
        found = self._on_any_input
        may_fail = found.lower <= self._enough < min(found.upper, RIGHT_ANGLE / 2)
        may_pass = not self._problem.reaches_all and self._slack < self._allowed < found.upper + self._slack
        if self._others and (may_fail or may_pass):
            for witness in self._witnesses():
                lower = max(found.lower, witness.lower)
                found = (witness if witness.upper < found.upper else found)._replace(lower=lower)
                if lower > self._enough or found.upper - lower < _SAME:
                    break
        return self._difference(found)

    def _witnesses(self) -> Iterator[Distance]:
        """Yield what single inputs show. That is an upper bound too only where there is no other input."""
        problem, pieces = self._problem, [piece for piece, _ in self._others]
        gates = [gate for piece in pieces for gate in piece.gates]
        wires = {wire for piece in pieces for wire in piece.wires}
        ignored = {wire for piece in pieces for wire in piece.ignored}

        def there_and_back(start: list[Gate], on: set[int]) -> Distance:
            return from_zeros([*start, *gates, *GateSequence(start).inverse().gates], on - ignored)

        prefix, cone = past_of(self._core.prefix(), wires)
        if not (free := sorted(cone - problem.zeros)):
            yield there_and_back(prefix, cone)
        elif problem.reaches_all:
            for vectors in firing_inputs(gates, sorted(wires - problem.zeros)):
                yield Distance(there_and_back(prepared(vectors), wires).lower)
        yield from map(Distance, self._by_marginals())
        if free:
            start = [] if problem.reaches_all else prefix
            yield Distance(there_and_back(prepared(random_input(free)) + start, cone).lower)
            yield Distance(there_and_back(prepared(next(basis_inputs(free))) + prefix, cone).lower)

    def _by_marginals(self) -> Iterator[float]:
        problem, walk = self._problem, self.walk
        if any(walk.opened):
            return
        free = sorted(set(range(problem.width)) - problem.zeros)
        whole = Marginals(problem, walk, from_input=True)
        yield from map(whole.by_clusters, basis_inputs(free) if free else [{}])
        middle = Marginals(problem, walk, from_input=False) if problem.reaches_all else whole
        yield from middle.by_cones(random_input(free))

    def _difference(self, found: Distance) -> Difference:
        # A piece that proves a bug is the place to look, rather than what a transpiler rounded off elsewhere.
        faulty = [piece for piece, distance in self._others if distance.lower > self._enough]
        shown = faulty if faulty and self._problem.reaches_all else [piece for piece, _ in self._others]
        wires = {wire for piece in shown for wire in piece.wires}
        circuit_gates, reference_gates = self._core.indices(wires)
        phases = [
            phase for phase in (found.phase, self._same.phase, self._problem.phase) if phase is not None
        ]
        gross = [
            distance for piece, distance in self._others if len(piece.wires) > 1 or distance.upper > TINY
        ]
        tiny_pieces = max(0.0, found.upper - side_by_side(gross).upper)
        is_bounded = found.upper + self._slack < RIGHT_ANGLE
        return Difference(
            lower=max(0.0, found.lower - self._slack),
            upper=min(RIGHT_ANGLE, found.upper + self._slack),
            tiny_part=self.walk.tiny_loss + tiny_pieces if is_bounded else 0.0,
            phase=math.remainder(sum(phases), math.tau) if len(phases) == 3 else None,
            circuit_gates=circuit_gates,
            reference_gates=reference_gates,
            num_wires=len(wires),
        )
