"""Array types, and the step between spins and bits: s = 1 - 2x, so spin -1 is a selected test."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from isingcore.internal.errors import UsageError

Array = NDArray[Any]


def to_bits(spins: ArrayLike) -> Array:
    return (np.asarray(spins) < 0).astype(np.int8)


def to_spins(bits: ArrayLike) -> Array:
    return 1 - 2 * np.asarray(bits, dtype=np.int8)


def finite_array(name: str, values: ArrayLike, *, ndim: int) -> Array:
    """Return a float64 copy of `values`."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("it holds complex ones")
        array = np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise UsageError(f"{name} must be an array of real numbers: {error}.") from None
    if array.ndim != ndim:
        raise UsageError(f"{name} must have {ndim} dimension(s), but its shape is {array.shape}.")
    if not np.isfinite(array).all():
        raise UsageError(f"{name} holds NaN or infinity. Every entry must be finite.")
    return array


def checked_states(name: str, states: ArrayLike, size: int, values: tuple[int, int]) -> Array:
    """Return one state, or a stack of states, after checking its length and its alphabet."""
    array = np.asarray(states)
    if array.ndim == 0 or array.shape[-1] != size:
        raise UsageError(f"{name} must have {size} entries, but the shape is {array.shape}.")
    if not ((array == values[0]) | (array == values[1])).all():
        raise UsageError(
            f"{name} must hold only {values[0]} and {values[1]}. Spins s and bits x convert by s = 1 - 2x."
        )
    return array


def smallest(values: Array, count: int) -> Array:
    """Return the positions of the `count` smallest values, in no order."""
    if count >= len(values):
        return np.arange(len(values))
    return np.argpartition(values, count)[:count]
