import functools
import operator
import random

from pytest_qomino._core.bits import gathered, null_space, ones_of, reversed_bits, scattered


def test_bits_go_to_their_places_and_back():
    assert scattered(0b011, [70, 2, 0]) == 2**70 + 4
    assert gathered(2**70 + 4 + 8, [70, 2, 0]) == 0b011
    assert list(ones_of(2**70 + 4)) == [2, 70]
    assert reversed_bits(0b0011, 5) == 0b11000


def test_the_null_space_spans_just_the_subsets_whose_images_cancel():
    draw = random.Random(0)
    for _ in range(20):
        images = [draw.randrange(16) for _ in range(7)]
        sums = [functools.reduce(operator.xor, (images[i] for i in ones_of(one)), 0) for one in range(128)]
        span = [0]
        for vector in null_space([1 << place for place in range(7)], images):
            span += [one ^ vector for one in span]
        assert sorted(span) == [subset for subset, total in enumerate(sums) if not total]
