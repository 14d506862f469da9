"""A linear combination of unitaries: apply a sum of Pauli strings, which is itself no unitary."""

import numpy as np
from qiskit import QuantumCircuit, QuantumRegister
from qiskit.circuit.library import StatePreparation
from qiskit.quantum_info import SparsePauliOp

from algorithms import bugs


def combine(terms: SparsePauliOp) -> QuantumCircuit:
    """Apply `terms` over the sum of its coefficients, in the runs where the second register ends in 0.

    The coefficients are positive, and there are 2, 4, 8 or more of them.
    """
    data, index = (
        QuantumRegister(terms.num_qubits, "data"),
        QuantumRegister(len(terms).bit_length() - 1, "index"),
    )
    weights = terms.coeffs.real
    amplitudes = weights if bugs.planted else np.sqrt(weights)  # The bug forgets the square root.
    prepare = StatePreparation(amplitudes / np.linalg.norm(amplitudes))
    circuit = QuantumCircuit(data, index)
    circuit.append(prepare, index)
    for number, pauli in enumerate(terms.paulis):
        gate = pauli.to_instruction().control(len(index), ctrl_state=number, annotated=True)
        circuit.append(gate, [*index, *data])
    circuit.append(prepare.inverse(), index)
    return circuit
