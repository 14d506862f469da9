"""Every private attribute of Qiskit's circuits that we touch. A test fails when one of them moves."""

from collections.abc import Sequence
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction, Operation, ParameterExpression, Qubit
from qiskit.circuit.library import StatePreparation
from qiskit.circuit.parameterexpression import op_code_to_method
from qiskit.transpiler import Layout, TranspileLayout

APPEND_METHOD = QuantumCircuit._append.__name__
DEFINITION_ATTRIBUTE = "_definition"


def append(circuit: QuantumCircuit, instruction: CircuitInstruction) -> None:
    """Append an instruction that is known to fit, without Qiskit's slow checks and copies."""
    circuit._append(instruction)  # type: ignore[call-overload]


def standard_instruction(kind: Any, qubits: Sequence[Qubit], angles: Sequence[Any]) -> CircuitInstruction:
    """Return a standard gate of the class `kind`, without the time that its Python object takes to make."""
    return CircuitInstruction.from_standard(kind._standard_gate, qubits, angles)


def without_object(instruction: CircuitInstruction, kind: Any) -> CircuitInstruction:
    """Return a standard gate of the class `kind` without the Python object that the user may have changed."""
    return CircuitInstruction.from_standard(
        kind._standard_gate, instruction.qubits, instruction.params, instruction.label
    )


def built_definition(operation: Operation) -> QuantumCircuit | None:
    """Return an operation's definition if it has been built already. To build one can take long."""
    return getattr(operation, DEFINITION_ATTRIBUTE, None)


def is_from_transpiler(layout: TranspileLayout) -> bool:
    """Tell a layout from the stub, of no use and with methods that raise, of OpenQASM on physical qubits."""
    return layout._input_qubit_count is not None or layout.final_layout is not None


def mark_as_physical(circuit: QuantumCircuit) -> None:
    """Give `circuit` that stub, as Qiskit's own importer does, to say that its qubits are a device's."""
    index_of = {qubit: index for index, qubit in enumerate(circuit.qubits)}
    circuit._layout = TranspileLayout(Layout(index_of), index_of)  # type: ignore[assignment]


def set_layout(circuit: QuantumCircuit, inputs: Sequence[int], outputs: Sequence[int]) -> None:
    """Give `circuit` the layout in which qubit i starts on the wire `inputs[i]` and ends on `outputs[i]`."""
    wires = circuit.qubits
    starts, ends = ([*own, *sorted(set(range(len(wires))).difference(own))] for own in (inputs, outputs))
    circuit._layout = TranspileLayout(  # type: ignore[assignment]
        Layout(dict(zip(wires, starts, strict=True))),
        {qubit: index for index, qubit in enumerate(wires)},
        Layout({wires[start]: end for start, end in zip(starts, ends, strict=True)}),
        _input_qubit_count=len(inputs),
        _output_qubit_list=list(wires),
    )


def drop_layout(circuit: QuantumCircuit) -> None:
    """Let each wire of `circuit` be a qubit of its own."""
    circuit._layout = None


def operations_of(expression: ParameterExpression) -> list[tuple[str, list[Any]]]:
    """Return an expression as QPY stores it: each step's method, and what goes on the stack before it."""
    steps = []
    for step in expression._qpy_replay:
        method = op_code_to_method(step.op)
        # Qiskit 2.3 gives `a - sin(b)` a left operand, though that goes on the stack last.
        if step.lhs is not None and step.rhs is None and method in ("__sub__", "__truediv__", "__pow__"):
            method = f"__r{method[2:]}"
        steps.append((method, [operand for operand in (step.lhs, step.rhs) if operand is not None]))
    return steps


def is_inverted(preparation: StatePreparation) -> bool:
    """Tell whether the gate undoes its state. In public only its name says so, and that can be changed."""
    return bool(preparation._inverse)
