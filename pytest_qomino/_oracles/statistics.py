"""Tests on counts. Each `level` is the chance that the test says yes when the truth is no."""

import math
from collections.abc import Sequence

import numpy as np
import scipy  # It loads `special` on first use, which an exact check never comes to.

BUG_LEVEL = 1e-4
"""The chance, in one check, that counts alone call a correct circuit a bug."""

WINNING_SHARE = 0.55
"""Of the shots on the expected bitstring or its rival. Many bugs are exact ties, so a half is too little."""

_POOL_SIZE = 25  # Expected shots.


def retry_batches(shots: int, retry_budget: int, growth: int = 2) -> list[int]:
    """Return the shots of each look: `shots`, then retries that multiply the total by `growth`."""
    batches, total = [shots], shots
    while total < shots + retry_budget:
        batches.append(min((growth - 1) * total, shots + retry_budget - total))
        total += batches[-1]
    return batches


def spent_levels(level: float, looks: int) -> list[float]:
    """Split `level` over the looks. Clear cases end in the first two, and close ones in the last."""
    weights = [1.0] * looks if looks < 4 else [1.0, 1.0, *[1 / (looks - 3)] * (looks - 3), 2.0]
    return [level * weight / sum(weights) for weight in weights]


def leads(expected: int, rival: int, shots: int, *, gamma: float, level: float) -> bool:
    """Tell whether the expected outcome beats the rival: in their own shots, or by the margin `gamma`."""
    if gamma:
        return lower_bound(expected, shots, level / 2) - upper_bound(rival, shots, level / 2) > gamma
    return expected > 0 and bool(scipy.special.bdtr(rival, expected + rival, 1 - WINNING_SHARE) <= level)


def outlasts(expected: int, rival: int, pull: float, level: float) -> bool:
    """Tell whether a lead is larger than decay could give, which can `pull` a qubit's mean Z that far."""
    share = (1 + pull) / 2
    return share <= WINNING_SHARE or lower_bound(expected, expected + rival, level) > share


def trails(expected: int, rival: int, shots: int, *, gamma: float, level: float) -> bool:
    """Tell whether the expected outcome falls short of what `leads` asks."""
    if gamma:
        return upper_bound(expected, shots, level / 2) - lower_bound(rival, shots, level / 2) < gamma
    return rival > 0 and bool(scipy.special.bdtr(expected, expected + rival, WINNING_SHARE) <= level)


def lower_bound(count: int, shots: int, level: float) -> float:
    """Return Clopper and Pearson's lower bound on a share."""
    return float(scipy.special.betaincinv(count, shots - count + 1, level)) if count else 0.0


def upper_bound(count: int, shots: int, level: float) -> float:
    """Return Clopper and Pearson's upper bound on a share."""
    return 1 - lower_bound(shots - count, shots, level)


def is_below(count: int, shots: int, share: float, level: float) -> bool:
    """Tell whether the true share is below `share`. This stays valid however often it is asked.

    The evidence is the likelihood ratio of a Beta(1/2, 1/2) mixture, and Ville's inequality bounds it.
    """
    if count >= share * shots:
        return False
    if share >= 1:
        return True
    rest = shots - count
    mixture = math.lgamma(count + 0.5) + math.lgamma(rest + 0.5) - math.lgamma(shots + 1) - math.log(math.pi)
    return mixture - count * math.log(share) - rest * math.log1p(-share) >= -math.log(level)


def hoeffding_radius(shots: int, level: float) -> float:
    """Return how far a mean of values in [0, 1] may exceed its expectation."""
    return math.sqrt(math.log(1 / level) / (2 * shots))


def bernstein_radius(variance: float, step: float, level: float) -> float:
    """Return how far a sum of independent terms may exceed its expectation, after Maurer and Pontil (2009).

    `variance` is the sum's, as estimated from the same sample, and no term has a range above `step`.
    """
    exponent = math.log(2 / level)
    return math.sqrt(2 * variance * exponent) + 7 / 3 * step * exponent


def misfit_chance(counts: Sequence[int], chances: Sequence[float]) -> float:
    """Return the chance that a sample from `chances`, which are positive and sum to 1, fits as badly.

    Exact tests of each outcome see a few that are far off, and a G-test many that are a little off. That
    needs large counts, so rare outcomes are pooled, and its result is doubled to allow for its tail.
    """
    order = np.argsort(chances)
    seen, expected = np.asarray(counts)[order], np.asarray(chances)[order]
    shots, limited = int(seen.sum()), np.minimum(1.0, expected)
    tails = np.minimum(
        scipy.special.bdtr(seen, shots, limited), scipy.special.bdtr(shots - seen, shots, 1 - limited)
    )
    starts, size = [0], 0.0  # Where each pool starts, and the expected shots in the last.
    for place, chance in enumerate(expected[:-1], 1):
        size += chance * shots
        if size >= _POOL_SIZE:
            starts.append(place)
            size = 0.0
    if size + expected[-1] * shots < _POOL_SIZE and len(starts) > 1:
        starts.pop()  # The last pool is too small, and joins the one before.
    seen, expected = np.add.reduceat(seen, starts), np.add.reduceat(expected, starts) * shots
    freedom = len(starts) - 1
    overall = (
        scipy.special.chdtrc(freedom, max(0.0, 2 * scipy.special.xlogy(seen, seen / expected).sum()))
        if freedom
        else 1.0
    )
    return float(min(1.0, 4 * len(order) * tails.min(), 4 * overall))
