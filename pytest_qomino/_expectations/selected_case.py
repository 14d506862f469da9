"""A case in which only the runs count where some qubits end in given bits."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, TypeVar

from qiskit import QuantumCircuit

from pytest_qomino._devices.experiment import Experiment
from pytest_qomino._exact.cones import Axes
from pytest_qomino._exact.mixture import Branch
from pytest_qomino._exact.simulator import BASIS_VECTORS
from pytest_qomino._expectations.case import Case
from pytest_qomino._oracles.post_selection import SelectedExperiment
from pytest_qomino._states.simulation import Simulation

T = TypeVar("T")

_NEVER = 1e-20  # The chance of one given bit, after those before it. Less could be what rounding leaves.


class Never(Exception):
    """The given bits never come."""


@dataclass(frozen=True, eq=False, kw_only=True)
class SelectedCase(Case):
    """Its simulations give the normalised state after post-selection, with the `given` qubits set to 0."""

    @classmethod
    def of(cls, case: Case, given: Mapping[int, int]) -> "SelectedCase":
        """Return `case` with these bits given by qubit."""
        return _recast(case, cls, given=given)

    @property
    def given_wires(self) -> list[int]:
        return [self.program.outputs[qubit] for qubit in self.given]

    @property
    def given_bits(self) -> int:
        """The bits as one outcome of `given_wires`."""
        return sum(bit << place for place, bit in enumerate(self.given.values()))

    def probability(self) -> float:
        """Return the chance of the given bits."""
        try:
            return self.plain.simulate(lambda b: self._selected(b)[1], self.given_wires, is_along_z=True)
        except Never:
            return 0.0

    def acceptance(self) -> Experiment:
        """Return the experiment that measures the given qubits alone."""
        return self.plain.experiment(self.given_wires)

    def simulate(self, task: Callable[[list[Branch]], T], wires: Collection[int], **options: Any) -> T:
        return self.plain.simulate(
            lambda branches: task(self._selected(branches)[0]), [*wires, *self.given_wires], **options
        )

    def cone(self, whole: Simulation, axes: Mapping[int, Axes]) -> None:
        """The cone of an observable alone would miss the given qubits."""

    def around(
        self,
        before: QuantumCircuit | None,
        after: QuantumCircuit | None,
        measured: Sequence[int],
        *,
        keeps_clbits: bool = False,
    ) -> Experiment:
        assert not keeps_clbits
        wires, width = [*measured, *self.given_wires], len(measured)
        if after is not None:
            after = QuantumCircuit(len(wires)).compose(after, range(width))
        whole = super().around(before, after, wires)
        given = tuple(zip(whole.measured[width:], self.given.values(), strict=True))
        return _recast(whole, SelectedExperiment, measured=whole.measured[:width], given=given)

    @cached_property
    def plain(self) -> Case:
        return _recast(self, Case, given={})

    def _selected(self, branches: list[Branch]) -> tuple[list[Branch], float]:
        probability = 1.0
        for wire, bit in zip(self.given_wires, self.given.values(), strict=True):
            for branch in branches:
                branch.state.project(BASIS_VECTORS[bit], (wire,))
            weights = [branch.state.weight() for branch in branches]
            if (chance := sum(weights)) < _NEVER:
                raise Never
            branches = [b for b, weight in zip(branches, weights, strict=True) if weight > _NEVER * chance]
            for branch in branches:
                branch.state.scale(1 / math.sqrt(chance))
            probability *= chance
        return branches, min(1.0, probability)


def _recast(value: Any, kind: type[T], **changes: Any) -> T:
    """Return a dataclass as one of a related `kind`."""
    return kind(**{field.name: getattr(value, field.name) for field in fields(value)} | changes)
