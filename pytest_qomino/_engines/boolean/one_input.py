"""Run a wide circuit on one basis state that it keeps classical, and ask about the basis state at its end."""

from dataclasses import replace
from typing import Any

from pytest_qomino._core.errors import Unfit
from pytest_qomino._core.limits import MAX_STATEVECTOR_WIRES
from pytest_qomino._exact.simulator import BASIS_VECTORS
from pytest_qomino._exact.steps import as_one_sequence
from pytest_qomino._questions.contract import Answer, Engine
from pytest_qomino._questions.planner import ask
from pytest_qomino._questions.runs import Run
from pytest_qomino._questions.states import Means, Probabilities
from pytest_qomino._states.state import Placed, State

_STEP_COST = 80
_MAX_LOSS = 1e-9


class OneBasisState(Engine[Probabilities | Means], answers=(Probabilities, Means)):
    """It takes only circuits with Toffolis. Unlike a list of amplitudes, it follows the Fourier basis."""

    def cost(self, question: Probabilities | Means) -> float | None:
        run = question.run
        if len(question.wires) <= MAX_STATEVECTOR_WIRES or run.given or run.start.gates:
            return None
        if any(vector is not BASIS_VECTORS[1] for vector, _ in run.start.vectors):
            return None
        sequence = as_one_sequence(run.steps)
        if sequence is None or all(len(gate.controls + gate.wires) < 3 for gate in sequence.gates):
            return None
        passes = len(question.axes) + question.count_passes(has_amplitudes=False)
        return _STEP_COST * (question.num_gates + passes)

    def answer(self, question: Probabilities | Means, budget: float) -> Answer[Any]:
        from pytest_qomino._boolean.circuits.machine import Machine
        from pytest_qomino._boolean.circuits.running import run
        from pytest_qomino._boolean.comparing import TIGHT
        from pytest_qomino._boolean.functions.columns import Columns

        algebra, wires = Columns([], num_rows=1), sorted(question.wires)
        ones = {wire: algebra.true for _, (wire,) in question.run.start.vectors}
        machine = Machine(algebra, ones, algebra.true, TIGHT)
        try:
            run(machine, question.run.steps)
        except Unfit:
            raise Unfit from None
        if machine.clusters or machine.loss > _MAX_LOSS:
            raise Unfit
        end = sum(1 << place for place, wire in enumerate(wires) if machine.bit(wire) == algebra.true)
        return ask(replace(question, run=Run(Placed(State.basis(end, len(wires)), wires), [])))
