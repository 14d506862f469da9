"""The inverse, power and control of an annotated operation, applied to gates whose names are true.

Qiskit's own synthesis goes by names, so it would control a user's gate called "h" as H.
"""

from typing import cast

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import ControlModifier, InverseModifier, PowerModifier, Qubit
from qiskit.circuit.annotated_operation import Modifier
from qiskit.circuit.library import MCPhaseGate, UnitaryGate
from qiskit.quantum_info import Operator

from pytest_qomino._circuits.blocks import is_lowered_gate
from pytest_qomino._circuits.operations import finite
from pytest_qomino._circuits.private import append
from pytest_qomino._circuits.size import refuse_past_limit
from pytest_qomino._core.errors import LimitError, UsageError
from pytest_qomino._core.limits import MAX_POWER_QUBITS

_FEW_GATES = 10_000
_MAX_CONTROLLED_MATRIX_QUBITS = 8


def modified(gates: QuantumCircuit, modifier: Modifier) -> QuantumCircuit:
    """Return a lowered circuit under one modifier. The result is not lowered."""
    for instruction in gates.data:
        if not is_lowered_gate(instruction) and instruction.name not in ("barrier", "delay"):
            raise UsageError(
                f"An annotated operation holds {instruction.name!r}, which has no inverse, power or control."
                " Annotate gates alone."
            )
    if type(modifier) is InverseModifier:
        return gates.inverse()
    if type(modifier) is PowerModifier:
        return _power(gates, finite(modifier.power, "An annotated operation has the power"))
    if type(modifier) is ControlModifier:
        return _controlled(gates, modifier.num_ctrl_qubits, cast(int, modifier.ctrl_state))
    raise UsageError(f"An annotated operation has the unknown modifier {modifier}. Give it a definition.")


def _power(gates: QuantumCircuit, power: float) -> QuantumCircuit:
    result, size = gates.copy_empty_like(), abs(int(power)) * max(1, len(gates.data))
    if power.is_integer() and (size <= _FEW_GATES or gates.num_qubits > MAX_POWER_QUBITS):
        refuse_past_limit(size)
        for instruction in list((gates if power > 0 else gates.inverse()).data) * abs(int(power)):
            append(result, instruction)
        result.global_phase *= power
        return result
    if gates.num_qubits > MAX_POWER_QUBITS:
        raise LimitError(
            f"The power {power} of a gate on {gates.num_qubits} qubits needs its matrix; the limit is"
            f" {MAX_POWER_QUBITS} qubits. Give its gates instead."
        )
    result.global_phase = 0
    result.unitary(Operator(gates).power(power, assume_unitary=True), result.qubits)
    return result


def _controlled(gates: QuantumCircuit, count: int, state: int) -> QuantumCircuit:
    if not count:
        return gates
    result = QuantumCircuit(count + gates.num_qubits)
    controls = result.qubits[:count]
    opened = [qubit for place, qubit in enumerate(controls) if not state >> place & 1]

    def add(part: QuantumCircuit, qubits: list[Qubit]) -> float:
        phase = float(part.global_phase)
        for instruction in part.data:
            gate, on = instruction.operation, [qubits[part.find_bit(q).index] for q in instruction.qubits]
            if gate.name == "global_phase":
                phase += gate.params[0]
            elif gate.name == "unitary" and 1 < len(on) <= _MAX_CONTROLLED_MATRIX_QUBITS - count:
                matrix = np.eye(2 ** (len(on) + count), dtype=complex)  # Qiskit's synthesis would round.
                matrix[-(2 ** len(on)) :, -(2 ** len(on)) :] = gate.params[0]
                result.append(UnitaryGate(matrix, check_input=False), [*on, *controls])
            elif gate.name in ("cu", "unitary"):
                phase += add(gate.definition, on)
            elif gate.name in ("barrier", "delay", "id"):
                result.append(gate, on)
            else:
                result.append(gate.control(count, annotated=False), [*controls, *on])
        return phase

    for qubit in opened:
        result.x(qubit)
    if phase := add(gates, result.qubits[count:]):
        result.append(MCPhaseGate(phase, count - 1), controls) if count > 1 else result.p(phase, 0)
    for qubit in opened:
        result.x(qubit)
    return result
