"""The fault model against Stim's, and the distance against trying every sum of symptoms."""

import random

import pytest

from benchmarks.codes.circuits import generated
from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.program import read_program
from pytest_qomino._codes import distance
from pytest_qomino._codes.distance import fewer_than
from pytest_qomino._codes.faults import FaultModel, _Site
from pytest_qomino._core.errors import Unfit
from pytest_qomino._diagnosis.locations import Locations
from pytest_qomino._exact.clifford.notation import Flow
from tests.twins.stim_judge import with_detectors


@pytest.mark.parametrize(
    "name", ["repetition_code:memory", "surface_code:rotated_memory_x", "color_code:memory_xyz"]
)
def test_the_symptoms_are_those_of_stims_error_model(name):
    circuit, expected = generated(name, 3)
    locations = Locations(read_program(circuit, Binding(), "It"), Binding(), with_finals=True)
    parities = (
        [Flow({}, {}, one.clbits) for one in some] for some in (expected.detectors, expected.observables)
    )
    model = FaultModel.of(locations.all, *parities)
    stims = {
        sum(
            model.observable(t.val) if t.is_logical_observable_id() else 1 << t.val
            for t in one.targets_copy()
        )
        for one in with_detectors(circuit, expected, 0.01).detector_error_model().flattened()
        if one.type == "error"
    }
    assert set(model.rates) == stims


def random_model(seed):
    """In some, all symptoms are light and of two separate kinds, as in a surface code."""
    rng = random.Random(seed)
    size, heaviest = rng.randint(3, 10), rng.choice((2, 2, 3, 4))
    parts = rng.choice(([range(size)], [range(size // 2), range(size // 2, size)]))

    def symptom():
        part = rng.choice(parts)
        detectors = rng.sample(part, min(len(part), rng.choice((1, *[heaviest] * 3))))
        return sum(1 << k for k in detectors) | rng.choices(range(3), (10, 1, 1))[0] << size

    bases = [tuple(symptom() for _ in range(rng.choice((1, 1, 1, 2, 3)))) for _ in range(rng.randint(3, 12))]
    return FaultModel([_Site((), "after", (), basis) for basis in bases], size, 2)


def true_distance(model):
    reached = level = {0}
    for count in range(1, 20):
        level = {total ^ symptom for total in level for symptom in model.rates} - reached
        if any(not total & model.detectors for total in level):
            return count
        reached = reached | level
    return None


def test_it_is_the_true_distance():
    distances = set()
    for seed in range(300):
        model = random_model(seed)
        distances.add(true := true_distance(model))
        assert fewer_than(true or 5, model) is None
        for claim in (true + 1, true + 3) if true else ():
            unseen, total = fewer_than(claim, model), 0
            for symptom in unseen.symptoms:
                assert symptom in model.rates
                total ^= symptom
            assert total & (model.detectors | model.observable(unseen.observable)) == model.observable(
                unseen.observable
            )
            assert true <= len(unseen.symptoms) < claim
            assert len(unseen.symptoms) == true or not unseen.is_fewest
    assert distances >= {None, 1, 2, 3, 4}


def test_a_hyperedge_that_a_graph_would_miss():
    chain = [0b1_0001, 0b0011, 0b0110, 0b1100, 0b1000]
    sites = [_Site((), "after", (), (symptom,)) for symptom in (*chain, 0b0111)]
    assert fewer_than(5, FaultModel(sites[:-1], 4, 1)) is None
    assert len(fewer_than(5, FaultModel(sites, 4, 1)).symptoms) == 3


def test_a_search_that_is_cut_short_proves_nothing(monkeypatch):
    monkeypatch.setattr(distance, "MAX_DISTANCE_STEPS", 0)
    sites = [_Site((), "after", (), (one,)) for one in (0b1_0001, 0b0011, 0b0110, 0b1100, 0b1000, 0b0111)]
    with pytest.raises(Unfit, match="at least 3 and at most 5"):
        fewer_than(5, FaultModel(sites, 4, 1))
