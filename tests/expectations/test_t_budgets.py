"""`Resources` for a fault-tolerant machine, against Qiskit's own counts and textbook figures."""

from math import pi

import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter
from qiskit.circuit import library as gates
from qiskit.quantum_info import Operator
from qiskit.synthesis import adder_ripple_c04

from pytest_qomino import Resources, UsageError, check

CLIFFORD_T = ["h", "s", "sdg", "t", "tdg", "cx", "x"]


def is_least(circuit, name, count, **others):
    """Tell whether `count` is the lowest limit that passes."""
    fits = check(circuit, Resources(**{name: count}, **others)).passed
    return fits and not (count and check(circuit, Resources(**{name: count - 1}, **others)).passed)


@pytest.mark.parametrize(
    ("gate", "count"),
    [
        (gates.TdgGate(), 1),
        (gates.PhaseGate(pi / 4), 1),
        (gates.RXGate(-3 * pi / 4), 1),
        (gates.UGate(0, pi / 8, pi / 8), 1),
        (gates.UnitaryGate(Operator(gates.TGate())), 1),
        (gates.RZZGate(pi / 4), 1),
        (gates.CHGate(), 2),
        (gates.CSGate(), 3),
        (gates.CPhaseGate(pi / 2), 3),
        (gates.UnitaryGate(Operator(gates.CSGate())), 3),
        (gates.RCCXGate(), 4),
        (gates.CCZGate(), 7),
        (gates.CSwapGate(), 7),
        (gates.ECRGate(), 0),
        (gates.CPhaseGate(pi), 0),
        (gates.RYGate(pi / 2), 0),
    ],
    ids=lambda given: getattr(given, "name", given),
)
def test_a_t_gate_counts_however_it_is_spelt(gate, count):
    assert is_least(gate, "max_t", count)


def test_an_adder_has_the_counts_that_qiskit_gives():
    adder = adder_ripple_c04(4)
    flat = transpile(adder, basis_gates=[*CLIFFORD_T, "rz"], optimization_level=0)
    assert is_least(adder, "max_toffolis", 8)
    assert is_least(adder, "max_t", 56)
    assert is_least(adder, "max_t_depth", flat.depth(lambda one: one.name in ("t", "tdg")))


@pytest.mark.parametrize("backend", ["ideal", "fake_manila"])
@pytest.mark.parametrize("angle", [0.3, 1e-6, Parameter("a")])
@pytest.mark.parametrize("limit", ["max_t", "max_t_depth"])
def test_no_t_budget_passes_over_a_rotation(limit, angle, backend):
    circuit = QuantumCircuit(1)
    circuit.rz(angle, 0)
    verdict = check(circuit, Resources(**{limit: 1000}), backend=backend)
    assert verdict.outcome == "bug"
    assert "max_rotations" in str(verdict)
    assert check(circuit, Resources(**{limit: 0}, max_rotations=1), backend=backend)


def test_a_basis_of_clifford_and_t_synthesizes_rotations():
    circuit = QuantumCircuit(1)
    circuit.rz(0.3, 0)
    names = transpile(circuit, basis_gates=CLIFFORD_T, optimization_level=1).count_ops()
    count = names.get("t", 0) + names.get("tdg", 0)
    assert count > 20
    assert check(circuit, Resources(max_t=2 * count, basis_gates=CLIFFORD_T))
    assert not check(circuit, Resources(max_t=count // 2, basis_gates=CLIFFORD_T))


def test_every_branch_and_round_counts():
    circuit = QuantumCircuit(3, 1)
    circuit.measure(0, 0)
    with circuit.if_test((circuit.clbits[0], 1)) as otherwise:
        circuit.t(1)
    with otherwise:
        circuit.tdg(1)
    with circuit.for_loop(range(3)):
        circuit.t(1)
    assert is_least(circuit, "max_t", 5)
    assert is_least(circuit, "max_t_depth", 4)


def test_the_toffolis_of_an_mcx_are_not_guessed():
    assert check(gates.MCXGate(5), Resources(max_toffolis=3)).outcome == "bug"
    with pytest.raises(UsageError, match="depends on its synthesis"):
        check(gates.MCXGate(5), Resources(max_toffolis=100))


def test_a_limit_by_name_says_what_it_left_out():
    verdict = check(gates.PhaseGate(pi / 4), Resources(max_gates={"t": 0}))
    assert "use max_t" in verdict.notes[0]


def test_a_toffoli_given_as_a_matrix_is_not_counted_as_none():
    with pytest.raises(UsageError, match="a matrix on 3 qubits"):
        check(gates.UnitaryGate(gates.CCXGate().to_matrix()), Resources(max_toffolis=0))
