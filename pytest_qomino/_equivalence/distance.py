"""How far a piece of the core is from the identity, on its worst input.

Distances are angles: the fidelity is cos(angle)^2. Angles obey the triangle inequality; fidelities do not.
"""

import math
from typing import NamedTuple

import numpy as np

from pytest_qomino._equivalence.core import Piece
from pytest_qomino._exact.comparison import extreme_inputs, random_state
from pytest_qomino._exact.dense import Dense, column_wires
from pytest_qomino._exact.steps import GateSequence

RIGHT_ANGLE = math.pi / 2
MAX_MATRIX_WIRES = 10
MAX_VECTOR_WIRES = 18
CHEAP_MATRIX_WIRES = 6
_MAX_WORK = 2**27  # Gates times amplitudes.
_KRYLOV_STEPS = 4
_TINY = 1e-8


class Distance(NamedTuple):
    """The angle lies from `lower` to `upper`, and the whole is within `upper` of exp(i `phase`).

    `phase` is None where it is unknown, or has no meaning. `adds_up` says that the angle is half the arc of
    a unitary's eigenvalues: side by side, such arcs add up.
    """

    lower: float = 0.0
    upper: float = RIGHT_ANGLE
    phase: float | None = None
    adds_up: bool = False


def angle_of_fidelity(fidelity: float) -> float:
    """Return the angle between two states of this fidelity."""
    return math.acos(math.sqrt(min(1.0, max(0.0, fidelity))))


def angle_of_norm(norm: float) -> float:
    """Return the angle between two unit vectors whose difference has this norm."""
    return 2 * math.asin(min(1.0, norm / 2))


def side_by_side(distances: list[Distance]) -> Distance:
    """Return the distance of a tensor product."""
    arcs = min(RIGHT_ANGLE, sum(distance.lower for distance in distances if distance.adds_up))
    overlap = math.cos(arcs) * math.prod(math.cos(d.lower) for d in distances if not d.adds_up)
    phases = [distance.phase for distance in distances if distance.phase is not None]
    return Distance(
        max(arcs, math.acos(overlap) - 1e-7),
        min(RIGHT_ANGLE, sum(distance.upper for distance in distances)),
        sum(phases) if len(phases) == len(distances) else None,
    )


def distance_of(piece: Piece, enough: float) -> Distance:
    """Bound the angle as far as is quick. A lower bound past `enough` needs no upper one."""
    width, gates = len(piece.wires), len(piece.gates)
    num_free = width - len(piece.zeros)
    has_matrix = width + num_free <= 2 * MAX_MATRIX_WIRES and gates << (width + num_free) <= _MAX_WORK
    if has_matrix and width <= CHEAP_MATRIX_WIRES:
        return _by_matrix(piece)
    lower = 0.0
    if width <= MAX_VECTOR_WIRES and gates * _KRYLOV_STEPS << width <= _MAX_WORK:
        lower = _by_vectors(piece, enough)
    return _by_matrix(piece) if has_matrix and lower <= enough else Distance(lower)


def _outputs(piece: Piece, inputs: np.ndarray) -> np.ndarray:
    """Return the amplitudes by the clean wires, the ignored wires, the others, and the column of `inputs`."""
    free = [wire for wire in piece.wires if wire not in piece.zeros]
    clean = [wire for wire in piece.zeros if wire not in piece.ignored]
    state = Dense.from_columns(inputs, free)
    state.run(GateSequence(piece.gates))
    rows = state.rows([*column_wires(inputs), *free, *piece.ignored, *clean])
    return rows.reshape(2 ** len(clean), 2 ** len(piece.ignored), *inputs.shape)


def _by_matrix(piece: Piece) -> Distance:
    size = 2 ** (len(piece.wires) - len(piece.zeros))
    outputs = _outputs(piece, np.eye(size, dtype=complex))
    kraus = outputs[0]
    garbage = _direction(np.einsum("eii->e", kraus))
    if (error := float(np.linalg.norm(_error(outputs, garbage)))) < _TINY:
        return Distance(0.0, error, _phase(garbage), adds_up=True)
    if not piece.zeros:
        phases = np.sort(np.angle(np.linalg.eigvals(kraus[0])))
        gaps = np.diff(phases, append=phases[0] + 2 * math.pi)
        half = float(math.pi - gaps.max() / 2)
        angle = min(RIGHT_ANGLE, half)
        return Distance(angle, angle, float(phases[gaps.argmax()]) - half, adds_up=True)
    action = np.tensordot(garbage.conj(), kraus, 1)
    fidelity = _least_fidelity(kraus, action)
    sines = np.linalg.eigvalsh((action - action.conj().T) / 2j)
    garbage = garbage * np.exp(0.5j * (sines[0] + sines[-1]))
    upper = angle_of_norm(float(np.linalg.norm(_error(outputs, garbage), 2)))
    return Distance(angle_of_fidelity(fidelity), min(RIGHT_ANGLE, upper), _phase(garbage))


def _error(outputs: np.ndarray, garbage: np.ndarray) -> np.ndarray:
    """Return the difference from the map that keeps its input, and leaves `garbage` on the ignored wires."""
    error = outputs.copy()
    error[0] -= garbage[:, None, None] * np.eye(outputs.shape[-1])
    return error.reshape(-1, outputs.shape[-1])


def _direction(vector: np.ndarray) -> np.ndarray:
    size = np.linalg.norm(vector)
    return vector / size if size > _TINY else np.eye(1, len(vector), dtype=complex)[0]


def _phase(garbage: np.ndarray) -> float | None:
    """With anything but zeros on the ignored wires, there is no global phase."""
    return float(np.angle(garbage[0])) if np.linalg.norm(garbage[1:]) < _TINY else None


def _by_vectors(piece: Piece, enough: float) -> float:
    """Return the angle on the worst input found among a random one, its images, and mixes of those."""
    size = 2 ** (len(piece.wires) - len(piece.zeros))
    basis = [random_state(size)]
    images: list[np.ndarray] = []
    fidelity = 1.0
    while len(images) < len(basis):
        images.append(_outputs(piece, basis[-1][:, None])[0, :, :, 0])
        overlaps = images[-1] @ basis[-1].conj()
        fidelity = min(fidelity, float(np.linalg.norm(overlaps)) ** 2)
        if angle_of_fidelity(fidelity) > 10 * enough:
            return angle_of_fidelity(fidelity)
        rest = _direction(overlaps).conj() @ images[-1]
        for known in basis + basis:  # Twice, or rounding would leave them askew.
            rest = rest - known * np.vdot(known, rest)
        if len(basis) < _KRYLOV_STEPS and np.linalg.norm(rest) > 1e-10:
            basis.append(rest / np.linalg.norm(rest))
    kraus = np.einsum("jx,kex->ejk", np.conj(basis), images, optimize=True)
    action = np.tensordot(_direction(kraus[:, 0, 0]).conj(), kraus, 1)
    return angle_of_fidelity(min(fidelity, _least_fidelity(kraus, action)))


def _least_fidelity(kraus: np.ndarray, action: np.ndarray) -> float:
    """Return the least fidelity of the operators on the inputs that `action` is likely to hurt most."""
    return min(float(np.linalg.norm(kraus @ one @ one.conj())) ** 2 for one in extreme_inputs(action)[0])
