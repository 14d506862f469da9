"""A mean with its standard error, as a user or an Estimator gives it."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from qiskit.primitives import PrimitiveResult, PubResult

from pytest_qomino._core.errors import UsageError, shown

_WAY_OUT = "Give one mean and its standard error, as in (result.data.evs[0], result.data.stds[0])."


class Estimate(NamedTuple):
    """Either may be NaN or infinite, as when an extrapolation fails."""

    mean: float
    standard_error: float


def is_estimate(given: Any) -> bool:
    """Tell whether `given`, in the place of a circuit, is meant as a mean."""
    return isinstance(given, (tuple, PrimitiveResult, PubResult, float, np.ndarray))


def read_estimate(given: Any) -> Estimate:
    """Read `(mean, standard_error)`, or the result of an Estimator for one observable."""
    pair, precision = given, 0.0
    if isinstance(given, (PrimitiveResult, PubResult)):
        pubs = list(given) if isinstance(given, PrimitiveResult) else [given]
        if len(pubs) != 1 or "evs" not in pubs[0].data or "stds" not in pubs[0].data:
            raise UsageError(
                f"{shown(given)} is not an Estimator's result for one pub. Give result[0] of an Estimator."
                " From a Sampler, give the BitArray of a register, such as result[0].data.meas."
            )
        pair, metadata = (pubs[0].data.evs, pubs[0].data.stds), pubs[0].metadata
        # StatevectorEstimator adds noise of the size that it was asked for, and reports 0.
        precision = metadata.get("target_precision") or 0.0 if isinstance(metadata, Mapping) else 0.0
    if not isinstance(pair, tuple) or len(pair) != 2:
        raise UsageError(f"{shown(given)} does not say how sure it is. {_WAY_OUT} If it is exact, give 0.")
    mean, error = map(_number, pair)
    if error < 0:
        raise UsageError(f"The standard error {error!r} is negative. {_WAY_OUT}")
    return Estimate(mean, error or float(precision))


def _number(given: Any) -> float:
    value = np.asarray(given if isinstance(given, (np.ndarray, np.number, int, float, complex)) else None)
    if value.size != 1 or value.dtype.kind not in "iufc" or abs(value.imag) > 1e-9:
        raise UsageError(f"{shown(given)} is not one real number. {_WAY_OUT}")
    return float(value.real.item()) if np.isfinite(value) else math.nan
