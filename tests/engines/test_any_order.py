"""Whichever engine is cheapest, the verdict is the same."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.transpiler import CouplingMap

from pytest_qomino import Equivalent, PostSelected, check
from pytest_qomino._questions.planner import engines_for
from pytest_qomino._questions.processes import SameProcess
from pytest_qomino._questions.states import StateIs
from tests.twins.circuits import build


def outcomes_with_each_engine_first(kind, circuit, expected, **settings):
    outcomes = {}
    for engine in engines_for(kind):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(type(engine), "samples", False)
            cost = type(engine).cost
            patch.setattr(
                type(engine),
                "cost",
                lambda self, question, cost=cost, first=engine: (
                    cost(self, question) and 1e-6 if self is first else cost(self, question)
                ),
            )
            outcomes[type(engine).__name__] = check(circuit, expected, **settings).outcome
    return outcomes


def lacking_tiny_rotations(width):
    """A circuit, and a reference with rotations that are too much for the tolerance, but are forgiven."""
    circuit, reference = QuantumCircuit(width), QuantumCircuit(width)
    for index in range(40):
        circuit.cx(index % (width - 1), width - 1)
        reference.cx(index % (width - 1), width - 1)
        reference.rz(1.2e-4, 0)
    circuit.h(range(width))
    reference.h(range(width))
    return circuit, reference


@pytest.mark.parametrize("is_measured", [False, True])
@pytest.mark.parametrize("initial", [None, "00+"])
def test_missing_tiny_rotations_are_forgiven(is_measured, initial):
    circuit, reference = lacking_tiny_rotations(3)
    if is_measured:
        circuit.measure_all()
        reference.measure_all()
    outcomes = outcomes_with_each_engine_first(SameProcess, circuit, Equivalent(reference), initial=initial)
    assert set(outcomes.values()) == {"pass"}, outcomes


def test_missing_tiny_rotations_are_forgiven_in_a_wide_circuit():
    circuit, reference = lacking_tiny_rotations(30)
    circuit.measure_all()
    reference.measure_all()
    assert "but for tiny rotations" in check(circuit, Equivalent(reference)).reason
    assert check(reference, Equivalent(circuit)).outcome == "bug"


@pytest.mark.parametrize("atol", [None, 1e-9])
def test_a_routed_circuit_keeps_its_global_phase_under_post_selection(atol):
    circuit = build(3, ("h", 0), ("cx", 0, 2), ("h", 1), ("cx", 1, 2))
    circuit.global_phase = 0.7
    routed = transpile(
        circuit,
        coupling_map=CouplingMap.from_line(7),
        initial_layout=[0, 3, 6],
        basis_gates=["rz", "sx", "cx"],
        optimization_level=1,
        seed_transpiler=1,
    )
    expected = PostSelected(np.array([1, 0, 0, 1]) * np.exp(0.7j) / 2**0.5, {2: "0"})
    outcomes = outcomes_with_each_engine_first(StateIs, routed, expected, global_phase="check", atol=atol)
    assert set(outcomes.values()) == {"pass"}, outcomes


def test_a_clbit_that_is_measured_twice_pairs_with_its_own_partner():
    def measuring(last_clbit):
        circuit = QuantumCircuit(2, 2)
        circuit.measure(0, 0)
        circuit.cx(0, 1)
        circuit.h(0)
        circuit.measure(1, last_clbit)
        return circuit

    # The reference leaves its clbit 1 at 0, but the circuit writes the partner, its clbit 0.
    outcomes = outcomes_with_each_engine_first(
        SameProcess, measuring(1), Equivalent(measuring(0)), clbits=[1, 0]
    )
    assert set(outcomes.values()) == {"bug"}, outcomes
