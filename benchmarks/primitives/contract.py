"""Run Qiskit's own tests of its V2 primitives on ours.

    python -m benchmarks.primitives.contract QISKIT_SOURCE [pytest's flags]

`QISKIT_SOURCE` is Qiskit's source distribution, unpacked. Only its folder `test` is needed, and `ddt`.
In each test module the class under test is replaced by ours, with the same backend, seed and defaults.
"""

import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from pytest_qomino.primitives import Estimator, Sampler


def _statevector_sampler(**options):
    return Sampler("ideal", **options)


def _statevector_estimator(**options):
    return Estimator("ideal", **options)


def _backend_sampler(*, backend, options=None):
    options = dict(options or {})
    sampler = Sampler(backend, seed=options.pop("seed_simulator", 0), **options)
    sampler.options = SimpleNamespace()  # One test sets its seed there, and needs no particular one.
    return sampler


def _backend_estimator(*, backend, options=None):
    options = dict(options or {})
    estimator = Estimator(backend, seed=options.pop("seed_simulator", None), **options)
    estimator.options = SimpleNamespace()  # Most tests set `abelian_grouping`, which changes no result.
    return estimator


REPLACED = {
    "test_statevector_sampler": ("StatevectorSampler", _statevector_sampler),
    "test_statevector_estimator": ("StatevectorEstimator", _statevector_estimator),
    "test_backend_sampler_v2": ("BackendSamplerV2", _backend_sampler),
    "test_backend_estimator_v2": ("BackendEstimatorV2", _backend_estimator),
}


class Replacing:
    def pytest_runtest_setup(self, item):
        setattr(item.module, *REPLACED[item.path.stem])


def main():
    source, *flags = sys.argv[1:]
    os.chdir(source)
    sys.path.insert(0, str(Path.cwd()))
    files = [f"test/python/primitives/{name}.py" for name in REPLACED]
    flags = ["-q", "-p", "no:randomly", "-p", "no:cacheprovider", "--tb=short", "-rfE", *flags]
    return pytest.main([*files, *flags], plugins=[Replacing()])


if __name__ == "__main__":
    sys.exit(main())
