"""The hooks and fixtures that pytest finds in the plugin. They register its other parts."""

import os
from typing import TYPE_CHECKING

import pytest

from pytest_qomino._plugin import checks, options, snapshots
from pytest_qomino._selection import PIN_MARKER

if TYPE_CHECKING:
    from pytest_qomino._api import QominoAssert
    from pytest_qomino.primitives import Backend, Estimator, Sampler


def pytest_addoption(parser: pytest.Parser) -> None:
    options.add_options(parser)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Start to watch before the first conftest file imports any of the project."""
    if options.asks_for_history(early_config.known_args_namespace):
        from pytest_qomino._plugin.selection.startup import prepare

        prepare(early_config, early_config.known_args_namespace)
    if options.asks_for_mutants(early_config.known_args_namespace):
        from pytest_qomino._plugin.mutation import startup

        startup.prepare(early_config, early_config.known_args_namespace)


def pytest_cmdline_main(config: pytest.Config) -> int | None:
    if not (config.option.qomino_merge or config.option.qomino_import_junit):
        return None
    from pytest_qomino._plugin.selection.commands import add_to_history

    return add_to_history(config)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{PIN_MARKER}: run this test in every selection.")
    if options.asks_for_history(config.option):
        from pytest_qomino._plugin.selection.startup import register

        register(config)
    if options.asks_for_mutants(config.option):
        from pytest_qomino._plugin.mutation import startup

        startup.register(config)
    config.addinivalue_line(
        "markers",
        f"noisy(backend='{options.DEFAULT_NOISY_BACKEND}', **settings): judge this test's circuits on a "
        "noisy device, with any of qomino's settings.",
    )
    config.addinivalue_line(
        "markers", "ideal(**settings): judge this test's circuits without noise, in any run."
    )
    config.pluginmanager.register(scope := checks.Checks(config), "qomino-checks")
    config.pluginmanager.register(snapshots.Snapshots(config, scope), "qomino-snapshots")
    if config.getoption("qomino_report"):
        from pytest_qomino._plugin.failures import Failures

        config.pluginmanager.register(Failures(config, scope), "qomino-failures")
    if config.getoption("qomino_dry_run"):
        from pytest_qomino._plugin.dry_run import DryRun

        config.pluginmanager.register(DryRun(config, scope), "qomino-dry-run")
    if scope.names_a_device:
        from pytest_qomino._plugin.primitives.foreign import ForeignPrimitives

        config.pluginmanager.register(ForeignPrimitives(scope), "qomino-foreign-primitives")
    if config.option.qomino_reseed is not None or config.option.qomino_replay_seed is not None:
        from pytest_qomino._plugin.primitives import reseed

        reseed.register(config, scope)
    if os.environ.get("GITHUB_ACTIONS") == "true":
        from pytest_qomino._plugin.github import Defuser

        config.pluginmanager.register(Defuser(), "qomino-github")
    if config.getoption("qomino_locate"):
        from pytest_qomino._plugin.locate import LocatePlugin

        config.pluginmanager.register(LocatePlugin(config, scope), "qomino-locate")
    if config.getoption("qomino_report") and not hasattr(config, "workerinput"):
        from pytest_qomino._plugin.reporter import Reporter

        config.pluginmanager.register(Reporter(config, scope), "qomino-report")


@pytest.fixture(scope="session")  # Hypothesis objects to fixtures of a narrower scope.
def qomino_assert() -> "QominoAssert":
    """Assert that a circuit does what is expected: `qomino_assert(circuit, expected, **settings)`."""
    from pytest_qomino._api import qomino_assert

    return qomino_assert


@pytest.fixture(scope="session")
def qomino_sampler() -> "Sampler":
    """A `BaseSamplerV2` on the test's device, under its seed. `.calls` lists what the test ran on it."""
    from pytest_qomino.primitives import Sampler, _connection

    return _connection.shared(Sampler())


@pytest.fixture(scope="session")
def qomino_estimator() -> "Estimator":
    """A `BaseEstimatorV2` on the test's device, under its seed. `.calls` lists what the test ran on it."""
    from pytest_qomino.primitives import Estimator, _connection

    return _connection.shared(Estimator())


@pytest.fixture(scope="session")
def qomino_backend() -> "Backend":
    """A `BackendV2` on the test's device, under its seed. `.calls` lists what the test ran on it."""
    from pytest_qomino.primitives import Backend, _connection

    return _connection.shared(Backend())
