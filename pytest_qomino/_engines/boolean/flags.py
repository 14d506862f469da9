"""Prove a circuit that flips a flag by gates that are classical only when the flag is in the X basis."""

from pytest_qomino._core.errors import Unfit, UsageError
from pytest_qomino._questions.contract import Answer, Engine
from pytest_qomino._questions.functions import Computation, ComputesFunction
from pytest_qomino._questions.planner import ask

_AFTER_OTHER_PROOFS = 1e9
_MAX_FLAGS = 3


class FlagInTheXBasis(Engine[ComputesFunction], answers=(ComputesFunction,)):
    """A fault there need be none of the circuit's. Its input is left for a simulator to try."""

    def cost(self, question: ComputesFunction) -> float | None:
        return None if question.stays_classical else _AFTER_OTHER_PROOFS

    def answer(self, question: ComputesFunction, budget: float) -> Answer[Computation]:
        from pytest_qomino._boolean.x_basis import flags_of, in_x_basis

        specification = question.task.specification
        for flag in flags_of(question.task)[:_MAX_FLAGS] if question.findings.is_entangled else ():
            task = in_x_basis(question.task, flag)
            try:
                answer = ask(ComputesFunction(task, stays_classical=True))
            except UsageError:  # No proof fits, or the function does more with the flag.
                continue
            if (fault := answer.value.comparison.fault) is None:
                return answer
            for bits in (fault.point.bits, getattr(fault, "other", fault.point.bits)):
                question.findings.suspicious.append(specification.input_of(task.specification.named(bits)))
        raise Unfit
