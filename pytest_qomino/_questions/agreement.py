"""What comparisons have in common, whether of states or of processes."""

import cmath
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from qiskit import QuantumCircuit

from pytest_qomino._circuits.binding import Binding
from pytest_qomino._core.settings import Settings
from pytest_qomino._diagnosis.clues import Explanation
from pytest_qomino._exact.simulator import Simulator
from pytest_qomino._exact.steps import GateSequence
from pytest_qomino._questions.contract import Question

FINEST_INFIDELITY = 1e-12
"""Rounding hides less in a fidelity. Only a difference of amplitudes, or an angle, can show it."""

FORGIVABLE_ANGLE = 0.01
"""The most that a reference's tiny rotations may add up to, in radians, where the circuit lacks them."""


class Written(NamedTuple):
    """A reference as the user wrote it, in any form of circuit, with its library gates still whole.

    `read` turns another circuit that does the same into gates on the wires of what is expected, if it can.
    """

    circuit: object
    binding: Binding
    read: Callable[[QuantumCircuit], GateSequence | None]


class Tolerance(NamedTuple):
    """How near two things must be.

    Attributes:
        infidelity: The most that 1 - fidelity may be, on any input.
        checks_phase: Whether the global phase counts.
        forgivable: How many radians of the reference's tiny rotations the circuit may lack besides.
    """

    infidelity: float
    checks_phase: bool = False
    forgivable: float = 0.0

    @classmethod
    def of(cls, settings: Settings, *, against_gates: bool) -> "Tolerance":
        """Return what the settings ask. A tolerance that the user gave is strict."""
        is_strict = settings.is_min_fidelity_given or settings.atol is not None or not against_gates
        forgivable = 0.0 if is_strict else FORGIVABLE_ANGLE
        return cls(settings.max_infidelity, settings.global_phase == "check", forgivable)

    @property
    def angle(self) -> float:
        """The angle between two states that are just near enough."""
        return math.asin(math.sqrt(min(1.0, self.infidelity)))

    def accepts(self, fidelity: float) -> bool:
        return fidelity >= 1 - max(self.infidelity, FINEST_INFIDELITY)

    def wrong_phase(self, overlap: complex) -> float | None:
        """Return the phase of `overlap`, if it costs more than is allowed."""
        angle = cmath.phase(overlap)
        is_right = self.accepts(max(0.0, overlap.real) ** 2) and abs(angle) <= self.angle
        return None if is_right else angle


class Mixture(NamedTuple):
    """A run's final `states`. Unless it `is_whole`, only the wires that were asked about mean anything."""

    states: list[Simulator]
    is_whole: bool


class Witness(NamedTuple):
    """An input on which two processes differ.

    Attributes:
        terms: Its largest amplitudes, by label. The rightmost letter is that of the first input.
        words: What to call it, if its terms say nothing: "a random input".
    """

    terms: dict[str, complex]
    words: str = ""


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """Whether a circuit is what was expected, and the evidence. An engine gives what it has.

    Attributes:
        holds: Whether it is, within the tolerance.
        fidelity: On the worst input that was found; None if only bounds are known.
        at_most: Where there is no `fidelity`, a bound on it from above.
        wrong_phase: The error in the global phase, in radians, if that is all that is wrong.
        is_forgiven: Whether it holds only once missing tiny rotations are forgiven.
        witness: For processes, the input on which it does not.
        mixture: For a state, what came instead.
        explain: Clues that only this engine can give. They are asked for after a failure.
    """

    holds: bool
    fidelity: float | None = None
    at_most: float = 1.0
    wrong_phase: float | None = None
    is_forgiven: bool = False
    witness: Witness | None = None
    mixture: Mixture | None = None
    explain: Explanation = tuple
    notes: tuple[str, ...] = ()


class Comparing(Question[Agreement]):
    """A question whose answer is an `Agreement`."""

    tolerance: Tolerance

    def appeal(self, value: Agreement) -> "OnlyRotationsAreMissing | None":
        """A simulator sees a slight difference, but not that missing rotations are all of it."""
        tolerance = self.tolerance
        if value.holds or not tolerance.forgivable:
            return None
        fidelity = value.at_most if value.fidelity is None else value.fidelity
        if fidelity < math.cos(tolerance.angle + tolerance.forgivable) ** 2:
            return None
        return OnlyRotationsAreMissing(self)


@dataclass(frozen=True, eq=False)
class OnlyRotationsAreMissing(Question[Agreement]):
    """Does `comparison` hold, with what it forgives? An engine that cannot show so declines."""

    comparison: Comparing
