"""Branches, loops and subroutines: followed here where they are known, and else left to the circuit."""

import contextlib
from collections import ChainMap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from openqasm3 import ast
from qiskit.circuit import ClassicalRegister, Store
from qiskit.circuit.classical import expr

from pytest_qomino._circuits.qasm3 import durations, integers, operators
from pytest_qomino._circuits.qasm3.expressions import as_tuple
from pytest_qomino._circuits.qasm3.memory import Variable
from pytest_qomino._circuits.qasm3.refusals import Invalid, Lacking
from pytest_qomino._circuits.qasm3.statements import Statements
from pytest_qomino._circuits.qasm3.values import (
    FLOAT,
    INT,
    Type,
    Word,
    is_live,
    node_of,
    settled,
    truth,
    whole,
)
from pytest_qomino._circuits.size import refuse_past_limit
from pytest_qomino._core.limits import MAX_INSTRUCTIONS

_FLAG = Type("uint", 1)  # Aer has no Boolean variables.


class Jump(Exception):
    """Leaves the statements that a break, continue, return or end skips, up to a block of the circuit."""


class _Break(Jump):
    pass


class _Continue(Jump):
    pass


class _Return(Jump):
    pass


@dataclass
class _Loop:
    """A loop under way. With a `flag`, each round is a loop of its own, and a break must leave two."""

    node: Any
    depth: int
    is_live: bool
    flag: Any = None


class ProgramReader(Statements):
    """Reads a whole program."""

    _loop: _Loop | None = None
    _result: Variable | None = None
    _return_depth = 0

    def step(self, node: ast.Statement) -> None:
        match node:
            case ast.BranchingStatement():
                self._branch(node)
            case ast.SwitchStatement():
                self._switch(node)
            case ast.ForInLoop():
                self._for(node)
            case ast.WhileLoop():
                self._while(node)
            case ast.BreakStatement() | ast.ContinueStatement():
                self._jump(isinstance(node, ast.BreakStatement))
            case ast.ReturnStatement():
                if self.memory.depth > self._return_depth:
                    raise Lacking("a return under a condition that is decided at run time")
                if node.expression is not None:
                    self.assign(self._result, [], node.expression)
                raise _Return
            case ast.EndStatement():
                if self.memory.depth:
                    raise Lacking("an end under a condition that is decided at run time")
                raise Jump
            case ast.Box():
                self._box(node)
            case ast.CompoundStatement():
                self._inside(node.statements)
            case _:
                super().step(node)

    def run_routine(self, routine: ast.SubroutineDefinition, arguments: list[Any]) -> Any:
        name = routine.name.name
        if len(arguments) != len(routine.arguments):
            raise Invalid(f"{name!r} takes {len(routine.arguments)} arguments, not {len(arguments)}")
        names = ChainMap({}, self.seen_by_definitions())
        lent = []  # For each mutable array: the caller's variable, the picks into it, and our copy.
        for formal, actual in zip(routine.arguments, arguments, strict=True):
            if isinstance(getattr(formal, "type", None), ast.ArrayReferenceType):
                names[formal.name.name] = self._array_argument(formal, actual)
                if not names[formal.name.name].is_constant:
                    lent.append((*self.place(actual), names[formal.name.name]))
            else:
                is_real = isinstance(getattr(formal, "type", None), (ast.FloatType, ast.AngleType))
                value = self.value_for(FLOAT if is_real else INT, actual)
                with self.scope(names):
                    self.bind(formal.name.name, self._argument(formal, value))
        result = None
        before = (self._loop, self._result, self._return_depth)
        with self.scope(names), contextlib.suppress(_Return):
            if routine.return_type is not None:
                result = self.variable(name, routine, routine.return_type)
                self.memory.declare(result, None, is_global=False)
            self._loop, self._result, self._return_depth = None, result, self.memory.depth
            self.run(routine.body)
            if result is not None:
                raise Invalid(f"{name!r} ends without a return")
        self._loop, self._result, self._return_depth = before
        for variable, picks, copy in lent:
            self.memory.write(variable, picks, copy.value)
        return None if result is None else self.memory.read(result)

    def _argument(self, formal: Any, value: Any) -> Any:
        if isinstance(formal, ast.ClassicalArgument):
            variable = self.variable(formal.name.name, formal, formal.type)
            self.memory.declare(variable, value, is_global=False)
            return variable
        size = 1 if formal.size is None else self.size(formal.size)
        qubits = as_tuple(value)
        if len(qubits) != size or not all(qubit in self.memory.circuit.qubits for qubit in qubits):
            raise Invalid(f"the argument {formal.name.name!r} takes {size} qubits")
        return qubits[0] if formal.size is None else qubits

    def _array_argument(self, formal: Any, actual: Any) -> Variable:
        part = value = self.value(actual)
        shape = []
        while isinstance(part, list):
            shape.append(len(part))
            part = part[0] if part else None
        if not shape:
            raise Invalid(f"the argument {formal.name.name!r} takes an array")
        kind = replace(self.type_of(formal.type.base_type), shape=tuple(shape))
        is_constant = formal.access is None or formal.access.name != "mutable"
        return Variable(formal.name.name, kind, value, formal, self.memory.depth, is_constant=is_constant)

    def _inside(self, statements: Sequence[Any]) -> None:
        with self.scope(self.names.new_child()):
            self.run(statements)

    @contextlib.contextmanager
    def _block(self, builder: Any, is_first: bool = True) -> Iterator[Any]:
        """Enter a block of the circuit. A jump within it has become an instruction, and ends it."""
        with self.memory.block(builder, is_first) as entered, contextlib.suppress(_Break, _Continue):
            yield entered

    def _box(self, node: ast.Box) -> None:
        """A box only tells a compiler how to schedule. It is kept on physical qubits, and round a stretch."""
        circuit = self.memory.circuit
        is_physical = self.has_physical_qubits or not circuit.num_qubits
        if not is_physical and not (self.memory.has_stretches and _holds(node.body, ast.DelayInstruction)):
            self._inside(node.body)
            return
        if _holds(node.body, ast.BreakStatement, ast.ContinueStatement, ast.ReturnStatement):
            raise Lacking(
                "a break, continue or return in a box with delays, beside a stretch, or on physical qubits"
            )
        timing = {}
        if is_physical and node.duration is not None:
            length = durations.delay(self.value(node.duration))
            if length.unit != "expr":
                timing = {"duration": length.duration, "unit": length.unit}
        with self._block(circuit.box(**timing)):
            self._inside(node.body)

    def _branch(self, node: ast.BranchingStatement) -> None:
        condition = truth(self.value(node.condition))
        if not is_live(condition):
            self._inside(node.if_block if condition else node.else_block)
            return
        with self._block(self.memory.circuit.if_test(_simplest(condition.value))) as otherwise:
            self._inside(node.if_block)
        if node.else_block:
            with self._block(otherwise, is_first=False):
                self._inside(node.else_block)

    def _switch(self, node: ast.SwitchStatement) -> None:
        target = settled(self.value(node.target))
        cases = [([self.whole(one, "a case") for one in labels], body) for labels, body in node.cases]
        if not is_live(target):
            chosen = next(
                (body for labels, body in cases if whole(target, "a switch") in labels), node.default
            )
            self._inside(chosen.statements if chosen else [])
            return
        width = target.type.width
        least = -(2 ** (width - 1)) if target.type.kind == "int" else 0
        for labels, _ in cases:
            for label in labels:
                operators.binary("==", target, label)  # It refuses what tools disagree on.
            labels[:] = [label % 2**width for label in labels if least <= label < least + 2**width]
        if not any(labels for labels, _ in cases):
            self._inside(node.default.statements if node.default else [])
            return
        self.memory.note()
        with self.memory.circuit.switch(node_of(target, width)) as case:
            for labels, body in [*cases, ([case.DEFAULT], node.default)]:
                if labels and body:
                    with self._block(case(*labels), is_first=False):
                        self._inside(body.statements)

    def _for(self, node: ast.ForInLoop) -> None:
        circuit = self.memory.circuit
        values = self._values(node.set_declaration, self.type_of(node.type))
        num_rounds = len(values[: MAX_INSTRUCTIONS + 1])  # A longer range may be too long for len().
        if id(node) in self.memory.live:
            refuse_past_limit(num_rounds)
        if not values:
            return
        if _repeats_itself(node):
            with self._block(circuit.for_loop(range(len(values)), None)), self._looping(node, is_live=True):
                self._inside(node.block)
        elif id(node) not in self.memory.live:
            if not _holds(node.block, ast.BreakStatement, ast.ReturnStatement, ast.EndStatement):
                refuse_past_limit(num_rounds)
            with self._looping(node, is_live=False), contextlib.suppress(_Break):
                for value in values:
                    with contextlib.suppress(_Continue):
                        self._round(node, value)
        else:
            self._unroll_with_jumps(node, values)

    def _unroll_with_jumps(self, node: ast.ForInLoop, values: Sequence[Any]) -> None:
        """A break needs a loop of one round around all rounds to leave, and a continue one around each."""
        circuit = self.memory.circuit
        flag = None
        if _holds(node.block, ast.ContinueStatement):
            flag = self.memory.new_var("broken", _FLAG, 0)
        with self._block(circuit.for_loop(range(1), None)), self._looping(node, is_live=True, flag=flag):
            for value in values:
                if flag is None:
                    self._round(node, value)
                    continue
                with self._block(circuit.for_loop(range(1), None)):
                    self._round(node, value)
                with self._block(circuit.if_test(expr.equal(flag, 1))):
                    circuit.break_loop()
                    self.memory.note()

    def _values(self, node: ast.QASMNode, kind: Type) -> Sequence[Any]:
        if isinstance(node, ast.RangeDefinition):
            return self.span(node)
        if isinstance(node, ast.DiscreteSet):
            values: Any = [self.value_for(kind, one) for one in node.values]
        else:
            values = self.value(node)
        if isinstance(values, Word) and values.type.kind == "bit":
            if is_live(values):  # The body may write to the register.
                values = Word(self.memory.new_var("bits", values.type, values), values.type)
            return [integers.bit_of(values, place) for place in range(values.type.width)]
        if not isinstance(values, list):
            raise Invalid("a for loop takes a range, a set, an array or a register of bits")
        if any(map(is_live, values)):
            raise Lacking("a loop over a set that is known only at run time")
        return values

    def _round(self, node: ast.ForInLoop, value: Any) -> None:
        self.count(1)
        counter = self.variable(node.identifier.name, node.identifier, node.type)
        self.memory.declare(counter, value, is_global=False)
        with self.scope(self.names.new_child({counter.name: counter})):
            self._inside(node.block)

    def _while(self, node: ast.WhileLoop) -> None:
        calls = self.num_calls
        condition = truth(self.value_in_place(node.while_condition))
        if id(node) not in self.memory.live:
            with self._looping(node, is_live=False), contextlib.suppress(_Break):
                while condition is True:
                    self.count(1)
                    with contextlib.suppress(_Continue):
                        self._inside(node.block)
                    condition = truth(self.value_in_place(node.while_condition))
            if not is_live(condition):
                return
        if self.num_calls > calls and _holds([node.while_condition], ast.FunctionCall):
            raise Lacking(
                "a call of a subroutine in the condition of a while loop that is decided at run time"
            )
        if condition is False:
            return
        live = _simplest(condition.value) if is_live(condition) else expr.lift(True)
        with self._block(self.memory.circuit.while_loop(live)), self._looping(node, is_live=True):
            self._inside(node.block)

    @contextlib.contextmanager
    def _looping(
        self, node: ast.ForInLoop | ast.WhileLoop, is_live: bool, flag: Any = None
    ) -> Iterator[None]:
        before, self._loop = self._loop, _Loop(node, self.memory.depth, is_live, flag)
        try:
            yield
        finally:
            self._loop = before

    def _jump(self, is_break: bool) -> None:
        loop, circuit = self._loop, self.memory.circuit
        if loop is None:
            raise Invalid("a break or continue lies outside any loop")
        if loop.is_live:
            if is_break and loop.flag is not None:
                self.memory.add(Store(loop.flag, expr.lift(1)))
            if is_break:
                circuit.break_loop()
            else:
                circuit.continue_loop()
            self.memory.note()
        elif self.memory.depth > loop.depth:
            raise self.memory.make_live(loop.node)
        raise _Break if is_break else _Continue


def _simplest(node: expr.Expr) -> Any:
    """Return a condition as a pair where it can be one. More devices and passes take that form."""
    is_negated = isinstance(node, expr.Unary) and node.op == expr.Unary.Op.LOGIC_NOT
    bit = node.operand if is_negated else node
    if isinstance(bit, expr.Var) and not bit.standalone:
        return bit.var, not is_negated
    is_equality = isinstance(node, expr.Binary) and node.op == expr.Binary.Op.EQUAL
    if is_equality and isinstance(node.left, expr.Var) and isinstance(node.right, expr.Value):
        return (node.left.var, node.right.value) if isinstance(node.left.var, ClassicalRegister) else node
    return node


def _nodes(node: object) -> Iterator[ast.QASMNode]:
    if isinstance(node, ast.QASMNode):
        yield node
        node = list(vars(node).values())
    if isinstance(node, (list, tuple)):
        for inner in node:
            yield from _nodes(inner)


def _holds(nodes: Sequence[Any], *kinds: Any) -> bool:
    return any(isinstance(node, kinds) for node in _nodes(nodes))


def _repeats_itself(loop: ast.ForInLoop) -> bool:
    """Tell whether every round is the same instructions, so that one stands for all."""
    changing = (ast.ClassicalAssignment, ast.FunctionCall, ast.ReturnStatement, ast.EndStatement)
    return not any(
        isinstance(node, changing) or (isinstance(node, ast.Identifier) and node.name == loop.identifier.name)
        for node in _nodes(loop.block)
    )
