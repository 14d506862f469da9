"""References that are transpiled, or hold gates that the transpiler builds in its own way."""

import math

import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import HalfAdderGate, MCXGate, MultiplierGate
from qiskit.quantum_info import Operator, Statevector
from qiskit.synthesis import synth_mcx_noaux_hp24
from qiskit.transpiler import CouplingMap
from qiskit.transpiler.passes import HighLevelSynthesis

from pytest_qomino import TruthTable, Unitary, UsageError, check
from pytest_qomino._engines.boolean.builds import proof_of
from pytest_qomino._equivalence import synthesis
from pytest_qomino._equivalence.synthesis import ADDERS, synthesized
from pytest_qomino._exact.steps import as_one_sequence, steps_of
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
    + [holding(HalfAdderGate(4))]  # The least that is built from an MCX.
    + [holding(MCXGate(4), width) for width in (5, 6, 7)],
)
def test_a_synthesized_gate_is_the_unitary_that_its_definition_is(circuit):
    assert Operator(synthesized(circuit, proof_of, from_zeros=False).circuit) == Operator(circuit)
    prepared = inserted(circuit, 0, "ry", 1.0, 0)
    assert Statevector(synthesized(prepared, proof_of, from_zeros=True).circuit) == Statevector(prepared)


def test_a_multiplier_and_an_adder_with_another_definition_are_not_synthesized():
    changed = HalfAdderGate(2)
    changed.definition = QuantumCircuit(5)
    assert synthesized(holding(changed), proof_of, from_zeros=False).circuit is None
    assert synthesized(holding(MultiplierGate(2)), proof_of, from_zeros=False).circuit is None


def test_a_transpiled_adder_equals_its_source_by_a_proof():
    source = holding(HalfAdderGate(12))
    verdict = check(routed(source), Unitary(source))
    assert verdict.passed
    assert verdict.proved
    compiled = transpile(source, basis_gates=["u", "cx"], qubits_initially_zero=False)
    assert check(inserted(compiled, 200, "rx", 0.05, 8), Unitary(source)).outcome == "bug"


def test_an_mcx_that_borrows_qubits_in_zero_prepares_the_same_state():
    source = QuantumCircuit(30)
    source.compose(scrambler(width=24, layers=6), range(24), inplace=True)
    source.mcx(list(range(7)), 7)
    source.compose(scrambler(layers=6), inplace=True)
    compiled = transpile(source, basis_gates=["rz", "sx", "cz"], optimization_level=1)
    assert check(compiled, source)


@pytest.mark.parametrize("gate", [MCXGate(12), HalfAdderGate(6)], ids=["mcx", "adder"])
@pytest.mark.parametrize("fault", [("x", 0), ("cz", 0, 1), ("rz", 0.05, 2), ("cx", 0, 13)], ids=str)
def test_gates_that_qiskit_builds_wrongly_do_not_stand_for_the_reference(monkeypatch, gate, fault):
    builds = synthesis._builds

    def faulty(circuit, is_wanted, **options):
        extra = list(inserted(circuit.copy_empty_like(), 0, *fault).data)
        return [built + extra for built in builds(circuit, is_wanted, **options)]

    monkeypatch.setattr(synthesis, "_builds", faulty)
    assert synthesized(holding(gate, 15), proof_of, from_zeros=False) == (
        None,
        (f"{gate.name} on 13 qubits",),
    )


def test_an_mcx_passes_only_if_qiskit_transpiles_it_rightly():
    """Qiskit 2.6 gets 20 controls or more wrong, when it has two dirty qubits to borrow."""
    source = holding(MCXGate(27), 30)
    compiled = transpile(source, basis_gates=["u", "cx"], qubits_initially_zero=False, optimization_level=0)
    rows = [(2**30 - 1) ^ (1 << control) for control in range(27)]  # One control is 0, so nothing may flip.
    is_right = check(compiled, TruthTable({row: row for row in rows})).passed
    verdict = check(compiled, Unitary(source))
    assert verdict.outcome == ("pass" if is_right else "bug")
    assert verdict.proved
    wrongly = synthesized(source, proof_of, from_zeros=False).wrongly
    assert wrongly == (() if is_right else ("mcx on 28 qubits",))


@pytest.mark.parametrize("gate", [MCXGate(63), MCXGate(64), HalfAdderGate(48)], ids=["odd", "even", "adder"])
def test_a_wide_gate_with_no_qubit_to_borrow_is_proved_as_the_transpiler_builds_it(gate):
    source = holding(gate)
    built = HighLevelSynthesis(basis_gates=synthesis._BASIS, qubits_initially_zero=False)(source)
    proved = synthesized(source, proof_of, from_zeros=False).circuit
    assert abs(math.remainder(proved.global_phase - built.global_phase, math.tau)) < 1e-9
    proved.global_phase = built.global_phase
    assert proved == built


def test_a_wide_mcx_is_not_proved_if_one_relative_phase_is_left():
    built = synth_mcx_noaux_hp24(47)
    del built.data[next(at for at in range(len(built) // 2, len(built)) if built.data[at].name == "t")]
    assert proof_of(MCXGate(47), as_one_sequence(steps_of(built)), 48, ()).phase is None
