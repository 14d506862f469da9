"""The pytest plugin. It loads in every run, so it imports little until a test makes a check.

PYTEST_DONT_REWRITE
"""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

import pytest

# pytest compiles a plugin's modules itself, to rewrite their asserts, and does so in every run if it cannot
# write bytecode. These have none, so they go past its import hook and use the installer's bytecode.
_finders, sys.meta_path = sys.meta_path, [f for f in sys.meta_path if not hasattr(f, "mark_rewrite")]
try:
    from pytest_qomino._plugin import checks, options
finally:
    sys.meta_path = _finders

if TYPE_CHECKING:
    from pytest_qomino._core.verdict import Verdict

pytest_plugins = ["pytest_qomino._selection.plugin"]


def pytest_addoption(parser: pytest.Parser) -> None:
    options.add_options(parser)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        f"noisy(backend='{options.DEFAULT_NOISY_BACKEND}', **settings): judge this test's circuits on a "
        "noisy device, with any of qomino's settings.",
    )
    config.addinivalue_line(
        "markers", "ideal(**settings): judge this test's circuits without noise, in any run."
    )
    config.pluginmanager.register(checks.Checks(config), "qomino-checks")
    if config.getoption("qomino_report") and not hasattr(config, "workerinput"):
        from pytest_qomino._report.reporter import Reporter

        config.pluginmanager.register(Reporter(config), "qomino-report")


@pytest.fixture(scope="session")  # Hypothesis objects to fixtures of a narrower scope.
def qomino_assert() -> "Callable[..., Verdict]":
    """Assert that a circuit does what is expected: `qomino_assert(circuit, expected, **settings)`."""
    from pytest_qomino._api import qomino_assert

    return qomino_assert
