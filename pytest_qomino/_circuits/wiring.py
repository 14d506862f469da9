"""Which wires of a lowered circuit meet, and moving a circuit onto other wires."""

from collections.abc import Iterable, Iterator, Sequence

import rustworkx
from qiskit import QuantumCircuit, QuantumRegister
from qiskit.circuit import Barrier, CircuitInstruction, Clbit

from pytest_qomino._circuits.blocks import is_lowered_gate
from pytest_qomino._circuits.operations import declare_like
from pytest_qomino._circuits.private import append
from pytest_qomino._circuits.program import IDLING, Program, walk


def links_of(circuit: QuantumCircuit) -> set[tuple[int, int]]:
    """Return the pairs of wires that share a gate; a wider gate links its last wire with each other one."""
    return {
        (wire, wires[-1])
        for instruction, wires in walk(circuit)
        if len(wires) > 1 and instruction.name != "barrier" and not instruction.is_control_flow()
        for wire in wires[:-1]
    }


def busy_wires(circuit: QuantumCircuit) -> set[int]:
    """Return the wires that do more than wait."""
    return {wire for instruction, wires in walk(circuit) if instruction.name not in IDLING for wire in wires}


def groups_of(wires: Iterable[int], links: Iterable[tuple[int, int]]) -> list[list[int]]:
    """Return the connected groups of `wires`."""
    graph: rustworkx.PyGraph = rustworkx.PyGraph()
    node = {wire: graph.add_node(wire) for wire in wires}
    graph.extend_from_edge_list([(node[first], node[second]) for first, second in links])
    return sorted(sorted(graph[one] for one in group) for group in rustworkx.connected_components(graph))


def on_wires(
    circuit: QuantumCircuit, wires: Sequence[int], clbits: Sequence[Clbit] | None = None
) -> QuantumCircuit:
    """Return the part of `circuit` on `wires`, with `wires[i]` as wire i. No gate may cross its border.

    With `clbits` it has only those, and the registers that they fill.
    """
    registers = [r for r in circuit.cregs if clbits is None or (r.size and set(r) <= set(clbits))]
    bits = list(circuit.clbits if clbits is None else clbits)
    part = QuantumCircuit(QuantumRegister(len(wires), "q"), bits, *registers)
    part.global_phase = circuit.global_phase
    declare_like(part, circuit)
    new = {circuit.qubits[wire]: qubit for wire, qubit in zip(wires, part.qubits, strict=True)}
    for instruction in circuit.data:
        qubits = [new[qubit] for qubit in instruction.qubits if qubit in new]
        if len(qubits) == len(instruction.qubits):
            append(part, instruction.replace(qubits=qubits))
        elif qubits:
            assert instruction.name == "barrier"
            append(part, CircuitInstruction(Barrier(len(qubits), instruction.label), qubits))
    return part


def gates_only(circuit: QuantumCircuit) -> QuantumCircuit | None:
    """Return `circuit` without clbits, waits, and resets of unused wires; None if more than gates remain."""
    gates = QuantumCircuit(list(circuit.qubits), global_phase=circuit.global_phase)
    used = set()
    for instruction in circuit.data:
        if instruction.name in IDLING or (instruction.name == "reset" and instruction.qubits[0] not in used):
            continue
        if not is_lowered_gate(instruction):
            return None
        used.update(instruction.qubits)
        append(gates, instruction)
    return gates


def connected_parts(circuit: QuantumCircuit) -> Iterator[tuple[list[int], QuantumCircuit]]:
    """Yield each connected group of wires with its part of a circuit of gates, global phase aside."""
    groups = groups_of(range(circuit.num_qubits), links_of(circuit))
    for wires in groups:
        yield wires, circuit if len(groups) == 1 else on_wires(circuit, wires)


def is_gates(program: Program) -> bool:
    """Tell whether `program` is gates alone, before its final measurements."""
    return all(is_lowered_gate(one) or one.name in IDLING for one, *_ in program.body_block.instructions)


def never_measures(program: Program) -> bool:
    """Tell whether `program` is gates alone to its end. A measurement counts though its result is dropped."""
    return is_gates(program) and not program.written and not program.final_measurements
