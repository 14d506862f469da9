"""A lowered circuit as the steps that a simulator takes."""

import cmath
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction, Clbit, Qubit
from qiskit.circuit.library import MCXGate

from pytest_qomino._circuits.blocks import OTHER_GATES
from pytest_qomino._circuits.gates import PAULIS
from pytest_qomino._circuits.lowering import lower
from pytest_qomino._circuits.program import IDLING, Program
from pytest_qomino._core.errors import Unfit


class Gate(NamedTuple):
    """`matrix` on `wires`, of which the first is its lowest bit, where all `controls` are 1.

    Only X takes controls.
    """

    matrix: np.ndarray
    wires: tuple[int, ...]
    controls: tuple[int, ...] = ()


@dataclass(eq=False)
class GateSequence:
    """Gates in a row, times exp(i `phase`). Once it is in use, it must not change.

    `cache` lets a simulator keep its own form of the gates.
    """

    gates: list[Gate]
    phase: float = 0.0
    cache: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def wires(self) -> frozenset[int]:
        return frozenset([wire for _, wires, controls in self.gates for wire in wires + controls])

    @property
    def factor(self) -> complex:
        return cmath.exp(1j * self.phase)

    def inverse(self) -> "GateSequence":
        """Return the sequence that undoes this one."""
        return GateSequence([Gate(m.conj().T, w, c) for m, w, c in reversed(self.gates)], -self.phase)

    def moved(self, wires: Sequence[int] | Mapping[int, int]) -> "GateSequence":
        """Return this sequence with wire i replaced by `wires[i]`."""
        pairs = wires.items() if isinstance(wires, Mapping) else enumerate(wires)
        if all(old == new for old, new in pairs):
            return self
        gates = [
            Gate(m, tuple([wires[i] for i in w]), tuple([wires[i] for i in c])) for m, w, c in self.gates
        ]
        return GateSequence(gates, self.phase)


class Event(NamedTuple):
    """Anything but a gate. `clbit_of` gives the outermost index of each clbit of the enclosing block."""

    operation: Any
    wires: tuple[int, ...]
    clbits: tuple[int, ...]
    clbit_of: dict[Clbit, int]


Step = GateSequence | Event

_TRANSLATED: WeakKeyDictionary[Program, list[Step]] = WeakKeyDictionary()


def steps_of(
    circuit: QuantumCircuit, wires: Sequence[int] | None = None, clbits: Sequence[int] | None = None
) -> list[Step]:
    """Translate a lowered circuit, placed on `wires` and `clbits`."""
    wire_of = dict(zip(circuit.qubits, wires or range(circuit.num_qubits), strict=True))
    clbit_of = dict(zip(circuit.clbits, clbits or range(circuit.num_clbits), strict=True))
    return _steps(circuit.data, float(circuit.global_phase), wire_of, clbit_of)


def steps_of_program(program: Program) -> list[Step]:
    """Translate a program without its final measurements. Each is translated once."""
    if program not in _TRANSLATED:
        block, frame = program.body_block, program.frame
        _TRANSLATED[program] = _steps(
            [lowered.instruction for lowered in block.instructions],
            float(block.phase) % math.tau,  # As a circuit holds it.
            {qubit: wire for wire, qubit in enumerate(frame.qubits)},
            {clbit: index for index, clbit in enumerate(frame.clbits)},
        )
    return list(_TRANSLATED[program])


def _steps(
    instructions: Iterable[CircuitInstruction],
    phase: float,
    wire_of: dict[Qubit, int],
    clbit_of: dict[Clbit, int],
) -> list[Step]:
    sequence = GateSequence([], phase)
    steps: list[Step] = [sequence]
    find_wire = wire_of.__getitem__
    for instruction in instructions:
        name = instruction.name
        if name in IDLING:
            continue
        on = tuple(map(find_wire, instruction.qubits))
        if name == "global_phase":
            sequence.phase += float(instruction.params[0])
        elif instruction.is_standard_gate() or name in OTHER_GATES:
            sequence.gates.append(gate_of(instruction, on))
        else:
            event = Event(instruction.operation, on, tuple(clbit_of[c] for c in instruction.clbits), clbit_of)
            sequence = GateSequence([])
            steps += [event, sequence]
    return [step for step in steps if isinstance(step, Event) or step.gates or step.phase]


def gate_of(instruction: CircuitInstruction, wires: tuple[int, ...]) -> Gate:
    """Translate one lowered gate."""
    name = instruction.name
    if name == "mcx":
        return Gate(PAULIS["X"], wires[-1:], wires[:-1])
    if name == "unitary":
        return Gate(np.asarray(instruction.operation.params[0], dtype=complex), wires)
    matrix = instruction.matrix
    return Gate(instruction.operation.to_matrix() if matrix is None else matrix, wires)


def as_one_sequence(steps: Sequence[Step]) -> GateSequence | None:
    """Return `steps` as one sequence, or None if they hold anything but gates."""
    sequences = [step for step in steps if isinstance(step, GateSequence)]
    if len(sequences) < len(steps):
        return None
    if len(sequences) == 1:
        return sequences[0]
    return GateSequence([gate for s in sequences for gate in s.gates], sum(s.phase for s in sequences))


def only_gates(steps: Sequence[Step]) -> GateSequence:
    """Return `steps` as one sequence, or raise `Unfit`."""
    if (sequence := as_one_sequence(steps)) is None:
        raise Unfit("it holds more than gates")
    return sequence


def items_of(steps: Sequence[Step]) -> Iterator[Gate | Event]:
    """Yield the gates and events of `steps`."""
    for step in steps:
        yield from step.gates if isinstance(step, GateSequence) else [step]


def touched_wires(steps: Sequence[Step]) -> set[int]:
    """Return the wires on which `steps` act."""
    wires: set[int] = set()
    for step in steps:
        if isinstance(step, Event):
            wires.update(step.wires)
        else:
            wires |= step.wires
    return wires


def count_gates(steps: Sequence[Step]) -> int:
    """Count the gates and events outside control flow."""
    return sum(len(step.gates) if isinstance(step, GateSequence) else 1 for step in steps)


def count_branches(steps: Sequence[Step]) -> int:
    """Guess how many times over a mixture runs the gates. Branches merge, and early gates run in few."""
    events = [step for step in steps if isinstance(step, Event)]
    names = [event.operation.name for event in events]
    # Branches stay apart for as long as a condition has yet to read their clbits.
    num_read = max((len(event.clbits) for event in events), default=0)
    branches = 2 ** min(len(names), max(4, min(num_read, 12)))
    if "while_loop" in names:
        return 20 * branches
    return branches


def without_controls(gate: Gate) -> Iterator[Gate]:
    """Yield gates with no `controls` that make up `gate`."""
    if not gate.controls:
        yield gate
        return
    definition = lower(MCXGate(len(gate.controls)).definition)
    sequence = only_gates(steps_of(definition, gate.controls + gate.wires))
    yield Gate(sequence.factor * np.eye(2), gate.wires)
    for inner in sequence.gates:
        yield from without_controls(inner)
