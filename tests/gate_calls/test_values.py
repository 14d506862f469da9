"""The line that binds parameters is a suspect too."""

import inspect

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import real_amplitudes
from qiskit.quantum_info import Statevector

from pytest_qomino import Equivalent, check
from pytest_qomino._gate_calls.recording import recording

VALUES = np.array([0.3, 0.8, 1.1, 1.9, 2.3, 2.8])


def bound(circuit, values):
    return circuit.assign_parameters(values), f":{inspect.currentframe().f_lineno}"


def wrapped(circuit):
    outer = QuantumCircuit(circuit.num_qubits)
    outer.append(circuit.to_gate(), outer.qubits)
    return outer


@pytest.mark.parametrize(
    ("wrong", "words", "shape", "expect"),
    [
        (VALUES[::-1], "in reverse order", QuantumCircuit.copy, Statevector),
        (VALUES / 2, "doubled", QuantumCircuit.copy, Equivalent),
        (-VALUES, "negated", wrapped, Statevector),
    ],
)
def test_a_slip_in_the_values_is_repaired_at_their_line(wrong, words, shape, expect):
    ansatz = shape(real_amplitudes(3, reps=1))
    expected = expect(ansatz.assign_parameters(VALUES))
    with recording(lambda file: "" if file == __file__ else None):
        circuit, place = bound(ansatz, iter(wrong))
        assert circuit == ansatz.assign_parameters(wrong)
        first = str(check(circuit, expected).suspects[0])
    assert f"{place}: " in first
    assert f"With this line's values {words} the check passes" in first
