"""A compiled circuit as our samplers see it: only what can reach a measurement, with gates in blocks."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Bit, IfElseOp, WhileLoopOp
from qiskit.circuit.classical import expr

from pytest_qomino._circuits.gates import IDENTITY
from pytest_qomino._devices.experiment import Compiled
from pytest_qomino._devices.noise.stated_errors import InstructionNoise, TargetErrors
from pytest_qomino._devices.sampling.bitwise import bitwise
from pytest_qomino._exact.past import clbit_wire, walk_back

MAX_DECAY = 2.0  # The most decay in a block. More would make its matrix hard to invert.
_MAX_UNROLLED = 200_000
_LOGIC = {"LOGIC_AND": np.logical_and, "LOGIC_OR": np.logical_or, "BIT_XOR": np.logical_xor}


class CannotSample(Exception):
    """A sampler cannot run this circuit, though another may."""


class NoisyGate(NamedTuple):
    """A gate on one or two qubits, and the noise after it."""

    matrix: np.ndarray
    qubits: tuple[int, ...]
    channel: InstructionNoise

    @property
    def is_wait(self) -> bool:
        return self.matrix is IDENTITY


@dataclass(eq=False)
class Operation:
    """Something that acts on `qubits`, and that `reads` and `writes` clbits."""

    qubits: tuple[int, ...] = ()
    reads: tuple[int, ...] = ()
    writes: tuple[int, ...] = ()


@dataclass(eq=False)
class GateRun(Operation):
    """A run of gates on one qubit or one pair. `decay` is the sum of their chances to decay."""

    gates: list[NoisyGate] = field(default_factory=list)
    decay: float = 0.0


@dataclass(eq=False)
class Measure(Operation):
    """A measurement in mid-circuit. `misreads` are the chances that 0 reads as 1, and 1 as 0."""

    misreads: tuple[float, float] = (0.0, 0.0)

    def record(self, levels: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Return what is read of a qubit that has these levels."""
        return levels ^ (random.random(len(levels)) < np.where(levels, self.misreads[1], self.misreads[0]))


class Reset(Operation):
    """A reset. Relaxation leaves its 0 alone, so it has no noise."""


@dataclass(eq=False)
class Classical(Operation):
    """An operation that computes one bit: `logic` is a constant, a clbit's index, or a ufunc and operands."""

    logic: Any = False

    def value(self, clbits: np.ndarray) -> np.ndarray:
        """Return that bit for each column of a table of clbits by shot."""

        def of(logic: Any) -> Any:
            if isinstance(logic, tuple):
                return logic[0](*map(of, logic[1:]))
            return logic if isinstance(logic, bool) else clbits[logic]

        return np.zeros(clbits.shape[1], dtype=bool) | of(self.logic)


class Assignment(Classical):
    """An assignment to one clbit."""


@dataclass(eq=False)
class Conditional(Classical):
    """An `if` or a `while`. A loop's body is `if_true`."""

    if_true: Sequence[Operation] = ()
    if_false: Sequence[Operation] = ()
    is_loop: bool = False


_Item = NoisyGate | Operation


class NoisyCircuit(NamedTuple):
    """Operations, the qubits that are measured after them, and the clbits in all and in an outcome."""

    operations: list[Operation]
    measured: tuple[int, ...]
    num_qubits: int
    num_clbits: int
    num_kept: int


def read(compiled: Compiled, errors: TargetErrors) -> NoisyCircuit:
    """Return the operations of `compiled`, or raise `CannotSample` if it has a `break` or a `continue`."""
    circuit = bitwise(compiled.circuit)
    index = {bit: place for bits in (circuit.qubits, circuit.clbits) for place, bit in enumerate(bits)}
    kept = compiled.num_kept_clbits
    needed = _in_the_past(list(_items(circuit, index, errors)), set(compiled.measured), set(range(kept)))
    return NoisyCircuit(in_blocks(needed), compiled.measured, circuit.num_qubits, circuit.num_clbits, kept)


def _items(circuit: QuantumCircuit, index: Mapping[Bit, int], errors: TargetErrors) -> Iterator[_Item]:
    for instruction in circuit.data:
        if (name := instruction.name) == "barrier":
            continue
        qubits = tuple([index[qubit] for qubit in instruction.qubits])
        if name == "measure":
            misreads = errors.misreads(instruction, qubits[0])
            yield Measure(qubits, writes=(index[instruction.clbits[0]],), misreads=misreads)
        elif name == "reset":
            yield Reset(qubits)
        elif name == "store":
            value, written = instruction.operation.rvalue, index[instruction.operation.lvalue.var]
            yield Assignment(reads=_reads(value, index), writes=(written,), logic=_logic(value, index))
        elif name in ("if_else", "while_loop"):
            yield _branch(instruction.operation, index, errors)
        elif name == "for_loop":
            rounds, counter, body = instruction.operation.params
            if counter is not None or len(rounds) * len(body.data) > _MAX_UNROLLED:
                raise CannotSample(name)
            for _ in rounds:
                yield from _items(body, index, errors)
        elif qubits:
            matrix = IDENTITY if name == "delay" else errors.matrix(instruction, qubits)
            if matrix is None or len(qubits) > 2:
                raise CannotSample(name)
            gate = NoisyGate(matrix, qubits, errors.channel(instruction, qubits))
            yield from _in_pieces(gate) if max(gate.channel.decay) > 0.7 else (gate,)


def _in_pieces(gate: NoisyGate) -> Iterator[NoisyGate]:
    """Yield the gate without its relaxation, and then that in pieces of at most T1."""
    pauli, decay, coherence = gate.channel
    yield gate._replace(channel=InstructionNoise(pauli, (0.0,) * len(decay), (1.0,) * len(decay)))
    for qubit, lost, kept in zip(gate.qubits, decay, coherence, strict=True):
        left = max(1 - lost, 1e-12)
        count = 1 + int(-math.log(left))
        piece = InstructionNoise(0.0, (1 - left ** (1 / count),), (kept ** (1 / count),))
        yield from [NoisyGate(IDENTITY, (qubit,), piece)] * count


def _branch(operation: IfElseOp | WhileLoopOp, index: Mapping[Bit, int], errors: TargetErrors) -> Conditional:
    bodies = [in_blocks(list(_items(block, index, errors))) for block in operation.blocks]
    inner = [each for body in bodies for each in body]
    return Conditional(
        qubits=tuple(dict.fromkeys(qubit for each in inner for qubit in each.qubits)),
        reads=(*_reads(operation.condition, index), *{clbit for each in inner for clbit in each.reads}),
        writes=tuple({clbit for each in inner for clbit in each.writes}),
        logic=_logic(operation.condition, index),
        if_true=bodies[0],
        if_false=bodies[1] if len(bodies) > 1 else (),
        is_loop=operation.name == "while_loop",
    )


def _reads(node: expr.Expr, index: Mapping[Bit, int]) -> tuple[int, ...]:
    return tuple({index[var.var] for var in expr.iter_vars(node)})


def _logic(node: expr.Expr, index: Mapping[Bit, int]) -> Any:
    if isinstance(node, expr.Value):
        return bool(node.value)
    if isinstance(node, expr.Var):
        return index[node.var]
    if isinstance(node, expr.Unary):
        return np.logical_not, _logic(node.operand, index)
    return _LOGIC[str(node.op).rpartition(".")[2]], _logic(node.left, index), _logic(node.right, index)


def _in_the_past(items: list[_Item], qubits: set[int], clbits: set[int]) -> list[_Item]:
    """Return the items that can reach these qubits and clbits at the end. No other noise can either."""
    needed = dict.fromkeys([*qubits, *map(clbit_wire, clbits)], True)
    wired = [(_wires_of(item), item) for item in items]
    return [item for item, _, _ in walk_back(wired, needed, _needed_before, unmarked=False)][::-1]


def _wires_of(item: _Item) -> tuple[int, ...]:
    if isinstance(item, NoisyGate):
        return item.qubits
    return (*item.qubits, *map(clbit_wire, item.writes), *map(clbit_wire, item.reads))


def _needed_before(item: _Item, after: tuple[bool, ...]) -> tuple[bool, ...] | None:
    if isinstance(item, NoisyGate):
        return (True,) * len(after)
    if isinstance(item, Reset):
        return (False,) * len(after)
    num_qubits, num_outputs = len(item.qubits), len(item.qubits) + len(item.writes)
    if not any(after[:num_outputs]):
        return None
    # A branch may leave a clbit as it was. What is also read comes last, and so stays needed.
    writes = after[num_qubits:num_outputs] if isinstance(item, Conditional) else (False,) * len(item.writes)
    return (True,) * num_qubits + writes + (True,) * len(item.reads)


def in_blocks(items: Sequence[_Item]) -> list[Operation]:
    """Return `items` with each gate in the last block on its qubits, if that is on no others."""
    operations: list[Operation] = []
    last: dict[int, GateRun] = {}
    for item in items:
        if not isinstance(item, NoisyGate):
            operations.append(item)
            for qubit in item.qubits:
                last.pop(qubit, None)
            continue
        block = last.get(item.qubits[0])
        if block is None or block.decay > MAX_DECAY or last.get(item.qubits[-1]) is not block:
            operations.append(block := GateRun(item.qubits))
            for qubit in item.qubits:
                lone = last.get(qubit)
                if lone is not None and len(lone.qubits) == 1 and lone.decay < MAX_DECAY / 2:
                    block.gates += lone.gates
                    block.decay += lone.decay
                    lone.gates = []
                last[qubit] = block
        block.gates.append(item)
        block.decay += sum(item.channel.decay)
    return [each for each in operations if not isinstance(each, GateRun) or each.gates]
