"""Take a `Machine` through a circuit's steps. Feed-forward is one more condition on each gate."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from qiskit.circuit import ClassicalRegister, Clbit, IfElseOp
from qiskit.circuit.classical import expr, types

from pytest_qomino._boolean.circuits.machine import Machine
from pytest_qomino._boolean.circuits.moves import moves_of
from pytest_qomino._boolean.functions.algebra import Function
from pytest_qomino._boolean.functions.angles import TICK, ticks_of
from pytest_qomino._circuits.classical import Memory, chosen_block, evaluate, store
from pytest_qomino._core.errors import Unfit
from pytest_qomino._core.progress import progress
from pytest_qomino._exact.steps import Event, GateSequence, Step, steps_of

_MAX_MEMORIES = 1024
_MAX_ROUNDS = 2000
_Op = expr.Binary.Op

Listener = Callable[[int, Function], None]
"""Hears of each controlled gate outside control flow: its number among the gates, and where it fires."""

_Cell = int | tuple[Any, int]
"""One bit of the memory: a clbit's index, or a variable and a place in it."""


def run(machine: Machine, steps: Sequence[Step], listener: Listener | None = None) -> dict[int, Function]:
    """Apply the steps, and return the value of each clbit that they write."""
    runner = _Runner(machine)
    num_gates = 0
    for index, step in enumerate(steps):
        if isinstance(step, Event):
            runner.event(step, machine.algebra.true, (index,))
        else:
            runner.gates(step, machine.algebra.true, listener, first_gate=num_gates)
            num_gates += len(step.gates)
    return {cell: value for cell, value in runner.memory.items() if isinstance(cell, int)}


class _Runner:
    def __init__(self, machine: Machine) -> None:
        self._machine, self._algebra = machine, machine.algebra
        self.memory: dict[_Cell, Function] = {}

    def gates(
        self, sequence: GateSequence, where: Function, listener: Listener | None = None, first_gate: int = 0
    ) -> None:
        machine, moves = self._machine, moves_of(sequence)
        if sequence.phase:
            machine.phase.add(where, ticks_of(sequence.phase))
            machine.loss += TICK
        for done, move in enumerate(moves):
            if done % 1024 == 1023:
                progress(done, len(moves), "gates on all inputs at once")
            if listener is not None and (firing := machine.firing(move)) is not None:
                listener(first_gate + move.gate, firing)
            machine.apply(move, where)

    def event(self, event: Event, where: Function, position: tuple[int, ...]) -> None:
        """`position` tells each measurement from all others, in the same way in every run."""
        machine, operation, name = self._machine, event.operation, event.operation.name
        if name == "measure":
            self._write(event.clbits[0], machine.measure(event.wires[0], where, position), where)
        elif name == "reset":
            machine.reset(event.wires[0], where, position)
        elif name == "store":
            self._store(event, where)
        elif isinstance(operation, IfElseOp):
            holds = where & self._truth(operation.condition, event)
            self._block(event, 0, holds, (*position, 0))
            if len(operation.blocks) > 1:
                self._block(event, 1, where ^ holds, (*position, 1))
        elif name == "switch_case":
            chosen = dict.fromkeys(range(len(operation.blocks)), self._algebra.false)
            for condition, memory in self._memories([operation.target], event):
                if (block := chosen_block(operation, memory, event.clbit_of)) is not None:
                    chosen[block] ^= condition
            for number, condition in chosen.items():
                self._block(event, number, where & condition, (*position, number))
        elif name == "for_loop" and len(operation.params[0]) <= _MAX_ROUNDS:
            for number in range(len(operation.params[0])):
                self._block(event, 0, where, (*position, number))
        else:
            raise Unfit("it has a loop whose rounds depend on measurements, or are very many")

    def _block(self, event: Event, number: int, where: Function, position: tuple[int, ...]) -> None:
        if not self._machine.is_possible(where):
            return
        for index, step in enumerate(steps_of(event.operation.blocks[number], event.wires, event.clbits)):
            if isinstance(step, Event):
                self.event(step, where, (*position, index))
            else:
                self.gates(step, where)

    def _read(self, cell: _Cell) -> Function:
        return self.memory.get(cell, self._algebra.false)

    def _write(self, cell: _Cell, value: Function, where: Function) -> None:
        self.memory[cell] = self._algebra.choice(where, value, self._read(cell))

    def _truth(self, node: Any, event: Event) -> Function:
        """Return where a condition holds. Parities and the like are followed as they are, at any width."""
        algebra = self._algebra
        if isinstance(node, expr.Binary) and node.left.type.kind is types.Bool:
            if node.op in (_Op.BIT_XOR, _Op.NOT_EQUAL):
                return self._truth(node.left, event) ^ self._truth(node.right, event)
            if node.op == _Op.BIT_AND:
                return self._truth(node.left, event) & self._truth(node.right, event)
            if node.op == _Op.BIT_OR:
                return self._truth(node.left, event) | self._truth(node.right, event)
        memories = self._memories([node], event)
        return algebra.one_of(one for one, memory in memories if evaluate(node, memory, event.clbit_of))

    def _store(self, event: Event, where: Function) -> None:
        target, source = event.operation.lvalue, event.operation.rvalue
        cells = list(_cells(target, event))
        if target.type.kind is types.Bool and not isinstance(target, expr.Index):
            self._write(cells[0], self._truth(source, event), where)
            return
        values = dict.fromkeys(cells, self._algebra.false)
        for condition, memory in self._memories([target, source], event):
            after = store(target, evaluate(source, memory, event.clbit_of), memory, event.clbit_of)
            for cell in values:
                if _bit_in(after, cell):
                    values[cell] ^= condition
        for cell, value in values.items():
            self._write(cell, value, where)

    def _memories(self, nodes: Sequence[Any], event: Event) -> list[tuple[Function, Memory]]:
        """Return each content that the cells in these expressions can have, and where they have it."""
        found = [(self._algebra.true, Memory())]
        for cell in dict.fromkeys(cell for node in nodes for cell in _cells(node, event)):
            split = []
            for condition, memory in found:
                is_one = condition & self._read(cell)
                split += [(condition ^ is_one, memory), (is_one, _with_one(memory, cell))]
            found = [
                (condition, memory) for condition, memory in split if self._machine.is_possible(condition)
            ]
            if len(found) > _MAX_MEMORIES:
                raise Unfit(f"a condition reads bits that take over {_MAX_MEMORIES:,} values")
        return found


def _cells(node: Any, event: Event) -> Iterator[_Cell]:
    for variable in expr.iter_vars(expr.lift(node[0] if isinstance(node, tuple) else node)):
        if isinstance(variable.var, Clbit):
            yield event.clbit_of[variable.var]
        elif isinstance(variable.var, ClassicalRegister):
            yield from (event.clbit_of[clbit] for clbit in variable.var)
        elif variable.type.kind is types.Bool:
            yield variable.var, 0
        elif variable.type.kind is types.Uint:
            yield from ((variable.var, place) for place in range(variable.type.width))
        else:
            raise Unfit("it has a variable that is no whole number")


def _with_one(memory: Memory, cell: _Cell) -> Memory:
    if isinstance(cell, int):
        return memory.with_clbit(cell, 1)
    (variable, place), values = cell, dict(memory.variables)
    values[variable] = values.get(variable, 0) | 1 << place
    return Memory(memory.clbits, frozenset(values.items()))


def _bit_in(memory: Memory, cell: _Cell) -> int:
    if isinstance(cell, int):
        return memory.clbits >> cell & 1
    variable, place = cell
    return int(dict(memory.variables).get(variable, 0)) >> place & 1
