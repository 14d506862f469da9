"""A circuit as its author wrote it: a tree of gates, sub-circuits and blocks, with their lines of source."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import (
    AnnotatedOperation,
    CircuitInstruction,
    Clbit,
    ControlledGate,
    ControlModifier,
    Gate,
    Instruction,
    Operation,
    Qubit,
)

from pytest_qomino._circuits.blocks import blocks_of
from pytest_qomino._circuits.operations import module_of
from pytest_qomino._circuits.origins import Origin, origins_of
from pytest_qomino._circuits.program import IDLING

_BLOCK_NAMES = {"if_else": "if", "for_loop": "for", "while_loop": "while"}


@dataclass(eq=False)
class Body:
    """The whole circuit, one use of a sub-circuit, or a block of control flow.

    Attributes:
        wire_of: The outermost index of each qubit that a gate here may take. A `with` block may take all
            those around it.
        modifiers: The controls, inverses and powers under which a sub-circuit is used.
        num_uses: How often the whole circuit uses a sub-circuit of this name.
    """

    circuit: QuantumCircuit
    parent: "Node | None"
    name: str
    wire_of: dict[Qubit, int]
    clbits: Sequence[Clbit]
    modifiers: Sequence[Any] = ()
    nodes: "list[Node]" = field(default_factory=list)
    num_uses: int = 1

    def __post_init__(self) -> None:
        self.qubits = list(self.wire_of)


@dataclass(eq=False)
class Node:
    """One instruction of a body. `bodies` are its definition, if that is the user's, or its blocks."""

    instruction: CircuitInstruction
    body: Body
    index: int
    origin: Origin
    bodies: list[Body] = field(default_factory=list)

    @property
    def ancestors(self) -> "list[Node]":
        """The nodes that hold this one, the outermost first, and then itself."""
        return [*(self.body.parent.ancestors if self.body.parent else ()), self]

    @property
    def path(self) -> tuple[int, ...]:
        return tuple(node.index for node in self.ancestors)

    @property
    def wires(self) -> list[int]:
        return [self.body.wire_of[qubit] for qubit in self.instruction.qubits]

    @property
    def place(self) -> str | None:
        """The line that added it; for a gate in a library's circuit, the line that added that."""
        return next((n.origin.marks[0].place for n in reversed(self.ancestors) if n.origin.marks), None)


class Outline:
    """`nodes` holds every instruction but barriers and delays, each before those within it."""

    def __init__(self, circuit: QuantumCircuit) -> None:
        self.nodes: list[Node] = []
        self._uses: dict[str, list[Body]] = defaultdict(list)
        wire_of = {qubit: wire for wire, qubit in enumerate(circuit.qubits)}
        self.top = self._filled(Body(circuit, None, "", wire_of, list(circuit.clbits)))
        for bodies in self._uses.values():
            for body in bodies:
                body.num_uses = len(bodies)

    def at(self, path: Sequence[int]) -> Node:
        """Return the deepest node on a lowered instruction's path that the path tells for certain."""
        node = self.top.nodes[path[0]]
        for index in path[1:]:
            if len(node.bodies) != 1 or node.bodies[0].modifiers:
                break
            node = node.bodies[0].nodes[index]
        return node

    def _filled(self, body: Body, around: Iterator[Origin] | None = None) -> Body:
        """`around` goes on with the origins of the circuit that holds a block."""
        origins = around or iter(origins_of(body.circuit) or ())
        for index, instruction in enumerate(body.circuit.data):
            node = Node(instruction, body, index, next(origins, Origin()))
            body.nodes.append(node)
            if instruction.name not in IDLING:
                self.nodes.append(node)
            if instruction.is_standard_gate():
                continue
            for number, block in enumerate(blocks_of(instruction)):
                node.bodies.append(self._filled(_block(node, block, number), origins))
            if (inside := opened(instruction.operation)) is not None:
                operation, modifiers = inside
                definition = operation.definition
                wires = node.wires[len(node.wires) - definition.num_qubits :]
                wire_of = dict(zip(definition.qubits, wires, strict=True))
                inner = Body(definition, node, name_of(operation), wire_of, definition.clbits, modifiers)
                self._uses[inner.name].append(inner)
                node.bodies.append(self._filled(inner))
        return body


def opened(operation: Any) -> tuple[Any, list[Any]] | None:
    """Return the user's own sub-circuit in an operation, and the modifiers on it. Qiskit's stay shut."""
    base: Operation | None
    if isinstance(operation, AnnotatedOperation):
        base, modifiers = operation.base_op, operation.modifiers
    elif type(operation) is ControlledGate:
        base = operation.base_gate
        modifiers = [ControlModifier(operation.num_ctrl_qubits, operation.ctrl_state)]
    else:
        kind = getattr(operation, "base_class", type(operation))
        is_own = kind in (Gate, Instruction) or not module_of(operation).startswith("qiskit.")
        is_own |= module_of(operation).startswith("qiskit.qasm2")
        return (operation, []) if is_own and getattr(operation, "definition", None) is not None else None
    inside = opened(base)
    if inside is None or inside[0].definition.num_parameters:  # Binding may not reach a base.
        return None
    return inside[0], [*inside[1], *modifiers]


def name_of(operation: Operation) -> str:
    """Return a name that is the same in every run. Qiskit numbers unnamed circuits across the process."""
    name = str(getattr(operation, "label", None) or operation.name)
    if name.startswith("exp(-it "):  # Qiskit's own label, which spells out the whole Hamiltonian.
        return str(operation.name)
    return "an unnamed circuit" if "circuit-" in name else name[:40]


def _block(node: Node, block: QuantumCircuit, number: int) -> Body:
    instruction, around = node.instruction, node.body
    kind = _BLOCK_NAMES.get(instruction.name, instruction.name)
    if kind == "switch_case":
        kind = f"case {number}"
    elif kind == "if" and number == 1:
        kind = "else"
    name = f"the {kind} block at {node.index}"
    if (tuple(block.qubits), tuple(block.clbits)) == (instruction.qubits, instruction.clbits):
        return Body(block, node, name, around.wire_of, around.clbits)
    return Body(block, node, name, dict(zip(block.qubits, node.wires, strict=True)), block.clbits)
