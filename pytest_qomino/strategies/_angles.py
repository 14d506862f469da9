"""Angles."""

import math
from fractions import Fraction
from math import pi

from hypothesis import strategies as st

from pytest_qomino._core.errors import UsageError, is_real, shown

# In the order in which they shrink.
_ROUND = (
    0.0,
    *(
        sign * turns * pi
        for turns in (1, 1 / 2, 1 / 4, 2, 3 / 2, 3 / 4, 1 / 3, 1 / 8, 3, 4)
        for sign in (1, -1)
    ),
)
# Either side of the tolerances at which synthesis takes a rotation for a simpler one.
_NEARLY_ROUND = (
    *(
        centre + sign * offset
        for centre in (0.0, pi, pi / 2, 2 * pi, -pi)
        for offset in (1e-4, 1e-8, 1e-12)
        for sign in (1, -1)
    ),
    -0.0,
)


def angles(*, min_value: float = -4 * pi, max_value: float = 4 * pi) -> st.SearchStrategy[float]:
    """Generate angles in radians, the bounds included. They shrink to 0, or else to one such as pi or 1.

    About half are awkward: multiples of pi, its simple fractions, and values 1e-4, 1e-8 or 1e-12 from those.

    Examples:
        >>> from hypothesis import given, settings
        >>> from qiskit.circuit.library import RZGate
        >>> from pytest_qomino import qomino_assert
        >>> from pytest_qomino.strategies import angles
        >>> @settings(max_examples=5, deadline=None)
        ... @given(angles())
        ... def test(angle):
        ...     qomino_assert(RZGate(angle), "0")
        >>> test()
    """
    low, high = _finite("min_value", min_value), _finite("max_value", max_value)
    if low > high:
        raise UsageError(f"min_value={low} is above max_value={high}, so no angle fits. Exchange them.")

    awkward = ([angle for angle in group if low <= angle <= high] for group in (_ROUND, _NEARLY_ROUND))
    round_angles, nearly_round = (st.sampled_from(group) if group else st.nothing() for group in awkward)
    # Hypothesis's floats crowd around 0 and the bounds, so evenly spread ones are added.
    first, last = math.ceil(Fraction(low) * 1000), math.floor(Fraction(high) * 1000)
    spread = st.integers(first, last).map(lambda step: step / 1000) if first <= last else st.nothing()
    return st.one_of(round_angles, spread, st.floats(low + 0.0, high + 0.0), nearly_round)


def _finite(name: str, value: object) -> float:
    if not is_real(value):
        raise UsageError(f"{name}={shown(value)} is not allowed. Give a finite angle in radians.")
    return float(value)
