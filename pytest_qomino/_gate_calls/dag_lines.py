"""The lines of source behind a DAG's nodes, and how they pass to and from a circuit.

A `DAGCircuit` takes no attribute and no weak reference, so a table holds each DAG that has lines, until
nothing else does. Native passes edit a DAG unheard. So a node gets an origin only from an entry with its own
number, name, qubits and angles.
"""

import itertools
import sys
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction
from qiskit.dagcircuit import DAGCircuit, DAGOpNode

from pytest_qomino._circuits.blocks import blocks_of
from pytest_qomino._circuits.origins import Origin, note_origins, origins_of
from pytest_qomino._gate_calls.qiskit_internals import instruction_of, node_id

_FEW = 8


@dataclass
class DagLines:
    """For each node its origin and, after one of control flow, those in its blocks."""

    dag: DAGCircuit
    entries: dict[int, tuple[Hashable, list[Origin]]] = field(default_factory=dict)

    def note(self, node: DAGOpNode, origins: list[Origin]) -> None:
        self.entries[node_id(node)] = _key(node), origins

    def forget(self, node: DAGOpNode) -> None:
        self.entries.pop(node_id(node), None)

    def origins(self, node: DAGOpNode) -> list[Origin]:
        size = _size(instruction_of(node)) if node.is_control_flow() else 1
        key, origins = self.entries.get(node_id(node), (None, []))
        return origins if len(origins) == size and key == _key(node) else [Origin()] * size


class _Table:
    def __init__(self) -> None:
        self.by_id: dict[int, DagLines] = {}
        self._next_sweep = _FEW

    def add(self, dag: DAGCircuit) -> DagLines:
        if len(self.by_id) >= self._next_sweep:
            ours_alone = _num_references(DagLines(DAGCircuit()))
            for key, lines in list(self.by_id.items()):
                if _num_references(lines) <= ours_alone:
                    self.by_id.pop(key, None)
            self._next_sweep = 2 * len(self.by_id) + _FEW
        return self.by_id.setdefault(id(dag), DagLines(dag))


_table = _Table()


def _num_references(lines: DagLines) -> int:
    return sys.getrefcount(lines.dag)


def has_lines(dag: object) -> bool:
    return id(dag) in _table.by_id


def lines_of(dag: DAGCircuit) -> DagLines:
    return _table.by_id.get(id(dag)) or _table.add(dag)


def forget_all() -> None:
    _table.by_id.clear()


def carry_to_dag(circuit: QuantumCircuit, dag: DAGCircuit) -> None:
    """Give the lines of a circuit to the DAG just made of it, whose nodes are numbered in the same order."""
    origins = origins_of(circuit)
    if origins is None or not any(origin.marks or origin.bound for origin in origins):
        return
    lines, left = lines_of(dag), iter(origins)
    for instruction, node in zip(circuit.data, dag.op_nodes(), strict=False):
        own = list(itertools.islice(left, _size(instruction)))
        if (node.name, node.qargs) == (instruction.name, instruction.qubits):
            lines.note(node, own)


def carry_to_circuit(dag: DAGCircuit, circuit: QuantumCircuit) -> None:
    """Give the lines of a DAG to the circuit just made of it. Equal gates cannot have changed places."""
    if not has_lines(dag):
        return
    lines = lines_of(dag)
    waiting = {key: iter(nodes) for key, nodes in _by_key(dag.topological_op_nodes()).items()}
    origins: list[Origin] = []
    for instruction in circuit.data:
        node = next(waiting.get(_key(DAGOpNode.from_instruction(instruction)), iter(())), None)
        origins += [Origin()] * _size(instruction) if node is None else lines.origins(node)
    note_origins(circuit, origins)


def carry_to_successor(old: DAGCircuit, new: DAGCircuit) -> None:
    """Give the lines of a pass's input to its output, for each gate that stands in both equally often.

    The line that copied such a gate comes after its own, as that of a `compose` does.
    """
    before, after = lines_of(old), lines_of(new)
    earlier = _by_key(old.topological_op_nodes())
    for key, nodes in _by_key(new.topological_op_nodes()).items():
        if len(nodes) != len(earlier.get(key, ())):
            continue
        for source, node in zip(earlier[key], nodes, strict=True):
            first, then = before.origins(source), after.origins(node)
            if len(first) == len(then):
                after.note(node, list(map(_joined, first, then)))


def _joined(first: Origin, then: Origin) -> Origin:
    if then.marks[: len(first.marks)] == first.marks:
        return then
    return first._replace(marks=first.marks + then.marks)


def _by_key(nodes: Iterable[DAGOpNode]) -> dict[Hashable, list[DAGOpNode]]:
    grouped = defaultdict(list)
    for node in nodes:
        grouped[_key(node)].append(node)
    return grouped


def _key(node: DAGOpNode) -> Hashable:
    return node.name, node.qargs, tuple(node.params) if node.is_standard_gate() else ()


def _size(instruction: CircuitInstruction) -> int:
    """Count the instruction and those in its blocks."""
    return 1 + sum(_size(inner) for block in blocks_of(instruction) for inner in block.data)
