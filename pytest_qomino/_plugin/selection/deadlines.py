"""Keep the cost of tracing from failing a test on one of Hypothesis's limits of time."""

from collections.abc import Generator
from typing import Any

import pytest

from pytest_qomino._selection.recording.observer import Observer

_TOO_SLOW = ("DeadlineExceeded", "FailedHealthCheck")


class Deadlines:
    def __init__(self, observer: Observer) -> None:
        self._observer = observer

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, Any]:
        """Such a test runs again untraced. Its examples share their fixtures anyway."""
        __tracebackhide__ = True
        try:
            return (yield)
        except Exception as error:
            if not _is_too_slow(error):
                raise
        self._observer.reads.add(self._observer.current_trace(), "tracer:")
        with self._observer.tracer.paused():
            return item.runtest()


def _is_too_slow(error: BaseException) -> bool:
    if isinstance(error, BaseExceptionGroup):
        return all(map(_is_too_slow, error.exceptions))
    return type(error).__module__ == "hypothesis.errors" and type(error).__name__ in _TOO_SLOW
