"""Failures that no verdict raised: what went wrong, where, and how to see it again."""

import re
import traceback
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from pytest_qomino._plugin.checks import Checks
from pytest_qomino._plugin.replay import names_of, replay_command
from pytest_qomino._plugin.tracebacks import errors_beside_verdicts, place_of

MAX_MESSAGE_LENGTH = 2000
_ECHO = re.compile(r"contains \d+ failed subtests?")


class Failures:
    """Runs where the exceptions are: under xdist, in each worker. It leaves its findings on the reports."""

    def __init__(self, config: pytest.Config, scope: Checks) -> None:
        self._config, self._scope = config, scope

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        report = yield
        if report.failed:
            excinfo = getattr(getattr(report, "call", None), "excinfo", None)
            report.qomino_failures = [self._described(collector, excinfo and excinfo.value, _message(report))]
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, Any]:
        report = yield
        values = getattr(getattr(item, "callspec", None), "params", {}).values()
        if any(isinstance(value, bytes) for value in values):
            report.qomino_has_bytes = True  # Their escapes in the test's id stand for no letters.
        if report.failed:
            error = call.excinfo.value if call.excinfo else None
            if isinstance(error, BaseExceptionGroup):
                parts = errors_beside_verdicts(error)
                report.qomino_failures = [self._described(item, part, _text(part)) for part in parts]
            elif not any(record["raised"] for record in getattr(report, "qomino_checks", ())):
                report.qomino_failures = [self._described(item, error, _message(report))]
            else:
                report.qomino_failures = []
        return report

    def _described(
        self, node: pytest.Item | pytest.Collector, error: BaseException | None, message: str
    ) -> dict[str, Any]:
        root, place = self._config.rootpath, None
        found = error and place_of(error, root, node.path)
        if not found and isinstance(node, pytest.Item) and node.location[1] is not None:
            found = root / node.location[0], node.location[1] + 1
        if found:
            file = found[0].relative_to(root) if found[0].is_relative_to(root) else Path(found[0].name)
            place = f"{file.as_posix()}:{found[1]}"
        replay = replay_command(self._config, node.path, names_of(node), self._scope.run_settings())
        return {"message": message, "place": place, "replay": replay}


def failures_on(report: Any, config: pytest.Config, scope: Checks) -> list[dict[str, Any]]:
    """Return the `message`, `place` and `replay` of each failure on `report` that no verdict raised."""
    if not report.failed or (isinstance(report.longrepr, str) and _ECHO.fullmatch(report.longrepr)):
        return []  # pytest fails a test once more for its failed subtests.
    if hasattr(report, "qomino_failures"):
        return list(report.qomino_failures)
    # No test made this report. xdist does, for a worker that crashed.
    file, _, name = report.nodeid.partition("::")
    name = re.sub(r"@[^\]]*$", "", name) if config.getoption("dist", None) == "loadgroup" else name
    replay = replay_command(config, config.rootpath / file, [name] if name else [], scope.run_settings())
    return [{"message": _message(report), "place": None, "replay": replay}]


def _message(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message[:MAX_MESSAGE_LENGTH] if crash else str(report.longrepr)[-MAX_MESSAGE_LENGTH:])


def _text(error: BaseException) -> str:
    return "".join(traceback.format_exception_only(error)).strip()[:MAX_MESSAGE_LENGTH]
