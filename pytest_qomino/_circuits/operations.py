"""What one operation is. It is told by its class, never its name, since a user's gate may be called "h"."""

import contextlib
import numbers
import re
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import (
    Barrier,
    BoxOp,
    BreakLoopOp,
    CircuitInstruction,
    ContinueLoopOp,
    Delay,
    ForLoopOp,
    Gate,
    IfElseOp,
    Instruction,
    Measure,
    Operation,
    ParameterExpression,
    Reset,
    Store,
    SwitchCaseOp,
    WhileLoopOp,
)
from qiskit.circuit.classical import expr
from qiskit.circuit.library import MCXGate, PermutationGate, UnitaryGate, WeightedSumGate
from qiskit.quantum_info import Clifford
from qiskit.synthesis import synth_permutation_basic
from qiskit.transpiler import Target

from pytest_qomino._circuits.blocks import blocks_of
from pytest_qomino._circuits.classical import least_duration
from pytest_qomino._circuits.gates import STANDARD_CLASSES
from pytest_qomino._circuits.private import append, built_definition
from pytest_qomino._core.errors import LimitError, UsageError, shown

_BUILT_IN = {
    Measure: "measure",
    Reset: "reset",
    Barrier: "barrier",
    Delay: "delay",
    Store: "store",
    BreakLoopOp: "break_loop",
    ContinueLoopOp: "continue_loop",
    BoxOp: "box",
    IfElseOp: "if_else",
    SwitchCaseOp: "switch_case",
    ForLoopOp: "for_loop",
    WhileLoopOp: "while_loop",
}
_TAKEN_NAMES = frozenset({*STANDARD_CLASSES, *_BUILT_IN.values(), "unitary", "mcx"})
_IBM_CLASSES = {"MidCircuitMeasure": "measure", "MidCircuitReset": "reset", "MeasureReset": "measure_reset"}
_IBM_NAME = re.compile(r"(measure_reset)\w*|(measure|reset)_\w+")
IBM_VARIANT = re.compile(r"(measure|reset)_\w+")
_OF_EVERY_GATE = frozenset(vars(Gate("any", 1, [])))
_LARGEST = 1e100  # Sums of angles must stay finite too.


@contextlib.contextmanager
def reading(operation: Operation) -> Iterator[None]:
    """Turn whatever an operation raises while it is read into a refusal that names it."""
    try:
        yield
    except UsageError:
        raise
    except RecursionError:
        raise LimitError(
            "The circuit's definitions or blocks are nested too deeply, or one holds itself. Flatten it."
        ) from None
    except Exception as error:  # Definitions run the user's own code.
        raise UsageError(
            f"The instruction {operation.name!r} cannot be read: {type(error).__name__}: {error}. Check its"
            " parameters and its definition."
        ) from error


def finite(value: Any, what: str) -> float:
    """Return `value` as a number. `what` starts the message, as in "A delay has the duration"."""
    try:
        if abs(number := float(value)) < _LARGEST:
            return number
    except TypeError:  # It has a parameter that the circuit does not list, or is not real.
        raise UsageError(f"{what} {value}. Bind it to a real number before the gate is made.") from None
    raise UsageError(f"{what} {number}. Give a finite one.")


def module_of(operation: object) -> str:
    """Return the module that defines the class of `operation`, with a dot at its end."""
    return f"{getattr(operation, 'base_class', type(operation)).__module__}."


def circuit_of(operation: Operation) -> QuantumCircuit:
    """Return the circuit that holds just this operation, not a copy of it."""
    circuit = QuantumCircuit(operation.num_qubits, getattr(operation, "num_clbits", 0))
    circuit.append(operation, circuit.qubits, circuit.clbits, copy=False)
    return circuit


def declare_like(new: QuantumCircuit, old: QuantumCircuit) -> None:
    """Give `new` the variables, with no values, and the stretches that `old` declares."""
    for variable in old.iter_declared_vars():
        new.add_uninitialized_var(variable)
    for stretch in old.iter_declared_stretches():
        new.add_stretch(stretch)


def ambiguous(operation: Operation, base: type) -> UsageError:
    """Return the refusal of an operation that Qiskit's own tools would read in different ways."""
    return UsageError(
        f"The instruction {operation.name!r} is a {base.__name__}, but its name, matrix or definition says"
        " that it does something else, and Qiskit's tools disagree on which counts. Derive it from Gate or"
        " Instruction instead."
    )


def built_in_class(operation: Any) -> Any:
    """Return the class of a measurement, reset, wait, store or control flow; None for all else."""
    kind = next((base for base in type(operation).__mro__ if base in _BUILT_IN), None)
    if kind is not None and (
        operation.definition is not None
        or (operation.base_class is not kind and operation.name != _BUILT_IN[kind])
    ):
        raise ambiguous(operation, kind)
    return kind


def plain_operations(operation: Any, kind: Any) -> list[Instruction] | None:
    """Return the lowered operations, on the same qubits, that `operation` is. None if it must be expanded."""
    if kind in (Measure, Reset):
        return [kind(label=operation.label)]
    if kind is Barrier:
        return [Barrier(operation.num_qubits, operation.label)]
    if kind in (BreakLoopOp, ContinueLoopOp):
        return [kind(operation.num_qubits, operation.num_clbits)]
    if kind is Delay:
        duration = operation.params[0]
        parts = least_duration(duration) if isinstance(duration, expr.Expr) else {operation.unit: duration}
        times = {unit: finite(time, "A delay has the duration") for unit, time in parts.items()}
        return [Delay(max(0, round(time) if unit == "dt" else time), unit) for unit, time in times.items()]
    if isinstance(operation, UnitaryGate):
        return [_matrix_gate(operation.params[0], operation)]
    if type(operation) is MCXGate and operation.ctrl_state == 2**operation.num_ctrl_qubits - 1:
        plain, own = MCXGate(operation.num_ctrl_qubits, label=operation.label), built_definition(operation)
        return [plain] if own is None or own == MCXGate(operation.num_ctrl_qubits).definition else None
    if getattr(operation, "definition", None) is not None:
        return None
    return _without_definition(operation)


def _without_definition(operation: Any) -> list[Instruction] | None:
    classes = {(str(base.__module__).partition(".")[0], base.__name__) for base in type(operation).__mro__}
    if ("qiskit_aer", "SaveData") in classes:
        return []
    if ("qiskit_ibm_runtime", "XSlowGate") in classes:
        return [STANDARD_CLASSES["x"](label="xslow")]
    if not module_of(operation).startswith("qiskit.") and hasattr(operation, "__array__"):
        return [_matrix_gate(np.asarray(operation), operation)]
    named = _IBM_NAME.fullmatch(operation.name)
    said = named and (named[1] or named[2])
    does = next(
        (does for name, does in _IBM_CLASSES.items() if ("qiskit_ibm_runtime", name) in classes), None
    )
    # In a device's target, and after QPY, IBM's instructions have no class: a name is all that they are.
    if type(operation) is Instruction and re.fullmatch(
        r"(measure|reset)_\d+|measure_reset(_\d+)?", operation.name
    ):
        does = said
    shape = (operation.num_qubits, operation.num_clbits)
    if does is None or said not in (None, does) or shape != (1, does != "reset") or operation.params:
        return None
    label = operation.name if said == does else None
    return [STANDARD_CLASSES[name](label=label) for name in does.split("_")]


def device_name(instruction: CircuitInstruction) -> str:
    """Return the name that the user gave a device. Lowering keeps IBM's `measure_2` and its kin as labels.

    Both halves of a `measure_reset` have that name.
    """
    name, label = instruction.name, instruction.label
    if not label:
        return name
    is_ibms = IBM_VARIANT.fullmatch(label) and name in label.split("_")
    return label if is_ibms or (name, label) == ("x", "xslow") else name


def with_device_names(circuit: QuantumCircuit, target: Target, on: list[int] | None = None) -> QuantumCircuit:
    """Return a compiled circuit with IBM's `measure_2` and its kin put back, wherever `target` has them."""
    if not any(name == "xslow" or _IBM_NAME.fullmatch(name) for name in target.operation_names):
        return circuit
    wire_of = dict(zip(circuit.qubits, on or range(circuit.num_qubits), strict=True))
    named = circuit.copy_empty_like()
    for instruction in circuit.data:
        wires, name = [wire_of[qubit] for qubit in instruction.qubits], device_name(instruction)
        operation = instruction.operation
        if blocks := blocks_of(instruction):
            operation = operation.replace_blocks([with_device_names(b, target, wires) for b in blocks])
        elif name != instruction.name and target.instruction_supported(name, tuple(wires)):
            if instruction.name == "reset" and name.startswith("measure"):
                continue  # It was put back with its measurement.
            operation = target.operation_from_name(name)
        append(named, CircuitInstruction(operation, instruction.qubits, instruction.clbits))
    return named


def is_identity_rotation(operation: Operation) -> bool:
    """Tell a rotation about the identity, whose matrix is a global phase but whose definition is empty."""
    is_rotation = module_of(operation).startswith("qiskit.") and hasattr(operation, "pauli")
    return is_rotation and isinstance(operation, Gate) and set(operation.pauli().to_label()) == {"I"}  # type: ignore[attr-defined]


def is_opaque(operation: Operation) -> bool:
    """Tell a gate that has angles, but neither a definition nor a matrix, such as a device's own pulse."""
    if not isinstance(operation, Gate) or operation.name in _TAKEN_NAMES:
        return False
    kind: Any = operation.base_class
    is_users = kind is Gate or not module_of(operation).startswith("qiskit.")
    return (
        is_users
        and kind.to_matrix is Gate.to_matrix
        and not hasattr(operation, "__array__")
        and operation.definition is None
        and all(isinstance(angle, (numbers.Real, ParameterExpression)) for angle in operation.params)
    )


def own_attributes(gate: Gate) -> dict[str, Any]:
    """Return what a gate's class has added to those of every `Gate`."""
    return {name: value for name, value in sorted(vars(gate).items()) if name not in _OF_EVERY_GATE}


def opaque_name(gate: Gate) -> str:
    """Return what tells a gate with no definition from others of its angles, as in "pulse amplitude=0.3"."""
    with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
        return " ".join([gate.name, *(f"{name}={value!r}" for name, value in own_attributes(gate).items())])


def unknown_operation(operation: Operation) -> UsageError:
    """Return the refusal of an operation that does not say what it does."""
    advice = "Give it a definition, or leave it out of the circuit under test."
    if module_of(operation).startswith("qiskit_aer.") or operation.name == "kraus":
        advice = "Set a state with initialize() or initial=, and give noise as a NoiseModel in backend=."
    return UsageError(
        f"The instruction {operation.name!r} has neither a definition nor a matrix, so what it does is"
        f" unknown. {advice}"
    )


def definition_of(operation: Any) -> QuantumCircuit:
    """Return the circuit that an operation stands for, or refuse the operation."""
    if type(operation) is PermutationGate:
        return synth_permutation_basic(operation.pattern)
    if type(operation) is WeightedSumGate and operation.definition is None:
        return _weighted_sum(operation)
    if is_identity_rotation(operation):
        angle = finite(operation.params[0], "A Pauli rotation has the angle")
        return QuantumCircuit(operation.num_qubits, global_phase=-angle / 2)
    body = (
        operation.to_circuit() if isinstance(operation, Clifford) else getattr(operation, "definition", None)
    )
    if body is None:
        raise unknown_operation(operation)
    if (body.num_qubits, body.num_clbits) != (operation.num_qubits, operation.num_clbits):
        raise UsageError(
            f"The instruction {operation.name!r} acts on {operation.num_qubits} qubits and"
            f" {operation.num_clbits} clbits, but its definition has {body.num_qubits} and {body.num_clbits}."
            " Give it a definition that fits."
        )
    return body


def _weighted_sum(gate: WeightedSumGate) -> QuantumCircuit:
    """Qiskit's own synthesis borrows qubits, so it can be no definition. The tests hold the two equal."""
    body = QuantumCircuit(gate.num_qubits)
    total = body.qubits[gate.num_state_qubits :]
    for control, weight in zip(body.qubits[: gate.num_state_qubits], gate.params, strict=True):
        if weight < 0 or weight != int(weight):
            raise UsageError(f"A WeightedSumGate has the weight {weight}. Give whole numbers from 0.")
        for lowest in (place for place in range(len(total)) if int(weight) >> place & 1):
            for place in reversed(range(lowest, len(total))):
                body.mcx([control, *total[lowest:place]], total[place])
    return body


def _matrix_gate(given: object, operation: Operation) -> UnitaryGate:
    matrix, size = np.asarray(given, dtype=complex), 2**operation.num_qubits
    if not np.isfinite(matrix).all():
        raise UsageError(f"The matrix of {operation.name!r} holds NaN or infinity. Give a unitary matrix.")
    probe = np.eye(size) if size <= 64 else np.random.default_rng(0).normal(size=(size, 4)) / 4
    # Qiskit's own check lets 1e-5 pass.
    if matrix.shape != (size, size) or not np.abs(matrix.conj().T @ (matrix @ probe) - probe).max() < 2e-5:
        raise UsageError(
            f"The matrix of {operation.name!r}, {shown(given)}, is no unitary on {operation.num_qubits}"
            " qubits. Give a unitary matrix."
        )
    return UnitaryGate(matrix, label=getattr(operation, "label", None), check_input=False)
