"""What a gate's matrix does to basis states."""

import functools
from typing import NamedTuple

import numpy as np

from pytest_qomino._boolean.functions.angles import TICK, TURN, ticks_of

ZERO = 1e-13
_MAX_ONES_IN_A_ROUND_ANGLE = 6
_MAX_PERMUTED_WIRES = 6

Product = tuple[int, ...]
"""The and of some of a gate's wires, by their places."""


class Permutation(NamedTuple):
    """A gate that takes basis states to basis states, with phases that are round.

    Attributes:
        outputs: For each place that changes, the products whose exclusive or it becomes.
        phases: The ticks that each product adds.
        later_phases: The ticks that the new value at a place adds.
        error: The norm of what this leaves out of the matrix.
    """

    outputs: tuple[tuple[int, tuple[Product, ...]], ...]
    phases: tuple[tuple[Product, int], ...]
    later_phases: tuple[tuple[int, int], ...]
    error: float


class Matrix(NamedTuple):
    """A gate's matrix, as complex `entries`. `controls` are the places that decide whether it acts."""

    entries: bytes
    permutation: Permutation | None
    controls: tuple[int, ...]
    is_monomial: bool


def matrix_of(array: np.ndarray) -> Matrix:
    entries = np.asarray(array, dtype=complex).tobytes()
    if len(array) > 2**_MAX_PERMUTED_WIRES:
        return Matrix(entries, None, (), is_monomial=False)
    return _analysed(entries)


def array_of(entries: bytes) -> np.ndarray:
    flat = np.frombuffer(entries, dtype=complex)
    return flat.reshape(round(len(flat) ** 0.5), -1)


def is_round(ticks: int) -> bool:
    """Tell an angle such as π/4 or π/2^20 from those that a transpiler leaves on a wire, to undo later."""
    ticks %= TURN
    return (ticks ^ (ticks << 1) % TURN).bit_count() <= _MAX_ONES_IN_A_ROUND_ANGLE


@functools.lru_cache(maxsize=4096)
def _analysed(entries: bytes) -> Matrix:
    array = array_of(entries)
    width = len(array).bit_length() - 1
    is_monomial = bool(np.count_nonzero(np.abs(array) > ZERO) == len(array))
    controls = tuple(place for place in range(width) if width > 1 and _is_control(array, place, width))
    return Matrix(entries, _permutation(array, width) if is_monomial else None, controls, is_monomial)


@functools.lru_cache(maxsize=4096)
def sources_of(entries: bytes) -> tuple[int, ...]:
    """Return for each place the one that its output has most in common with: another, after a swap."""
    array = array_of(entries)
    width = len(array).bit_length() - 1
    tensor = array.reshape([2] * 2 * width)

    def in_common(output: int, source: int) -> tuple[float, bool]:
        pair = np.moveaxis(tensor, (output, width + source), (0, 1)).reshape(4, -1)
        return round(float(np.linalg.norm(pair @ pair.conj().T)), 6), output == source

    return tuple(max(range(width), key=functools.partial(in_common, place)) for place in range(width))


def _is_control(array: np.ndarray, place: int, width: int) -> bool:
    """Tell whether the wire keeps its value, and the gate only gives a phase where that is 0."""
    blocks = np.moveaxis(array.reshape([2] * 2 * width), (place, width + place), (0, 1))
    blocks = blocks.reshape(2, 2, len(array) // 2, -1)

    def is_phase(block: np.ndarray) -> bool:
        return bool(np.abs(block - block[0, 0] * np.eye(len(block))).max() < ZERO)

    return bool(np.abs(blocks[0, 1]).max() < ZERO) and is_phase(blocks[0, 0]) and not is_phase(blocks[1, 1])


def _permutation(array: np.ndarray, width: int) -> Permutation | None:
    columns = np.arange(len(array))
    images = np.abs(array).argmax(axis=0)
    ticks = np.array([ticks_of(angle) for angle in np.angle(array[images, columns] / array[images[0], 0])])
    if not all(map(is_round, ticks.tolist())):
        return None
    ticks += ticks_of(float(np.angle(array[images[0], 0])))
    exact = np.zeros_like(array)
    exact[images, columns] = np.exp(1j * TICK * ticks)
    outputs, phases, later_phases = [], _by_products(ticks, TURN, width), []
    for place in range(width):
        values = images >> (width - 1 - place) & 1
        if (products := tuple(_by_products(values, 2, width))) == ((place,),):
            continue
        outputs.append((place, products))
        # A phase on the wire's new value is kept as that, to cancel with one that the next gate gives.
        if len(phases) > 2:
            for own in range(TURN // 8, TURN, TURN // 8):
                if len(fewer := _by_products(ticks - own * values, TURN, width)) + 1 < len(phases):
                    phases, ticks = fewer, ticks - own * values
                    later_phases.append((place, own))
    error = float(np.linalg.norm(array - exact))
    return Permutation(tuple(outputs), tuple(phases.items()), tuple(later_phases), error)


def _by_products(table: np.ndarray, modulus: int, width: int) -> dict[Product, int]:
    """Return the coefficients of the polynomial in the wires that has these values."""
    tensor = table.reshape([2] * width).copy()
    for axis in range(width):
        halves = np.moveaxis(tensor, axis, 0)
        halves[1] -= halves[0]
    return {
        tuple(place for place, bit in enumerate(bits) if bit): int(value % modulus)
        for bits, value in np.ndenumerate(tensor)
        if value % modulus
    }
