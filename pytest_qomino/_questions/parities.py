"""Questions about parities of Pauli strings and clbits."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from pytest_qomino._exact.clifford.notation import Flow
from pytest_qomino._exact.cones import AXES, Axes
from pytest_qomino._exact.mixture import Branch
from pytest_qomino._questions.agreement import Tolerance
from pytest_qomino._questions.contract import Question
from pytest_qomino._questions.processes import Process
from pytest_qomino._questions.runs import AboutTheEnd


@dataclass(frozen=True, eq=False)
class OddParities(AboutTheEnd[list[float]]):
    """How likely is each of the `parities` to be odd? They are flows from 1, which read wires along Z."""

    parities: Sequence[Flow]

    @cached_property
    def axes(self) -> Mapping[int, Axes]:
        return {wire: AXES["Z"] for parity in self.parities for wire in parity.after}

    @cached_property
    def clbits(self) -> Collection[int]:
        return {clbit for parity in self.parities for clbit in parity.clbits}

    def count_passes(self, *, has_amplitudes: bool) -> int:
        return len(self.parities)

    def read(self, branches: list[Branch], max_passes: float) -> list[float]:
        chances = []
        for parity in self.parities:
            mean = sum(sign_of(parity, branch) * branch.state.pauli_mean(parity.after) for branch in branches)
            chances.append((1 - mean) / 2)
        return chances


@dataclass(frozen=True, eq=False)
class BrokenFlows(Question[list[float]]):
    """How likely is each flow to break? The flows are on the wires and clbits of `process`.

    The chance is that on the worst input, or else on an input that `tolerance` judges the same.
    """

    process: Process
    flows: Sequence[Flow]
    tolerance: Tolerance

    @property
    def refusal(self) -> str:
        return f"The flows of this circuit on {len(self.process.wires)} qubits cannot be worked out"


def sign_of(flow: Flow, branch: Branch) -> int:
    """Return the sign that a flow has in a branch, with that of its clbits."""
    return (-1) ** (flow.is_negative + sum(branch.memory.clbits >> clbit & 1 for clbit in flow.clbits))
