"""The way in: a program against a reference, with what is left named as the program's instructions."""

import contextlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pytest_qomino._circuits.blocks import Block
from pytest_qomino._circuits.program import IDLING, Program
from pytest_qomino._core.errors import UsageError
from pytest_qomino._equivalence.comparison import ever_tighter, findings, matched
from pytest_qomino._equivalence.judging import Difference
from pytest_qomino._equivalence.problem import Entangled, Problem, Side
from pytest_qomino._equivalence.tiny_rotations import shortened
from pytest_qomino._equivalence.walk import Walk
from pytest_qomino._exact.simulator import Unfit
from pytest_qomino._exact.steps import GateSequence, as_one_sequence, steps_of, touched_wires


@dataclass(frozen=True, kw_only=True)
class Forgiven:
    """The program is the reference less tiny rotations of `missing` radians, within `rest` and at `phase`."""

    missing: float
    rest: float
    phase: float | None


class Cancellation:
    """Cancels `program` against `reference`. It does no work until asked, and none twice.

    In each `Difference` that it gives, `circuit_gates` are indices into `program.block.instructions`.

    Args:
        allowed: The angle arccos sqrt(fidelity) that is to be told from the true one.
        ends: The wire on which each of the program's qubits ends.
        zeros, ignored: As for `compare`.
        before: Gates that prepare the program's input.
        variants: Yields other gates that do what `reference` does. `in_full` goes on with the one that
            cancels best, which then becomes `reference`.
        remarks: Sentences on why the two may differ. `variants` may add to them as it runs.

    Raises:
        Unfit: From any method, if the program is more than gates, or the reference uses an ignored qubit.
    """

    def __init__(
        self,
        program: Program,
        reference: Side,
        allowed: float,
        *,
        ends: Sequence[int],
        zeros: Collection[int] = (),
        ignored: Collection[int] = (),
        before: GateSequence | None = None,
        variants: Callable[[], Iterable[Side]] = tuple,
        remarks: Collection[str] = (),
    ) -> None:
        self.program, self.reference, self.allowed = program, reference, allowed
        self._ends, self._zeros, self._ignored = ends, zeros, ignored
        self._before = before or GateSequence([])
        self._variants, self.took_variant, self.remarks = variants, False, remarks

    @property
    def is_built_alike(self) -> bool:
        """Whether every entangling gate has its equal on the other side. Then `at_once` costs little."""
        return not self._start[1].num_left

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
                    best, further, self.reference, self.took_variant = found, others, variant, True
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
    def indices(self) -> list[int]:
        """The program's instructions that are gates. A reset of a wire that is still 0 does nothing."""
        program, indices = self.program, []
        used = touched_wires([self._before]).union(
            wire for qubit, wire in enumerate(program.inputs) if qubit not in self._zeros
        )
        used_bits = {program.frame.qubits[wire] for wire in used}
        num_measurements = 0
        for index, (instruction, *_) in enumerate(program.block.instructions):
            name = instruction.name
            if name in IDLING or (name == "reset" and instruction.qubits[0] not in used_bits):
                continue
            if name == "measure":
                num_measurements += 1
            elif instruction.is_standard_gate() or name in ("unitary", "mcx"):
                used_bits.update(instruction.qubits)
                indices.append(index)
            else:
                raise Unfit(f"it holds a {name}")
        if num_measurements > len(program.final_measurements):
            raise Unfit("it measures in mid-circuit")
        return indices

    @cached_property
    def _findings(self) -> Iterator[Difference]:
        return ever_tighter(*self._start, self.allowed)

    @cached_property
    def _start(self) -> tuple[Problem, Walk]:
        return self._against(self.reference)

    @cached_property
    def _circuit(self) -> Side:
        program = self.program
        block = Block([program.block.instructions[index] for index in self.indices], program.block.phase)
        sequence = as_one_sequence([self._before, *steps_of(block.circuit(program.frame))])
        assert sequence is not None
        return Side(sequence, program.inputs, self._ends)

    def _against(self, reference: Side) -> tuple[Problem, Walk]:
        try:
            problem = Problem(self._circuit, reference, self._zeros, self._ignored)
        except Entangled:
            raise Unfit("the reference acts on qubits that are not compared") from None
        return problem, matched(problem)

    def _named(self, found: Difference) -> Difference:
        if not found.circuit_gates:
            return found
        instructions, first = self.program.block.instructions, len(self._before.gates)
        indices = [index for index in self.indices if instructions[index].instruction.qubits]
        named = tuple(indices[gate - first] for gate in found.circuit_gates if gate >= first)
        return replace(found, circuit_gates=named)
