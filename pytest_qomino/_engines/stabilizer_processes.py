"""Compare processes that are Clifford but for a few gates, through what they make of Bell pairs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pytest_qomino._core.errors import Unfit
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._engines._processes import agreed, most_fidelity, on_product_input
from pytest_qomino._engines._stabilizers import (
    CliffordsAlone,
    WithRotations,
    bell_pairs,
    breaking,
    exposing,
    on_bell_pairs,
)
from pytest_qomino._exact.clifford.histories import Work
from pytest_qomino._exact.clifford.notation import Flow, letters_of
from pytest_qomino._exact.clifford.pauli_form import PauliForm
from pytest_qomino._exact.clifford.stripping import Edge, strip_start
from pytest_qomino._exact.deferred import deferred
from pytest_qomino._exact.dense import Dense
from pytest_qomino._exact.past import clbit_wire
from pytest_qomino._exact.stabilizer import Stabilizer
from pytest_qomino._exact.telling import PlacedMixture, telling_strings
from pytest_qomino._questions.agreement import FINEST_INFIDELITY, Agreement, Witness
from pytest_qomino._questions.contract import Answer, Engine
from pytest_qomino._questions.processes import Channel, Process, SameProcess, inputs_of
from pytest_qomino._questions.runs import Run
from pytest_qomino._states.state import Placed, fidelity_of

_WIRE_COST = 1000
_HANDICAP = 20_000  # Matrices say more about a failure, so they go first where they are as quick.
_MEAN_COST = 100
_MAX_TRIED_PLACES = 8
_MAX_CHANNEL_PLACES = 6
_MAX_DEFERRED = 2000
_ROUNDING = 1e-12  # Of a mean.
_TOO_CLOSE = "the two are too close to tell apart by the means of Pauli strings"
_SOME_INPUT = Witness({}, "some input")


class StabilizerProcess(CliffordsAlone, Engine[SameProcess], answers=(SameProcess,)):
    def cost(self, question: SameProcess) -> float | None:
        actual, expected = question.actual, question.expected
        cost = self.start_cost + self.gate_cost * actual.num_gates + _WIRE_COST * len(actual.ends)
        if isinstance(expected, Channel):
            is_small = question.num_inputs + len(expected.ends) <= _MAX_CHANNEL_PLACES
            return cost + _HANDICAP if is_small else None
        cost += self.gate_cost * expected.num_gates
        return cost if question.initial is None and expected.is_isometry else cost + _HANDICAP

    def answer(self, question: SameProcess, budget: float) -> Answer[Agreement]:
        work = self.work(budget)
        if question.initial is None and question.undone is not None:
            return Answer(_against_the_identity(question, question.undone, work), self.method)
        actual, expected = (_output(side, question, work) for side in (question.actual, question.expected))
        return Answer(_by_means(question, actual, expected, work), self.method)


class StabilizerProcessWithRotations(WithRotations, StabilizerProcess, answers=(SameProcess,)):
    pass


class PauliRotations(Engine[SameProcess], answers=(SameProcess,)):
    """For Pauli-based circuits: once the Cliffords are pushed out, most rotations are the same in both."""

    def cost(self, question: SameProcess) -> float | None:
        actual, expected = question.actual, question.expected
        if question.initial is not None or not isinstance(expected, Process):
            return None
        gates = 2 * WithRotations.gate_cost * (actual.num_gates + expected.num_gates)
        return 2 * _HANDICAP + gates + _WIRE_COST * len(actual.wires)

    def answer(self, question: SameProcess, budget: float) -> Answer[Agreement]:
        assert isinstance(question.expected, Process)
        work = Work(budget)
        first, first_end = _pauli_form(question.actual, work)
        second, second_end = _pauli_form(question.expected, work)
        strip_start(first, Edge(question.actual.starts), second, Edge(question.expected.starts))
        first, second = first.inverted(), second.inverted()
        strip_start(first, first_end, second, second_end)
        actual = _output_of_form(first.inverted(), question.actual.starts, first_end, work)
        expected = _output_of_form(second.inverted(), question.expected.starts, second_end, work)
        # A flow would be about what is left, which the user never wrote.
        clues = [Clue("rotations", own=len(first.rotations), other=len(second.rotations))]
        return Answer(
            replace(_by_means(question, actual, expected, work), explain=clues.copy), "Pauli rotations"
        )


def _against_the_identity(question: SameProcess, undone: Process, work: Work | None) -> Agreement:
    """What keeps X and Z of each input, and leaves the other ends in 0, is the identity."""
    states, partners = on_bell_pairs(undone, work)
    flows = [
        Flow({start: letter}, {end: letter})
        for start, end in zip(undone.starts, undone.ends, strict=False)
        for letter in "XZ"
    ]
    flows += [Flow({}, {end: "Z"}) for end in undone.ends[len(undone.starts) :]]
    chances = [breaking(flow, states, partners) for flow in flows]
    infidelity = sum(math.sqrt(chance.worst) for chance in chances) ** 2
    if infidelity <= question.tolerance.infidelity:
        return agreed(question, 1 - infidelity)
    broken = [
        index for index, chance in enumerate(chances) if not question.tolerance.accepts(1 - chance.average)
    ]
    places = sorted({index // 2 for index in broken if index < 2 * question.num_inputs})
    for label in _simple_labels(question.num_inputs, places[:_MAX_TRIED_PLACES]):
        trial = on_product_input(question, label)
        branches = trial.run.branches(Stabilizer(1 + max(undone.wires), work))
        fidelity = fidelity_of([branch.state for branch in branches], trial.expected)
        if not question.tolerance.accepts(fidelity):
            return Agreement(holds=False, fidelity=fidelity, witness=Witness({label: 1}))
    if not broken:
        raise Unfit(_TOO_CLOSE)
    return Agreement(holds=False, at_most=1 - max(one.average for one in chances), witness=_SOME_INPUT)


def _simple_labels(width: int, places: Sequence[int]) -> Iterator[str]:
    yield "0" * width
    yield "+" * width
    for letter in "1+":
        for place in reversed(places):
            yield (letter + "0" * place).rjust(width, "0")


def _output(side: Process | Channel, question: SameProcess, work: Work | None) -> PlacedMixture:
    """Return the state of the inputs' partners, the ends, the finals and the clbits, in that order."""
    if isinstance(side, Channel):
        inputs = inputs_of(question.actual, question.initial)
        columns = side.action(inputs)[0].reshape(2 ** len(side.ends) * inputs.shape[1], -1)
        wires = range(question.num_inputs + len(side.ends))
        vectors = columns.T / np.sqrt(inputs.shape[1])
        return PlacedMixture(Dense.fewest([Dense.from_vector(vector, wires) for vector in vectors]), wires)
    partners: dict[int, int] = {}
    if question.initial is None:
        states, partners = on_bell_pairs(side, work)
    else:
        start = Stabilizer(1 + max(side.wires), work)
        branches = Run(Placed(question.initial, side.starts), side.steps).branches(start, side.clbits)
        states = exposing(branches, side.clbits)
    return PlacedMixture(states, [*partners.values(), *side.output_wires, *map(clbit_wire, side.clbits)])


def _pauli_form(process: Process, work: Work) -> tuple[PauliForm, Edge]:
    """Return the process with its measurements deferred, and its output."""
    unwritten = 1 + max(process.wires, default=0)  # A wire that stays 0.
    gates, records = deferred(process.steps, unwritten + len(process.clbits))
    if len(records) > _MAX_DEFERRED:
        raise Unfit
    form = PauliForm(unwritten + len(process.clbits) + len(records))
    for gate in gates.gates:
        work.spend(10 + len(form.rotations) / 10)
        form.add_gate(gate)
    last = {clbit: wire for (clbit, _), wire in records.items()}
    bits = [last.get(clbit, unwritten + place) for place, clbit in enumerate(process.clbits)]
    measured = [*process.finals.values(), *bits]
    return form, Edge([*process.ends, *measured], set(measured))


def _output_of_form(form: PauliForm, starts: Sequence[int], end: Edge, work: Work) -> PlacedMixture:
    width = len(form.inverse)
    state, partners = bell_pairs(starts, width, work)
    form.widen(width + len(starts))
    for rotation in form.rotations:
        state.histories.form.add_rotation(rotation.pauli, rotation.angle)
    state.histories.form.add_clifford(form.inverse, range(len(form.inverse)))
    return PlacedMixture([state], [*partners.values(), *end.wires])


def _by_means(
    question: SameProcess, actual: PlacedMixture, expected: PlacedMixture, work: Work | None
) -> Agreement:
    """The differences of the means add up to a bound on the infidelity, on any input."""
    tolerance, total = question.tolerance, 0.0
    if tolerance.checks_phase:
        raise Unfit("a stabilizer simulation knows no global phase")
    for string in telling_strings([expected, actual], question.num_inputs + len(question.actual.ends)):
        if work is not None:
            work.spend(_MEAN_COST * (len(actual.states) + len(expected.states)))
        expected_mean, actual_mean = expected.mean(string), actual.mean(string)
        if abs(expected_mean - actual_mean) <= _ROUNDING:
            continue
        at_most = most_fidelity(expected_mean, actual_mean)
        if not tolerance.accepts(at_most):
            clues = [_about_flow(question, string, expected_mean, actual_mean)]
            return Agreement(holds=False, at_most=at_most, witness=_SOME_INPUT, explain=clues.copy)
        total += abs(expected_mean - actual_mean)
    if total > max(tolerance.infidelity, FINEST_INFIDELITY):
        raise Unfit(_TOO_CLOSE)
    return Agreement(holds=True, fidelity=1 - total)


def _about_flow(question: SameProcess, string: int, expected_mean: float, actual_mean: float) -> Clue:
    process, num_inputs = question.actual, question.num_inputs
    starts, ends = list(process.starts), list(process.ends)
    if (program := process.program) is not None:
        starts, ends = program.qubits_starting_on(starts), program.qubits_ending_on(ends)
    clbits, first_bit = [*process.finals, *process.clbits], num_inputs + len(ends)
    letters = sorted(letters_of(string).items())
    before = {starts[place]: letter for place, letter in letters if place < num_inputs}
    after = {ends[place - num_inputs]: letter for place, letter in letters if num_inputs <= place < first_bit}
    read = sorted(clbits[place - first_bit] for place, _ in letters if place >= first_bit)
    sign = -1 if (expected_mean if abs(expected_mean) >= abs(actual_mean) else actual_mean) < 0 else 1
    is_negative = sign * (-1) ** list(before.values()).count("Y") < 0
    flow = Flow(before, after, read, is_negative)
    return Clue(
        "flow", flow=str(flow), expected=(1 + sign * expected_mean) / 2, got=(1 + sign * actual_mean) / 2
    )
