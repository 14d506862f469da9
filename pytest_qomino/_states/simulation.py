"""A circuit with its input, ready to be simulated whole or in a light cone."""

import contextlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from pytest_qomino._exact.cones import Axes, Cones, items_of, narrowed
from pytest_qomino._exact.deferred import deferred, is_worth_deferring
from pytest_qomino._exact.mixture import SMALL_WIRES, Branch, exactly, run
from pytest_qomino._exact.simulator import BASIS_VECTORS, Simulator, Unfit
from pytest_qomino._exact.stabilizer import Stabilizer
from pytest_qomino._exact.steps import Step, count_gates, touched_wires
from pytest_qomino._states.state import Placed

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Simulation:
    """`vectors` on their wires, then `steps`. Afterwards `ends` and `kept_clbits` are looked at."""

    vectors: Sequence[tuple[np.ndarray, Sequence[int]]]
    steps: Sequence[Step]
    ends: Collection[int]
    kept_clbits: Collection[int] = ()

    @classmethod
    def of(
        cls, start: Placed, steps: Sequence[Step], ends: Collection[int], kept: Collection[int]
    ) -> "Simulation":
        """Return the simulation of `steps` from the state `start`."""
        vectors = [(party.vector, wires) for party, wires in start.parts if party.vector is not None]
        busy = [pair for pair in vectors if pair[0] is not BASIS_VECTORS[0]]
        return cls(busy, [*(step for step in start.steps if step.gates or step.phase), *steps], ends, kept)

    @cached_property
    def wires(self) -> set[int]:
        return touched_wires(self.steps).union(self.ends, *(wires for _, wires in self.vectors))

    @property
    def work(self) -> int:
        """Gates times amplitudes, as a statevector would take it. No gate costs less than 2,000 of them."""
        return (1 + count_gates(self.steps)) << max(11, len(self.wires))

    def simulate(self, task: Callable[[list[Branch]], T], later_steps: Sequence[Step] = ()) -> T:
        """Return what `task` makes of the branches at the end. It may run `later_steps`."""

        def whole(simulator: Simulator, steps: Sequence[Step] = self.steps) -> T:
            for vector, wires in self.vectors:
                simulator.prepare(vector, wires)
            return task(run(steps, simulator, self.kept_clbits))

        if len(self.wires) > SMALL_WIRES and not self.kept_clbits and is_worth_deferring(self.steps):
            with contextlib.suppress(Unfit):
                return whole(
                    Stabilizer(), deferred(self.steps, 1 + max(self.wires | touched_wires(later_steps)))
                )
        return exactly(whole, [*self.steps, *later_steps], self.wires)

    def cone(self, axes: Mapping[int, Axes]) -> "Simulation":
        """Return the part that matters to an observable along these axes. There may be no `store`."""
        steps, starts = narrowed(self._cones.past(axes, self.kept_clbits), axes, spare := max(self.wires) + 1)
        spare = max(spare, *touched_wires(steps), *starts.values(), 0) + 1
        vectors = [
            (vector, [starts.get(wire, spare + wire) for wire in wires])
            for vector, wires in self.vectors
            if not starts.keys().isdisjoint(wires)
        ]
        return replace(self, vectors=vectors, steps=steps, ends=tuple(axes))

    @cached_property
    def _cones(self) -> Cones:
        return Cones(items_of(self.steps))
