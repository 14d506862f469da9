from algorithms import surface_memory

from pytest_qomino import Detectors


def test_the_detectors_are_quiet(qomino_assert):
    # This passes with the planted bug too: without faults, the order of the gates changes nothing.
    circuit, detectors, observable = surface_memory(5, rounds=2)
    qomino_assert(circuit, Detectors(detectors, observables=[observable]), backend="ideal")


def test_the_distance_is_five(qomino_assert):
    circuit, detectors, observable = surface_memory(5, rounds=5)
    qomino_assert(circuit, Detectors(detectors, observables=[observable], distance=5), backend="ideal")
