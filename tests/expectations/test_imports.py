"""An exact check starts quickly, since it leaves the heavy libraries alone."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest_qomino

_PROGRAM = """
import sys

import numpy as np
import qiskit.circuit.library, qiskit.primitives, qiskit.quantum_info
from qiskit import QuantumCircuit

loaded_by_qiskit = set(sys.modules)

import pytest_qomino as qomino

bell = QuantumCircuit(2)
bell.h(0)
bell.cx(0, 1)
for expected in [
    np.array([1, 0, 0, 1]) / 2**0.5,
    qomino.Distribution({"00": 0.5, "11": 0.5}),
    qomino.Expectation("ZZ", 1),
    qomino.PostSelected("1", {0: "1"}),
    qomino.Equivalent(bell.copy()),
]:
    assert qomino.check(bell, expected).passed
added = set(sys.modules) - loaded_by_qiskit
print(sorted(name for name in added if name.startswith(("scipy.", "qiskit_aer"))))
"""


def test_a_passing_exact_check_imports_no_aer_and_no_more_of_scipy_than_qiskit_does():
    done = subprocess.run([sys.executable, "-c", _PROGRAM], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (0, "[]\n"), done.stderr


def test_type_checkers_see_the_names_that_load_and_from_the_same_modules():
    stub = ast.parse(Path(pytest_qomino.__file__).with_suffix(".pyi").read_bytes())
    declared = {alias.asname: node.module for node in stub.body for alias in node.names}
    assert declared == {name: f"pytest_qomino.{module}" for name, module in pytest_qomino._MODULES.items()}
