"""The circuit under test, with its layout and the wiring of its measurements read out.

A *wire* is an index into the circuit as given. A *qubit* is what the user means: for a transpiled circuit,
a qubit of the original, which starts on one wire and may end on another. Otherwise the two are the same.
"""

import hashlib
import math
import numbers
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction, Clbit, Gate, Operation, Qubit, Register

from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.blocks import Block, Lowered, blocks_of, is_lowered_gate, joined, with_blocks
from pytest_qomino._circuits.clbits import read_clbits
from pytest_qomino._circuits.lowering import Lowering
from pytest_qomino._circuits.private import is_from_transpiler
from pytest_qomino._circuits.size import refuse_too_large
from pytest_qomino._circuits.two_meanings import TwoMeanings, first_with_two_meanings
from pytest_qomino._core.errors import UsageError, is_whole, shown

IDLING = ("barrier", "delay")
LOCAL_BITS = "qomino_local"  # A register of clbits that a reader needed, and that are no part of the outcome.

Position = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Program:
    """A circuit, bound and lowered.

    Attributes:
        source: The circuit as given, before any edit.
        frame: An empty circuit with the bits, registers and variables of the lowered one.
        block: Every lowered instruction, final measurements too, with its origin in `source`.
        inputs, outputs: The wire on which each qubit starts and ends.
        doubtful: The gates in `source` whose definition may not be all that they mean.
        opaque: The gates with no definition. There are none, unless the reader asked to keep them.
    """

    source: QuantumCircuit
    frame: QuantumCircuit
    block: Block
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    doubtful: tuple[Operation, ...]
    opaque: tuple[Gate, ...] = ()

    @cached_property
    def body(self) -> QuantumCircuit:
        """The lowered circuit without its final measurements."""
        return self.body_block.circuit(self.frame)

    @cached_property
    def body_block(self) -> Block:
        """The instructions of `body`, with their origins."""
        if not (final := self.final_instructions):
            return self.block
        rest = [one for index, one in enumerate(self.block.instructions) if index not in final]
        return Block(rest, self.block.phase)

    @cached_property
    def until_measured(self) -> list[CircuitInstruction]:
        """The instructions of `body`, but for waits after a final measurement, which cannot affect it."""
        instructions = []
        measured: set[Qubit] = set()
        for index, (instruction, *_) in enumerate(self.block.instructions):
            if index in self.final_instructions:
                measured.update(instruction.qubits)
            elif not measured or instruction.name != "delay" or instruction.qubits[0] not in measured:
                instructions.append(instruction)
        return instructions

    @cached_property
    def lowered_gates(self) -> list[Lowered]:
        """The gates outside control flow, but for global phases. A simulator's steps have one for each."""
        instructions = self.block.instructions
        return [
            one
            for one in instructions
            if is_lowered_gate(one.instruction) and one.instruction.name != "global_phase"
        ]

    @cached_property
    def final_measurements(self) -> dict[int, int]:
        """The wire that each clbit reads at the end."""
        return self._wires_by_clbit(self.final_instructions)

    @cached_property
    def written(self) -> frozenset[int]:
        """Every clbit that may be written, in mid-circuit too."""
        clbits: list[object] = []
        if self.frame.num_clbits:
            for _, (instruction, *_) in self.block.located():
                if instruction.name == "measure":
                    clbits += instruction.clbits
                elif instruction.name == "store":
                    target = instruction.operation.lvalue
                    target = getattr(target, "target", target).var
                    clbits += target if isinstance(target, Register) else [target]
        indices = {self.frame.find_bit(bit).index for bit in set(clbits) if isinstance(bit, Clbit)}
        return frozenset(indices - self._local)

    @cached_property
    def declared_clbits(self) -> list[int]:
        """The clbits that the author declared, written or not."""
        return [clbit for clbit in range(self.source.num_clbits) if clbit not in self._local]

    @cached_property
    def _local(self) -> set[int]:
        frame = self.frame
        return {frame.find_bit(bit).index for one in frame.cregs if one.name == LOCAL_BITS for bit in one}

    @cached_property
    def measured_before_resets(self) -> dict[int, int]:
        """The wire that each written clbit reads last, if nothing but resets follows."""
        wires = self._wires_by_clbit(self._last_measurements((*IDLING, "reset")))
        return {clbit: wire for clbit, wire in wires.items() if clbit in self.written}

    @cached_property
    def final_instructions(self) -> dict[int, CircuitInstruction]:
        """The final measurements, by their index in `block`."""
        return self._last_measurements(IDLING)

    def _last_measurements(self, passed_over: Sequence[str]) -> dict[int, CircuitInstruction]:
        """Return, by index, the measurements after which their bits meet only what is `passed_over`."""
        final = {}
        busy: set[Qubit | Clbit] = set()
        for index in reversed(range(len(self.block.instructions) if self.frame.num_clbits else 0)):
            instruction = self.block.instructions[index].instruction
            bits = {*instruction.qubits, *instruction.clbits}
            if instruction.name == "store":  # It names its clbits only inside its expressions.
                busy.update(self.frame.clbits)
            elif instruction.name == "measure" and not bits & busy:
                final[index] = instruction
            if instruction.name not in passed_over:
                busy |= bits
        return final

    def _wires_by_clbit(self, measurements: Mapping[int, CircuitInstruction]) -> dict[int, int]:
        find = self.frame.find_bit
        return dict(sorted((find(m.clbits[0]).index, find(m.qubits[0]).index) for m in measurements.values()))

    def edited(self, edits: Mapping[Position, Sequence[CircuitInstruction]]) -> "Program":
        """Return the program with other instructions at some positions, as `block.located()` gives them.

        An empty list drops the instruction, and one that holds the old instruction inserts beside it. New
        instructions are on the bits of `frame`, and take the old one's origin. Only they are lowered.
        """
        return replace(self, block=_edited(self.block, edits, self.frame))

    @cached_property
    def two_meanings(self) -> TwoMeanings | None:
        """What to say if it holds a gate whose definition differs from its matrix or its amplitudes."""
        return first_with_two_meanings(self.doubtful)

    def refuse_two_meanings(self, role: str) -> None:
        """Raise if a circuit that serves as an expectation could mean either."""
        if self.two_meanings is not None:
            raise UsageError(f"{role} holds {self.two_meanings.refusal}")

    @property
    def num_qubits(self) -> int:
        return len(self.inputs)

    @property
    def is_transpiled(self) -> bool:
        return self.source.layout is not None

    @cached_property
    def fingerprint(self) -> str:
        """A hash that is the same for equal circuits, whatever their names, in every process.

        It is for seeds, and no key of a cache: circuits that differ in a condition or a phase share it.
        """
        digest = hashlib.sha256(repr((self.inputs, self.outputs, self.final_measurements)).encode())
        digest.update(repr(list(_contents(self.body))).encode())
        return digest.hexdigest()

    def qubits(self, given: object, argument: str) -> tuple[int, ...]:
        """Return the indices of the qubits that the user named in `argument`, in the order named."""
        indices = tuple(self._indices(given, argument))
        for position, index in enumerate(indices):
            if index in indices[:position]:
                raise UsageError(f"{argument}={shown(given)} names qubit {index} twice. Name each once.")
        return indices

    @cached_property
    def _index_of_qubit(self) -> Mapping[Qubit, int]:
        layout = self.source.layout
        return layout.input_qubit_mapping if layout else {q: i for i, q in enumerate(self.source.qubits)}

    def _indices(self, given: Any, argument: str) -> Iterator[int]:
        if isinstance(given, Qubit):
            known = self._index_of_qubit
            if known.get(given, self.num_qubits) >= self.num_qubits:
                raise UsageError(f"{argument} names {given}, which is not in the circuit. Give its index.")
            yield known[given]
        elif is_whole(given, -math.inf):
            if not 0 <= int(given) < self.num_qubits:
                raise UsageError(
                    f"{argument} names qubit {given}, but the circuit has qubits 0 to {self.num_qubits - 1}."
                )
            yield int(given)
        elif isinstance(given, (Iterable, Register)) and not isinstance(given, (str, bytes, set, frozenset)):
            for item in given:
                yield from self._indices(item, argument)
        else:
            raise UsageError(
                f"{argument} holds {shown(given)}. Give qubit indices, Qubits or registers, in a list: "
                "the first is the rightmost bit."
            )

    def clbits(self, given: object) -> tuple[int, ...]:
        """Return the indices of the clbits that the user named in `clbits=`, in the order named."""
        return read_clbits(given, self.declared_clbits, self.source)

    def qubits_ending_on(self, wires: Iterable[int]) -> list[int]:
        """Return the user's number for each wire at the end; a wire that holds no qubit keeps its own."""
        return [self.outputs.index(wire) if wire in self.outputs else wire for wire in wires]

    def qubits_starting_on(self, wires: Iterable[int]) -> list[int]:
        """Return the same for the start."""
        return [self.inputs.index(wire) if wire in self.inputs else wire for wire in wires]


def read_program(
    source: QuantumCircuit, binding: Binding, role: str, *, keeps_opaque: bool = False
) -> Program:
    """Bind and lower `source`."""
    refuse_unreadable(source, role)
    bound = binding.bind(source, role)
    lowering = Lowering(bound, keeps_opaque=keeps_opaque)
    block = lowering.whole(bound)
    inputs, outputs = ends_of(source)
    return Program(
        source, lowering.frame, block, inputs, outputs, tuple(lowering.doubtful), tuple(lowering.opaque)
    )


def refuse_unreadable(source: QuantumCircuit, role: str) -> None:
    """Raise for what is plain before lowering starts."""
    if source.num_input_vars:
        names = [variable.name for variable in source.iter_input_vars()]
        raise UsageError(f"{role} has the input variables {names}. Give them values with add_var() instead.")
    refuse_too_large(source)


def ends_of(circuit: QuantumCircuit) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Return the wire on which each qubit starts, and that on which it ends."""
    if (layout := circuit.layout) is not None and is_from_transpiler(layout):
        return tuple(layout.initial_index_layout(filter_ancillas=True)), tuple(layout.final_index_layout())
    return (wires := tuple(range(circuit.num_qubits))), wires


def walk(
    circuit: QuantumCircuit, wires: tuple[int, ...] | None = None
) -> Iterator[tuple[CircuitInstruction, tuple[int, ...]]]:
    """Yield each instruction with its wires, and after a control-flow instruction those in its blocks."""
    wire_of = dict(zip(circuit.qubits, wires or range(circuit.num_qubits), strict=True))
    for instruction in circuit.data:
        on = tuple([wire_of[qubit] for qubit in instruction.qubits])
        yield instruction, on
        for block in blocks_of(instruction):
            yield from walk(block, on)


def has_store(circuit: QuantumCircuit) -> bool:
    """Tell whether `circuit` assigns to a clbit or a variable, in any block."""
    names = circuit.count_ops()
    return "store" in names or (
        circuit.has_control_flow_op() and any(i.name == "store" for i, _ in walk(circuit))
    )


def count_two_qubit_gates(circuit: QuantumCircuit) -> int:
    """Count the gates on two or more qubits, in every branch."""
    return sum(
        len(wires) > 1 and instruction.name != "barrier" and not instruction.is_control_flow()
        for instruction, wires in walk(circuit)
    )


def _edited(
    block: Block, edits: Mapping[Position, Sequence[CircuitInstruction]], frame: QuantumCircuit
) -> Block:
    parts = [Block([], block.phase)]
    done = 0
    for index in sorted({position[0] for position in edits}):
        parts.append(Block(block.instructions[done:index]))
        old, done = block.instructions[index], index + 1
        if (index,) in edits:
            parts += [_replacement(old, new, frame) for new in edits[index,]]
            continue
        blocks = [
            _edited(inner, {p[2:]: new for p, new in edits.items() if p[:2] == (index, number)}, frame)
            for number, inner in enumerate(old.blocks)
        ]
        parts.append(Block([with_blocks(old, blocks)]))
    return joined([*parts, Block(block.instructions[done:])])


def _replacement(old: Lowered, new: CircuitInstruction, frame: QuantumCircuit) -> Block:
    if new is old.instruction:
        return Block([old])
    circuit = Block([Lowered(new, ())]).circuit(frame)
    block = Lowering(circuit).whole(circuit)
    return Block(
        [one._replace(path=old.path, parents=old.parents) for one in block.instructions], block.phase
    )


def _contents(circuit: QuantumCircuit) -> Iterator[tuple[object, ...]]:
    for instruction, wires in walk(circuit):
        # An instruction's own `params` leave out a matrix.
        values = (instruction if instruction.is_standard_gate() else instruction.operation).params
        yield instruction.name, wires, [_rounded(value) for value in values]


def _rounded(value: object) -> object:
    if isinstance(value, np.ndarray):
        return (np.round(value, 9) + 0.0).tolist()
    return round(float(value), 9) + 0.0 if isinstance(value, numbers.Real) else None
