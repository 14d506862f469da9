"""What the engines share that compare processes by simulating them. This is no engine."""

import math

import numpy as np

from pytest_qomino._questions.agreement import Agreement
from pytest_qomino._questions.planner import ask
from pytest_qomino._questions.processes import SameProcess
from pytest_qomino._questions.runs import Run
from pytest_qomino._questions.states import StateIs, refuse_mixture
from pytest_qomino._states.reading import state_of_label
from pytest_qomino._states.state import Placed, State


def on_product_input(question: SameProcess, label: str) -> StateIs:
    """Return the question whether undoing what is expected gives back this input."""
    undone = question.undone
    assert undone is not None
    start = Placed(state_of_label(label), undone.starts)
    end = Placed(state_of_label(label.rjust(len(undone.ends), "0")), undone.ends)
    return StateIs(Run(start, undone.steps), end, question.tolerance._replace(forgivable=0.0))


def agreed(question: SameProcess, fidelity: float) -> Agreement:
    """Return the answer for two processes that agree up to a global phase, with that checked if it counts."""
    if not question.tolerance.checks_phase:
        return Agreement(holds=True, fidelity=fidelity)
    if question.undone is not None and question.initial is None:
        on_zeros = ask(on_product_input(question, "0" * question.num_inputs)).value
        return Agreement(holds=on_zeros.holds, fidelity=fidelity, wrong_phase=on_zeros.wrong_phase)
    start = question.initial or State.basis(0, question.num_inputs)
    inputs = start.as_vector()[:, None]
    states = [branch.state for branch in question.actual.branches(inputs)]
    refuse_mixture(states)
    states[0].zero_amplitude()  # It raises if the branches that were merged had different phases.
    expected = question.expected.action(inputs)[0][0, :, 0, 0]
    overlap = np.vdot(expected, states[0].rows(question.actual.ends)[:, 0])
    wrong_phase = question.tolerance.wrong_phase(complex(overlap))
    return Agreement(holds=wrong_phase is None, fidelity=fidelity, wrong_phase=wrong_phase)


def most_fidelity(first_mean: float, second_mean: float) -> float:
    """No outputs in which a parity has these two means have a higher fidelity."""
    first, second = (math.acos(min(1.0, max(-1.0, mean))) for mean in (first_mean, second_mean))
    return math.cos((first - second) / 2) ** 2 + 1e-9  # For rounding.
