"""Look for cliffs in each kind of check, from 2 to 200 qubits: `python -m benchmarks.speed.sweep [WORD ...]`.

A cliff is a step at which one more qubit costs over ten times as much, or a refusal below a width that is
answered. The command fails if it finds one.
"""

import argparse
from collections.abc import Callable
from typing import NamedTuple

from benchmarks._runner import cpu_seconds
from benchmarks.speed.circuits import spoiled
from benchmarks.speed.families import FAMILIES, Example
from pytest_qomino import UsageError, check

# Past 33 qubits, no limit is about the width, so the steps at the ends of machine words stand for the others.
_WIDTHS = [*range(2, 34), 62, 63, 64, 65, 128, 129, 199, 200]
_STEEPEST = 10
_REPEATED_SECONDS = 0.05


class Point(NamedTuple):
    """`method` is empty for a refusal."""

    seconds: float
    method: str


def measure(example: Example, *, is_right: bool) -> Point:
    """Time one check, and once more if that is quick."""
    circuit = example.circuit if is_right else spoiled(example.circuit)

    def method() -> str:
        try:
            verdict = check(circuit, example.expected, **example.arguments)
        except UsageError:
            return ""
        if is_right and not verdict.passed:
            raise SystemExit(f"A right circuit failed: {verdict}")
        return verdict.method

    first = Point(*cpu_seconds(method))
    return min(first, Point(*cpu_seconds(method))) if first.seconds < _REPEATED_SECONDS else first


def sweep(family: Callable[[int], Example], widths: list[int], *, is_right: bool) -> dict[int, Point]:
    """A steep step is timed again, since the first use of an engine loads it."""
    points: dict[int, Point] = {}
    for width in widths:
        example = family(width)
        points[width] = measure(example, is_right=is_right)
        if width - 1 not in points or points[width].seconds > _STEEPEST * points[width - 1].seconds:
            points[width] = min(points[width], measure(example, is_right=is_right))
    return points


def report(name: str, points: dict[int, Point]) -> bool:
    """Print one row, and tell whether it has a cliff."""
    steps = {w: points[w].seconds / points[w - 1].seconds for w in points if w - 1 in points}
    steepest, slowest = max(steps, key=steps.__getitem__), max(points, key=points.__getitem__)
    widest = max((width for width, point in points.items() if point.method), default=0)
    gaps = [width for width, point in points.items() if not point.method and width < widest]
    print(
        f"| {name} | {widest} | {steps[steepest]:.1f}, at {steepest} | {points[slowest].seconds:.2f} s, at"
        f" {slowest} | {', '.join(map(str, gaps)) or 'none'} |",
        flush=True,
    )
    return bool(gaps) or steps[steepest] > _STEEPEST


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the families whose names hold one of these")
    parser.add_argument("--widths", type=int, nargs="+", default=_WIDTHS)
    parser.add_argument("--failing", action="store_true", help="put a fault into each circuit")
    parser.add_argument("--verbose", action="store_true", help="print each time and method")
    options = parser.parse_args()
    print("| check | answered up to | steepest step | slowest | refused below that |\n|---|---|---|---|---|")
    has_cliff = False
    for family in FAMILIES:
        if options.words and not any(word in family.__name__ for word in options.words):
            continue
        points = sweep(family, options.widths, is_right=not options.failing)
        has_cliff |= report(family.__name__, points)
        if options.verbose:
            for width, (seconds, method) in points.items():
                print(f"{width:5} {seconds * 1e3:9.1f} ms  {method or 'refused'}")
    raise SystemExit(has_cliff)


if __name__ == "__main__":
    main()
