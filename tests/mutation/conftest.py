"""A project without any check of ours, on which pytest leads in this process."""

import contextlib
import json
import os
import subprocess
import textwrap
from types import SimpleNamespace

import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator, Statevector  # noqa: F401

# pytester unloads what a run in this process imports, so load once what is slow or cannot be loaded twice.
import pytest_qomino._plugin.mutation.startup
import pytest_qomino._plugin.reporter
import pytest_qomino._plugin.selection.startup
from pytest_qomino._core.scope import Scope, entered
from pytest_qomino._mutation import comparing
from pytest_qomino._plugin.mutation import processes
from tests.mutation.nursery import Nursery
from tests.selection import conftest as selection

HEADER = """\
import functools, os, time
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator, Statevector
import lib
"""


class Project(selection.Project):
    def make(self, lib, tests):
        self.write(
            {
                "lib.py": "import functools\nfrom qiskit import QuantumCircuit\n" + textwrap.dedent(lib),
                "test_lib.py": HEADER + textwrap.dedent(tests),
            }
        )

    def mutate(self, *arguments, **keywords):
        """Return the run, with the `mutation` of its report."""
        run = self.run("--qomino-mutate", "--qomino-report=report.json", *arguments, **keywords)
        run.mutation = json.loads((self.path / "report.json").read_bytes())["mutation"]
        assert run.mutation is not None, run.output
        return run

    def on_line(self, run, text, file="lib.py"):
        """Return the mutants of the line that holds `text`, by the words of their change."""
        lines = (self.path / file).read_text(encoding="utf-8").splitlines()
        [number] = [number for number, line in enumerate(lines, 1) if text in line]
        mutants = [m for m in run.mutation["mutants"] if (m["path"], m["line"]) == (file, number)]
        return {mutant["change"].partition(": ")[2]: mutant for mutant in mutants}


@pytest.fixture(scope="session")
def _warm():
    with entered(Scope()):
        comparing.lowered(QuantumCircuit(1))
        pytest_qomino.check(QuantumCircuit(1), "0")


@pytest.fixture
def project(pytester, monkeypatch, _warm):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.setenv("PYTEST_PLUGINS", "pytest_qomino._plugin")
    return Project(pytester)


@pytest.fixture(scope="module")
def _nursery():
    with contextlib.closing(Nursery(os.environ | processes._NO_POOLS)) as nursery:
        yield nursery


@pytest.fixture
def quick_start(_nursery, monkeypatch):
    """For tests that are not about how a runner's interpreter starts."""
    monkeypatch.setattr(processes, "subprocess", SimpleNamespace(Popen=_nursery.start, PIPE=subprocess.PIPE))
