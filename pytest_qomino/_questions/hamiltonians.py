"""Questions about gates and a sum of Pauli strings. Each sum is on the places of a `Placement`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from pytest_qomino._circuits.program import Program
from pytest_qomino._exact.steps import GateSequence
from pytest_qomino._hamiltonians.order import Order
from pytest_qomino._hamiltonians.parts import Part
from pytest_qomino._hamiltonians.placement import Placement
from pytest_qomino._hamiltonians.sums import PauliSum
from pytest_qomino._questions.agreement import Agreement, Tolerance
from pytest_qomino._questions.contract import Question
from pytest_qomino._questions.processes import Process


@dataclass(frozen=True, eq=False, kw_only=True)
class HasOrder(Question[Order]):
    """Are `parts`, whose angles depend on the time t, exp(-i `hamiltonian` t) to this `order`?"""

    parts: Sequence[Part]
    num_wires: int
    placement: Placement
    hamiltonian: PauliSum
    order: int

    @property
    def refusal(self) -> str:
        return f"Order {self.order} is too much to work out for this circuit"


@dataclass(frozen=True, eq=False, kw_only=True)
class IsExponential(Question[Agreement]):
    """Are `gates`, the body of `program`, near exp(-i (`exponent` + `offset`)) on every input?"""

    program: Program
    gates: GateSequence
    placement: Placement
    exponent: PauliSum
    offset: float
    tolerance: Tolerance
    wants_proof: bool = False

    @cached_property
    def process(self) -> Process:
        starts, ends, num_inputs, _ = self.placement
        ancillas = starts[num_inputs:]
        return Process([self.gates], starts[:num_inputs], ends, ancillas=ancillas, program=self.program)

    refusal = "It is not settled whether the circuit is near enough to exp(-iHt)"


class Conserved(NamedTuple):
    """An observable O, and the most that the norm of U O - O U may be."""

    terms: PauliSum
    allowed: float


class Broken(NamedTuple):
    """The observable with the index `which` has a commutator whose norm is at least `norm`."""

    which: int
    norm: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Commutes(Question[Broken | None]):
    """Which of the `observables`, if any, do `gates` not commute with?

    Attributes:
        seeks_bugs: False if only a pass would be of use, so that no long search for a bug is made.
    """

    gates: GateSequence
    placement: Placement
    observables: Sequence[Conserved]
    seeks_bugs: bool = True

    refusal = "It is not settled whether the circuit conserves the observable"
