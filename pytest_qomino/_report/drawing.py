"""The start of a circuit, in Qiskit's text drawing."""

import itertools
import warnings
from typing import Any

from qiskit.circuit import ControlFlowOp, Instruction, Operation, QuantumCircuit

from pytest_qomino._circuits.private import append

MAX_INSTRUCTIONS = 120
MAX_WIRES = 24
MAX_COLUMNS = 600
MAX_GATE_NAMES = 12
_MAX_NAME_LENGTH = 32
_MAX_PARAMETERS = 4
_MAX_INSTRUCTIONS_IN_A_BODY = 8


class Excerpt:
    """A copy of as many of a circuit's first instructions as fit the limits, and the size of the whole."""

    def __init__(self, circuit: QuantumCircuit) -> None:
        self._start = circuit.copy_empty_like()
        self._num_instructions = len(circuit.data)
        self._gates = list(circuit.count_ops().items())[:MAX_GATE_NAMES]
        qubits: set[Any] = set()
        clbits: set[Any] = set()
        for instruction in itertools.islice(circuit.data, MAX_INSTRUCTIONS):
            if instruction.name != "barrier":
                qubits.update(instruction.qubits)
                clbits.update(instruction.clbits)
            if max(len(qubits), len(clbits)) > MAX_WIRES:
                break
            append(self._start, instruction.replace(operation=drawable(instruction.operation)))

    def described(self) -> dict[str, Any]:
        """Return JSON values. `drawing` is None if not even the first instruction can be drawn."""
        start = self._start
        lines = drawn_lines(start)
        while (width := max(map(len, lines), default=0)) > MAX_COLUMNS:
            del start.data[len(start.data) * MAX_COLUMNS // width :]
            lines = drawn_lines(start) if start.data else []
        return {
            "num_qubits": start.num_qubits,
            "num_instructions": self._num_instructions,
            "num_drawn": len(start.data) if lines else 0,
            "gates": [{"name": str(name[:_MAX_NAME_LENGTH]), "count": count} for name, count in self._gates],
            "drawing": "\n".join(line.rstrip() for line in lines).strip("\n") or None,
        }


def drawn_lines(circuit: QuantumCircuit) -> list[str]:
    is_narrow = max(circuit.num_qubits, circuit.num_clbits) <= MAX_WIRES
    if not (is_narrow or circuit.size()):
        return []
    try:
        with warnings.catch_warnings(action="ignore"):  # They are about layout, and not the user's to mend.
            return list(circuit.draw("text", fold=-1, idle_wires=is_narrow).lines())
    except Exception:  # The drawer's trouble with an odd instruction must not cost the run its verdicts.
        return []


def drawable(operation: Operation) -> Any:
    """Return a plain box in place of one with amplitudes, a long name or a long body to spell out."""
    name = getattr(operation, "label", None) or operation.name
    is_small = len(name) <= _MAX_NAME_LENGTH and len(getattr(operation, "params", ())) <= _MAX_PARAMETERS
    if isinstance(operation, ControlFlowOp):
        is_small &= sum(len(block.data) for block in operation.blocks) <= _MAX_INSTRUCTIONS_IN_A_BODY
        is_small &= not any(block.has_control_flow_op() for block in operation.blocks)
    if is_small:
        return operation
    label = name[:_MAX_NAME_LENGTH]
    return Instruction("opaque", operation.num_qubits, operation.num_clbits, [], label=label)
