"""The three ways in which a circuit can fail its specification. Each has the simplest input that shows it."""

from collections.abc import Mapping
from typing import NamedTuple

from pytest_qomino._boolean.functions.algebra import Point


class WrongOutput(NamedTuple):
    """`chance` is that of the `expected` bits, by wire. `got` is None for a wire that may be either."""

    point: Point
    expected: Mapping[int, int]
    got: Mapping[int, int | None]
    chance: float


class WrongPhase(NamedTuple):
    """The bits are right. Against the `other` input, the phase is off by `radians`."""

    point: Point
    other: int
    radians: float


class Leak(NamedTuple):
    """The measurement or reset at this `position` among the steps tells the input from the `other`."""

    point: Point
    other: int
    position: tuple[int, ...] | None


Fault = WrongOutput | WrongPhase | Leak
