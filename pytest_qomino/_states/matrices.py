"""A matrix or a channel as a user gives it."""

import functools
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Choi, Kraus, Operator, Stinespring
from qiskit.quantum_info.operators.channel.quantum_channel import QuantumChannel

from pytest_qomino._core.errors import LimitError, UsageError, shown
from pytest_qomino._core.limits import MAX_CHANNEL_QUBITS, MAX_MATRIX_QUBITS
from pytest_qomino._exact.entries import factor_of

_FORMS = "a circuit, a gate, a channel such as Kraus, or a matrix with orthonormal columns"


@dataclass(frozen=True, eq=False)
class Operators:
    """Kraus operators, as an array over outputs, inputs and operators. `typed` are not normalised."""

    kraus: np.ndarray
    typed: np.ndarray
    is_channel: bool

    @property
    def num_inputs(self) -> int:
        return int(self.kraus.shape[1]).bit_length() - 1

    @property
    def num_outputs(self) -> int:
        return len(self.kraus).bit_length() - 1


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
    sparse = sys.modules.get("scipy.sparse")  # It is slow to load, and loaded if `given` is of it.
    if sparse is not None and sparse.issparse(given):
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


def checked_isometry(matrix: np.ndarray, kind: str) -> np.ndarray:
    """Return the nearest matrix with orthonormal columns, so that 0.707 works; refuse one that is far."""
    probe = _probe(matrix.shape[1])
    error = float(np.linalg.norm((matrix @ probe).conj().T @ matrix - probe.T) / np.linalg.norm(probe))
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


@functools.lru_cache(maxsize=16)
def _probe(size: int) -> np.ndarray:
    return np.random.default_rng(0).normal(size=(size, 4))


def _refuse_many_rows(size: int, kind: str, way_out: str) -> None:
    if size > 2**MAX_MATRIX_QUBITS:
        raise LimitError(f"The {kind} has {size:,} rows; the limit is 2^{MAX_MATRIX_QUBITS}. {way_out}")


def read_operators(given: object) -> Operators:
    """Return a channel or an isometry as Kraus operators."""
    if hasattr(given, "to_quantumchannel"):  # Aer's QuantumError.
        given = given.to_quantumchannel()
    if isinstance(given, QuantumChannel):
        typed = _kraus(given)
    elif hasattr(given, "to_operator") and hasattr(given, "probabilities"):
        raise UsageError(
            f"Equivalent got the state {shown(given)}. Expect a state as it is, with no wrapper."
        )
    else:
        typed = read_matrix(given, "Equivalent", _FORMS)[:, :, None]
    rows, columns, _ = typed.shape
    if not columns or rows < 2 or rows & (rows - 1) or columns & (columns - 1):
        raise UsageError(
            f"The reference takes {columns} dimensions to {rows}. Give one on qubits, where both are"
            " powers of 2."
        )
    if not isinstance(given, QuantumChannel):
        if columns > rows:
            raise UsageError(
                f"The matrix has the shape {rows} by {columns}, and an isometry has no more columns than"
                " rows. Give its transpose, with a column for each input."
            )
        return Operators(checked_isometry(typed[:, :, 0], "Equivalent")[:, :, None], typed, is_channel=False)
    stacked = typed.transpose(0, 2, 1).reshape(-1, columns)
    kept = np.linalg.eigvalsh(stacked.conj().T @ stacked)
    if np.abs(kept - 1).max() > 0.02:
        raise UsageError(
            f"The channel does not preserve the trace: it scales it by {kept[0]:.4g} to {kept[-1]:.4g}."
            " Give all its Kraus operators, and a Choi matrix as Qiskit scales it. For one outcome, use"
            " BlockEncoding."
        )
    kraus = checked_isometry(stacked, "Equivalent").reshape(rows, -1, columns).transpose(0, 2, 1)
    return Operators(kraus, typed, is_channel=True)


def _kraus(channel: Any) -> np.ndarray:
    """Qiskit's own conversion drops operators below 1e-8, which `atol` can see."""
    columns, rows = channel.dim
    is_plain = isinstance(channel, (Kraus, Stinespring)) and not isinstance(channel.data, tuple)
    if not is_plain and rows * columns > 4**MAX_CHANNEL_QUBITS:
        raise LimitError(
            f"The channel has over {MAX_CHANNEL_QUBITS} qubits. Give it as Kraus operators, or as a circuit."
        )
    try:
        array = np.stack(Kraus(channel).data, axis=2) if is_plain else Choi(channel).data
    except (QiskitError, TypeError, ValueError):
        raise UsageError(
            f"Equivalent got {shown(channel)}, which Qiskit cannot convert. Give {_FORMS}."
        ) from None
    if not np.isfinite(array).all():
        raise UsageError("The channel holds NaN or infinity. Give finite entries.")
    if is_plain:
        return array.astype(complex)
    values = np.linalg.eigvalsh(array)
    if np.abs(array - array.conj().T).max() > 0.01 or values[values < 0].sum() < -0.01:
        raise UsageError(
            "The channel is not completely positive, so no circuit can be it. Check its entries."
        )
    return factor_of(array).reshape(columns, rows, -1).transpose(1, 0, 2)
