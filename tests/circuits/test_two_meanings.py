"""A gate counts as what a device would run. Where that is not all that it means, no check hides it."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, library
from qiskit.quantum_info import Operator, Pauli, Statevector
from qiskit.synthesis import synth_weighted_sum_carry

from pytest_qomino import Unitary, UsageError, check
from pytest_qomino._circuits.lowering import lower
from tests.twins.circuits import build


def holding(gate):
    circuit = QuantumCircuit(gate.num_qubits)
    circuit.append(gate, circuit.qubits)
    return circuit


class Flip(Gate):
    """Its matrix is X."""

    def __init__(self, *gates):
        super().__init__("flip", 1, [])
        self.definition = build(1, *gates)

    def __array__(self, dtype=None, copy=None):
        return np.array([[0, 1], [1, 0]], dtype=dtype)


@pytest.fixture
def misbuilt(monkeypatch):
    """Qiskit's synthesis goes wrong on rare amplitudes, which differ between its versions."""
    monkeypatch.setattr(library.StatePreparation, "_define_synthesis_isom", lambda _: build(1, ("h", 0)))


@pytest.mark.parametrize("method", ["prepare_state", "initialize"])
def test_a_preparation_counts_as_the_gates_that_qiskit_builds(method, misbuilt):
    circuit = build(1, (method, [0.6, 0.8]))
    verdict = check(circuit, [0.6, 0.8])
    assert verdict.outcome == "bug"
    assert "only with fidelity 0.98" in verdict.notes[0]
    with pytest.raises(UsageError, match="Give the amplitudes themselves"):
        check(build(1, ("h", 0)), build(1, ("prepare_state", [0.6, 0.8])))


def test_a_preparation_is_qiskits_on_every_input():
    amplitudes = Statevector(build(3, ("ry", 0.3, range(3)), ("cx", 0, 1), ("t", 1))).data
    for gate in (prepare := library.StatePreparation(amplitudes), prepare.inverse()):
        assert check(holding(gate), Unitary(Operator(gate)), global_phase="check")
        assert check(holding(gate).decompose(), Unitary(holding(gate)))


def test_a_gate_whose_matrix_is_not_its_definition():
    wrong, right = holding(Flip(("h", 0))), holding(Flip(("rx", np.pi, 0)))
    assert "'flip' counts as its definition" in check(wrong, "1").notes[0]
    assert check(right, "0").notes == ()
    assert check(build(1, ("x", 0)), Unitary(right))
    with pytest.raises(UsageError, match="matrix and definition differ"):
        check(build(1, ("h", 0)), Unitary(wrong))


def gates_with_matrices():
    yield from (library.PauliGate("IXY"), library.PauliGate("II"), library.QFTGate(3), library.C4XGate())
    yield from (library.RVGate(0.1, 2, -3), library.RVGate(0, 0, 0), library.PermutationGate([2, 0, 1]))
    yield library.HamiltonianGate(Pauli("XY").to_matrix() + np.eye(4), 0.4)
    if hasattr(library, "PauliProductRotationGate"):
        yield from (
            library.PauliProductRotationGate(Pauli(label), 1.0) for label in ("II", "-I", "XIZ", "-Y")
        )


@pytest.mark.parametrize("gate", list(gates_with_matrices()), ids=lambda gate: gate.name)
def test_qiskits_other_gates_are_lowered_to_their_matrices(gate):
    assert np.allclose(Operator(lower(holding(gate))).data, gate.to_matrix())


@pytest.mark.skipif(not hasattr(library, "PauliProductRotationGate"), reason="It came after Qiskit 2.3.")
def test_a_rotation_about_the_identity_is_refused_where_its_two_phases_would_show():
    step = holding(library.PauliProductRotationGate(Pauli("II"), 1.0)).to_gate()
    with pytest.raises(UsageError, match="GlobalPhaseGate"):
        check(holding(step.control(1, annotated=True)), "000")


@pytest.mark.parametrize("weights", [[1], [0, 0], [1, 2], [3, 0, 2], [5, 4]])
def test_a_weighted_sum_is_what_qiskit_synthesizes_on_every_input(weights):
    gate = library.WeightedSumGate(len(weights), weights)
    ours, theirs = Operator(lower(holding(gate))).data, synth_weighted_sum_carry(gate)
    size = len(ours)
    for value in range(size):
        assert np.allclose(
            ours[:, value], Statevector.from_int(value, 2**theirs.num_qubits).evolve(theirs).data[:size]
        )


def test_a_gate_whose_two_meanings_are_too_wide_to_compare_is_no_expectation():
    class Wide(Gate):
        def _define(self):
            self.definition = QuantumCircuit(11)

        def __array__(self, dtype=None, copy=None):
            return np.eye(2**11)[::-1]

    circuit = QuantumCircuit(11)
    circuit.append(Wide("wide", 11, []), range(11))
    assert check(circuit, "0" * 11).passed
    with pytest.raises(UsageError, match="too many to tell"):
        check(QuantumCircuit(11), circuit)
