"""What the engines share that run on stabilizer states. This is no engine."""

from collections.abc import Collection, Mapping, Sequence
from typing import ClassVar, NamedTuple

import numpy as np

from pytest_qomino._exact.clifford.histories import Work
from pytest_qomino._exact.clifford.notation import Flow
from pytest_qomino._exact.mixture import Branch, run
from pytest_qomino._exact.stabilizer import Stabilizer
from pytest_qomino._questions.processes import Process

_BELL = np.array([1, 0, 0, 1], dtype=complex) / 2**0.5


class CliffordsAlone:
    """The first of a pair of engines. It declines at the first gate that is not Clifford, and so soon."""

    method: ClassVar[str] = "stabilizer"
    start_cost: ClassVar[float] = 300
    gate_cost: ClassVar[float] = 30

    def work(self, budget: float) -> Work | None:
        return None


class WithRotations(CliffordsAlone):
    """The second of the pair. How long its rotations take shows only as it works."""

    method = "stabilizer with rotations"
    start_cost = 3000
    gate_cost = 400

    def work(self, budget: float) -> Work | None:
        return Work(budget)


class Breaking(NamedTuple):
    """The chance that a flow breaks: on the `average` input, and a bound on that on the `worst`."""

    average: float
    worst: float


def exposing(branches: Sequence[Branch], clbits: Collection[int]) -> list[Stabilizer]:
    """Return the states of the branches, with `clbits` to be read like wires."""
    states = []
    for state, memory, _ in branches:
        assert isinstance(state, Stabilizer)
        state.expose(clbits, memory)
        states.append(state)
    return states


def bell_pairs(
    starts: Sequence[int], first_spare: int, work: Work | None
) -> tuple[Stabilizer, dict[int, int]]:
    """Return a state that stands for every input at once, and the spare wire that is each start's partner."""
    partners = {wire: first_spare + place for place, wire in enumerate(starts)}
    state = Stabilizer(first_spare + len(starts), work)
    for pair in partners.items():
        state.prepare(_BELL, pair)
    return state, partners


def on_bell_pairs(process: Process, work: Work | None) -> tuple[list[Stabilizer], dict[int, int]]:
    """Run `process` on `bell_pairs`."""
    start, partners = bell_pairs(process.starts, 1 + max(process.wires, default=0), work)
    return exposing(run(process.steps, start, process.clbits), process.clbits), partners


def breaking(flow: Flow, states: Sequence[Stabilizer], partners: Mapping[int, int]) -> Breaking:
    """Read a flow off the states. A Bell pair keeps XX, -YY and ZZ, so a partner tells what went in."""
    letters = {partners[wire]: letter for wire, letter in flow.before.items()} | dict(flow.after)
    is_negative = (flow.is_negative + list(flow.before.values()).count("Y")) % 2
    average = worst = 0.0
    for state in states:
        pauli = state.string(letters)
        histories = state.histories.caught_up(pauli)
        weight = histories.weight_if_odd(-pauli if is_negative else pauli, flow.clbits)
        average += weight
        if weight:  # Some input may make a rare branch certain, and all the terms of its error add up.
            worst += histories.size * weight / histories.weight
    return Breaking(average, worst)
