"""A small circuit as code that can be pasted, and as a list of its gates."""

from collections.abc import Iterator

from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction

from pytest_qomino._diagnosis.gate_words import gate_text
from pytest_qomino._diagnosis.outline import Outline
from pytest_qomino._passes.shrinking import Small, is_call

MAX_INSTRUCTIONS = 40
_MAX_LISTED = 12


def code_of(small: Small) -> Iterator[str]:
    """Yield lines that build it as `small`. What has no plain call is taken from the user's `circuit`."""
    circuit, indices = small
    if indices is None:
        clbits = f", {circuit.num_clbits}" if circuit.num_clbits else ""
        yield f"small = QuantumCircuit({circuit.num_qubits}{clbits})"
        yield from (_call(instruction, circuit) for instruction in circuit.data)
        return
    yield "small = circuit.copy_empty_like()"
    body = Outline(circuit).top
    for instruction, index in zip(circuit.data, indices, strict=True):
        if is_call(instruction):
            yield _call(instruction, circuit)
        else:
            yield f"small.append(circuit.data[{index}])  # {gate_text(instruction, body)}"


def _call(instruction: CircuitInstruction, circuit: QuantumCircuit) -> str:
    bits = [circuit.find_bit(bit).index for bit in (*instruction.qubits, *instruction.clbits)]
    arguments = [*map(float, instruction.params), *bits]
    return f"small.{instruction.name}({', '.join(map(repr, arguments))})"


def gates_text(circuit: QuantumCircuit) -> str:
    """Return "h on qubit 0; cx on qubits 0, 1", cut short if there are many."""
    body = Outline(circuit).top
    texts = [gate_text(instruction, body) for instruction in circuit.data[:_MAX_LISTED]]
    if len(circuit.data) > _MAX_LISTED:
        texts.append(f"and {len(circuit.data) - _MAX_LISTED:,} more")
    return "; ".join(texts) or "no gates"
