"""Rewrite a circuit in the few kinds of instruction that the simulators and the transpiler read alike.

What remains is standard gates, `UnitaryGate`, `MCXGate`, measure, reset, barrier, delay, store, if, switch,
and loops without a counter, each under its true name. Blocks are on the outermost circuit's own bits, and
that circuit declares every variable. An instruction of control flow lists every clbit that it reads.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import (
    AnnotatedOperation,
    Barrier,
    BoxOp,
    CircuitInstruction,
    ClassicalRegister,
    Clbit,
    ControlFlowOp,
    ControlModifier,
    Delay,
    ForLoopOp,
    Gate,
    Instruction,
    Operation,
    Parameter,
    ParameterExpression,
    Store,
    SwitchCaseOp,
)
from qiskit.circuit.classical import expr
from qiskit.circuit.library import C3XGate, StatePreparation, UnitaryGate
from qiskit.quantum_info import Operator

from pytest_qomino._circuits import classical, operations, stretches
from pytest_qomino._circuits.blocks import Block, Lowered, joined, unrolled, with_blocks
from pytest_qomino._circuits.gates import STANDARD_CLASSES
from pytest_qomino._circuits.modifiers import modified
from pytest_qomino._circuits.operations import finite
from pytest_qomino._circuits.private import append, without_object
from pytest_qomino._circuits.size import refuse_past_limit
from pytest_qomino._circuits.two_meanings import may_have_two_meanings
from pytest_qomino._core.errors import LimitError, UsageError
from pytest_qomino._core.limits import MAX_NESTED_BLOCKS


def lower(circuit: QuantumCircuit) -> QuantumCircuit:
    """Return an equal circuit, global phase included, on the same bits."""
    lowering = Lowering(circuit)
    return lowering.whole(circuit).circuit(lowering.frame)


class _Scope(NamedTuple):
    """Where a circuit lies: what its bits and variables stand for in the outermost one, and its origin."""

    outer: Mapping[Any, Any]
    path: tuple[int, ...] = ()
    parents: tuple[tuple[Operation, int], ...] = ()
    is_made_up: bool = False
    depth: int = 0


class Lowering:
    """The lowering of one circuit. If it `keeps_symbols`, angles and phases may hold parameters.

    A gate with no definition is refused, unless it `keeps_opaque`.

    Attributes:
        frame: An empty circuit with the bits, registers and variables that the result needs.
        doubtful: Every gate that was met whose definition may not be all that it means.
        opaque: Every gate that was kept though it has no definition.
    """

    def __init__(
        self, circuit: QuantumCircuit, *, keeps_symbols: bool = False, keeps_opaque: bool = False
    ) -> None:
        self._keeps_symbols, self._keeps_opaque = keeps_symbols, keeps_opaque
        self.opaque: list[Gate] = []
        self.frame = circuit.copy_empty_like(vars_mode="drop")
        self.doubtful: list[Operation] = []
        self._variables: dict[tuple[expr.Var, int], expr.Var] = {}
        self._stretch_names: set[str] = set()
        self._size = 0
        self._has_identity_rotation = False

    def whole(self, circuit: QuantumCircuit) -> Block:
        """Lower a circuit on the frame's own bits."""
        block = self._block(circuit, _Scope({bit: bit for bit in (*circuit.qubits, *circuit.clbits)}))
        if jumps := block.jumps():
            raise UsageError(f"The circuit has a {jumps.pop()} outside any loop. Take it out.")
        return block

    def _block(self, circuit: QuantumCircuit, scope: _Scope) -> Block:
        if circuit.num_declared_vars:
            own = {var: self._declare(var, scope.depth) for var in circuit.iter_declared_vars()}
            scope = scope._replace(outer={**scope.outer, **own})
        if circuit.num_declared_stretches:
            names = {one: self._name_stretch(one.name) for one in circuit.iter_declared_stretches()}
            scope = scope._replace(outer={**scope.outer, **names})
        outer, path, parents, is_made_up, depth = scope
        lowered: list[Lowered] = []
        phase = circuit.global_phase
        if not (self._keeps_symbols and isinstance(phase, ParameterExpression)):
            phase = finite(phase, "A circuit has the global phase")
        self._count(len(circuit.data) or 1)
        for index, instruction in enumerate(circuit.data):
            if depth:
                qubits = [outer[q] for q in instruction.qubits]
                clbits = [outer[c] for c in instruction.clbits]
                instruction = instruction.replace(qubits=qubits, clbits=clbits)
            origin = path if is_made_up else (*path, index)
            if instruction.is_standard_gate():
                lowered.append(Lowered(_standard(instruction, self._keeps_symbols), origin, parents))
                continue
            self._size -= 1
            with operations.reading(instruction.operation):
                block = self._expanded(Lowered(instruction, origin, parents), scope)
            lowered += block.instructions
            phase += block.phase
        return Block(lowered, phase)

    def _expanded(self, head: Lowered, scope: _Scope) -> Block:
        operation = head.instruction.operation
        qubits = head.instruction.qubits
        clbits = head.instruction.clbits
        kind = operations.built_in_class(operation)
        if isinstance(operation, ControlFlowOp) and kind is not None:
            return self._control_flow(head, kind, scope)
        plain: list[Instruction]
        if isinstance(operation, Store):
            plain = [Store(self._moved(operation.lvalue, scope), self._moved(operation.rvalue, scope))]
        elif isinstance(operation, AnnotatedOperation):
            return self._inside(head, self._annotated(operation), scope, is_made_up=True)
        elif (found := operations.plain_operations(operation, kind)) is not None:
            plain = found
            if kind is Delay:
                plain = stretches.marked(operation.params[0], plain, lambda s: scope.outer.get(s, s.name))
        elif self._keeps_opaque and operations.is_opaque(operation):
            angles = [self._angle(angle, operation.name) for angle in operation.params]
            self.opaque.append(gate := Gate(operation.name, operation.num_qubits, angles))
            vars(gate).update(operations.own_attributes(operation))
            plain = [gate]
        else:
            if may_have_two_meanings(operation):
                self.doubtful.append(operation)
            self._has_identity_rotation |= operations.is_identity_rotation(operation)
            is_synthesized = isinstance(operation, StatePreparation) and may_have_two_meanings(operation)
            if is_synthesized and not np.isfinite(np.array(operation.params, dtype=complex)).all():
                raise UsageError("A StatePreparation's amplitudes hold NaN or infinity. Give finite ones.")
            is_made_up = is_synthesized or getattr(operation, "definition", None) is None
            return self._inside(head, operations.definition_of(operation), scope, is_made_up=is_made_up)
        if isinstance(operation, UnitaryGate) and type(operation) is not UnitaryGate:
            _refuse_other_meaning(operation, plain[0])
        self._count(1)
        return Block(
            [
                head._replace(instruction=CircuitInstruction(op, qubits, clbits[: op.num_clbits]))
                for op in plain
            ]
        )

    def _angle(self, angle: object, name: str) -> float | ParameterExpression:
        if self._keeps_symbols and isinstance(angle, ParameterExpression):
            return angle
        return finite(angle, f"A {name!r} gate has the angle")

    def _inside(
        self, head: Lowered, body: QuantumCircuit, scope: _Scope, block: int = 0, *, is_made_up: bool = False
    ) -> Block:
        """Lower a definition or a block of `head`. Its own bits hide those around it."""
        instruction, is_made_up = head.instruction, is_made_up or scope.is_made_up
        bits = zip((*body.qubits, *body.clbits), (*instruction.qubits, *instruction.clbits), strict=True)
        # A block sees what is around it, and a definition only the variables that it captures.
        is_block = isinstance(instruction.operation, ControlFlowOp)
        seen = scope.outer if is_block or body.num_captured_vars else {}
        parents = head.parents if is_made_up else (*head.parents, (instruction.operation, block))
        return self._block(
            body, _Scope({**seen, **dict(bits)}, head.path, parents, is_made_up, scope.depth + 1)
        )

    def _control_flow(self, head: Lowered, kind: Any, scope: _Scope) -> Block:
        operation, empty = head.instruction.operation, QuantumCircuit()
        if sum(isinstance(parent, ControlFlowOp) for parent, _ in head.parents) >= MAX_NESTED_BLOCKS:
            raise LimitError(f"Control flow is nested over {MAX_NESTED_BLOCKS} deep. Flatten it.")
        if kind is BoxOp:
            if isinstance(operation.duration, float):
                finite(operation.duration, "A box has the duration")
            inner = self._inside(head, operation.blocks[0], scope)
            has_stretch = any(stretches.mark_of(one.instruction) for _, one in inner.located())
            if not has_stretch and self.frame.layout is None:
                return inner
            # A stretch reaches to its edges, and a device starts all at once.
            qubits = head.instruction.qubits
            edge = Block([head._replace(instruction=CircuitInstruction(Barrier(len(qubits)), qubits))])
            return joined([edge, inner, edge])
        if kind is ForLoopOp:
            values, counter, body = operation.params
            if counter is not None:
                return unrolled(head, [self._round(head, value, scope) for value in values], self._declare)
            before = self._size
            blocks = [self._inside(head, body, scope)]
            if not blocks[0].jumps():
                self._count((self._size - before) * (len(values) - 1))
                if not any(lowered.blocks for lowered in blocks[0].instructions):
                    return joined(blocks * len(values))
            bare: ControlFlowOp = ForLoopOp(values, None, empty)
        else:
            if kind is SwitchCaseOp:
                cases = [(labels, QuantumCircuit()) for labels, _ in operation.cases_specifier()]
                bare = SwitchCaseOp(self._moved(operation.target, scope), cases)
            else:
                bare = kind(self._moved(operation.condition, scope), *[empty] * len(operation.blocks))
            blocks = [self._inside(head, body, scope, index) for index, body in enumerate(operation.blocks)]
            if bare.name != "while_loop" and not any(True for _ in classical.resources(bare)):
                chosen = classical.chosen_block(bare, classical.Memory(), {})
                return Block([]) if chosen is None else blocks[chosen]
        bare_head = CircuitInstruction(bare, head.instruction.qubits, head.instruction.clbits)
        return Block([with_blocks(head._replace(instruction=bare_head), blocks)])

    def _round(self, head: Lowered, value: int, scope: _Scope) -> Block:
        _, counter, body = head.instruction.operation.params
        if isinstance(counter, Parameter):
            return self._inside(head, body.assign_parameters({counter: value}, strict=False), scope)
        if not 0 <= value < 2**counter.type.width:
            raise UsageError(
                f"The loop's value {value} does not fit its counter {counter.name!r}. Widen that."
            )
        outer = {**scope.outer, counter: expr.Value(int(value), counter.type)}
        return self._inside(head, body, scope._replace(outer=outer))

    def _annotated(self, operation: AnnotatedOperation) -> QuantumCircuit:
        base = operation.base_op
        body = QuantumCircuit(base.num_qubits, base.num_clbits)
        append(body, CircuitInstruction(base, body.qubits, body.clbits))
        for modifier in operation.modifiers:
            lowering = Lowering(body, keeps_symbols=self._keeps_symbols)
            body = modified(lowering.whole(body).circuit(lowering.frame), modifier)
            self.doubtful += lowering.doubtful
            self._has_identity_rotation |= lowering._has_identity_rotation
            if lowering._has_identity_rotation and isinstance(modifier, ControlModifier):
                raise UsageError(
                    "A controlled operation holds a PauliProductRotationGate about the identity. Its matrix"
                    " has a phase that its definition lacks, and under a control that shows. Write it as a"
                    " GlobalPhaseGate."
                )
        return body

    def _moved(self, node: object, scope: _Scope) -> Any:
        def outer(resource: Any) -> Any:
            if isinstance(resource, ClassicalRegister):
                return self._register([outer(clbit) for clbit in resource])
            if resource not in scope.outer:
                raise UsageError(
                    f"A condition or a store uses {getattr(resource, 'name', resource)}, which is neither a"
                    " clbit of the circuit nor a variable with a value. Add it with add_bits() or add_var()."
                )
            return scope.outer[resource]

        return classical.moved(node, outer)

    def _register(self, clbits: list[Clbit]) -> ClassicalRegister:
        for register in self.frame.cregs:
            if list(register) == clbits:
                return register
        self.frame.add_register(register := ClassicalRegister(name=self._free_name("alias"), bits=clbits))
        return register

    def _declare(self, variable: expr.Var, depth: int = 0) -> expr.Var:
        if (variable, depth) not in self._variables:  # Two scopes of one depth are never open at once.
            name = self._free_name(variable.name)
            own = variable if name == variable.name else expr.Var.new(name, variable.type)
            self.frame.add_uninitialized_var(own)
            self._variables[variable, depth] = own
        return self._variables[variable, depth]

    def _name_stretch(self, name: str) -> str:
        """Two scopes may each declare a stretch of one name, and so may the rounds of a loop."""
        taken = self._stretch_names
        while name in taken:
            name = f"{name}_{len(taken)}"
        taken.add(name)
        return name

    def _free_name(self, name: str) -> str:
        named: Iterable[Any] = (*self.frame.qregs, *self.frame.cregs, *self.frame.iter_vars())
        taken = {one.name for one in named}
        return next(free for i in range(len(taken) + 1) if (free := f"{name}{i or ''}") not in taken)

    def _count(self, more: int) -> None:
        self._size = refuse_past_limit(self._size + more)


def _standard(instruction: CircuitInstruction, keeps_symbols: bool) -> CircuitInstruction:
    """Return a standard gate as the circuit holds it, whatever was done to its Python object."""
    name, angles = instruction.name, instruction.params
    for angle in angles:
        is_ordinary = type(angle) is float and abs(angle) < 1e9
        if not is_ordinary and not (keeps_symbols and isinstance(angle, ParameterExpression)):
            finite(angle, f"A {name!r} gate has the angle")
    kind: type[Any] = STANDARD_CLASSES.get(name) or C3XGate
    if not kind.__subclasses__():  # Then its object, which is slow to make, can tell nothing more.
        return without_object(instruction, kind)
    operation = instruction.operation
    if operation.base_class is kind and operation.name == name and (not angles or operation.params == angles):
        return instruction
    plain = kind(*angles, label=instruction.label)
    if operation.base_class is not kind:
        with operations.reading(operation):
            _refuse_other_meaning(operation, plain)
    return CircuitInstruction(plain, instruction.qubits)


def _refuse_other_meaning(operation: Any, plain: Any) -> None:
    """Raise unless a gate of a derived class does what `plain` does, by its matrix and by its definition."""
    matrices = [operation.to_matrix()]
    if operation.definition is not None:
        matrices.append(Operator(lower(operation.definition)).data)
    if not all(np.allclose(matrix, plain.to_matrix(), rtol=0, atol=1e-7) for matrix in matrices):
        raise operations.ambiguous(operation, plain.base_class)
