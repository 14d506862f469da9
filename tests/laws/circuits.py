"""Random circuits, slips in them, and what they do according to Qiskit's `quantum_info`."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Gate
from qiskit.circuit.library import UGate, get_standard_gate_name_mapping
from qiskit.quantum_info import Operator

STANDARD = get_standard_gate_name_mapping()
CLASSICAL = ("x", "cx", "ccx", "swap", "cswap")
CLIFFORD = ("h", "h", "s", "sdg", "x", "y", "z", "sx", "cx", "cx", "cz", "cy", "swap")
GENERAL = (*CLIFFORD, "t", "rx", "ry", "ry", "rz", "p", "u", "cp", "cu", "crx", "rzz", "ccx", "own", "ctrl")


def random_gate(rng, names, max_width):
    """Draw a standard gate, or else "own", a gate with a definition, or "ctrl", a controlled `U`."""
    while True:
        name = rng.choice(names)
        if name == "own":
            gate = random_circuit(rng, 2, ("h", "t", "u", "cx", "crx"), num_gates=3).to_gate()
            gate.name = f"own_{rng.randrange(10**9)}"
        elif name == "ctrl":
            gate = UGate(angle(rng), angle(rng), angle(rng)).control(1, ctrl_state=0, annotated=False)
        else:
            gate = STANDARD[name].base_class(*(angle(rng) for _ in STANDARD[name].params))
        if gate.num_qubits <= max_width:
            return gate


def angle(rng):
    return rng.choice((-1, 1)) * rng.uniform(0.3, 2.8)


def random_circuit(rng, num_qubits=None, names=None, num_gates=None):
    """By default it has 2 to 4 qubits, and one in three is a Clifford circuit."""
    circuit = QuantumCircuit(num_qubits or rng.randint(2, 4))
    names = names or rng.choice((CLIFFORD, GENERAL, GENERAL))
    for _ in range(num_gates or rng.randint(4, 10)):
        gate = random_gate(rng, names, circuit.num_qubits)
        circuit.append(gate, rng.sample(range(circuit.num_qubits), gate.num_qubits))
    return circuit


def measured(circuit, qubits):
    """Return the circuit with `qubits[i]` measured into clbit i."""
    result = QuantumCircuit(circuit.num_qubits, len(qubits)).compose(circuit)
    result.measure(qubits, range(len(qubits)))
    return result


def dynamic_circuit(rng):
    """Draw a circuit that measures midway, acts on the result, and measures one more qubit at its end."""
    circuit = QuantumCircuit(rng.randint(2, 3), 2)
    circuit.compose(random_circuit(rng, circuit.num_qubits), inplace=True)
    first, second = rng.sample(range(circuit.num_qubits), 2)
    circuit.measure(first, 0)
    with circuit.if_test((circuit.clbits[0], rng.randint(0, 1))):
        circuit.append(random_gate(rng, ("x", "h", "ry"), 1), [second])
    if rng.random() < 0.5:
        circuit.reset(first)
    circuit.compose(random_circuit(rng, circuit.num_qubits, num_gates=3), inplace=True)
    circuit.measure(second, 1)
    return circuit


def num_leading_gates(circuit):
    """Return the number of instructions before the first measurement."""
    names = [instruction.name for instruction in circuit.data]
    return names.index("measure") if "measure" in names else len(names)


def inserted(circuit, piece, index):
    result = circuit.copy_empty_like()
    for instruction in circuit.data[:index]:
        result.append(instruction)
    result.compose(piece, range(piece.num_qubits), inplace=True)
    for instruction in circuit.data[index:]:
        result.append(instruction)
    return result


def slipped(circuit, rng):
    """Return the circuit with a gate dropped, added, or put on other qubits."""
    index = rng.randrange(num_leading_gates(circuit))
    result = circuit.copy()
    slip = rng.choice(("drop", "add", "move"))
    if slip == "add":
        extra = random_circuit(rng, circuit.num_qubits, ("x", "z", "h", "s", "cx"), num_gates=1)
        return inserted(circuit, extra, index + rng.randint(0, 1))
    instruction = result.data.pop(index)
    if slip == "move":
        result.data.insert(
            index, instruction.replace(qubits=rng.sample(result.qubits, len(instruction.qubits)))
        )
    return result


def matrix_of(circuit):
    """Return the matrix of the circuit's gates, without its final measurements."""
    gates = QuantumCircuit(circuit.qubits, global_phase=circuit.global_phase)
    for instruction in circuit.data[: num_leading_gates(circuit)]:
        gates.append(instruction)
    return Operator(gates).data


def branches(circuit):
    """Return each way through the measurements and resets, as the clbits' value and a Kraus operator."""
    ways = [(0, Operator(np.eye(2**circuit.num_qubits)))]
    for instruction in circuit.data:
        qubits = [circuit.find_bit(qubit).index for qubit in instruction.qubits]
        ways = [
            (after, matrix.compose(step, qubits))
            for value, matrix in ways
            for after, step in _steps(circuit, instruction, value)
        ]
    return [(value, matrix.data) for value, matrix in ways]


def _steps(circuit, instruction, value):
    operation = instruction.operation
    if isinstance(operation, Gate):
        return [(value, Operator(operation))]
    if operation.name == "reset":
        return [(value, Operator([[1, 0], [0, 0]])), (value, Operator([[0, 1], [0, 0]]))]
    mask = 1 << circuit.find_bit(instruction.clbits[0]).index
    if operation.name == "measure":
        return [(value & ~mask, Operator([[1, 0], [0, 0]])), (value | mask, Operator([[0, 0], [0, 1]]))]
    if bool(value & mask) == bool(operation.condition[1]):
        return [(value, Operator(operation.blocks[0]))]
    return [(value, Operator(np.eye(2**operation.num_qubits)))]


def chances_of(circuit):
    """Return the probability of each value of the clbits, from zeros."""
    chances = np.zeros(2**circuit.num_clbits)
    for value, matrix in branches(circuit):
        chances[value] += np.linalg.norm(matrix[:, 0]) ** 2
    return chances


def choi_matrices(circuit):
    """Return a Choi matrix for each value of the clbits. Their traces sum to 1."""
    size = 2**circuit.num_qubits
    matrices = np.zeros((2**circuit.num_clbits, size**2, size**2), complex)
    for value, matrix in branches(circuit):
        matrices[value] += np.outer(matrix, matrix.conj()) / size
    return matrices


def distance_up_to_phase(actual, expected):
    """Return the norm of the difference at the best global phase, over the norm of `expected`."""
    phase = np.exp(1j * np.angle(np.vdot(expected, actual)))
    return np.linalg.norm(actual - phase * expected) / np.linalg.norm(expected)
