"""Hold an error against a tolerance that the user has set."""

import math

from pytest_qomino._oracles.result import Decision, DeviceError


def against(error: DeviceError, tolerance: float) -> Decision:
    """Pass if the whole interval of `error` lies within `tolerance`, and fail if all of it lies beyond."""
    if error.high <= tolerance:
        return "pass"
    return "fail" if error.low > tolerance else "inconclusive"


def relation(decision: Decision) -> str:
    """Return the words for what `against` decided."""
    return {"pass": "within", "fail": "above"}.get(decision, "not shown to be within")


def covering(error: DeviceError) -> str:
    """Return the least tolerance of two digits that `error` is shown to keep."""
    if not error.high:
        return "0"
    unit = 10.0 ** (math.floor(math.log10(error.high)) - 1)
    return f"{(error.high // unit + 1) * unit:.2g}"
