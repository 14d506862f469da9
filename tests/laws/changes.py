"""The changes that must not alter an outcome, in the order in which they are made.

Each takes a `Subject` and a `random.Random`. It returns the changed subject, or None where it cannot be made.
"""

import io
import string
from collections.abc import Callable
from dataclasses import dataclass, replace

from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, qasm2, qasm3, qpy, transpile
from qiskit.circuit import Parameter, ParameterVector
from qiskit.quantum_info import Operator
from qiskit.transpiler import CouplingMap

from tests.laws.circuits import inserted, num_leading_gates
from tests.laws.subject import Places

MAX_DEVICE_QUBITS = 12
"""Shots of wider circuits cost too much for thousands of cases."""
MAX_NOISY_QUBITS = 7
NOISY_DEVICES = ("fake_perth", "fake_cairo", "fake_torino")
BASES = (["cx", "u"], ["cz", "rz", "sx", "x"], ["ecr", "rz", "sx", "x"])


@dataclass(frozen=True)
class Change:
    """A case has at most one change of a `group`. A slow change has a small `weight`, and is drawn less."""

    make: Callable
    group: str
    weight: float


CHANGES = {}


def change(name, *, group=None, weight=1.0):
    def register(make):
        CHANGES[name] = Change(make, group or name, weight)
        return make

    return register


# More bits


def _widened(subject, rng, num_qubits, num_clbits=0):
    """Scatter the subject's bits, in their order, among that many new ones."""
    old, places = subject.circuit, subject.places
    circuit = QuantumCircuit(old.num_qubits + num_qubits)
    if old.num_clbits:
        circuit.add_register(ClassicalRegister(old.num_clbits + num_clbits, "c"))
    qubits = sorted(rng.sample(range(circuit.num_qubits), old.num_qubits))
    clbits = sorted(rng.sample(range(circuit.num_clbits), old.num_clbits))
    places = Places(
        qubits=tuple(qubits[qubit] for qubit in places.qubits),
        num_qubits=circuit.num_qubits,
        clbits=tuple(clbits[clbit] for clbit in places.clbits),
        num_clbits=circuit.num_clbits,
        has_ancillas=places.has_ancillas,
    )
    return replace(subject, circuit=circuit.compose(old, qubits, clbits), places=places)


def _with_piece(subject, piece, rng):
    index = rng.randint(0, num_leading_gates(subject.circuit))
    return replace(subject, circuit=inserted(subject.circuit, piece, index))


def _with_ancillas(subject, rng, number):
    """Copy a qubit along a chain of new ones, turn its phase at the far end, and undo both.

    The two phases are on different qubits, so no gates cancel, and every ancilla is in the light cone.
    """
    subject = _widened(subject, rng, number)
    chain = [rng.choice(subject.places.qubits), *subject.places.added]
    copying = QuantumCircuit(subject.places.num_qubits)
    copying.cx(chain[:-1], chain[1:])
    piece = copying.copy()
    if rng.random() < 0.5:
        piece.s(chain[-1])
        piece.sdg(chain[0])
    else:
        piece.t(chain[-1])
        piece.tdg(chain[0])
    piece.compose(copying.inverse(), inplace=True)
    subject = replace(subject, places=replace(subject.places, has_ancillas=True))
    return _with_piece(subject, piece, rng)


@change("idle qubit", group="width")
def idle_qubit(subject, rng):
    return _widened(subject, rng, 1)


@change("clean ancilla", group="width")
def clean_ancilla(subject, rng):
    return _with_ancillas(subject, rng, 1)


@change("padded with idle qubits", group="width", weight=0.5)
def padded_with_idle_qubits(subject, rng):
    return _widened(subject, rng, subject.padded_width - subject.places.num_qubits)


@change("padded with ancillas", group="width", weight=0.5)
def padded_with_ancillas(subject, rng):
    return _with_ancillas(subject, rng, subject.padded_width - subject.places.num_qubits)


@change("over ten registers", group="width")
def over_ten_registers(subject, rng):
    """Give each bit a register. A circuit that measures gets eleven or twelve clbits, and writes them all."""
    places = subject.places
    number = rng.randint(11, 12) - (places.num_clbits or places.num_qubits)
    subject = _widened(subject, rng, number, number)
    places, circuit = subject.places, subject.circuit.copy()
    if places.num_clbits:
        circuit.measure(places.added, [bit for bit in range(places.num_clbits) if bit not in places.clbits])
    return replace(subject, circuit=_in_registers(circuit, rng, max_size=1))


# The same bits


def _in_registers(circuit, rng, max_size):
    """Cut the bits into registers whose names sort in another order, as text and as numbers."""
    registers = []
    for kind, num_bits, stems in (
        (QuantumRegister, circuit.num_qubits, ("q", "anc", "data_")),
        (ClassicalRegister, circuit.num_clbits, ("c", "meas", "out_")),
    ):
        stem = rng.choice(stems)
        numbers = rng.sample(range(num_bits + 12), num_bits)
        while num_bits:
            size = rng.randint(1, min(max_size, num_bits))
            registers.append(kind(size, f"{stem}{numbers.pop()}"))
            num_bits -= size
    return QuantumCircuit(*registers).compose(circuit)


@change("registers renamed")
def registers_renamed(subject, rng):
    return replace(subject, circuit=_in_registers(subject.circuit, rng, max_size=3))


@change("barrier")
def barrier(subject, rng):
    circuit = subject.circuit
    piece = QuantumCircuit(circuit.num_qubits)
    piece.barrier(rng.sample(range(circuit.num_qubits), rng.randint(1, circuit.num_qubits)))
    return replace(subject, circuit=inserted(circuit, piece, rng.randint(0, len(circuit.data))))


@change("final reset")
def final_reset(subject, rng):
    circuit = subject.circuit.copy()
    circuit.reset(rng.sample(circuit.qubits, rng.randint(1, 2)))
    return replace(subject, circuit=circuit)


@change("clbits shuffled")
def clbits_shuffled(subject, rng):
    """Measure into other clbits, and say which with `clbits=`."""
    clbits = rng.sample(range(subject.places.num_clbits), subject.places.num_clbits)
    circuit = subject.circuit.copy_empty_like().compose(subject.circuit, clbits=clbits)
    return replace(subject, circuit=circuit, arguments=subject.arguments | {"clbits": clbits})


def random_parameters(rng):
    """Draw a few parameters or over ten: a vector, or single ones with numbers in their names."""
    number, stem = rng.choice((2, 3, 11, 13)), rng.choice(("w", "theta", "a_"))
    if rng.random() < 0.5:
        return list(ParameterVector(stem, number))
    return [Parameter(f"{stem}{index}") for index in rng.sample(range(number + 9), number)]


@change("parameters")
def parameters(subject, rng):
    """Add rotations that vanish only if each parameter gets its own value."""
    values = {parameter: rng.uniform(-3, 3) for parameter in random_parameters(rng)}
    piece = QuantumCircuit(subject.places.num_qubits)
    for parameter, value in values.items():
        rng.choice((piece.rx, piece.ry))(parameter - value, rng.choice(subject.places.qubits))
    subject = _with_piece(subject, piece, rng)
    by_name = {parameter.name: value for parameter, value in values.items()}
    in_order = [values[parameter] for parameter in subject.circuit.parameters]
    return replace(
        subject, arguments=subject.arguments | {"parameters": rng.choice((values, by_name, in_order))}
    )


# Other gates


@change("decomposed")
def decomposed(subject, rng):
    return replace(subject, circuit=subject.circuit.decompose(reps=rng.randint(1, 3)))


def _transpiled(subject, rng, coupling_map):
    circuit = transpile(
        subject.circuit,
        basis_gates=[*rng.choice(BASES), "if_else"],
        coupling_map=coupling_map,
        optimization_level=rng.randint(0, 3),
        seed_transpiler=rng.randrange(1000),
    )
    return replace(subject, circuit=circuit)


@change("transpiled", group="transpiler")
def transpiled(subject, rng):
    return _transpiled(subject, rng, None)


@change("routed", group="transpiler")
def routed(subject, rng):
    return _transpiled(subject, rng, CouplingMap.from_line(subject.places.num_qubits + rng.randint(0, 2)))


# Other forms


def _needs_its_layout(subject):
    return subject.circuit.layout is not None and not subject.reads_only_clbits


def _is_bound_and_straight(circuit):
    return not circuit.parameters and not circuit.has_control_flow_op()


@change("OpenQASM 2", group="form")
def openqasm_2(subject, rng):
    if _needs_its_layout(subject) or not _is_bound_and_straight(subject.circuit):
        return None
    return replace(subject, circuit=qasm2.dumps(subject.circuit))


@change("OpenQASM 3", group="form")
def openqasm_3(subject, rng):
    if _needs_its_layout(subject):
        return None
    return replace(subject, circuit=qasm3.dumps(subject.circuit))


@change("QPY", group="form")
def through_qpy(subject, rng):
    file = io.BytesIO()
    qpy.dump(subject.circuit, file)
    file.seek(0)
    return replace(subject, circuit=file)


def _in_cirq(subject, keys):
    import cirq

    circuit = subject.circuit
    if _needs_its_layout(subject) or not _is_bound_and_straight(circuit):
        return None
    line = dict(zip(circuit.qubits, cirq.LineQubit.range(circuit.num_qubits), strict=True))
    operations = [cirq.I(qubit) for qubit in line.values()]
    for instruction in circuit.data:
        qubits = [line[qubit] for qubit in instruction.qubits]
        if instruction.name == "measure":
            operations.append(cirq.measure(*qubits, key=keys[circuit.find_bit(instruction.clbits[0]).index]))
        elif instruction.name == "reset":
            operations.append(cirq.reset(*qubits))
        elif instruction.name != "barrier":  # Cirq's first qubit is the most significant.
            operations.append(cirq.MatrixGate(Operator(instruction.operation).data).on(*reversed(qubits)))
    return replace(subject, circuit=cirq.Circuit(operations))


def _random_keys(subject, rng):
    initials = rng.sample(string.ascii_lowercase, subject.places.num_clbits)
    return [initial + rng.choice(("", "_bit", "out")) for initial in initials]


@change("keys renamed", group="form", weight=0.3)
def keys_renamed(subject, rng):
    """Cirq has no clbits. An outcome lists its measurement keys by name, so these keep that order."""
    return _in_cirq(subject, sorted(_random_keys(subject, rng)))


@change("keys reordered", group="form", weight=0.3)
def keys_reordered(subject, rng):
    return _in_cirq(subject, _random_keys(subject, rng))


# Other ways to run


@change("backend with no noise", group="backend", weight=0.3)
def backend_with_no_noise(subject, rng):
    from qiskit.providers.fake_provider import GenericBackendV2
    from qiskit_aer import AerSimulator
    from qiskit_aer.noise import NoiseModel
    from qiskit_aer.primitives import SamplerV2

    if subject.places.num_qubits > MAX_DEVICE_QUBITS:
        return None
    width = subject.places.num_qubits + 2
    makers = (
        AerSimulator,
        NoiseModel,
        SamplerV2,
        lambda: GenericBackendV2(width, control_flow=True, noise_info=False, seed=0),
    )
    settings = {"backend": rng.choice(makers)(), "seed": rng.randrange(1000)}
    return replace(subject, arguments=subject.arguments | settings)


def _on_a_noisy_device(subject, rng, settings):
    if subject.places.num_qubits > MAX_NOISY_QUBITS:
        return None
    device = {"backend": rng.choice(NOISY_DEVICES), "seed": rng.randrange(1000), "retry_budget": 1000}
    return replace(subject, arguments=subject.arguments | device | settings, is_noisy=True)


@change("realistic noise", group="backend", weight=0.2)
def realistic_noise(subject, rng):
    return _on_a_noisy_device(subject, rng, {"noise": "realistic"})


@change("waiting counted", group="backend", weight=0.1)
def waiting_counted(subject, rng):
    return _on_a_noisy_device(subject, rng, {"max_device_error": 0.5})


@change("devices in another order", group="way")
def devices_in_another_order(subject, rng):
    return replace(subject, way="devices")


@change("alone, by the fixture", group="way")
def alone_by_the_fixture(subject, rng):
    return replace(subject, way="fixture")


@change("alone, by the function", group="way")
def alone_by_the_function(subject, rng):
    return replace(subject, way="function")


@change("alone, by unittest", group="way")
def alone_by_unittest(subject, rng):
    return replace(subject, way="unittest")
