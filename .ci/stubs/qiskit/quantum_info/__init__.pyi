# Qiskit exports these by `__all__ += channel.__all__`, which mypy cannot follow.
# ruff: noqa: F403

from qiskit._accelerate.pauli_lindblad_map import PauliLindbladMap as PauliLindbladMap
from qiskit._accelerate.sparse_observable import SparseObservable as SparseObservable
from qiskit.quantum_info.analysis import *
from qiskit.quantum_info.operators import *
from qiskit.quantum_info.operators.channel import *
from qiskit.quantum_info.operators.dihedral import *
from qiskit.quantum_info.operators.symplectic import *
from qiskit.quantum_info.random import *
from qiskit.quantum_info.states import *
