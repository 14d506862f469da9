"""A circuit against a function where its qubits do not stay nearly classical, by way of other engines."""

import contextlib
import math
from typing import TYPE_CHECKING

import numpy as np

from pytest_qomino._core.errors import LimitError, Unfit
from pytest_qomino._core.limits import MAX_COMPARED_MATRIX_QUBITS
from pytest_qomino._engines.boolean.proofs import proved
from pytest_qomino._exact.dense import column_wires
from pytest_qomino._exact.entries import table_of
from pytest_qomino._exact.outcomes import Readout
from pytest_qomino._exact.steps import Event, touched_wires
from pytest_qomino._questions.contract import Answer, Engine
from pytest_qomino._questions.functions import Computation, ComputesFunction
from pytest_qomino._questions.planner import ask
from pytest_qomino._questions.processes import Outputs, Process, inputs_of
from pytest_qomino._questions.runs import Run
from pytest_qomino._questions.states import Probabilities
from pytest_qomino._states.state import Placed, State

if TYPE_CHECKING:
    from pytest_qomino._boolean.comparing import FunctionComparison, Task

_AFTER_THE_OTHERS = 1e8
_POOL, _SINGLE_INPUTS = 2048, 6
_MAX_SINGLE_GATES = 12_000
_COST_OF_AN_INPUT = 2e6


class MatrixOfAFunction(Engine[ComputesFunction], answers=(ComputesFunction,)):
    def cost(self, question: ComputesFunction) -> float | None:
        task = question.task
        width = task.specification.width
        if question.stays_classical:
            return None
        if len(touched_wires(task.steps).union(task.starts)) + width > 2 * MAX_COMPARED_MATRIX_QUBITS:
            return None
        return _AFTER_THE_OTHERS + _process(task).cost(width)

    def answer(self, question: ComputesFunction, budget: float) -> Answer[Computation]:
        task, process = question.task, _process(question.task)
        specification, columns = task.specification, inputs_of(process, None)
        inputs = sorted(filter(specification.admits, range(len(columns))), key=specification.sort_key)
        if not inputs:
            raise specification.refuse_empty()
        answer = ask(Outputs(process))
        states = [branch.state for branch in answer.value]
        table = table_of(states, [*process.ends, *column_wires(columns)])
        table = table.reshape(len(columns), 2 ** len(process.ends), -1)[inputs]
        return proved(question, _compared(task, inputs, table), answer.method)._replace(cost=answer.cost)


class SingleInputs(Engine[ComputesFunction], answers=(ComputesFunction,)):
    """It can only find a fault: one that leaves a superposition, which later gates spread far."""

    samples = True

    def cost(self, question: ComputesFunction) -> float | None:
        return None if question.stays_classical else _AFTER_THE_OTHERS

    def answer(self, question: ComputesFunction, budget: float) -> Answer[Computation]:
        from pytest_qomino._boolean.comparing import FunctionComparison
        from pytest_qomino._boolean.faults import WrongOutput
        from pytest_qomino._boolean.functions.algebra import Point
        from pytest_qomino._boolean.orders import by_dependence
        from pytest_qomino._boolean.sampling import sample

        if question.findings.was_tested:
            raise Unfit
        task, checked = question.task, question.task.checked
        # With the wires that meet side by side, a matrix product state stays small.
        old = sorted(touched_wires(task.steps).union(task.starts))
        new = {old[place]: wire for wire, place in enumerate(by_dependence(task.steps, old))}
        steps = [
            step._replace(wires=tuple(new[wire] for wire in step.wires))
            if isinstance(step, Event)
            else step.moved(new)
            for step in task.steps
        ]
        wires = sorted(checked, key=new.__getitem__)
        readout = Readout.of_wires([new[wire] for wire in wires])
        inputs, _ = sample(task, _POOL)
        num_inputs = min(_SINGLE_INPUTS, _MAX_SINGLE_GATES // (1 + question.num_gates))
        for bits in dict.fromkeys([*question.findings.suspicious, *inputs[:1], *inputs[::-1][:num_inputs]]):
            expected = task.expected(bits)
            outcome = sum(expected[wire] << place for place, wire in enumerate(wires))
            start = Placed(State.basis(bits, task.specification.width), [new[w] for w in task.input_wires])
            with contextlib.suppress(LimitError, Unfit):
                answer = ask(Probabilities(Run(start, steps), readout, [outcome]), _COST_OF_AN_INPUT)
                if _angle(chance := answer.value[outcome]) > task.allowed + task.forgivable:
                    fault = WrongOutput(Point(bits), expected, {}, chance)
                    return Answer(Computation(FunctionComparison(fault)), answer.method)
        raise Unfit


def _process(task: "Task") -> Process:
    return Process(task.steps, task.input_wires, list(task.checked))


def _angle(chance: float) -> float:
    return math.acos(math.sqrt(min(1.0, chance)))


def _compared(task: "Task", inputs: list[int], table: np.ndarray) -> "FunctionComparison":
    """Judge amplitudes by input, by the value of the checked wires, and by all that is not looked at."""
    from pytest_qomino._boolean.comparing import FunctionComparison, TooClose
    from pytest_qomino._boolean.faults import Leak, WrongOutput, WrongPhase
    from pytest_qomino._boolean.functions.algebra import Point

    specification, wires = task.specification, list(task.checked)
    rights = np.zeros((len(inputs), table.shape[2]), dtype=complex)
    residue = table.copy()
    for row, bits in enumerate(inputs):
        expected = task.expected(bits)
        outcome = sum(expected[wire] << place for place, wire in enumerate(wires))
        chances = (np.abs(table[row]) ** 2).sum(axis=1)
        if _angle(chances[outcome]) > task.allowed:
            got: dict[int, int | None] = {}
            for place, wire in enumerate(wires):
                one = chances.reshape(-1, 2, 2**place)[:, 1].sum()
                got[wire] = round(one) if min(one, 1 - one) < 1e-9 else None
            return FunctionComparison(WrongOutput(Point(bits), expected, got, float(chances[outcome])))
        phase = np.exp(-1j * specification.radians(bits))
        rights[row], residue[row] = table[row, outcome] * phase, table[row] * phase
        residue[row, outcome] = 0
    strays = residue.reshape(len(inputs), -1)
    if specification.garbage:
        return FunctionComparison(None, _angle(1 - float((np.abs(strays) ** 2).sum(axis=1).max())))
    overlaps = rights @ rights[0].conj()
    for bits, overlap, right in zip(inputs, overlaps, rights, strict=True):
        if _angle(float(np.linalg.norm(right + rights[0]) / 2) ** 2) > task.allowed:
            if _angle((1 + abs(overlap)) / 2) > task.allowed:
                return FunctionComparison(Leak(Point(bits), inputs[0], None))
            return FunctionComparison(WrongPhase(Point(bits), inputs[0], float(np.angle(overlap))))
    errors = np.angle(overlaps)
    if (spread := float(errors.max() - errors.min())) / 2 > task.allowed and spread < math.pi:
        return FunctionComparison(WrongPhase(Point(inputs[errors.argmax()]), inputs[errors.argmin()], spread))
    middle = rights[0] * np.exp(0.5j * (errors.max() + errors.min()))
    angle = float(np.linalg.norm(rights - middle, axis=1).max() + np.linalg.norm(strays))
    if angle > task.allowed:
        angle += float(np.linalg.norm(strays, ord=2) - np.linalg.norm(strays))
    if angle > task.allowed + task.forgivable:
        raise TooClose(angle)
    phase = float(np.angle(middle[0])) if len(middle) == 1 else None
    return FunctionComparison(None, angle, phase)
