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

    Where shots choose the direction of an error, `value` errs on the low side, and `at_most` on the high.
    """

    value: float
    deviation: float
    with_noise: float
    kept: float
    at_most: float = math.inf


def unexplained(claim: Claim, batches: Sequence[Batch]) -> Unexplained:
    """Estimate by the jackknife, so that the spread among twirls counts as well as that among shots.

    The other batches choose in which direction each one's error is measured. So chance adds nothing to it.
    """
    sums, shots = np.sum([batch.sums for batch in batches], axis=0), sum(batch.shots for batch in batches)
    means, kept = _without_noise(sums / shots, shots)
    whole = claim.means(means) - claim.ideal
    parts = np.array([batch.shots / shots for batch in batches])
    errors = []
    for batch, part in zip(batches, parts, strict=True):
        left = shots - batch.shots
        others = claim.means(_without_noise((sums - batch.sums) / left, left)[0]) - claim.ideal
        errors.append(claim.weights(others) @ (others + (whole - others) / part))
    value = float(parts @ errors)
    variance = np.mean((np.array(errors) - value) ** 2 * parts / (1 - parts))
    seen = claim.means(sums[1] / shots) - claim.ideal
    with_noise, at_most = (float(claim.weights(offsets) @ offsets) for offsets in (seen, whole))
    return Unexplained(value, math.sqrt(variance), with_noise, kept, at_most)


def _without_noise(means: np.ndarray, shots: int) -> tuple[np.ndarray, float]:
    """Return each parity's w, and the usual r g. A parity too faint to show its own g takes that of all."""
    read = np.maximum(means[0], _LEAST_READ)
    once, thrice = means[1], means[2]
    products, squares = once * thrice, once**2 - (1 - once**2) / shots
    prior, varies = 1 / (shots * _SPREAD**2), (means != 1).any(axis=0)
    usual = (products[varies].sum() + prior) / (max(0.0, squares[varies].sum()) + prior)
    gates = np.sqrt(np.clip((products + prior * usual) / (once**2 + prior), _LEAST_GATES**2, 1))
    # This is once / g where a parity decays to 0. It also takes out what decay has added to one.
    noiseless = (once + (once - thrice) / (gates * (1 + gates))) / read
    # Counts that are even show no g at all, so they count as if nothing were kept.
    shown = products[varies].sum() / (max(0.0, squares[varies].sum()) + 10 * math.sqrt(len(once)) / shots)
    return noiseless, math.sqrt(min(1.0, max(0.0, shown))) * float(read.mean()) if varies.any() else 1.0
