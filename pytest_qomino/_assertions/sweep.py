"""The values at which a claim about all values of some parameters is tried."""

import math
import random
from collections.abc import Iterator, Mapping, Sequence

from pytest_qomino._core.errors import LimitError
from pytest_qomino._core.settings import Settings

_SPECIAL = (0.0, math.pi, math.pi / 2, -math.pi / 2, 2 * math.pi)
_MIXES = 6
_SHARE = 0.25
_ROUNDING = 1e-13  # Of an angle of a few turns, summed over a circuit.
_ALWAYS_RESOLVED = 1e3

Values = dict[str, float]


class Sweep:
    """Sets of values for parameters, each of which turns its angles at the `scales` given for its name.

    A parameter that turns one angle slowly and another fast is tried at both scales. The slow scale gives the
    faster angles arbitrary values too. The fast one is for faults that show only near 0.
    """

    def __init__(self, scales: Mapping[str, Sequence[float]], settings: Settings) -> None:
        self._seed = settings.seed
        tolerance = math.sqrt(settings.max_infidelity) if settings.atol is None else settings.atol
        widest = max(_ALWAYS_RESOLVED, tolerance / _ROUNDING)
        self._unresolved = [name for name, own in scales.items() if max(own) > widest * min(own)]
        self._fast = {name: min(own) for name, own in scales.items()}
        self._slow = {name: min(max(own), widest * min(own)) for name, own in scales.items()}
        self._scales = [self._fast] if self._slow == self._fast else [self._fast, self._slow]

    def random_values(self, count: int) -> Iterator[list[Values]]:
        """Yield `count` sets at each scale, from -4 pi to 4 pi times it: two periods of any rotation.

        Each comes with what to try instead where an arcsine, a root or a logarithm is not real.
        """
        draw = random.Random(self._seed)
        for scales in self._scales:
            for _ in range(count):
                angles = {name: round(draw.uniform(-4 * math.pi, 4 * math.pi), 4) for name in scales}
                yield [_scaled(one, scales, digits=7) for one in _narrowed(angles)]

    def special_values(self, *, with_mixes: bool) -> Iterator[list[Values]]:
        """Yield the angles at which code tends to take another path: each for all names, then mixed."""
        draw, names = random.Random(self._seed), list(self._fast)
        sets = [dict.fromkeys(names, value) for value in _SPECIAL]
        if with_mixes and len(names) > 1:
            sets += [{name: draw.choice(_SPECIAL) for name in names} for _ in range(_MIXES)]
        # Code compares the value that it is given. Only where that would make a huge angle is it scaled.
        scales = {name: scale if scale < 1 / _ALWAYS_RESOLVED else 1.0 for name, scale in self._fast.items()}
        for angles in sets:
            yield [_scaled(one, scales, digits=17) for one in _narrowed(angles)]

    def refuse_unresolved(self) -> None:
        """Raise if some angle could not be turned without losing another one in rounding."""
        for name in self._unresolved:
            raise LimitError(
                f"The parameter {name!r} turns one angle so much faster than another that floats cannot show"
                f" both over all its values. Give the value that matters, as in parameters={{{name!r}: 0.5}}."
            )

    def chance_of_a_miss(self, num_random: int, num_narrowed: int) -> str:
        """Say what so many random sets of values can miss."""
        is_scaled = any(scale != 1 for scales in self._scales for scale in scales.values())
        among = "in the range that was tried" if num_narrowed or is_scaled else "from -4 pi to 4 pi"
        sentences = []
        if is_scaled:
            sentences.append("Each was drawn at the scale at which its angles turn.")
        if num_narrowed:
            sentences.append(
                f"To keep every angle real, {num_narrowed} were scaled into -1 to 1 or made positive."
            )
        chance = (1 - _SHARE) ** (num_random // len(self._scales))
        sentences.append(
            f"A fault that shows at {_SHARE:.0%} of all values {among} would be missed with a chance"
            f" of {chance:.2g}."
        )
        return " ".join(sentences)


def _narrowed(angles: Values) -> list[Values]:
    small = {name: round(value / (4 * math.pi), 6) for name, value in angles.items()}
    positive = [{name: abs(value) for name, value in one.items()} for one in (angles, small)]
    return [angles, small, *positive]


def _scaled(angles: Values, scales: Values, digits: int) -> Values:
    return {name: float(f"{angle * scales[name]:.{digits}g}") for name, angle in angles.items()}
