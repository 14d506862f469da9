"""The values at which a claim about all values of some parameters is tried."""

import math
import random
from collections.abc import Iterator, Sequence

_SPECIAL = (0.0, math.pi, math.pi / 2, -math.pi / 2, 2 * math.pi)
_MIXES = 6
_SHARE = 0.25


def random_values(names: Sequence[str], count: int, seed: int) -> Iterator[dict[str, float]]:
    """Yield values from -4 pi to 4 pi, two periods of any rotation, with few enough digits to print."""
    draw = random.Random(seed)
    for _ in range(count):
        yield {name: round(draw.uniform(-4 * math.pi, 4 * math.pi), 4) for name in names}


def special_values(names: Sequence[str], seed: int, *, with_mixes: bool) -> Iterator[dict[str, float]]:
    """Yield the angles at which code tends to take another path: each for all names, then mixed."""
    draw = random.Random(seed)
    yield from (dict.fromkeys(names, value) for value in _SPECIAL)
    for _ in range(_MIXES if with_mixes and len(names) > 1 else 0):
        yield {name: draw.choice(_SPECIAL) for name in names}


def narrowed(values: dict[str, float]) -> Iterator[dict[str, float]]:
    """Yield `values`, and then what to try instead where an arcsine, a root or a logarithm is not real."""
    small = {name: round(value / (4 * math.pi), 6) for name, value in values.items()}
    yield values
    yield small
    yield from ({name: abs(value) for name, value in one.items()} for one in (values, small))


def chance_of_a_miss(num_random: int, num_narrowed: int) -> str:
    """Say what so many random sets of values can miss."""
    among = "in the range that was tried" if num_narrowed else "from -4 pi to 4 pi"
    return (
        f"To keep every angle real, {num_narrowed} were scaled into -1 to 1 or made positive. "
        * bool(num_narrowed)
        + f"A fault that shows at {_SHARE:.0%} of all values {among} would be missed with a chance"
        f" of {(1 - _SHARE) ** num_random:.2g}."
    )
