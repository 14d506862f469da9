"""Circuits of the size that devices run, each with what a test would expect of it."""

from collections.abc import Callable
from typing import Any

import stim
from qiskit import QuantumCircuit
from qiskit.quantum_info import random_statevector, random_unitary

Check = tuple[QuantumCircuit, dict[str, Any]]


def ghz(width: int) -> Check:
    """A GHZ state against its own circuit."""
    circuit = QuantumCircuit(width)
    circuit.h(0)
    circuit.cx(range(width - 1), range(1, width))
    return circuit, {"expected": circuit.copy()}


def ising(width: int) -> Check:
    """Three Trotter steps of an Ising chain against themselves. It is not Clifford."""
    circuit = QuantumCircuit(width)
    for _ in range(3):
        circuit.rx(0.4, range(width))
        for qubit in (*range(0, width - 1, 2), *range(1, width - 1, 2)):
            circuit.rzz(0.4, qubit, qubit + 1)
    return circuit, {"expected": circuit.copy()}


def memory(code: str, distance: int, rounds: int) -> Check:
    """Rounds of one of Stim's codes. In the last, every Z check must read 0."""
    steps = [
        (step.name, [target.value for target in step.targets_copy()])
        for step in stim.Circuit.generated(code, distance=distance, rounds=rounds).flattened()
        if step.name in ("H", "CX", "MR")
    ]
    wire = {qubit: index for index, qubit in enumerate(sorted({q for _, on in steps for q in on}))}
    checks, x_checks = steps.pop()[1], {qubit for name, on in steps if name == "H" for qubit in on}
    circuit = QuantumCircuit(len(wire), len(checks))
    for name, on in steps:
        wires = [wire[qubit] for qubit in on]
        if name == "MR":
            circuit.measure(wires, range(len(wires)))
            circuit.reset(wires)
        else:
            circuit.h(wires) if name == "H" else circuit.cx(wires[::2], wires[1::2])
    z_checks = [wire[qubit] for qubit in checks if qubit not in x_checks]
    return circuit, {"expected": "0" * len(z_checks), "qubits": z_checks}


def loaded(method: str) -> Check:
    """A random state beside two qubits, scrambled with them and unscrambled."""
    circuit, scramble = QuantumCircuit(6), QuantumCircuit(6)
    getattr(circuit, method)(random_statevector(16, seed=0), range(4))
    for seed, qubits in enumerate([(2, 3, 4, 5), (0, 1, 4, 5)]):
        scramble.unitary(random_unitary(16, seed=seed), qubits)
    circuit.compose(scramble, inplace=True)
    circuit.barrier()
    return circuit.compose(scramble.inverse()), {"expected": "00", "qubits": [4, 5]}


_REPETITION, _SURFACE = "repetition_code:memory", "surface_code:rotated_memory_z"
CHECKS: dict[str, Callable[[], Check]] = {
    "GHZ-50": lambda: ghz(50),
    "GHZ-100": lambda: ghz(100),
    "repetition code, 21 qubits, 3 rounds": lambda: memory(_REPETITION, 11, 3),
    "surface code, distance 3, 3 rounds": lambda: memory(_SURFACE, 3, 3),
    "surface code, distance 5, 2 rounds": lambda: memory(_SURFACE, 5, 2),
    "Ising chain, 20 qubits": lambda: ising(20),
    "initialize": lambda: loaded("initialize"),
    "prepare_state": lambda: loaded("prepare_state"),
}
