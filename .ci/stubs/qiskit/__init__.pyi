# mypy finds the stub in `quantum_info/` only inside a package. It reads all other modules from Qiskit itself.

from qiskit.circuit import ClassicalRegister as ClassicalRegister
from qiskit.circuit import QuantumCircuit as QuantumCircuit
from qiskit.circuit import QuantumRegister as QuantumRegister
from qiskit.compiler import transpile as transpile

__version__: str
