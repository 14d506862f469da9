"""A circuit in U and CX gates that prepares any amplitudes.

`transpile` would load every installed plugin, and so import qiskit-ibm-runtime, which takes longer than the
rest of a first check.
"""

import math

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import CXGate, StatePreparation
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Statevector
from qiskit.transpiler import PassManager
from qiskit.transpiler.passes import InverseCancellation, Optimize1qGatesDecomposition
from qiskit.transpiler.preset_passmanagers import generate_translation_passmanager

from pytest_qomino._circuits.lowering import lower
from pytest_qomino._core.errors import UsageError

_BASIS = ["u", "cx"]


def translated(circuit: QuantumCircuit) -> QuantumCircuit:
    """Return `circuit` gate by gate, for any input."""
    return generate_translation_passmanager(None, _BASIS, qubits_initially_zero=False).run(circuit)


def _shortened(circuit: QuantumCircuit) -> QuantumCircuit:
    """Return `circuit` with one-qubit gates merged, and pairs of CX cancelled, until that gains nothing."""
    passes = PassManager([Optimize1qGatesDecomposition(_BASIS), InverseCancellation([CXGate()])])
    circuit, size = translated(circuit), -1
    while size != (size := circuit.size()):
        circuit = passes.run(circuit)
    return circuit


def preparation(amplitudes: np.ndarray) -> QuantumCircuit:
    """Return a circuit of standard gates that was checked to take zeros to `amplitudes`.

    Qiskit's synthesis can silently go wrong on amplitudes near 1e-8 or next to a product; a turn of the
    state in a random local basis moves it away from such cases.
    """
    width = len(amplitudes).bit_length() - 1
    random = np.random.default_rng(0)
    for attempt in range(4):
        turn = QuantumCircuit(width)
        for qubit in range(width if attempt else 0):
            theta, phi, lam = random.uniform(0, math.pi, 3)
            turn.u(theta, phi, lam, qubit)
        turned = Statevector(amplitudes).evolve(turn).data
        try:
            circuit = lower(StatePreparation(turned / np.linalg.norm(turned)).definition)
        except (QiskitError, ValueError):
            continue
        circuit = _shortened(circuit)
        circuit.compose(turn.inverse(), inplace=True)
        overlap = np.vdot(Statevector(circuit).data, amplitudes)
        if abs(overlap) ** 2 > 1 - 1e-9:
            circuit.global_phase += float(np.angle(overlap))
            return circuit
    raise UsageError(
        f"Qiskit could not build a circuit that prepares this {width}-qubit state. That is no fault of the "
        "circuit under test. Give the state as a circuit."
    )
