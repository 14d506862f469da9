"""What another framework calls the qubits and the measurements of a converted circuit."""

from qiskit import ClassicalRegister, QuantumCircuit

from pytest_qomino._core.errors import UsageError, shown

QUBIT_NAMES = "qomino_qubit_names"  # A key of its metadata: the framework's name, and then each qubit's.
KEYS = "qomino_keys"  # Another: the clbits under each name, where only the names put them in order.


def keys_in_name_order(circuit: QuantumCircuit) -> dict[str, list[int]]:
    """Return the clbits of each of Cirq's keys or pytket's registers. Other circuits have none."""
    return dict(circuit.metadata.get(KEYS, {}))


def record_key(circuit: QuantumCircuit, key: str, register: ClassicalRegister) -> None:
    """Note that `register` stands for the framework's `key`."""
    circuit.metadata.setdefault(KEYS, {})[key] = [circuit.find_bit(clbit).index for clbit in register]


def without_keys(circuit: QuantumCircuit) -> QuantumCircuit:
    """Return `circuit` with its clbits in an order of their own, as Qiskit's are."""
    if KEYS not in circuit.metadata:
        return circuit
    plain = circuit.copy()
    plain.metadata = {key: value for key, value in circuit.metadata.items() if key != KEYS}
    return plain


def refuse_other_qubits(reference: QuantumCircuit, circuit: QuantumCircuit | None, role: str) -> None:
    """Qubits with names are numbered within each circuit, so one number could stand for two of them."""
    actual, expected = (
        (one.metadata.get(QUBIT_NAMES) if one is not None else None) for one in (circuit, reference)
    )
    if (
        actual
        and expected
        and len(actual) == len(expected)
        and actual[0] == expected[0]
        and actual != expected
    ):
        raise UsageError(
            f"{role} is on the qubits {shown(expected[1:])}, but the circuit is on {shown(actual[1:])}. Put"
            " both on the same qubits in the same order, with an identity on any that is idle."
        )
