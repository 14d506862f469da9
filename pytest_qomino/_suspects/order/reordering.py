"""Another order of a program's qubits or measured bits: the program in that order, and the order in words."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction
from qiskit.circuit.library import SwapGate

from pytest_qomino._circuits.blocks import Block, Lowered
from pytest_qomino._circuits.program import Program
from pytest_qomino._core.errors import LimitError
from pytest_qomino._core.suspect import Suspect
from pytest_qomino._diagnosis.clues import Clue, Explanation, lines_of
from pytest_qomino._diagnosis.gate_words import node_text
from pytest_qomino._diagnosis.outline import Outline
from pytest_qomino._equivalence.problem import swaps_home

Moves = Mapping[int, int]
"""A permutation, without what it leaves in place: what belongs on each key is found on its value."""

_WEIGHT = 0.5


@dataclass(frozen=True, kw_only=True)
class Reordering:
    """What is out of place: wires at the start, wires at the end, or the clbits that measurements write.

    Attributes:
        are_results_right: Whether the final measurements read the right qubits as they are, despite `ends`.
        is_conclusive: False where so little is expected that another fault could fit by chance.
    """

    starts: Moves = field(default_factory=dict)
    ends: Moves = field(default_factory=dict)
    clbits: Moves = field(default_factory=dict)
    are_results_right: bool = False
    is_conclusive: bool = field(default=True, compare=False)

    def undone_in(self, program: Program) -> Program:
        """Return `program` with swaps at its start and end, and its measurements into the right clbits."""
        qubits, clbits = program.frame.qubits, program.frame.clbits
        right_clbit = {clbits[found]: clbits[wanted] for wanted, found in self.clbits.items()}
        new_qubit = {qubits[found]: qubits[wanted] for wanted, found in self.ends.items()}
        body, last = list[Lowered](), list[Lowered]()
        for index, lowered in enumerate(program.block.instructions):
            one, is_final = lowered.instruction, index in program.final_instructions
            if one.name == "measure":
                one = one.replace(clbits=[right_clbit.get(one.clbits[0], one.clbits[0])])
            if is_final and self.are_results_right:
                one = one.replace(qubits=[new_qubit.get(one.qubits[0], one.qubits[0])])
            (last if is_final else body).append(lowered._replace(instruction=one))

        def swaps(moves: Moves) -> list[Lowered]:
            pairs = ([qubits[wire] for wire in swap.wires] for swap in swaps_home(dict(moves)))
            return [Lowered(CircuitInstruction(SwapGate(), pair), (0,)) for pair in pairs]

        instructions = [*reversed(swaps(self.starts)), *body, *swaps(self.ends), *last]
        return replace(program, block=Block(instructions, program.block.phase))

    def after(self, explain: Explanation, program: Program) -> Explanation:
        """Return a diagnosis that ends in the permutation, unless it has said that the order is reversed."""

        def clues() -> Iterator[Clue]:
            is_said = False
            with contextlib.suppress(LimitError):  # The order is the whole cause, so no more is needed.
                for clue in explain():
                    is_said |= clue.kind in ("reversed", "reversed part")
                    yield clue
            if not is_said:
                yield self._clue(program)

        return clues

    def words(self, program: Program) -> str:
        """Return the hint by itself."""
        return " ".join(lines_of(lambda: [self._clue(program)]))

    def suspects(self, circuit: QuantumCircuit, found: Sequence[Suspect]) -> tuple[Suspect, ...]:
        """Return the repairs by one change that were `found`, and then the measurements at fault.

        A gate whose change merely helps is innocent, if the order is the cause.
        """
        alone = [one for one in found if one.is_repair and not one.needs_others]
        repaired = {one.path for one in alone}
        measurements = [one for one in self._measurements(circuit) if one.path not in repaired]
        others = [one for one in found if one not in alone]
        if self.is_conclusive:
            others = [one for one in others if one.is_repair and not measurements]
        return (*alone, *measurements, *others)

    def _clue(self, program: Program) -> Clue:
        moves = self.clbits or self.ends or self.starts
        wanted = sorted(moves)
        found = [moves[place] for place in wanted]
        if self.clbits:
            return Clue("order of clbits", wanted=wanted, found=found)
        when = "throughout" if self.starts and self.ends else "at the end" if self.ends else "at the start"
        is_moved = not program.inputs == program.outputs == tuple(range(program.frame.num_qubits))
        noun = "physical qubits" if is_moved else "qubits"
        return Clue("order of qubits", when=when, noun=noun, wanted=wanted, found=found)

    def _measurements(self, circuit: QuantumCircuit) -> Iterator[Suspect]:
        """Yield the measurements that write the wrong clbit. Together their changes are a repair."""
        wanted_for = {found: wanted for wanted, found in self.clbits.items()}
        for node in Outline(circuit).top.nodes if self.clbits else ():
            if node.instruction.name != "measure":
                continue
            if (clbit := circuit.find_bit(node.instruction.clbits[0]).index) in wanted_for:
                yield Suspect(
                    path=node.path,
                    gate=node_text(node),
                    change=f"With clbit {wanted_for[clbit]}, and the others in order too, the check passes.",
                    place=node.place,
                    is_repair=True,
                    needs_others=True,
                    weight=_WEIGHT,
                )


def as_moves(found: Mapping[int, int]) -> dict[int, int]:
    """Complete a one-to-one map to a permutation, and drop what stays in place."""
    vacant, displaced = set(found).difference(found.values()), set(found.values()).difference(found)
    whole = {**found, **dict(zip(sorted(displaced), sorted(vacant), strict=True))}
    return {wanted: there for wanted, there in whole.items() if wanted != there}


def at_the_end(found: Mapping[int, int], program: Program) -> Iterator[Reordering]:
    """Yield the ways in which what belongs on some wires can have come to others.

    A negative wire stands for a clbit, as `clbit_wire` gives it.
    """
    if not (moves := as_moves(found)):
        return
    clbit_of = {wire: clbit for clbit, wire in program.final_measurements.items() if clbit in program.written}
    is_measured = not clbit_of.keys().isdisjoint(moves)
    clbit_of |= {wire: -1 - wire for wire in moves if wire < 0}
    if clbit_of.keys() >= moves.keys():
        yield Reordering(clbits={clbit_of[wanted]: clbit_of[there] for wanted, there in moves.items()})
    if min(moves) >= 0:
        yield Reordering(ends=moves)
        if is_measured:
            yield Reordering(ends=moves, are_results_right=True)


def throughout(found: Mapping[int, int], program: Program) -> Iterator[Reordering]:
    """Yield the ways in which the whole circuit can be on other qubits, which `found` gives by their ends."""
    moves, start_of = as_moves(found), dict(zip(program.outputs, program.inputs, strict=True))
    if moves and moves.keys() <= start_of.keys():
        starts = {start_of[wanted]: start_of[there] for wanted, there in moves.items()}
        yield Reordering(starts=starts, ends=moves)
        if program.final_measurements:
            yield Reordering(starts=starts, ends=moves, are_results_right=True)
