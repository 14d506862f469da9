"""States that are given as amplitudes, as the Cliffords and rotations that prepare them."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np
import stim

from pytest_qomino._core.bits import ones_of
from pytest_qomino._core.errors import Unfit
from pytest_qomino._exact.clifford.gates import CliffordPart, Part, RotationPart

_MAX_OTHER_WIRES = 6  # Such a state takes two rotations for each amplitude.


def stabilizer_tableau(vector: np.ndarray, tolerance: float = 1e-12) -> stim.Tableau | None:
    """Return a Clifford that prepares `vector` to within an infidelity of `tolerance`, if there is one."""
    sizes = np.abs(vector)
    support = sizes > sizes.max() / 2
    count = int(np.count_nonzero(support))
    if count & (count - 1):
        return None
    # Stim rounds generously, so round here, where the error can be measured.
    quarter_turns = np.round(np.angle(vector / vector[sizes.argmax()]) / (np.pi / 2)).astype(int)
    rounded = support * np.array([1, 1j, -1, -1j])[quarter_turns % 4] / np.sqrt(count)
    if abs(np.vdot(rounded, vector)) ** 2 < 1 - tolerance:
        return None
    try:
        tableau = stim.Tableau.from_state_vector(rounded, endian="little")
    except ValueError:
        return None
    prepared = tableau.to_state_vector(endian="little").astype(complex)
    return tableau if abs(np.vdot(prepared, rounded)) ** 2 > 1 - 1e-5 else None


def preparing(vector: np.ndarray, *, undoes: bool) -> Sequence[Part]:
    """Return parts on the wires from 0 that take zeros to `vector`, or back if it `undoes`."""
    if len(vector) <= 4:
        return _preparing_small(tuple(vector.tolist()), undoes)
    return _preparing(vector, undoes)


@functools.lru_cache(maxsize=256)
def _preparing_small(amplitudes: tuple[complex, ...], undoes: bool) -> Sequence[Part]:
    return _preparing(np.array(amplitudes, dtype=complex), undoes)


def _preparing(vector: np.ndarray, undoes: bool) -> Sequence[Part]:
    width = len(vector).bit_length() - 1
    if (tableau := stabilizer_tableau(vector)) is not None:
        return [CliffordPart(tableau if undoes else tableau.inverse(), tuple(range(width)))]
    if width > _MAX_OTHER_WIRES:
        raise Unfit(f"it has amplitudes of {width} qubits that are no stabilizer state")
    rotations = list(_undoing_rotations(vector, width))
    return rotations if undoes else [one._replace(angle=-one.angle) for one in reversed(rotations)]


def _undoing_rotations(vector: np.ndarray, width: int) -> Iterator[RotationPart]:
    """Turn each wire to 0, by angles that depend on the higher wires: a sum of terms, one for each parity."""
    for wire in range(width):
        zero, one = vector[0::2], vector[1::2]
        azimuths, polars = np.angle(one) - np.angle(zero), 2 * np.arctan2(np.abs(one), np.abs(zero))
        vector = np.hypot(np.abs(zero), np.abs(one)) * np.exp(1j * (np.angle(zero) + azimuths / 2))
        for letter, angles in (("Z", azimuths), ("Y", polars)):
            for subset in range(len(angles)):
                signs = np.where(np.bitwise_count(np.arange(len(angles)) & subset) % 2, -1, 1)
                higher = [wire + 1 + place for place in ones_of(subset)]
                letters = letter.ljust(1 + len(higher), "Z")
                yield RotationPart(letters, (wire, *higher), -float(np.mean(signs * angles)))
