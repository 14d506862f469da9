"""The details of a check stay small, whatever its size."""

import json
from pathlib import Path

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, Parameter

from pytest_qomino import Look, Verdict
from pytest_qomino._core.judged import Judged
from pytest_qomino._core.settings import Settings
from pytest_qomino._report import drawing
from pytest_qomino._report.details import gather_details


def details_of(circuit=None, **fields):
    judged = Judged(Verdict(outcome="bug", reason="", **fields), Settings.from_values({}), circuit)
    details = gather_details(judged, Path.cwd())()
    assert len(json.dumps(details, ensure_ascii=False, allow_nan=False)) < 60_000
    return details


def test_a_small_circuit_is_drawn_as_qiskit_draws_it():
    circuit = QuantumCircuit(3, 1)
    circuit.rx(Parameter("θ"), 0)
    circuit.measure(0, 0)
    with circuit.if_test((0, 1)):
        circuit.x(1)
    described = details_of(circuit)["circuit"]
    assert (
        described["drawing"].split()
        == "\n".join(circuit.draw("text", fold=-1, idle_wires=True).lines()).split()
    )
    assert described["num_drawn"] == described["num_instructions"] == 3


def test_a_long_circuit_shows_its_start():
    circuit = QuantumCircuit(2)
    for _ in range(5000):
        circuit.rzz(0.123, 0, 1)
    described = details_of(circuit)["circuit"]
    assert described["gates"] == [{"name": "rzz", "count": 5000}]
    assert described["drawing"].count("ZZ(0.123)") == described["num_drawn"] > 20


def test_a_wide_circuit_shows_the_first_wires_that_it_uses():
    circuit = QuantumCircuit(1000)
    circuit.barrier()
    circuit.h(range(999, 0, -1))
    described = details_of(circuit)["circuit"]
    assert described["drawing"].count("H") == described["drawing"].count("q_") == drawing.MAX_WIRES
    assert "q_999" in described["drawing"]


def test_amplitudes_long_names_and_long_bodies_become_plain_boxes():
    circuit = QuantumCircuit(10, 1)
    circuit.prepare_state(np.full(1024, 1 / 32))
    circuit.append(Gate("n" * 10_000, 1, []), [0])
    with circuit.if_test((0, 1)):
        for _ in range(1000):
            circuit.x(0)
    described = details_of(circuit)["circuit"]
    assert described["num_drawn"] == 3
    assert max(map(len, described["drawing"].splitlines())) < 120


@pytest.mark.parametrize("is_broken", [False, True])
def test_a_circuit_that_cannot_be_drawn_is_still_described(monkeypatch, is_broken):
    circuit = QuantumCircuit(1 if is_broken else 100)
    circuit.append(Gate("all", circuit.num_qubits, []), circuit.qubits)
    if is_broken:
        monkeypatch.setattr(QuantumCircuit, "draw", None)
    described = details_of(circuit)["circuit"]
    assert (described["drawing"], described["num_drawn"], described["num_instructions"]) == (None, 0, 1)


def test_counts_looks_and_diagnosis_are_cut_but_keep_what_matters():
    details = details_of(
        counts={f"{n:014b}": np.int64(n) for n in range(1, 10_000)},
        expected_bits="0" * 14,
        looks=tuple(
            Look(stage="probe", shots=n, margin=np.float64("inf"), decision="fail") for n in range(500)
        ),
        diagnosis=("x" * 5000,) * 500,
    )
    assert [row["count"] for row in details["counts"]] == [*range(9999, 9988, -1), 0]
    assert details["counts"][-1]["bits"] == "0" * 14
    assert (details["num_looks"], details["looks"][-1]["shots"], details["looks"][-1]["margin"]) == (
        500,
        499,
        None,
    )
    assert details["diagnosis"][0].endswith("…")
    assert details["diagnosis"][-1] == "…"
