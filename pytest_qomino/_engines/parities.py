"""Tell two wide circuits apart by the parities of a few outputs. Agreement proves nothing."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping

from pytest_qomino._core.errors import LimitError, Unfit
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._engines._processes import most_fidelity
from pytest_qomino._exact.clifford.notation import Flow
from pytest_qomino._exact.cones import ANY, Axes
from pytest_qomino._exact.mixture import Branch
from pytest_qomino._questions.agreement import Agreement, Witness
from pytest_qomino._questions.contract import Answer, Engine
from pytest_qomino._questions.parities import OddParities
from pytest_qomino._questions.planner import ask
from pytest_qomino._questions.processes import Process, SameProcess
from pytest_qomino._questions.runs import Run
from pytest_qomino._states.reading import state_of_label
from pytest_qomino._states.state import Placed

_MAX_WORK = 200_000  # Parities times branches times wires.
_START_COST, _GATE_COST = 4e6, 2500  # Those of a search in vain, which is what it is for a right circuit.


class _FirstParities(OddParities):
    """Asks about only as many of the `parities` as the work allows, and along any axes."""

    @property
    def axes(self) -> Mapping[int, Axes]:
        return dict.fromkeys(super().axes, ANY)

    def count_passes(self, *, has_amplitudes: bool) -> int:
        return 2 * min(len(self.parities), _MAX_WORK // max(1, len(self.wires)))

    def read(self, branches: list[Branch], max_passes: float) -> list[float]:
        count = _MAX_WORK // (len(branches) * max(1, len(self.wires)))
        return OddParities(self.run, self.parities[:count]).read(branches, max_passes)


class Parities(Engine[SameProcess], answers=(SameProcess,)):
    """Compares, on a few product inputs, the mean of each output and of each pair of neighbours."""

    def cost(self, question: SameProcess) -> float | None:
        expected = question.expected
        if not question.num_inputs or not isinstance(expected, Process) or expected.program is None:
            return None
        return _START_COST + _GATE_COST * (question.actual.num_gates + expected.num_gates)

    def answer(self, question: SameProcess, budget: float) -> Answer[Agreement]:
        assert isinstance(question.expected, Process)
        names, width = [name for name, _ in _parities(question.actual)], question.num_inputs
        for letters in ("0", "+", "1", "r", "+0"):
            label = (letters * width)[:width]
            with contextlib.suppress(LimitError):
                expected = _means(question.expected, label, budget)
                actual = _means(question.actual, label, budget)
                for name, wanted, got in zip(names, expected.value, actual.value, strict=False):
                    at_most = most_fidelity(wanted, got)
                    if not question.tolerance.accepts(at_most):
                        clues = [Clue("parity", name=name, expected=wanted, got=got)]
                        witness = Witness({label: 1})
                        found = Agreement(holds=False, at_most=at_most, witness=witness, explain=clues.copy)
                        return Answer(found, "parities", cost=expected.cost + actual.cost)
        raise Unfit


def _parities(process: Process) -> Iterator[tuple[str, Flow]]:
    """Yield each with its name."""
    qubits = process.program.qubits_ending_on(process.ends) if process.program else process.ends
    for axis in "ZXY":
        ends = zip(qubits, process.ends, strict=True)
        singles = [(f"{axis} of qubit {qubit}", Flow({}, {wire: axis})) for qubit, wire in ends]
        if axis == "Z":
            singles += [(f"clbit {clbit}", Flow({}, {wire: "Z"})) for clbit, wire in process.finals.items()]
            singles += [(f"clbit {clbit}", Flow({}, {}, [clbit])) for clbit in process.clbits]
        yield from singles
        for (name, one), (other_name, other) in itertools.pairwise(singles):
            product = Flow({}, {**one.after, **other.after}, [*one.clbits, *other.clbits])
            yield f"{name} times {other_name}", product


def _means(process: Process, label: str, budget: float) -> Answer[list[float]]:
    run = Run(Placed(state_of_label(label), process.starts), process.steps)
    answer = ask(_FirstParities(run, [parity for _, parity in _parities(process)]), budget)
    return answer._replace(value=[1 - 2 * odd for odd in answer.value])
