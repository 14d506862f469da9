"""Small dense pieces of the difference between two circuits."""

import cmath
import functools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pytest_qomino._equivalence.rotations import kron, nearest_isometry, phase_of

CIRCUIT, REFERENCE = 0, 1
"""The two sides."""

_ROUNDING = 1e-10


class DenseBlock(NamedTuple):
    """An isometry from the reference's labels `wires[1]` to the circuit's labels `wires[0]`.

    It has more of the latter where the circuit has ancillas that are known to be 0.
    """

    matrix: np.ndarray
    wires: tuple[tuple[int, ...], tuple[int, ...]]

    @property
    def width(self) -> int:
        return len(self.wires[CIRCUIT])


def distinct(blocks: Iterable[DenseBlock]) -> list[DenseBlock]:
    """Return each block once."""
    return list({id(block): block for block in blocks}.values())


def merged(blocks: Sequence[DenseBlock]) -> DenseBlock:
    """Return the tensor product."""
    matrix, (rows, columns) = blocks[0]
    for block in blocks[1:]:
        matrix, rows, columns = kron(matrix, block.matrix), rows + block.wires[0], columns + block.wires[1]
    return DenseBlock(matrix, (rows, columns))


def applied(block: DenseBlock, side: int, gate: np.ndarray, wires: tuple[int, ...]) -> DenseBlock:
    """Return G D for a gate G of the circuit, or D G^-1 for one of the reference."""
    own = block.wires[side]
    matrix = block.matrix if side == CIRCUIT else block.matrix.T
    if own[: len(wires)] != wires:
        order = wires + tuple([wire for wire in own if wire not in wires])
        axes = [own.index(wire) for wire in order]
        matrix, own = matrix.reshape(*[2] * len(own), -1).transpose(*axes, len(own)), order
    matrix = (gate if side == CIRCUIT else gate.conj()).dot(matrix.reshape(len(gate), -1))
    matrix = matrix.reshape(1 << len(own), -1)
    if side == CIRCUIT:
        return DenseBlock(matrix, (own, block.wires[REFERENCE]))
    return DenseBlock(matrix.T, (block.wires[CIRCUIT], own))


def split(block: DenseBlock, tolerance: float) -> tuple[list[DenseBlock], float]:
    """Split off every wire that is within `tolerance` of standing alone.

    Return the pieces, and a bound on the norm of what their product lacks.
    """
    pieces, loss = [], 0.0
    while block.width > 1 and (found := _split_one(block, tolerance)) is not None:
        piece, block, cost = found
        pieces.append(piece)
        loss += cost
    return [*pieces, block], loss


def _split_one(block: DenseBlock, tolerance: float) -> tuple[DenseBlock, DenseBlock, float] | None:
    rows, columns = block.wires
    if len(columns) == len(rows) == 2:
        places = [(0, 1), (0, 0)] if rows[0] == columns[1] else [(0, 0), (0, 1)]
    else:
        partners = range(-1 if len(rows) > len(columns) else 0, len(columns))
        places = [(row, column) for row in _pure_rows(block, tolerance) for column in partners]
        places.sort(key=lambda place: place[1] >= 0 and rows[place[0]] != columns[place[1]])
    for row, column in places:
        if (found := _split_at(block, row, column, tolerance)) is not None:
            return found
    return None


def _pure_rows(block: DenseBlock, tolerance: float) -> list[int]:
    """Return the places that end unentangled for one product input. Only those can stand alone."""
    output = block.matrix.dot(_product_input(len(block.wires[REFERENCE])))
    tables = output[_row_tables(block.width)]
    grams = tables @ tables.conj().transpose(0, 2, 1)
    mixed = (grams[:, 0, 0] * grams[:, 1, 1]).real - np.abs(grams[:, 0, 1]) ** 2
    return np.flatnonzero(mixed <= tolerance**2 + 1e-14).tolist()


@functools.cache
def _product_input(width: int) -> np.ndarray:
    """A product state with no special direction."""
    qubits = [[math.cos(0.6 + place), cmath.rect(math.sin(0.6 + place), 1 + place)] for place in range(width)]
    return functools.reduce(np.kron, qubits, np.ones(1, dtype=complex))


@functools.cache
def _row_tables(width: int) -> np.ndarray:
    """For each place, the indices of the amplitudes in which it is 0, and those in which it is 1."""
    indices = np.arange(2**width).reshape([2] * width)
    return np.array([np.moveaxis(indices, row, 0).reshape(2, -1) for row in range(width)])


def _split_at(
    block: DenseBlock, row: int, column: int, tolerance: float
) -> tuple[DenseBlock, DenseBlock, float] | None:
    """Try the wire in place `row` with that in place `column`, or with none if that is -1."""
    rows, columns = block.wires
    inputs = 1 if column < 0 else 2
    tensor = block.matrix.reshape(1 << row, 2, 1 << (len(rows) - row - 1), 1 << max(column, 0), inputs, -1)
    table = tensor.transpose(1, 4, 0, 2, 3, 5).reshape(2 * inputs, -1)
    gram = table.dot(table.conj().T)
    turn = _isometry_along(gram.dot(gram[:, gram.diagonal().real.argmax()]).tolist())
    rest = turn.conj().dot(table) / inputs
    error = table - turn[:, None] * rest
    loss = math.sqrt(np.vdot(error, error).real)
    if not loss <= tolerance * math.sqrt(1 << len(columns)):
        return None
    rest = rest.reshape(1 << (len(rows) - 1), -1)
    turn = turn.reshape(2, inputs)
    if loss > _ROUNDING:  # The Frobenius norm would overstate it, and the rest is no longer an isometry.
        rest = nearest_isometry(rest)[0]
        whole = tensor.transpose(1, 0, 2, 4, 3, 5).reshape(block.matrix.shape)
        if (loss := float(np.linalg.svd(whole - kron(turn, rest), compute_uv=False)[0])) > tolerance:
            return None
    taken = columns[column : column + 1] if column >= 0 else ()
    others = rows[:row] + rows[row + 1 :], tuple([wire for wire in columns if wire not in taken])
    return DenseBlock(turn, (rows[row : row + 1], taken)), DenseBlock(rest, others), loss


def _isometry_along(entries: list[complex]) -> np.ndarray:
    """Return the unit vector or the 2 x 2 unitary that is nearest to a multiple of `entries`, flat."""
    if len(entries) == 4:
        a, b, c, d = entries
        phase = cmath.exp(1j * phase_of(a * d - b * c))
        a, c = a + phase * d.conjugate(), c - phase * b.conjugate()
        entries = [a, -phase * c.conjugate(), c, phase * a.conjugate()]
    size = math.hypot(abs(entries[0]), abs(entries[len(entries) // 2]))
    return np.array([entry / size for entry in entries])
