"""A Sampler, an Estimator and a backend that run any code on the devices that checks use.

Under pytest they are also the fixtures `qomino_sampler`, `qomino_estimator` and `qomino_backend`.
"""

from pytest_qomino.primitives._backend import Backend
from pytest_qomino.primitives._calls import Call
from pytest_qomino.primitives._estimator import Estimator
from pytest_qomino.primitives._sampler import Sampler

__all__ = ["Backend", "Call", "Estimator", "Sampler"]
