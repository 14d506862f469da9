"""Faults of one gate, each with the size that it has if every wire matters."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import RZGate
from qiskit.quantum_info import Operator

KINDS = ("dropped", "moved", "turned")
TURN = 0.05


def with_fault(
    circuit: QuantumCircuit, kind: str, random: np.random.Generator
) -> tuple[QuantumCircuit, float]:
    """Return `circuit` with one fault, and the angle between the gates that it changes and their new form.

    A dropped gate is as likely on one qubit as on two. A moved one passes its next two-qubit gate.
    """
    data = circuit.data
    width = 1 if kind == "turned" else int(random.integers(1, 3))
    for index in random.permutation(len(data)).tolist():
        gate = data[index]
        if not gate.is_standard_gate() or len(gate.qubits) != width:
            continue
        faulty = circuit.copy() if kind == "dropped" or (kind == "turned" and gate.name == "rz") else None
        if faulty is not None and kind == "dropped":
            del faulty.data[index]
            return faulty, _angle([gate], [])
        if faulty is not None:
            faulty.data[index] = gate.replace(operation=RZGate(gate.params[0] + TURN))
            return faulty, TURN / 2
        if kind == "moved" and (passed := _up_to_next_pair(circuit, index)):
            faulty = circuit.copy()
            faulty.data.insert(passed[-1] + 1, gate)
            del faulty.data[index]
            others = [data[place] for place in passed]
            return faulty, _angle([gate, *others], [*others, gate])
    raise ValueError(f"No gate can be {kind}.")


def _up_to_next_pair(circuit: QuantumCircuit, index: int) -> list[int]:
    qubits, passed = set(circuit.data[index].qubits), []
    for place in range(index + 1, len(circuit.data)):
        later = circuit.data[place]
        if not qubits.isdisjoint(later.qubits):
            if not later.is_standard_gate():
                break
            passed.append(place)
            if len(later.qubits) == 2:
                return passed
    return []


def _angle(before: list, after: list) -> float:
    """Return half the arc that the eigenvalues of one product, undone by the other, span."""
    qubits = list(dict.fromkeys(qubit for gate in before for qubit in gate.qubits))
    first, second = (
        Operator(QuantumCircuit.from_instructions(gates, qubits=qubits)) for gates in (before, after)
    )
    phases = np.sort(np.angle(np.linalg.eigvals(first.data @ second.data.conj().T)))
    return float(min(np.pi / 2, np.pi - np.diff(phases, append=phases[0] + 2 * np.pi).max() / 2))
