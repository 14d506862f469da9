"""What a device really does on one day: its errors have drifted, and its gates turn too far or too little.

The sizes are in `sizes.py`. The waits and the ZZ between neighbours come from `schedule.py`.
"""

import functools
import math
import random

import numpy as np
from qiskit.circuit import CircuitInstruction, Gate
from qiskit.transpiler import InstructionProperties

from pytest_qomino._devices.forecast import Qubits
from pytest_qomino._devices.noise.schedule import CROSSTALK
from pytest_qomino._devices.noise.sizes import COHERENT_SHARE, DRIFT, MAX_DEVIATIONS
from pytest_qomino._devices.noise.stated_errors import InstructionNoise, TargetErrors
from pytest_qomino._devices.targets import DEAD_LINK_ERROR

_QUIET = InstructionNoise(pauli=0.0, decay=(0.0, 0.0), coherence=(1.0, 1.0))
_HALF_TURN_SPREAD = math.pi / 2  # The standard deviation of the phases of X.


class RealisticErrors(TargetErrors):
    """`scale` times the `stated` errors, each drifted by a factor that follows from `seed` and its qubits."""

    def __init__(self, stated: TargetErrors, seed: int, scale: float = 1.0) -> None:
        super().__init__(stated.target)
        self._stated, self._seed, self._scale = stated, seed, scale
        self._deviation = functools.cache(self._new_deviation)
        self._drifted = functools.cache(self._new_properties)
        self._matrices: dict[tuple[str, Qubits], np.ndarray] = {}

    def readout(self, qubit: int) -> tuple[float, float]:
        up, down = self._stated.readout(qubit)
        return self._misread(up, qubit), self._misread(down, qubit)

    def properties(self, name: str, qubits: Qubits) -> InstructionProperties | None:
        return self._drifted(name, qubits)

    def lifetimes(self, qubit: int) -> tuple[float, float]:
        t1, t2 = self._stated.lifetimes(qubit)
        t1, t2 = t1 / self._factor("T1", (qubit,)), t2 / self._factor("T2", (qubit,))
        return t1, min(t2, 2 * t1)

    def channel(self, instruction: CircuitInstruction, qubits: Qubits) -> InstructionNoise:
        return _QUIET if instruction.label == CROSSTALK else super().channel(instruction, qubits)

    def matrix(self, instruction: CircuitInstruction, qubits: Qubits) -> np.ndarray | None:
        key = (instruction.name, qubits)
        if key in self._matrices:
            return self._matrices[key]
        matrix, error = instruction.matrix, getattr(self._stated.properties(*key), "error", None)
        if matrix is None or not error or instruction.label == CROSSTALK:
            return matrix
        # To turn further by a share s of its angle costs a gate s^2 times the variance of its phases.
        phases, vectors = _phases(matrix)
        spread = _HALF_TURN_SPREAD if instruction.params else phases.std()
        infidelity = COHERENT_SHARE * min(1.0, self._scale * error * (1 + 1 / len(matrix)))
        excess = (
            self._deviation("angle", tuple(sorted(qubits))) * math.sqrt(infidelity) / (spread or math.inf)
        )
        turned = (vectors * np.exp(1j * phases * (1 + excess))) @ vectors.conj().T
        if not instruction.params:
            self._matrices[key] = turned
        return turned

    def _new_properties(self, name: str, qubits: Qubits) -> InstructionProperties | None:
        """A gate's `error` is only its incoherent part, since the stated error includes the other."""
        stated = self._stated.properties(name, qubits)
        if stated is None or not 0 < (stated.error or 0) < DEAD_LINK_ERROR:
            return stated
        drifted = InstructionProperties(stated.duration)
        if isinstance(self.target.operation_from_name(name), Gate):
            drifted.error = min(1.0, stated.error * self._factor("gate", qubits) * (1 - COHERENT_SHARE))
        else:
            drifted.error = self._misread(stated.error, qubits[0])
        return drifted

    def _misread(self, stated: float, qubit: int) -> float:
        """Drift takes no readout past a coin's toss."""
        return min(stated * self._factor("readout", (qubit,)), max(stated, 0.5))

    def _factor(self, kind: str, qubits: Qubits) -> float:
        return self._scale * math.exp(DRIFT * self._deviation(kind, tuple(sorted(qubits))))

    def _new_deviation(self, kind: str, qubits: Qubits) -> float:
        drawn = random.Random(f"{self._seed}|{kind}|{qubits}").gauss()
        return max(-MAX_DEVIATIONS, min(MAX_DEVIATIONS, drawn))


def _phases(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the phases of a gate's eigenvalues, as close together as they go, and its eigenvectors."""
    from scipy.linalg import schur

    diagonal, vectors = schur(matrix, output="complex")
    phases = np.angle(diagonal.diagonal() * np.exp(-1e-9j)) + 1e-9  # So -1 always has the phase +pi.
    ordered = np.sort(phases)
    gaps = np.diff(ordered, append=ordered[0] + 2 * math.pi + 1e-6)
    phases = np.where(phases > ordered[gaps.argmax()], phases - 2 * math.pi, phases)
    return phases, vectors
