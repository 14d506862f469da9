"""The error for bad input, and the checks that raise it."""

import difflib
import math
from collections.abc import Iterable
from numbers import Integral, Real


class UsageError(ValueError):
    """The input or a setting is wrong. The message names the value, the cause and the way out.

    Examples:
        >>> from isingcore import get_solver
        >>> get_solver("CMI")
        Traceback (most recent call last):
        isingcore...UsageError: Unknown solver 'CMI'. Did you mean 'CIM'? ...
    """


def unknown(kind: str, name: object, known: Iterable[str]) -> UsageError:
    """Build the error for a name that is not among `known`."""
    choices = list(known)
    close = difflib.get_close_matches(str(name), choices, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    listing = f"Choose from: {', '.join(choices)}." if choices else "There are none to choose from."
    return UsageError(f"Unknown {kind} {name!r}.{hint} {listing}")


def whole_number(name: str, value: object, *, least: int = 1, most: float = math.inf) -> int:
    """Return `value` as an int; 1e5 counts as a whole number."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise UsageError(f"{name}={value!r} must be a whole number of at least {least}.")
    if int(value) > most:
        raise UsageError(f"{name}={value!r} is above the limit. Give a whole number of at most {most:,}.")
    return int(value)


def number(name: str, value: object, *, positive: bool = False, most: float = math.inf) -> float:
    """Return `value` as a finite float from 0 (excluded if `positive`) to `most`."""
    if isinstance(value, Real) and not isinstance(value, bool):
        result = float(value)
        if math.isfinite(result) and 0 <= result <= most and (result > 0 or not positive):
            return result
    limits = "above 0" if positive else "of at least 0"
    if most < math.inf:
        limits += f" and at most {most:g}"
    raise UsageError(f"{name}={value!r} must be a number {limits}.")


def flag(name: str, value: object) -> bool:
    """Return `value` if it is a bool: the text "no" must not count as true."""
    if not isinstance(value, bool):
        raise UsageError(f"{name}={value!r} must be true or false.")
    return value


def is_published(mode: object) -> bool:
    """Check a `mode` setting, and tell whether it asks for the method as published."""
    modes = "adaptive", "published"
    if mode not in modes:
        raise unknown("mode", mode, modes)
    return mode == "published"
