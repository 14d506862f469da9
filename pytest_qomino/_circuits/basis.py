"""A circuit in U and CX gates.

`transpile` would load every installed plugin, and so import qiskit-ibm-runtime, which takes longer than the
rest of a first check.
"""

from qiskit import QuantumCircuit
from qiskit.circuit.library import CXGate
from qiskit.transpiler import PassManager
from qiskit.transpiler.passes import InverseCancellation, Optimize1qGatesDecomposition
from qiskit.transpiler.preset_passmanagers import generate_translation_passmanager

_BASIS = ["u", "cx"]


def translated(circuit: QuantumCircuit) -> QuantumCircuit:
    """Return `circuit` gate by gate, for any input."""
    return generate_translation_passmanager(None, _BASIS, qubits_initially_zero=False).run(circuit)


def shortened(circuit: QuantumCircuit) -> QuantumCircuit:
    """Return `circuit` with one-qubit gates merged, and pairs of CX cancelled, until that gains nothing."""
    passes = PassManager([Optimize1qGatesDecomposition(_BASIS), InverseCancellation([CXGate()])])
    circuit, size = translated(circuit), -1
    while size != (size := circuit.size()):
        circuit = passes.run(circuit)
    return circuit
