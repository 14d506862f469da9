"""The compiled steps of the Coherent Ising Machine. Importing this module compiles them or loads the cache.

`state` has the rows mu, n, m and e. A row of `schedule` holds one step's pump p, target tau and field
strength sqrt(tau/g2).
"""

import numpy as np
from numba import njit

from isingcore._solvers.cim_equations import euler_step
from isingcore.internal.arrays import Array

BLOCK = 1024
# Reordering sums lets them vectorise; NaN and infinity keep their meaning, so that overflow can be seen.
OPTIONS = {"cache": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
_euler_step = njit(euler_step, inline="always")


@njit("void(f4[::1], f4[::1], f4[::1], f4[::1], f4[::1], f4[::1], f4[::1], f4, f4)", **OPTIONS)
def advance(
    mu: Array,
    n: Array,
    m: Array,
    e: Array,
    noise: Array,
    feedback: Array,
    constants: Array,
    p: float,
    tau: float,
) -> None:
    """Take one step in place."""
    scalars = constants[0], constants[1], constants[2], constants[3], constants[4]
    max_mu, max_e = constants[5], constants[6]
    for i in range(len(mu)):
        mu_i, n[i], m[i], e_i = _euler_step(mu[i], n[i], m[i], e[i], noise[i], feedback[i], scalars, p, tau)
        mu[i] = max_mu if mu_i > max_mu else -max_mu if mu_i < -max_mu else mu_i
        e[i] = max_e if e_i > max_e else e_i


@njit(
    "f8(f4[:, ::1], f4[:, ::1], f8[::1], f4[::1], f4[::1], i8[::1], f4[:, ::1], f4[::1], "
    "i8, i8, i8[::1], f8, i1[::1])",
    **OPTIONS,
)
def advance_low_rank(
    state: Array,
    factors: Array,
    centre: Array,
    diagonal: Array,
    noise: Array,
    offsets: Array,
    schedule: Array,
    constants: Array,
    first: int,
    last: int,
    checks: Array,
    lowest: float,
    best: Array,
) -> float:
    """Run steps `first` to `last` with the feedback U'(d sqrt(tau/g2) - U mu~) + |U_i|^2 mu~_i.

    Step t reads its noise from `offsets[t - first]` on. After each step with `checks[t]` set, signs whose
    |Us - d|^2 is below `lowest` are copied to `best`. Returns the new lowest value.
    """
    rank, size = factors.shape
    blur = constants[4]
    pull, signed = np.empty(rank), np.empty(rank)
    feedback = np.empty(BLOCK, np.float32)
    for step in range(first, last):
        offset = offsets[step - first]
        for k in range(rank):
            pull[k] = centre[k] * schedule[step, 2]
            signed[k] = -centre[k]
        # Single precision inside a block and double across blocks keeps sums accurate at a million spins.
        for start in range(0, size, BLOCK):
            stop = min(start + BLOCK, size)
            mu, w = state[0, start:stop], noise[offset + start : offset + stop]
            for k in range(rank):
                row, total = factors[k, start:stop], np.float32(0)
                for i in range(len(mu)):
                    total += row[i] * (mu[i] + w[i] * blur)
                pull[k] -= total
        for start in range(0, size, BLOCK):
            stop = min(start + BLOCK, size)
            mu, w, own = state[0, start:stop], noise[offset + start : offset + stop], diagonal[start:stop]
            for i in range(len(mu)):
                feedback[i] = own[i] * (mu[i] + w[i] * blur)
            for k in range(rank):
                row, strength = factors[k, start:stop], np.float32(pull[k])
                for i in range(len(mu)):
                    feedback[i] += row[i] * strength
            n, m, e = state[1, start:stop], state[2, start:stop], state[3, start:stop]
            advance(mu, n, m, e, w, feedback, constants, schedule[step, 0], schedule[step, 1])
            if checks[step]:
                for k in range(rank):
                    row, exact = factors[k, start:stop], 0.0
                    for i in range(len(mu)):
                        exact += row[i] if mu[i] > 0 else -row[i]
                    signed[k] += exact
        if checks[step]:
            value = 0.0
            for k in range(rank):
                value += signed[k] * signed[k]
            if value < lowest:
                lowest, mu = value, state[0]
                for i in range(size):
                    best[i] = 1 if mu[i] > 0 else -1
    return lowest
