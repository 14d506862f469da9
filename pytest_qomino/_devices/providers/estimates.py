"""A mean with its standard error, from a user or an Estimator, and how far that error can be trusted."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from qiskit.primitives import PrimitiveResult, PubResult

from pytest_qomino._core.errors import UsageError, is_whole, shown

_WAY_OUT = "Give one mean and its standard error, as in (result.data.evs[0], result.data.stds[0])."
# A result does not name its Estimator, but the keys of its metadata tell these apart.
_STATEVECTOR_KEYS = {"target_precision", "circuit_metadata"}
_BACKEND_KEYS = {"target_precision", "circuit_metadata", "shots"}
_AER_KEY = "simulator_metadata"


@dataclass(frozen=True)
class Estimate:
    """A mean and its stated standard error. Either may be NaN, as when an extrapolation fails.

    Attributes:
        shots: Those behind the mean: 0 if it was not sampled, and None if the source does not say.
        omits_covariance: The error adds the variances of the terms, although they may share their shots.
        omits_sampling: The error leaves out how the shots scatter, if there were any.
    """

    mean: float
    standard_error: float
    shots: int | None = 0
    omits_covariance: bool = False
    omits_sampling: bool = False

    def largest_error(self, coefficients: Sequence[float], shots: float, offset: float = 0.0) -> float:
        """Return the most that the standard error can be, for Pauli terms plus the constant `offset`."""
        variance = self.standard_error**2
        if self.omits_covariance:
            variance *= len(coefficients)  # By Cauchy-Schwarz. Terms that always agree reach it.
        if self.omits_sampling and shots:
            variance += largest_variance(coefficients, self.mean - offset) / shots
        return math.sqrt(variance)


def largest_variance(coefficients: Sequence[float], mean: float) -> float:
    """Return the most that one shot of Pauli terms with this mean can vary."""
    return max(0.0, sum(map(abs, coefficients)) ** 2 - mean * mean)


def is_estimate(given: object) -> bool:
    """Tell whether `given`, in the place of a circuit, is meant as a mean."""
    return isinstance(given, (tuple, PrimitiveResult, PubResult, float, np.ndarray))


def read_estimate(given: object) -> Estimate:
    """Read `(mean, standard_error)`, or the result of an Estimator for one observable."""
    if isinstance(given, (PrimitiveResult, PubResult)):
        pubs = list(given) if isinstance(given, PrimitiveResult) else [given]  # type: ignore[call-overload]
        if len(pubs) != 1 or "evs" not in pubs[0].data or "stds" not in pubs[0].data:
            raise UsageError(
                f"{shown(given)} is not an Estimator's result for one pub. Give result[0] of an Estimator."
                " From a Sampler, give the BitArray of a register, such as result[0].data.meas."
            )
        return _of_pub(pubs[0])
    if not isinstance(given, tuple) or len(given) != 2:
        raise UsageError(f"{shown(given)} does not say how sure it is. {_WAY_OUT} If it is exact, give 0.")
    return Estimate(_number(given[0]), _standard_error(given[1]))


def _of_pub(pub: PubResult) -> Estimate:
    mean, error = _number(pub.data["evs"]), _standard_error(pub.data["stds"])
    metadata = pub.metadata if isinstance(pub.metadata, Mapping) else {}
    precision = float(metadata.get("target_precision") or 0.0)
    if metadata.keys() == _STATEVECTOR_KEYS and not error:
        return Estimate(mean, precision)  # It adds noise of the size that it was asked for, and reports 0.
    if _AER_KEY in metadata:  # It averages over random runs if the circuit or the noise needs them.
        return Estimate(mean, error, shots=None, omits_sampling=True)
    shots = None
    if is_whole(metadata.get("shots"), least=1):
        shots = int(metadata["shots"])
    elif precision:
        shots = math.ceil(precision**-2)
    if metadata.keys() == _BACKEND_KEYS:  # It adds the terms' errors, which allows for any covariance.
        return Estimate(mean, error, shots=shots)
    # IBM's `stds` is the scatter of a few twirls, so often too low.
    if "ensemble_standard_error" in pub.data:
        error = max(error, _standard_error(pub.data["ensemble_standard_error"]))
    return Estimate(mean, error, shots=shots, omits_covariance=True, omits_sampling=error == 0)


def _standard_error(given: object) -> float:
    if (error := _number(given)) < 0:
        raise UsageError(f"The standard error {error!r} is negative. {_WAY_OUT}")
    return error


def _number(given: object) -> float:
    value = np.asarray(given if isinstance(given, (np.ndarray, np.number, int, float, complex)) else None)
    if value.size != 1 or value.dtype.kind not in "iufc" or abs(value.imag) > 1e-9:
        raise UsageError(f"{shown(given)} is not one real number. {_WAY_OUT}")
    return float(value.real.item()) if np.isfinite(value) else math.nan
