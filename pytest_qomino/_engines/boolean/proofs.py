"""Prove that a circuit computes a function: input by input, by polynomials, or by decision diagrams."""

import contextlib
import random
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pytest_qomino._core.errors import Unfit
from pytest_qomino._core.limits import MAX_DIAGRAM_NODES, MAX_LISTED_BITS
from pytest_qomino._exact.steps import Event
from pytest_qomino._questions.contract import Answer, Engine
from pytest_qomino._questions.functions import Computation, ComputesFunction

if TYPE_CHECKING:
    from pytest_qomino._boolean.comparing import FunctionComparison

GATE_COST = 10
_CALL_COST = 3
_ROWS_IN_A_MICROSECOND = 20_000
_MAX_LISTED_WORK = 2**36  # Gates times inputs.
_LEAST_NODES = 2**20
_TRIAL_INPUTS = 1024


class EveryInput(Engine[ComputesFunction], answers=(ComputesFunction,)):
    """Calls the function on plain integers, so it takes any function."""

    def cost(self, question: ComputesFunction) -> float | None:
        width = question.task.specification.width
        if width > MAX_LISTED_BITS or question.num_gates << width > _MAX_LISTED_WORK:
            return None
        return _CALL_COST * 2**width + question.num_gates * (GATE_COST + 2**width / _ROWS_IN_A_MICROSECOND)

    def answer(self, question: ComputesFunction, budget: float) -> Answer[Computation]:
        from pytest_qomino._boolean.comparing import compare

        specification = question.task.specification
        inputs = list(filter(specification.admits, range(2**specification.width)))
        if not inputs:
            raise specification.refuse_empty()
        with _noting_obstacles(question):
            if len(inputs) > 16 * _TRIAL_INPUTS:  # Decline before the function has been called on them all.
                compare(question.task, *specification.listed(random.Random(0).sample(inputs, _TRIAL_INPUTS)))
            algebra, wanted = specification.listed(inputs)
            comparison = compare(question.task, algebra, wanted)
        if comparison.fault is None and algebra.num_results:
            raise Unfit  # Each input met just one result of each measurement.
        return proved(question, comparison, "every input")


class ByPolynomials(Engine[ComputesFunction], answers=(ComputesFunction,)):
    """It goes before the diagrams, since where it fails, as on any carry, it fails at once."""

    def cost(self, question: ComputesFunction) -> float:
        return 10_000 + 2 * GATE_COST * question.num_gates

    def answer(self, question: ComputesFunction, budget: float) -> Answer[Computation]:
        from pytest_qomino._boolean.comparing import compare
        from pytest_qomino._boolean.functions.polynomials import Polynomials
        from pytest_qomino._boolean.paths import Tracer

        specification = question.task.specification
        algebra = Polynomials(specification.width)
        try:
            comparison = compare(question.task, algebra, Tracer(specification, algebra).wanted())
        except Unfit:
            raise Unfit from None  # The diagrams will say why.
        return proved(question, comparison, "polynomials")


class ByDiagrams(Engine[ComputesFunction], answers=(ComputesFunction,)):
    def cost(self, question: ComputesFunction) -> float:
        return 20_000 + 4 * GATE_COST * question.num_gates

    def answer(self, question: ComputesFunction, budget: float) -> Answer[Computation]:
        from pytest_qomino._boolean.comparing import compare
        from pytest_qomino._boolean.functions.algebra import TooLarge
        from pytest_qomino._boolean.functions.diagrams import Diagrams, within_memory
        from pytest_qomino._boolean.orders import orders
        from pytest_qomino._boolean.paths import Tracer

        task, causes = question.task, []
        # Sums and comparisons need nodes in proportion to the square of their width. Much more is in vain.
        enough = _LEAST_NODES + 32 * task.specification.width**2 + 64 * question.num_gates
        max_nodes = min(MAX_DIAGRAM_NODES, enough)
        num_results = sum(isinstance(step, Event) and step.operation.name == "measure" for step in task.steps)
        with _noting_obstacles(question):
            for order in orders(task):
                try:
                    with within_memory():
                        algebra = Diagrams(order, max_nodes, num_results)
                        comparison = compare(task, algebra, Tracer(task.specification, algebra).wanted())
                    return proved(question, comparison, "decision diagrams")
                except TooLarge as cause:
                    causes.append(str(cause))
                    max_nodes = min(max_nodes, 2 * _LEAST_NODES)
            raise Unfit(causes[0])


def proved(question: ComputesFunction, comparison: "FunctionComparison", method: str) -> Answer[Computation]:
    """Return the answer of a comparison on all inputs. What is forgiven is not proved."""
    doubt = ""
    if comparison.fault is None and comparison.angle > question.task.allowed:
        doubt = (
            f"tiny rotations of up to {comparison.angle:.2g} rad in all were forgiven, such as transpile()"
            " drops. To count them, give min_fidelity"
        )
    return Answer(Computation(comparison), method, doubt)


@contextlib.contextmanager
def _noting_obstacles(question: ComputesFunction) -> Iterator[None]:
    from pytest_qomino._boolean.circuits.transitions import Entangled

    try:
        yield
    except Unfit as cause:
        question.findings.obstacles.append(str(cause))
        question.findings.is_entangled |= isinstance(cause, Entangled)
        raise
