"""Each way to hold Boolean functions against plain integers."""

import random

import pytest

from pytest_qomino._boolean.functions.algebra import Point, TooLarge
from pytest_qomino._boolean.functions.angles import TURN, Angle
from pytest_qomino._boolean.functions.columns import columns_of
from pytest_qomino._boolean.functions.diagrams import Diagrams
from tests.twins.boolean import ALGEBRAS


def function_of(algebra, points):
    literals = [(algebra.negated(bit), bit) for bit in algebra.inputs]
    return algebra.one_of(
        algebra.all_of(pair[point >> place & 1] for place, pair in enumerate(literals)) for point in points
    )


@pytest.mark.parametrize("make", ALGEBRAS.values(), ids=list(ALGEBRAS))
def test_points_and_sums_of_angles(make):
    rng, algebra = random.Random(0), make(5)
    angle, plain = Angle(algebra), [0] * 32
    algebra.max_terms = 45
    for _ in range(100):
        points = rng.sample(range(32), rng.randint(1, 31))
        function = function_of(algebra, points)
        assert algebra.simplest(function, range(4, -1, -1)).bits == min(points)
        assert algebra.any_point(function).bits in points
        ticks = rng.choice([TURN // 8, -1, rng.randrange(TURN)])
        angle.add(function, ticks, depth=rng.choice([None, 1, 2, 3]))
        for point in points:
            plain[point] += ticks
    word = angle.word()
    assert [algebra.values(word, Point(bits)) for bits in range(32)] == [ticks % TURN for ticks in plain]


def test_columns_are_the_transpose_of_rows():
    rng = random.Random(1)
    rows = [rng.getrandbits(67) for _ in range(9001)]
    assert columns_of(rows, 67)[66] == sum((row >> 66) << place for place, row in enumerate(rows))
    assert columns_of(columns_of(rows, 67), len(rows)) == rows


def test_inputs_are_listed_and_steered_into_a_domain():
    algebra, points = Diagrams([3, 0, 4, 1, 2]), [3, 9, 22, 31]
    domain = function_of(algebra, points)
    assert sorted(algebra.points(domain)) == points
    steered = columns_of(algebra.steered(columns_of(range(32), 5), 32, domain), 32)
    assert set(steered) == set(points)
    assert [steered[point] for point in points] == points


def test_diagrams_give_up_at_the_same_step_each_time():
    def steps():
        algebra = Diagrams(range(60), 5000)
        total = algebra.false
        for step in range(30):
            try:
                total = algebra.watched(total ^ (algebra.inputs[step] & algebra.inputs[30 + step]))
            except TooLarge:
                return step

    assert steps() == steps() < 15
