"""The sub-problems as Qiskit circuits, and running them on a SamplerV2. Qubit i is candidate i."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.primitives import BaseSamplerV1
from qiskit.transpiler import generate_preset_pass_manager

from isingcore import UsageError
from qtcs._incidence import Floats, Ints
from qtcs._qaoa.hamiltonian import Hamiltonian, Qubo

_BASIS = ["rz", "sx", "x", "cx"]


def circuit_of(
    problem: Hamiltonian | Qubo, gammas: Sequence[float], betas: Sequence[float]
) -> QuantumCircuit:
    """Return prod_l exp(-i beta_l sum X) exp(-i gamma_l D) |+...+>, up to a global phase and unmeasured."""
    circuit = QuantumCircuit(problem.num_qubits, name="qaoa")
    circuit.h(circuit.qubits)
    for gamma, beta in zip(gammas, betas, strict=True):
        if isinstance(problem, Qubo):
            _evolve_qubo(circuit, problem.matrix, gamma)
        else:
            _evolve_qubo(circuit, problem.quadratic_part(), gamma)
            _evolve_products(circuit, problem, gamma)
        circuit.rx(2 * beta, circuit.qubits)
    return circuit


class SamplerDevice:
    """A sampler, with the transpilation that makes a circuit fit it.

    Without a `pass_manager` circuits are transpiled for the sampler's backend or, if it names none, to rz,
    sx, x and cx: a noise model leaves alone any gate that it does not know.
    """

    def __init__(self, sampler: Any, pass_manager: Any = None) -> None:
        if not hasattr(sampler, "run") or hasattr(sampler, "target") or isinstance(sampler, BaseSamplerV1):
            raise UsageError(
                f"sampler must be a Qiskit SamplerV2, not {type(sampler).__name__}. "
                "For a backend, pass qiskit.primitives.BackendSamplerV2(backend=backend)."
            )
        if pass_manager is not None and not hasattr(pass_manager, "run"):
            raise UsageError(f"pass_manager must be a Qiskit PassManager, not {type(pass_manager).__name__}.")
        backend = getattr(sampler, "backend", None)
        backend = backend() if callable(backend) else backend  # A method in qiskit-ibm-runtime.
        self._sampler = sampler
        self._max_qubits = getattr(backend, "num_qubits", None)
        target = {"basis_gates": _BASIS} if backend is None else {"backend": backend}
        self._pass_manager = pass_manager or generate_preset_pass_manager(1, seed_transpiler=0, **target)

    def sample(self, circuit: QuantumCircuit, shots: int) -> Ints:
        """Measure `circuit`; return the number of each shot's state."""
        if self._max_qubits and circuit.num_qubits > self._max_qubits:
            raise UsageError(
                f"A sub-problem has {circuit.num_qubits} qubits, but the sampler's backend has "
                f"{self._max_qubits}. Pass max_qubits={self._max_qubits}."
            )
        ready = self._pass_manager.run(circuit.measure_all(inplace=False))
        counts = self._sampler.run([ready], shots=shots).result()[0].data.meas.get_int_counts()
        states = sorted(counts)
        return np.repeat(np.array(states, np.int64), [counts[state] for state in states])


def _evolve_products(circuit: QuantumCircuit, hamiltonian: Hamiltonian, gamma: float) -> None:
    """Each product of (1 - x) is a phase on the states in which all its qubits are 0."""
    circuit.x(circuit.qubits)
    for mask, penalty in zip(hamiltonian.masks.tolist(), hamiltonian.penalties.tolist(), strict=True):
        *controls, target = (qubit for qubit in range(circuit.num_qubits) if mask >> qubit & 1)
        if controls:
            circuit.mcp(-gamma * penalty, controls, target)
        else:
            circuit.p(-gamma * penalty, target)
    circuit.x(circuit.qubits)


def _evolve_qubo(circuit: QuantumCircuit, matrix: Floats, gamma: float) -> None:
    for qubit in np.flatnonzero(matrix.diagonal()).tolist():
        circuit.p(-gamma * matrix[qubit, qubit], qubit)
    for first, second in combinations(range(len(matrix)), 2):
        if coupling := matrix[first, second] + matrix[second, first]:
            circuit.cp(-gamma * coupling, first, second)
