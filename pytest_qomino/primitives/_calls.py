"""The record of what was submitted."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from qiskit import QuantumCircuit
from qiskit.primitives.containers.observables_array import ObservablesArray


@dataclass(frozen=True, kw_only=True, eq=False)
class Call:
    """One pub of a Sampler or an Estimator, or one circuit of a backend, as it was when it was submitted.

    Attributes:
        circuit: A copy of the circuit, not bound and not compiled.
        values: The values of `circuit.parameters`, which lie along the last axis.
        observables: An Estimator's observables. Otherwise None.
        shots: The shots of each circuit that was run for it, and 0 for an exact mean.
        total_shots: The shots for all sets of values and all choices of axes together.

    Examples:
        >>> from qiskit.circuit.library import real_amplitudes
        >>> from pytest_qomino.primitives import Estimator
        >>> estimator = Estimator("fake_manila", seed=1)
        >>> _ = estimator.run([(real_amplitudes(2, reps=0), {"ZZ": 1, "XX": 1}, [0.5, 2])], precision=0.1)
        >>> (call,) = estimator.calls
        >>> call.shots, call.total_shots
        (100, 200)
        >>> [gate.params for gate in call.bound_circuits[0].data]
        [[0.5], [2.0]]
    """

    __module__ = "pytest_qomino.primitives"

    circuit: QuantumCircuit
    values: NDArray[np.float64]
    observables: ObservablesArray | None = None
    shots: int
    total_shots: int

    @property
    def bound_circuits(self) -> list[QuantumCircuit]:
        """The circuit with each set of values."""
        return [
            self.circuit.assign_parameters(self.values[index]) for index in np.ndindex(self.values.shape[:-1])
        ]
