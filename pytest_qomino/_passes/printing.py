"""A small circuit as code that can be pasted, and as a list of its gates."""

from collections.abc import Iterator

from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction

from pytest_qomino._core.message import first_few
from pytest_qomino._diagnosis.gate_words import gate_text
from pytest_qomino._diagnosis.outline import Body, Node, Outline
from pytest_qomino._passes.shrinking import Small, is_call

MAX_INSTRUCTIONS = 40
_MAX_LISTED = 12


def code_of(small: Small) -> Iterator[str]:
    """Yield lines that build it as `small`. What has no plain call is taken from the user's `circuit`."""
    circuit, indices = small
    if classes := sorted({_class_of(one) for one in circuit.data if is_call(one)} - {""}):
        yield f"from qiskit.circuit.library import {', '.join(classes)}"
    if indices is None:
        clbits = f", {circuit.num_clbits}" if circuit.num_clbits else ""
        yield f"small = QuantumCircuit({circuit.num_qubits}{clbits})"
        yield from (_call(instruction, circuit) for instruction in circuit.data)
        return
    yield "small = circuit.copy_empty_like()"
    for node, index in zip(Outline(circuit).top.nodes, indices, strict=True):
        if is_call(node.instruction):
            yield _call(node.instruction, circuit)
        else:
            yield f"small.append(circuit.data[{index}])  # {_text(node)}"


def _class_of(instruction: CircuitInstruction) -> str:
    """Return the name of a gate's class, or nothing if `QuantumCircuit` has a method for it."""
    has_method = callable(getattr(QuantumCircuit, instruction.name, None)) and instruction.name != "mcx"
    return "" if has_method else str(instruction.operation.base_class.__name__)


def _call(instruction: CircuitInstruction, circuit: QuantumCircuit) -> str:
    bits = [circuit.find_bit(bit).index for bit in (*instruction.qubits, *instruction.clbits)]
    angles = [repr(float(angle)) for angle in instruction.params]
    if name := _class_of(instruction):
        return f"small.append({name}({', '.join(angles)}), {bits})"
    return f"small.{instruction.name}({', '.join([*angles, *map(str, bits)])})"


def gates_text(circuit: QuantumCircuit) -> str:
    """Return "h on qubit 0; cx on qubits 0, 1", cut short if there are many."""
    return _listed(Outline(circuit).top)


def _listed(body: Body) -> str:
    return first_few(body.nodes, _MAX_LISTED, _text, separator="; ") or "no gates"


def _text(node: Node) -> str:
    blocks = node.bodies if node.instruction.is_control_flow() else ()
    return " ".join([gate_text(node.instruction, node.body), *(f"[{_listed(block)}]" for block in blocks)])
