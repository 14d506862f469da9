"""Tell two wide circuits apart by the parities of a few outputs. Agreement proves nothing."""

import contextlib
import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pytest_qomino._core.errors import LimitError, Unfit
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._engines._processes import most_fidelity
from pytest_qomino._exact.cones import ANY, Axes
from pytest_qomino._exact.mixture import Branch
from pytest_qomino._questions.agreement import Agreement, Witness
from pytest_qomino._questions.contract import Answer, Engine
from pytest_qomino._questions.planner import ask
from pytest_qomino._questions.processes import Process, SameProcess
from pytest_qomino._questions.runs import AboutTheEnd, Run
from pytest_qomino._states.reading import state_of_label
from pytest_qomino._states.state import Placed

_MAX_WORK = 200_000  # Parities times branches times wires.
_START_COST, _GATE_COST = 4e6, 2500  # Those of a search in vain, which is what it is for a right circuit.


class _Parity(NamedTuple):
    """Paulis by place among the ends and then the finals, and places among the clbits."""

    paulis: dict[int, str]
    clbits: tuple[int, ...]
    name: str


@dataclass(frozen=True, eq=False)
class _MeanParities(AboutTheEnd[list[float]]):
    """What are the means of the first of these `parities`, as far as the work allows?"""

    process: Process
    parities: Sequence[_Parity]

    @property
    def axes(self) -> Mapping[int, Axes]:
        return dict.fromkeys([*self.process.ends, *self.process.finals.values()], ANY)

    @property
    def clbits(self) -> Collection[int]:
        return self.process.clbits

    def count_passes(self, *, has_amplitudes: bool) -> int:
        return 2 * min(len(self.parities), _MAX_WORK // len(self.wires))

    def read(self, branches: list[Branch], max_passes: float) -> list[float]:
        wires, means = [*self.process.ends, *self.process.finals.values()], []
        for parity in self.parities[: _MAX_WORK // (len(branches) * len(self.wires))]:
            paulis = {wires[place]: letter for place, letter in parity.paulis.items()}
            mask = sum(1 << self.process.clbits[place] for place in parity.clbits)
            signs = [(-1) ** (branch.memory.clbits & mask).bit_count() for branch in branches]
            means.append(
                sum(sign * one.state.pauli_mean(paulis) for sign, one in zip(signs, branches, strict=True))
            )
        return means


class Parities(Engine[SameProcess], answers=(SameProcess,)):
    """Compares, on a few product inputs, the mean of each output and of each pair of neighbours."""

    def cost(self, question: SameProcess) -> float | None:
        expected = question.expected
        if not question.num_inputs or not isinstance(expected, Process) or expected.program is None:
            return None
        return _START_COST + _GATE_COST * (question.actual.num_gates + expected.num_gates)

    def answer(self, question: SameProcess, budget: float) -> Answer[Agreement]:
        assert isinstance(question.expected, Process)
        parities, width = list(_parities(question.actual)), question.num_inputs
        for letters in ("0", "+", "1", "r", "+0"):
            label = (letters * width)[:width]
            with contextlib.suppress(LimitError):
                expected, actual = (
                    _means(side, label, parities, budget) for side in (question.expected, question.actual)
                )
                for parity, wanted, got in zip(parities, expected.value, actual.value, strict=False):
                    at_most = most_fidelity(wanted, got)
                    if not question.tolerance.accepts(at_most):
                        clues = [Clue("parity", name=parity.name, expected=wanted, got=got)]
                        witness = Witness({label: 1})
                        found = Agreement(holds=False, at_most=at_most, witness=witness, explain=clues.copy)
                        return Answer(found, "parities", cost=expected.cost + actual.cost)
        raise Unfit


def _parities(process: Process) -> Iterator[_Parity]:
    qubits = process.program.qubits_ending_on(process.ends) if process.program else process.ends
    for axis in "ZXY":
        singles = [
            _Parity({place: axis}, (), f"{axis} of qubit {qubit}") for place, qubit in enumerate(qubits)
        ]
        if axis == "Z":
            for place, clbit in enumerate(process.finals, len(qubits)):
                singles.append(_Parity({place: "Z"}, (), f"clbit {clbit}"))
            for place, clbit in enumerate(process.clbits):
                singles.append(_Parity({}, (place,), f"clbit {clbit}"))
        yield from singles
        for one, other in itertools.pairwise(singles):
            yield _Parity(
                one.paulis | other.paulis, one.clbits + other.clbits, f"{one.name} times {other.name}"
            )


def _means(process: Process, label: str, parities: list[_Parity], budget: float) -> Answer[list[float]]:
    start = Placed(state_of_label(label), process.starts)
    return ask(_MeanParities(Run(start, process.steps), process, parities), budget)
