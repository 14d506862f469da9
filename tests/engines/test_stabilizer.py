"""Measurements and resets in one stabilizer state, against a mixture of branches."""

import random

import pytest
from qiskit import QuantumCircuit

from benchmarks.devices.circuits import memory
from pytest_qomino import check
from tests.twins.engines import without_engines


def test_one_state_gives_the_fidelity_that_branches_give(monkeypatch):
    def fidelities():
        draw = random.Random(0)
        for _ in range(40):
            circuit = QuantumCircuit(4, 1)
            for _ in range(25):
                name, (a, b) = (
                    draw.choice(["h", "s", "x", "cx", "cx", "cx", "measure", "reset"]),
                    draw.sample(range(4), 2),
                )
                getattr(circuit, name)(*{"cx": (a, b), "measure": (a, 0)}.get(name, (a,)))
            circuit.h(range(4))
            yield check(circuit, "".join(draw.choices("0+-", k=4))).fidelity

    without_engines(monkeypatch, "StabilizerState", "StabilizerStateWithRotations")
    by_branches = list(fidelities())
    without_engines(monkeypatch, "Statevector", "MatrixProductState")
    assert list(fidelities()) == pytest.approx(by_branches, abs=1e-9)
    assert len({round(fidelity, 6) for fidelity in by_branches}) > 3


def test_rounds_of_a_surface_code_are_decided_exactly():
    circuit, arguments = memory("surface_code:rotated_memory_z", 5, 3)
    assert check(circuit, **arguments).fidelity == pytest.approx(1)
    last_cx = max(
        index
        for index, one in enumerate(circuit.data)
        if one.name == "cx" and circuit.find_bit(one.qubits[1]).index in arguments["qubits"]
    )
    del circuit.data[last_cx]
    assert check(circuit, **arguments).outcome == "bug"
