"""Gates with no definition."""

import random

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Gate, Parameter
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import Operator, random_unitary

from pytest_qomino import Equivalent, Resources, Unitary, UsageError, check
from tests.snapshots.stored import stored
from tests.twins.circuits import build

THETA = Parameter("theta")


def pulse(*qubits, angle=None, name="pulse"):
    return "append", Gate(name, len(qubits), [] if angle is None else [angle]), qubits


class Tuned(Gate):
    def __init__(self, amplitude):
        super().__init__("pulse", 1, [])
        self.amplitude = amplitude


def tuned(amplitude):
    return "append", Tuned(amplitude), [0]


H, X, Z, T, CX = ("h", 0), ("x", 0), ("z", 0), ("t", 0), ("cx", 0, 1)
MEASURE = ("measure", [0, 1], [0, 1])
CASES = {
    "itself": ([H, pulse(0)], [H, pulse(0)], "pass"),
    "a rewrite before it": ([H, Z, H, pulse(0)], [X, pulse(0)], "pass"),
    "rewrites around it": ([H, Z, H, pulse(0, 1), T, T], [X, pulse(0, 1), ("s", 0)], "pass"),
    "and measured": ([H, Z, H, pulse(0), CX, Z, MEASURE], [X, pulse(0), CX, MEASURE], "pass"),
    "in another order": (
        [H, H, pulse(0), pulse(1), CX, CX],
        [("id", 1), pulse(1), pulse(0), ("id", 0)],
        "pass",
    ),
    "a fault before it": ([H, pulse(0), CX], [X, pulse(0), CX], "bug"),
    "a fault between two": ([pulse(0), H, pulse(0, 1)], [pulse(0), X, pulse(0, 1)], "bug"),
    "a fault after it, measured": ([pulse(0), H, MEASURE], [pulse(0), X, MEASURE], "bug"),
    "what it may commute with": ([Z, pulse(0)], [pulse(0), Z], "undecided"),
    "a phase that it may not show": ([Z, pulse(0), MEASURE], [pulse(0), MEASURE], "undecided"),
    "its qubits swapped": ([pulse(0, 1)], [pulse(1, 0)], "undecided"),
    "another qubit": ([pulse(0)], [pulse(1)], "undecided"),
    "another name": ([pulse(0)], [pulse(0, name="other")], "undecided"),
    "another angle": ([pulse(0, angle=0.1)], [pulse(0, angle=0.1 + 1e-12)], "undecided"),
    "a tiny angle": ([pulse(0, angle=1e-12)], [pulse(0, angle=2e-12)], "undecided"),
    "its own attributes": ([H, Z, H, tuned(0.3)], [X, tuned(0.3)], "pass"),
    "other attributes": ([tuned(0.3)], [tuned(0.9)], "undecided"),
    "another array": ([tuned(np.eye(1, 2000, 900))], [tuned(np.eye(1, 2000, 901))], "undecided"),
    "other qubits reach it, once measured": (
        [("swap", 0, 1), ("measure", [0, 1], [1, 0]), pulse(0), pulse(1)],
        [MEASURE, pulse(0), pulse(1)],
        "bug",
    ),
    "twice": ([pulse(0), pulse(0)], [], "undecided"),
    "unbound": ([H, H, pulse(0, angle=2 * THETA)], [pulse(0, angle=2 * THETA)], "pass"),
    "unbound, another": ([pulse(0, angle=THETA.abs())], [pulse(0, angle=THETA)], "undecided"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_verdict_holds_whatever_the_gate_does(case, tmp_path):
    *sides, outcome = CASES[case]
    circuit, reference = (build(2, *gates, clbits=2) for gates in sides)
    for expected in Equivalent(reference), stored(reference, tmp_path):
        verdict = check(circuit, expected)
        assert verdict.outcome == outcome, verdict
        assert verdict.proved == (outcome != "undecided" and not circuit.parameters)
        assert "the logic is right" not in verdict.reason


def filled(circuit, matrices):
    plain = circuit.copy_empty_like()
    for one in circuit.data:
        plain.append(matrices[len(one.qubits)] if one.name == "pulse" else one.operation, one.qubits)
    return Operator(plain)


def test_verdicts_agree_with_the_gates_filled_in():
    rng, outcomes = random.Random(0), set()
    gates = [H, X, Z, CX, ("z", 1), ("swap", 0, 1), ("cz", 0, 2), pulse(0), pulse(1), pulse(2, 1)]
    fillings = [
        {n: random_unitary(2**n, seed=n) for n in (1, 2)},
        {1: Operator.from_label("I"), 2: Operator.from_label("ZZ")},
    ]
    for _ in range(120):
        own = rng.choices(gates, k=5)
        other = list(own)
        for _ in range(2):
            place, gate = rng.randrange(5), rng.choice(gates[:7])
            other[place:place] = [gate] * rng.choice((1, 2, 2))
        circuit, reference = build(3, *own), build(3, *other)
        outcomes.add(outcome := check(circuit, Equivalent(reference)).outcome)
        are_equal = {filled(circuit, one).equiv(filled(reference, one)) for one in fillings}
        assert outcome == "undecided" or are_equal == {outcome == "pass"}
    assert outcomes == {"pass", "bug", "undecided"}


def test_a_fault_beside_it_has_a_repair():
    best = check(build(2, H, T, pulse(0), CX), Equivalent(build(2, H, pulse(0), CX))).suspects[0]
    assert (best.path, best.is_repair) == ((1,), True)


def test_on_one_input_no_bug_is_guessed():
    assert check(build(1, Z, pulse(0)), Equivalent(build(1, pulse(0))), initial="0").outcome == "undecided"


def test_under_a_condition():
    def conditioned(value):
        circuit = build(2, H, ("measure", 0, 0), clbits=1)
        with circuit.if_test((0, value)):
            circuit.append(Gate("pulse", 1, []), [1])
        return circuit

    assert check(conditioned(1), Equivalent(conditioned(1)))
    assert check(conditioned(0), Equivalent(conditioned(1))).outcome == "undecided"


@pytest.fixture(scope="module")
def device():
    backend = GenericBackendV2(
        6, coupling_map=[[k, k + 1] for k in range(5)] + [[k + 1, k] for k in range(5)], seed=1
    )
    backend.target.add_instruction(Gate("pulse", 1, []), {(qubit,): None for qubit in range(6)})
    return backend


def test_transpiled_for_a_device_that_has_the_gate(device):
    circuit = build(4, H, CX, pulse(1), ("cx", 1, 3), ("cx", 3, 0), pulse(2), ("ccx", 0, 2, 3), ("h", 1))
    routed = transpile(circuit, device, seed_transpiler=1, optimization_level=1, qubits_initially_zero=False)
    verdict = check(routed, Equivalent(circuit), backend=device)
    assert (verdict.outcome, verdict.shots) == ("pass", 0)
    assert "No shots were taken" in verdict.notes[-1]
    assert check(circuit, Resources(max_gates={"pulse": 2}), backend=device)
    assert not check(routed, Resources(max_gates={"pulse": 1}), backend=device)
    with pytest.raises(UsageError, match="pulse"):
        check(circuit, Resources(max_depth=99), backend="fake_manila")


def test_resources_count_it_as_one_gate():
    circuit = build(
        3, H, pulse(0, angle=0.1), pulse(0, 1, name="pair"), pulse(0, 1, 2, name="wide"), ("ccx", 0, 1, 2)
    )
    limits = Resources(max_two_qubit_gates=8, max_gates={"pulse": 1, "wide": 0})
    assert check(circuit, limits).reason == (
        "the circuit is too large: two-qubit gates 8, within the limit of 8; pulse gates 1, within the limit"
        " of 1; wide gates 1, over the limit of 0."
    )
    narrow = build(1, H, H, H, pulse(0, angle=0.1))
    assert check(narrow, Resources(max_depth=2, basis_gates=["u", "cx", "pulse"]))
    assert not check(narrow, Resources(max_depth=3))
    with pytest.raises(UsageError, match="no definition, so its T gates"):
        check(narrow, Resources(max_t=0))


def test_what_needs_its_meaning_refuses_it():
    circuit = build(1, pulse(0))
    for expected in "0", Unitary(circuit), Equivalent([[1, 0], [0, 1]]):
        with pytest.raises(UsageError, match="neither a definition"):
            check(circuit, expected)
    with pytest.raises(UsageError, match="neither a definition"):
        check(build(1, pulse(0, name="h")), Equivalent(build(1, H)))
    assert check(QuantumCircuit(1), Equivalent(circuit)).outcome == "undecided"
