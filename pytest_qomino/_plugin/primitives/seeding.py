"""Give Qiskit's and Aer's simulators other seeds than a test wrote. Only the flags for reseeding load this.

This is the one module that touches their `_run_pub`.
"""

import copy
import functools
import importlib.util
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.primitives import StatevectorEstimator, StatevectorSampler
from qiskit.providers.basic_provider import BasicSimulator

from pytest_qomino._devices.device import derived_seed
from pytest_qomino._devices.providers.sampler_options import running_with, with_seed
from pytest_qomino._plugin.primitives.foreign import is_a_device_at_work

_LARGEST_SEED = 10**9  # Short enough to type, and far apart: Aer repeats shots under neighbouring seeds.

OnShots = Callable[[Any], Any]
"""Hears that shots are about to be drawn under a seed, and returns the seed to use."""


def seed_from(*parts: object) -> int:
    """Return a seed for a rerun."""
    return 1 + derived_seed("reseed", *parts) % _LARGEST_SEED


class Reseeding:
    """The seeds of one run of one test. The first that it uses becomes `seed`, and each other a further one.

    Equal seeds stay equal and unequal ones unequal, so a test of repeatability is not disturbed.

    Attributes:
        numbers: What has taken the place of each number that the test wrote.
    """

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self._given: list[int] = []
        self._lock = threading.Lock()
        self._generators: dict[Any, np.random.Generator] = {}
        self._streams: dict[bytes, int] = {}
        self.numbers: dict[int, int] = {}

    def replacement(self, seed: Any) -> Any:
        """Return the seed in place of a number, of a `Generator`, or of None, which is new each time."""
        with self._lock:
            if seed is None:
                return self._next()
            if isinstance(seed, (np.random.Generator, np.random.BitGenerator, np.random.RandomState)):
                if seed not in self._generators:  # It goes on from call to call.
                    self._generators[seed] = np.random.default_rng(self._for_stream(seed))
                return self._generators[seed]
            if not isinstance(seed, (int, np.integer)):  # Such as a SeedSequence.
                return self._for_stream(seed)
            if seed in self._given:  # A primitive hands it on to its simulator.
                return seed
            if seed not in self.numbers:
                self.numbers[int(seed)] = self._next()
            return self.numbers[int(seed)]

    def _for_stream(self, seed: Any) -> int:
        """Two of NumPy's seeds are equal if they would give the same numbers."""
        start = np.random.default_rng(copy.deepcopy(seed)).bytes(16)
        if start not in self._streams:
            self._streams[start] = self._next()
        return self._streams[start]

    def _next(self) -> int:
        self._given.append(seed_from(self.seed, len(self._given)) if self._given else self.seed)
        return self._given[-1]


def patch_simulators(patch: pytest.MonkeyPatch, on_shots: OnShots) -> None:
    """Let `on_shots` choose the seed wherever Qiskit or Aer draws. Other primitives end in one of these."""

    def wrap(owner: type, name: str, wrapper: Callable[..., Any]) -> None:
        original = getattr(owner, name)

        @functools.wraps(original)
        def method(self: Any, *arguments: Any, **keywords: Any) -> Any:
            if is_a_device_at_work():  # It has its seed from a check, or from one of our own primitives.
                return original(self, *arguments, **keywords)
            return wrapper(original, on_shots, self, *arguments, **keywords)

        patch.setattr(owner, name, method)

    wrap(StatevectorSampler, "_run_pub", _statevector_pub)
    wrap(StatevectorEstimator, "_run_pub", _statevector_pub)
    wrap(BasicSimulator, "run", _backend_run)
    if importlib.util.find_spec("qiskit_aer") is not None:
        from qiskit_aer.backends.aerbackend import AerBackend
        from qiskit_aer.primitives import EstimatorV2

        wrap(AerBackend, "run", _backend_run)
        wrap(EstimatorV2, "_run_pub", _aer_estimator_pub)


def _statevector_pub(original: Callable[..., Any], on_shots: OnShots, primitive: Any, pub: Any) -> Any:
    is_exact = getattr(pub, "precision", None) == 0 and "reset" not in pub.circuit.count_ops()
    if is_exact or (seed := on_shots(primitive.seed)) is primitive.seed:
        return original(primitive, pub)
    if primitive.seed is None:  # A number would give each set of values the same shots.
        seed = np.random.default_rng(seed)
    return original(with_seed(primitive, seed), pub)


def _aer_estimator_pub(original: Callable[..., Any], on_shots: OnShots, estimator: Any, pub: Any) -> Any:
    """It adds random numbers of its own to what its simulator gives."""
    if not pub.precision:
        return original(estimator, pub)
    seed = on_shots(estimator.options.run_options.get("seed_simulator"))
    with running_with(estimator, {} if seed is None else {"seed_simulator": seed}):
        return original(estimator, pub)


def _backend_run(
    original: Callable[..., Any], on_shots: OnShots, backend: Any, *arguments: Any, **options: Any
) -> Any:
    given = arguments[0] if arguments else options.get("circuits", options.get("run_input"))
    circuits = given if isinstance(given, (list, tuple)) else [given]
    has_noise = options.get("noise_model", getattr(backend.options, "noise_model", None)) is not None
    measures = any(isinstance(one, QuantumCircuit) and one.num_clbits for one in circuits)
    if measures or has_noise:
        own = getattr(backend.options, "seed_simulator", None)
        seed = options.get("seed_simulator", own)
        if seed is None and not isinstance(backend, BasicSimulator):  # To Aer, None leaves its own in force.
            seed = own
        if (new := on_shots(seed)) is not seed:
            options["seed_simulator"] = new
    return original(backend, *arguments, **options)
