"""Every limit of size that the manual states. `python .ci/tables.py` writes its table from these."""

MAX_QUBITS = 2000
MAX_INSTRUCTIONS = 1_000_000
MAX_NESTED_BLOCKS = 50
MAX_POWER_QUBITS = 10
MAX_OWN_GATE_QUBITS = 10
MAX_QASM_BYTES = 20_000_000
MAX_QPY_BYTES = 200_000_000
MAX_CALIBRATION_BYTES = 50_000_000
MAX_NUMBER_BITS = 2**16
MAX_BIT_READS = 2000
MAX_CONVERTED_MATRIX_QUBITS = 10
MAX_CONDITION_BITS = 8

NARROW_WIRES = 14  # A statevector this narrow takes any number of gates.
MAX_STATEVECTOR_WIRES = 24
MAX_STATEVECTOR_WORK = 2**34  # Gates times amplitudes.
MAX_BOND = 64
MAX_ACTIVE_QUBITS = 18  # Of a stabilizer state. Each rotation that is not Clifford adds one or two at most.

MAX_BRANCHES = 4096
MAX_WIDE_BRANCHES = 256
MAX_LOOP_ROUNDS = 2000
MAX_ROUNDS_IN_ALL = 30_000
MAX_NOISY_ROUNDS = 10_000

MAX_WIDE_TERMS = 256
MAX_MATRIX_QUBITS = 12
MAX_COMPARED_MATRIX_QUBITS = 11
MAX_CHANNEL_QUBITS = 5  # In any form but Kraus operators, whose size is only that of a few matrices.
MAX_COUNTED_QUBITS = 10
MAX_DENSITY_QUBITS = 11
MAX_DENSITY_QUBITS_BY_MEANS = 5  # Without a statevector, each of its 4^n Pauli strings is worked out in turn.
MAX_OUTCOMES = 2**16
MAX_SEARCH_STEPS = 100_000
MAX_ROWS = 2**16
MAX_CLUSTER_AMPLITUDES = 2**13  # Of the qubits that are entangled on basis inputs, in all their cases.
MAX_TRACED_PATHS = 5000
MAX_LISTED_BITS = 20  # Of an input, for a function to be called on every one.
MAX_DIAGRAM_NODES = 2**23
NUM_TESTED_INPUTS = 2**16
MAX_ROW_STEPS = 2_000_000  # Rows times instructions, where the rows must be simulated one by one.
MAX_PAULI_TERMS = 20_000
MAX_WIDE_CONES = 1000
MAX_FLOW_INPUTS = 10
MAX_FAULT_QUBITS = 6  # Of one instruction, which has a fault for each Pauli string on them.
MAX_DISTANCE_STEPS = 100_000_000  # Where faults flip more than two detectors.
MAX_CARRIED_TERMS = 200_000
MAX_CARRIED_GATE_QUBITS = 5
MAX_CARRYING_WORK = 4_000_000  # About microseconds, for one Pauli sum that grows on its way.
MAX_COMMUTATORS = 5_000_000
MAX_COMPARED_STRINGS = 100_000_000  # Pairs, to find those commutators.

MAX_SECONDS = 300
MAX_EVOLUTION_SECONDS = 5  # For each input of a proved `Evolves`.
MAX_LIVE_QUBITS = 22
MAX_AER_QUBITS = 20
MAX_NOISY_BOND = 16
MAX_GROUPS = 256
MAX_CONES = 1000
MAX_GENERIC_QUBITS = 12
MAX_NOISY_MATRIX_QUBITS = 8
