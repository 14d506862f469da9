"""A user's project, on which pytest runs in this process."""

import textwrap

# pytester unloads what a run in this process imports, so load once what is slow or cannot be loaded twice.
import coverage.tracer  # noqa: F401
import hypothesis.strategies  # noqa: F401
import numba  # noqa: F401
import pytest
import qiskit.visualization  # noqa: F401
import qiskit_aer  # noqa: F401
import qiskit_ibm_runtime.fake_provider  # noqa: F401
import stim  # noqa: F401
from qiskit import QuantumCircuit

import pytest_qomino._plugin.dry_run
import pytest_qomino._plugin.failures
import pytest_qomino._plugin.item_checks
import pytest_qomino._plugin.markers
import pytest_qomino._plugin.replay
import pytest_qomino._plugin.reporter
import pytest_qomino._plugin.selection.startup
import pytest_qomino._plugin.several_devices
import pytest_qomino._plugin.summary
import pytest_qomino._report.details
import pytest_qomino._suspects.search
from pytest_qomino._core.scope import Scope, entered

HEADER = """
import unittest
import pytest
from qiskit import QuantumCircuit
from pytest_qomino import check, qomino_assert

BELL = [2**-0.5, 0, 0, 2**-0.5]

def bell():
    circuit = QuantumCircuit(2)
    circuit.h(0)
    circuit.cx(0, 1)
    return circuit

def right(**settings):
    return qomino_assert(bell(), BELL, **settings)

def bug(**settings):
    return qomino_assert(bell(), "00", **settings)

def noise(**settings):
    return qomino_assert(bell(), BELL, backend="fake_manila", gamma=0.99, **settings)
"""

needs_subtests = pytest.mark.skipif(pytest.version_tuple < (9,), reason="pytest has subtests from 9.0")


class Project:
    def __init__(self, pytester):
        self.pytester, self.path = pytester, pytester.path

    def write(self, source, name="test_it.py"):
        """Write a test file that can call `right()`, `bug()` and `noise()`."""
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(HEADER + textwrap.dedent(source), encoding="utf-8")

    def run(self, *arguments):
        """Return pytester's result, with the `checks` on each test's reports by the test's name."""
        result = self.pytester.runpytest_inprocess(*arguments)
        result.output, result.checks = result.stdout.str() + result.stderr.str(), {}
        if recorder := getattr(result, "reprec", None):
            for call in getattr(recorder, "getcalls", lambda _: ())("pytest_runtest_logreport"):
                checks = result.checks.setdefault(call.report.nodeid.partition("::")[2], [])
                checks += getattr(call.report, "qomino_checks", ())
        return result


@pytest.fixture(scope="session")
def _late_imports():
    with entered(Scope()):  # Unseen by our own run.
        pytest_qomino.check(QuantumCircuit(1), "0", backend="fake_manila")


@pytest.fixture
def project(pytester, monkeypatch, _late_imports):
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", "pytest_qomino._plugin")
    # The plugin for unraisable exceptions ends each run with slow rounds of garbage collection.
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p no:unraisableexception -p no:cacheprovider -W error --tb=short")
    return Project(pytester)
