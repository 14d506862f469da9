"""A mirror circuit: the program, then the inverse of the expected state. It should give one bitstring."""

import math
from collections.abc import Container
from dataclasses import dataclass, replace

from pytest_qomino._core.message import bitstring
from pytest_qomino._core.settings import Settings
from pytest_qomino._devices.budget import own_part
from pytest_qomino._devices.experiment import Counts, Experiment
from pytest_qomino._oracles.device_error import share_outside
from pytest_qomino._oracles.result import DeviceError, Result
from pytest_qomino._oracles.runner import Runner
from pytest_qomino._oracles.sample import Sample
from pytest_qomino._oracles.statistics import BUG_LEVEL, is_below
from pytest_qomino._states.parties import PAPER_TOLERANCE


@dataclass(frozen=True)
class Mirror:
    """`expected` is the bitstring, and `qubits` has the user's number for each of its bits.

    `unrotated` marks the bits that are measured as the program left them. `label` names the input.
    """

    experiment: Experiment
    expected: int
    qubits: tuple[int, ...]
    unrotated: int
    label: str = ""

    def qubits_in(self, bits: int) -> list[int]:
        """Return the qubits whose places are set in `bits`."""
        return [qubit for place, qubit in enumerate(self.qubits) if bits >> place & 1]


class Oracle(Sample):
    """Judges one of the `num_mirrors` mirror circuits of a check, which share its chance of a false "bug".

    This class is for shots without noise, of which each must be right. The others derive from it.
    """

    stage = "dominance"
    has_exact_check = True
    gives_up = False

    def __init__(self, runner: Runner, mirror: Mirror, num_mirrors: int = 1) -> None:
        self.mirror, self.compiled = mirror, runner.compile(mirror.experiment, is_along_z=runner.is_proven)
        super().__init__(runner.settings, runner.noise(self.compiled), self.compiled, len(mirror.qubits))
        self._errors = runner.device.errors
        self.bug_level, self.bits = BUG_LEVEL / num_mirrors, bitstring(mirror.expected, self.width)

    @staticmethod
    def party_tolerance(settings: Settings, width: int) -> float:
        """Return the infidelity at which a state still splits. A product typed to a few digits should."""
        return max(PAPER_TOLERANCE, min(1e-6, 1 - settings.min_fidelity) / width / 2)

    @property
    def right(self) -> int:
        """The shots that gave the expected bitstring."""
        return self.counts[self.mirror.expected]

    @property
    def rival(self) -> int:
        return strongest_rival(self.counts, (self.mirror.expected,))

    @property
    def margin(self) -> float:
        """The expected bitstring's share minus its strongest rival's."""
        return (self.right - self.counts[self.rival]) / self.counts.total()

    def judge(self, runner: Runner, level: float, *, is_last: bool) -> Result:
        is_bug = is_below(self.right, self.shots, 1 - self.settings.tolerated_infidelity, self.bug_level)
        wrong = f"{self.shots - self.right:,} of {self.shots:,} shots are not {self.bits}"
        return Result("bug" if is_bug else "pass", f"{wrong}, and there should be no noise.", self.margin)

    def error(self, level: float) -> DeviceError:
        return share_outside(self.counts, (self.mirror.expected,), level)

    def missable(self, error: float) -> float:
        wrong = min(1.0, error / max(1e-300, self.noise.min_error_free))
        return math.sin(min(math.pi / 2, math.asin(math.sqrt(wrong)) + self.noise.tilt)) ** 2

    def completed(self, result: Result, level: float) -> Result:
        result = replace(result, margin=self.margin, expected_bits=self.bits, expected_outcomes=(self.bits,))
        undone = self.mirror.unrotated != 2**self.width - 1
        return super().completed(replace(result, undone=undone, own_error=self._own_error), level)

    def _own_error(self) -> float | None:
        """Share the error out as the stated errors do, allowing for shots that are right by chance."""
        error, most = self.error(self.settings.delta), 1 - 0.5**self.width
        if self._errors is None or self.compiled.forecast is None or error.high >= most:
            return None
        part = own_part(self.compiled, self._errors)
        return None if part is None else most * (1 - math.pow(1 - error.value / most, part))


def strongest_rival(counts: Counts, named: Container[int]) -> int:
    """Return the most frequent outcome that is not `named`; -1, which is never counted, if there is none."""
    return max((outcome for outcome in counts if outcome not in named), key=counts.__getitem__, default=-1)
