"""Noisy gates and measurements as Pauli transfer matrices. Index i + 4 j is Pauli i and j, of I, X, Y, Z."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from qiskit.circuit import CircuitInstruction

from pytest_qomino._circuits.gates import PAULI_BASIS, PAULI_PAIRS
from pytest_qomino._devices.experiment import Basis
from pytest_qomino._devices.noise.stated_errors import InstructionNoise, TargetErrors

_PAULIS = {2: PAULI_BASIS, 4: PAULI_PAIRS}


def transfers(matrix: np.ndarray, channel: InstructionNoise) -> np.ndarray:
    """Return the transfer matrices of a gate without its noise, and with it."""
    return _transfers(matrix.tobytes(), channel)


@functools.lru_cache(maxsize=4096)
def _transfers(raw: bytes, channel: InstructionNoise) -> np.ndarray:
    size = 2 ** len(channel.decay)
    matrix, paulis = np.frombuffer(raw, complex).reshape(size, size), _PAULIS[size]
    images = (matrix @ paulis @ matrix.conj().T).reshape(size**2, -1)
    ideal = (paulis.reshape(size**2, -1).conj() @ images.T).real / size
    return np.array([ideal, _noise(channel) @ ideal])


@functools.lru_cache(maxsize=4096)
def _noise(channel: InstructionNoise) -> np.ndarray:
    noise: np.ndarray = np.ones((1, 1))
    for lost, kept in zip(channel.decay, channel.coherence, strict=True):
        own = np.diag([1, kept, kept, 1 - lost])
        own[3, 0] = lost
        noise = np.kron(own, noise)
    noise[:, 1:] *= 1 - channel.pauli * len(noise) / (len(noise) - 1)
    return noise


class FinalReadout(NamedTuple):
    """A final measurement, with the noisy gates of its basis and its readout error.

    Attributes:
        weights: The chance to read 1 is these times (1, x, y, z) of the qubit's Bloch vector.
        ideal_axis: The direction that would read 0 without noise.
        rotation: The gate that takes the direction of `weights` to Z, or None if it lies along Z.
    """

    weights: np.ndarray
    ideal_axis: np.ndarray
    rotation: np.ndarray | None

    def chances(self, is_rotated: bool) -> tuple[float, float]:
        """Return the chance to read 1 if the qubit is 0, and if it is 1, after `rotation` or without it."""
        mean, x, y, z = self.weights.tolist()
        spread = math.hypot(x, y, z) if is_rotated and self.rotation is not None else z
        return mean + spread, mean - spread


class FinalReadouts:
    """The final measurements of one device. `native` gives the device's instructions for a basis."""

    def __init__(self, errors: TargetErrors, native: Callable[[Basis], Sequence[CircuitInstruction]]) -> None:
        self._errors = errors
        self._native = native
        self.of = functools.lru_cache(maxsize=8192)(self._of)

    def _of(self, qubit: int, basis: Basis, misreads: tuple[float, float] | None = None) -> FinalReadout:
        both = np.eye(4)
        for instruction in self._native(basis):
            matrix = self._errors.matrix(instruction, (qubit,))
            assert matrix is not None
            both = transfers(matrix, self._errors.channel(instruction, (qubit,))) @ both
        ideal, noisy = np.broadcast_to(both, (2, 4, 4))
        up, down = misreads or self._errors.readout(qubit)
        weights = (up + 1 - down) / 2 * noisy[0] + (up - 1 + down) / 2 * noisy[3]
        _, x, y, z = weights.tolist()
        if math.hypot(x, y) < 1e-12:
            return FinalReadout(weights, ideal_axis=ideal[3, 1:], rotation=None)
        # Two outcomes of one qubit are a sharp measurement along one axis, followed by a classical error.
        half, phase = math.atan2(math.hypot(x, y), z) / 2, complex(x, -y)
        cosine, sine, phase = math.cos(half), math.sin(half), phase / abs(phase)
        rotation = np.array([[cosine, sine * phase], [-sine, cosine * phase]])
        return FinalReadout(weights, ideal_axis=ideal[3, 1:], rotation=rotation)
