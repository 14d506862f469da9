"""The equations of the Coherent Ising Machine, written once for NumPy's arrays and for compiled loops.

`constants` holds g2, j, beta, dt, 1/sqrt(4j) and the caps on |mu| and e.
Numba's cache does not see edits to this file: touch `cim_kernels.py` with it.
"""

from typing import Any

import numpy as np

from isingcore.internal.arrays import Array

ONE, TWO = np.float32(1), np.float32(2)


def euler_step(
    mu: Any, n: Any, m: Any, e: Any, w: Any, feedback: Any, constants: Any, p: Any, tau: Any
) -> tuple[Any, Any, Any, Any]:
    """Return the next mu, n, m and e, without caps. `w` is noise; `feedback` is J mu~ + h sqrt(tau/g2)."""
    g2, j, beta, dt, blur = constants[:5]
    loss, damping = ONE - p + j, TWO * (ONE + j)
    measured = mu + w * blur
    power, spread, n_term = g2 * mu * mu, m + n, TWO * n + m
    squeeze = j * spread * spread
    return (
        mu + dt * (j * e * feedback + np.sqrt(j) * spread * w - (loss + power + g2 * n_term) * mu),
        n + dt * (TWO * (p * m - power * n_term) - damping * n - squeeze),
        m + dt * (TWO * (p * n - power * (TWO * m + n)) - damping * m + p - power - g2 * m - squeeze),
        e - dt * beta * (g2 * measured * measured - tau) * e,
    )


def advance(
    mu: Array, n: Array, m: Array, e: Array, noise: Array, feedback: Array, constants: Array, p: Any, tau: Any
) -> None:
    """Take one step in place, with NumPy."""
    new_mu, n[:], m[:], new_e = euler_step(mu, n, m, e, noise, feedback, constants, p, tau)
    np.minimum(np.maximum(new_mu, -constants[5]), constants[5], out=mu)
    np.minimum(new_e, constants[6], out=e)
