"""A message claims only what was shown."""

import math

import pytest
from qiskit import QuantumCircuit

from pytest_qomino import BlockEncoding, Unitary, UsageError, check


def test_a_repair_in_a_shared_gate_names_its_use():
    text = 'OPENQASM 3; include "stdgates.inc"; qubit[2] q;\ngate g a { h a; t a; }\ng q[0];\ng q[1];'
    best = check(text, {0: "r", 1: [0.5**0.5, 0.5 + 0.5j]}).suspects[0]
    assert best.is_repair
    assert best.gate.startswith("in g at 0, ")
    assert "in this use of g alone" in best.change


@pytest.mark.parametrize(
    ("clbits", "words"), [([0, 1], "when clbit 0 is 1"), ([0, 0], "results of measurements are overwritten")]
)
def test_an_overwritten_result_is_not_said_to_be_of_no_account(clbits, words):
    circuit = QuantumCircuit(3, 2)
    for has_fix, clbit in enumerate(clbits):
        circuit.ccx(0, 1, 2)
        circuit.h(2)
        circuit.measure(2, clbit)
        with circuit.if_test((circuit.clbits[clbit], 1)):
            if has_fix:
                circuit.cz(0, 1)
            circuit.x(2)
    text = str(check(circuit, Unitary(QuantumCircuit(2), clean_ancillas=[2])))
    assert words in text
    assert "whatever its measurements give" not in text


def test_amplitudes_are_no_reference():
    width = 30
    circuit = QuantumCircuit(width)
    circuit.x(0)
    for qubit in range(width - 1):
        circuit.cry(2 * math.acos((width - qubit + 1) ** -0.5), qubit, qubit + 1)
        circuit.cx(qubit + 1, qubit)
    verdict = check(circuit, {format(1 << qubit, f"0{width}b"): width**-0.5 for qubit in range(width)})
    assert verdict.outcome == "bug"
    assert "reference" not in str(verdict)


def test_a_wide_block_encoding_gets_advice_that_works():
    reference, circuit = QuantumCircuit(30), QuantumCircuit(31)
    reference.x(0)
    circuit.x(0)
    with pytest.raises(UsageError, match="clean_ancillas"):
        check(circuit, BlockEncoding(reference, [30]))
    assert check(circuit, Unitary(reference, clean_ancillas=[30]))
