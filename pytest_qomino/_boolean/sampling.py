"""Choose the inputs to test, where no proof fits: edges, long carries and random ones."""

import contextlib
import itertools
import random
from collections.abc import Iterator

from pytest_qomino._boolean.comparing import Task
from pytest_qomino._boolean.specification import Specification
from pytest_qomino._core.errors import Unfit

_MAX_TRIES = 16  # For each input that is wanted.
_MAX_CORNERS = 1024


def sample(task: Task, count: int) -> tuple[list[int], bool]:
    """Return `count` distinct inputs that are admitted, or as many as can be found; and if those are all."""
    specification, proposals = task.specification, _proposals(task.specification)
    if 1 << specification.width <= count:
        return list(filter(specification.admits, range(1 << specification.width))), True
    found = dict.fromkeys(filter(specification.admits, itertools.islice(proposals, count)))
    if specification.where is not None and len(found) < count:
        from pytest_qomino._boolean.steering import within_domain  # It alone needs the diagrams.

        with contextlib.suppress(Unfit):
            proposals, is_all = within_domain(task, proposals, count)
            if is_all:
                return sorted(filter(specification.admits, proposals)), True
    for bits in itertools.islice(proposals, _MAX_TRIES * count):
        if len(found) >= count:
            break
        if bits not in found and specification.admits(bits):
            found[bits] = None
    return list(found), False


def simpler(specification: Specification, bits: int) -> list[int]:
    """Return admitted inputs that are like this one, but simpler."""
    found = [bits]
    for field in specification.fields:
        value = bits >> field.start & ((1 << len(field)) - 1)
        rest = bits ^ value << field.start
        for place in range(value.bit_length()):
            lower = (1 << place) - 1
            for less in (value & lower, value & ~lower, value & ~(1 << place), lower, 1 << place):
                if less < value:
                    found.append(rest | less << field.start)
    return list(filter(specification.admits, dict.fromkeys(found)))


def _proposals(specification: Specification) -> Iterator[int]:
    """Yield inputs without end, always the same. Every fourth is evenly random."""
    rng, fields = random.Random(0), [field for field in specification.fields if field]
    ones = [(1 << len(field)) - 1 for field in fields]
    corners = [dict.fromkeys([0, 1, most, most - 1, most // 2, most // 2 + 1]) for most in ones]
    for values in itertools.islice(itertools.product(*corners), _MAX_CORNERS):
        yield sum(value << field.start for value, field in zip(values, fields, strict=True))
    while True:
        yield rng.getrandbits(specification.width)
        for _ in range(3):
            bits = value = 0
            for field in fields:
                value = _edge_case(rng, len(field), value) & ((1 << len(field)) - 1)
                bits |= value << field.start
            yield bits


def _edge_case(rng: random.Random, width: int, before: int) -> int:
    """Return a value for one register. Some are like the value `before` it, or carry far when added to it."""
    kind, place, noise = rng.getrandbits(4), int(rng.random() * (width + 1)), rng.getrandbits(width)
    low_bits = (1 << place) - 1
    if kind < 4:
        return noise
    if kind < 8:
        return (before, ~before, -before, noise)[kind - 4] ^ (1 << place)
    if kind < 10:  # Equal, or complements, above or below some place.
        return (before, ~before)[kind - 8] ^ (noise & (low_bits if noise & 1 else ~low_bits))
    if kind < 12:
        sparse = noise & rng.getrandbits(width) & rng.getrandbits(width) & rng.getrandbits(width)
        return (sparse, ~sparse)[kind - 10]
    return (noise & low_bits, ~(noise & low_bits), 1 << place, low_bits)[kind - 12]
