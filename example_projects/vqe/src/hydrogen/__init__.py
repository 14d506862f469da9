"""The ground state of a hydrogen molecule, on two qubits."""

from hydrogen.mitigation import with_readout_corrected
from hydrogen.vqe import HAMILTONIAN, Solution, solve

__all__ = ["HAMILTONIAN", "Solution", "solve", "with_readout_corrected"]
