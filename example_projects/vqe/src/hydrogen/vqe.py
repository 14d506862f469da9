"""A variational eigensolver."""

from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.primitives import BaseEstimatorV2
from qiskit.quantum_info import SparsePauliOp
from scipy.optimize import minimize

# The electronic energy in hartrees, at a distance of 0.735 angstroms, in the parity mapping.
HAMILTONIAN = SparsePauliOp(["II", "IZ", "ZI", "ZZ", "XX"], [-1.0524, 0.3979, -0.3979, -0.0113, 0.1809])
_FINAL_PRECISION = 0.003


class Solution(NamedTuple):
    energy: float
    standard_error: float
    angle: float


def ansatz() -> QuantumCircuit:
    """Return a circuit that mixes |01>, the Hartree-Fock state, with |10>."""
    circuit = QuantumCircuit(2)
    circuit.x(0)
    circuit.ry(Parameter("angle"), 1)
    circuit.cx(1, 0)
    return circuit


def solve(estimator: BaseEstimatorV2, hamiltonian: SparsePauliOp = HAMILTONIAN) -> Solution:
    """Minimise the energy, and then measure it afresh: the least of many noisy values is too low."""
    circuit = ansatz()

    def energy(angles: np.ndarray) -> float:
        return float(estimator.run([(circuit, hamiltonian, angles)]).result()[0].data.evs)

    best = minimize(energy, x0=[0.5], method="COBYLA", tol=1e-4, options={"maxiter": 40}).x
    data = estimator.run([(circuit, hamiltonian, best)], precision=_FINAL_PRECISION).result()[0].data
    return Solution(float(data.evs), float(data.stds), float(best[0]))
