"""How far the shots lie from what was expected, and holding that to `max_device_error`."""

import math
from collections.abc import Callable, Collection, Mapping

import numpy as np
from scipy.special import betaincinv

from pytest_qomino._core.settings import MAX_SHOTS, Settings
from pytest_qomino._core.verdict import Decision, Look
from pytest_qomino._devices.experiment import Counts
from pytest_qomino._oracles.bench import Bench, DeviceError, Finding, Plan
from pytest_qomino._oracles.statistics import hoeffding_radius, lower_bound, upper_bound

Measure = Callable[[float], DeviceError]
"""Gives the error of the shots so far, with an interval that misses at this level."""


def share_outside(counts: Counts, named: Collection[int], level: float) -> DeviceError:
    """Return the share of shots that give none of the `named` outcomes."""
    shots = counts.total()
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


def held_to_limit(
    bench: Bench, finding: Finding, measure: Measure, draw: Callable[[int], Plan[None]], used: int
) -> Plan[Finding]:
    """Give `finding` its device error. Before a pass, `draw` the shots that it takes to settle the limit.

    The circuit has `used` that many of its shots.
    """
    limit, level = bench.settings.max_device_error, bench.settings.delta / len(bench.schedule())
    if limit and finding.status == "pass":
        error = measure(level)
        while error.low <= limit < error.high and (left := bench.budget - used) > 1:
            shots = left if bench.device.has_queue else min(left, used)
            yield from draw(shots)
            used, error = used + shots, measure(level)
            decision: Decision = (
                "pass" if error.high <= limit else "fail" if error.low > limit else "inconclusive"
            )
            margin = (limit - error.value) / error.span
            finding.looks.append(Look(stage="device error", shots=used, margin=margin, decision=decision))
    return with_error(finding, measure, bench.settings, used, level)


def with_error(finding: Finding, measure: Measure, settings: Settings, shots: int, level: float) -> Finding:
    """Give `finding` its device error, and take back a pass that is not shown to keep the limit."""
    finding.error, limit = measure(settings.delta), settings.max_device_error
    if not limit or finding.status != "pass":
        return finding
    value, low, high, _ = measure(level)
    error, setting = f"the device's error, {value:.3g},", f"max_device_error = {limit:g}"
    if high <= limit:
        finding.reason = f"the result is right, and {error} is within {setting}."
    elif low > limit:
        finding.status, finding.reason = "lost", f"{error} is above {setting}."
    else:
        finding.status, finding.reason = "inconclusive", f"{error} is not shown to be within {setting}."
        # The interval shrinks with the root of the shots; the estimate will move too, so allow twice as many.
        reach, gap = (high - value, limit - value) if value < limit else (value - low, value - limit)
        needed = 2 * shots * (reach / max(gap, 1e-9)) ** 2
        if needed > MAX_SHOTS:
            finding.advice = f"It lies so near the limit that even {MAX_SHOTS:,} shots may not settle it."
        else:
            needed = math.ceil(round(needed, 1 - int(math.log10(needed))))
            how = f" (retry_budget={needed})" if finding.compiled else ""
            finding.advice = f"About {needed:,} shots would settle it{how}."
    return finding
