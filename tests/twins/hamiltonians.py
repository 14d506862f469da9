"""Hamiltonians on dense matrices, with none of our code: the slow twins of `Evolves` and `Conserves`."""

import math

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter
from qiskit.circuit.library import PauliEvolutionGate, XXPlusYYGate
from qiskit.quantum_info import Operator, SparsePauliOp
from qiskit.synthesis import LieTrotter, SuzukiTrotter
from scipy.linalg import expm

TIME = Parameter("time")  # OpenQASM would rename "t", which is a gate there.
BASES = (["cx", "u"], ["cz", "rz", "sx", "x"], ["ecr", "rz", "sx", "x"])
_NUM_POINTS = 15


def heisenberg(num_qubits):
    """A chain in which no two coefficients are alike."""
    terms = [
        (letters, [site, site + 1], 1 + 0.1 * math.sin(3 * site + index))
        for site in range(num_qubits - 1)
        for index, letters in enumerate(("XX", "YY", "ZZ"))
    ]
    terms += [("Z", [site], 0.3 + 0.1 * math.cos(site)) for site in range(num_qubits)]
    return SparsePauliOp.from_sparse_list(terms, num_qubits)


def number(num_qubits, qubits=None):
    """The number of ones among `qubits`."""
    qubits = range(num_qubits) if qubits is None else qubits
    terms = [("", [], len(qubits) / 2), *(("Z", [qubit], -0.5) for qubit in qubits)]
    return SparsePauliOp.from_sparse_list(terms, num_qubits)


def formula(hamiltonian, time, order=1, reps=1):
    """Qiskit's product formula, as gates."""
    synthesis = LieTrotter(reps=reps) if order == 1 else SuzukiTrotter(order, reps=reps)
    circuit = QuantumCircuit(hamiltonian.num_qubits)
    return circuit.compose(PauliEvolutionGate(hamiltonian, time, synthesis=synthesis).definition)


def random_sum(rng, num_qubits, num_terms):
    labels = {"".join(rng.choices("IXYZ", k=num_qubits)) for _ in range(num_terms)} - {"I" * num_qubits}
    terms = [(label, rng.choice((-1, 1)) * rng.uniform(0.3, 1.2)) for label in sorted(labels)]
    return SparsePauliOp.from_list(terms or [("X" * num_qubits, 1)])


def random_hopping(rng, num_qubits, num_blocks):
    """Draw gates that conserve the number of ones, some of them only as a block."""
    circuit = QuantumCircuit(num_qubits)
    for _ in range(num_blocks):
        (first, second), angle = rng.sample(range(num_qubits), 2), rng.uniform(0.3, 2.8)
        match rng.randrange(6):
            case 0:
                circuit.append(XXPlusYYGate(angle, rng.uniform(-3, 3)), [first, second])
            case 1:
                circuit.rxx(angle, first, second)
                circuit.ryy(angle, first, second)
            case 2:
                circuit.cx(first, second)
                circuit.cry(angle, second, first)
                circuit.cx(first, second)
            case 3:
                circuit.cp(angle, first, second)
            case 4:
                circuit.rz(angle, first)
            case 5:
                circuit.iswap(first, second)
    return circuit


def in_basis(circuit, rng):
    """Transpile it at level 1, 2 or 3, with every qubit left where it is."""
    options = {
        "basis_gates": rng.choice(BASES),
        "optimization_level": rng.randint(1, 3),
        "seed_transpiler": 0,
    }
    compiled = transpile(circuit, **options)
    return circuit if compiled.layout is not None else compiled


def order_errors(circuit, hamiltonian, max_order=4):
    """Return the size of each power of t in exp(iHt) U(t), from 0 on, less what is a global phase.

    The coefficients come from a polynomial through Chebyshev's points, and are good to about 1e-7.
    """
    energies, vectors = np.linalg.eigh(hamiltonian.to_matrix())
    radius = 0.2 / max(1, np.abs(energies).max())
    points = np.cos(np.pi * (np.arange(_NUM_POINTS) + 0.5) / _NUM_POINTS)
    undoing = vectors * np.exp(1j * radius * points[:, None, None] * energies) @ vectors.conj().T
    errors = undoing @ _matrices(circuit, radius * points)
    errors -= np.einsum("tii->t", errors)[:, None, None] / len(vectors) * np.eye(len(vectors))
    coefficients = np.linalg.solve(np.vander(points, increasing=True), errors.reshape(_NUM_POINTS, -1))
    return [np.abs(coefficients[power]).max() / radius**power for power in range(max_order + 1)]


def _matrices(circuit, times):
    """Return the circuit's matrix at each time, but for a phase. One `Operator` for each would be slow."""
    width, size = circuit.num_qubits, 2**circuit.num_qubits
    state = np.tile(np.eye(size, dtype=complex), (len(times), 1, 1)).reshape(len(times), *[2] * width, size)
    for instruction in circuit.data:
        gate = instruction.operation
        if instruction.is_parameterized():
            angles = [
                [float(one.bind({TIME: time})) if hasattr(one, "bind") else one for one in gate.params]
                for time in times
            ]
            matrix = np.array([gate.base_class(*some).to_matrix() for some in angles])
        else:
            matrix = gate.to_matrix() if instruction.is_standard_gate() else Operator(gate).data
        axes = [width - circuit.find_bit(qubit).index for qubit in reversed(instruction.qubits)]
        order = [0, *axes, *(axis for axis in range(1, width + 2) if axis not in axes)]
        front = state.transpose(order)
        front = (matrix @ front.reshape(len(times), 2 ** len(axes), -1)).reshape(front.shape)
        state = front.transpose(np.argsort(order))
    return state.reshape(len(times), size, size)


def dense_order(circuit, hamiltonian):
    """Return the order up to 4; -1 if the circuit is no identity at 0; None if it is too near to tell."""
    for power, error in enumerate(order_errors(circuit, hamiltonian)):
        if error > 10.0 ** (power - 8):
            return power - 1
        if error > 10.0 ** (1.5 * power - 11):
            return None
    return 4


def worst_angle(circuit, hamiltonian, time):
    """Return the largest angle between the outputs of the circuit and of exp(-iHt), on any input."""
    error = expm(1j * time * hamiltonian.to_matrix()) @ Operator(circuit).data
    phases = np.sort(np.angle(np.linalg.eigvals(error)))
    widest_gap = np.diff(phases, append=phases[0] + 2 * np.pi).max()
    return min(np.pi / 2, np.pi - widest_gap / 2)


def commutator_norm(matrix, observable):
    observable = observable.to_matrix()
    return np.linalg.norm(matrix @ observable - observable @ matrix, 2)
