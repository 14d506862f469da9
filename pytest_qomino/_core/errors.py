"""The errors that are not verdicts."""

import difflib
import math
import numbers
import reprlib
from collections.abc import Iterable
from typing import TypeGuard


class UsageError(ValueError):
    """The check cannot be made as it was asked for. This says nothing about the circuit's correctness.

    Examples:
        >>> from qiskit.circuit.library import XGate
        >>> from pytest_qomino import check
        >>> check(XGate(), "1", shot=100)
        Traceback (most recent call last):
        pytest_qomino.UsageError: 'shot' in the call is not a setting. Did you mean 'shots'? ...
    """

    __module__ = "pytest_qomino"


class LimitError(UsageError):
    """The check is well formed, but past a stated limit of size."""


class Unfit(Exception):
    """This way of working something out does not suit it; another may. The message says why, as a clause."""


class OverBudget(Unfit):
    """It may yet suit, but it costs more than was allowed for this try."""


def is_whole(value: object, least: float = 0) -> bool:
    """Tell whether `value` is an integer of any type but `bool`, and at least `least`."""
    return isinstance(value, numbers.Integral) and not isinstance(value, bool) and int(value) >= least


def is_real(value: object) -> TypeGuard[float]:
    """Tell whether `value` is a finite real number of any type but `bool`."""
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)


def shown(value: object) -> str:
    """Return a repr of `value` that is short enough for a message."""
    short = reprlib.Repr()
    short.maxstring = short.maxother = 70
    return short.repr(value)


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Return " Did you mean ...?" for the choice nearest to `word`, or nothing if none is near."""
    nearest = difflib.get_close_matches(word, list(choices), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""
