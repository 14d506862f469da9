"""A `Snapshot` catches mutants, and none of them writes one."""

import pytest_qomino._expectations.snapshot
import pytest_qomino._plugin.snapshots.ledger  # noqa: F401

LIB = """
from qiskit.circuit import Gate

def bell():
    circuit = QuantumCircuit(2)
    circuit.h(0)
    circuit.append(Gate("pulse", 1, []), [1])
    return circuit
"""
TESTS = """
from pytest_qomino import Snapshot

def test_bell(qomino_assert):
    qomino_assert(lib.bell(), Snapshot())
"""


def test_mutants_are_checked_against_what_the_first_run_stored(project, quick_start):
    project.make(LIB, TESTS)
    run = project.mutate("--qomino-update-snapshots")
    assert {mutant["status"] for mutant in project.on_line(run, "circuit.h(0)").values()} == {"killed"}
    on_pulse = project.on_line(run, 'circuit.append(Gate("pulse", 1, []), [1])').values()
    assert {mutant["status"] for mutant in on_pulse} - {"invalid"} == {"killed"}
    (path,) = project.path.rglob("*.snap")
    assert "qubits(2)\nh 0\nopaque('pulse') 1\nchecksum" in path.read_text(encoding="utf-8")
