"""Compare a circuit with what is wanted of it, on all the inputs that an algebra holds."""

import contextlib
import functools
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pytest_qomino._boolean.circuits.machine import Machine
from pytest_qomino._boolean.circuits.running import Listener, run
from pytest_qomino._boolean.circuits.transitions import Entangled
from pytest_qomino._boolean.faults import Fault, Leak, WrongOutput, WrongPhase
from pytest_qomino._boolean.functions.algebra import Algebra, Function, Point, TooLarge
from pytest_qomino._boolean.functions.angles import TICK, Angle, radians_of
from pytest_qomino._boolean.functions.words import Arithmetic
from pytest_qomino._boolean.specification import Specification, Wanted
from pytest_qomino._core.errors import Unfit
from pytest_qomino._exact.steps import Step, touched_wires

TIGHT = 1e-9
"""States this near count as one. What that rounds away is added up, and counts against the tolerance."""

_LOOSE = 3e-4  # A second try, for what is left where a transpiler has dropped tiny rotations.
_LEAST_ANGLE_OF_A_LEAK = math.pi / 8


class TooClose(Unfit):
    def __init__(self, angle: float) -> None:
        reason = "it is too near the tolerance to tell"
        if angle < 1:
            reason += f", but min_fidelity={math.floor(math.cos(angle) ** 2 * 1e8) / 1e8:.8g} would pass"
        super().__init__(reason)


@dataclass(frozen=True, eq=False, kw_only=True)
class Task:
    """A circuit against a specification. Wires that hold none of its qubits must start and end in 0.

    Attributes:
        starts, ends: The wire of each qubit.
        allowed: By what angle the output may differ, on any superposition of the inputs.
        forgivable: How much more it may lack in tiny rotations.
    """

    steps: Sequence[Step]
    starts: Sequence[int]
    ends: Sequence[int]
    specification: Specification
    allowed: float
    forgivable: float = 0.0

    @property
    def input_wires(self) -> list[int]:
        return [self.starts[qubit] for qubit in self.specification.input_qubits]

    def expected(self, bits: int) -> dict[int, int]:
        """Return the right bit for each checked wire, on one input."""
        output = self.specification.output(bits)
        return {wire: 0 if qubit is None else output >> qubit & 1 for wire, qubit in self.checked.items()}

    @functools.cached_property
    def checked(self) -> dict[int, int | None]:
        """The wires whose values count at the end, each with its qubit."""
        wires: dict[int, int | None] = dict.fromkeys(sorted(touched_wires(self.steps).union(self.starts)))
        wires.update({wire: qubit for qubit, wire in enumerate(self.ends)})
        return {wire: qubit for wire, qubit in wires.items() if qubit not in self.specification.garbage}


class FunctionComparison(NamedTuple):
    """The `fault`, if there is one. Else the most `angle` by which the circuit differs, and its own `phase`.

    That is the one that all inputs share. It is None if it is not checked, or depends on measurements.
    """

    fault: Fault | None
    angle: float = 0.0
    phase: float | None = None


def compare(
    task: Task, algebra: Algebra, wanted: Wanted, listener: Listener | None = None
) -> FunctionComparison:
    """Return how the circuit compares on the inputs of `wanted.domain`, or raise `Unfit`."""
    try:
        return _Comparer(task, algebra, wanted, TIGHT).compared(task.allowed, listener)
    except (Entangled, TooClose) as first:
        with contextlib.suppress(Entangled):
            return _Comparer(task, algebra, wanted, _LOOSE).compared(task.allowed + task.forgivable, listener)
        raise first from None


def is_right_on(task: Task, inputs: Sequence[int]) -> bool:
    """Tell whether the circuit passes on a few inputs, without a search for the simplest that fails."""
    return _Comparer(task, *_listed(task.specification, tuple(inputs)), TIGHT).is_right()


@functools.lru_cache(maxsize=1)
def _listed(specification: Specification, inputs: tuple[int, ...]) -> tuple[Algebra, Wanted]:
    return specification.listed(inputs)


class _Comparer:
    def __init__(self, task: Task, algebra: Algebra, wanted: Wanted, tolerance: float) -> None:
        self._task, self._algebra, self._wanted, self._tolerance = task, algebra, wanted, tolerance
        self._checked = task.checked
        self._machine = self._started(algebra.inputs)

    def compared(self, most_angle: float, listener: Listener | None) -> FunctionComparison:
        task, machine, algebra = self._task, self._machine, self._algebra
        run(machine, task.steps, listener)
        machine.drop_angles(self._checked)
        loss, chances = machine.loss, _Chances(machine)
        wrong = self._in_any(itertools.chain(self._scattered(machine), self._wrong_wires()))
        if wrong != algebra.false:
            return FunctionComparison(self._wrong_output(self._simplest(wrong), chances, loss))
        found = FunctionComparison(None, machine.loss) if task.specification.garbage else self._by_phases()
        if found.fault is None and found.angle > most_angle:
            raise TooClose(found.angle)
        return found

    def is_right(self) -> bool:
        machine = self._machine
        run(machine, self._task.steps)
        machine.drop_angles(self._checked)
        if any(
            wrong != self._algebra.false
            for wrong in itertools.chain(self._scattered(machine), self._wrong_wires())
        ):
            return False
        return bool(self._task.specification.garbage) or self._by_phases().fault is None

    def _started(self, inputs: Sequence[Function]) -> Machine:
        start = dict(zip(self._task.input_wires, inputs, strict=True))
        return Machine(self._algebra, start, self._wanted.domain, self._tolerance)

    def _scattered(self, machine: Machine) -> list[Function]:
        """Round the wires that count to basis states. Return the cases that are too far from any."""
        scattered, limit = [], math.sin(min(math.pi / 2, self._task.allowed + machine.loss)) ** 2
        for cluster in dict.fromkeys(machine.clusters.values()):
            if wires := [wire for wire in cluster.wires if wire in self._checked]:
                strays = 1 - cluster.chances(wires).max(axis=1)
                cases = [one for one, stray in zip(cluster.conditions, strays, strict=True) if stray > limit]
                scattered.append(self._algebra.one_of(cases) & machine.domain)
                machine.make_classical(cluster, wires)
        return scattered

    def _wrong_wires(self) -> Iterable[Function]:
        algebra, wanted = self._algebra, self._wanted
        for wire, qubit in self._checked.items():
            expected = algebra.false if qubit is None else wanted.ends[qubit]
            yield algebra.watched((self._machine.bit(wire) ^ expected) & wanted.domain)

    def _in_any(self, conditions: Iterable[Function]) -> Function:
        """Return where any holds. Should that grow too large, where some do is as good a proof of a fault."""
        algebra, found = self._algebra, self._algebra.false
        try:
            for condition in conditions:
                found = algebra.watched(found | condition)
        except TooLarge:
            if found == algebra.false:
                raise
        return found

    def _simplest(self, condition: Function) -> Point:
        return self._algebra.simplest(condition, self._task.specification.bits_by_weight)

    def _wrong_output(self, point: Point, chances: "_Chances", loss: float) -> WrongOutput:
        algebra, wires = self._algebra, list(self._checked)
        wanted = self._task.expected(point.bits)
        values = algebra.values(map(self._machine.bit, wires), point)
        got = {wire: values >> place & 1 for place, wire in enumerate(wires)}
        chance, unsure = chances.of(wanted, got, point)
        if math.acos(math.sqrt(chance)) <= self._task.allowed + loss:
            raise TooClose(math.pi / 2 if got != wanted else self._task.allowed + self._machine.loss)
        return WrongOutput(point, wanted, {w: None if w in unsure else bit for w, bit in got.items()}, chance)

    def _against(self, base: Point) -> tuple[list[Function], dict[tuple[int, ...], Function]]:
        """Return the error in the phase, less that on one input. And where each measurement tells them apart.

        What depends on the results of measurements alone is the same on that input, and so does not count.
        """
        algebra, machine, difference = self._algebra, self._machine, Angle(self._algebra)
        difference.add_angle(self._wanted.phase, sign=-1)
        difference.add_angle(machine.phase)
        leaks = {}
        recorded = {where for record in machine.records.values() for where in record}
        # With constants alone, a run on that input would find the same again.
        if recorded and (machine.phase.has_terms or recorded - {algebra.false, algebra.true}):
            other = self._started(
                [algebra.constant(base.bits >> bit & 1) for bit in range(len(algebra.inputs))]
            )
            run(other, self._task.steps)
            other.drop_angles(self._checked)
            self._scattered(other)
            difference.add_angle(other.phase, sign=-1)
            machine.loss += other.loss
            nothing = (algebra.false, algebra.false)
            for position in sorted({*machine.records, *other.records}):
                (ones, evens), (its_ones, its_evens) = (
                    m.records.get(position, nothing) for m in (machine, other)
                )
                if (ones, evens) != (its_ones, its_evens):
                    leaks[position] = ((ones ^ its_ones) | (evens ^ its_evens)) & machine.domain
        word = difference.word()
        self._own_ticks = algebra.values(word, base)
        return difference.shifted(word, -self._own_ticks), leaks

    def _beyond(self, difference: list[Function], radians: float) -> Function:
        arithmetic, ticks = Arithmetic(self._algebra), math.ceil(radians / TICK)
        above = arithmetic.is_less(arithmetic.constant(ticks), difference)
        return (above | arithmetic.is_less(difference, arithmetic.constant(-ticks))) & self._wanted.domain

    def _by_phases(self) -> FunctionComparison:
        algebra, domain, allowed = self._algebra, self._wanted.domain, self._task.allowed
        base = self._simplest(domain)
        difference, leaks = self._against(base)
        for position, leak in leaks.items():
            if leak != algebra.false:
                if allowed >= _LEAST_ANGLE_OF_A_LEAK:
                    raise Unfit(
                        "a measurement tells inputs apart, and the tolerance is too wide to judge that"
                    )
                return FunctionComparison(Leak(self._simplest(leak), base.bits, position))
        loss, arithmetic = self._machine.loss + self._wanted.error, Arithmetic(algebra)
        (least, at_least) = arithmetic.least(difference, domain)
        (most, at_most) = arithmetic.largest(difference, domain)
        # On an even superposition of two inputs, the output is turned by half the difference of their errors.
        angle = (most - least) * TICK / 2
        if min(angle, math.pi - angle) - loss <= allowed and max(most, -least) * TICK / 2 - loss <= allowed:
            phase = None if self._machine.records else radians_of(self._own_ticks + (most + least) // 2)
            return FunctionComparison(None, angle + loss, phase)
        if (wrong := self._beyond(difference, 2 * (allowed + loss))) != algebra.false:
            point = self._simplest(wrong)
            return FunctionComparison(
                WrongPhase(point, base.bits, radians_of(algebra.values(difference, point)))
            )
        if algebra.num_results:  # The two extremes may come with other results.
            raise TooClose(angle + loss)
        return FunctionComparison(
            WrongPhase(self._simplest(at_most), self._simplest(at_least).bits, 2 * angle)
        )


class _Chances:
    """The clusters at the end of a run, from before they were rounded to basis states."""

    def __init__(self, machine: Machine) -> None:
        self._algebra = machine.algebra
        self._clusters = [replace(cluster) for cluster in dict.fromkeys(machine.clusters.values())]

    def of(self, wanted: Mapping[int, int], got: Mapping[int, int], point: Point) -> tuple[float, set[int]]:
        """Return the chance of the wanted bits at a point, and the wires that may be either 0 or 1."""
        chance, classical = 1.0, dict(wanted)
        unsure: set[int] = set()
        for cluster in self._clusters:
            if wires := [wire for wire in cluster.wires if wire in wanted]:
                case = self._algebra.values(cluster.conditions, point).bit_length() - 1
                index = sum(classical.pop(wire) << place for place, wire in enumerate(wires))
                chance *= cluster.chances(wires)[case, index]
                unsure.update(wire for wire in wires if np.min(cluster.chances([wire])[case]) > TIGHT)
        if any(got[wire] != bit for wire, bit in classical.items()):
            chance = 0.0
        return min(1.0, float(chance)), unsure
