"""Wide circuits that measure and feed forward, for every kind; and narrow ones against Choi matrices."""

import functools
import math
import random

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.classical import expr
from qiskit.circuit.library import CXGate
from qiskit.circuit.random import random_clifford_circuit
from qiskit.quantum_info import DensityMatrix, Operator
from qiskit.transpiler.passes import LitinskiTransformation

from benchmarks.codes.circuits import long_range_cx
from pytest_qomino import (
    Distribution,
    Equivalent,
    Expectation,
    MostLikely,
    PostSelected,
    TruthTable,
    UsageError,
    check,
)
from tests.twins.engines import without_engines
from tests.twins.feed_forward import NUM_CLBITS, Op, choi, circuit_of, random_op, random_ops

OTHER_ENGINES = ("Matrices", "RandomInput", "Deferral", "Parities", "QuickCancellation", "FullCancellation")
SIMULATING = ("StabilizerProcess", "StabilizerProcessWithRotations")


def judged_like_choi_matrices(seed):
    """Return the outcome, which is checked unless it is "refused"."""
    rng = random.Random(seed)
    width, others = rng.randint(1, 3), rng.choice((0, 0.1, 0.3))
    ops = random_ops(rng, width, rng.randint(3, 12), others=others, dynamic=rng.choice((0, 0.4, 0.4)))
    changed = list(ops)
    for _ in range(rng.randint(0, 2)):
        changed.insert(rng.randint(0, len(ops)), random_op(rng, width, others=others))
    # So that all qubits and clbits are compared.
    start = [Op("reset", (0,)), *[Op("measure", (0,), (clbit,)) for clbit in range(NUM_CLBITS)]]
    start = start if any(op.clbits for op in changed) else []
    end = [Op("h", (qubit,)) for qubit in range(width)]
    ops, changed = ([*start, *own, *end] for own in (ops, changed))
    first, second = choi(ops, width), choi(changed, width)
    gap = max(np.abs(first.get(value, 0) - second.get(value, 0)).max() for value in {*first, *second})
    try:
        outcome = check(circuit_of(changed, width), Equivalent(circuit_of(ops, width))).outcome
    except UsageError:
        return "refused"
    assert outcome == ("pass" if gap < 1e-9 else "bug") or 1e-9 < gap < 1e-3
    return outcome


@pytest.mark.parametrize("left_out", [("PauliRotations",), SIMULATING])
def test_equivalent_agrees_with_choi_matrices(left_out, monkeypatch):
    without_engines(monkeypatch, *OTHER_ENGINES, *left_out)
    outcomes = [judged_like_choi_matrices(seed) for seed in range(40)]
    assert min(outcomes.count("pass"), outcomes.count("bug")) >= 10


def without(circuit, index):
    shorter = circuit.copy_empty_like()
    for instruction in (*circuit.data[:index], *circuit.data[index + 1 :]):
        shorter.append(instruction)
    return shorter


def prepared(circuit):
    start = circuit.copy_empty_like()
    start.ry(1.0, 0)
    return start.compose(circuit)


ENDS = [0, 59]
PAIR = {"00": math.cos(0.5), "11": math.sin(0.5)}
CHANCES = {bits: amplitude**2 for bits, amplitude in PAIR.items()}


@pytest.mark.parametrize(
    ("wrap", "expected", "arguments"),
    [
        (prepared, PAIR, {"qubits": ENDS}),
        (prepared, DensityMatrix(np.array([PAIR["00"], 0, 0, PAIR["11"]])), {"qubits": ENDS}),
        (prepared, Distribution(CHANCES), {"qubits": ENDS}),
        (prepared, MostLikely("00", "11"), {"qubits": ENDS}),
        (prepared, Expectation({"XX": 1, "ZZ": 1}, 1 + math.sin(1)), {"qubits": ENDS}),
        (prepared, PostSelected("1", given={0: "1"}, probability=CHANCES["11"]), {"qubits": [59]}),
        (QuantumCircuit.copy, TruthTable({0: 0, 1: 3, 2: 2, 3: 1}, inputs=ENDS, outputs=ENDS), {}),
        (QuantumCircuit.copy, Equivalent(CXGate()), {"qubits": ENDS}),
        (QuantumCircuit.copy, Equivalent(Operator(CXGate())), {"qubits": ENDS}),
        (prepared, Equivalent(prepared(long_range_cx(60))), {}),
    ],
)
def test_every_kind_judges_a_cx_by_teleportation(wrap, expected, arguments):
    right = long_range_cx(60)
    verdict = check(wrap(right), expected, **arguments)
    assert (verdict.outcome, verdict.proved) == ("pass", True)
    wrong = without(right, len(right) - 2)
    assert check(wrap(wrong), expected, **arguments).outcome == "bug"


def test_a_failure_names_a_flow():
    wrong = without(long_range_cx(20), len(long_range_cx(20)) - 1)
    assert "The flow " in str(check(wrong, Equivalent(long_range_cx(20))))


def test_a_slight_rotation_among_many_measurements_is_a_bug():
    circuit = long_range_cx(40)
    circuit.rx(0.01, 39)
    assert check(circuit, Equivalent(CXGate()), qubits=[0, 39]).outcome == "bug"


def test_the_outcomes_of_many_clbits_are_not_listed():
    circuit = QuantumCircuit(2, 300)
    circuit.h(0)
    for clbit in range(300):
        circuit.cx(0, 1)
        circuit.measure(1, clbit)
        circuit.reset(1)
    expected = Distribution({"0" * 300: 0.5, "1" * 300: 0.5})
    assert check(circuit, expected).passed
    for index in range(1, 300, 3):
        circuit.data[index] = circuit.data[0].replace(qubits=[circuit.qubits[1]])
    assert check(circuit, expected).outcome == "bug"


def test_a_parity_of_very_many_clbits():
    circuit = QuantumCircuit(2, 500)
    for clbit in range(500):
        circuit.h(0)
        circuit.cx(0, 1)
        circuit.measure(0, clbit)
        circuit.reset(0)
    with circuit.if_test(functools.reduce(expr.bit_xor, circuit.clbits)):
        circuit.x(1)
    assert check(circuit, "00").passed


def clifford_and_t(layers, slip=None, measures=()):
    circuit = QuantumCircuit(24, 4)
    for layer in range(layers):
        circuit.compose(random_clifford_circuit(24, 70, gates=["h", "s", "cx"], seed=layer), inplace=True)
        circuit.t(range(0, 24, 2))
        if layer == slip:
            circuit.t(2)
        if layer in measures:
            circuit.measure(layer, layer)
    return circuit


@pytest.mark.parametrize("measures", [(), (0,), (3,), (0, 1, 2, 3)])
def test_a_pauli_based_circuit_is_its_source(measures):
    source = clifford_and_t(4, measures=measures)
    assert check(LitinskiTransformation()(source), Equivalent(source)).passed


@pytest.mark.parametrize(("slip", "measures"), [(0, ()), (2, ()), (1, (0,)), (3, (3,))])
def test_a_slip_in_a_pauli_based_circuit_is_a_bug(slip, measures):
    wrong = LitinskiTransformation()(clifford_and_t(4, slip, measures))
    assert check(wrong, Equivalent(clifford_and_t(4, measures=measures))).outcome == "bug"
