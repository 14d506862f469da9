"""Prove two circuits that measure alike the same, by asking about gates alone.

Their measurements are deferred, and the measured wires compared whole. If those gates agree, so do the
circuits. If they do not, nothing follows.
"""

from collections.abc import Iterator
from dataclasses import replace

from pytest_qomino._core.errors import Unfit
from pytest_qomino._equivalence.last_phases import without_last_phases
from pytest_qomino._exact.deferred import Deferred, deferred
from pytest_qomino._exact.steps import as_one_sequence, steps_of
from pytest_qomino._questions.agreement import Agreement, OnlyRotationsAreMissing
from pytest_qomino._questions.contract import Answer, Engine
from pytest_qomino._questions.planner import Refusal, ask
from pytest_qomino._questions.processes import Process, SameProcess

_START_COST, _GATE_COST = 5000, 100
_DIFFERENT = (
    "Before their final measurements they differ, though perhaps only by phases that those hide. To find out,"
    " remove the measurements from both."
)


class Deferral(Engine[SameProcess], answers=(SameProcess,)):
    def cost(self, question: SameProcess) -> float | None:
        return _cost(question)

    def answer(self, question: SameProcess, budget: float) -> Answer[Agreement]:
        reason = ""
        for stronger in _about_gates(question):
            try:
                answer = ask(stronger, budget)
            except Refusal:
                continue
            if answer.value.holds:
                return answer
            if not stronger.actual.ancillas:
                reason = _DIFFERENT
        raise Unfit(reason)


class DeferralButForRotations(Engine[OnlyRotationsAreMissing], answers=(OnlyRotationsAreMissing,)):
    def cost(self, question: OnlyRotationsAreMissing) -> float | None:
        return _cost(question.comparison) if isinstance(question.comparison, SameProcess) else None

    def answer(self, question: OnlyRotationsAreMissing, budget: float) -> Answer[Agreement]:
        assert isinstance(question.comparison, SameProcess)
        for stronger in _about_gates(question.comparison):
            try:
                return ask(OnlyRotationsAreMissing(stronger))
            except Refusal:
                continue
        raise Unfit


def _cost(question: SameProcess) -> float | None:
    actual, expected = question.actual, question.expected
    if question.initial is not None or not isinstance(expected, Process):
        return None
    if not expected.finals and as_one_sequence(expected.steps) is not None:
        return None
    return _START_COST + _GATE_COST * (actual.num_gates + expected.num_gates)


def _about_gates(question: SameProcess) -> list[SameProcess]:
    """Return questions about gates alone. Each is enough, if it holds."""
    assert isinstance(question.expected, Process)
    if "deferred" not in question.cache:  # A second try, with more budget, goes on where the first stopped.
        question.cache["deferred"] = list(_deferred_questions(question, question.expected))
    return list(question.cache["deferred"])


def _deferred_questions(question: SameProcess, expected: Process) -> Iterator[SameProcess]:
    circuit, reference = (
        deferred(side.steps, 1 + max(side.wires, default=0)) for side in (question.actual, expected)
    )
    partner: dict[int | None, int] = dict(zip(expected.clbits, question.actual.clbits, strict=True))
    partner |= dict(zip(expected.finals, question.actual.finals, strict=True))
    keys = [(partner.get(clbit, clbit), turn) for clbit, turn in reference.records]
    if sorted(keys, key=repr) != sorted(circuit.records, key=repr):
        raise Unfit("they do not measure and reset alike")
    gates = _unmeasured(expected, reference, list(reference.records.values()))
    stronger = replace(
        question,
        actual=_unmeasured(question.actual, circuit, [circuit.records[key] for key in keys]),
        expected=gates,
        tolerance=question.tolerance._replace(checks_phase=False),
        written=None if reference.records else question.written,
    )
    yield stronger
    if expected.program is not None and (
        shorter := without_last_phases(expected.program, expected.finals.values())
    ):
        sequence = as_one_sequence(steps_of(shorter.body))
        if sequence is not None and not reference.records:
            written = stronger.written and stronger.written._replace(
                circuit=shorter.block.circuit(shorter.frame)
            )
            yield replace(stronger, expected=replace(gates, steps=[sequence]), written=written)


def _unmeasured(process: Process, gates: Deferred, records: list[int]) -> Process:
    ends = [*process.output_wires, *records]
    return Process([gates.gates], process.starts, ends, ancillas=(*process.ancillas, *records))
