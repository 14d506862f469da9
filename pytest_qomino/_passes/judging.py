"""A check against `Transpiles`, from start to end. Only if the end is wrong are the stages looked at."""

from dataclasses import replace
from typing import Any

from pytest_qomino._core.errors import UsageError
from pytest_qomino._core.judged import Judged
from pytest_qomino._core.progress import watched
from pytest_qomino._core.scope import Scope
from pytest_qomino._core.settings import Settings
from pytest_qomino._passes.comparing import PassComparison
from pytest_qomino._passes.failure import Failure
from pytest_qomino._passes.running import Transpilation, read_passes, transpiled


def judge_passes(
    circuit: object,
    expected: Any,
    initial: object,
    qubits: object,
    parameters: object,
    settings: Settings,
    scope: Scope,
    *,
    clbits: object = None,
) -> Judged:
    """Stand in for `judge`, with passes as the `circuit`. Run them once, and judge what they give."""
    manager = read_passes(circuit)
    comparison = PassComparison.read(expected.circuit, initial, qubits, clbits, parameters, settings)
    run = transpiled(manager, comparison.circuit)
    with watched(scope.say):
        try:
            check = comparison.check(run.end)
            if check.exact.passed:
                run.end.layouts.refuse_doubt(run.end.circuit, check.program.source, comparison.circuit)
        except UsageError as error:
            raise type(error)(f"The circuit after {_last(run)} cannot be judged. {error}") from None
        if check.exact.decision == "bug":
            verdict, wrong = Failure(manager, run, comparison, check, scope).described()
            return Judged(verdict, settings, wrong)
        verdict = check.verdict(scope)
    reason = _reason_to_pass(run, comparison) if verdict.passed else f"after {_last(run)}, {verdict.reason}"
    return Judged(replace(verdict, reason=reason), settings, run.end.circuit)


def _last(run: Transpilation) -> str:
    return run.title(run.changes[-1]) if run.changes[1:] else "the passes"


def _reason_to_pass(run: Transpilation, comparison: PassComparison) -> str:
    if not run.passes:
        return "no pass ran, so the circuit is as it was."
    who = f"{run.passes[0].name} keeps" if len(run.passes) == 1 else f"the {len(run.passes)} passes keep"
    where = "every input" if comparison.initial is None else "that input"
    return f"{who} what the circuit does on {where}."
