"""The error that is left of a claim once its noise, as a control measured it, is taken out.

Say readout scales the mean w of a parity by r, and the gates by g. Then the blank circuit shows r, the
circuit w r g, and the folded one w r g^3. These give w, with no model of the device and no simulation.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pytest_qomino._oracles.claims import Claim

_LEAST_READ = 0.05
_LEAST_GATES = 0.3  # Below this g, the folded circuit shows nothing. What more noise takes stays an error.
_SPREAD = 0.15  # How far the g^2 of one parity is taken to lie from that of all.


class Batch(NamedTuple):
    """The sum of each parity over `shots` of the blank circuit, of the circuit, and of the folded one."""

    sums: np.ndarray
    shots: int


class Unexplained(NamedTuple):
    """The error without noise, its standard error, and the error as it came. `kept` is the usual r g.

    `scatter` is the error that chance alone gives the shots which choose the direction of `value`.
    """

    value: float
    deviation: float
    with_noise: float
    kept: float
    scatter: float = 0.0

    def shown(self, error: float) -> float:
        """Return the least that a true `error` adds to `value`, on average.

        At worst it is spread over outcomes as chance is. Then many of them are measured the wrong way round.
        """
        return error * math.erf(error / self.scatter / math.sqrt(math.pi)) if self.scatter > 0 else error

    def behind(self, value: float) -> float:
        """Return the largest true error that shows as no more than `value`."""
        errors = np.linspace(0, 2, 2001)
        return float(np.interp(value, [self.shown(error) for error in errors], errors))


def unexplained(claim: Claim, batches: Sequence[Batch]) -> Unexplained:
    """Estimate by the jackknife, so that the spread among twirls counts as well as that among shots.

    The other batches choose in which direction each one's error is measured. So chance adds nothing to it.
    """
    sums, shots = np.sum([batch.sums for batch in batches], axis=0), sum(batch.shots for batch in batches)
    means, kept = _without_noise(sums / shots, shots)
    whole = claim.means(means) - claim.ideal
    parts = np.array([batch.shots / shots for batch in batches])
    errors, scatters = [], []
    for batch, part in zip(batches, parts, strict=True):
        left = shots - batch.shots
        others = claim.means(_without_noise((sums - batch.sums) / left, left)[0]) - claim.ideal
        errors.append(claim.weights(others) @ (others + (whole - others) / part))
        scatters.append(claim.weights(whole - others) @ (whole - others) / math.sqrt(part))
    value = float(parts @ errors)
    variance = np.mean((np.array(errors) - value) ** 2 * parts / (1 - parts))
    seen = claim.means(sums[1] / shots) - claim.ideal
    with_noise = float(claim.weights(seen) @ seen)
    return Unexplained(value, math.sqrt(variance), with_noise, kept, float(parts @ scatters))


def _without_noise(means: np.ndarray, shots: int) -> tuple[np.ndarray, float]:
    """Return each parity's w, and the usual r g. A parity too faint to show its own g takes that of all."""
    read = np.maximum(means[0], _LEAST_READ)
    once, thrice = means[1], means[2]
    products, squares = once * thrice, once**2 - (1 - once**2) / shots
    prior, varies = 1 / (shots * _SPREAD**2), (means != 1).any(axis=0)
    by_chance = math.sqrt(len(once)) / shots  # What these sums hold where no parity has a mean.
    steady = max(prior, 10 * by_chance - squares[varies].sum())
    usual = (products[varies].sum() + steady) / (max(0.0, squares[varies].sum()) + steady)
    gates = np.sqrt(np.clip((products + prior * usual) / (once**2 + prior), _LEAST_GATES**2, 1))
    # This is once / g where a parity decays to 0. It also takes out what decay has added to one.
    noiseless = (once + (once - thrice) / (gates * (1 + gates))) / read
    # Counts that are even show no g at all, so they count as if nothing were kept.
    shown = products[varies].sum() / (max(0.0, squares[varies].sum()) + 10 * by_chance)
    return noiseless, math.sqrt(min(1.0, max(0.0, shown))) * float(read.mean()) if varies.any() else 1.0
