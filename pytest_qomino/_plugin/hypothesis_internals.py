"""Hypothesis fails an example that takes 200 ms, as the first noisy check of a process does."""

from datetime import timedelta
from types import ModuleType

import pytest

from pytest_qomino._plugin.options import FIXTURES

_DEFAULT_DEADLINE = timedelta(milliseconds=200)


def lift_deadline(item: pytest.Item) -> None:
    """Take the default deadline off a Hypothesis test that has our fixture, or whose module imports us."""
    function = getattr(item, "function", None)
    # Hypothesis's own pytest plugin changes a test's settings through this attribute, too.
    settings = getattr(function, "_hypothesis_internal_use_settings", None)
    if function is None or settings is None or settings.deadline != _DEFAULT_DEADLINE:
        return
    values = getattr(getattr(item, "module", None), "__dict__", {}).values()
    imported = (value for value in values if callable(value) or isinstance(value, ModuleType))
    origins = (getattr(value, "__module__", None) or getattr(value, "__name__", "") for value in imported)
    has_fixture = not FIXTURES.isdisjoint(getattr(item, "fixturenames", ()))
    if has_fixture or any(str(name).startswith("pytest_qomino") for name in origins):
        function._hypothesis_internal_use_settings = type(settings)(settings, deadline=None)


def make_repeatable(item: pytest.Item) -> None:
    """Give a Hypothesis test the same examples in every run. It neither shrinks nor stores a failure."""
    function = getattr(item, "function", None)
    settings = getattr(function, "_hypothesis_internal_use_settings", None)
    if function is not None and settings is not None:
        from hypothesis import HealthCheck, Phase

        function._hypothesis_internal_use_settings = type(settings)(
            settings,
            derandomize=True,
            database=None,
            deadline=None,
            phases=[phase for phase in settings.phases if phase in (Phase.explicit, Phase.generate)],
            suppress_health_check=list(HealthCheck),
        )
