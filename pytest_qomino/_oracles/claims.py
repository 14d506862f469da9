"""What a right circuit shows without noise, as the means of parities. A control judges any claim alike.

A *parity* is a mask of an outcome's bits. It is +1 in a shot where an even number of them is 1, and else -1.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy  # It loads `linalg` on first use, which an exact check never comes to.

from pytest_qomino._devices.experiment import Z_BASIS, Basis, Compiled, Counts, rows_of

_MAX_BITS = 10  # Of an outcome. A wider one is hashed to so many.
_MAX_GIVEN_BITS = 4
_SMALL_MISS = 0.02


class Reading(NamedTuple):
    """Parities in the shots of one circuit along some axes; by default, Z."""

    compiled: Compiled
    masks: Sequence[int]
    bases: tuple[Basis, ...] | None = None

    def sums(self, counts: Counts) -> np.ndarray:
        """Return the sum of each parity over these shots."""
        width = len(self.compiled.measured) + self.compiled.num_kept_clbits
        ones = rows_of(self.masks, width).astype(np.float32) @ rows_of(list(counts), width).T
        return (1 - 2 * (ones % 2)) @ np.array(list(counts.values()), float)


@dataclass(frozen=True, kw_only=True)
class Claim:
    """The parities of all `readings`, in a row, should have the means `ideal`.

    Attributes:
        weights: Given how far some means lie from the ideal, returns weights that sum this to their error.
        means: Turns the means of the parities into those that `ideal` is about.
        is_certain: A right circuit gives it in every shot, so that noise can only add to the error.
        unit: What an error of 1 is in the terms of `device_error`.
        limit: The error that the user has allowed, in place of the usual resolution.
    """

    readings: Sequence[Reading]
    ideal: np.ndarray
    weights: Callable[[np.ndarray], np.ndarray]
    means: Callable[[np.ndarray], np.ndarray] = np.asarray
    is_certain: bool = False
    unit: float = 1.0
    limit: float | None = None


def of_outcomes(
    compiled: Compiled, chances: Mapping[int, float], sources: Sequence[int], random: np.random.Generator
) -> Claim:
    """Claim a distribution. Bit i of its outcomes is the parity `sources[i]`. The error is the distance."""
    masks, signs, hashed = _spectrum(chances, sources, random)
    is_certain = len(chances) == 1

    def weights(offsets: np.ndarray) -> np.ndarray:
        lacking = (hashed > 0) & (is_certain | (signs @ offsets < 0))
        return np.asarray(-(signs @ lacking) / len(hashed))

    return Claim(
        readings=[Reading(compiled, masks)], ideal=signs @ hashed, weights=weights, is_certain=is_certain
    )


def of_leaders(
    compiled: Compiled, named: Sequence[int], sources: Sequence[int], random: np.random.Generator
) -> Claim:
    """Claim that the `named` outcomes are the likeliest. The error is a rival's lead over the weakest."""
    masks, signs, hashed = _spectrum(dict.fromkeys(named, 1.0), sources, random)

    def weights(means: np.ndarray) -> np.ndarray:
        shares = signs @ means
        weakest = np.where(hashed > 0, shares, np.inf).argmin()
        rival = np.where(hashed > 0, -np.inf, shares).argmax()
        return np.asarray((signs[rival] - signs[weakest]) / len(hashed))

    return Claim(readings=[Reading(compiled, masks)], ideal=np.zeros(len(masks)), weights=weights)


def of_parities(compiled: Compiled, masks: Sequence[int], values: Sequence[int]) -> Claim:
    """Claim a value, 0 or 1, for each parity. The error is the share of shots in which the worst is wrong."""
    ideal = 1.0 - 2 * np.array(values)

    def weights(offsets: np.ndarray) -> np.ndarray:
        return np.asarray(-ideal / 2 * (np.arange(len(ideal)) == (ideal * offsets).argmin()))

    return Claim(readings=[Reading(compiled, masks)], ideal=ideal, weights=weights, is_certain=True)


def of_sum(readings: Sequence[Reading], coefficients: np.ndarray, value: float) -> Claim:
    """Claim the value of a weighted sum of parities. The error is its miss, over the weights' scale."""
    scale = float(np.abs(coefficients).sum())
    return Claim(
        readings=readings,
        ideal=np.array([value / scale]),
        weights=np.sign,
        means=lambda means: np.array([coefficients @ means / scale]),
        unit=scale,
    )


def of_share(compiled: Compiled, bits: int, chance: float, random: np.random.Generator) -> Claim:
    """Claim the chance that the measured wires read `bits`."""
    masks, signs = _telling(bits, len(compiled.measured), _MAX_BITS, random)
    return of_sum([Reading(compiled, masks)], signs / len(masks), chance)


def among_kept(
    claim: Claim,
    wholes: Mapping[Compiled, Compiled],
    given: Sequence[int],
    chance: float | None,
    random: np.random.Generator,
) -> Claim:
    """Claim the same of the shots of the `wholes` whose further wires read the `given` bits.

    If those should have a `chance`, the error is the larger of that one's miss and the claim's own.
    """
    wanted = sum(bit << place for place, bit in enumerate(given))
    bits, signs = _telling(wanted, len(given), _MAX_GIVEN_BITS, random)
    readings = []
    for view, masks, bases in claim.readings:
        joint = [mask | further << len(view.measured) for mask in (0, *masks) for further in bits]
        readings.append(Reading(wholes[view], joint, bases and (*bases, *[Z_BASIS] * len(given))))
    ends = np.cumsum([1 + len(reading.masks) for reading in claim.readings])

    def means(joint: np.ndarray) -> np.ndarray:
        parts = np.split(joint.reshape(-1, len(bits)) @ signs, ends[:-1])  # Each starts with the kept share.
        own = claim.means(np.concatenate([part[1:] / max(part[0], 1e-3) for part in parts]))
        return np.append(own, 0.0 if chance is None else np.mean([part[0] for part in parts]) / len(bits))

    def weights(offsets: np.ndarray) -> np.ndarray:
        own, miss = claim.weights(offsets[:-1]), offsets[-1]
        is_share_worse = abs(miss) > max(_SMALL_MISS, own @ offsets[:-1])
        return np.append(0 * own, np.sign(miss)) if is_share_worse else np.append(own, 0.0)

    return replace(
        claim, readings=readings, ideal=np.append(claim.ideal, chance or 0.0), weights=weights, means=means
    )


def _spectrum(
    chances: Mapping[int, float], sources: Sequence[int], random: np.random.Generator
) -> tuple[list[int], np.ndarray, np.ndarray]:
    """Return all parities of the hashed outcomes, each one's value for each such outcome, and its chance."""
    bits = _hashed([1 << place for place in range(len(sources))], _MAX_BITS, random)
    hashed = np.zeros(2 ** len(bits))
    for outcome, chance in chances.items():
        hashed[sum(((outcome & mask).bit_count() & 1) << place for place, mask in enumerate(bits))] += chance
    return _span([_sum_of(sources, mask) for mask in bits]), _signs(len(bits)), hashed


def _telling(bits: int, width: int, most: int, random: np.random.Generator) -> tuple[list[int], np.ndarray]:
    """Return parities and signs whose mean product is 1 for the outcome `bits`, and 0 for others."""
    masks = _span(_hashed([1 << place for place in range(width)], most, random))
    return masks, np.array([(-1) ** (mask & bits).bit_count() for mask in masks])


def _hashed(masks: list[int], most: int, random: np.random.Generator) -> list[int]:
    """Return `masks`, or if there are too many, `most` random sums of them."""
    if len(masks) <= most:
        return masks
    return [_sum_of(masks, int.from_bytes(random.bytes(len(masks) // 8 + 1))) for _ in range(most)]


def _sum_of(masks: Sequence[int], chosen: int) -> int:
    return functools.reduce(int.__xor__, (mask for i, mask in enumerate(masks) if chosen >> i & 1), 0)


def _span(masks: Sequence[int]) -> list[int]:
    """Return every sum of `masks`. The bits of its index say which are in it."""
    span = [0]
    for mask in masks:
        span += [earlier ^ mask for earlier in span]
    return span


@functools.cache
def _signs(width: int) -> np.ndarray:
    """Return the value of each parity for each outcome."""
    return np.asarray(scipy.linalg.hadamard(2**width, float))
