"""Judge the mean of an observable from counts.

If a share q of the shots meets no error, the measured mean is q times the true one, give or take 1 - q
times the observable's scale, the sum of the sizes of its coefficients.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pytest_qomino._core.errors import LimitError
from pytest_qomino._core.verdict import Decision, Look
from pytest_qomino._devices.experiment import AXES, Compiled, Counts
from pytest_qomino._oracles.bench import Bench, Finding, Measurement, Plan
from pytest_qomino._oracles.outcome_rules import RESOLUTION
from pytest_qomino._oracles.statistics import BUG_LEVEL

MAX_GROUPS = 256


class Term(NamedTuple):
    """A Pauli string other than the identity, as letters by place, and its coefficient."""

    paulis: dict[int, str]
    coefficient: float


class _Group:
    """Terms that one choice of axes measures together, and the sum of their values over its shots."""

    def __init__(self) -> None:
        self.axes: dict[int, str] = {}
        self.terms: list[tuple[int, float]] = []
        self.scale = self.total = 0.0
        self.shots = 0

    def add(self, term: Term) -> None:
        self.axes |= term.paulis
        self.terms.append((sum(1 << place for place in term.paulis), term.coefficient))
        self.scale += abs(term.coefficient)

    def count(self, counts: Counts) -> None:
        self.shots += counts.total()
        for outcome, count in counts.items():
            self.total += count * sum(-c if (outcome & mask).bit_count() & 1 else c for mask, c in self.terms)


def mean_plan(
    bench: Bench, compiled: Compiled, terms: Sequence[Term], offset: float, value: float, atol: float | None
) -> Plan[Finding]:
    """Pass once a confidence interval for the mean lies where a correct circuit's would."""
    groups = _groups(terms)
    if len(groups) > min(MAX_GROUPS, bench.budget // 2):
        raise LimitError(
            f"The observable needs {len(groups):,} choices of axes; under noise the limit is {MAX_GROUPS},"
            " and two shots for each. Check its parts one by one, raise retry_budget, or use no backend."
        )
    scale, target = sum(group.scale for group in groups), value - offset
    floor = 0.0 if bench.is_proven else bench.floor(compiled)
    possible = (1 - floor) * scale + floor * (atol or 1e-6 * scale)
    looks, schedule = [], bench.schedule(at_least=2 * len(groups))
    for number, (shots, level) in enumerate(schedule, 1):
        chosen = [(group, part) for group, part in zip(groups, _parts(groups, shots), strict=True) if part]
        measurements = [
            Measurement(
                compiled,
                part,
                tuple(AXES[group.axes.get(p, "Z")] for p in range(len(compiled.measured))),
                masks=2,
            )
            for group, part in chosen
        ]
        for (group, _), counts in zip(chosen, (yield from bench.twirled(measurements)), strict=True):
            group.count(counts)
        mean = sum(group.total / group.shots for group in groups)
        spread = math.sqrt(
            2 * sum(group.scale**2 / group.shots for group in groups)
        )  # Hoeffding's, at level 1/e.
        radius, is_last = spread * math.sqrt(math.log(1 / level)), number == len(schedule)
        low, high = _accepted(bench, compiled, scale, target, atol, is_last)
        margin = min(mean - low, high - mean)
        excess = abs(mean - floor * target) - possible
        passes = margin >= radius and (is_last or excess <= 0)
        is_bug = excess > spread * math.sqrt(math.log(2 * len(schedule) / BUG_LEVEL))
        final_low, final_high = _accepted(bench, compiled, scale, target, atol, True)
        is_far = min(mean - final_low, final_high - mean) < -radius and (is_last or excess <= 0)
        is_bug &= not (passes and bench.device.is_hardware)
        decision: Decision = "fail" if is_bug or is_far else "pass" if passes else "inconclusive"
        looks.append(
            Look(
                stage="expectation",
                shots=sum(g.shots for g in groups),
                margin=margin / scale,
                decision=decision,
            )
        )
        if decision != "inconclusive":
            break
    reason = f"the observable's mean is {offset + mean:.4g} +/- {radius:.2g}"
    if is_bug:
        reason += f", further from {value:.6g} than this device's stated errors can explain."
    else:
        reason += f"; for {value:.6g}, {offset + low:.4g} to {offset + high:.4g} passes on this device."
    status = "bug" if is_bug else "lost" if decision == "fail" else decision
    return Finding(status=status, reason=reason, compiled=compiled, margin=margin / scale, looks=looks)


def _accepted(
    bench: Bench, compiled: Compiled, scale: float, target: float, atol: float | None, is_last: bool
) -> tuple[float, float]:
    """Return the measured means that pass."""
    # The device shows the value if the mean is nearer to it than to 0, where all noise leads.
    reach = max(abs(target) / 2, RESOLUTION * scale) + (atol or 0.0)
    if bench.is_proven:
        return target - reach, target + reach
    share = compiled.forecast.error_free if compiled.forecast else 1.0
    resolution = RESOLUTION * scale / (1 if is_last else 2) if atol is None else atol
    centre, width = share * target, min(1 - share, 0.25) * scale + resolution
    return max(target - reach, centre - width), min(target + reach, centre + width)


def _groups(terms: Sequence[Term]) -> list[_Group]:
    groups: list[_Group] = []
    for term in sorted(terms, key=lambda term: -len(term.paulis)):
        fitting = (
            g for g in groups if all(g.axes.get(place, axis) == axis for place, axis in term.paulis.items())
        )
        if (group := next(fitting, None)) is None:
            groups.append(group := _Group())
        group.add(term)
        if len(groups) > MAX_GROUPS:
            break
    return groups


def _parts(groups: Sequence[_Group], shots: int) -> list[int]:
    """Share out shots by each group's scale, in pairs for the twirl. Every group gets some at first."""
    parts = [0 if group.shots else 2 for group in groups]
    pairs, scale = (shots - sum(parts)) // 2, sum(group.scale for group in groups)
    return [
        part + 2 * int(pairs * group.scale / scale + 1e-9) for part, group in zip(parts, groups, strict=True)
    ]
