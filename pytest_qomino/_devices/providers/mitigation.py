"""How many shots IBM's Estimator executes for those that it is asked for, by its documented options."""

import math
from typing import Any, NamedTuple

from qiskit.primitives import BaseEstimatorV2

from pytest_qomino._core.errors import UsageError
from pytest_qomino._devices.providers import local
from pytest_qomino._devices.providers.sampler_options import NO_TWIRLING, Twirling, option_of, twirling_sizes

RUNTIME_ESTIMATOR = (
    "qiskit_ibm_runtime:EstimatorV2",
    "qiskit_ibm_runtime.server_side.estimator:EstimatorV2",
    "qiskit_ibm_runtime.executor_estimator:EstimatorV2",
)
_DEFAULT_NOISE_FACTORS = 3
_DEFAULT_PEC_OVERHEAD = 100
_DEFAULT_CALIBRATIONS = 32


class _Mitigation(NamedTuple):
    has_trex: bool
    has_zne: bool
    has_pec: bool
    is_learned: bool
    twirling: Twirling


def shots_taken(estimator: BaseEstimatorV2, shots: int) -> int:
    """Return how many of the `shots` a pub gets. Twirling of a fixed size may give it fewer."""
    if not local.is_a(estimator, RUNTIME_ESTIMATOR):
        return shots
    return min(shots, _mitigation(estimator).twirling.executed(shots))


def executions(estimator: BaseEstimatorV2, shots: int, num_pubs: int) -> int:
    """Return the most that `num_pubs` pubs, each of one basis and `shots`, can take in one job."""
    if not local.is_a(estimator, RUNTIME_ESTIMATOR):
        return shots * num_pubs
    mitigation = _mitigation(estimator)
    if mitigation.is_learned and not option_of(estimator, "resilience", "layer_noise_model"):
        raise UsageError(
            "With PEC or PEA and no layer_noise_model, the Estimator must learn the noise first. No cap can"
            " count those shots. Learn it beforehand, and set options.resilience.layer_noise_model."
        )
    count, each = mitigation.twirling.split(shots)
    circuits = count
    if mitigation.has_zne:
        factors = option_of(estimator, "resilience", "zne", "noise_factors")
        circuits *= _DEFAULT_NOISE_FACTORS if factors in (None, "auto") else len(factors)
    if mitigation.has_pec:
        circuits = math.ceil(circuits * _pec_overhead(estimator))
    calibration = _calibration(estimator, count, each, num_pubs) if mitigation.has_trex else 0
    return circuits * each * num_pubs + calibration


def _mitigation(estimator: BaseEstimatorV2) -> _Mitigation:
    level = _setting(estimator, 1, "resilience_level")
    has_trex = _setting(estimator, level >= 1, "resilience", "measure_mitigation")
    has_zne = _setting(estimator, level >= 2, "resilience", "zne_mitigation")
    has_pec = _setting(estimator, False, "resilience", "pec_mitigation")
    is_learned = has_pec or (has_zne and option_of(estimator, "resilience", "zne", "amplifier") == "pea")
    is_twirled = (
        has_trex
        or is_learned
        or _setting(estimator, level >= 1, "twirling", "enable_measure")
        or _setting(estimator, level >= 2, "twirling", "enable_gates")
    )
    twirling = twirling_sizes(estimator) if is_twirled else NO_TWIRLING
    if has_pec and twirling == Twirling(None, None):
        twirling = Twirling(None, 64)
    return _Mitigation(has_trex, has_zne, has_pec, is_learned, twirling)


def _calibration(estimator: BaseEstimatorV2, count: int, each: int, num_pubs: int) -> int:
    """The client learns the readout errors once for a job. The server may do so for each pub."""
    is_client = local.is_a(estimator, local.RUNTIME_CLIENT_SIDE)
    path = ("resilience", "measure_noise_learning")
    own_count, own_each = (
        option_of(estimator, *path, name) for name in ("num_randomizations", "shots_per_randomization")
    )
    if isinstance(own_count, int):
        count = own_count
    elif not is_client:
        count = max(count, _DEFAULT_CALIBRATIONS)
    shots = count * (own_each if isinstance(own_each, int) else each)
    return shots if is_client else shots * num_pubs


def _pec_overhead(estimator: BaseEstimatorV2) -> float:
    if estimator.options.resilience.pec.max_overhead is None:  # type: ignore[attr-defined]
        raise UsageError(
            "options.resilience.pec.max_overhead is None, so PEC may take any number of shots, and no cap"
            " can hold. Give it a number."
        )
    return max(1.0, _setting(estimator, _DEFAULT_PEC_OVERHEAD, "resilience", "pec", "max_overhead"))


def _setting(estimator: BaseEstimatorV2, default: object, *path: str) -> Any:
    return default if (value := option_of(estimator, *path)) is None else value
