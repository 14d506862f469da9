"""What another framework calls the qubits of a converted circuit."""

from qiskit import QuantumCircuit

from pytest_qomino._core.errors import UsageError, shown

QUBIT_NAMES = "qomino_qubit_names"  # A key of its metadata: the framework's name, and then each qubit's.


def refuse_other_qubits(reference: QuantumCircuit, circuit: QuantumCircuit | None, role: str) -> None:
    """Qubits with names are numbered within each circuit, so one number could stand for two of them."""
    ours, theirs = (
        (one.metadata.get(QUBIT_NAMES) if one is not None else None) for one in (circuit, reference)
    )
    if ours and theirs and len(ours) == len(theirs) and ours[0] == theirs[0] and ours != theirs:
        raise UsageError(
            f"{role} is on the qubits {shown(theirs[1:])}, but the circuit is on {shown(ours[1:])}. Put both"
            " on the same qubits in the same order, with an identity on any that is idle."
        )
