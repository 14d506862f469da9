"""The question whether a circuit computes a Python function."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from pytest_qomino._exact.steps import count_gates
from pytest_qomino._questions.contract import Question

if TYPE_CHECKING:  # Every check loads the questions, and few need these.
    from pytest_qomino._boolean.comparing import FunctionComparison, Task


class Computation(NamedTuple):
    """How a circuit compares with its specification.

    Attributes:
        num_tried: On how many inputs, if not on all.
        unfired: The gates whose controls none of those inputs set, by their numbers outside control flow.
        obstacles: Why there is no proof, as clauses.
    """

    comparison: "FunctionComparison"
    num_tried: int | None = None
    unfired: tuple[int, ...] = ()
    obstacles: tuple[str, ...] = ()


@dataclass
class Learnt:
    """What the engines that declined have learnt, for those that come after.

    Attributes:
        obstacles: Why no proof fits, as clauses.
        is_entangled: Whether the qubits do not stay nearly classical.
        suspicious: Inputs that are worth simulating.
    """

    obstacles: list[str] = field(default_factory=list)
    is_entangled: bool = False
    suspicious: list[int] = field(default_factory=list)
    was_tested: bool = False


@dataclass(frozen=True, eq=False)
class ComputesFunction(Question[Computation]):
    """Does the circuit of `task` meet its specification?

    Attributes:
        needs_proof: Whether tests can only find a fault.
        stays_classical: Whether only Boolean functions are to be tried, since the asker has other ways.
    """

    task: "Task"
    needs_proof: bool = True
    stays_classical: bool = False

    @cached_property
    def findings(self) -> Learnt:
        return Learnt()

    @property
    def num_gates(self) -> int:
        return count_gates(self.task.steps)

    @property
    def tries_every_proof(self) -> bool:
        return True

    @property
    def refusal(self) -> str:
        size = f"{self.num_gates:,} gates with {self.task.specification.width} bits of input"
        return f"This circuit, {size}, cannot be {'proved' if self.needs_proof else 'checked'}"


@dataclass(frozen=True, eq=False)
class RightOnSome(Question[bool]):
    """Does the circuit of `task` meet its specification on these few `inputs`? It is quick to answer."""

    task: "Task"
    inputs: Sequence[int]
