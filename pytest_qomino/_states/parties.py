"""Split a vector into its parties, the smallest groups of qubits that are entangled with no other."""

import numpy as np

from pytest_qomino._core.bits import gathered
from pytest_qomino._states.state import Party

# The paper splits where 1 - Tr(rho^2) <= 1e-10, and that impurity is twice the infidelity of the product.
PAPER_TOLERANCE = 5e-11


def find_parties(vector: np.ndarray, tolerance: float) -> list[Party]:
    """Return the parties of a normalised vector, in O(n 2^n).

    Each splits off with an infidelity of at most `tolerance`. Their product has an arbitrary global phase.

    Qubits join one at a time, the later ones held at their bits in the largest amplitude. A block that
    still factors out of that slice stays; the others merge with the new qubit.
    """
    width = len(vector).bit_length() - 1
    pivot = int(np.abs(vector).argmax())
    lone = [_unit(vector[[pivot & ~(1 << place), pivot | 1 << place]]) for place in range(width)]
    rest = vector
    for qubit in lone:
        rest = rest.reshape(-1, 2) @ qubit.conj()
    if abs(rest[0]) ** 2 >= 1 - tolerance:
        return [Party((place,), qubit) for place, qubit in enumerate(lone)]

    blocks: list[tuple[int, ...]] = []
    for place in range(width):
        size = 2 << place
        piece = vector[pivot - pivot % size :][:size]
        piece = piece / np.linalg.norm(piece)
        staying = [block for block in blocks if _split_off(piece, block, pivot % size)[1] <= tolerance]
        merged = sorted([place, *(member for block in blocks if block not in staying for member in block)])
        blocks = [*staying, tuple(merged)]
    return [Party(block, _split_off(vector, block, pivot)[0]) for block in sorted(blocks)]


def _split_off(vector: np.ndarray, block: tuple[int, ...], pivot: int) -> tuple[np.ndarray, float]:
    """Return the best pure state of `block`, and the infidelity of taking it to be in that state."""
    width = len(vector).bit_length() - 1
    rest = [place for place in range(width) if place not in block]
    axes = [width - 1 - place for place in (*reversed(block), *reversed(rest))]
    table = vector.reshape((2,) * width).transpose(axes).reshape(2 ** len(block), -1)
    guess = table[:, gathered(pivot, rest)]
    state = _unit(table @ (table.conj().T @ guess))
    return state, 1 - float(np.linalg.norm(state.conj() @ table)) ** 2


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / np.sqrt(np.vdot(vector, vector).real)
