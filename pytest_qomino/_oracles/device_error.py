"""How far the shots lie from what was expected."""

import math
from collections.abc import Collection, Mapping

import numpy as np
from scipy.special import betaincinv

from pytest_qomino._devices.experiment import Counts
from pytest_qomino._oracles.result import DeviceError
from pytest_qomino._oracles.statistics import hoeffding_radius, lower_bound, upper_bound


def share_outside(counts: Counts, named: Collection[int], level: float) -> DeviceError:
    """Return the share of shots that give none of the `named` outcomes."""
    if not (shots := counts.total()):  # In a dry run.
        return DeviceError(0.0, 0.0, 1.0)
    wrong = shots - sum(counts[outcome] for outcome in named)
    return DeviceError(
        wrong / shots, lower_bound(wrong, shots, level / 2), upper_bound(wrong, shots, level / 2)
    )


def total_variation(counts: Counts, expected: Mapping[int, float], level: float) -> DeviceError:
    """Return the distance over all outcomes. It is the sum of what the possible ones lack."""
    if len(expected) == 1:
        return share_outside(counts, expected, level)
    shots, chances = counts.total(), np.array(list(expected.values()))
    seen = np.array([counts[outcome] for outcome in expected])
    each = level / 4 / len(expected)
    least = np.nan_to_num(betaincinv(seen, shots - seen + 1, each))
    most = 1 - np.nan_to_num(betaincinv(shots - seen, seen + 1, each))
    value, low, high = (
        float(np.maximum(0, chances - shares).sum()) for shares in (seen / shots, most, least)
    )
    # With many outcomes one bound on them all is the tighter. A sample lies further off than its source.
    radius, bias = hoeffding_radius(shots, level / 4), math.sqrt(len(expected) / shots) / 2
    return DeviceError(value, max(low, value - radius - bias), min(high, value + radius, 1.0))
