"""The values at which a claim about all values of some parameters is tried."""

import contextlib
import math
import random
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Self

from qiskit import QuantumCircuit

from pytest_qomino._assertions.assertion import Assertion
from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.program import Program, read_program
from pytest_qomino._circuits.scales import scales_of
from pytest_qomino._core.errors import LimitError, UsageError
from pytest_qomino._core.message import plural
from pytest_qomino._core.progress import progress
from pytest_qomino._core.settings import Settings
from pytest_qomino._diagnosis.clues import Clue
from pytest_qomino._oracles.result import Result

RANDOM_VALUES = 32
RANDOM_VALUES_IF_LARGE = 8

_SMALL_QUBITS, _SMALL_INSTRUCTIONS = 8, 1000
_SWEPT = "the parameters took only some of their values"

_SPECIAL = (0.0, math.pi, math.pi / 2, -math.pi / 2, 2 * math.pi)
_MIXES = 6
_SHARE = 0.25
_ROUNDING = 1e-13  # Of an angle of a few turns, summed over a circuit.
_ALWAYS_RESOLVED = 1e3

Values = dict[str, float]


class Sweep:
    """Sets of values for parameters, each of which turns its angles at the `scales` given for its name.

    A parameter that turns one angle slowly and another fast is tried at both scales. The slow scale gives the
    faster angles arbitrary values too. The fast one is for faults that show only near 0.
    """

    def __init__(self, scales: Mapping[str, Sequence[float]], settings: Settings) -> None:
        self._seed = settings.seed
        tolerance = math.sqrt(settings.max_infidelity) if settings.atol is None else settings.atol
        widest = max(_ALWAYS_RESOLVED, tolerance / _ROUNDING)
        self._unresolved = [name for name, own in scales.items() if max(own) > widest * min(own)]
        self._fast = {name: min(own) for name, own in scales.items()}
        self._slow = {name: min(max(own), widest * min(own)) for name, own in scales.items()}
        self._scales = [self._fast] if self._slow == self._fast else [self._fast, self._slow]

    def random_values(self, count: int) -> Iterator[list[Values]]:
        """Yield `count` sets at each scale, from -4 pi to 4 pi times it: two periods of any rotation.

        Each comes with what to try instead where an arcsine, a root or a logarithm is not real.
        """
        draw = random.Random(self._seed)
        for scales in self._scales:
            for _ in range(count):
                angles = {name: round(draw.uniform(-4 * math.pi, 4 * math.pi), 4) for name in scales}
                yield [_scaled(one, scales, digits=7) for one in _narrowed(angles)]

    def special_values(self, *, with_mixes: bool) -> Iterator[list[Values]]:
        """Yield the angles at which code tends to take another path: each for all names, then mixed."""
        draw, names = random.Random(self._seed), list(self._fast)
        sets = [dict.fromkeys(names, value) for value in _SPECIAL]
        if with_mixes and len(names) > 1:
            sets += [{name: draw.choice(_SPECIAL) for name in names} for _ in range(_MIXES)]
        # Code compares the value that it is given. Only where that would make a huge angle is it scaled.
        scales = {name: scale if scale < 1 / _ALWAYS_RESOLVED else 1.0 for name, scale in self._fast.items()}
        for angles in sets:
            yield [_scaled(one, scales, digits=17) for one in _narrowed(angles)]

    def refuse_unresolved(self) -> None:
        """Raise if some angle could not be turned without losing another one in rounding."""
        if self._unresolved:
            name = self._unresolved[0]
            raise LimitError(
                f"The parameter {name!r} turns one angle so much faster than another that floats cannot show"
                f" both over all its values. Give the value that matters, as in parameters={{{name!r}: 0.5}}."
            )

    def chance_of_a_miss(self, num_random: int, num_narrowed: int) -> str:
        """Say what so many random sets of values can miss."""
        is_scaled = any(scale != 1 for scales in self._scales for scale in scales.values())
        among = "in the range that was tried" if num_narrowed or is_scaled else "from -4 pi to 4 pi"
        sentences = []
        if is_scaled:
            sentences.append("Each was drawn at the scale at which its angles turn.")
        if num_narrowed:
            sentences.append(
                f"To keep every angle real, {num_narrowed} were scaled into -1 to 1 or made positive."
            )
        chance = (1 - _SHARE) ** (num_random // len(self._scales))
        sentences.append(
            f"A fault that shows at {_SHARE:.0%} of all values {among} would be missed with a chance"
            f" of {chance:.2g}."
        )
        return " ".join(sentences)


class SweptAssertion(Assertion):
    """Parameters that are left unbound stand for all their values.

    Attributes:
        values: Those at which this copy judges. `read` sets them.
        references: The other circuits in which the parameters turn angles.
    """

    takes_unbound = True
    values: Values
    references: Sequence[QuantumCircuit] = ()
    sweep_notes: tuple[str, ...] = ()

    @abstractmethod
    def with_program(self, program: Program, binding: Binding) -> Self:
        """Return this assertion about the circuit at other values, which `binding` has."""

    @abstractmethod
    def at_these_values(self) -> Result:
        """Check without noise, at `values` alone."""

    def place(self) -> None:
        super().place()
        self._known: Result | None = None

    @property
    def is_one_of_many(self) -> bool:
        return bool(self.values)

    @property
    def may_go_by_counts(self) -> bool:
        """Whether counts stand in where the exact check is switched off."""
        return "shots" not in self.idle_settings

    def exact(self) -> Result:
        if self._known is None:
            self._known = self.at_these_values()
        result = self._known
        if not self.values:
            return result
        if result.passed:
            return replace(result, notes=(*result.notes, *self.sweep_notes), doubt=_SWEPT)
        listed = ", ".join(f"{name} = {value:.10g}" for name, value in list(self.values.items())[:4])
        if len(self.values) > 4:
            listed += " and so on"
        return replace(
            result,
            reason=f"with {listed}, {result.reason}",
            explain=lambda: [*result.explain(), Clue("values", values=self.values)],
        )

    def settled(self) -> Self:
        program, settings = self.case.program, self.settings
        try:
            if (
                not self.values
                or (settings.exact is False and self.may_go_by_counts)
                or not self.exact().passed
            ):
                return self
        except LimitError:  # The check says so itself, or goes by counts.
            return self
        is_small = (
            program.num_qubits <= _SMALL_QUBITS and len(program.block.instructions) <= _SMALL_INSTRUCTIONS
        )
        all_values = {**self.case.binding.values, **self.values}
        sweep = Sweep(scales_of([program.source, *self.references], self.values, all_values), settings)
        randoms = list(sweep.random_values(RANDOM_VALUES if is_small else RANDOM_VALUES_IF_LARGE))
        sets = [*randoms, *sweep.special_values(with_mixes=is_small)]
        num_random = num_narrowed = num_special = 0
        for index, attempts in enumerate(sets):
            progress(index, len(sets), "sets of values")
            other = self._at_first_of(attempts)
            if other is None:
                continue
            if not other.exact().passed:
                return other
            if index >= len(randoms):
                num_special += 1
                continue
            num_random += 1
            if other.values is not attempts[0]:
                num_narrowed += 1
        sweep.refuse_unresolved()
        self.sweep_notes = (
            f"{plural(len(self.values), 'unbound parameter')} took {num_random + 1} random and {num_special}"
            f" special sets of values. {sweep.chance_of_a_miss(num_random, num_narrowed)}",
        )
        return self

    def _at_first_of(self, attempts: Sequence[Values]) -> Self | None:
        """Return this assertion at the first values at which every angle is finite and real."""
        for values in attempts:
            binding = self.case.binding.filling(values)
            with contextlib.suppress(UsageError):
                source = self.case.program.source
                program = read_program(source, binding, "The circuit", keeps_opaque=self.takes_opaque)
                other = self.with_program(program, binding)
                other.values = values
                return other
        return None


def _narrowed(angles: Values) -> list[Values]:
    small = {name: round(value / (4 * math.pi), 6) for name, value in angles.items()}
    positive = [{name: abs(value) for name, value in one.items()} for one in (angles, small)]
    return [angles, small, *positive]


def _scaled(angles: Values, scales: Values, digits: int) -> Values:
    return {name: float(f"{angle * scales[name]:.{digits}g}") for name, angle in angles.items()}
