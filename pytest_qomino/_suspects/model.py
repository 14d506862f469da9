"""A fast `Scorer` for a narrow circuit whose expectation gives `TargetOutputs`.

It keeps the state before each instruction. Where one state is wanted, it also keeps that state run backwards
to there. Then the fidelity with a gate changed costs that gate and one inner product.

A clbit that is measured in mid-circuit gets a wire of its own, and an `if` becomes a control on that wire.
"""

import copy
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self, cast

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import (
    CircuitInstruction,
    Clbit,
    ControlledGate,
    ControlModifier,
    InverseModifier,
    Operation,
)
from qiskit.circuit import Gate as QiskitGate

from pytest_qomino._circuits.gates import PAULIS
from pytest_qomino._circuits.lowering import lower
from pytest_qomino._circuits.private import append
from pytest_qomino._circuits.program import IDLING, Program
from pytest_qomino._circuits.wiring import busy_wires
from pytest_qomino._core.errors import Unfit, UsageError
from pytest_qomino._core.limits import NARROW_WIRES
from pytest_qomino._diagnosis.outline import Body, Node, Outline
from pytest_qomino._diagnosis.target_outputs import TargetOutputs
from pytest_qomino._exact.dense import matrix_of
from pytest_qomino._exact.past import clbit_wire
from pytest_qomino._exact.steps import Gate, GateSequence, only_gates, steps_of
from pytest_qomino._gate_calls.gates import standard_name
from pytest_qomino._states.parties import find_parties
from pytest_qomino._suspects.budget import Budget
from pytest_qomino._suspects.edits import Edit, Edits, merged

UNKNOWN = -1.0
_MAX_KEPT_AMPLITUDES = 2**22
_MAX_FUSED_QUBITS = 5
_MAX_POWER = 256

Controls = tuple[tuple[int, int], ...]


class _Op(NamedTuple):
    """A matrix, and a row of indices into the state for each of its columns."""

    matrix: np.ndarray
    rows: np.ndarray


class _Context(NamedTuple):
    """The wire and the bit of each control on a body, and whether it runs backwards."""

    controls: Controls = ()
    is_inverted: bool = False


class Span(NamedTuple):
    """One run of a node, as indices of ops. From `first` to `last` is the node itself, without additions."""

    start: int
    first: int
    last: int
    stop: int
    context: _Context


class Model:
    """Raises `Unfit` for a circuit that is wide, loops or resets. An edit of that kind scores `UNKNOWN`.

    Attributes:
        gates: The nodes that hold no others, in the order in which they run.
        forward, backward: The state, and the wanted one, at each index of ops that a `Span` has.
    """

    def __init__(self, outline: Outline, program: Program, target: TargetOutputs, budget: Budget) -> None:
        written = [
            one.instruction.clbits[0]
            for _, one in program.block.located()
            if one.instruction.name == "measure"
        ]
        clbits = {program.frame.find_bit(bit).index for bit in written}.difference(program.final_measurements)
        self._bit_wires = {program.frame.clbits[clbit]: clbit_wire(clbit) for clbit in clbits}
        self._final = {program.frame.clbits[clbit] for clbit in program.final_measurements}
        self.wires = sorted(busy_wires(program.body).union(program.inputs, program.outputs))
        self._axes = sorted({*self._bit_wires.values(), *target.wires, *self.wires})
        if len(self._axes) > NARROW_WIRES or len(set(written)) < len(written):
            raise Unfit("it is wide, or writes a clbit twice")
        self._outline, self._target, self._budget = outline, target, budget
        self._columns = target.inputs.shape[1]
        self.size = self._columns << len(self._axes)
        self._op_work = 3 + 0.007 * self.size
        self._indices: dict[tuple[tuple[int, ...], Controls], np.ndarray] = {}
        self._lowered: dict[int, tuple[Operation, GateSequence]] = {}
        self._start = self._spread(target.inputs, program.inputs)
        spares = tuple((wire, 0) for wire in self.wires if wire not in (*program.outputs, *target.wires))
        self._read = self.index(tuple(target.wires), spares).reshape(
            2 ** len(target.wires), -1, self._columns
        )
        self.is_exact = target.has_phases and self._read.shape[1] == 1
        self._guess = None if target.guess is None else self._spread(target.guess, program.outputs)
        self._parties: list[tuple[np.ndarray, np.ndarray]] = []
        self._lay_out({})

    def after(self, edits: Edits) -> Self:
        other = copy.copy(self)
        other._lay_out(merged(self._made, edits) or {})
        return other

    def by_parties(self) -> Self | None:
        """Return a model that scores each party of the wanted state apart, so that no fault hides another."""
        target = self._target
        if (
            not target.has_phases
            or self._columns > 1
            or len(parties := find_parties(target.outputs[:, 0], 1e-9)) < 2
        ):
            return None
        other = copy.copy(self)
        other._parties = [
            (party.as_vector().conj(), self.index(tuple(target.wires[place] for place in party.places)))
            for party in parties
        ]
        other.is_exact = False
        other._lay_out(self._made)
        return other

    def score(self, edits: Edits) -> float:
        if self._made and merged(self._made, edits) is None:
            return 0.0
        self._budget.spend(25 * len(edits))
        try:
            splices = sorted(self._splices(edits), key=lambda splice: splice[:2])
        except Unfit:
            return UNKNOWN
        if not splices:
            return self.base
        ops: list[_Op] = []
        done = splices[0][0]
        for start, stop, new in splices:
            ops += self._ops[done:start] + new
            done = stop
        if self.is_exact:
            return abs(np.vdot(self.backward[done], self._run(self.forward[splices[0][0]], ops))) ** 2
        return self._measure(self._run(self.forward[splices[0][0]], ops + self._ops[done:]))

    def index(self, wires: tuple[int, ...], controls: Controls = ()) -> np.ndarray:
        """Return indices into the state, with a row for each value of `wires`, where the controls hold."""
        if (found := self._indices.get((wires, controls))) is None:
            self._budget.spend(15 + 0.01 * self.size)
            if len({*wires, *dict(controls)}.intersection(self._axes)) < len(wires) + len(controls):
                raise Unfit("the model lacks a wire")
            axes = [self._axes.index(wire) for wire in (*dict(controls), *reversed(wires))]
            whole = np.arange(self.size).reshape((2,) * len(self._axes) + (-1,))
            whole = whole.transpose(axes + [axis for axis in range(whole.ndim) if axis not in axes])
            found = whole[tuple(bit for _, bit in controls)].reshape(2 ** len(wires), -1)
            self._indices[wires, controls] = found
        return found

    def _spread(self, columns: np.ndarray, wires: Sequence[int]) -> np.ndarray:
        state = np.zeros(self.size, dtype=complex)
        state[self.index(tuple(wires), tuple((wire, 0) for wire in self._axes if wire not in wires))] = (
            columns
        )
        return state

    def _lay_out(self, made: Edits) -> None:
        self._made, self._ops = made, list[_Op]()
        self.spans: dict[Node, list[Span]] = defaultdict(list)
        self.gates: list[tuple[Node, Span]] = []
        self._lay_body(self._outline.top, _Context())
        borders = {0, len(self._ops)}
        for span in itertools.chain.from_iterable(self.spans.values()):
            borders.update((span.start, span.first, span.last, span.stop))
        stops = sorted(borders)
        if len(stops) * self.size > _MAX_KEPT_AMPLITUDES:
            raise Unfit("its states would take too much memory")
        stretches = list(itertools.pairwise(stops))
        self.forward = {0: self._start}
        for start, stop in stretches:
            self.forward[stop] = self._run(self.forward[start], self._ops[start:stop])
        self.base = self._measure(self.forward[stops[-1]])
        self.backward = {stops[-1]: self._wanted(self.forward[stops[-1]])}
        for start, stop in reversed(stretches):
            self.backward[start] = self._run(self.backward[stop], _inverse(self._ops[start:stop]))

    def _lay_body(self, body: Body, context: _Context) -> None:
        ops = self._ops
        if context.controls and (phase := float(body.circuit.global_phase)):
            factor = np.exp(-1j * phase if context.is_inverted else 1j * phase)
            ops.append(_Op(np.array([[factor]]), self.index((), context.controls)))
        for node in reversed(body.nodes) if context.is_inverted else body.nodes:
            if node.instruction.name in IDLING or self._is_final(node.instruction):
                continue
            before, instead, after = _as_it_runs(self._made.get(node, Edit()), context)
            start = len(ops)
            ops += self._ops_of(before, body, context)
            first = len(ops)
            if instead is None and node.instruction.is_control_flow():
                for block, controls in zip(node.bodies, self._conditions(node.instruction), strict=False):
                    self._lay_body(block, _Context(_joined(context.controls, controls)))
            elif instead is None and node.bodies:
                inner, count = _within(node, context)
                for _ in range(count):
                    self._lay_body(node.bodies[0], inner)
            else:
                ops += self._ops_of((node.instruction,) if instead is None else instead, body, context)
            last = len(ops)
            ops += self._ops_of(after, body, context)
            self.spans[node].append(Span(start, first, last, len(ops), context))
            if not node.bodies:
                self.gates.append((node, self.spans[node][-1]))
            self._budget.spend(20)

    def _splices(self, edits: Edits) -> Iterator[tuple[int, int, list[_Op]]]:
        for node, edit in edits.items():
            if node not in self.spans:
                raise Unfit("it is no gate")
            for start, first, last, stop, context in self.spans[node]:
                before, instead, after = _as_it_runs(edit, context)
                for begin, end, new in (
                    (start, start, before or None),
                    (first, last, instead),
                    (stop, stop, after or None),
                ):
                    if new is not None:
                        yield begin, end, self._ops_of(new, node.body, context)

    def _ops_of(self, instructions: Sequence[CircuitInstruction], body: Body, context: _Context) -> list[_Op]:
        ops = []
        for instruction in instructions:
            on = tuple([body.wire_of[qubit] for qubit in instruction.qubits])
            if instruction.is_standard_gate() and (matrix := instruction.matrix) is not None:
                ops.append(_Op(matrix, self.index(on, context.controls)))
            elif instruction.name == "measure" and instruction.clbits[0] in self._bit_wires:
                bit = self._bit_wires[instruction.clbits[0]]
                ops.append(_Op(PAULIS["X"], self.index((bit,), _joined(context.controls, ((on[0], 1),)))))
            elif instruction.is_control_flow():
                for controls, block in zip(
                    self._conditions(instruction), instruction.operation.blocks, strict=False
                ):
                    inner = Body(block, None, "", dict(zip(block.qubits, on, strict=True)), block.clbits)
                    ops += self._ops_of(block.data, inner, _Context(_joined(context.controls, controls)))
            elif instruction.name not in IDLING:
                for matrix, wires, controls in self._parts(instruction.operation):
                    own = tuple((on[place], bit) for place, bit in controls)
                    ops.append(_Op(matrix, self.index(tuple(on[w] for w in wires), context.controls + own)))
        return _inverse(ops) if context.is_inverted else ops

    def _is_final(self, instruction: CircuitInstruction) -> bool:
        return instruction.name == "measure" and instruction.clbits[0] in self._final

    def _conditions(self, instruction: CircuitInstruction) -> list[Controls]:
        """Return the controls that stand for an `if` and its `else`."""
        condition = instruction.operation.condition if instruction.name == "if_else" else None
        if not isinstance(condition, tuple):
            raise Unfit("it has a loop, a switch or an expression")
        bits = [condition[0]] if isinstance(condition[0], Clbit) else list(condition[0])
        value = int(condition[1])
        if not all(bit in self._bit_wires for bit in bits) or value >> len(bits):
            raise Unfit("its condition is a constant")
        if len(bits) > 1 and len(instruction.operation.blocks) > 1:
            raise Unfit("its else is no product of controls")
        wires = [self._bit_wires[bit] for bit in bits]
        return [
            tuple((wire, value >> place & 1) for place, wire in enumerate(wires)),
            ((wires[0], 1 - value),),
        ]

    def _parts(self, operation: Operation) -> Iterator[tuple[np.ndarray, Sequence[int], Controls]]:
        """Yield the matrices of an operation that is not standard, with their places and controls."""
        if isinstance(operation, ControlledGate):
            base, count = cast(QiskitGate, operation.base_gate), operation.num_ctrl_qubits
            if (
                standard_name(base)
                and base.num_qubits + count == operation.num_qubits
                and len(base.params) < 3
            ):
                controls = tuple((place, operation.ctrl_state >> place & 1) for place in range(count))
                yield base.to_matrix(), range(count, operation.num_qubits), controls
                return
        if id(operation) not in self._lowered:
            self._lowered[id(operation)] = operation, self._sequence(operation)  # It must keep its id.
        sequence = self._lowered[id(operation)][1]
        if sequence.phase:
            yield np.array([[sequence.factor]]), (), ()
        for matrix, wires, ones in sequence.gates:
            yield matrix, wires, tuple((place, 1) for place in ones)

    def _sequence(self, operation: Operation) -> GateSequence:
        if operation.num_clbits or operation.name == "reset":
            raise Unfit("it is no gate")
        self._budget.spend(300)
        circuit = QuantumCircuit(operation.num_qubits, operation.num_clbits)
        append(circuit, CircuitInstruction(operation, circuit.qubits, circuit.clbits))
        try:
            circuit = lower(circuit)
        except UsageError:  # As a store does, it needs the circuit around it.
            raise Unfit("it cannot stand alone") from None
        self._budget.spend(40 * len(circuit.data))
        sequence = only_gates(steps_of(circuit))
        if len(sequence.gates) > 1 and 0 < operation.num_qubits <= _MAX_FUSED_QUBITS:
            places = tuple(range(operation.num_qubits))
            return GateSequence([Gate(matrix_of(sequence, places), places)])
        return sequence

    def _run(self, state: np.ndarray, ops: Sequence[_Op]) -> np.ndarray:
        if ops:
            self._budget.spend(self._op_work * len(ops))
            state = state.copy()
        for matrix, index in ops:
            state[index] = matrix @ state[index]
        return state

    def _measure(self, state: np.ndarray) -> float:
        self._budget.spend(self._op_work * (3 + len(self._parties)))
        if self._parties:
            weights = [np.linalg.norm(wanted @ state[index]) ** 2 for wanted, index in self._parties]
            return float(sum(weights) / len(weights))
        table, wanted = state[self._read], self._target.outputs
        if self._target.has_phases:
            return float(np.linalg.norm(np.einsum("ic,irc->r", wanted.conj(), table)) ** 2)
        return float(np.vdot(np.abs(wanted), np.sqrt((table.real**2 + table.imag**2).sum(axis=1))) ** 2)

    def _wanted(self, state: np.ndarray) -> np.ndarray:
        """Return a right state. What the target leaves open is filled in from `state`."""
        if self._guess is not None:
            return self._guess
        table, wanted = state[self._read], self._target.outputs[:, None, :]
        likeliest = np.eye(table.shape[1])[np.round(np.linalg.norm(table, axis=(0, 2)), 9).argmax()]
        if self._target.has_phases:
            table = (wanted.conj() * table).sum(axis=(0, 2), keepdims=True)
        norms = np.linalg.norm(table, axis=1, keepdims=True)
        result = np.zeros(self.size, dtype=complex)
        result[self._read] = wanted * np.where(
            norms > 1e-6, table / np.maximum(norms, 1e-6), likeliest[:, None]
        )
        return result


def _as_it_runs(edit: Edit, context: _Context) -> Edit:
    """In a body that runs backwards, what is added after a gate comes before it."""
    return edit._replace(before=edit.after, after=edit.before) if context.is_inverted else edit


def _joined(outer: Controls, inner: Controls) -> Controls:
    if dict(outer).keys() & dict(inner):
        raise Unfit("it asks for a clbit twice")
    return outer + inner


def _inverse(ops: Sequence[_Op]) -> list[_Op]:
    return [_Op(matrix.conj().T, index) for matrix, index in reversed(ops)]


def _within(node: Node, context: _Context) -> tuple[_Context, int]:
    """Return the context of a sub-circuit, and how often it runs."""
    (controls, is_inverted), count, wires = context, 1, iter(node.wires)
    for modifier in reversed(node.bodies[0].modifiers):
        if isinstance(modifier, ControlModifier):
            controls += tuple(
                (next(wires), cast(int, modifier.ctrl_state) >> i & 1)
                for i in range(modifier.num_ctrl_qubits)
            )
        elif isinstance(modifier, InverseModifier):
            is_inverted = not is_inverted
        elif float(modifier.power).is_integer() and abs(modifier.power) * count <= _MAX_POWER:
            count, is_inverted = count * abs(int(modifier.power)), is_inverted != (modifier.power < 0)
        else:
            raise Unfit("it has a power that needs a matrix")
    return _Context(controls, is_inverted), count
