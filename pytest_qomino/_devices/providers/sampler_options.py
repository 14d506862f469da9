"""What a `SamplerV2` or an `EstimatorV2` holds: its backend, seed, noise model and options.

This is the one module that touches the samplers' private attributes.
"""

import contextlib
import copy
import math
import threading
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from qiskit.primitives import BaseEstimatorV2, BaseSamplerV2
from qiskit.providers import BackendV2

from pytest_qomino._core.errors import UsageError
from pytest_qomino._devices.failures import refusing

Primitive: TypeAlias = BaseSamplerV2 | BaseEstimatorV2
_SEED_PATHS = (
    ("_seed",),
    ("seed",),
    ("options", "seed_simulator"),
    ("options", "simulator", "seed_simulator"),
)
_CLIENT_SIDE_OPTIONS = "qiskit_ibm_runtime.options_models."
_reseeding = threading.RLock()


class Twirling(NamedTuple):
    """The runtime's twirling, which runs each circuit as several random ones. None stands for "auto"."""

    randomizations: int | None
    shots_each: int | None

    def executed(self, shots: int) -> int:
        """Return how often a circuit is executed when `shots` are asked for."""
        return math.prod(self.split(shots))

    def split(self, shots: int) -> tuple[int, int]:
        """Return the number of random circuits and the shots of each, as the runtime documents."""
        each = self.shots_each or (
            math.ceil(shots / self.randomizations) if self.randomizations else max(64, math.ceil(shots / 32))
        )
        return self.randomizations or math.ceil(shots / each), each


NO_TWIRLING = Twirling(1, None)


def backend_of(sampler: Primitive | BackendV2) -> BackendV2 | None:
    """Return the backend that `sampler` is or holds, or None. IBM's primitives give it by a method."""
    public = getattr(sampler, "backend", None)
    if callable(public):
        with refusing(f"{type(sampler).__name__}.backend() failed", "Let it return its BackendV2, or None."):
            public = public()
    held = (sampler, public, getattr(sampler, "_backend", None))
    return next((backend for backend in held if isinstance(backend, BackendV2)), None)


def run_options_of(sampler: Primitive) -> dict[str, Any]:
    """Return the options that `sampler` puts in place of its simulator's, such as a noise model."""
    model = option_of(sampler, "simulator", "noise_model")
    return {**(option_of(sampler, "run_options") or {}), **({"noise_model": model} if model else {})}


def has_layer_noise(sampler: Primitive) -> bool:
    """Tell whether the runtime's local mode adds noise of its own."""
    return bool(option_of(sampler, "simulator", "layer_noise_model"))


def twirling_of(sampler: Primitive | BackendV2) -> Twirling:
    """Return how `sampler` multiplies executions."""
    if not any(option_of(sampler, "twirling", name) for name in ("enable_gates", "enable_measure")):
        return NO_TWIRLING
    return twirling_sizes(sampler)


def twirling_sizes(sampler: Primitive | BackendV2) -> Twirling:
    """Return how `sampler` would multiply executions if it twirled."""
    values = (
        option_of(sampler, "twirling", name) for name in ("num_randomizations", "shots_per_randomization")
    )
    return Twirling(*(int(value) if _is_number(value) else None for value in values))


def refuse_unusable_options(sampler: Primitive) -> None:
    """Refuse, before anything is spent, the options under which shots say nothing of the circuit."""
    name = type(sampler).__name__
    is_raw = option_of(sampler, "run_options", "meas_level") not in (None, 2)
    if is_raw or option_of(sampler, "execution", "meas_type") not in (None, "classified"):
        raise UsageError(
            f"{name} is set to return raw readout signals, and a check needs bits. Leave its options "
            "meas_type and meas_level at their defaults."
        )
    if any(option_of(sampler, group, "init_qubits") is False for group in ("execution", "run_options")):
        raise UsageError(
            f"{name} has init_qubits=False, so a shot would start where the last one ended. Set it to True."
        )


def is_seeded(sampler: Primitive) -> bool:
    """Tell whether `sampler` would repeat its shots."""
    with _reseeding:
        return any(_is_number(getattr(holder, name)) for holder, name in _seed_holders(sampler))


@contextlib.contextmanager
def reseeded(sampler: Primitive, seed: int) -> Iterator[None]:
    """Give the sampler a new seed for one job, and then its own again. Other threads wait meanwhile."""
    with _reseeding:
        before = [(holder, name, getattr(holder, name)) for holder, name in _seed_holders(sampler)]
        try:
            for holder, name, _ in before:
                setattr(holder, name, 1 + seed % (2**62))
            yield
        finally:
            for holder, name, value in before:
                setattr(holder, name, value)


def with_seed(primitive: Primitive, seed: object) -> Primitive:
    """Return a copy of one of Qiskit's statevector primitives that has another seed."""
    other = copy.copy(primitive)
    other._seed = seed  # type: ignore[union-attr]
    return other


@contextlib.contextmanager
def running_with(estimator: Any, run_options: Mapping[str, Any]) -> Iterator[None]:
    """Add to the `run_options` of Aer's Estimator for one job. Other threads wait meanwhile."""
    with _reseeding:
        before = estimator.options.run_options
        estimator.options.run_options = {**before, **run_options}
        try:
            yield
        finally:
            estimator.options.run_options = before


def option_of(sampler: Primitive | BackendV2, *path: str) -> Any:
    """Return an option, or None if it is not set.

    IBM's server-side primitives let `experimental` overrule any other. Those that work on the client, whose
    options are of other classes, do not.
    """
    options = getattr(sampler, "options", None)
    is_client_side = any(kind.__module__.startswith(_CLIENT_SIDE_OPTIONS) for kind in type(options).__mro__)
    for steps in [path] if is_client_side else [("experimental", *path), path]:
        value = options
        for step in steps:
            value = value.get(step) if isinstance(value, Mapping) else getattr(value, step, None)
        if value or value is False or _is_number(value):  # The runtime's Unset is false too.
            return value
    return None


def _is_number(value: object) -> bool:
    return isinstance(value, (int, np.integer))


def _seed_holders(sampler: Primitive) -> Iterator[tuple[Any, str]]:
    for *path, name in _SEED_PATHS:
        holder: object = sampler
        for step in path:
            holder = getattr(holder, step, None)
        if name in getattr(holder, "__dict__", ()):
            yield holder, name
