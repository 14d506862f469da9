"""Lowered instructions, which know where they came from, and the blocks of control flow that hold them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from qiskit import QuantumCircuit
from qiskit.circuit import (
    BreakLoopOp,
    CircuitInstruction,
    ClassicalRegister,
    Clbit,
    ForLoopOp,
    IfElseOp,
    Operation,
    Store,
)
from qiskit.circuit.classical import expr, types

from pytest_qomino._circuits.classical import resources
from pytest_qomino._circuits.private import append

JUMPS = ("break_loop", "continue_loop")
LOOPS = ("for_loop", "while_loop")
OTHER_GATES = ("unitary", "mcx")  # Those that lowering leaves, besides the standard ones.


class Lowered(NamedTuple):
    """An instruction on the bits of the outermost circuit, and its origin.

    Attributes:
        path: Its origin's index in `circuit.data`, then in each definition or block. It ends early at an
            operation whose gates we work out ourselves. The rounds of an unrolled loop share their paths.
        parents: For each step down that path, the operation and the index of its block (0 for a definition).
        blocks: What control flow holds.
    """

    instruction: CircuitInstruction
    path: tuple[int, ...]
    parents: tuple[tuple[Operation, int], ...] = ()
    blocks: tuple["Block", ...] = ()


class Block(NamedTuple):
    """Instructions in a row, and their global phase."""

    instructions: Sequence[Lowered]
    phase: float = 0.0

    def circuit(self, frame: QuantumCircuit) -> QuantumCircuit:
        """Return the block as a circuit with the bits and variables of `frame`."""
        circuit = frame.copy_empty_like()
        circuit.global_phase = self.phase
        for lowered in self.instructions:
            append(circuit, lowered.instruction)
        return circuit

    def located(self, above: tuple[int, ...] = ()) -> Iterator[tuple[tuple[int, ...], Lowered]]:
        """Yield every instruction with its position: its index, or (index, block, index, ...) in blocks."""
        for index, lowered in enumerate(self.instructions):
            yield (*above, index), lowered
            for number, block in enumerate(lowered.blocks):
                yield from block.located((*above, index, number))

    def jumps(self) -> set[str]:
        """Return the kinds of jump that leave this block."""
        found = set()
        for lowered in self.instructions:
            if (name := lowered.instruction.name) in JUMPS:
                found.add(name)
            elif lowered.blocks and name not in LOOPS:
                found.update(*(block.jumps() for block in lowered.blocks))
        return found

    def with_jumps(self, new: Callable[[Lowered], Iterable[Lowered]]) -> "Block":
        """Return this block with each jump that leaves it replaced."""
        result: list[Lowered] = []
        for lowered in self.instructions:
            if lowered.instruction.name in JUMPS:
                result += new(lowered)
            elif lowered.instruction.name not in LOOPS and any(block.jumps() for block in lowered.blocks):
                result.append(with_blocks(lowered, [block.with_jumps(new) for block in lowered.blocks]))
            else:
                result.append(lowered)
        return Block(result, self.phase)


def blocks_of(instruction: CircuitInstruction) -> Sequence[QuantumCircuit]:
    """Return an instruction's blocks. Some versions of Qiskit count a break as control flow, with none."""
    return getattr(instruction.operation, "blocks", ()) if instruction.is_control_flow() else ()


def is_lowered_gate(instruction: CircuitInstruction) -> bool:
    """Tell a gate from the other instructions that lowering leaves."""
    return instruction.is_standard_gate() or instruction.name in OTHER_GATES


def num_rounds(instruction: CircuitInstruction) -> int:
    """Return how often its blocks count: once, unless it is a `for` loop."""
    return len(instruction.operation.params[0]) if instruction.name == "for_loop" else 1


def joined(blocks: Sequence[Block]) -> Block:
    """Return `blocks` one after the other."""
    return Block([one for block in blocks for one in block.instructions], sum(b.phase for b in blocks))


def with_blocks(head: Lowered, blocks: Sequence[Block]) -> Lowered:
    """Return the control flow `head` around `blocks`, on every bit that they or its condition touch."""
    operation = head.instruction.operation
    inner = [lowered.instruction for block in blocks for _, lowered in block.located()]
    inside = dict.fromkeys(r for one in inner if not one.is_standard_gate() for r in resources(one.operation))
    qubits = list(dict.fromkeys(qubit for one in (head.instruction, *inner) for qubit in one.qubits))
    clbits = [clbit for one in (head.instruction, *inner) for clbit in one.clbits]
    for resource in (*resources(operation), *inside):
        if not isinstance(resource, expr.Var):
            clbits += [resource] if isinstance(resource, Clbit) else resource
    clbits = list(dict.fromkeys(clbits))
    frame = QuantumCircuit(
        qubits,
        clbits,
        *[resource for resource in inside if isinstance(resource, ClassicalRegister)],
        captures=[resource for resource in inside if isinstance(resource, expr.Var)],
    )

    def widened(jump: Lowered) -> Iterator[Lowered]:  # Or the transpiler would move gates past it.
        kind = type(jump.instruction.operation)
        yield jump._replace(instruction=CircuitInstruction(kind(len(qubits), len(clbits)), qubits, clbits))

    if operation.name in LOOPS:
        blocks = [blocks[0].with_jumps(widened)]
    whole = operation.replace_blocks([block.circuit(frame) for block in blocks])
    return head._replace(instruction=CircuitInstruction(whole, qubits, clbits), blocks=tuple(blocks))


def unrolled(head: Lowered, rounds: Sequence[Block], declare: Callable[[expr.Var], expr.Var]) -> Block:
    """Return the rounds of the loop `head` in a row. A jump needs a loop of one round around it to leave."""

    def here(operation: Operation) -> Lowered:
        return head._replace(instruction=CircuitInstruction(operation))

    def once(block: Block) -> Block:
        return Block([with_blocks(here(ForLoopOp(range(1), None, QuantumCircuit())), [block])])

    jumps = set().union(*(block.jumps() for block in rounds))
    if "continue_loop" in jumps and "break_loop" in jumps:  # A break must now leave two loops.
        flag = declare(expr.Var.new("broken", types.Uint(1)))  # Aer has no Boolean variables.
        raised, lowered = (here(Store(flag, expr.lift(value))) for value in (1, 0))
        leave = with_blocks(
            here(IfElseOp(expr.equal(flag, 1), QuantumCircuit())), [Block([here(BreakLoopOp(0, 0))])]
        )
        flagged = [
            block.with_jumps(lambda jump: [raised, jump] if jump.instruction.name == "break_loop" else [jump])
            for block in rounds
        ]
        return once(Block([lowered, *(one for b in flagged for one in (*once(b).instructions, leave))]))
    if "continue_loop" in jumps:
        return joined([once(block) for block in rounds])
    return once(joined(rounds)) if jumps else joined(rounds)
