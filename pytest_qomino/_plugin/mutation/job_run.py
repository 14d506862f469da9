"""Run the tests of one job, in a process that ends with them."""

import contextlib
import os
from collections.abc import Callable, Generator, Mapping
from types import CodeType
from typing import Any

import numpy as np
import pytest

from pytest_qomino._core.scope import current_scope
from pytest_qomino._gate_calls.call import HeardCall, Site
from pytest_qomino._gate_calls.changes import Change
from pytest_qomino._gate_calls.listening import listening
from pytest_qomino._mutation import comparing, holding, mutating, watching
from pytest_qomino._mutation.jobs import Outcome
from pytest_qomino._plugin.hypothesis_internals import make_repeatable
from pytest_qomino._plugin.mutation import outcomes
from pytest_qomino._plugin.mutation.guard import Guard
from pytest_qomino._plugin.options import MARKERS

_MAX_EDITS = 20_000
_WEIGHTIEST_FIRST = ("caught", "raised", "excused")

_Ending = tuple[Outcome, str]


class JobRun:
    """Applies the job's mutant from its creation on."""

    def __init__(
        self,
        job: dict[str, Any],
        *,
        guard: Guard,
        send: Callable[[dict[str, Any]], None],
        is_own: Callable[[str], bool],
        original: Callable[[str], str],
    ) -> None:
        """`original` gives the real path of a file, or of the one that it is a copy of."""
        self.tests: list[str] = job["tests"]
        file, line, column, end = job["site"]
        self._site, self._change = Site(file, line, column, tuple(end)), Change(*job["change"])
        self._is_applied, self._guard, self._send = job["is_applied"], guard, send
        self._is_reached, self._is_repeat = False, job["is_repeat"]
        if self._is_repeat:
            np.random.seed()  # noqa: NPY002  # Every fork starts with the same state.
        self._edits: list[mutating.Edit] | None = []
        self._test = ""
        self._changed_in: set[str] = set()
        self._held: dict[str, Any] = {}
        self._taken_names: list[str] = []
        self._endings: list[_Ending] = []
        self._checks: list[Any] = []
        self._uncollected: dict[str, _Ending] = {}
        self._phases = watching.PhaseWatch(is_own)
        self._listeners = contextlib.ExitStack()
        if self._is_applied:
            self._listeners.enter_context(
                listening(self._on_call, lambda other: original(other) == original(file), [job["method"]])
            )
        self._has_forked = False
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(before=self._on_fork)
        self._watch = watching.CircuitWatch(is_own) if job["is_watched"] else None
        if self._watch:
            self._listeners.enter_context(listening(self._watch.on_call, is_own, watching.METHODS))

    def run(self, items: Mapping[str, pytest.Item]) -> None:
        self._guard.seal()
        scope = current_scope()
        scope.hardware, scope.finds_suspects = None, False
        if self._is_repeat and items:
            flags = next(iter(items.values())).config.option
            if isinstance(getattr(flags, "randomly_seed", None), int):
                flags.randomly_seed ^= 1
        has_passed = True
        for test, following in zip(self.tests, [*self.tests[1:], ""], strict=True):
            self._test = test
            if self._watch:
                self._watch.test = test
            item = items.get(test)
            outcome, message = self._judged(item, items.get(following)) if item else self._missing(test)
            self._send({"outcome": outcome, "message": message})
            has_passed &= outcome in ("passed", "excused")
            if outcome == "caught" and self._is_applied:
                break
        self._finish(has_passed)

    def fail_on_import(self, error: BaseException) -> None:
        outcome, message = self._or_refused(outcomes.of_failure(error))
        for _ in self.tests:
            self._send({"outcome": outcome, "message": message})

    def pytest_exception_interact(self, node: Any, call: pytest.CallInfo[Any]) -> None:
        if isinstance(node, pytest.Collector) and call.excinfo:
            error = call.excinfo.value
            is_of_conftest = type(error).__name__.startswith("Conftest")
            cause = (
                error.__cause__
                if is_of_conftest or isinstance(error, pytest.Collector.CollectError)
                else None
            )
            self._uncollected[node.nodeid] = self._or_refused(outcomes.of_failure(cause or error))

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, Any]:
        if self._watch is None or self._test != self.tests[-1] or not isinstance(item, pytest.Function):
            return (yield)
        code = _code_to_extend(item)
        frame = holding.TestFrame(code) if code else None
        result = yield
        self._taken_names = list(vars(item.module))
        self._held = frame.circuits() if frame else {}
        return result

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, Any]:
        report = yield
        self._checks += getattr(report, "qomino_checks", ())
        if report.failed:
            self._endings.append(
                outcomes.of_failure(call.excinfo.value if call.excinfo else None, self._checks)
            )
        elif report.skipped:
            self._endings.append(("excused", ""))
        return report

    def _on_call(self, call: HeardCall) -> None:
        __tracebackhide__ = True
        if call.site._replace(file=self._site.file) != self._site:
            return call.run()
        self._is_reached = True
        self._guard.seal()
        edits = mutating.run_changed(call, self._change)
        if edits is None or any(not isinstance(new, list) or new != [old] for old, new in edits):
            self._changed_in.add(self._test)
        if edits is None or self._edits is None or len(self._edits) > _MAX_EDITS:
            self._edits = None
        else:
            self._edits += edits
        return None

    def _on_fork(self) -> None:
        self._has_forked = True

    def _judged(self, item: pytest.Item, following: pytest.Item | None) -> _Ending:
        """A catch counts only if it happens twice. The second run also tears every fixture down."""
        ending = self._ending(item, item.parent if following is item else following)
        if ending[0] == "caught" and self._is_applied and self._ending(item, None)[0] != "caught":
            return "unsteady", ending[1]
        return ending

    def _ending(self, item: pytest.Item, following: Any) -> _Ending:
        self._endings, self._checks, self._guard.refused = [], [], ""
        make_repeatable(item)
        item.repr_failure = lambda *_, **__: ""  # type: ignore[method-assign]  # It takes longer than most tests.
        item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        if not self._endings:
            return "passed", ""
        return self._or_refused(min(self._endings, key=lambda ending: _WEIGHTIEST_FIRST.index(ending[0])))

    def _missing(self, test: str) -> _Ending:
        failures = (
            ending for node, ending in self._uncollected.items() if test.startswith(node) or node == "."
        )
        return next(failures, ("unavailable", f"{test} was not collected."))

    def _or_refused(self, ending: _Ending) -> _Ending:
        return ("unavailable", f"It needs {self._guard.refused}.") if self._guard.refused else ending

    def _finish(self, has_passed: bool) -> None:
        phase_counts = self._phases.phase_counts
        self._listeners.close()
        # What the call did in a fork is not seen here, so nothing may be concluded from the rest.
        saw_the_call = self._is_reached and not self._has_forked
        result: dict[str, Any] = {"is_reached": saw_the_call, "phase_counts": phase_counts}
        result["changed_in"] = sorted(self._changed_in)
        if has_passed and self._watch:
            result["held"] = {name: watching.described(value, {}) for name, value in self._held.items()}
            result["taken_names"] = self._taken_names
            result["circuits"] = self._watch.circuits(tries_calls=self._is_repeat)
        elif has_passed and saw_the_call and self._edits is not None:
            result["is_idle"] = comparing.are_idle(self._edits, phase_counts=phase_counts)
        self._send({"result": result})


def _code_to_extend(item: pytest.Function) -> CodeType | None:
    """A check for one case of a test would fail the others, and one on a device would be another check."""
    is_shared = hasattr(item, "callspec") or (item.cls is not None and item.cls.__subclasses__())
    if is_shared or hasattr(item.function, "hypothesis") or any(map(item.get_closest_marker, MARKERS)):
        return None
    name = ".".join(
        node.name for node in item.listchain() if isinstance(node, pytest.Class | pytest.Function)
    )
    return holding.code_to_extend(item.function, name=name, fixtures=item.fixturenames)
