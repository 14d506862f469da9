"""Questions about many basis inputs at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from pytest_qomino._circuits.program import Program
from pytest_qomino._core.message import plural
from pytest_qomino._exact.outcomes import Readout
from pytest_qomino._exact.steps import Step, count_gates, touched_wires
from pytest_qomino._questions.contract import Question
from pytest_qomino._questions.runs import Run
from pytest_qomino._states.state import Placed, State


@dataclass(frozen=True, eq=False, kw_only=True)
class MapsBits(Question[list[float]]):
    """For each of the `rows`, how likely is its input on `starts` to give its output in `readout`?

    The first wire is the lowest bit. All other wires start in 0. `steps` are the body of `program`.
    """

    program: Program
    steps: Sequence[Step]
    starts: Sequence[int]
    readout: Readout
    rows: Mapping[int, int]

    @cached_property
    def wires(self) -> set[int]:
        return touched_wires(self.steps).union(self.starts, self.readout.wires.values())

    @cached_property
    def num_gates(self) -> int:
        return count_gates(self.steps)

    def run_of(self, value: int) -> Run:
        """Return the run on one input."""
        return Run(Placed(State.basis(value, len(self.starts)), self.starts), self.steps, self.program)

    @property
    def refusal(self) -> str:
        rows = plural(len(self.rows), "row")
        return f"This table, {rows} on {len(self.wires)} qubits, is too large to simulate exactly"
