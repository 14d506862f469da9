"""Which turn it is."""

from collections.abc import Callable, Iterable
from typing import Any

import pytest

from pytest_qomino._core.turns import Turn
from pytest_qomino._plugin.item_checks import let_off
from pytest_qomino._plugin.replay import names_of
from pytest_qomino._plugin.tracebacks import verdicts_in


class Turns:
    """The turn of the current test, and that of each shared fixture that is set up."""

    def __init__(self) -> None:
        self._files: dict[str, Turn] = {}
        self._test: Turn | None = None
        self._fixtures: dict[str, Turn] = {}

    def end_test(self) -> None:
        self._test = None

    def end_fixture(self, request: pytest.FixtureRequest) -> None:
        self._fixtures.pop(str(request.fixturename), None)

    def current(self, item: pytest.Item | None, shared: Any, file: str) -> list[Turn]:
        """Return the turns that bear on `item`, or on the `shared` fixture's request. Its own comes last.

        With neither, it is the turn of the `file` that was collected last.
        """
        if shared is not None:
            name = shared.fixturename
            if name not in self._fixtures:
                self._fixtures[name] = Turn(
                    f"fixture {shared.node.name} {name} {shared.param_index}", is_shared=True
                )
            others = (other for other in shared.fixturenames if other != name)
            return [*self._of_fixtures(others), self._fixtures[name]]
        if item is None:
            return [self._files.setdefault(file, Turn(f"file {file}", is_shared=True))]
        if self._test is None:
            self._test = Turn("::".join([item.path.name, *names_of(item)]))
        return [*self.shared_by(item), *self._test.with_example()]

    def shared_by(self, item: pytest.Item) -> list[Turn]:
        """Return the turns of the shared fixtures that `item` uses."""
        request = getattr(item, "_request", None)  # It also knows those that were asked for by name.
        return self._of_fixtures(request.fixturenames if request else ()) if self._fixtures else []

    def _of_fixtures(self, names: Iterable[str]) -> list[Turn]:
        wanted = set(names)
        return [turn for name, turn in self._fixtures.items() if name in wanted]

    def settle(
        self,
        item: pytest.Item,
        report: Any,
        call: pytest.CallInfo[None],
        replay: Callable[[pytest.Item], str],
    ) -> None:
        """Complete a report of `item`. What rests on a dry run's rehearsal neither passes nor fails."""
        turns = self.shared_by(item) + ([self._test] if self._test else [])
        error = call.excinfo.value if call.excinfo else None
        if any(turn.is_rehearsed for turn in turns):
            is_misled = isinstance(error, (AssertionError, pytest.fail.Exception)) and not verdicts_in(error)
            if report.when == "call" and (report.passed or is_misled):
                let_off(item, report, "skip", "a dry run sends no shots")
            return
        rests_on_shots = any(turn.has_drawn_shots for turn in turns) and not verdicts_in(error)
        if report.failed and rests_on_shots and hasattr(report.longrepr, "addsection"):
            report.longrepr.addsection("qomino", f"The same shots again: {replay(item)}")
