"""References that are transpiled, or hold gates that the transpiler builds in its own way."""

import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import HalfAdderGate, MCXGate, MultiplierGate
from qiskit.quantum_info import Operator, Statevector
from qiskit.transpiler import CouplingMap

from pytest_qomino import Unitary, UsageError, check
from pytest_qomino._circuits.synthesis import ADDERS, synthesized
from tests.equivalence.circuits import inserted, routed, scrambler


def holding(gate, width=None):
    circuit = QuantumCircuit(width or gate.num_qubits)
    circuit.append(gate, range(gate.num_qubits))
    return circuit


def test_a_reference_may_swap_through_other_wires_but_not_compute_on_them():
    source = scrambler(width=4, layers=4)
    line = CouplingMap.from_line(7)
    compiled = transpile(
        source, basis_gates=["rz", "sx", "cz"], coupling_map=line, initial_layout=[6, 0, 2, 4]
    )
    assert check(source, Unitary(compiled), global_phase="check")
    assert not check(inserted(source, 5, "t", 1), Unitary(compiled))
    compiled.cz(0, range(1, 7))
    with pytest.raises(UsageError, match="computes on other qubits"):
        check(source, Unitary(compiled))


@pytest.mark.parametrize("kind", [Unitary, lambda circuit: circuit], ids=["unitary", "state"])
def test_two_wide_transpilations_are_compared_with_each_other(kind):
    source = scrambler().measure_all(inplace=False)
    reference = routed(source, 2)
    assert check(routed(source, 0), kind(reference), global_phase="check")
    assert check(routed(inserted(source, 100, "t", 4), 0), kind(reference)).outcome == "bug"


@pytest.mark.parametrize(
    "circuit",
    [holding(kind(size)) for kind in ADDERS for size in (1, 2, 3)]
    + [holding(MCXGate(4), width) for width in (5, 6, 7)],
)
def test_a_synthesized_gate_is_the_unitary_that_its_definition_is(circuit):
    assert Operator(synthesized(circuit, from_zeros=False)) == Operator(circuit)
    prepared = inserted(circuit, 0, "ry", 1.0, 0)
    assert Statevector(synthesized(prepared, from_zeros=True)) == Statevector(prepared)


def test_a_multiplier_and_an_adder_with_another_definition_are_not_synthesized():
    changed = HalfAdderGate(2)
    changed.definition = QuantumCircuit(5)
    assert synthesized(holding(changed), from_zeros=False) is None
    assert synthesized(holding(MultiplierGate(2)), from_zeros=False) is None


def test_a_transpiled_adder_equals_its_source_and_the_verdict_says_what_it_took_on_trust():
    source = holding(HalfAdderGate(12))
    verdict = check(routed(source), Unitary(source))
    assert verdict.passed
    assert "as Qiskit's transpiler builds them" in verdict.notes[0]
    compiled = transpile(source, basis_gates=["u", "cx"], qubits_initially_zero=False)
    assert check(inserted(compiled, 200, "rx", 0.05, 8), Unitary(source)).outcome == "bug"


def test_an_mcx_that_borrows_qubits_in_zero_prepares_the_same_state():
    source = QuantumCircuit(30)
    source.compose(scrambler(width=24, layers=6), range(24), inplace=True)
    source.mcx(list(range(7)), 7)
    source.compose(scrambler(layers=6), inplace=True)
    compiled = transpile(source, basis_gates=["rz", "sx", "cz"], optimization_level=1)
    assert check(compiled, source)
