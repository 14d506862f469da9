"""Compare two circuits that stay nearly classical: one, and then the other undone, must do nothing."""

import math
from typing import TYPE_CHECKING

from isingcore.internal.packages import advice_for
from pytest_qomino._core.errors import Unfit
from pytest_qomino._core.message import bitstring
from pytest_qomino._exact.steps import as_one_sequence
from pytest_qomino._questions.agreement import Agreement, Witness
from pytest_qomino._questions.contract import Answer, Engine
from pytest_qomino._questions.functions import ComputesFunction
from pytest_qomino._questions.planner import Refusal, ask
from pytest_qomino._questions.processes import SameProcess

if TYPE_CHECKING:
    from pytest_qomino._boolean.faults import Fault

_START_COST, _GATE_COST = 200_000, 150  # With the chance that it is tried in vain.
_NEGLIGIBLE_CHANCE = 1e-5  # A looser tolerance may be meant to let rare results go wrong.


class SameOnBasisInputs(Engine[SameProcess], answers=(SameProcess,)):
    def cost(self, question: SameProcess) -> float | None:
        actual = question.actual
        if not question.num_inputs or actual.clbits or actual.finals or question.undone is None:
            return None
        return _START_COST + _GATE_COST * question.undone.num_gates

    def answer(self, question: SameProcess, budget: float) -> Answer[Agreement]:
        from pytest_qomino._boolean.comparing import Task
        from pytest_qomino._boolean.specification import Specification

        undone, tolerance = question.undone, question.tolerance
        assert undone is not None
        task = Task(
            steps=undone.steps,
            starts=undone.starts,
            ends=undone.ends,
            specification=Specification.identity(len(undone.starts), len(undone.ends)),
            allowed=tolerance.angle,
        )
        try:
            answer = ask(ComputesFunction(task, stays_classical=True))
        except Refusal:
            raise Unfit from None
        except ModuleNotFoundError as error:
            raise Unfit(advice_for(error.name)) from None
        fault, angle, phase = answer.value.comparison
        if fault is not None:
            if tolerance.infidelity > _NEGLIGIBLE_CHANCE and as_one_sequence(undone.steps) is None:
                raise Unfit(
                    "it differs after some results of its measurements or resets, which may be rare enough"
                    " for this min_fidelity"
                )
            return Answer(_differing(fault, question), answer.method)
        if tolerance.checks_phase:
            if phase is None or abs(abs(phase) - tolerance.angle) <= angle:
                raise Unfit
            if abs(phase) > tolerance.angle:
                return Answer(
                    Agreement(holds=False, fidelity=_fidelity(angle), wrong_phase=phase), answer.method
                )
        return Answer(Agreement(holds=True, fidelity=_fidelity(angle)), answer.method)


def _fidelity(most_angle: float) -> float | None:
    return 1.0 if math.sin(most_angle) ** 2 < 1e-9 else None


def _differing(fault: "Fault", question: SameProcess) -> Agreement:
    from pytest_qomino._boolean.faults import WrongOutput, WrongPhase

    label, undone = bitstring(fault.point.bits, question.num_inputs), question.undone
    assert undone is not None
    is_certain = not fault.point.ones and as_one_sequence(undone.steps) is not None
    if isinstance(fault, WrongOutput):
        if any(bit != fault.expected[wire] and wire not in undone.ends for wire, bit in fault.got.items()):
            raise Unfit  # A wire that is discarded need not end in 0.
        return Agreement(
            holds=False, fidelity=fault.chance if is_certain else None, witness=Witness({label: 1})
        )
    terms = dict.fromkeys([bitstring(fault.other, question.num_inputs), label], complex(0.5**0.5))
    fidelity = math.cos(fault.radians / 2) ** 2 if is_certain and isinstance(fault, WrongPhase) else None
    return Agreement(holds=False, fidelity=fidelity, witness=Witness(terms))
