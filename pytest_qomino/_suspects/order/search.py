"""Try other orders on a circuit that failed. Only the exact check can say that one is right."""

import contextlib
import math
import warnings
from collections.abc import Iterable
from dataclasses import replace

from pytest_qomino._assertions.assertion import Assertion
from pytest_qomino._core.errors import LimitError, Unfit
from pytest_qomino._core.limits import NARROW_WIRES
from pytest_qomino._questions.bits import MapsBits
from pytest_qomino._questions.functions import ComputesFunction
from pytest_qomino._questions.planner import at_most
from pytest_qomino._questions.processes import Process, SameProcess
from pytest_qomino._questions.states import StateIs
from pytest_qomino._suspects.order.evidence import Evidence
from pytest_qomino._suspects.order.guesses import likely_orders, other_orders
from pytest_qomino._suspects.order.reordering import Reordering

HIDDEN_ERRORS: tuple[type[Exception], ...] = (Exception,)
# In the planner's microseconds.
_LEAST_CEILING, _CEILING_FACTOR = 300_000, 10
_FOR_GUESSES = 30_000
_EDITING, _EDITING_A_GATE = 400, 10
_MAX_TRIES = 6
_MAX_INFIDELITY = 0.01  # Past this, two orders might both come near enough.


def find_reordering(assertion: Assertion, cost: float) -> Reordering | None:
    """Return an order in which the check passes. `cost` is the check's: infinite if it was refused."""
    program = assertion.case.program
    if max(program.num_qubits, len(program.written)) < 2:
        return None
    # The verdict stands, whatever goes wrong in here.
    with warnings.catch_warnings(action="ignore"), contextlib.suppress(*HIDDEN_ERRORS):
        return _Search(assertion, cost).run()
    return None


def proves_a_bug(reordering: Reordering, assertion: Assertion) -> bool:
    """Tell whether a circuit that is right in that order must be wrong as it is.

    It must if a unitary is expected on every input: some input then sets just one of the bits that moved.
    A result that has changed places with a bit which is not compared proves nothing: that may be its copy.
    """
    question = _question_of(assertion)
    if not isinstance(question, SameProcess) or question.initial is not None or reordering.starts:
        return False
    actual, expected = question.actual, question.expected
    if not isinstance(expected, Process) or expected.clbits or actual.clbits:
        return False
    outputs = [*expected.ends, *expected.finals.values()]
    unmeasured = Process(expected.steps, expected.starts, outputs)
    if not unmeasured.is_isometry or len(expected.starts) != len(outputs):
        return False
    if question.tolerance.infidelity > _MAX_INFIDELITY:
        return False
    if reordering.clbits:
        return reordering.clbits.keys() <= actual.finals.keys()
    if not reordering.ends.keys().isdisjoint(actual.ends):
        return True
    return not reordering.are_results_right and reordering.ends.keys() <= set(actual.finals.values())


class _Search:
    def __init__(self, assertion: Assertion, cost: float) -> None:
        self._assertion, self._program = assertion, assertion.case.program
        self._tried: list[Reordering] = []
        self._is_decided = cost < math.inf
        self._ceiling = max(_LEAST_CEILING, _CEILING_FACTOR * cost) if self._is_decided else _LEAST_CEILING
        self._work = cost + _EDITING + _EDITING_A_GATE * len(self._program.block.instructions)

    def run(self) -> Reordering | None:
        case, question = self._assertion.case, _question_of(self._assertion)
        tolerance = 2 * math.sqrt(case.settings.max_infidelity) + 2 * (case.settings.atol or 0)
        evidence = Evidence(question, self._program, tolerance)
        with at_most(self._ceiling):
            found = self._first_right(evidence.by_results(), _MAX_TRIES)
        if found is not None or evidence.rules_out_any:
            return found
        found = self._first_right(evidence.by_gates(), _MAX_TRIES)
        if found is not None or (evidence.has_gates and self._program.num_qubits > NARROW_WIRES):
            return found
        with at_most(self._ceiling):
            found = self._first_right(likely_orders(case), _MAX_TRIES)
            found = found or self._first_right(other_orders(case), _FOR_GUESSES / self._work)
        is_whole = isinstance(question, (StateIs, SameProcess, ComputesFunction, MapsBits))
        return found and replace(found, is_conclusive=is_whole and not evidence.is_of_one_bitstring)

    def _first_right(self, candidates: Iterable[Reordering], max_tries: float) -> Reordering | None:
        stop = len(self._tried) + max_tries
        with contextlib.suppress(Unfit, LimitError):
            for candidate in candidates:
                if len(self._tried) + 1 > stop:
                    break
                if candidate not in self._tried:
                    self._tried.append(candidate)
                    if self._passes(candidate):
                        return candidate
        return None

    def _passes(self, reordering: Reordering) -> bool:
        try:
            return self._assertion.on(reordering.undone_in(self._program)).exact().passed
        except (Unfit, ValueError):  # In another order it may be too dear, or have two readings.
            return False


def _question_of(assertion: Assertion) -> object:
    try:
        return assertion.question()
    except NotImplementedError:
        return None
