"""How many gates a lowered circuit has, and how deep it is."""

from collections import Counter
from collections.abc import Iterator

from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction, Gate
from qiskit.transpiler import Target
from qiskit.transpiler.passes import Unroll3qOrMore

from pytest_qomino._circuits.blocks import JUMPS, blocks_of, num_rounds
from pytest_qomino._circuits.operations import is_opaque
from pytest_qomino._circuits.program import IDLING


def unrolled(circuit: QuantumCircuit) -> QuantumCircuit:
    """Return `circuit` with its gates on three or more qubits unrolled, but for those with no definition."""
    wide = [one for one, _ in counted(circuit) if len(one.qubits) > 2 and one.name not in ("barrier", *JUMPS)]
    opaque = {one.name for one in wide if not one.is_standard_gate() and is_opaque(one.operation)}
    if all(one.name in opaque for one in wide):
        return circuit
    kept = Target(num_qubits=None)
    for name in opaque:
        kept.add_instruction(Gate, name=name)
    return Unroll3qOrMore(kept if opaque else None)(circuit)


def count_gates(circuit: QuantumCircuit, least_qubits: int) -> int:
    """Count those on so many qubits or more, with resets and measurements."""
    return sum(
        times
        for one, times in counted(circuit)
        if len(one.qubits) >= least_qubits and one.name not in (*IDLING, *JUMPS)
    )


def counted(circuit: QuantumCircuit, times: int = 1) -> Iterator[tuple[CircuitInstruction, int]]:
    """Yield each instruction but control flow, with the rounds of the for loops around it."""
    for instruction in circuit.data:
        if not instruction.is_control_flow():
            yield instruction, times
            continue
        for block in blocks_of(instruction):
            yield from counted(block, times * num_rounds(instruction))


def names_in(circuit: QuantumCircuit) -> Counter[str]:
    if not circuit.has_control_flow_op():
        return Counter(circuit.count_ops())
    names: Counter[str] = Counter()
    for instruction, times in counted(circuit):
        names[instruction.name] += times
    return names


def depth_of(circuit: QuantumCircuit, least_qubits: int) -> int:
    """Narrower instructions add nothing. A control-flow instruction is as deep as its deepest block."""
    reached: dict[object, int] = {}
    for instruction in circuit.data:
        if instruction.name not in IDLING and instruction.qubits:
            bits = instruction.qubits + instruction.clbits
            own = int(len(instruction.qubits) >= least_qubits)
            if blocks := blocks_of(instruction):
                own = num_rounds(instruction) * max(depth_of(block, least_qubits) for block in blocks)
            elif least_qubits > 1 and instruction.name in JUMPS:
                own = 0
            depth = own + max([reached.get(bit, 0) for bit in bits])
            for bit in bits:
                reached[bit] = depth
    return max(reached.values(), default=0)
