"""The one translation of our gates for Stim: each is Cliffords and rotations about Pauli strings."""

import cmath
import functools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import stim
from qiskit.circuit.library import UnitaryGate
from qiskit.quantum_info import Operator, SparsePauliOp

from pytest_qomino._circuits.lowering import lower
from pytest_qomino._circuits.tableaus import exact_matrix
from pytest_qomino._core.errors import Unfit
from pytest_qomino._exact.steps import Gate, only_gates, steps_of, without_controls

ROUNDING = 1e-10
"""An angle this near a quarter turn is one, and a matrix this near a Clifford is one."""

_MAX_CLIFFORD_WIRES = 5
_MAX_OTHER_WIRES = 3
_MAX_CONTROLS = 4


class CliffordPart(NamedTuple):
    """A Clifford on `wires`, given by its `inverse`: that takes a Pauli after it to the same one before."""

    inverse: stim.Tableau
    wires: tuple[int, ...]


class RotationPart(NamedTuple):
    """exp(-i `angle` P / 2), where P has these `letters` on these `wires`."""

    letters: str
    wires: tuple[int, ...]
    angle: float


Part = CliffordPart | RotationPart


def inverse_tableau(gate: Gate) -> stim.Tableau | None:
    """Return the inverse of `gate`, or None if it is no Clifford."""
    if gate.controls or len(gate.wires) > _MAX_CLIFFORD_WIRES:
        return None
    return _inverse_tableau(gate.matrix.tobytes())


def parts_of(gate: Gate) -> Iterator[Part]:
    """Yield what makes up `gate`, but for a global phase. Raise `Unfit` if it is too wide for that."""
    if (inverse := inverse_tableau(gate)) is not None:
        yield CliffordPart(inverse, gate.wires)
    elif len(gate.wires) > _MAX_OTHER_WIRES or len(gate.controls) > _MAX_CONTROLS:
        raise Unfit(f"it has a gate on {len(gate.wires) + len(gate.controls)} qubits that is not Clifford")
    elif gate.controls:
        for plain in without_controls(gate):
            yield from parts_of(plain)
    else:
        for part in _parts_of_matrix(gate.matrix.tobytes()):
            yield part._replace(wires=tuple(gate.wires[place] for place in part.wires))


def _matrix_of(entries: bytes) -> np.ndarray:
    flat = np.frombuffer(entries, dtype=complex)
    return flat.reshape(math.isqrt(len(flat)), -1)


def _are_alike(first: np.ndarray, second: np.ndarray) -> bool:
    """Tell whether two unitaries differ by a global phase alone."""
    return bool(np.abs(first - second * np.vdot(second, first) / len(first)).max() <= ROUNDING)


@functools.lru_cache(maxsize=4096)
def _inverse_tableau(entries: bytes) -> stim.Tableau | None:
    matrix = _matrix_of(entries)
    try:
        tableau = stim.Tableau.from_unitary_matrix(matrix, endian="little")
    except ValueError:
        return None
    return tableau.inverse() if _are_alike(matrix, exact_matrix(tableau)) else None  # Stim rounds generously.


@functools.lru_cache(maxsize=4096)
def _parts_of_matrix(entries: bytes) -> Sequence[Part]:
    matrix = _matrix_of(entries)
    if len(matrix) == 2:
        return _euler_rotations(matrix)
    return _commuting_rotations(matrix) or _synthesized(matrix)


def _euler_rotations(matrix: np.ndarray) -> list[Part]:
    (top, right), (bottom, corner) = matrix.tolist()
    root = cmath.sqrt(top * corner - right * bottom)
    total, difference = -2 * cmath.phase(top / root), 2 * cmath.phase(bottom / root)
    if abs(bottom) < ROUNDING:
        return [RotationPart("Z", (0,), total)]
    tilt = RotationPart("Y", (0,), 2 * math.atan2(abs(bottom), abs(top)))
    if abs(top) < ROUNDING:
        return [tilt, RotationPart("Z", (0,), difference)]
    first, last = (total - difference) / 2, (total + difference) / 2
    return [RotationPart("Z", (0,), first), tilt, RotationPart("Z", (0,), last)]


def _commuting_rotations(matrix: np.ndarray) -> list[Part]:
    """Return the rotations of a gate such as `rzz`, `cp` or `ccx`, whose Paulis commute; else none."""
    paulis = _pauli_sum(matrix).paulis
    if not all(paulis.commutes(pauli).all() for pauli in paulis):
        return []
    # Weights with no relation among them, so that the eigenvectors of the sum are those of every term.
    weights = np.random.default_rng(0).uniform(1, 2, len(paulis))
    vectors = np.linalg.eigh(SparsePauliOp(paulis, weights).to_matrix())[1]
    values = np.diagonal(vectors.conj().T @ matrix @ vectors)
    if not _are_alike(matrix, vectors * values @ vectors.conj().T):
        return []
    phases = np.angle(values / values[0] * cmath.exp(0.123j))  # Equal values must not straddle the cut.
    terms = _pauli_sum(vectors * phases @ vectors.conj().T).to_sparse_list()
    return [RotationPart(letters, tuple(wires), -2 * size.real) for letters, wires, size in terms if wires]


def _pauli_sum(matrix: np.ndarray) -> SparsePauliOp:
    return SparsePauliOp.from_operator(Operator(matrix), atol=1e-13, rtol=0)


def _synthesized(matrix: np.ndarray) -> list[Part]:
    circuit = lower(UnitaryGate(matrix, check_input=False).definition)
    sequence = only_gates(steps_of(circuit))
    is_smaller = all(len(gate.wires) == 1 or inverse_tableau(gate) is not None for gate in sequence.gates)
    if not is_smaller or not _are_alike(matrix, Operator(circuit).data):
        raise Unfit("it has a gate that cannot be split exactly into rotations")
    return [part for gate in sequence.gates for part in parts_of(gate)]
