"""The Pauli form, against matrices."""

import math

import numpy as np
import pytest
import stim
from qiskit import QuantumCircuit
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Operator, random_unitary

from pytest_qomino._circuits.lowering import lower
from pytest_qomino._circuits.tableaus import exact_matrix
from pytest_qomino._core.errors import Unfit
from pytest_qomino._exact.clifford.pauli_form import PauliForm, before_turns
from pytest_qomino._exact.steps import as_one_sequence, steps_of


def form_of(circuit, **options):
    form = PauliForm(circuit.num_qubits, **options)
    for index, gate in enumerate(as_one_sequence(steps_of(lower(circuit))).gates):
        form.add_gate(gate, index)
    return form


def turned(pauli, angle):
    matrix = pauli.to_unitary_matrix(endian="little").astype(complex)
    return math.cos(angle / 2) * np.eye(len(matrix)) - 1j * math.sin(angle / 2) * matrix


def matrix_of(form):
    matrix = np.eye(2 ** len(form.inverse))
    for rotation in form.rotations:
        matrix = turned(rotation.pauli, rotation.angle) @ matrix
    return exact_matrix(form.inverse.inverse()) @ matrix


@pytest.mark.parametrize("seed", range(20))
def test_the_form_is_the_circuit(seed):
    circuit = random_circuit(4, 5, max_operands=3, seed=seed)
    circuit.unitary(random_unitary(4, seed), [2, 0])
    circuit.mcx([0, 3, 1], 2)
    circuit.rx(math.pi, 1)
    circuit.u(math.pi, 0.3, 0.5, 3)
    form = form_of(circuit, merges=bool(seed % 2))
    assert Operator(matrix_of(form)).equiv(Operator(circuit), atol=1e-9)
    assert all(abs(one.angle) <= math.pi / 4 + 1e-9 and one.pauli.sign == 1 for one in form.rotations)


def test_a_circuit_and_its_inverse_leave_nothing():
    circuit = QuantumCircuit(3)
    for turn in range(12):
        circuit.h(turn % 3)
        circuit.t(turn % 2)
        circuit.rzz(0.1 + turn, 1, 2)
        circuit.ccx(0, 2, 1)
    form = form_of(circuit.compose(circuit.inverse()))
    assert not form.rotations
    assert form.inverse == stim.Tableau(3)


def test_rotations_know_their_gates():
    circuit = QuantumCircuit(2)
    circuit.h(0)
    circuit.cx(0, 1)
    circuit.t(1)
    circuit.t(1)
    assert [(str(one.pauli), one.origin) for one in form_of(circuit, merges=False).rotations] == [
        ("+XZ", 2),
        ("+XZ", 3),
    ]
    assert not form_of(circuit).rotations


@pytest.mark.parametrize("count", range(-1, 4))
def test_quarter_turns(count):
    axis, pauli = stim.PauliString("-YXZ"), stim.PauliString("-ZX_")
    form = PauliForm(3)
    form.add_turns(axis, count)
    assert Operator(matrix_of(form)).equiv(turned(axis, count * math.pi / 2))
    assert form.at_start(pauli) == before_turns(pauli, axis, count)
    assert form.now(form.at_start(pauli)) == pauli


def test_a_wide_gate_that_is_not_clifford_is_declined():
    circuit = QuantumCircuit(7)
    circuit.mcx(list(range(6)), 6)
    with pytest.raises(Unfit, match="on 7 qubits"):
        form_of(circuit)
