"""One-qubit gates as quaternions, and two-qubit gates as one rotation between two axes.

The quaternion (w, x, y, z) is the gate w - i(xX + yY + zZ). In this package the first wire of a matrix is
its highest bit, as in `numpy.kron`; a `Gate` has it the other way round.
"""

import math
from typing import NamedTuple

import numpy as np

from pytest_qomino._circuits.gates import PAULI_BASIS, PAULI_PAIRS, SWAPPED

Quaternion = tuple[float, float, float, float]
Axis = tuple[float, float, float]

ONE: Quaternion = (1.0, 0.0, 0.0, 0.0)

_UNITS = PAULI_BASIS * np.array([1, -1j, -1j, -1j])[:, None, None]
_PAULI_PAIRS = PAULI_PAIRS.reshape(16, 16)
_UNIT_PAIRS = np.array([np.kron(first, second).ravel() for first in _UNITS for second in _UNITS])
_YY_SIGNS = np.outer([1, -1, -1, 1], [1, -1, -1, 1])


class Parts(NamedTuple):
    """A gate as exp(i `angle` N ⊗ M) with N and M the Paulis along `axes`, then `turns`, then maybe a swap.

    Times exp(i `phase`), that is within `error` of the gate in norm. The error is large for a gate that has
    no such form. `strength` says roughly how far any gate is from one-qubit gates and a swap.
    """

    angle: float
    axes: tuple[Axis, Axis]
    turns: tuple[Quaternion, Quaternion]
    swaps: bool
    phase: float
    error: float
    strength: float


def take_apart(matrices: np.ndarray) -> list[Parts]:
    """Return the parts of each of a stack of 4 x 4 unitaries.

    For U of determinant 1, (Y ⊗ Y) U^T (Y ⊗ Y) U is free of the later one-qubit gates. It is
    ±exp(2i angle N ⊗ M), and i times that if U swaps.
    """
    square = (matrices.transpose(0, 2, 1)[:, ::-1, ::-1] * _YY_SIGNS) @ matrices
    terms = square.reshape(-1, 16) @ _PAULI_PAIRS.conj().T / (4 * np.sqrt(np.linalg.det(matrices)))[:, None]
    swaps = terms[:, 0].imag ** 2 + (terms[:, 1:].real ** 2).sum(axis=1) > 0.5 + 1e-6
    terms = np.where(swaps[:, None], 1j * terms, terms)
    terms = np.where(terms[:, :1].real < 0, -terms, terms).reshape(-1, 4, 4)
    first, second, size = _outer_factors(terms[:, 1:, 1:].imag)
    angles = np.arctan2(size, terms[:, 0, 0].real) / 2
    unswapped = np.where(swaps[:, None, None], matrices[:, SWAPPED], matrices)
    rotations = rotation_matrices(angles, first, second)
    local = (unswapped @ rotations.conj().transpose(0, 2, 1)).reshape(-1, 16) @ _UNIT_PAIRS.conj().T / 4
    phases = np.angle((local**2).sum(axis=1)) / 2
    left, right, _ = _outer_factors((local * np.exp(-1j * phases)[:, None]).real.reshape(-1, 4, 4))
    turns = (left[:, :, None] * right[:, None, :]).reshape(-1, 16) * np.exp(1j * phases)[:, None]
    errors = np.linalg.norm((turns @ _UNIT_PAIRS).reshape(-1, 4, 4) @ rotations - unswapped, axis=(1, 2))
    strengths = np.arctan2(np.linalg.norm(terms[:, 1:], axis=(1, 2)), np.abs(terms[:, 0, 0])) / 2
    columns = (angles, first, second, left, right, swaps, phases, errors, strengths)
    return [
        Parts(angle, (n, m), (u, v), *rest)
        for angle, n, m, u, v, *rest in zip(*(column.tolist() for column in columns), strict=True)
    ]


def _outer_factors(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return unit vectors and a size whose outer product is each real matrix, if it has rank 1."""
    rows = matrices[np.arange(len(matrices)), (matrices**2).sum(axis=2).argmax(axis=1)]
    second = _unit(rows)
    first = (matrices @ second[:, :, None])[:, :, 0]
    return _unit(first), second, np.sqrt((first**2).sum(axis=1))


def _unit(vectors: np.ndarray) -> np.ndarray:
    vectors = vectors.copy()
    vectors[:, 0] += 1e-100  # So that a zero vector gets a direction too.
    return vectors / np.sqrt((vectors**2).sum(axis=1))[:, None]


def rotation_matrices(angles: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return exp(i angle N ⊗ M) for each angle, with N and M the Paulis along `first` and `second`."""
    terms = np.zeros((len(angles), 4, 4), dtype=complex)
    terms[:, 0, 0] = np.cos(angles)
    terms[:, 1:, 1:] = 1j * np.sin(angles)[:, None, None] * first[:, :, None] * second[:, None, :]
    return (terms.reshape(-1, 16) @ _PAULI_PAIRS).reshape(-1, 4, 4)


def phase_of(number: complex) -> float:
    """Return the argument. `cmath.phase` raises OverflowError where that underflows."""
    return math.atan2(number.imag, number.real)


def times(later: Quaternion, earlier: Quaternion) -> Quaternion:
    """Return the product of two gates."""
    a, b, c, d = later
    w, x, y, z = earlier
    return (
        a * w - b * x - c * y - d * z,
        a * x + b * w + c * z - d * y,
        a * y - b * z + c * w + d * x,
        a * z + b * y - c * x + d * w,
    )


def before(turn: Quaternion, axis: Axis) -> Axis:
    """Return the axis that `turn` takes to `axis`."""
    w, x, y, z = turn
    a, b, c = axis
    p, q, r = 2 * (b * z - c * y), 2 * (c * x - a * z), 2 * (a * y - b * x)
    return a + w * p + q * z - r * y, b + w * q + r * x - p * z, c + w * r + p * y - q * x


def turn_matrix(turn: Quaternion) -> np.ndarray:
    """Return the 2 x 2 matrix of a quaternion."""
    w, x, y, z = turn
    return np.array([[complex(w, -z), complex(-y, -x)], [complex(y, -x), complex(w, z)]])


def kron(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`numpy.kron` for two matrices, at a fifth of its cost."""
    return (first[:, None, :, None] * second[None, :, None, :]).reshape(len(first) * len(second), -1)


def nearest_isometry(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the nearest matrix with orthonormal columns, and how far it is in norm."""
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    return left @ right, float(np.abs(values - 1).max())
