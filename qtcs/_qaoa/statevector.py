"""A QAOA statevector simulator for diagonal Hamiltonians. Up to 14 qubits nothing is compiled.

The state is prod_l exp(-i beta_l sum X) exp(-i gamma_l D) |+...+>. With S = diag(1, i) on each qubit,
exp(-i beta X) = S^-1 R S for the real rotation R = exp(-i beta Y), and S commutes with D. So we start from
S|+...+>, mix with R, and leave out the last S^-1, which changes no probability. A real mixer acts on the real
and imaginary parts apart, four qubits at a time, as one float32 matrix product.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from isingcore import UsageError
from qtcs._incidence import Floats, Ints

Singles = NDArray[np.float32]

MAX_QUBITS = 30
MAX_PLAIN_QUBITS = 14
BYTES_PER_STATE = 40  # At the peak: the table, two more arrays of float64, and room to spare.
_ALWAYS_FITS = 20
_GROUP = 4
_CACHED_STATES = 1 << 14


def check_fits(num_qubits: int) -> None:
    """Refuse a simulation that the free memory cannot hold."""
    if num_qubits <= _ALWAYS_FITS:
        return
    from qtcs._qaoa.memory import free_bytes

    free = free_bytes()
    most = min(MAX_QUBITS, max(_ALWAYS_FITS, (free // BYTES_PER_STATE).bit_length() - 1))
    if num_qubits > most:
        raise UsageError(
            f"max_qubits={num_qubits} is too many: a state of n qubits takes {BYTES_PER_STATE} x 2^n bytes, "
            f"{free / 2**30:.1f} GiB are free for this process, and {MAX_QUBITS} qubits is the limit on any "
            f"machine. Use max_qubits={most} or fewer."
        )


def kronecker_powers(gate: NDArray[Any]) -> list[NDArray[Any]]:
    """Return `gate` on 0, 1, ... qubits side by side, up to the size of a group."""
    powers = [np.ones((1, 1), gate.dtype)]
    for _ in range(_GROUP):
        size = 2 * len(powers[-1])
        powers.append((powers[-1][:, None, :, None] * gate[None, :, None, :]).reshape(size, size))
    return powers


def apply_to_each_qubit(vectors: NDArray[Any], powers: list[NDArray[Any]]) -> NDArray[Any]:
    """Apply one 2x2 matrix to each qubit, along the last axis of `vectors`."""
    shape = vectors.shape
    num_qubits = shape[-1].bit_length() - 1
    low = 0
    for groups_left in range(math.ceil(num_qubits / _GROUP), 0, -1):
        size = math.ceil((num_qubits - low) / groups_left)
        gate = powers[size]
        vectors = (
            gate @ vectors.reshape(-1, 1 << size, 1 << low)
            if low
            else vectors.reshape(-1, 1 << size) @ gate.T
        )
        low += size
    return vectors.reshape(shape)


def probabilities(table: Singles | Floats, gammas: Sequence[float], betas: Sequence[float]) -> Singles:
    """Return the chance of each state after QAOA on the Hamiltonian whose diagonal is `table`.

    A float32 table is faster. Give float64 where gamma times an energy can pass a few hundred radians.
    """
    state = _evolved(table, gammas, betas)
    np.square(state, out=state)
    chances = state[0]
    chances += state[1]
    chances *= np.float32(1 / len(table))
    return chances


def expectation(table: Singles | Floats, gammas: Sequence[float], betas: Sequence[float]) -> float:
    """Return the mean energy after QAOA."""
    state = _evolved(table, gammas, betas)
    total = 0.0
    for start in range(0, len(table), _CACHED_STATES):
        part = slice(start, start + _CACHED_STATES)
        squares = np.square(state[:, part])
        total += float(((squares[0] + squares[1]) * table[part]).sum())
    return total / len(table)


def draw(chances: Singles, shots: int, rng: np.random.Generator) -> Ints:
    bounds = chances.cumsum(dtype=np.float64)
    return bounds.searchsorted(rng.random(shots) * bounds[-1], side="right")


def standardised(table: Floats) -> tuple[Singles, float]:
    """Return `table` with mean 0 and standard deviation 1, and the factor by which it was scaled."""
    centred = table - table.mean()
    spread = math.sqrt(np.square(centred).mean())
    scale = 1 / spread if spread else 1.0
    return (centred * scale).astype(np.float32), scale


def ramp(num_qubits: int, num_layers: int) -> tuple[list[float], list[float]]:
    """Return gammas and betas that imitate an anneal of a standardised Hamiltonian."""
    shares = [(layer + 0.5) / num_layers for layer in range(num_layers)]
    return [1.2 * math.sqrt(num_qubits) * share for share in shares], [share - 1 for share in shares]


def _evolved(table: Singles | Floats, gammas: Sequence[float], betas: Sequence[float]) -> Singles:
    """Return the real and the imaginary parts of the state, times the square root of its size."""
    if len(table) > 1 << MAX_PLAIN_QUBITS:
        return _evolved_wide(table, gammas, betas)
    state = _start(len(table))
    for gamma, beta in zip(gammas, betas, strict=True):
        state = apply_to_each_qubit(_rotated(state, _angles(table, float(gamma))), _mixer(float(beta)))
    return state


def _evolved_wide(table: Singles | Floats, gammas: Sequence[float], betas: Sequence[float]) -> Singles:
    from qtcs._qaoa.wide import BLOCK, apply_layer

    state = np.empty((2, len(table)), np.float32)
    start = np.stack([_start(BLOCK, turns) for turns in range(4)])
    for layer, (gamma, beta) in enumerate(zip(gammas, betas, strict=True)):
        apply_layer(state, table, float(gamma), float(beta), start, layer == 0)
    return state


def _angles(energies: Singles | Floats, gamma: float) -> Singles:
    if energies.dtype == np.float32:
        return np.multiply(energies, -gamma, dtype=np.float32)
    turns = energies * (-gamma / math.tau)
    turns -= np.rint(turns)
    return np.multiply(turns, math.tau, dtype=np.float32)


def _rotated(state: Singles, angles: Singles) -> Singles:
    result = state * np.cos(angles)
    crossed = state * np.sin(angles)
    result[0] -= crossed[1]
    result[1] += crossed[0]
    return result


@lru_cache(maxsize=64)
def _mixer(beta: float) -> list[Singles]:
    cos, sin = math.cos(beta), math.sin(beta)
    return kronecker_powers(np.array([[cos, -sin], [sin, cos]], np.float32))


@lru_cache(maxsize=64)
def _start(size: int, quarter_turns: int = 0) -> Singles:
    """S|+...+>, unnormalised: a quarter turn of phase for each bit that is set."""
    turns = (np.bitwise_count(np.arange(size)) + quarter_turns) % 4
    return np.ascontiguousarray(np.array([[1, 0, -1, 0], [0, 1, 0, -1]], np.float32)[:, turns])
