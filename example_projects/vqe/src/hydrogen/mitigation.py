"""Readout mitigation: a qubit that is misread shrinks every Pauli term that acts on it."""

import numpy as np
from qiskit.primitives import BaseEstimatorV2
from qiskit.quantum_info import SparsePauliOp

from hydrogen.vqe import ansatz


def with_readout_corrected(hamiltonian: SparsePauliOp, estimator: BaseEstimatorV2) -> SparsePauliOp:
    """Return `hamiltonian` with each term scaled up by what the device's readout takes from it."""
    # At these two angles the ansatz gives |01> and |10>. To calibrate with it keeps the same qubits.
    pub = (ansatz(), [["IZ"], ["ZI"]], [[0.0], [np.pi]])
    means = estimator.run([pub], precision=0.003).result()[0].data.evs
    contrasts = np.abs(means[:, 0] - means[:, 1]) / 2
    shrinks = [contrasts[pauli.x | pauli.z].prod() for pauli in hamiltonian.paulis]
    return SparsePauliOp(hamiltonian.paulis, hamiltonian.coeffs / shrinks)
