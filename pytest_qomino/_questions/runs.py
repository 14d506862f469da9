"""A circuit on one input, and what all questions about its end have in common."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, TypeVar

from pytest_qomino._circuits.program import Program
from pytest_qomino._exact.cones import Axes
from pytest_qomino._exact.mixture import Branch, run
from pytest_qomino._exact.simulator import BASIS_VECTORS, Simulator
from pytest_qomino._exact.steps import Step, count_branches, count_gates, touched_wires
from pytest_qomino._questions.contract import Question
from pytest_qomino._states.state import Placed

V = TypeVar("V")

_NEVER = 1e-20  # The chance of one given bit, after those before it. Less could be what rounding leaves.


class Never(Exception):
    """The bits that a run is given never come."""


@dataclass(frozen=True, eq=False)
class Run:
    """The state `start`, with zeros on all other wires, and then `steps`.

    Attributes:
        program: The one whose body `steps` are; None if an engine has rewritten them.
        given: The bit in which each of some wires must end. Questions are about the normalised state that is
            left then, with those wires set to 0. Where there is none, an engine raises `Never`.
    """

    start: Placed
    steps: Sequence[Step]
    program: Program | None = None
    given: Mapping[int, int] = field(default_factory=dict)

    @cached_property
    def all_steps(self) -> list[Step]:
        """The gates that prepare the parts of `start` that are no vectors, and then `steps`."""
        return [*self.start.gates, *self.steps]

    @cached_property
    def wires(self) -> set[int]:
        """The wires that may leave 0, or that are given."""
        return touched_wires(self.all_steps).union(self.given, *[wires for _, wires in self.start.vectors])

    @property
    def is_whole(self) -> bool:
        """Whether every wire ends as the program leaves it."""
        return self.program is not None and not self.given

    def branches(self, simulator: Simulator, clbits: Collection[int] = ()) -> list[Branch]:
        """Return every history, from a fresh simulator. Only these `clbits` keep a meaning."""
        for vector, wires in self.start.vectors:
            simulator.prepare(vector, wires)
        branches = run(self.all_steps, simulator, clbits)
        for wire, bit in self.given.items():
            branches = _selected(branches, wire, bit)
        return branches


@dataclass(frozen=True, eq=False)
class AboutTheEnd(Question[V], ABC):
    """A question about the state and the clbits at the end of a run.

    `read` defines its answer, so every simulator can answer it, in a light cone too.

    Attributes:
        needs_amplitudes: Whether `read` takes only states that have them.
    """

    run: Run

    needs_amplitudes: ClassVar[bool] = False

    @property
    @abstractmethod
    def axes(self) -> Mapping[int, Axes]:
        """The wires that are looked at, and along what."""

    @property
    def clbits(self) -> Collection[int]:
        """The clbits that are looked at."""
        return ()

    @property
    def later_steps(self) -> Sequence[Step]:
        """The gates that `read` runs."""
        return ()

    @abstractmethod
    def read(self, branches: list[Branch], max_passes: float) -> V:
        """Return the answer. A search for it raises `OverBudget` after `max_passes` over the states."""

    def count_passes(self, *, has_amplitudes: bool) -> int:
        """Return about how often `read` goes over each state."""
        return 1

    @cached_property
    def wires(self) -> set[int]:
        """All that a simulator must hold."""
        return self.run.wires.union(self.axes)

    @cached_property
    def num_gates(self) -> int:
        return count_gates(self.run.all_steps) + count_gates(self.later_steps)

    @cached_property
    def num_amplitudes(self) -> int:
        """How many are given as vectors. An engine with no statevector must take those apart."""
        return sum(len(vector) for vector, _ in self.run.start.vectors)

    @cached_property
    def num_branches(self) -> int:
        """A guess, for costs."""
        return count_branches(self.run.steps)

    @property
    def refusal(self) -> str:
        return f"This {len(self.wires)}-qubit check is too large to simulate exactly"


def _selected(branches: list[Branch], wire: int, bit: int) -> list[Branch]:
    for branch in branches:
        branch.state.project(BASIS_VECTORS[bit], (wire,))
    weights = [branch.state.weight() for branch in branches]
    chance = sum(weights)
    if chance < _NEVER:
        raise Never
    kept = [branch for branch, weight in zip(branches, weights, strict=True) if weight > _NEVER * chance]
    for branch in kept:
        branch.state.scale(1 / math.sqrt(chance))
    return kept
