"""How far the shots lie from what was expected."""

import math
from collections.abc import Collection, Mapping

import numpy as np
import scipy  # It loads `special` on first use, which an exact check never comes to.

from pytest_qomino._devices.experiment import Counts
from pytest_qomino._oracles.result import DeviceError
from pytest_qomino._oracles.statistics import hoeffding_radius, lower_bound, upper_bound


def share_outside(counts: Counts, named: Collection[int], level: float) -> DeviceError:
    """Return the share of shots that give none of the `named` outcomes."""
    if not (shots := counts.total()):  # In a dry run.
        return DeviceError(0.0, 0.0, 1.0)
    wrong = shots - sum(counts[outcome] for outcome in named)
    low, high = lower_bound(wrong, shots, level / 2), upper_bound(wrong, shots, level / 2)
    return DeviceError(wrong / shots, low, high)


def total_variation(counts: Counts, expected: Mapping[int, float], level: float) -> DeviceError:
    """Return the distance over all outcomes. It is the sum of what the possible ones lack."""
    if len(expected) == 1:
        return share_outside(counts, expected, level)
    shots, chances = counts.total(), np.array(list(expected.values()))
    seen = np.array([counts[outcome] for outcome in expected])
    least, most = _share_bounds(seen, shots, level / 4 / len(expected))

    def lack(shares: np.ndarray) -> float:
        return float(np.maximum(0, chances - shares).sum())

    value, low, high = lack(seen / shots), lack(most), lack(least)
    # With many outcomes one bound on them all is the tighter. A sample lies further off than its source.
    radius, bias = hoeffding_radius(shots, level / 4), math.sqrt(len(expected) / shots) / 2
    return DeviceError(value, max(low, value - radius - bias), min(high, value + radius, 1.0))


def largest_difference(
    counts: Counts, expected: Mapping[int, float], width: int, level: float
) -> DeviceError:
    """Return the largest difference in the probability of any outcome of `width` bits."""
    seen, chances = [counts[outcome] for outcome in expected], list(expected.values())
    if len(expected) < 2**width:  # The most frequent impossible outcome stands for them all.
        seen.append(max((count for outcome, count in counts.items() if outcome not in expected), default=0))
        chances.append(0.0)
    shots = counts.total()

    def offsets(each: float) -> tuple[np.ndarray, np.ndarray]:
        least, most = _share_bounds(np.array(seen), shots, each)
        return least - chances, most - chances

    # The upper end fails only if the bound of the worst outcome does. Any outcome could lift the lower end.
    below, above = offsets(level / 2)
    high = max(-below.min(), above.max())
    below, above = offsets(level / 4 / 2 ** min(width, 64))
    low = max(0.0, below.max(), -above.min())
    return DeviceError(float(np.abs(np.array(seen) / shots - chances).max()), float(low), float(high))


def _share_bounds(seen: np.ndarray, shots: int, level: float) -> tuple[np.ndarray, np.ndarray]:
    """Return Clopper and Pearson's lower and upper bound on each share."""
    least = np.nan_to_num(scipy.special.betaincinv(seen, shots - seen + 1, level))
    most = 1 - np.nan_to_num(scipy.special.betaincinv(shots - seen, seen + 1, level))
    return least, most
