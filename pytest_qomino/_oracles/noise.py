"""What a rule may assume about the noise in some counts.

Every `bug` rests on one fact. If a share q of the shots meets no error, the counts follow q times the
circuit's own distribution plus 1 - q times an unknown one. Coherent errors, and decay that did not happen,
also tilt the state in those shots by a bounded angle.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from pytest_qomino._devices.experiment import Counts
from pytest_qomino._devices.forecast import Forecast

RESOLUTION = 0.1
"""The error in a distribution, or in a mean over its scale, that a pass from counts rules out."""

DECAY_COULD_WIN = "in so deep a circuit decay could give a wrong circuit as large a lead."
MIN_MEMORY = 0.7


@dataclass(frozen=True, kw_only=True)
class Noise:
    """Bounds on the noise, or the lack of any.

    Attributes:
        forecast: The stated errors, if they are known and a pass has to fit them.
        min_error_free: The least that q can be; 0 if it is unknown.
        tilt: The most that the tilt can be.
        is_proven: The exact check has passed, so the counts cannot blame the circuit.
        is_trusted: The bounds hold even against counts that otherwise pass. Else a control judges those.
        unsure: How far the shares that we sample may lie from the device's, under a cut cone or the twirl.
        doubt: Why the forecast may excuse too much.
    """

    forecast: Forecast | None = None
    min_error_free: float = 0.0
    tilt: float = 0.0
    is_proven: bool = False
    is_trusted: bool = True
    unsure: float = 0.0
    doubt: str | None = None

    @classmethod
    def of(cls, forecast: Forecast | None, *, is_proven: bool, is_trusted: bool) -> "Noise":
        """Return the bounds that follow from a device's stated errors."""
        if forecast is None or is_proven:
            return cls(is_proven=is_proven)
        least, tilt = forecast.min_error_free, forecast.tilt
        return cls(forecast=forecast, min_error_free=least, tilt=tilt, is_trusted=is_trusted)

    @classmethod
    def from_counts(cls, counts: Counts, num_named: int, width: int) -> "Noise":
        """Estimate the noise of counts from an unknown source, by how far they scatter."""
        shots = counts.total()
        outside = 1 - sum(count for _, count in counts.most_common(num_named)) / shots
        uniform = min(counts.values()) * len(counts) / shots if len(counts) == 2**width else 0.0
        return cls(min_error_free=0.8 * (1 - max(outside, uniform)) ** 4, is_trusted=False)

    def least(self, chance: float) -> float:
        """Return the least share of shots in which outcomes of this ideal `chance` can come."""
        if not self.tilt:
            return self.min_error_free * chance
        angle = math.acos(math.sqrt(min(1.0, max(0.0, chance)))) + self.tilt
        return self.min_error_free * max(0.0, math.cos(angle)) ** 2

    @property
    def shift(self) -> float:
        """The most by which noise can change the share of any set of outcomes."""
        return 1 - self.min_error_free * (1 - math.sin(self.tilt))

    def pull(self, unrotated: Iterable[int]) -> float:
        """Return the lead that decay could give. Where a control runs, that sees a scattered rival."""
        if self.forecast is None:
            return 0.0
        return max(self.forecast.pull(unrotated), self.forecast.joint_pull if self.is_trusted else 0.0)

    def amnesia(self) -> str | None:
        """Return why agreement with a distribution or a mean would prove nothing, if so."""
        if self.forecast is None or self.forecast.memory >= MIN_MEMORY:
            return self.doubt
        return (
            f"the counts agree, but errors strike one qubit's path in {1 - self.forecast.memory:.0%} of"
            " shots, so decay or noise could make a wrong circuit agree too."
        )


NOISELESS = Noise(min_error_free=1.0)
