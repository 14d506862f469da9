"""The objective behind every built-in encoding, |Ax - b|^2 over bits x, and local search on it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from isingcore.internal.arrays import Array, smallest

NUM_SWAP_CANDIDATES = 32
NUM_EXCHANGE_CANDIDATES = 7
ROUNDING = 1e-14

_Flips = tuple[Array, Array]  # Bits, best first, and what flipping each adds to the residual.
_NONE_OR_ONE = np.eye(NUM_SWAP_CANDIDATES + 1, NUM_SWAP_CANDIDATES, k=-1, dtype=bool)
_ANY_SUBSET = np.arange(2**NUM_EXCHANGE_CANDIDATES)[:, None] >> np.arange(NUM_EXCHANGE_CANDIDATES) & 1 == 1


@dataclass(frozen=True, eq=False)
class LeastSquares:
    """Minimise |rows @ x - targets|^2 with at most `budget` bits set, or exactly that many."""

    rows: Array
    targets: Array
    budget: int | None = None
    exact_budget: bool = False

    @property
    def num_bits(self) -> int:
        return self.rows.shape[1]

    @property
    def count_range(self) -> tuple[int, int]:
        """The fewest and the most bits that may be set."""
        if self.budget is None:
            return 0, self.num_bits
        return (self.budget if self.exact_budget else 0), self.budget

    @cached_property
    def column_norms(self) -> Array:
        """The squared length of each column."""
        return np.einsum("ki,ki->i", self.rows, self.rows)

    def residual(self, bits: Array) -> Array:
        return bits @ self.rows.T - self.targets

    def value(self, bits: Array) -> Array:
        return np.square(self.residual(bits)).sum(axis=-1)

    def violation(self, bits: Array) -> Array:
        """By how many bits the budget is missed."""
        count = np.sum(bits, axis=-1, dtype=np.int64)
        return np.abs(count - np.clip(count, *self.count_range))

    def flip_changes(self, bits: Array, residual: Array) -> Array:
        """How the value changes when each bit is flipped alone."""
        return (2 * residual @ self.rows) * (1 - 2 * bits) + self.column_norms

    def restricted(self, bits: Array, free: Array) -> "LeastSquares":
        """Return the problem on the positions `free`, with the others as they are in `bits`."""
        fixed = bits.copy()
        fixed[free] = 0
        budget = None if self.budget is None else self.budget - int(fixed.sum())
        return LeastSquares(self.rows[:, free], -self.residual(fixed), budget, self.exact_budget)

    def repair(self, bits: Array) -> Array:
        """Meet the budget by the flips that cost least, re-pricing after each half of them."""
        bits = bits.copy()
        while missed := int(self.violation(bits)):
            side = np.flatnonzero(bits == int(bits.sum() > self.count_range[1]))
            changes = self.flip_changes(bits, self.residual(bits))[side]
            bits[side[smallest(changes, (missed + 1) // 2)]] ^= 1
        return bits

    def descend(self, bits: Array) -> Array:
        """From bits that keep the budget, move until no flip and no exchange of promising bits helps.

        One kind of move is the best prefix of the flips (or swaps) in order of their own gain, so
        that thousands of wrong bits cost a few passes and not one pass each.
        """
        bits = bits.copy()
        fewest, most = self.count_range
        noise = ROUNDING * float(np.linalg.norm(self.targets))
        previous = np.inf
        while True:
            residual = self.residual(bits)
            value = float(residual @ residual)
            if value >= previous:  # The last move gained only by rounding; more of them could cycle.
                return bits
            previous = value
            changes = self.flip_changes(bits, residual)
            on, off = np.flatnonzero(bits), np.flatnonzero(bits == 0)
            # A swap is promising when the gain of one flip outweighs the loss of the other.
            drops = _promising(on, changes, max(0.0, -changes[off].min(initial=0.0)))
            adds = _promising(off, changes, max(0.0, -changes[on].min(initial=0.0)))
            add_steps, drop_steps = self.rows[:, adds], -self.rows[:, drops]
            pairs = min(len(adds), len(drops))
            slack = fewest - len(on), most - len(on)
            flips = (adds, add_steps), (drops, drop_steps)
            moves = [
                _best_prefix(residual, add_steps[:, : slack[1]], adds),
                _best_prefix(residual, drop_steps[:, : -slack[0]], drops),
                _best_prefix(residual, add_steps[:, :pairs] + drop_steps[:, :pairs], adds, drops),
                _best_exchange(residual, *flips, _NONE_OR_ONE, slack),
                _best_exchange(residual, *flips, _ANY_SUBSET, slack),
            ]
            reached, best = min(moves, key=lambda move: move[0])
            if reached >= value - ROUNDING * value - noise * (value**0.5 + noise):
                return bits
            bits[best] ^= 1


def _promising(side: Array, changes: Array, limit: float) -> Array:
    """Return, best first, the bits of `side` whose change is below `limit`, and a few more."""
    own = changes[side]
    best = smallest(own, int(np.count_nonzero(own < limit)) + NUM_SWAP_CANDIDATES)
    return side[best[np.argsort(own[best], kind="stable")]]


def _best_prefix(residual: Array, steps: Array, *bits: Array) -> tuple[float, Array]:
    values = np.square(residual[:, None] + np.cumsum(steps, axis=1)).sum(axis=0)
    if not len(values):
        return np.inf, np.empty(0, dtype=np.intp)
    last = int(values.argmin())
    return float(values[last]), np.concatenate([group[: last + 1] for group in bits])


def _best_exchange(
    residual: Array, adds: _Flips, drops: _Flips, choices: Array, slack: tuple[int, int]
) -> tuple[float, Array]:
    """Try each row of `choices` on the best additions with each on the best removals.

    The count may change by `slack[0]` to `slack[1]`.
    """
    tried = []
    for bits, steps in adds, drops:
        width = min(len(bits), choices.shape[1])
        picks = choices[~choices[:, width:].any(axis=1), :width]
        tried.append((bits[:width], picks, picks @ steps[:, :width].T))
    (add_bits, add_picks, added), (drop_bits, drop_picks, dropped) = tried
    added += residual
    values = np.square(added).sum(axis=1)[:, None] + np.square(dropped).sum(axis=1) + 2 * added @ dropped.T
    growth = add_picks.sum(axis=1)[:, None] - drop_picks.sum(axis=1)
    values[(growth < slack[0]) | (growth > slack[1])] = np.inf
    add, drop = np.unravel_index(values.argmin(), values.shape)
    flips = np.concatenate([add_bits[add_picks[add]], drop_bits[drop_picks[drop]]])
    return float(np.square(added[add] + dropped[drop]).sum()), flips
