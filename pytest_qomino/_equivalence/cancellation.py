"""The way in: the gates of a circuit against those of a reference."""

import contextlib
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from pytest_qomino._core.errors import UsageError
from pytest_qomino._equivalence.comparison import ever_tighter, findings, matched
from pytest_qomino._equivalence.judging import Difference
from pytest_qomino._equivalence.problem import Problem, Side
from pytest_qomino._equivalence.tiny_rotations import shortened
from pytest_qomino._equivalence.walk import Walk
from pytest_qomino._exact.steps import Gate


@dataclass(frozen=True, kw_only=True)
class Forgiven:
    """The circuit is the reference less tiny rotations of `missing` radians, within `rest` and at `phase`."""

    missing: float
    rest: float
    phase: float | None


class Cancellation:
    """Cancels `circuit` against `reference`. It does no work until asked, and none twice.

    In each `Difference` that it gives, `circuit_gates` are indices into `own_gates`.

    Args:
        allowed: The angle arccos sqrt(fidelity) that is to be told from the true one.
        zeros: The qubits that start in 0. The others start in any state.
        ignored: Those of `zeros` that are not looked at in the end.
        num_preparing: How many gates at the start of `circuit` only prepare its input.
        variants: Yields other gates that do what `reference` does. `in_full` goes on with the one that
            cancels best, which then becomes `reference`.
        remarks: Sentences on why the two may differ. `variants` may add to them as it runs.

    Raises:
        Unfit: From any method, if the reference uses an ignored qubit, or computes on a spare one.
    """

    def __init__(
        self,
        circuit: Side,
        reference: Side,
        allowed: float,
        *,
        zeros: Collection[int] = (),
        ignored: Collection[int] = (),
        num_preparing: int = 0,
        variants: Callable[[], Iterable[Side]] = tuple,
        remarks: Collection[str] = (),
    ) -> None:
        self.circuit, self.reference, self.allowed = circuit, reference, allowed
        self._zeros, self._ignored, self._num_preparing = zeros, ignored, num_preparing
        self._variants, self.remarks = variants, remarks

    @property
    def own_gates(self) -> list[Gate]:
        """The circuit's gates, after those that prepare its input."""
        return self.circuit.sequence.gates[self._num_preparing :]

    @property
    def num_unmatched(self) -> int:
        """How many entangling gates have no equal on the other side. With few, `at_once` costs little."""
        return self._start[1].num_left

    @cached_property
    def at_once(self) -> Difference:
        """What is proved by cancelling equal gates alone."""
        return self._named(next(self._findings))

    @cached_property
    def in_full(self) -> Difference:
        """What is proved once the answer is certain, or the effort is spent."""
        best, further = self.at_once, self._findings
        with contextlib.suppress(UsageError):  # A variant may be past a limit of size.
            for variant in () if best.is_decided(self.allowed) else self._variants():
                found = self._named(next(others := ever_tighter(*self._against(variant), self.allowed)))
                if found.is_decided(self.allowed) or len(found.circuit_gates) < len(best.circuit_gates):
                    best, further, self.reference = found, others, variant
                if best.is_decided(self.allowed):
                    break
        later = list(further)
        return self._named(later[-1]) if later else best

    def but_for_tiny_rotations(self, most: float) -> Forgiven | None:
        """Prove the two equal but for tiny rotations of the reference, of `most` radians in all."""
        if self.in_full.lower > self.allowed + most:
            return None
        for shorter in shortened(self.reference.sequence):
            if shorter.missing > most:
                continue
            problem, walk = self._against(self.reference._replace(sequence=shorter.sequence))
            room = min(shorter.one_qubit_parts, most - shorter.missing)
            for found in findings(problem, walk, self.allowed):
                parts = min(found.tiny_part, room)
                if found.upper - parts <= self.allowed:
                    return Forgiven(
                        missing=shorter.missing + parts, rest=found.upper - parts, phase=found.phase
                    )
                if found.lower > self.allowed + room:
                    break
        return None

    @cached_property
    def _findings(self) -> Iterator[Difference]:
        return ever_tighter(*self._start, self.allowed)

    @cached_property
    def _start(self) -> tuple[Problem, Walk]:
        return self._against(self.reference)

    def _against(self, reference: Side) -> tuple[Problem, Walk]:
        problem = Problem(self.circuit, reference, self._zeros, self._ignored)
        return problem, matched(problem)

    def _named(self, found: Difference) -> Difference:
        first = self._num_preparing
        return replace(
            found, circuit_gates=tuple(gate - first for gate in found.circuit_gates if gate >= first)
        )
