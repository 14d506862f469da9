"""Integers as rows of bits. A bit's *place* counts from 0, the rightmost."""

from collections.abc import Iterable, Iterator


def ones_of(number: int) -> Iterator[int]:
    """Yield the place of each bit that is 1, the lowest first."""
    while number:
        lowest = number & -number
        yield lowest.bit_length() - 1
        number ^= lowest


def gathered(number: int, places: Iterable[int]) -> int:
    """Return the bits at `places` as one number, the first lowest."""
    return sum((number >> place & 1) << index for index, place in enumerate(places))


def scattered(number: int, places: Iterable[int]) -> int:
    """Return the number with bit i moved to the i-th of `places`."""
    return sum((number >> index & 1) << place for index, place in enumerate(places))


def reversed_bits(number: int, width: int) -> int:
    """Return a number of `width` bits, read from the other end."""
    return int(format(number, f"0{width}b")[::-1], 2)


def null_space(vectors: Iterable[int], images: Iterable[int]) -> Iterator[int]:
    """Yield a basis of the sums of `vectors` whose `images` add up to 0. Sums are modulo 2, bit by bit."""
    pivots: dict[int, tuple[int, int]] = {}
    for vector, image in zip(vectors, images, strict=True):
        while image and (pivot := pivots.get(image.bit_length())):
            vector, image = vector ^ pivot[0], image ^ pivot[1]
        if image:
            pivots[image.bit_length()] = vector, image
        else:
            yield vector
