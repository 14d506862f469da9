"""Rewrite a circuit in the few kinds of instruction that the simulators and the transpiler read alike.

What remains: standard gates, `UnitaryGate`, `MCXGate`, measure, reset, barrier, delay, store, control flow.
Everything else is told by its class, never its name, since a user's gate may be called "h".
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import (
    Barrier,
    BoxOp,
    BreakLoopOp,
    CircuitInstruction,
    Clbit,
    ContinueLoopOp,
    ControlFlowOp,
    Delay,
    ForLoopOp,
    Instruction,
    Measure,
    ParameterExpression,
    Qubit,
    Reset,
    Store,
)
from qiskit.circuit.library import Initialize, MCXGate, StatePreparation, UnitaryGate
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Statevector

from pytest_qomino._core.errors import LimitError, UsageError

MAX_INSTRUCTIONS = 1_000_000
_KEPT = (Measure, Reset, Barrier, Delay, Store, BreakLoopOp, ContinueLoopOp, UnitaryGate)
_SYNTHESIS_BASIS = ["u", "cx", "swap", "h", "s", "sdg", "x", "y", "z"]


def lower(circuit: QuantumCircuit) -> QuantumCircuit:
    """Return an equal circuit, global phase included, on the same bits."""
    lowered = circuit.copy_empty_like()
    for instruction in circuit.data:
        _append(lowered, instruction)
    return lowered


def preparation(amplitudes: np.ndarray) -> QuantumCircuit:
    """Return a circuit of standard gates that was checked to take zeros to `amplitudes`.

    Qiskit's synthesis can silently go wrong on amplitudes near 1e-8 or next to a product; a turn of the
    state in a random local basis moves it away from such cases.
    """
    width = len(amplitudes).bit_length() - 1
    random = np.random.default_rng(0)
    for attempt in range(4):
        turn = QuantumCircuit(width)
        for qubit in range(width if attempt else 0):
            turn.u(*random.uniform(0, math.pi, 3), qubit)
        turned = Statevector(amplitudes).evolve(turn).data
        try:
            circuit = lower(StatePreparation(turned / np.linalg.norm(turned)).definition)
        except (QiskitError, ValueError):
            continue
        circuit = transpile(circuit, basis_gates=["u", "cx"], optimization_level=1, seed_transpiler=0)
        circuit.compose(turn.inverse(), inplace=True)
        overlap = np.vdot(Statevector(circuit).data, amplitudes)
        if abs(overlap) ** 2 > 1 - 1e-9:
            circuit.global_phase += float(np.angle(overlap))
            return circuit
    raise UsageError(
        f"Qiskit could not build a circuit that prepares this {width}-qubit state. That is no fault of the "
        "circuit under test. Give the state as a circuit."
    )


def _append(out: QuantumCircuit, instruction: CircuitInstruction) -> None:
    if instruction.is_standard_gate():
        for angle in instruction.params:
            if not isinstance(angle, ParameterExpression) and not math.isfinite(angle):
                raise UsageError(f"A {instruction.name!r} gate has the angle {angle}. Give a finite one.")
        out._append(instruction)
        return
    operation, qubits, clbits = instruction.operation, instruction.qubits, instruction.clbits
    if isinstance(operation, UnitaryGate) and not np.isfinite(operation.params[0]).all():
        raise UsageError("A UnitaryGate's matrix holds NaN or infinity. Give a unitary matrix.")
    if isinstance(operation, _KEPT) or _is_plain_mcx(operation):
        out._append(instruction)
    elif isinstance(operation, ControlFlowOp):
        _append_control_flow(out, operation, qubits, clbits)
    elif not getattr(operation, "_directive", False):  # Such as Aer's save_statevector.
        body = _definition(operation)
        if (body.num_qubits, body.num_clbits) != (len(qubits), len(clbits)):
            raise UsageError(
                f"The instruction {operation.name!r} acts on {len(qubits)} qubits and {len(clbits)} clbits,"
                f" but its definition has {body.num_qubits} and {body.num_clbits}. Give it a definition that"
                " fits."
            )
        _inline(out, body, qubits, clbits)


def _is_plain_mcx(operation: Any) -> bool:
    return type(operation) is MCXGate and operation.ctrl_state == 2**operation.num_ctrl_qubits - 1


def _inline(
    out: QuantumCircuit, body: QuantumCircuit, qubits: Sequence[Qubit], clbits: Sequence[Clbit]
) -> None:
    if len(out.data) + len(body.data) > MAX_INSTRUCTIONS:
        raise LimitError(
            f"The circuit unrolls to over {MAX_INSTRUCTIONS:,} instructions. Test a smaller part."
        )
    outer = dict(zip([*body.qubits, *body.clbits], [*qubits, *clbits], strict=True))
    out.global_phase += body.global_phase
    for inner in body.data:
        _append(
            out,
            inner.replace(qubits=[outer[q] for q in inner.qubits], clbits=[outer[c] for c in inner.clbits]),
        )


def _append_control_flow(
    out: QuantumCircuit, operation: ControlFlowOp, qubits: Sequence[Qubit], clbits: Sequence[Clbit]
) -> None:
    bodies = [lower(block) for block in operation.blocks]
    if isinstance(operation, BoxOp) and _is_straight(bodies[0]):
        _inline(out, bodies[0], qubits, clbits)
    elif isinstance(operation, ForLoopOp) and _is_straight(bodies[0]):
        # Unrolled, a plain loop runs on devices without control flow too.
        values, parameter, _ = operation.params
        if len(values) * len(bodies[0].data) > MAX_INSTRUCTIONS:
            raise LimitError(f"A loop unrolls to over {MAX_INSTRUCTIONS:,} instructions. Test fewer rounds.")
        for value in values:
            _inline(out, loop_body(bodies[0], parameter, value), qubits, clbits)
    else:
        out._append(CircuitInstruction(operation.replace_blocks(bodies), qubits, clbits))


def loop_body(body: QuantumCircuit, parameter: Any, value: int) -> QuantumCircuit:
    """Return the body of a for loop in the round where its `parameter` is `value`."""
    return body if parameter is None else body.assign_parameters({parameter: value}, strict=False)


def _is_straight(body: QuantumCircuit) -> bool:
    jumps = {"break_loop", "continue_loop", "store"} & body.count_ops().keys()
    return not (jumps or body.has_control_flow_op() or body.num_vars)


def _definition(operation: Any) -> QuantumCircuit:
    width = operation.num_qubits
    if isinstance(operation, Initialize):
        body = QuantumCircuit(width)
        body.reset(range(width))
        body.append(operation.definition.data[-1].operation, range(width))
        return body
    if type(operation) is StatePreparation and len(operation.params) == 2**width:
        amplitudes = np.array(operation.params, dtype=complex)
        if not np.isfinite(amplitudes).all():
            raise UsageError("A StatePreparation's amplitudes hold NaN or infinity. Give finite ones.")
        prepare = preparation(amplitudes / np.linalg.norm(amplitudes))
        return prepare.inverse() if operation.name.endswith("_dg") else prepare
    if getattr(operation, "definition", None) is not None:
        return operation.definition
    body = QuantumCircuit(width, operation.num_clbits)
    is_own_class = type(operation).__module__.partition(".")[0] != "qiskit"
    if is_own_class and hasattr(operation, "__array__"):
        body.unitary(np.asarray(operation), range(width))
        return body
    if not isinstance(operation, Instruction) or operation.name in ("permutation", "linear_function"):
        body.append(operation, range(width))  # A Clifford, an annotated operation: Qiskit synthesises these.
        try:
            return transpile(
                body, basis_gates=_SYNTHESIS_BASIS, optimization_level=0, qubits_initially_zero=False
            )
        except QiskitError:
            pass
    raise UsageError(
        f"The instruction {operation.name!r} has neither a definition nor a matrix, so what it does is "
        "unknown. Give it a definition, or leave it out of the circuit under test."
    )
