"""A matrix as a user gives it."""

from typing import Any

import numpy as np
import scipy.sparse
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Operator

from pytest_qomino._core.errors import LimitError, UsageError, shown

MAX_MATRIX_QUBITS = 12


def read_matrix(
    given: Any,
    kind: str,
    forms: str = "a matrix, an Operator or a SparsePauliOp",
    *,
    if_too_large: str = "Give a circuit.",
) -> np.ndarray:
    """Return the finite entries of a matrix of any shape. The other arguments are for messages."""
    if (getattr(given, "num_qubits", 0) or 0) > MAX_MATRIX_QUBITS:
        raise LimitError(
            f"The {kind} has {given.num_qubits} qubits; a matrix may have {MAX_MATRIX_QUBITS}. {if_too_large}"
        )
    if scipy.sparse.issparse(given):
        _refuse_many_rows(max(given.shape), kind, if_too_large)
        given = given.toarray()
    try:
        matrix = Operator(given).data if hasattr(given, "num_qubits") else np.array(given, dtype=complex)
    except (QiskitError, TypeError, ValueError):
        raise UsageError(f"{kind} got {shown(given)}. Give {forms}.") from None
    if matrix.ndim != 2:
        raise UsageError(f"{kind} got {shown(given)}, which has the shape {matrix.shape}. Give {forms}.")
    _refuse_many_rows(max(matrix.shape), kind, if_too_large)
    if not np.isfinite(matrix).all():
        raise UsageError(f"The {kind} holds NaN or infinity. Give finite entries.")
    return matrix


def nearest_isometry(matrix: np.ndarray, kind: str) -> np.ndarray:
    """Return the nearest matrix with orthonormal columns, so that 0.707 works; refuse one that is far."""
    probe = np.random.default_rng(0).normal(size=(matrix.shape[1], 4))
    error = float(np.linalg.norm(matrix.conj().T @ (matrix @ probe) - probe) / np.linalg.norm(probe))
    if error < 1e-12:
        return matrix
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    if np.abs(values - 1).max() > 0.01:
        what = "unitary" if matrix.shape[0] == matrix.shape[1] else "an isometry"
        raise UsageError(
            f"The matrix in {kind} is not {what}: its singular values run from {values[-1]:.4g} to "
            f"{values[0]:.4g}. Check its entries and its normalisation, or use BlockEncoding."
        )
    return left @ right


def _refuse_many_rows(size: int, kind: str, way_out: str) -> None:
    if size > 2**MAX_MATRIX_QUBITS:
        raise LimitError(f"The {kind} has {size:,} rows; the limit is 2^{MAX_MATRIX_QUBITS}. {way_out}")
